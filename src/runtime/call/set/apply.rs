//! `apply_changes`: runs the steps in order, and rolls back at the first that is not good.

use std::sync::Arc;

use serde_json::{Value, json};

use super::steps::{self, Remains, Step};
use super::{APPLY, guarded, plan, result};
use crate::backend::Backend;
use crate::call::guard::{self, Delivery, Plan, Recorded};
use crate::call::mandate::{Covers, Mandate};
use crate::call::past::Past;
use crate::call::write::step::{Change, Planned};
use crate::call::{Call, Stop};
use crate::ledger::question::words::Words;
use crate::ledger::store::past::Sent;
use crate::ledger::store::{Ties, now};
use crate::value::details::StepReport;
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Status, Violation};

struct Apply<'a> {
    call: &'a Call,
    changes: Vec<Change>,
    /// The stored form of each step's arguments, and all that this form hides.
    kept: Vec<Value>,
    private: String,
    planned: Vec<(Change, Planned)>,
    secrets: Masker,
    personal: Masker,
}

pub async fn apply(call: &Call, changes: Vec<Change>) -> Stop {
    let backend = match call.backend() {
        Ok(backend) => backend,
        Err(not_set_up) => return not_set_up.into(),
    };
    let mut set = Apply::new(call, backend, changes);
    let kept = set.changes.iter().zip(&set.kept).map(|(it, kept)| json!({ "tool": it.tool.name, "arguments": kept }));
    let arguments = json!({ "changes": Vec::from_iter(kept) });
    let subject = call.subject(APPLY, &arguments, &backend.masker_with(&set.secrets));
    guarded(call, subject, Vec::new(), std::mem::take(&mut set.private), &mut set).await
}

/// Plans the set, and neither asks nor sends.
pub async fn dry_run(call: &Call, changes: Vec<Change>) -> Outcome {
    let mut set = match call.backend() {
        Ok(backend) => Apply::new(call, backend, changes),
        Err(not_set_up) => return not_set_up,
    };
    let outcome = tokio::select! {
        outcome = set.preview() => outcome.unwrap_or_else(|refusal| refusal),
        () = call.abandoned() => guard::abandoned(),
    };
    let outcome = outcome.masked(&set.secrets);
    if call.caller.rights.hides_personal { outcome.without_personal(&set.personal) } else { outcome }
}

impl<'a> Apply<'a> {
    fn new(call: &'a Call, backend: &Backend, changes: Vec<Change>) -> Self {
        let (mut kept, mut private) = (Vec::new(), String::new());
        let (mut secrets, mut personal) = (Masker::default(), Masker::default());
        for change in &changes {
            let described = change.describe(call, backend);
            kept.push(described.kept);
            private += &described.private;
            secrets.add_all_of(&described.secrets);
            personal.add_all_of(&described.personal);
        }
        Self { call, changes, kept, private, planned: Vec::new(), secrets: secrets.merged(), personal }
    }

    async fn plan(&mut self) -> Result<(), Outcome> {
        for (change, kept) in self.changes.iter().zip(&self.kept) {
            if let Some(violation) = guard::repeated_secret(kept, &self.secrets) {
                return Err(Violation { step: Some(change.number), ..violation }.into());
            }
        }
        let (mut planned, mut refusals) = (Vec::new(), Vec::new());
        for (change, plan) in self.changes.iter().zip(plan::each(self.call, &self.changes, &mut self.personal).await?) {
            match plan {
                Ok(plan) => planned.push((change.clone(), plan)),
                Err(refusal) => refusals.push(refusal),
            }
        }
        self.planned = planned;
        if refusals.is_empty() { Ok(()) } else { Err(plan::refusal(refusals)) }
    }

