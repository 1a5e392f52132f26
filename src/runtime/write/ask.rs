//! Words the question about a write.

use serde_json::Value;

use super::compare::{Goal, dotted};
use super::undo::Obstacle;
use crate::runtime::api::{Effect, Expect, Shape, State, Tool, Verification};
use crate::runtime::approval::Question;
use crate::runtime::approval::question::{BRIEF, Line, Phraser, WHOLE};
use crate::runtime::approval::words::fill;
use crate::runtime::json;

/// Enough to recognise the target by.
const TARGET_FIELDS: usize = 16;

impl Phraser<'_> {
    pub fn add_arguments(&self, question: &mut Question, arguments: &Value) {
        let arguments = arguments.as_object().into_iter().flatten();
        question.arguments = arguments.map(|(name, value)| self.line(name, value, WHOLE)).collect();
    }

    pub(super) fn add_undo(&self, question: &mut Question, tool: &Tool, obstacle: Option<&Obstacle>) {
        let words = self.language.words();
        question.notes.push(match (obstacle, tool.effect) {
            (Some(Obstacle::MustRemove(name)), _) => fill(words.undo_must_remove, &[name]),
            (Some(Obstacle::Secret), _) => words.undo_is_secret.into(),
            (Some(Obstacle::Off(tool)), _) => fill(words.undo_is_off, &[tool]),
            (Some(Obstacle::Refused(why)), _) => fill(words.undo_is_refused, &[&self.sentence(why)]),
            (None, Effect::Reversible) => words.can_undo.into(),
            (None, Effect::Compensable) => words.can_compensate.into(),
            (None, _) => words.cannot_undo.into(),
        });
        if let Some(Verification::Impossible(why)) = tool.write.map(|write| &write.verification) {
            question.notes.push(fill(words.cannot_read_back, &[&self.sentence(why)]));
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
