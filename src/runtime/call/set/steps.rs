//! The steps of a set that have been tried, and what remains of each.

use serde_json::Value;
use toolspec_model::Effect;

use crate::call::Call;
use crate::call::facts::Gap;
use crate::call::mandate::Mandate;
use crate::call::write::compare::is_empty;
use crate::call::write::step::{Change, Receipt};
use crate::call::write::{restored, state_of};
use crate::contract::{Api, Tool, Undo};
use crate::ledger::store::Ties;
use crate::ledger::store::past::Sent;
use crate::value::details::{self, Details, StepReport, ToolCall};
use crate::value::json::at;
use crate::value::outcome::{Outcome, Status};
use crate::value::text::one_line;

pub struct Step {
    pub number: usize,
    pub tool: &'static Tool,
    /// With their defaults.
    pub arguments: Value,
    pub outcome: Outcome,
    /// `None` if it was not sent.
    pub sent: Option<Sent>,
    pub remains: Remains,
    /// Why it is not undone, once that has been tried.
    pub not_undone: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Remains {
    /// It was not made, or changed nothing.
    Nothing,
    Stands,
    InDoubt,
    Undone,
}

impl Remains {
    pub fn after(tool: &'static Tool, outcome: &Outcome, is_in_doubt: bool) -> Self {
        let was_accepted = matches!(outcome.status, Status::Verified | Status::Mismatch | Status::Pending);
        match outcome.status {
            _ if is_in_doubt => Self::InDoubt,
            Status::Unknown => Self::InDoubt,
            Status::Unverified if outcome.details.changes.is_none() => Self::Stands,
            // A later read has shown that it took effect, though perhaps not all that it changed.
            _ if outcome.details.was.is_some() => Self::Stands,
            _ if has_failed_job(outcome) => Self::Stands,
            _ if !restored::unseen_arguments(tool, &outcome.details).is_empty() => Self::Stands,
            // It may have done more than its state shows, such as sending a letter.
            _ if was_accepted && tool.effect == Effect::Irreversible => Self::Stands,
            _ if restored::own_changes(tool, &outcome.details).is_empty() => Self::Nothing,
            _ => Self::Stands,
        }
    }

    pub fn is_left(self) -> bool {
        matches!(self, Self::Stands | Self::InDoubt)
    }
}

/// The write was made, unlike one that is `failed` because the backend refused it.
fn has_failed_job(outcome: &Outcome) -> bool {
    outcome.status == Status::Failed && outcome.details.changes.is_some()
}

impl Step {
    /// The call that takes it back, if it stands and has one.
    pub fn undo(&self, api: &Api) -> Option<Change> {
        let ToolCall { tool, arguments } =
            self.outcome.details.undo.as_ref().filter(|_| self.remains == Remains::Stands)?;
        let tool = api.tool(tool).filter(|tool| tool.write.is_some())?;
        let arguments = self.without_others_edits(tool, arguments)?;
        Some(Change { number: self.number, tool, arguments, undoes: self.sent.clone() })
    }

    /// After a mismatch, `undo: restore` also puts back fields that the step did not name. A new value in one of those
    /// may be someone else's edit. `None` if the undo has nothing else to put back.
    fn without_others_edits(&self, undo: &Tool, arguments: &Value) -> Option<Value> {
        let mut arguments = arguments.as_object()?.clone();
        if !matches!(self.tool.write?.undo, Some(Undo::Restore)) {
            return Some(arguments.into());
        }
        let (mut has_own, mut has_others) = (false, false);
        for change in self.outcome.details.changes.iter().flatten() {
            let Some(param) = undo.params.iter().find(|it| change.field.split('.').next() == Some(it.wire)) else {
                continue;
            };
            let is_others = param.optional && self.arguments.get(param.name).is_none() && !is_empty(&change.after);
            if is_others {
                arguments.shift_remove(param.name);
            }
            (has_own, has_others) = (has_own || !is_others, has_others || is_others);
        }
        (has_own || !has_others).then(|| arguments.into())
    }

    /// Why no undo can put all of it back, if that is so.
    fn why_lasting(&self) -> Option<String> {
        let details = &self.outcome.details;
        match restored::unseen_arguments(self.tool, details).join(", ") {
            names if !names.is_empty() => Some(one_line(&format!("Its undo cannot restore {names}."))),
            _ => details.warnings.iter().find(|it| it.rule == "undo_is_partial").map(|it| it.error.clone()),
        }
    }

    /// What is left after an undo that was sent, by another read of the target.
    async fn left_after(&self, call: &Call, undo: &Outcome) -> Result<Vec<String>, Gap> {
        let (details, is_undone) = (&self.outcome.details, !undo.status.is_error());
        let mut fields = restored::still_changed(call, self.tool, &self.arguments, details, is_undone).await?;
        // Others may have moved a balance in between.
        let reversed = details.changes.iter().flatten().filter(|it| is_undone && restored::reverses(&undo.details, it));
        let reversed: Vec<_> = reversed.filter(|change| change.after.is_number()).map(|change| &change.field).collect();
        fields.retain(|field| !reversed.contains(&field));
        Ok(fields)
    }

