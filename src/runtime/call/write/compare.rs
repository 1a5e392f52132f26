//! Compares the state after a write with what was asked and with the state before.

use serde_json::Value;
use toolspec_model::Watch;

use super::loose;
use crate::call::facts::{Facts, Gap};
use crate::contract::{Expect, Expectation, FieldPath, State, Tool, Wanted};
use crate::value::json::Object;
use crate::value::known::{self, Cause, Likeness, Reading, Unknown};
use crate::value::shape::Shape;

/// What a write asked for, and the state before it.
pub struct Asked<'a> {
    pub state: &'static State,
    /// The wire form of each argument, by its name.
    pub sent: &'a Object,
    /// The record before the write. Null if the target did not exist.
    pub before: &'a Reading,
    pub watch: Watch,
}

/// What reading back showed.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    AsAsked,
    /// The state is as asked, but it already was before the write.
    AlreadyAsAsked,
    Unchanged,
    OtherwiseChanged,
    /// The fields that could be compared were already as asked, and the others cannot be compared.
    NotComparable,
}

/// An expectation that applies to this call.
pub struct Goal {
    pub expectation: &'static Expectation,
    /// The wanted value. `None` if the expectation is a `check`.
    pub value: Option<Value>,
}

pub struct Comparison {
    pub found: Found,
    /// Every field that differs.
    pub changed: Vec<Vec<String>>,
    /// The changed fields that the write asked to change.
    pub effects: Vec<Vec<String>>,
    pub came_or_went: bool,
    pub mismatches: Vec<Mismatch>,
    pub has_unmet_goals: bool,
    /// Whether all that could be compared is as asked, and some of it was not so before.
    pub shows_the_write: bool,
    /// The arguments or fields that could not be compared.
    pub unchecked: Vec<String>,
}

pub struct Mismatch {
    pub field: Vec<String>,
    /// The wanted value. `None` if the field should have kept its old value.
    pub wanted: Option<Value>,
}

impl Comparison {
    /// Whether anything that was asked for came about, and so can be undone.
    pub fn took_effect(&self) -> bool {
        self.came_or_went || !self.effects.is_empty()
    }
}

pub async fn goals(state: &'static State, sent: &Object, facts: &mut Facts<'_>) -> Vec<Result<Goal, Gap>> {
    let mut goals = Vec::new();
    for expectation in state.expectations() {
        let value = match &expectation.wanted {
            Wanted::Argument(name) => sent.get(*name).cloned().map(Ok),
            Wanted::Value(value) => match facts.evaluate(*value).await {
                Err(Gap::Unknown(_)) => Some(Ok(known::mark(Cause::Withheld, &dotted(expectation.field), Value::Null))),
                other => other.transpose(),
            },
            Wanted::Check { .. } => {
                goals.push(Ok(Goal { expectation, value: None }));
                continue;
            }
        };
        goals.extend(value.map(|value| value.map(|value| Goal { expectation, value: Some(value) })));
    }
    goals
}

impl Goal {
    pub fn field(&self) -> FieldPath {
        self.expectation.field
    }

    /// Whether `record` has the wanted value. For a `check`, this is unknown until the write has been made.
    pub fn is_in(&self, record: &Value) -> Likeness {
        let found = known::at(record, self.field());
        match &self.value {
            Some(wanted) if self.expectation.is_loose => {
                loose::judge(self.field(), wanted, record, record, &[]).likeness
            }
            Some(wanted) if self.expectation.any_order => known::holds_in_any_order(found, wanted),
            Some(wanted) => known::holds(found, wanted),
            None => Likeness::Unknown,
        }
    }

    pub fn covers(&self, path: &[impl AsRef<str>]) -> bool {
        match (self.field(), &self.value, path.first()) {
            // A whole body says nothing of the fields that it leaves out.
            ([], Some(body), Some(key)) if self.expectation.is_loose => body.get(key.as_ref()).is_some(),
            (field, ..) => field.iter().zip(path).all(|(own, other)| *own == other.as_ref()),
        }
    }

    /// Whether the state after the write meets this goal. The scope of `facts` must already hold `after`.
    async fn is_met(&self, after: &Value, facts: &mut Facts<'_>) -> Result<Likeness, Gap> {
        let Wanted::Check { holds, .. } = self.expectation.wanted else { return Ok(self.is_in(after)) };
        match facts.evaluate(holds).await {
            Ok(holds) => Ok(holds.into()),
            Err(Gap::Unknown(_)) => Ok(Likeness::Unknown),
            Err(Gap::Unevaluable(_)) if known::at(after, self.field()).is_null() => Ok(Likeness::Different),
            Err(gap) => Err(gap),
        }
    }

    /// For a field that has not changed: whether the call may have been meant to reorder it, or to drop a key.
    fn may_have_been_ignored(&self, record: &Value, state: &State) -> bool {
        let is_map = matches!(state.read.shape().and_then(|shape| shape.at(self.field())), Some(Shape::Map(_)));
        let found = known::at(record, self.field());
        let is_other = |wanted| !is_empty(found) && known::equal(found, wanted) != Likeness::Same;
        (self.expectation.any_order || is_map) && self.value.as_ref().is_some_and(is_other)
    }

