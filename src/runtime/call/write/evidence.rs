//! What the store keeps about a write, so that a later read can tell whether it took effect.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolspec_model::Watch;

use super::compare::{Asked, Comparison, Found, is_empty};
use super::{merge, read_back, report, state_of};
use crate::backend::Backend;
use crate::call::facts::Facts;
use crate::call::guard::Delivery;
use crate::contract::expression::Scope;
use crate::contract::{Expect, State, Tool, Wanted};
use crate::ledger::store::doubts::Aftermath;
use crate::value::json::{self, Object};
use crate::value::known::{self, Cause, Likeness, Reading};
use crate::value::outcome::{Outcome, Status};
use crate::value::text::{MASK, plain};

/// A larger write is not checked again later. It stays in doubt until a person decides.
const MAX_BYTES: usize = 64 * 1024;

/// The evidence for a write in doubt. It holds only the fields of the record that the expectations need.
#[derive(Serialize, Deserialize)]
struct Evidence {
    /// The values that say which record it is.
    ids: Vec<String>,
    /// The wire form of the arguments that are read back. The others are null.
    sent: Object,
    before: Value,
    /// The names of the record's other non-empty fields, whose values are not stored.
    withheld: Vec<String>,
}

/// The state before a verified write, by which a later read from a lagging backend is recognised.
#[derive(Serialize, Deserialize)]
enum Earlier {
    Absent,
    Present,
    Values(Vec<(Vec<String>, Value)>),
}

/// `shown` are the arguments in their stored form, and `before` is the record with its secrets masked.
pub(super) fn of_intent(asked: &Asked, ids: &[Value], shown: &Value, before: &Value, facts: &Facts) -> String {
    let expectations = asked.state.expectations();
    let given = facts.scope.given_json();
    let keep_argument = |(name, value): (&String, &Value)| {
        let is_compared = expectations.iter().any(|it| matches!(it.wanted, Wanted::Argument(its) if its == name));
        let holds_secret = given[name] != shown[name];
        let kept = match (is_compared, holds_secret) {
            (true, false) => value.clone(),
            (true, true) => known::mark(Cause::Withheld, name, MASK.into()),
            (false, _) => Value::Null,
        };
        (name.clone(), kept)
    };
    let (mut needed, mut withheld) = (Object::new(), Vec::new());
    let fields = before.as_object().filter(|_| expectations.iter().all(|it| !it.field.is_empty()));
    for (name, value) in fields.into_iter().flatten() {
        if asked.state.remembered.contains(&name.as_str()) || expectations.iter().any(|it| it.field[0] == name) {
            needed.insert(name.clone(), value.clone());
        } else if !is_empty(value) {
            withheld.push(name.clone());
        }
    }
    let before = if fields.is_some() { needed.into() } else { before.clone() };
    let ids = ids.iter().map(|id| plain(id).into_owned()).collect();
    within_limit(&Evidence { ids, sent: asked.sent.iter().map(keep_argument).collect(), before, withheld }, facts)
}

/// `before` is the record with its secrets masked.
pub(super) fn of_landing(state: &State, comparison: &Comparison, before: &Value, facts: &Facts) -> Aftermath {
    let earlier = match state.expect {
        _ if before.is_null() => Earlier::Absent,
        Expect::Gone => Earlier::Present,
        Expect::Fields(_) | Expect::Replied => {
            // A short personal value is known only by the name of its field.
            let before = facts.personal.masked(before);
            let old = |path: &Vec<String>| (path.clone(), json::at(&before, path).clone());
            Earlier::Values(comparison.effects.iter().map(old).collect())
        }
    };
    Aftermath::Seen { lag: state.settle, evidence: within_limit(&earlier, facts) }
}

fn within_limit(evidence: &impl Serialize, facts: &Facts) -> String {
    let text = json::to_text(evidence);
    if text.len() > MAX_BYTES { String::new() } else { facts.masker_for_results().with(&facts.personal).json(text) }
}

/// Whether `record` is as it was before a write that is known to have taken effect.
pub(super) fn lags_behind(evidence: &str, record: &Value) -> bool {
    match serde_json::from_str(evidence) {
        Ok(Earlier::Absent) => record.is_null(),
        Ok(Earlier::Present) => !record.is_null(),
        Ok(Earlier::Values(values)) => {
            let is_old =
                |(path, old): &(Vec<String>, Value)| known::equal(known::at(record, path), old) == Likeness::Same;
            // Another tool may return the record without some field, so an absent field alone does not prove lag.
            !values.is_empty() && values.iter().all(is_old) || values.iter().any(|it| !it.1.is_null() && is_old(it))
        }
        Err(_) => false,
    }
}

pub fn ids_in(evidence: &str) -> Vec<String> {
    serde_json::from_str::<Evidence>(evidence).map(|evidence| evidence.ids).unwrap_or_default()
}

/// Reads a write's target again. `None` unless that shows the write. `arguments` are those in the audit log.
pub async fn recheck(backend: &Backend, tool: &'static Tool, arguments: &str, evidence: &str) -> Option<Delivery> {
    let state = state_of(tool).filter(|state| !state.creates)?;
    let Evidence { sent, before, withheld, .. } = serde_json::from_str(evidence).ok()?;
    let masks = known::Masks::new(backend.spec.masked);
    let kept = known::of(serde_json::from_str(arguments).ok()?, None, masks);
    let mut facts = Facts::of_scope(backend, tool, Scope::recall(tool, kept, state.needs));
    let mut before = Reading::new(before, state.read.shape(), masks);
    for name in withheld {
        let mark = known::mark(Cause::Withheld, &name, "…".into());
        json::put(Arc::make_mut(&mut before.raw), &[&name], "…".into());
        json::put(Arc::make_mut(&mut before.known), &[&name], mark);
    }
    merge::set_before(&mut facts.scope, tool, before.known.clone());

    // By now others may have changed the rest of the record.
    let asked = Asked { state, sent: &sent, before: &before, watch: Watch::Erasure };
    let (after, mut comparison) = read_back::once(&asked, false, &mut facts).await.ok()?;
    if !comparison.shows_the_write {
        return None;
    }
    comparison.changed.clone_from(&comparison.effects);
    // The evidence has only masks for private fields. Those that the write did not name need no undo.
    let mut before = before.clone();
    for expectation in state.expectations() {
        if matches!(expectation.wanted, Wanted::Argument(name) if !sent.contains_key(name)) && !before.raw.is_null() {
            json::put(
                Arc::make_mut(&mut before.known),
                expectation.field,
                known::at(&after.known, expectation.field).clone(),
            );
        }
    }
    let asked = Asked { before: &before, ..asked };
    let status = if comparison.found == Found::AsAsked { Status::Verified } else { Status::Mismatch };
    let (mut delivery, _) = report::of(Outcome::new(status), &asked, &after, &comparison, false, &mut facts).await;
    delivery.outcome = delivery.outcome.masked(&facts.masker_for_results()).without_personal(&facts.personal);
    Some(delivery)
}
