//! Tells whether what a write changed is as it was before, by reading its target once more.
//!
//! An undo is verified against its own `expect`, which may cover less than the write changed, or another record.

use jiff::tz::TimeZone;
use serde_json::Value;
use tokio::time::Instant;
use toolspec_model::time::timestamp;
use toolspec_model::{Decimal, Watch};

use super::compare::{self, differences, dotted, steady};
use super::read_back::Polls;
use super::{read_before, state_of};
use crate::call::Call;
use crate::call::facts::{Facts, Gap};
use crate::contract::expression::number::Total;
use crate::contract::expression::{Scope, Source};
use crate::contract::{Expect, State, Tool, Undo};
use crate::value::details::{Change, Details};
use crate::value::json;
use crate::value::known::{self, Masks};

/// How the name of an argument ends that explains a write, and changes nothing.
const REMARKS: [&str; 10] = ["reason", "note", "notes", "comment", "remark", "message", "理由", "原因", "备注", "说明"];

/// The changes in a write's result that are its own doing: those it asked for, and those that made it a mismatch.
pub fn own_changes<'a>(tool: &'static Tool, result: &'a Details) -> Vec<&'a Change> {
    let (Some(state), Some(changes)) = (state_of(tool), &result.changes) else { return Vec::new() };
    // What a job has left when it fails is all its doing.
    let has_failed = tool.write.is_some_and(|write| write.wait.is_some()) && result.error.is_some();
    let is_own = |field: &str| match state.expect {
        Expect::Fields(expectations) if !is_creation(state, changes) && !has_failed => {
            let is_related = |other: &str| is_within(field, other) || is_within(other, field);
            expectations.iter().any(|it| is_related(&dotted(it.field)))
                || result.mismatches.iter().any(|it| is_related(&it.field))
        }
        _ => !is_volatile(state, field),
    };
    changes.iter().filter(|change| is_own(&change.field)).collect()
}

fn is_within(field: &str, outer: &str) -> bool {
    outer == "." || field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn is_volatile(state: &State, field: &str) -> bool {
    state.volatile.iter().any(|path| is_within(field, &dotted(path)))
}

/// The arguments that may have changed something which no read shows, and which the undo does not set.
pub fn unseen_arguments(tool: &'static Tool, result: &Details) -> Vec<String> {
    let changes = result.changes.as_deref().unwrap_or_default();
    let Some(state) = state_of(tool).filter(|state| changes.is_empty() || !is_creation(state, changes)) else {
        return Vec::new();
    };
    let is_restored = |name: &str| result.undo.as_ref().is_some_and(|undo| undo.arguments.get(name).is_some());
    let is_a_remark = |name: &str| REMARKS.iter().any(|word| name.to_lowercase().ends_with(word));
    let is_unseen =
        |name: &&String| state.unchecked.contains(&name.as_str()) && !is_a_remark(name) && !is_restored(name);
    result.unchecked.iter().filter(is_unseen).cloned().collect()
}

/// Whether the result of an undo shows this change taken back. A number may have moved by the same amount the other way.
pub fn reverses(undo: &Details, change: &Change) -> bool {
    let sum = |values: [&Value; 2]| {
        let mut total = Total::default();
        for value in values {
            total.add(&Decimal::of(value.as_number()?)).ok()?;
        }
        Some(total.to_decimal())
    };
    undo.changes.iter().flatten().filter(|it| it.field == change.field).any(|it| {
        it.after == change.before
            || sum([&change.before, &it.before]).is_some_and(|before| Some(before) == sum([&change.after, &it.after]))
    })
}

/// The undeclared fields that changed with the write and have stayed so. A time of change is not one of them.
fn side_effects(state: &State, result: &Details, now: &Value) -> Vec<String> {
    let is_a_time = |value: &Value| match value {
        Value::String(text) => timestamp(text, Some(&TimeZone::UTC)).is_ok(),
        other => other.as_f64().is_some_and(|seconds| seconds > 1e9),
    };
    let stays = |Change { field, after, .. }: &&Change| {
        state.watch == Watch::All
            && !is_volatile(state, field)
            && !is_a_time(after)
            && json::at(now, &compare::path_of(field, now)) == after
    };
    result.changes.iter().flatten().filter(stays).map(|change| change.field.clone()).collect()
}

fn is_creation(state: &State, changes: &[Change]) -> bool {
    state.creates || state.read.may_be_absent && changes.iter().all(|change| change.before.is_null())
}

/// The fields that are still not as they were before the write whose result this is. `is_undone` says whether its undo
/// has just been verified.
pub async fn still_changed(
    call: &Call,
    tool: &'static Tool,
    arguments: &Value,
    result: &Details,
    is_undone: bool,
) -> Result<Vec<String>, Gap> {
    let (Some(state), Ok(backend)) = (state_of(tool), call.backend()) else { return Err(Gap::Missing) };
    let changes = own_changes(tool, result);
    if state.creates {
        // Only the reply said where the record is. An undo that expects it to be gone has looked there.
        let removes = |tool| state_of(tool).is_some_and(|its| matches!(its.expect, Expect::Gone));
        let is_removed = is_undone
            && matches!(tool.write.and_then(|it| it.undo.as_ref()), Some(Undo::Call { tool, .. }) if removes(tool));
        return Ok(if is_removed { Vec::new() } else { vec!["the new record".into()] });
    }
    if changes.is_empty() {
        return Err(Gap::Unknown("the audit log does not have what the write changed".into()));
    }
    let known = known::of(arguments.clone(), None, Masks::new(&[]));
    let mut facts = Facts::of_scope(backend, tool, Scope::recall(tool, known, state.needs));
    facts.caller = Some(&call.caller);
    facts.scope.set_on_demand(Source::Caller, call.caller.in_expressions());
    let mut polls = Polls::new(if is_undone { state.settle } else { Default::default() });
    loop {
        let began = Instant::now();
        let fields = match read_before(state, &mut facts).await {
            Ok(record) => {
                let now = facts.shown(state.read, &record.raw);
                let fields = differing(state, &changes, &now, &facts);
                Ok(if fields.is_empty() && is_undone { side_effects(state, result, &now) } else { fields })
            }
            Err(Gap::Missing) => Ok(differing(state, &changes, &Value::Null, &facts)),
            Err(gap) => Err(gap),
        };
        if fields.as_ref().is_ok_and(Vec::is_empty) || !polls.wait(began).await {
            return fields;
        }
    }
}

fn differing(state: &State, changes: &[&Change], now: &Value, facts: &Facts) -> Vec<String> {
    let mut then = now.clone();
    for Change { field, before, .. } in changes {
        let path = compare::path_of(field, now);
        let found = json::at(now, &path);
        // The result may hold only the end of a personal value.
        let is_same_end = facts.personal.masked(&facts.personal.field(field, found)) == *before;
        if !is_same_end {
            json::put(&mut then, &path, before.clone());
        }
    }
    let known = |record: &Value| known::of(steady(record, state.volatile), state.read.shape(), facts.masks());
    differences(&known(&then), &known(now)).iter().map(|path| dotted(path)).collect()
}