    async fn preview(&mut self) -> Result<Outcome, Outcome> {
        self.plan().await?;
        let question = plan::question(self.call, APPLY, &self.planned);
        let question = question.kept.as_deref().filter(|_| self.call.caller.rights.hides_personal).unwrap_or(&question);
        let groups = Vec::from_iter(question.changes.iter().map(|line| format!("{} {}", line.name, line.value)));
        let mut outcome = Outcome::new(Status::Ok);
        result::count(&mut outcome, "planned", self.planned.len());
        result::count(&mut outcome, "final", self.planned.iter().filter(|(_, planned)| !planned.can_undo).count());
        for (change, planned) in self.planned.iter().filter(|(_, planned)| !planned.warnings.is_empty()) {
            let (step, tool, warnings) = (change.number, change.tool.name.into(), planned.warnings.clone());
            outcome.details.steps.push(StepReport { step, tool, warnings, ..StepReport::default() });
        }
        if let Err(refusal) = self.call.has_room_for_set(self.planned.len()).await {
            let fix = refusal.details.fix.clone().unwrap_or_default();
            outcome = outcome.warn(&[Violation::new("rate_limit", refusal.cause(), fix)]);
        }
        let data = json!({ "asks": plan::needs_yes(&self.planned), "groups": groups });
        Ok(Outcome { data: Some(data.to_string()), ..outcome })
    }

    /// Runs the steps up to the first that is not good. Also gives each one's target as it was read back.
    async fn run_steps(&mut self, set: &Recorded) -> (Vec<Step>, Vec<Value>) {
        let (mut steps, mut records, mut own_writes) = (Vec::<Step>::new(), Vec::new(), Vec::new());
        for (change, planned) in &self.planned {
            let left_by_the_set = planned.follows.map(|position| &records[position]);
            let covers = Covers::TheStep { left_by_the_set, own_writes: &own_writes };
            let mandate = Mandate { approver: set.approver.as_ref(), planned, undoes: None, covers };
            let call = self.call.for_step(Ties { set: set.id, step: change.number as i64, undoes: 0 });
            let (outcome, receipt) = change.run(&call, &mandate).await;

            let (number, tool, status) = (change.number, change.tool, outcome.status.name());
            let sent = receipt.write.map(|id| Sent {
                id,
                time: now(),
                tool: tool.name.into(),
                status: status.into(),
                detail: outcome.clone().without_personal(&receipt.personal).into_text(),
                ..Sent::default()
            });
            let remains = Remains::after(tool, &outcome, receipt.is_in_doubt);
            let arguments = planned.arguments.clone();
            steps.push(Step {
                number,
                tool,
                arguments,
                outcome: Outcome { data: None, ..outcome },
                sent,
                remains,
                not_undone: None,
            });
            records.push(Arc::unwrap_or_clone(receipt.after));
            own_writes.extend(receipt.write);
            self.personal.add_all_of(&receipt.personal);
            self.call.report_progress(format!("Applied {} of {} steps.", steps.len(), self.planned.len()));
            if !is_good(&steps[steps.len() - 1]) {
                break;
            }
        }
        (steps, records)
    }

    /// Undoes the steps, the last first. One that fails does not keep those on other targets from being undone.
    async fn roll_back(&mut self, set: &Recorded, steps: &mut [Step]) {
        let call = Call { is_rollback: true, ..self.call.clone() };
        let mut blocked_by = vec![None; steps.len()];
        for (position, step) in steps.iter_mut().enumerate().rev() {
            let planned = &self.planned[position].1;
            match (step.undo(call.pipeline.api), blocked_by[position]) {
                (Some(_), Some(later)) => step.not_undone = Some(format!("Step {later} on the same target remains.")),
                (Some(undo), None) => {
                    call.count_rollback().await;
                    let (approver, undoes) = (set.approver.as_ref(), undo.undoes.as_ref());
                    let mandate = Mandate { approver, planned, undoes, covers: Covers::ItsRollback };
                    let (_, receipt) = step.take_back(&call, set.id, &undo, &mandate).await;
                    self.personal.add_all_of(&receipt.personal);
                    call.report_progress(format!("Rolled back to step {}.", step.number));
                }
                (None, _) if step.remains == Remains::Stands => step.not_undone = Some("It has no undo.".into()),
                (None, _) => {}
            }
            if let Some(earlier) = planned.follows {
                blocked_by[earlier] = if step.remains.is_left() { Some(step.number) } else { blocked_by[position] };
            }
        }
    }

