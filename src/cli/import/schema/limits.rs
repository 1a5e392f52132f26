//! Enums, formats and limits, as far as some value can meet them.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;
use toolspec_build::syntax::{FieldDetails, Format, Literal, Number};

use super::{Kind, Schema};
use crate::import::document::{is_true, items, text};

/// The members that every `enum` and `const` of the schema allows. `None` if the spec cannot list them.
///
/// Where `kind` is the only type, a member of another type is a mistake, such as an unquoted `1`, and is converted.
pub fn enumeration(schema: &Schema, kind: Kind, alone: bool) -> Option<Vec<Literal>> {
    let lists = schema.all("const").map(std::slice::from_ref).chain(schema.all("enum").map(items));
    let mut lists = lists.filter(|list| !list.is_empty()).map(|list| {
        let members = list.iter().filter(|member| !member.is_null());
        match alone {
            true => members.map(|member| literal(member, kind)).collect::<Option<IndexSet<_>>>(),
            false => Some(
                members.filter(|m| m.is_string() == (kind == Kind::String)).filter_map(|m| literal(m, kind)).collect(),
            ),
        }
    });
    let mut members = lists.next()??;
    for other in lists {
        let other: HashSet<_> = other?.into_iter().collect();
        members.retain(|member| other.contains(member));
    }
    (!members.is_empty()).then(|| members.into_iter().collect())
}

pub fn literal(value: &Value, kind: Kind) -> Option<Literal> {
    match (kind, value) {
        (_, Value::Null | Value::Array(_) | Value::Object(_)) | (Kind::Array | Kind::Object, _) => None,
        (Kind::String, _) => Some(text(value).into()),
        (Kind::Integer | Kind::Number, _) => number(value)?.as_i64().map(Literal::from),
        (Kind::Boolean, _) => text(value).parse::<bool>().ok().map(Literal::from),
    }
}

/// Copies the schema's limits. The error is the reason why some were left out.
pub fn apply(schema: &Schema, kind: Kind, details: &mut FieldDetails) -> Result<(), &'static str> {
    match kind {
        Kind::String => {
            details.format = format(schema);
            (details.min_length, details.max_length) = counts(schema, "minLength", "maxLength")?;
        }
        Kind::Array => {
            details.unique_items = schema.flag("uniqueItems");
            (details.min_items, details.max_items) = counts(schema, "minItems", "maxItems")?;
        }
        Kind::Integer | Kind::Number => range(schema, kind, details)?,
        Kind::Boolean | Kind::Object => {}
    }
    Ok(())
}

const CONTRADICTORY: &str = "its limits are not checked: no value can meet them";

/// Other formats are only annotations.
fn format(schema: &Schema) -> Option<Format> {
    let name = if schema.get("contentEncoding") == "base64" { "byte" } else { schema.format() };
    serde_yaml::from_value(name.into()).ok().filter(|_| odd_sample(schema).is_none())
}

/// An example that does not have its own format. The backend is then more likely to take the example.
pub fn odd_sample<'a>(schema: &Schema<'a>) -> Option<&'a str> {
    let format = || serde_yaml::from_value::<Format>(schema.format().into());
    let mut samples = schema.samples().filter_map(Value::as_str).filter(|sample| !["", "string"].contains(sample));
    samples.find(|sample| format().is_ok_and(|format| !format.allows(sample)))
}

fn counts(schema: &Schema, least: &str, most: &str) -> Result<(Option<u64>, Option<u64>), &'static str> {
    let all = |keyword| schema.all(keyword).filter_map(|count| number(count)?.as_u64());
    // Generators write 0 and the largest integer for "no limit".
    let least = all(least).max().filter(|count| *count > 0);
    let most = all(most).min().filter(|count| *count < i32::MAX as u64);
    if least.zip(most).is_some_and(|(least, most)| least > most) { Err(CONTRADICTORY) } else { Ok((least, most)) }
}

struct Bound {
    number: Number,
    value: f64,
    exclusive: bool,
}

fn range(schema: &Schema, kind: Kind, details: &mut FieldDetails) -> Result<(), &'static str> {
    let low = tightest(schema, "minimum", "exclusiveMinimum", 1.0);
    let high = tightest(schema, "maximum", "exclusiveMaximum", -1.0);
    let multiple_of = number(schema.get("multipleOf")).filter(|step| step.as_f64() > Some(0.0));
    if let (Some(low), Some(high)) = (&low, &high) {
        let whole_step = multiple_of.as_ref().and_then(Number::as_u64).or((kind == Kind::Integer).then_some(1));
        let first = whole_step.map(|step| step as f64).map_or(low.value, |step| {
            step * if low.exclusive { (low.value / step).floor() + 1.0 } else { (low.value / step).ceil() }
        });
        if first > high.value || first == high.value && (high.exclusive || low.exclusive && whole_step.is_none()) {
            return Err(CONTRADICTORY);
        }
    }
    let split = |bound: Option<Bound>| match bound {
        Some(bound) if bound.exclusive => (None, Some(bound.number)),
        bound => (bound.map(|bound| bound.number), None),
    };
    (details.minimum, details.exclusive_minimum) = split(low);
    (details.maximum, details.exclusive_maximum) = split(high);
    details.multiple_of = multiple_of;
    Ok(())
}

/// Before OpenAPI 3.1, the exclusive keyword is a boolean that modifies the inclusive one. `sign` is 1 if larger is
/// tighter.
fn tightest(schema: &Schema, inclusive: &str, exclusive: &str, sign: f64) -> Option<Bound> {
    let flagged = schema.all(exclusive).any(is_true);
    let written =
        schema.all(inclusive).map(|value| (value, flagged)).chain(schema.all(exclusive).map(|value| (value, true)));
    let bounds = written.filter_map(|(value, exclusive)| {
        let number = number(value)?;
        Some(Bound { value: number.as_f64()?, number, exclusive })
    });
    // Ignore bounds that are merely the range of a machine integer.
    bounds
        .filter(|bound| bound.value.abs() < i64::MAX as f64)
        .max_by(|a, b| (a.value * sign).total_cmp(&(b.value * sign)))
}

fn number(value: &Value) -> Option<Number> {
    text(value).parse::<i64>().map(Number::from).ok().or_else(|| {
        let float = text(value).parse::<f64>().ok().filter(|float| float.is_finite())?;
        Some(if float.fract() == 0.0 && float.abs() < 1e15 { (float as i64).into() } else { float.into() })
    })
}
