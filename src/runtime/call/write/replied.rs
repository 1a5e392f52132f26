//! `expect: replied`: for an action that answers with its record. The read-back must show a change that the reply reports.

use serde_json::Value;

use super::compare::{Asked, Comparison, Found, Mismatch, differences, steady};
use crate::value::known::{self, Likeness};
use crate::value::shape::Shape;

/// A larger number is taken for the seconds since 1970.
const EARLIEST_TIME: f64 = 1e9;

pub fn compare(asked: &Asked, reply: Option<&Value>, after: &Value) -> Comparison {
    let (state, before) = (asked.state, &*asked.before.known);
    let record = known::at(reply.unwrap_or(&Value::Null), state.read.at);
    let mut reported = Vec::new();
    if record.is_object() && !after.is_null() {
        reported = differences(&steady(before, state.volatile), &steady(record, state.volatile));
        // A backend may stamp a record that it leaves as it was.
        reported.retain(|path| !(is_time(known::at(before, path)) && is_time(known::at(record, path))));
    }
    let agrees = |side, path: &[String]| known::equal(known::at(after, path), known::at(side, path)) == Likeness::Same;
    let effects = Vec::from_iter(reported.iter().filter(|path| agrees(record, path)).cloned());

    // A reply may give other fields in another form than a read does, or be about a new record, such as a copy.
    let names_the_target = |path: &Vec<String>| {
        let old = known::at(before, path);
        path == &["id"] || path.len() == 1 && !old.is_null() && asked.sent.values().any(|sent| sent == old)
    };
    let is_a_status = |path: &[String]| {
        let names = Vec::from_iter(path.iter().map(String::as_str));
        matches!(names[..], ["status" | "state"])
            || matches!(state.read.shape().and_then(|shape| shape.at(&names)), Some(Shape::Enum(_)))
    };
    let mut mismatches = Vec::new();
    if effects.is_empty() && !reported.iter().any(names_the_target) {
        let lost = reported.iter().filter(|path| is_a_status(path) && agrees(before, path));
        let lost = lost.map(|path| (path, known::at(record, path))).filter(|(_, wanted)| wanted.is_string());
        mismatches.extend(lost.map(|(path, wanted)| Mismatch { field: path.clone(), wanted: Some(wanted.clone()) }));
    }
    let found = match (effects.is_empty(), mismatches.is_empty()) {
        (false, _) => Found::AsAsked,
        (true, false) => Found::Unchanged,
        (true, true) => Found::NotComparable,
    };
    Comparison {
        found,
        changed: differences(before, after),
        came_or_went: false,
        has_unmet_goals: !mismatches.is_empty(),
        shows_the_write: !effects.is_empty(),
        unchecked: asked.unchecked().map(Into::into).collect(),
        effects,
        mismatches,
    }
}

fn is_time(value: &Value) -> bool {
    value.as_str().is_some_and(known::is_time) || value.as_f64().is_some_and(|number| number >= EARLIEST_TIME)
}