    fn is_enum(&self, state: &State) -> bool {
        matches!(state.read.shape().and_then(|shape| shape.at(self.field())), Some(Shape::Enum(_)))
    }

    fn mismatch(&self) -> Mismatch {
        let wanted = match self.expectation.wanted {
            Wanted::Check { source, .. } => Some(source.into()),
            _ => self.value.clone(),
        };
        Mismatch { field: self.field().iter().map(|key| (*key).into()).collect(), wanted }
    }

    pub fn name(&self) -> String {
        match self.expectation.wanted {
            Wanted::Argument(name) | Wanted::Check { argument: Some(name), .. } => name.into(),
            _ => dotted(self.field()),
        }
    }
}

/// `after` is the record's known form (see [`Reading`]), or null if the target does not exist.
pub async fn compare(asked: &Asked<'_>, after: &Value, facts: &mut Facts<'_>) -> Result<Comparison, Gap> {
    let (state, before) = (asked.state, &asked.before.known);
    let goals = goals(state, asked.sent, facts).await.into_iter().collect::<Result<Vec<_>, _>>()?;
    let changed = differences(before, after);
    let came_or_went = before.is_null() != after.is_null();
    let mut unchecked: Vec<String> = asked.unchecked().map(Into::into).collect();
    let (mut mismatches, mut has_proof) = (Vec::new(), came_or_went);
    let should_exist = !matches!(state.expect, Expect::Gone);
    if should_exist == after.is_null() {
        let wanted = Some(if should_exist { "present" } else { "gone" }.into());
        mismatches.push(Mismatch { field: Vec::new(), wanted });
    }
    let mut perhaps_ignored = Vec::new();
    for goal in goals.iter().filter(|_| !after.is_null()) {
        if let Some(wanted) = goal.value.as_ref().filter(|_| goal.expectation.is_loose) {
            let finding = loose::judge(goal.field(), wanted, before, after, state.volatile);
            has_proof |= finding.has_proof;
            match finding.likeness {
                Likeness::Same if known::equal(known::at(after, goal.field()), wanted) == Likeness::Same => {}
                Likeness::Same => perhaps_ignored.push(goal.name()),
                // The backend often decides by itself in which state a new record starts.
                Likeness::Different if !before.is_null() || !goal.is_enum(state) => mismatches.push(goal.mismatch()),
                _ => unchecked.push(goal.name()),
            }
            continue;
        }
        match goal.is_met(after, facts).await? {
            Likeness::Same if changed.iter().any(|path| goal.covers(path)) => has_proof = true,
            Likeness::Same if goal.may_have_been_ignored(after, state) => unchecked.push(goal.name()),
            Likeness::Same => {}
            Likeness::Different => mismatches.push(goal.mismatch()),
            Likeness::Unknown => unchecked.push(goal.name()),
        }
    }
    if !has_proof {
        unchecked.append(&mut perhaps_ignored);
    }
    let unmet = mismatches.len();
    let exists_throughout = !before.is_null() && !after.is_null();
    if exists_throughout && !changed.iter().all(|path| goals.iter().any(|goal| goal.field() == path)) {
        let unasked = differences(&steady(before, state.volatile), &steady(after, state.volatile));
        let matters = |path: &Vec<String>| {
            let is_erased = !is_empty(known::at(before, path)) && is_empty(known::at(after, path));
            if is_erased && state.is_loose() && may_empty_itself(state, path, before, &goals) {
                return false;
            }
            let is_watched = is_erased || asked.watch == Watch::All && is_declared(state.read.shape(), path);
            is_watched && !goals.iter().any(|goal| goal.covers(path)) && !asked.may_explain(path, facts.tool)
        };
        mismatches.extend(unasked.into_iter().filter(matters).map(|field| Mismatch { field, wanted: None }));
    }

    let effects = Vec::from_iter(changed.iter().filter(|path| goals.iter().any(|goal| goal.covers(path))).cloned());
    let has_moved = came_or_went || !effects.is_empty() || mismatches.len() > unmet;
    let found = match mismatches.is_empty() {
        true if has_proof => Found::AsAsked,
        true if exists_throughout && (goals.is_empty() || !unchecked.is_empty()) => Found::NotComparable,
        true => Found::AlreadyAsAsked,
        false if has_moved => Found::OtherwiseChanged,
        false => Found::Unchanged,
    };
    let (has_unmet_goals, shows_the_write) = (unmet > 0, unmet == 0 && has_proof);
    Ok(Comparison { found, changed, effects, came_or_went, mismatches, has_unmet_goals, shows_the_write, unchecked })
}

