//! `merge`: for an endpoint that replaces the whole record, the state fills in what the caller left out.

use serde_json::Value;

use crate::runtime::api::{Merge, Shape, State, Tool};
use crate::runtime::arguments::{Field, Object, Place, with_model_names};
use crate::runtime::scope::{Scope, Source};

/// Puts the state into the scope, and with it the arguments as a `check` sees them.
pub fn set_before(scope: &mut Scope, tool: &Tool, before: Value) {
    if tool.write.is_some_and(|write| write.merge.is_some()) {
        let of_state = filled(tool, &before).map(|(field, value)| (field.name.into(), value.clone())).collect();
        let mut merged = with_model_names(tool, of_state);
        merged.extend(scope.get(Source::Given).ok().and_then(Value::as_object).cloned().unwrap_or_default());
        scope.set(Source::Merged, merged.into());
    }
    scope.set(Source::Before, before);
}

/// The body on top of which the arguments go.
pub fn base(merge: Merge, tool: &Tool, state: &State, before: &Value) -> Object {
    match merge {
        Merge::Params => filled(tool, before).map(|(field, value)| (field.wire.into(), value.clone())).collect(),
        Merge::Record => {
            let mut record = before.clone();
            state.read.shape().inspect(|shape| drop_read_only(shape, &mut record));
            record.as_object().cloned().unwrap_or_default()
        }
    }
}

fn filled<'a>(tool: &'a Tool, before: &'a Value) -> impl Iterator<Item = (&'a Field, &'a Value)> {
    let in_body = tool.params.iter().filter(|field| field.place == Place::Body);
    in_body
        .filter_map(|field| Some((field, before.get(field.wire).filter(|value| field.nullable || !value.is_null())?)))
}

fn drop_read_only(shape: &Shape, value: &mut Value) {
    match (shape, value) {
        (Shape::Array(shape), Value::Array(items)) => items.iter_mut().for_each(|item| drop_read_only(shape, item)),
        (Shape::Map(shape), Value::Object(values)) => {
            values.values_mut().for_each(|value| drop_read_only(shape, value))
        }
        (Shape::Object(_), Value::Object(fields)) => fields.retain(|name, value| {
            shape
                .member(name)
                .inspect(|member| drop_read_only(member.shape, value))
                .is_none_or(|member| !member.read_only)
        }),
        _ => {}
    }
}
