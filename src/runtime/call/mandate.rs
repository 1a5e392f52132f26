//! What lets one step of a change set go out with no question of its own.

use serde_json::Value;

use super::guard::Plan;
use super::past::Past;
use super::write::step::Planned;
use crate::ledger::question::Question;
use crate::ledger::question::words::Words;
use crate::ledger::store::Approver;
use crate::ledger::store::past::Sent;
use crate::value::canonical::canonical;
use crate::value::outcome::{Outcome, Violation};

pub struct Mandate<'a> {
    /// Who approved the set. `None` if nobody was asked.
    pub approver: Option<&'a Approver>,
    /// The step as it was planned, and so as that person saw it.
    pub planned: &'a Planned,
    /// The write that this one takes back.
    pub undoes: Option<&'a Sent>,
    pub covers: Covers<'a>,
}

pub enum Covers<'a> {
    TheStep {
        /// Its target, as an earlier step of the set left it.
        left_by_the_set: Option<&'a Value>,
        /// The audit ids of the earlier steps.
        own_writes: &'a [i64],
    },
    /// The undo of the step, after a later one has failed.
    ItsRollback,
}

impl Mandate<'_> {
    pub fn add_to(&self, past: &mut Past) {
        past.is_shown = self.approver.is_some();
        match (self.undoes, &self.covers) {
            (Some(write), _) => past.undone = Some(write.clone()),
            // A step may happen to equal the undo of an earlier one. It still means what it says.
            (None, Covers::TheStep { own_writes, .. }) => _ = past.undone.take_if(|it| own_writes.contains(&it.id)),
            (None, Covers::ItsRollback) => {}
        }
    }

    /// Who approved the write that `plan` describes. Refuses it if nobody did who had to.
    pub fn approver_of(&self, plan: &Plan, past: &Past) -> Result<Option<Approver>, Outcome> {
        let (Some(approver), Some(question)) = (self.approver, &plan.question) else {
            return if plan.needs_yes { Err(needs_approval(plan.question.as_ref())) } else { Ok(None) };
        };
        if !question.quorum.is_met_by(if approver.excludes_caller { &approver.people } else { &[] }) {
            return Err(needs_approval(Some(question)));
        }
        match self.covers {
            Covers::TheStep { left_by_the_set, own_writes } => {
                if let Some(what) = self.unseen(plan, question, past, left_by_the_set, own_writes) {
                    let error = format!("Nothing was sent, because this has changed since the approval: {what}");
                    return Err(Violation::new("moved", error, "Read the target, and apply the set anew.").into());
                }
            }
            Covers::ItsRollback => {
                let is_in_doubt = past.is_in_doubt() || past.repeats_unknown_call();
                if is_in_doubt || self.new_among(question.grave_warnings()).is_some() {
                    return Err(needs_approval(Some(question)));
                }
            }
        }
        Ok(Some(approver.clone()))
    }

    /// Describes what the person did not see. A look-up counts only through what it makes of the question and the
    /// request, since the set's own steps may well have changed it.
    fn unseen(
        &self,
        plan: &Plan,
        question: &Question,
        past: &Past,
        left_by_the_set: Option<&Value>,
        own_writes: &[i64],
    ) -> Option<String> {
        let (planned, words) = (self.planned, Words::of(question.language));
        let is_the_sets_doing = |field: &str| {
            let part = |record: &Value| canonical(if field == "." { record } else { &record[field] });
            left_by_the_set.is_some_and(|left| part(left) == part(&plan.target))
        };
        let counts = |key: &str| match key.split_once('.') {
            Some(("before", field)) => !is_the_sets_doing(field),
            Some(("computed", name)) => !planned.echoes.iter().any(|(computed, field)| {
                computed == name && is_the_sets_doing(field) && plan.basis.has(key, &plan.target[field])
            }),
            Some(("header", _)) => true,
            _ => false,
        };
        if let Some(moved) = plan.basis.moved_from(&planned.basis, words, counts) {
            return Some(moved);
        }
        let is_foreign = |(now, then): (Option<i64>, Option<i64>)| {
            now != then && now.is_some_and(|write| !own_writes.contains(&write))
        };
        if past.last_writes().into_iter().zip(planned.last_writes).any(is_foreign) {
            return Some(words.moved_by_write.into());
        }
        if question.heading != planned.question.heading {
            return Some(question.heading.clone());
        }
        if planned.can_undo && !plan.can_undo {
            return Some(question.notes.join(" "));
        }
        self.new_among(&question.warnings).cloned()
    }

    fn new_among<'w>(&self, warnings: &'w [String]) -> Option<&'w String> {
        warnings.iter().find(|warning| !self.planned.question.warnings.contains(warning))
    }
}

fn needs_approval(question: Option<&Question>) -> Outcome {
    let why = question.and_then(|it| it.warnings.first()).map(|warning| format!(" {warning}")).unwrap_or_default();
    let error = format!("Nothing was sent: this needs an approval that the set does not have.{why}");
    Violation::new("needs_approval", error, "Make this call by itself, so that a person is asked.").into()
}
