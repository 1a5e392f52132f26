//! The limits that compare a number, or count characters or items, with the meaning that JSON Schema gives them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

use serde_json::Value;

use crate::Decimal;
use crate::choices::choices;

choices! {
    pub enum Bound {
        Minimum,
        ExclusiveMinimum,
        Maximum,
        ExclusiveMaximum,
        MultipleOf,
    }

    pub enum Count {
        MinLength,
        MaxLength,
        MinItems,
        MaxItems,
    }
}

impl Bound {
    /// Its keyword, in a spec and in JSON Schema alike.
    pub fn key(self) -> &'static str {
        match self {
            Self::Minimum => "minimum",
            Self::ExclusiveMinimum => "exclusiveMinimum",
            Self::Maximum => "maximum",
            Self::ExclusiveMaximum => "exclusiveMaximum",
            Self::MultipleOf => "multipleOf",
        }
    }

    pub fn allows(self, number: &Decimal, limit: &Decimal) -> bool {
        self.allows_order(number.cmp(limit)).unwrap_or_else(|| number.is_multiple_of(limit))
    }

    /// The same from how the number compares with the limit. `None` if that does not tell.
    pub fn allows_order(self, order: Ordering) -> Option<bool> {
        match self {
            Self::Minimum => Some(order.is_ge()),
            Self::ExclusiveMinimum => Some(order.is_gt()),
            Self::Maximum => Some(order.is_le()),
            Self::ExclusiveMaximum => Some(order.is_lt()),
            Self::MultipleOf => None,
        }
    }
}

impl Count {
    /// Its keyword, in a spec and in JSON Schema alike.
    pub fn key(self) -> &'static str {
        match self {
            Self::MinLength => "minLength",
            Self::MaxLength => "maxLength",
            Self::MinItems => "minItems",
            Self::MaxItems => "maxItems",
        }
    }

    /// Whether the value meets the limit. A value of a type that the limit does not apply to passes.
    pub fn allows(self, value: &Value, limit: u64) -> bool {
        match (self, value) {
            (Self::MinLength, Value::String(text)) => text.chars().count() as u64 >= limit,
            (Self::MaxLength, Value::String(text)) => text.chars().count() as u64 <= limit,
            (Self::MinItems, Value::Array(items)) => items.len() as u64 >= limit,
            (Self::MaxItems, Value::Array(items)) => items.len() as u64 <= limit,
            _ => true,
        }
    }
}
