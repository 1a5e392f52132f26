//! What is known of a record that was read.
//!
//! A [`Reading`] holds the record twice: as the backend spelt it, and as it is known. In the second form each value
//! has its declared type, and a value that is not known is replaced by a mark. A mark is neither text, a number nor
//! null, so it cannot pass for one: whatever would compare it or send it has to deal with it first.

mod alike;
mod equal;
mod masks;

use std::sync::Arc;

use serde_json::{Number, Value, json};
use toolspec_model::Decimal;

pub use self::alike::{Resemblance, is_moved_time, resemblance};
pub use self::equal::{Likeness, equal, holds, holds_in_any_order, is_time, order};
pub use self::masks::Masks;
use super::json::with_parts;
use super::shape::Shape;
use super::text::excerpt;

/// The only key of a mark. If a backend sends this key itself, the value merely counts as unknown.
const MARK: &str = "\0unknown";
/// What a message calls a value that is no field of anything.
const WHOLE: &str = "the value";

#[derive(Clone, Default)]
pub struct Reading {
    /// The record as the backend sent it, for display and for sending back.
    pub raw: Arc<Value>,
    /// The record with declared types and marks, for rules and comparisons. Most often it is `raw` itself.
    pub known: Arc<Value>,
    /// The version that the backend gave it.
    pub etag: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Masked,
    /// The value's bytes were invalid in the reply's character set.
    Garbled,
    /// The value is not of its declared type. A rule cannot use it, but it is what the backend really holds.
    Misfit,
    /// The value was not stored, or cannot be predicted.
    Withheld,
}

const CAUSES: [Cause; 4] = [Cause::Masked, Cause::Garbled, Cause::Misfit, Cause::Withheld];

/// The contents of a mark: which value is unknown, and why.
#[derive(Clone, Copy)]
pub struct Unknown<'a> {
    pub cause: Cause,
    name: &'a str,
    /// What the backend sent instead of a usable value.
    pub raw: &'a Value,
}

impl Reading {
    pub fn new(raw: Value, shape: Option<&Shape>, masks: Masks) -> Self {
        let raw = Arc::new(raw);
        let known = known_form(&raw, shape.unwrap_or(&Shape::Json), WHOLE, masks);
        Self { known: known.map_or_else(|| raw.clone(), Arc::new), raw, etag: None }
    }
}

/// The known form alone.
pub fn of(value: Value, shape: Option<&Shape>, masks: Masks) -> Value {
    known_form(&value, shape.unwrap_or(&Shape::Json), WHOLE, masks).unwrap_or(value)
}

/// `None` if that is the value as it is.
fn known_form(value: &Value, shape: &Shape, name: &str, masks: Masks) -> Option<Value> {
    if let Some(cause) = value.as_str().and_then(|text| masks.cause_in(text)) {
        return Some(mark(cause, name, value.clone()));
    }
    let misfit = || Some(mark(Cause::Misfit, name, value.clone()));
    match (shape, value) {
        (_, Value::Null) | (Shape::Integer | Shape::Number, Value::Number(_)) | (Shape::Boolean, Value::Bool(_)) => {
            None
        }
        (Shape::Integer | Shape::Number, _) => number_in(value).map(Value::Number).or_else(misfit),
        (Shape::Boolean, _) => boolean_in(value).map(Value::Bool).or_else(misfit),
        (Shape::String | Shape::Enum(_), Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        (Shape::String | Shape::Enum(_), Value::Array(_) | Value::Object(_)) => misfit(),
        (Shape::Array(_), Value::Object(fields)) if !fields.is_empty() => misfit(),
        (_, Value::Object(fields)) => {
            let known = |key: &str, field: &Value| match masks.is_garbled(key) {
                true => Some(mark(Cause::Garbled, key, field.clone())),
                false => known_form(field, shape.of_field(key), key, masks),
            };
            with_parts(value, fields.iter().filter_map(|(key, field)| Some((key, known(key, field)?))))
        }
        (Shape::Object(members), _) if members.iter().any(|member| !member.optional) => misfit(),
        // Some backends send `[]` for any empty value, even an object.
        (_, Value::Array(items)) if items.is_empty() => None,
        (Shape::Object(_) | Shape::Map(_), _) if value != "" => misfit(),
        (_, Value::Array(items)) => {
            let shape = if let Shape::Array(item) = shape { item } else { &Shape::Json };
            let known = items.iter().map(|item| known_form(item, shape, name, masks));
            with_parts(value, known.enumerate().filter_map(|(place, item)| Some((place, item?))))
        }
        (Shape::Array(_), _) if value != "" => misfit(),
        _ => None,
    }
}

/// A number, or its digits as text.
fn number_in(value: &Value) -> Option<Number> {
    let text = match value {
        Value::Number(number) => return Some(number.clone()),
        Value::String(text) => text.trim(),
        _ => return None,
    };
    // JSON allows no zeros in front, but ids often have them.
    let mut digits = text;
    while digits.starts_with('0') && digits[1..].starts_with(|next: char| next.is_ascii_digit()) {
        digits = &digits[1..];
    }
    digits.parse().ok()
}

fn boolean_in(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::String(text) if text.eq_ignore_ascii_case("true") => Some(true),
        Value::String(text) if text.eq_ignore_ascii_case("false") => Some(false),
        _ => match Decimal::of(&number_in(value)?).to_integer()? {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        },
    }
}

