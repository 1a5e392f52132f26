//! The names under which a write's target is leased and held in doubt.
//!
//! Two writes on the same record must share at least one name, whichever tools they use. A write first takes the names
//! that its arguments suggest. If the record that it then reads has others, it takes those too and reads again.

use serde_json::Value;
use toolspec_model::Place;

use crate::backend::canonical_base_url;
use crate::call::Call;
use crate::call::facts::Facts;
use crate::call::guard::Targets;
use crate::contract::arguments::{Arguments, Form};
use crate::contract::{State, Tool};
use crate::value::json::Object;
use crate::value::known::{self, Unknown};
use crate::value::outcome::Outcome;
use crate::value::text::sha256;

/// The target names that follow from the arguments, and the values that identify the record. `shown` are the arguments
/// with secrets masked.
pub async fn of_arguments(
    call: &Call,
    state: Option<&State>,
    shown: &Value,
    facts: &mut Facts<'_>,
) -> Result<(Targets, Vec<Value>), Outcome> {
    let tool = facts.tool;
    let Some(state) = state.filter(|state| !state.creates) else {
        return Ok((without_record(call, tool, state.is_some(), shown), Vec::new()));
    };
    let read = state.read.tool;
    let address = Arguments::decode(read, &facts.entries(state.read.args).await?.into())?.to(Form::Shown);
    let in_format_1 = call.digest(read.name, &address.clone().into());
    let mut names = Vec::new();
    // A rename must lease the new name too, unless only the reply will tell that name.
    let renamed = match state.after {
        Some(entries) => facts.clone().entries(entries).await.ok(),
        None => None,
    };
    let ids = identifying(state, address, shown);
    names.extend(of_address(call, tool, &ids));
    names.extend(renamed.into_iter().flat_map(|address| of_address(call, tool, &identifying(state, address, shown))));
    Ok((Targets { names, in_format_1, is_one_record: true }, ids.into_values().collect()))
}

/// The targets of a write with no record to read. All creations by one tool share a target, since a repeat with
/// reworded arguments would still create a second record.
fn without_record(call: &Call, tool: &Tool, creates: bool, shown: &Value) -> Targets {
    let in_path: Vec<_> = path_params(tool).map(|name| &shown[name]).collect();
    let mut names = Vec::new();
    if !in_path.is_empty() {
        names.push(of_ids(call, &in_path));
    }
    let is_one_record = !creates && !in_path.is_empty();
    if !is_one_record {
        names.push(name(call, "tool", tool.name));
    }
    Targets { names, in_format_1: call.digest(tool.name, if creates { &Value::Null } else { shown }), is_one_record }
}

/// The values that identify the record. With `find`, those are what it looks for, since the query only narrows the
/// list.
fn identifying(state: &State, mut address: Object, shown: &Value) -> Object {
    if state.read.find.is_some() && !state.found_by.is_empty() {
        address.retain(|name, _| path_params(state.read.tool).any(|param| param == name));
        address.extend(state.found_by.iter().map(|name| (format!("found by {name}"), shown[name].clone())));
    }
    address.retain(|_, value| !value.is_null());
    address
}

fn of_address(call: &Call, tool: &Tool, ids: &Object) -> Vec<String> {
    let mut names = Vec::new();
    if !ids.is_empty() {
        names.push(of_ids(call, &Vec::from_iter(ids.values())));
    }
    let Some(key) = tool.record.key.and_then(<[_]>::last).filter(|_| !ids.is_empty()) else {
        names.push(of_kind(call, tool));
        return names;
    };
    // Guess the name that the record will turn out to have. A correct guess saves a second read.
    let likely = ids.iter().rfind(|(param, _)| param.to_lowercase().ends_with(&key.to_lowercase()));
    names.extend(likely.filter(|_| ids.len() > 1).map(|(_, id)| of_ids(call, &[id])));
    names
}

/// The target names of a record that was read. `record` is its known form, or null if it does not exist.
pub fn of_record(call: &Call, tool: &Tool, record: &Value) -> Vec<String> {
    if record.is_null() {
        return Vec::new();
    }
    match of_key(call, tool, record) {
        Some(name) => vec![name],
        // Lease the undeclared `id` too, since another tool whose type declares it would name the record by it.
        None => id_at(record, &["id"]).map(|id| of_ids(call, &[id])).into_iter().chain([of_kind(call, tool)]).collect(),
    }
}

/// The target name made from the record's key, if the spec gives a key.
pub fn of_key(call: &Call, tool: &Tool, record: &Value) -> Option<String> {
    Some(of_ids(call, &[id_at(record, tool.record.key?)?]))
}

fn id_at<'a>(record: &'a Value, path: &[&str]) -> Option<&'a Value> {
    let id = known::at(record, path);
    let id = Unknown::of(id).filter(|id| id.cause == known::Cause::Misfit).map_or(id, |id| id.raw);
    (id.is_string() || id.is_number()).then_some(id)
}

fn of_ids(call: &Call, ids: &[&Value]) -> String {
    let mut spellings: Vec<_> = ids.iter().map(|id| known::spelling_free(id)).collect();
    spellings.sort();
    name(call, "id", &spellings.join("\n"))
}

/// The target name shared by all records of a kind, used when the spec gives no key.
fn of_kind(call: &Call, tool: &Tool) -> String {
    name(call, "kind", tool.record.kind)
}

fn name(call: &Call, by: &str, text: &str) -> String {
    sha256(format!("{}\n{by}\n{text}", canonical_base_url(&call.actor.backend)).as_bytes())
}

fn path_params(tool: &Tool) -> impl Iterator<Item = &'static str> {
    tool.params
        .iter()
        .filter(|param| matches!(param.place, Place::Path | Place::PathWithSlashes))
        .map(|param| param.name)
}
