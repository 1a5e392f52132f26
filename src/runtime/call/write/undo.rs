//! The call that takes a write back.

use serde_json::Value;
use toolspec_model::{Place, sounds_secret};

use super::compare::{Asked, differ, is_empty, steady};
use super::merge::drop_read_only;
use super::state_of;
use crate::call::facts::{Facts, Gap};
use crate::contract::arguments::{Arguments, Form, with_model_names};
use crate::contract::{Expect, FieldPath, State, Tool, Undo, Wanted};
use crate::value::details::ToolCall;
use crate::value::json::Object;
use crate::value::known::{self, Likeness, Unknown};

pub const WOULD_DELETE: &str = "The target exists already, and the undo would delete it.";

pub struct UndoCall {
    pub tool: &'static Tool,
    pub arguments: Value,
    /// The undo's arguments with their defaults, as the audit log would store them.
    pub kept: Value,
}

impl UndoCall {
    pub fn shown(&self) -> ToolCall {
        ToolCall { tool: self.tool.name.into(), arguments: self.arguments.clone() }
    }
}

pub enum Obstacle {
    /// The named field had no value before, and the tool cannot remove one.
    MustRemove(String),
    /// The name of a value that the undo would leave changed.
    Unrestored(String),
    Secret,
    /// The undo needs an old value that the backend masks.
    Masked,
    Off(&'static str),
    Refused(String),
}

/// The known forms of the record before and after a write. `after` may be a prediction.
pub struct Sides<'a> {
    pub state: &'static State,
    pub before: &'a Value,
    pub after: &'a Value,
}

/// `None` if nothing changed that the undo could put back.
pub async fn call(undo: &Undo, sides: &Sides<'_>, facts: &mut Facts<'_>) -> Result<Option<UndoCall>, Obstacle> {
    let refused = |gap: Gap| match gap {
        Gap::Unknown(_) => Obstacle::Masked,
        gap => Obstacle::Refused(gap.describe("The target")),
    };
    let (tool, arguments) = match undo {
        _ if would_delete(undo, sides.state, sides.before) => return Err(Obstacle::Refused(WOULD_DELETE.into())),
        Undo::Call { tool, args } => (*tool, facts.entries(args).await.map_err(refused)?),
        Undo::Restore => {
            let old_values = old_values(facts, sides)?;
            if old_values.is_empty() {
                return Ok(None);
            }
            let mut arguments = address(sides, facts).await.map_err(refused)?;
            arguments.extend(old_values);
            (facts.tool, arguments)
        }
    };
    let arguments = Value::from(arguments);
    let typed =
        Arguments::decode(tool, &arguments).map_err(|violations| Obstacle::Refused(violations[0].error.clone()))?;
    // An old value is personal if its parameter is, even where the record's field is not declared so.
    let personal = typed.personal_masker();
    facts.personal.add_all_of(&personal);
    let is_hidden = facts.caller.is_some_and(|caller| caller.rights.hides_personal) && personal.finds(&arguments);
    if is_hidden || !typed.secrets.is_empty() || facts.masker_for_results().finds(&arguments) {
        return Err(Obstacle::Secret);
    }
    Ok(Some(UndoCall { tool, arguments, kept: personal.masked(&typed.to(Form::Shown).into()) }))
}

/// Whether the undo is that of a creation, while the write only changes a record that was there before.
pub fn would_delete(undo: &Undo, state: &State, before: &Value) -> bool {
    let deletes = |its: &State| matches!(its.expect, Expect::Gone) && std::ptr::eq(its.read.tool, state.read.tool);
    let is_a_deletion = matches!(undo, Undo::Call { tool, .. } if state_of(tool).is_some_and(deletes));
    !before.is_null() && (state.creates || state.read.may_be_absent && is_a_deletion)
}

