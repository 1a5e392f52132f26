//! `undo_changes`: takes back what remains of a set, or of one write, from what the audit log has of it.
//!
//! Unlike a set that is applied, it goes on past a step that fails, and never makes a change again.

use std::sync::Arc;

use serde_json::json;

use super::steps::{Remains, Step};
use super::{UNDO, guarded, plan, result};
use crate::backend::canonical_base_url;
use crate::call::guard::{self, Delivery, Plan, Recorded};
use crate::call::mandate::{Covers, Mandate};
use crate::call::past::Past;
use crate::call::write::step::{Change, Planned};
use crate::call::{Call, Stop, write};
use crate::ledger::question::words::{Words, fill};
use crate::ledger::question::{Question, tidy};
use crate::ledger::store;
use crate::ledger::store::audit::Record;
use crate::ledger::store::past::Sent;
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Status, Violation};
use crate::value::text::one_line;

struct Undo<'a> {
    call: &'a Call,
    /// The row of the set or the write.
    row: Record,
    /// Those that are standing or in doubt.
    steps: Vec<Step>,
    /// The undos, in the order in which they run.
    planned: Vec<(Change, Planned)>,
    personal: Masker,
}

pub async fn undo(call: &Call, id: i64) -> Stop {
    let (arguments, masker) = (json!({ "id": id }), call.masker());
    let found = match call.pipeline.store.write_or_set(id).await {
        Ok(found) => found.filter(|(row, _)| is_for(call, row)),
        Err(error) => return error.into(),
    };
    let Some((row, digest)) = found else {
        let error = format!("The audit log has no change set or write {id} of this caller on this backend.");
        let refusal = Violation::new("unknown_id", error, "Give the `id` from the set's result.").of("id");
        return write::refuse(call, UNDO, &arguments, refusal.into(), &masker).await;
    };
    let also = match rivals(call, &row, digest).await {
        Ok(also) => also,
        Err(error) => return error.into(),
    };
    let mut undo = Undo { call, row, steps: Vec::new(), planned: Vec::new(), personal: Masker::default() };
    guarded(call, call.subject(UNDO, &arguments, &masker), also, String::new(), &mut undo).await
}

/// The other calls that may take the same writes back: the set while it still runs, and the undo of the whole set.
async fn rivals(call: &Call, row: &Record, digest: String) -> store::Result<Vec<String>> {
    let is_running = |set: &Record| set.event == "set" && set.status == Status::Unknown.name();
    let mut rivals = Vec::from_iter(is_running(row).then_some(digest));
    if let Some((set, digest)) = call.pipeline.store.write_or_set(row.ties.set).await? {
        rivals.push(call.subject(UNDO, &json!({ "id": set.id }), &call.masker()).digest);
        if is_running(&set) {
            rivals.push(digest);
        }
    }
    Ok(rivals)
}

/// A key sees nothing of another's writes. The local user can read the whole log anyway.
fn is_for(call: &Call, row: &Record) -> bool {
    (call.is_local() || row.owner() == call.actor.owner())
        && canonical_base_url(&row.backend) == canonical_base_url(&call.actor.backend)
}

impl Undo<'_> {
    /// The step as it stands now.
    async fn step_of(&self, row: Record) -> Result<Step, Outcome> {
        let Some(tool) = self.call.pipeline.api.tool(&row.tool) else {
            let error =
                format!("Write {} was made by {}, which is not a tool of the spec.", row.id, one_line(&row.tool));
            return Err(Violation::new("no_undo", error, "Tell the user.").into());
        };
        let (row, outcome, is_in_doubt) = self.settled(row).await?;
        let Record { id, time, status, detail, arguments, ties, .. } = row;
        let mut step = Step {
            number: ties.step.max(1) as usize,
            tool,
            arguments: serde_json::from_str(&arguments).unwrap_or_default(),
            remains: Remains::after(tool, &outcome, is_in_doubt),
            outcome,
            sent: Some(Sent { id, time, tool: row.tool, status, detail, ..Sent::default() }),
            not_undone: None,
        };
        if let Some(undo) = self.call.pipeline.store.undo_of(id).await? {
            let (_, undone, _) = self.settled(undo).await?;
            step.note_earlier_undo(self.call, &undone).await;
        }
        Ok(step)
    }

    /// A write's row and result, and whether it is still in doubt. One that was is read back first.
    async fn settled(&self, mut row: Record) -> Result<(Record, Outcome, bool), Outcome> {
        let (pipeline, store) = (&self.call.pipeline, &self.call.pipeline.store);
        let mut doubt = store.doubt_about(row.id).await?;
        if let Some(readable) = doubt.as_ref().filter(|doubt| !doubt.evidence.is_empty())
            && pipeline.recheck(&self.call.caller, readable).await?
            && let Some((settled, _)) = store.write_or_set(row.id).await?
        {
            (row, doubt) = (settled, None);
        }
        let outcome = Outcome::from_text(&row.detail).unwrap_or_else(|| Outcome::new(Status::Unknown));
        Ok((row, outcome, doubt.is_some()))
    }

    /// For when no undo can be sent at all.
    fn refusal(&self, refusals: Vec<Outcome>) -> Outcome {
        let id = self.row.id;
        let mut refusal = match self.steps[..] {
            _ if !refusals.is_empty() => plan::refusal(refusals),
            [] => Violation::new("nothing_to_undo", format!("Nothing of {id} remains."), "Do nothing.").into(),
            _ => Violation::new("no_undo", format!("What remains of {id} has no undo."), "Tell the user.").into(),
        };
        result::tell_what_remains(&mut refusal, &self.steps);
        refusal
    }

    fn position_of(&self, undo: &Change) -> usize {
        self.steps.iter().position(|step| step.number == undo.number).expect("each undo is made from a step")
    }

    fn finish(&self, question: &mut Question) {
        let words = Words::of(question.language);
        question.heading = fill(words.set_undoes, &[&self.row.id.to_string(), &question.heading]);
        for step in &self.steps {
            if let Some(why) = &step.not_undone {
                let note = fill(words.step_stays, &[&tidy(&self.personal.text(why))]);
                question.notes.push(fill(words.in_steps, &[&note, &step.number.to_string()]));
            }
        }
    }
}

