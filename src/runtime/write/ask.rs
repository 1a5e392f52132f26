//! Words the question about a write.

use serde_json::Value;

use super::compare::{Goal, dotted};
use super::undo::Obstacle;
use crate::runtime::api::{Effect, Expect, Shape, State, Tool, Verification};
use crate::runtime::approval::Question;
use crate::runtime::approval::question::{BRIEF, Line, Phraser, WHOLE};
use crate::runtime::approval::words::fill;
use crate::runtime::json;
use crate::runtime::store::audit::{Sent, format_time};
use crate::runtime::store::now;

/// Enough to recognise the target by.
const TARGET_FIELDS: usize = 16;
const LATELY_MS: i64 = 24 * 3600 * 1000;

impl Phraser<'_> {
    /// What any write's question holds: its arguments, and what became of the same call before.
    pub fn add_call(&self, question: &mut Question, arguments: &Value, earlier: Option<&Sent>) {
        let words = self.language.words();
        question.arguments =
            arguments.as_object().into_iter().flatten().map(|(name, value)| self.line(name, value, WHOLE)).collect();
        match earlier {
            Some(sent) if sent.is_unsettled() => {
                question.warnings.push(fill(words.never_settled, &[&format_time(sent.time)]))
            }
            Some(sent) if now() - sent.time < LATELY_MS => {
                question.warnings.push(fill(words.sent_before, &[&format_time(sent.time), &sent.status]));
            }
            _ => {}
        }
    }

    pub(super) fn add_undo(&self, question: &mut Question, tool: &Tool, obstacle: Option<&Obstacle>) {
        let words = self.language.words();
        question.notes.push(self.sentence(&match (obstacle, tool.effect) {
            (Some(Obstacle::MustRemove(name)), _) => fill(words.undo_must_remove, &[name]),
            (Some(Obstacle::Secret), _) => words.undo_is_secret.into(),
            (Some(Obstacle::Off(tool)), _) => fill(words.undo_is_off, &[tool]),
            (Some(Obstacle::Refused(why)), _) => fill(words.undo_is_refused, &[why]),
            (None, Effect::Reversible) => words.can_undo.into(),
            (None, Effect::Compensable) => words.can_compensate.into(),
            (None, _) => words.cannot_undo.into(),
        }));
        if let Some(Verification::Impossible(why)) = tool.write.map(|write| &write.verification) {
            question.notes.push(self.sentence(&fill(words.cannot_read_back, &[why])));
        }
    }

    /// `before` is as shown, with secrets masked.
    pub(super) fn add_target(&self, question: &mut Question, state: &State, before: &Value, goals: &[&Goal]) {
        let words = self.language.words();
        if before.is_null() {
            return question.notes.push(words.target_is_absent.into());
        }
        if matches!(state.expect, Expect::Gone) {
            question.notes.insert(0, words.target_is_deleted.into());
        }
        for goal in goals {
            let old = json::at(before, goal.field);
            if let Some(new) = goal.value.as_ref().filter(|new| !json::holds(old, new)) {
                question
                    .changes
                    .push(Line { was: Some(self.value(old, BRIEF)), ..self.line(&dotted(goal.field), new, BRIEF) });
            }
        }
        let Some(fields) = before.as_object() else { return question.target.push(self.line(".", before, 4 * BRIEF)) };
        let declared = state.read.shape().filter(|shape| matches!(shape, Shape::Object(_)));
        let telling = fields.iter().filter(|(name, value)| {
            let is_volatile = state.volatile.contains(&&[name.as_str()][..]);
            !value.is_null() && !is_volatile && declared.is_none_or(|shape| shape.member(name).is_some())
        });
        question.target = telling.take(TARGET_FIELDS).map(|(name, value)| self.line(name, value, BRIEF)).collect();
    }
}

impl Sent {
    pub fn is_unsettled(&self) -> bool {
        self.status == crate::runtime::outcome::Status::Unknown.name()
    }
}
