//! Compares the state after a write with what was asked and with the state before, and gives the verdict.

use serde::Serialize;
use serde_json::Value;

use crate::runtime::api::{Expect, FieldPath, Shape, State, Wanted};
use crate::runtime::arguments::Object;
use crate::runtime::backend::Kind;
use crate::runtime::facts::{Facts, Gap};
use crate::runtime::json;
use crate::runtime::outcome::Status;

/// What reading back showed.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    AsAsked,
    /// As asked, but it was so before.
    AlreadyAsAsked,
    Unchanged,
    OtherwiseChanged,
    NotReadable,
}

/// `trouble` is `None` if the backend accepted the write.
pub fn verdict(trouble: Option<Kind>, found: Found) -> Status {
    match (trouble, found) {
        (_, Found::AsAsked) | (None, Found::AlreadyAsAsked) => Status::Verified,
        (_, Found::OtherwiseChanged) | (None, Found::Unchanged) => Status::Mismatch,
        (None, Found::NotReadable) => Status::Unverified,
        (Some(Kind::Refused | Kind::Unsent), _) => Status::Failed,
        (Some(Kind::Unclear), _) => Status::Unknown,
    }
}

/// An expectation that applies to this call.
pub struct Goal {
    pub field: FieldPath,
    /// `None` for a check.
    pub value: Option<Value>,
    pub wanted: &'static Wanted,
}

pub struct Comparison {
    pub found: Found,
    /// Every field that differs.
    pub changed: Vec<Vec<String>>,
    pub mismatches: Vec<Mismatch>,
    /// Whether anything that was asked for came about, and so can be undone.
    pub took_effect: bool,
}

pub struct Mismatch {
    pub field: Vec<String>,
    /// `None` where the value from before was to stay.
    pub wanted: Option<Value>,
}

#[derive(Serialize)]
pub struct Change<'a> {
    field: String,
    before: &'a Value,
    after: &'a Value,
}

/// `sent` holds the wire form of each argument, by its name.
pub async fn goals(state: &'static State, sent: &Object, facts: &mut Facts<'_>) -> Vec<Result<Goal, Gap>> {
    let Expect::Fields(expectations) = state.expect else { return Vec::new() };
    let mut goals = Vec::new();
    for expectation in expectations {
        let value = match &expectation.wanted {
            Wanted::Argument(name) => sent.get(*name).cloned().map(|value| Ok(Some(value))),
            Wanted::Value(value) => facts.evaluate(*value).await.transpose().map(|value| value.map(Some)),
            Wanted::Check { .. } => Some(Ok(None)),
        };
        goals.extend(
            value.map(|value| value.map(|value| Goal { field: expectation.field, value, wanted: &expectation.wanted })),
        );
    }
    goals
}

/// `before` and `after` are null where the target does not exist. The scope holds both.
pub async fn compare(
    state: &State,
    goals: &[Goal],
    before: &Value,
    after: &Value,
    facts: &mut Facts<'_>,
) -> Result<Comparison, Gap> {
    let changed = differences(before, after);
    let mut mismatches = Vec::new();
    let should_exist = !matches!(state.expect, Expect::Gone);
    if should_exist == after.is_null() {
        mismatches
            .push(Mismatch { field: Vec::new(), wanted: Some(if should_exist { "present" } else { "gone" }.into()) });
    }
    for goal in goals.iter().filter(|_| !after.is_null()) {
        let unmet = match (goal.wanted, &goal.value) {
            (Wanted::Check { source, holds, .. }, _) => match facts.evaluate(*holds).await {
                Ok(holds) => (!holds).then(|| Value::from(*source)),
                Err(Gap::Unevaluable(_)) if json::at(after, goal.field).is_null() => Some(Value::from(*source)),
                Err(gap) => return Err(gap),
            },
            (_, value) => value.clone().filter(|value| !json::holds(json::at(after, goal.field), value)),
        };
        mismatches.extend(unmet.map(|wanted| Mismatch {
            field: goal.field.iter().map(|key| (*key).into()).collect(),
            wanted: Some(wanted),
        }));
    }

    let is_asked = |path: &[String]| goals.iter().any(|goal| goal.field.iter().zip(path).all(|(a, b)| a == b));
    let exists_throughout = !before.is_null() && !after.is_null();
    let took_effect = before.is_null() != after.is_null() || changed.iter().any(|path| is_asked(path));
    let unmet = mismatches.len();
    if exists_throughout {
        let unasked = differences(&steady(before, state.volatile), &steady(after, state.volatile));
        let is_erased = |path: &[String]| !is_empty(json::at(before, path)) && is_empty(json::at(after, path));
        let matters =
            |path: &Vec<String>| !is_asked(path) && (is_declared(state.read.shape(), path) || is_erased(path));
        mismatches.extend(unasked.into_iter().filter(matters).map(|field| Mismatch { field, wanted: None }));
    }
    let found = match (mismatches.is_empty(), took_effect || mismatches.len() > unmet) {
        (true, true) => Found::AsAsked,
        (true, false) if goals.is_empty() && exists_throughout => Found::NotReadable,
        (true, false) => Found::AlreadyAsAsked,
        (false, false) => Found::Unchanged,
        (false, true) => Found::OtherwiseChanged,
    };
    Ok(Comparison { found, changed, mismatches, took_effect })
}

impl Comparison {
    /// The values come from the states as shown, with secrets masked.
    pub fn changes<'a>(&self, before: &'a Value, after: &'a Value) -> Vec<Change<'a>> {
        let change = |path: &Vec<String>| Change {
            field: dotted(path),
            before: json::at(before, path),
            after: json::at(after, path),
        };
        self.changed.iter().map(change).collect()
    }

    pub fn describe_mismatches(&self, before: &Value, after: &Value) -> Vec<Value> {
        let describe = |Mismatch { field, wanted }: &Mismatch| {
            let wanted = wanted.as_ref().unwrap_or(json::at(before, field));
            serde_json::json!({ "field": dotted(field), "wanted": wanted, "found": json::at(after, field) })
        };
        self.mismatches.iter().map(describe).collect()
    }
}

pub fn dotted(path: &[impl AsRef<str>]) -> String {
    if path.is_empty() { ".".into() } else { path.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(".") }
}

/// The paths at which two values differ. A list is one value. A record that came or went is listed field by field.
fn differences(before: &Value, after: &Value) -> Vec<Vec<String>> {
    fn walk(before: &Value, after: &Value, path: &mut Vec<String>, out: &mut Vec<Vec<String>>) {
        let is_record = |value: &Value| value.is_object() || value.is_null() && path.is_empty();
        if is_record(before) && is_record(after) {
            let keys = [before, after].into_iter().filter_map(Value::as_object).flat_map(Object::keys);
            for key in keys.collect::<indexmap::IndexSet<_>>() {
                path.push(key.clone());
                walk(&before[key], &after[key], path, out);
                path.pop();
            }
        } else if !json::equal(before, after) {
            out.push(path.clone());
        }
    }
    let mut out = Vec::new();
    walk(before, after, &mut Vec::new(), &mut out);
    out
}

/// The state without its volatile fields. A path leads through a list to each of its items.
pub fn steady(state: &Value, volatile: &[FieldPath]) -> Value {
    fn remove(value: &mut Value, path: &[&str]) {
        match (value, path) {
            (Value::Array(items), _) => items.iter_mut().for_each(|item| remove(item, path)),
            (Value::Object(fields), [last]) => _ = fields.shift_remove(*last),
            (Value::Object(fields), [first, rest @ ..]) => {
                fields.get_mut(*first).into_iter().for_each(|field| remove(field, rest))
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

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}
