//! `merge`: for an endpoint that replaces the whole record, the state fills in what the caller left out.

use std::sync::Arc;

use serde_json::Value;
use toolspec_model::{Merge, Place};

use crate::contract::arguments::{Field, with_model_names};
use crate::contract::expression::{Scope, Source};
use crate::contract::{State, Tool};
use crate::value::json::Object;
use crate::value::known::{Reading, Unknown};
use crate::value::outcome::Violation;
use crate::value::shape::{Member, Shape};

/// Puts the state into the scope, and with it the arguments as a `check` sees them.
pub fn set_before(scope: &mut Scope, tool: &Tool, before: Arc<Value>) {
    if tool.write.is_some_and(|write| write.merge.is_some()) {
        let of_state = filled(tool, &before).map(|(field, value)| (field.name.into(), value.clone())).collect();
        let mut merged = with_model_names(tool, of_state);
        merged.extend(scope.given_json().as_object().cloned().unwrap_or_default());
        scope.set(Source::Merged, Value::from(merged));
    }
    scope.set(Source::Before, before);
}

/// The body that the arguments are merged into. If a needed field is not known, the write is refused: the field can
/// neither be sent nor left out.
pub fn base(
    merge: Merge,
    tool: &Tool,
    state: &State,
    sent: &Object,
    before: &Reading,
) -> Result<Object, Vec<Violation>> {
    if before.raw.as_object().is_none_or(Object::is_empty) {
        let error = "The state is not a record, so the fields that were left out cannot be filled in.";
        return Err(vec![Violation::new("merge", error, "Ask a person to check the spec against the backend.")]);
    }
    let param = |wire: &str| tool.params.iter().find(|field| field.place == Place::Body && field.wire == wire);
    let is_replaced = |wire: &str| {
        param(wire).is_some_and(|field| sent.contains_key(field.name))
            || tool.computed.iter().any(|it| it.field.place == Place::Body && it.field.wire == wire)
    };
    let refusal = |rule, wire: &str, cause: String| {
        let error =
            format!("This call replaces the whole record, and {cause}. Sending it would destroy the real value.");
        match param(wire) {
            Some(Field { name, .. }) => {
                Violation::new(rule, error, format!("Give {name} as well, in full. Ask the user for it.")).of(name)
            }
            None => Violation::new(rule, error, "Ask a person to make it a parameter, or `readOnly`, in the spec."),
        }
    };
    let mut violations = Vec::new();
    for (wire, value) in taken(merge, tool, state, &before.known).iter().filter(|(wire, _)| !is_replaced(wire)) {
        violations.extend(Unknown::hidden_in(value).map(|unknown| refusal("masked", wire, unknown.describe())));
    }
    let members = if let Some(Shape::Object(members)) = state.read.shape() { *members } else { &[] };
    for Member { name, .. } in members.iter().filter(|member| !member.optional && !member.read_only) {
        if param(name).is_some() && before.raw.get(name).is_none() && !is_replaced(name) {
            violations.push(refusal("merge", name, format!("the state came without {name}")));
        }
    }
    if violations.is_empty() { Ok(taken(merge, tool, state, &before.raw)) } else { Err(violations) }
}

fn taken(merge: Merge, tool: &Tool, state: &State, before: &Value) -> Object {
    let mut record = before.clone();
    if let Some(shape) = state.read.shape() {
        drop_read_only(shape, &mut record);
    }
    match merge {
        Merge::Params => {
            let writable =
                |(field, value): (&Field, &Value)| (field.wire.into(), record.get(field.wire).unwrap_or(value).clone());
            filled(tool, before).map(writable).collect()
        }
        Merge::Record => record.as_object().cloned().unwrap_or_default(),
    }
}

fn filled<'a>(tool: &'a Tool, before: &'a Value) -> impl Iterator<Item = (&'a Field, &'a Value)> {
    let in_body = tool.params.iter().filter(|field| field.place == Place::Body);
    in_body
        .filter_map(|field| Some((field, before.get(field.wire).filter(|value| field.nullable || !value.is_null())?)))
}

pub(super) fn drop_read_only(shape: &Shape, value: &mut Value) {
    match (shape, value) {
        (Shape::Array(shape), Value::Array(items)) => items.iter_mut().for_each(|item| drop_read_only(shape, item)),
        (Shape::Map(shape), Value::Object(values)) => {
            values.values_mut().for_each(|value| drop_read_only(shape, value))
        }
        (Shape::Object(_), Value::Object(fields)) => fields.retain(|name, value| {
            let Some(member) = shape.member(name) else { return true };
            drop_read_only(member.shape, value);
            !member.read_only
        }),
        _ => {}
    }
}
