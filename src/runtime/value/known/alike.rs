//! `alike`: compares a value with what a backend has made of it, allowing for the ways in which backends rewrite.

use serde_json::Value;

use super::equal::are_close_times;
use super::{Likeness, Unknown, equal, holds, holds_in_any_order};

/// Past this many pairs, the items of two lists are not matched up.
const MAX_PAIRS: usize = 100_000;
/// What storing a number as a 32-bit float may cost, as a share of it.
const ROUNDING: f64 = 1e-6;

/// In rising order, so that the resemblance of a whole is the greatest among its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resemblance {
    Same,
    /// It differs only as a backend's own spelling may.
    Rewritten,
    Unknown,
    Different,
}

/// `found` is `None` if the record has no such key, which may be one that the backend never shows.
pub fn resemblance(found: Option<&Value>, wanted: &Value) -> Resemblance {
    let Some(found) = found else { return if is_zero(wanted) { Resemblance::Same } else { Resemblance::Unknown } };
    let likeness = if wanted.is_array() { holds_in_any_order(found, wanted) } else { holds(found, wanted) };
    match (found, wanted) {
        _ if likeness == Likeness::Same || is_zero(found) && is_zero(wanted) => Resemblance::Same,
        _ if Unknown::of(found).is_some() || Unknown::of(wanted).is_some() => Resemblance::Unknown,
        (Value::Object(found), Value::Object(wanted)) => {
            let parts = wanted.iter().map(|(key, wanted)| resemblance(found.get(key), wanted));
            // The backend fills in an object that was sent empty, or else has kept what it had.
            parts.max().unwrap_or(Resemblance::Rewritten)
        }
        (Value::Array(found), Value::Array(wanted)) => of_lists(found, wanted),
        (Value::String(found), Value::String(wanted)) if is_respelt(found, wanted) => Resemblance::Rewritten,
        (Value::Number(found), Value::Number(wanted)) if wanted.as_str().contains('.') => {
            let is_close =
                found.as_f64().zip(wanted.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= b.abs() * ROUNDING);
            if is_close { Resemblance::Rewritten } else { Resemblance::Different }
        }
        _ if likeness == Likeness::Unknown => Resemblance::Unknown,
        // The backend shows it in another form, as it may an id as the record that it names.
        _ if !found.is_null() && !wanted.is_null() && is_compound(found) != is_compound(wanted) => Resemblance::Unknown,
        _ => Resemblance::Different,
    }
}

/// The backend may reorder a list, and add items of its own.
fn of_lists(found: &[Value], wanted: &[Value]) -> Resemblance {
    if found.len().saturating_mul(wanted.len()) > MAX_PAIRS {
        return Resemblance::Unknown;
    }
    let best =
        |wanted| found.iter().map(|found| resemblance(Some(found), wanted)).min().unwrap_or(Resemblance::Different);
    wanted.iter().map(best).max().map_or(Resemblance::Different, |worst| worst.max(Resemblance::Rewritten))
}

/// Whether both are times that count as alike, and are known not to be the same.
pub fn is_moved_time(found: &Value, wanted: &Value) -> bool {
    found.as_str().zip(wanted.as_str()).is_some_and(|(found, wanted)| are_close_times(found, wanted))
        && equal(found, wanted) == Likeness::Different
}

/// `#00AABB` is `00aabb`. Digits count with the marks between them, since `1.5` is not `15`.
fn is_respelt(found: &str, wanted: &str) -> bool {
    let essence = |text: &str| -> String {
        let letters: Vec<char> = text.chars().collect();
        let is_in_a_number = |at: usize| {
            let is_digit = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(char::is_ascii_digit);
            is_digit(Some(at + 1)) && (is_digit(at.checked_sub(1)) || at == 0 && letters[0] == '-')
        };
        let kept = (0..letters.len()).filter(|at| letters[*at].is_alphanumeric() || is_in_a_number(*at));
        kept.flat_map(|at| letters[at].to_lowercase()).collect()
    };
    are_close_times(found, wanted)
        || !wanted.is_empty() && essence(found) == essence(wanted) && !essence(found).is_empty()
}

/// Many backends leave such a value out.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => equal(value, &false.into()) == Likeness::Same,
    }
}

fn is_compound(value: &Value) -> bool {
    value.is_array() || value.is_object()
}
