//! `failure`: finds a refusal in a reply whose status says success.

use serde_json::Value;

use super::{FailureKind, Reply};
use crate::contract::backend::FailureTest;
use crate::contract::expression::{Fault, Scope, Source};
use crate::value::json::{self, Object};
use crate::value::text::plain;

pub const FIX: &str = "Ask a person to check `failure` in the spec. `has(…)` guards a field that not every reply has.";

/// The kind of failure and what to say of it, not yet masked. `None` if the reply is a success.
pub fn find(test: &FailureTest, reply: &Reply) -> Option<(FailureKind, String)> {
    let whole = || serde_json::from_str::<Value>(&reply.data).unwrap_or_default();
    let mut scope = Scope::default();
    scope.set(Source::ReplyHeaders, super::headers_as_value(&reply.headers));
    scope.set(Source::Reply, test.fields.map_or_else(whole, |names| only(names, &reply.data)));
    match test.when.evaluate(&scope) {
        Ok(false) => None,
        Ok(true) => {
            scope.set(Source::Reply, whole());
            let message = test.message.and_then(|message| message.evaluate(&scope).ok()?);
            let said = message.filter(|it| !it.is_null() && it != "").unwrap_or_else(whole);
            Some((FailureKind::Refused, plain(&said).into()))
        }
        // A list, a text or an empty reply has no fields in which a failure could be.
        Err(_) if !reply.data.starts_with('{') => None,
        Err(fault) => {
            let cause = if let Fault::Error(cause) | Fault::Unknown(cause) = fault { cause } else { String::new() };
            Some((
                FailureKind::Unclear,
                format!("The spec's `failure` cannot tell whether this reply is one: {cause}."),
            ))
        }
    }
}

fn only(names: &[&str], data: &str) -> Value {
    let mut fields = Object::new();
    json::each_member(data, |name, text| {
        if names.contains(&name) {
            fields.insert(name.into(), serde_json::from_str(text).unwrap_or_default());
        }
    });
    fields.into()
}
