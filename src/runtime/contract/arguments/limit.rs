//! Limits on one value, with the meaning that JSON Schema gives them.

use std::collections::HashSet;

use serde_json::Value;
use toolspec_model::{Bound, Count, Decimal, Format, pattern};

use crate::value::canonical::canonical;

/// Numbers are JSON text, so that no digit is lost.
pub enum Limit {
    Number(Bound, &'static str),
    Count(Count, u64),
    /// `shown` is the pattern as the schema has it. `regex` means the same to the regex crate, whose own `\d` and `\w`
    /// take in all of Unicode.
    Pattern {
        shown: &'static str,
        regex: &'static str,
    },
    Format(Format),
    UniqueItems,
    /// An enum of integers or booleans, as JSON text.
    OneOf(&'static [&'static str]),
    /// The limits of an array's items, or of a map's values.
    Each(&'static [Limit]),
}

impl Limit {
    pub(super) fn of_each(limits: &[Limit]) -> &'static [Limit] {
        limits.iter().find_map(|limit| if let Limit::Each(inner) = limit { Some(*inner) } else { None }).unwrap_or(&[])
    }

    pub(super) fn allows(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Number(bound, limit), Value::Number(number)) => {
                // Most are integers, which need no `Decimal`.
                let order = number.as_i64().zip(limit.parse().ok()).map(|(number, limit)| number.cmp(&limit));
                let verdict = order.and_then(|order| bound.allows_order(order));
                verdict.unwrap_or_else(|| bound.allows(&Decimal::of(number), &Decimal::parse(limit)))
            }
            (Self::Count(count, limit), _) => count.allows(value, *limit),
            (Self::Pattern { regex, .. }, Value::String(text)) => pattern::is_match(regex, text),
            (Self::Format(format), Value::String(text)) => format.allows(text),
            (Self::UniqueItems, Value::Array(items)) => {
                items.iter().map(canonical).collect::<HashSet<_>>().len() == items.len()
            }
            (Self::OneOf(members), Value::Number(number)) => {
                members.iter().any(|member| Decimal::parse(member) == Decimal::of(number))
            }
            (Self::OneOf(members), Value::Bool(flag)) => members.contains(&flag.to_string().as_str()),
            _ => true,
        }
    }

    pub(super) fn key(&self) -> &'static str {
        match self {
            Self::Number(bound, _) => bound.key(),
            Self::Count(count, _) => count.key(),
            Self::Pattern { .. } => "pattern",
            Self::Format(_) => "format",
            Self::UniqueItems => "uniqueItems",
            Self::OneOf(_) => "enum",
            Self::Each(_) => "items",
        }
    }

    /// Completes "It must …".
    pub(super) fn demand(&self) -> String {
        match self {
            Self::Number(Bound::Minimum, bound) => format!("be at least {bound}"),
            Self::Number(Bound::Maximum, bound) => format!("be at most {bound}"),
            Self::Number(Bound::ExclusiveMinimum, bound) => format!("be more than {bound}"),
            Self::Number(Bound::ExclusiveMaximum, bound) => format!("be less than {bound}"),
            Self::Number(Bound::MultipleOf, step) => format!("be a multiple of {step}"),
            Self::Count(Count::MinLength, length) => format!("have at least {length} characters"),
            Self::Count(Count::MaxLength, length) => format!("have at most {length} characters"),
            Self::Pattern { shown, .. } => format!("match {shown}"),
            Self::Format(format) => format!("be {}", format.description()),
            Self::Count(Count::MinItems, count) => format!("have at least {count} items"),
            Self::Count(Count::MaxItems, count) => format!("have at most {count} items"),
            Self::UniqueItems => "have no item twice".into(),
            Self::OneOf(members) => format!("be one of {}", members.join(", ")),
            Self::Each(_) => "have valid items".into(),
        }
    }
}
