//! `expect: replied`: for an action that answers with its record. The read-back must show a change that the reply reports.

use serde_json::Value;

use super::compare::{Asked, Comparison, Found, Mismatch, differences, steady};
use crate::value::known::{self, Likeness};
use crate::value::shape::Shape;
use crate::value::text::plain;

/// A larger number is taken for the seconds since 1970.
const EARLIEST_TIME: f64 = 1e9;
const STAMPS: [&str; 5] = ["updated", "modified", "version", "revision", "etag"];

pub fn compare(asked: &Asked, reply: Option<&Value>, after: &Value) -> Comparison {
    let (state, before) = (asked.state, &*asked.before.known);
    let record = known::at(reply.unwrap_or(&Value::Null), state.read.at);
    let mut reported = Vec::new();
    if record.is_object() && !after.is_null() {
        reported = differences(&steady(before, state.volatile), &steady(record, state.volatile));
        reported.retain(|path| !is_stamp(path, known::at(before, path), known::at(record, path)));
    }
    let agrees = |side, path: &[String]| known::equal(known::at(after, path), known::at(side, path)) == Likeness::Same;
    let changed = differences(before, after);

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
    let mut unshown = Vec::new();
    for path in reported.iter().filter(|path| is_a_status(path) && agrees(before, path)) {
        if let (Some(old), Some(new)) = (known::at(before, path).as_str(), known::at(record, path).as_str())
            && !old.eq_ignore_ascii_case(new)
        {
            unshown.push(Mismatch { field: path.clone(), wanted: Some(new.into()) });
        }
    }
    let shown = reported.iter().filter(|path| unshown.is_empty() && agrees(record, path));
    let effects = Vec::from_iter(shown.cloned());
    // A status such as `rebooting` may have passed by now.
    let is_passing = |it: &Mismatch| it.wanted.iter().any(|status| plain(status).to_lowercase().ends_with("ing"));
    let is_lost = changed.is_empty() && !reported.iter().any(names_the_target) && !unshown.iter().any(is_passing);
    let mismatches = if is_lost { unshown } else { Vec::new() };
    let found = match (effects.is_empty(), mismatches.is_empty()) {
        (false, _) => Found::AsAsked,
        (true, false) => Found::Unchanged,
        (true, true) => Found::NotComparable,
    };
    Comparison {
        found,
        changed,
        came_or_went: false,
        has_unmet_goals: !mismatches.is_empty(),
        shows_the_write: !effects.is_empty(),
        unchecked: asked.unchecked().map(Into::into).collect(),
        effects,
        mismatches,
    }
}

/// A backend may stamp a record that it leaves as it was.
fn is_stamp(path: &[String], old: &Value, new: &Value) -> bool {
    let name = path.last().map(|name| name.to_lowercase()).unwrap_or_default();
    is_time(old) && is_time(new) || STAMPS.iter().any(|word| name.contains(word))
}

fn is_time(value: &Value) -> bool {
    value.as_str().is_some_and(known::is_time) || value.as_f64().is_some_and(|number| number >= EARLIEST_TIME)
}