impl guard::Write for Undo<'_> {
    const EVENT: &'static str = "set";

    async fn look(&mut self, _: &Past) -> Result<Vec<String>, Outcome> {
        let (store, id) = (&self.call.pipeline.store, self.row.id);
        let rows = match self.row.event.as_str() {
            "set" => store.steps_of(id).await?,
            _ => Vec::from_iter(store.write_or_set(id).await?.map(|(row, _)| row)),
        };
        self.steps.clear();
        for row in rows {
            let step = self.step_of(row).await?;
            if step.remains.is_left() {
                self.steps.push(step);
            }
        }
        Ok(Vec::new())
    }

    async fn prepare(&mut self, past: &Past) -> Result<Plan, Outcome> {
        let mut undos = Vec::new();
        for step in self.steps.iter_mut().rev() {
            match step.undo(self.call.pipeline.api) {
                Some(undo) => undos.push(undo),
                None if step.not_undone.is_some() => {}
                None if step.remains == Remains::Stands => step.not_undone = Some("It has no undo.".into()),
                None => step.not_undone = Some("Whether it took effect is not known.".into()),
            }
        }
        let plans = plan::each(self.call, &undos, &mut self.personal).await?;
        let (mut refusals, mut positions) = (Vec::new(), Vec::new());
        self.planned.clear();
        for (undo, plan) in undos.into_iter().zip(plans) {
            positions.push(self.planned.len());
            match plan {
                Ok(plan) => {
                    self.planned.push((undo, Planned { follows: plan.follows.map(|it| positions[it]), ..plan }))
                }
                Err(refusal) => {
                    let position = self.position_of(&undo);
                    let step = &mut self.steps[position];
                    // Someone may have taken it back in another way. A caller who may not use the tool learns nothing.
                    if refusal.status == Status::Invalid && step.is_as_before(self.call).await {
                        step.remains = Remains::Nothing;
                    } else {
                        step.not_undone = Some(one_line(&refusal.cause()));
                        refusals.push(refusal);
                    }
                }
            }
        }
        self.steps.retain(|step| step.remains.is_left());
        if self.planned.is_empty() {
            return Err(self.refusal(refusals));
        }
        self.call.has_room_for_set(self.planned.len()).await?;
        Ok(plan::whole(self.call, UNDO, &self.planned, past, |question| self.finish(question)))
    }

    async fn send(&mut self, set: Recorded) -> Delivery {
        if let Err(throttled) = self.call.admit_set(self.planned.len()).await {
            return throttled.into();
        }
        let (mut statuses, mut records, mut own_writes) = (Vec::new(), Vec::new(), Vec::new());
        for (undo, planned) in &self.planned {
            let later = planned.follows.map(|position| &self.steps[self.position_of(&self.planned[position].0)]);
            let blocked_by = later.filter(|later| later.remains.is_left()).map(|later| later.number);
            let position = self.position_of(undo);
            let step = &mut self.steps[position];
            if let Some(later) = blocked_by {
                step.not_undone = Some(format!("Step {later} on the same target remains."));
                records.push(Default::default());
                continue;
            }
            let covers =
                Covers::TheStep { left_by_the_set: planned.follows.map(|it| &records[it]), own_writes: &own_writes };
            let mandate = Mandate { approver: set.approver.as_ref(), planned, undoes: undo.undoes.as_ref(), covers };
            let (status, receipt) = step.take_back(self.call, set.id, undo, &mandate).await;
            statuses.push(status);
            records.push(Arc::unwrap_or_clone(receipt.after));
            own_writes.extend(receipt.write);
            self.personal.add_all_of(&receipt.personal);
            self.call.report_progress(format!("Undid {} of {} steps.", records.len(), self.planned.len()));
        }

        let left: Vec<_> = self.steps.iter().filter(|step| step.remains.is_left()).map(Step::report).collect();
        let mut outcome =
            result::of_set(if left.is_empty() { Status::Verified } else { Status::Partial }, set.id, statuses);
        result::tell_what_remains(&mut outcome, &self.steps);
        if !left.is_empty() {
            outcome.details.error = Some(format!("Some steps of {} remain.", self.row.id));
            outcome.details.fix = Some("Tell the user which steps are standing or in doubt.".into());
        }
        outcome.details.steps = left;
        outcome.masked(&self.masker()).into()
    }

    fn masker(&self) -> Masker {
        self.call.masker()
    }

    fn personal(&self) -> Masker {
        self.personal.clone()
    }
}
