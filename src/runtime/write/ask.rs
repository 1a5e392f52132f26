//! Words the question about a write.

use serde_json::Value;

use super::compare::{Asked, Goal, dotted};
use super::undo::Obstacle;
use crate::runtime::api::{Effect, Expect, Shape, Tool, Verification};
use crate::runtime::approval::Question;
use crate::runtime::approval::question::{BRIEF, Line, Phraser, WHOLE};
use crate::runtime::approval::words::fill;
use crate::runtime::json;
use crate::runtime::known::{self, Likeness, Reading, Unknown};
use crate::runtime::store::audit::format_time;
use crate::runtime::store::writes::Sent;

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
            (Some(Obstacle::Unrestored(name)), _) => fill(words.undo_is_partial, &[&self.sentence(name)]),
            (Some(Obstacle::Masked), _) => words.undo_is_masked.into(),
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

    /// A warning for each field that has moved since the write that this call undoes. `shown` is the record now.
    pub(super) fn moved_since(&self, undone: &Sent, asked: &Asked, shown: &Value, goals: &[&Goal]) -> Vec<String> {
        let result: Value = serde_json::from_str(&undone.detail).unwrap_or_default();
        let mut warnings = Vec::new();
        for change in result["changes"].as_array().into_iter().flatten() {
            let field = change["field"].as_str().unwrap_or_default();
            let path: Vec<&str> =
                if shown.get(field).is_some() { vec![field] } else { field.split_terminator('.').collect() };
            let is_overwritten = match asked.state.expect {
                Expect::Gone => !asked.state.volatile.contains(&&path[..]),
                Expect::Fields(_) => goals.iter().any(|goal| goal.covers(&path)),
            };
            let is_not = |then: &Value| {
                let then = Reading::new(then.clone(), None, known::Masks::new(&[])).known;
                known::equal(known::at(&asked.before.known, &path), &then) == Likeness::Different
            };
            if is_overwritten && is_not(&change["after"]) && is_not(&change["before"]) {
                let [old, new, now] =
                    [&change["before"], &change["after"], json::at(shown, &path)].map(|it| self.value(it, BRIEF));
                let parts = [&*self.sentence(field), &old, &new, &format_time(undone.time), &now];
                warnings.push(fill(self.language.words().moved_since, &parts));
            }
        }
        warnings
    }

    /// `before` is as shown, with secrets masked.
    pub(super) fn add_target(&self, question: &mut Question, asked: &Asked, before: &Value, goals: &[&Goal]) {
        let (words, state) = (self.language.words(), asked.state);
        if before.is_null() {
            return question.notes.push(words.target_is_absent.into());
        }
        if matches!(state.expect, Expect::Gone) {
            question.notes.insert(0, words.target_is_deleted.into());
        }
        for goal in goals.iter().filter(|goal| goal.is_in(&asked.before.known) != Likeness::Same) {
            if let Some(new) = goal.value.as_ref().filter(|new| Unknown::of(new).is_none()) {
                let was = Some(self.value(json::at(before, goal.field()), BRIEF));
                question.changes.push(Line { was, ..self.line(&dotted(goal.field()), new, BRIEF) });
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