/// The value from before, for each parameter whose field changed or that the tool cannot do without.
fn old_values(facts: &Facts, Sides { state, before, after }: &Sides) -> Result<Object, Obstacle> {
    let (tool, given) = (facts.tool, facts.scope.given_json());
    let (mut values, mut any_changed) = (Object::new(), false);
    for expectation in state.expectations() {
        let (Wanted::Argument(name) | Wanted::Check { argument: Some(name), .. }) = expectation.wanted else {
            continue;
        };
        let Some(param) = tool.params.iter().find(|param| param.name == name) else { continue };
        let (old, new) = (known::at(before, expectation.field), known::at(after, expectation.field));
        // What the backend has changed by itself, it may not let anybody set.
        let is_erased = !is_empty(old) && is_empty(new);
        if expectation.is_loose && given.get(name).is_none() && !is_erased {
            continue;
        }
        // If a mask prevents comparison, assume that a given argument changed its field.
        let changed = differ(old, new) || given.get(name).is_some() && known::equal(old, new) == Likeness::Unknown;
        let is_refused_blank = expectation.is_loose && !param.optional && old == "";
        // Many backends take a null in a PATCH for "leave it", whatever their documents say.
        let null_removes = param.nullable && !(expectation.is_loose && tool.route.method == "PATCH");
        if changed && (is_refused_blank || old.is_null() && (!null_removes || before.is_null())) {
            return Err(Obstacle::MustRemove(name.into()));
        }
        any_changed |= changed;
        // A document often calls a field optional that its backend demands.
        let is_demanded = !param.optional || expectation.is_loose && Unknown::hidden_in(old).is_none();
        if changed || is_demanded && !old.is_null() && param.place == Place::Body {
            let mut old = if expectation.is_loose { writable(old, expectation.field, state) } else { old.clone() };
            if expectation.field.is_empty() && tool.route.method == "PATCH" {
                old = patch_back(&old, &given[name]);
            }
            if Unknown::hidden_in(&old).is_some() {
                return Err(Obstacle::Masked);
            }
            known::unmark(&mut old);
            values.insert(name.into(), old);
        }
    }
    Ok(if any_changed { with_model_names(tool, values) } else { Object::new() })
}

/// The value of a field, without the parts that the backend owns, such as a version that is out of date by now.
fn writable(value: &Value, field: FieldPath, state: &State) -> Value {
    let mut value = steady(value, &Vec::from_iter(state.volatile.iter().filter_map(|path| path.strip_prefix(field))));
    if let Some(shape) = state.read.shape().and_then(|shape| shape.at(field)) {
        drop_read_only(shape, &mut value);
    }
    value
}

/// The merge patch that takes `patch` back: the old value of each of its keys, and null for one that is new.
fn patch_back(old: &Value, patch: &Value) -> Value {
    match patch.as_object().filter(|_| old.is_object() && Unknown::of(old).is_none()) {
        Some(fields) => fields.iter().map(|(key, part)| (key.clone(), patch_back(&old[key], part))).collect(),
        None => old.clone(),
    }
}

/// The given arguments that say which target it is, or that are required. After a rename, it is the new name.
async fn address(Sides { state, before, after }: &Sides<'_>, facts: &mut Facts<'_>) -> Result<Object, Gap> {
    let mut arguments = facts.scope.given_json().as_object().cloned().unwrap_or_default();
    let param = |name: &str| facts.tool.params.iter().find(|param| param.name == name);
    let old = facts.clone().entries(state.read.args).await?;
    arguments.retain(|name, value| {
        param(name).is_some_and(|param| param.place != Place::Body || !param.optional)
            || old.values().any(|old| old == value)
    });
    if let Some(entries) = state.after.filter(|_| differ(before, after)) {
        for (key, new) in
            facts.clone().entries(entries).await?.into_iter().filter(|(key, new)| old.get(key) != Some(new))
        {
            let holds_old = |name: &&String| arguments.get(*name) == old.get(&key);
            let name = Some(&key).filter(holds_old).or_else(|| arguments.keys().find(holds_old)).cloned();
            arguments.extend(name.map(|name| (name, new)));
        }
    }
    Ok(arguments)
}

/// An argument whose time the backend has moved, as to the end of its day. It may move the undo's time too.
pub fn moved_time(asked: &Asked, after: &Value) -> Option<&'static str> {
    asked.state.expectations().iter().filter(|it| it.is_loose).find_map(|expectation| {
        let Wanted::Argument(name) = expectation.wanted else { return None };
        let (sent, found) = (asked.sent.get(name)?, known::at(after, expectation.field));
        (known::is_moved_time(found, sent) && differ(known::at(&asked.before.known, expectation.field), found))
            .then_some(name)
    })
}

/// Finds an argument that changes the record, is not read back, and is not restored by the undo. An argument with no
/// matching field, such as a reason, is assumed to change nothing unless it is a secret.
pub fn unrestored_argument(undo: &Undo, asked: &Asked, tool: &Tool) -> Option<&'static str> {
    let before = &asked.before.known;
    if before.is_null() || matches!(asked.state.expect, Expect::Gone) {
        return None;
    }
    let entries = if let Undo::Call { args, .. } = undo { *args } else { &[] };
    let mut unchecked = tool.params.iter().filter(|param| asked.unchecked().any(|name| name == param.name));
    let unrestored = unchecked.find(|param| {
        let is_secret =
            param.place == Place::Body && (param.secret || param.has_secret_part || sounds_secret(param.wire));
        let changes_a_field =
            before.get(param.wire).is_some_and(|old| known::holds(old, &asked.sent[param.name]) != Likeness::Same);
        (is_secret || changes_a_field) && !entries.iter().any(|(name, _)| *name == param.name)
    });
    unrestored.map(|param| param.name)
}