    fn result(&self, id: i64, steps: &[Step]) -> Outcome {
        let last = &steps[steps.len() - 1];
        let skipped = self.planned.len() - steps.len();
        let has_all = |status| steps.iter().all(|step| step.outcome.status == status);
        let status = match last.outcome.status {
            _ if is_good(last) && has_all(Status::Verified) => Status::Verified,
            _ if is_good(last) => Status::Unverified,
            Status::Pending if skipped == 0 => Status::Pending,
            _ if steps.iter().any(|step| step.remains.is_left()) => Status::Partial,
            _ => Status::RolledBack,
        };
        let mut outcome = result::of_set(status, id, steps.iter().map(|step| step.outcome.status));
        let is_unchanged = |step: &&Step| is_good(step) && step.remains == Remains::Nothing;
        result::count(&mut outcome, "unchanged", steps.iter().filter(is_unchanged).count());
        result::count(&mut outcome, "skipped", skipped);
        outcome.details.undo = result::undo_call(id, steps);
        outcome.details.next = last.outcome.details.next.clone();
        if !is_good(last) {
            outcome.details.fix = last.outcome.details.fix.clone();
        }
        if status.is_error() {
            result::tell_what_remains(&mut outcome, steps);
            let (what, fix) = match status {
                Status::RolledBack => ("All is as it was.", "Mend the cause before you apply the set again."),
                _ => {
                    ("Some steps remain.", "Do not repeat the set. Tell the user which steps are standing or in doubt.")
                }
            };
            outcome.details.step = Some(last.number);
            outcome.details.error =
                Some(format!("Step {} ended as {}. {what}", last.number, last.outcome.status.name()));
            outcome.details.fix = Some(fix.into());
        }
        let needs_attention = |(step, report): &(&Step, StepReport)| {
            let has_news = !report.warnings.is_empty() || !report.unchecked.is_empty() || report.undo.is_some();
            step.outcome.status != Status::Verified || has_news || status.is_error() && step.remains.is_left()
        };
        let reports = steps.iter().map(|step| (step, step.report()));
        outcome.details.steps = reports.filter(needs_attention).map(|(_, report)| report).collect();
        // The step that stopped the set goes first, so that the budget never cuts it off.
        if !is_good(last) {
            outcome.details.steps.rotate_right(1);
        }
        outcome
    }
}

fn is_good(step: &Step) -> bool {
    matches!(step.outcome.status, Status::Verified | Status::Unverified) && step.remains != Remains::InDoubt
}

fn created(steps: &[Step], records: &[Value]) -> Option<String> {
    let id_of = |(step, record): (&Step, &Value)| {
        let id = steps::new_id(step.tool, record).filter(|_| step.remains == Remains::Stands)?;
        Some(json!({ "step": step.number, "id": id }))
    };
    let ids: Vec<_> = steps.iter().zip(records).filter_map(id_of).collect();
    (!ids.is_empty()).then(|| json!({ "created": ids }).to_string())
}

impl guard::Write for Apply<'_> {
    const EVENT: &'static str = "set";

    async fn look(&mut self, _: &Past) -> Result<Vec<String>, Outcome> {
        self.call.has_room_for_set(self.changes.len()).await?;
        Ok(Vec::new())
    }

    async fn prepare(&mut self, past: &Past) -> Result<Plan, Outcome> {
        self.plan().await?;
        let rolls_back = Words::of(self.call.pipeline.api.language).set_rolls_back;
        Ok(plan::whole(self.call, APPLY, &self.planned, past, |question| question.notes.push(rolls_back.into())))
    }

    async fn send(&mut self, set: Recorded) -> Delivery {
        if let Err(throttled) = self.call.admit_set(self.planned.len()).await {
            return throttled.into();
        }
        let (mut steps, records) = self.run_steps(&set).await;
        let last = &steps[steps.len() - 1];
        // A job that still runs may need what the earlier steps did.
        if !is_good(last) && last.outcome.status != Status::Pending {
            self.roll_back(&set, &mut steps).await;
        }
        let data = created(&steps, &records).map(|data| self.masker().json(data));
        Outcome { data, ..self.result(set.id, &steps) }.masked(&self.masker()).into()
    }

    fn masker(&self) -> Masker {
        self.call.masker().with(&self.secrets)
    }

    fn personal(&self) -> Masker {
        self.personal.clone()
    }
}