/// Text that is the same however an id is spelt: `"01"` and `1`, `"Ann"` and `"ann"`.
pub fn spelling_free(id: &Value) -> String {
    match number_in(id) {
        Some(number) => super::canonical::canonical(&number.into()),
        None => super::text::plain(id).trim().to_lowercase(),
    }
}

pub fn mark(cause: Cause, name: &str, raw: Value) -> Value {
    json!({ MARK: [cause as u8, name, raw] })
}

impl<'a> Unknown<'a> {
    /// Reads a mark. `None` if `value` is not one.
    pub fn of(value: &'a Value) -> Option<Self> {
        let parts = value.as_object().filter(|fields| fields.len() == 1)?.get(MARK)?;
        let cause = *CAUSES.get(usize::try_from(parts[0].as_u64()?).ok()?)?;
        Some(Self { cause, name: parts[1].as_str()?, raw: &parts[2] })
    }

    /// The marks, at any depth, that hide a real value. A value of the wrong type hides nothing, and is left out.
    pub fn all_hidden_in(value: &'a Value) -> Vec<Self> {
        match (Self::of(value), value) {
            (Some(unknown), _) if unknown.cause == Cause::Misfit => Vec::new(),
            (Some(unknown), _) => vec![unknown],
            (_, Value::Array(items)) => items.iter().flat_map(Self::all_hidden_in).collect(),
            (_, Value::Object(fields)) => fields.values().flat_map(Self::all_hidden_in).collect(),
            _ => Vec::new(),
        }
    }

    pub fn hidden_in(value: &'a Value) -> Option<Self> {
        Self::all_hidden_in(value).into_iter().next()
    }

    /// Says why the value is unknown, without quoting it, since it may be a secret.
    pub fn describe(self) -> String {
        let name = excerpt(self.name, 80);
        match self.cause {
            Cause::Masked => format!("the backend masks {name}"),
            Cause::Garbled => format!("the text of {name} is not in the reply's character set"),
            Cause::Misfit => format!("{name} is not of the type that the spec's `returns` says"),
            Cause::Withheld => format!("{name} is not known"),
        }
    }
}

/// Replaces each mark with what the backend sent.
pub fn unmark(value: &mut Value) {
    if let Some(unknown) = Unknown::of(value) {
        *value = unknown.raw.clone();
        return;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(unmark),
        Value::Object(fields) => fields.values_mut().for_each(unmark),
        _ => {}
    }
}

/// The value at `path`: null where the path leads nowhere, and the mark where it leads into one.
pub fn at<'a>(mut value: &'a Value, path: &[impl AsRef<str>]) -> &'a Value {
    for key in path {
        if Unknown::of(value).is_some() {
            break;
        }
        value = &value[key.as_ref()];
    }
    value
}