    /// Runs the undo as a step of `set`, and finds out what remains then. Gives the undo's own status.
    pub async fn take_back(
        &mut self,
        call: &Call,
        set: i64,
        undo: &Change,
        mandate: &Mandate<'_>,
    ) -> (Status, Receipt) {
        let ties = Ties { set, step: self.number as i64, undoes: self.sent.as_ref().map_or(0, |sent| sent.id) };
        let (outcome, receipt) = undo.run(&call.for_step(ties), mandate).await;
        let why = one_line(&format!("Its undo ended as {}. {}", outcome.status.name(), outcome.cause()));
        let is_undone = !outcome.status.is_error();
        (self.remains, self.not_undone) = match (outcome.status, self.why_lasting()) {
            _ if receipt.is_in_doubt => (Remains::InDoubt, Some(why)),
            (Status::Unknown | Status::Pending, _) => (Remains::InDoubt, Some(why)),
            (Status::Mismatch, _) => (Remains::Stands, Some(why)),
            _ if has_failed_job(&outcome) => (Remains::Stands, Some(why)),
            (_, Some(lasting)) => (Remains::Stands, Some(if is_undone { lasting } else { why })),
            _ => match (self.left_after(call, &outcome).await, new_id(undo.tool, &receipt.after)) {
                (Ok(fields), _) if fields.is_empty() => (Remains::Undone, None),
                _ if !is_undone => (Remains::Stands, Some(why)),
                (Ok(_), Some(id)) => (Remains::Stands, Some(one_line(&format!("Its undo made a new record, {id}.")))),
                (Ok(fields), _) => (Remains::Stands, Some(one_line(&format!("Its undo left {}.", fields.join(", "))))),
                (Err(gap), _) => (Remains::InDoubt, Some(gap.describe("After its undo, the target"))),
            },
        };
        if is_undone || has_failed_job(&outcome) {
            self.outcome.details.undo = None;
        }
        (outcome.status, receipt)
    }

    /// Takes in the logged result of an undo that an earlier call sent. One that went through is not sent again.
    pub async fn note_earlier_undo(&mut self, call: &Call, undo: &Outcome) {
        if !matches!(undo.status, Status::Verified | Status::Mismatch | Status::Failed)
            || undo.details.changes.is_none()
        {
            return;
        }
        let is_reverted = |change: &&details::Change| restored::reverses(&undo.details, change);
        let changes = restored::own_changes(self.tool, &self.outcome.details);
        let has_left_a_trace = match undo.status {
            Status::Verified if self.why_lasting().is_some() => true,
            Status::Verified if changes.iter().all(is_reverted) => false,
            Status::Verified => !self.left_after(call, undo).await.is_ok_and(|fields| fields.is_empty()),
            // It may have been ignored, and then is worth another try.
            Status::Mismatch if !changes.iter().any(is_reverted) => return,
            _ => true,
        };
        self.remains = if has_left_a_trace { Remains::Stands } else { Remains::Undone };
        self.not_undone = has_left_a_trace.then(|| "Its undo has not put everything back.".into());
        self.outcome.details.undo = None;
    }

    pub async fn is_as_before(&self, call: &Call) -> bool {
        let fields = restored::still_changed(call, self.tool, &self.arguments, &self.outcome.details, false).await;
        fields.is_ok_and(|fields| fields.is_empty()) && self.why_lasting().is_none()
    }

    /// Its undo, if that needs personal data. The audit log cannot keep it, so only the caller can make it.
    pub fn unlogged_undo(&self) -> Option<&ToolCall> {
        let undo = self.outcome.details.undo.as_ref().filter(|_| self.remains == Remains::Stands)?;
        Outcome::from_text(&self.sent.as_ref()?.detail)?.details.undo.is_none().then_some(undo)
    }

    pub fn report(&self) -> StepReport {
        let Details { warnings, .. } = &*self.outcome.details;
        let changes =
            if self.remains.is_left() { restored::own_changes(self.tool, &self.outcome.details) } else { Vec::new() };
        StepReport {
            step: self.number,
            tool: self.tool.name.into(),
            status: Some(self.outcome.status),
            error: Some(self.outcome.cause()).filter(|cause| !cause.is_empty()),
            changes: changes.into_iter().cloned().collect(),
            unchecked: restored::unseen_arguments(self.tool, &self.outcome.details),
            undo: self.unlogged_undo().cloned(),
            not_undone: self.not_undone.clone(),
            warnings: if self.remains == Remains::Undone { Vec::new() } else { warnings.clone() },
        }
    }
}

/// The id that the backend gave to a new record, which the caller has no other way to learn.
pub fn new_id<'a>(tool: &'static Tool, record: &'a Value) -> Option<&'a Value> {
    let state = state_of(tool).filter(|state| state.creates)?;
    Some(state.read.tool.record.key.map_or(&record["id"], |key| at(record, key))).filter(|id| !id.is_null())
}
