//! Compares values regardless of spelling. The result may be that equality cannot be determined.

use std::cmp::Ordering;
use std::collections::HashSet;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use toolspec_model::Decimal;

use super::masks::json_in;
use super::{Cause, Masks, Unknown, boolean_in, number_in};
use crate::value::canonical::canonical;

/// No time zone is further from UTC.
const WIDEST_OFFSET: SignedDuration = SignedDuration::from_hours(14);

/// In rising order, so that the likeness of a whole is the greatest among its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    Unknown,
    Different,
}

impl From<bool> for Likeness {
    fn from(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Different }
    }
}

/// Compares two values. Null equals an absent field.
pub fn equal(left: &Value, right: &Value) -> Likeness {
    compare(left, right, true)
}

/// Whether `found` has all that `wanted` has. Its objects may have further fields, which a backend fills in.
pub fn holds(found: &Value, wanted: &Value) -> Likeness {
    compare(found, wanted, false)
}

/// Compares lists of plain values as sets. A backend may reorder them, drop duplicates, or return null for an empty
/// list.
pub fn holds_in_any_order(found: &Value, wanted: &Value) -> Likeness {
    let set = |list: &Value| match list {
        Value::Array(items) => Some(items.iter().map(canonical).collect::<HashSet<_>>()),
        other => other.is_null().then(HashSet::new),
    };
    match (set(found), set(wanted)) {
        _ if Unknown::hidden_in(found).is_some() => Likeness::Unknown,
        (Some(found), Some(wanted)) if found == wanted => Likeness::Same,
        _ => holds(found, wanted),
    }
}

/// `None` if they have no order, or if it depends on a time zone that is not stated.
pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    if let (Value::String(left), Value::String(right)) = (left, right) {
        return Time::of(left).zip(Time::of(right)).map_or(Some(left.cmp(right)), |(left, right)| left.order(right));
    }
    Some(Decimal::of(&number_in(left)?).cmp(&Decimal::of(&number_in(right)?)))
}

fn compare(left: &Value, right: &Value, both_ways: bool) -> Likeness {
    match (Unknown::of(left), Unknown::of(right)) {
        (Some(unknown), _) if unknown.cause == Cause::Misfit => return compare(unknown.raw, right, both_ways),
        (_, Some(unknown)) if unknown.cause == Cause::Misfit => return compare(left, unknown.raw, both_ways),
        (None, None) => {}
        (left_mark, right_mark) => return compare_hidden((left, left_mark), (right, right_mark), both_ways),
    }
    let greatest = |parts: &mut dyn Iterator<Item = Likeness>| parts.max().unwrap_or(Likeness::Same);
    match (left, right) {
        (Value::String(left), Value::String(right)) => compare_texts(left, right),
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            greatest(&mut left.iter().zip(right).map(|(left, right)| compare(left, right, both_ways)))
        }
        (Value::Object(left_fields), Value::Object(right_fields)) => {
            let takes_all = both_ways || right_fields.is_empty();
            let further = left_fields.keys().filter(|key| takes_all && !right_fields.contains_key(*key));
            greatest(&mut right_fields.keys().chain(further).map(|key| compare(&left[key], &right[key], both_ways)))
        }
        (Value::Bool(flag), other) | (other, Value::Bool(flag)) => (boolean_in(other) == Some(*flag)).into(),
        (Value::Number(left), Value::Number(right)) if left == right => Likeness::Same,
        (Value::Number(_), _) | (_, Value::Number(_)) => (order(left, right) == Some(Ordering::Equal)).into(),
        (Value::String(text), other @ (Value::Object(_) | Value::Array(_)))
        | (other @ (Value::Object(_) | Value::Array(_)), Value::String(text)) => {
            json_in(text).map_or(Likeness::Different, |inner| equal(&inner, other))
        }
        _ => (left == right).into(),
    }
}

type Side<'a> = (&'a Value, Option<Unknown<'a>>);

/// Compares two values of which at least one is a mark for an unknown value.
fn compare_hidden(left: Side, right: Side, both_ways: bool) -> Likeness {
    let is_withheld = |(_, mark): Side| mark.is_some_and(|mark| mark.cause == Cause::Withheld);
    if is_withheld(left) || is_withheld(right) {
        return Likeness::Unknown;
    }
    // A mask hides some value, so it cannot equal null.
    if left.0.is_null() || right.0.is_null() {
        return Likeness::Different;
    }
    // If the backend returns exactly the text that was sent, that text is the real value and only looks like a mask.
    if !both_ways && right.1.is_none() && left.1.is_some_and(|mark| mark.raw == right.0) {
        return Likeness::Same;
    }
    // If JSON text is only partly masked, its other parts may still show a difference.
    let inside = |(value, mark): Side| match mark {
        Some(mark) if mark.cause == Cause::Masked => {
            Some(super::of(json_in(mark.raw.as_str()?)?, None, Masks::new(&[])))
        }
        Some(_) => None,
        None => json_in(value.as_str()?),
    };
    let has_only_usual_masks = |(_, mark): Side, inner: &Value| mark.is_none() || Unknown::hidden_in(inner).is_some();
    match (inside(left), inside(right)) {
        (Some(this), Some(that)) if has_only_usual_masks(left, &this) && has_only_usual_masks(right, &that) => {
            equal(&this, &that).max(Likeness::Unknown)
        }
        _ => Likeness::Unknown,
    }
}

/// Two strings are never compared as numbers: `"1.10"` is not `"1.1"`.
fn compare_texts(left: &str, right: &str) -> Likeness {
    if left == right {
        return Likeness::Same;
    }
    if let Some((left, right)) = Time::of(left).zip(Time::of(right)) {
        return left.order(right).map_or(Likeness::Unknown, |order| order.is_eq().into());
    }
    let is_same_json =
        json_in(left).is_some_and(|left| json_in(right).is_some_and(|it| canonical(&it) == canonical(&left)));
    is_same_json.into()
}

/// Whether both are times, no further apart than a backend may round one.
pub fn is_time(text: &str) -> bool {
    Time::of(text).is_some()
}

pub(super) fn are_close_times(left: &str, right: &str) -> bool {
    let instant = |text: &str| match Time::of(text).or_else(|| Time::of(&format!("{text}T00:00")))? {
        Time::Instant(time) | Time::Local(time) => Some(time),
    };
    instant(left).zip(instant(right)).is_some_and(|(left, right)| left.duration_since(right).abs().as_hours() < 24)
}

#[derive(Clone, Copy)]
enum Time {
    Instant(Timestamp),
    /// A time with no offset, stored as if it were UTC.
    Local(Timestamp),
}

impl Time {
    fn of(text: &str) -> Option<Self> {
        // A cheap test that rules out most text without parsing it.
        if !matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b't' | b' ', ..]) {
            return None;
        }
        let local = || jiff::tz::Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        text.parse().ok().map(Self::Instant).or_else(|| local().map(Self::Local))
    }

    fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Instant(left), Self::Instant(right)) | (Self::Local(left), Self::Local(right)) => {
                Some(left.cmp(&right))
            }
            (Self::Instant(left) | Self::Local(left), Self::Instant(right) | Self::Local(right)) => {
                (left.duration_since(right).abs() > WIDEST_OFFSET).then(|| left.cmp(&right))
            }
        }
    }
}