/// The backend may empty a field of its own, or drop the settings of a feature that the write turns off. An action, which
/// sets no field from an argument, may clear any.
fn may_empty_itself(state: &State, path: &[String], before: &Value, goals: &[Goal]) -> bool {
    let member = |depth: usize| {
        let parents: Vec<_> = path[..depth].iter().map(String::as_str).collect();
        state.read.shape()?.at(&parents)?.member(&path[depth])
    };
    (0..path.len()).filter_map(member).any(|member| member.read_only)
        || !state.expectations().iter().any(|it| matches!(it.wanted, Wanted::Argument(_)))
        || known::at(before, path).is_object() && goals.iter().any(|goal| goal.value == Some(false.into()))
}

impl Asked<'_> {
    /// The arguments that were given, and that no expectation reads back.
    pub fn unchecked(&self) -> impl Iterator<Item = &'static str> {
        self.state.unchecked.iter().copied().filter(|name| self.sent.contains_key(*name))
    }

    /// Whether an argument that is not read back could explain a change in this field. Under `watch: erasure` the spec
    /// does not list an argument's side effects, so a similar name counts: `assignees` may explain `assignee`.
    fn may_explain(&self, path: &[String], tool: &Tool) -> bool {
        let Some(field) = path.first() else { return false };
        let squashed = |name: &str| name.to_lowercase().replace(['_', '-'], "");
        let is_about = |wire: &str| {
            let (wire, field) = (squashed(wire), squashed(field));
            wire == field || self.state.watch == Watch::Erasure && (wire.contains(&field) || field.contains(&wire))
        };
        tool.params.iter().any(|param| self.unchecked().any(|name| name == param.name) && is_about(param.wire))
    }
}

pub fn dotted(path: &[impl AsRef<str>]) -> String {
    if path.is_empty() { ".".into() } else { path.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(".") }
}

/// The reverse of [`dotted`]. A field of `record` may have a dot in its own name.
pub fn path_of<'a>(dotted: &'a str, record: &Value) -> Vec<&'a str> {
    if record.get(dotted).is_some() { vec![dotted] } else { dotted.split('.').filter(|key| !key.is_empty()).collect() }
}

/// The paths at which two values are known to differ. A list is one value. A record that came or went is listed field
/// by field.
pub fn differences(before: &Value, after: &Value) -> Vec<Vec<String>> {
    fn walk(before: &Value, after: &Value, path: &mut Vec<String>, out: &mut Vec<Vec<String>>) {
        let is_record =
            |value: &Value| value.is_object() && Unknown::of(value).is_none() || value.is_null() && path.is_empty();
        if is_record(before) && is_record(after) {
            let [old, new] = [before, after].map(|record| record.as_object().into_iter().flatten());
            let kept = old.map(|(key, was)| (key, was, &after[key]));
            let added = new.filter(|(key, _)| before.get(key).is_none()).map(|(key, is)| (key, &Value::Null, is));
            for (key, was, is) in kept.chain(added).filter(|(_, was, is)| was != is) {
                path.push(key.clone());
                walk(was, is, path, out);
                path.pop();
            }
        } else if differ(before, after) {
            out.push(path.clone());
        }
    }
    let mut out = Vec::new();
    walk(before, after, &mut Vec::new(), &mut out);
    out
}

/// Whether two values are known to differ. A change from a value to a mask, or between two masks, is a difference.
pub fn differ(before: &Value, after: &Value) -> bool {
    let is_withheld = |value| Unknown::all_hidden_in(value).iter().any(|unknown| unknown.cause == Cause::Withheld);
    match known::equal(before, after) {
        Likeness::Unknown if is_withheld(before) || is_withheld(after) => is_empty(before) != is_empty(after),
        Likeness::Unknown => {
            let mut as_shown = [before.clone(), after.clone()];
            as_shown.iter_mut().for_each(known::unmark);
            known::equal(&as_shown[0], &as_shown[1]) == Likeness::Different
        }
        likeness => likeness == Likeness::Different,
    }
}

/// The state without its volatile fields. A path leads through a list to each of its items.
pub fn steady(state: &Value, volatile: &[FieldPath]) -> Value {
    fn remove(value: &mut Value, path: &[&str]) {
        match (value, path) {
            (Value::Array(items), _) => items.iter_mut().for_each(|item| remove(item, path)),
            (Value::Object(fields), [last]) => _ = fields.shift_remove(*last),
            (Value::Object(fields), [first, rest @ ..]) => {
                if let Some(field) = fields.get_mut(*first) {
                    remove(field, rest);
                }
            }
            _ => {}
        }
    }
    let mut state = state.clone();
    volatile.iter().for_each(|path| remove(&mut state, path));
    state
}

fn is_declared(shape: Option<&Shape>, path: &[String]) -> bool {
    match (shape, path.split_first()) {
        (None | Some(Shape::Json), _) => false,
        (Some(shape @ Shape::Object(_)), Some((key, rest))) => shape
            .member(key)
            .is_some_and(|member| matches!(member.shape, Shape::Json) || is_declared(Some(member.shape), rest)),
        _ => true,
    }
}

pub fn is_empty(value: &Value) -> bool {
    match Unknown::of(value).map_or(value, |unknown| unknown.raw) {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}
