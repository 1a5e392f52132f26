//! The call that takes a write back, and whether it would work.

use serde::Serialize;
use serde_json::Value;

use super::compare::Goal;
use super::merge;
use crate::runtime::api::{Expect, Level, State, Tool, Undo, Verification, Wanted};
use crate::runtime::arguments::{Arguments, Object, Place, with_model_names};
use crate::runtime::facts::{Facts, Gap};
use crate::runtime::json;
use crate::runtime::rules::Findings;
use crate::runtime::scope::Source;

#[derive(Serialize)]
pub struct UndoCall {
    #[serde(serialize_with = "by_name")]
    pub tool: &'static Tool,
    pub arguments: Value,
}

fn by_name<S: serde::Serializer>(tool: &&Tool, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(tool.name)
}

pub enum Obstacle {
    /// The name of a value that was not there before.
    MustRemove(String),
    Secret,
    Off(&'static str),
    Refused(String),
}

/// What is known of a write's two sides, in fact or as predicted.
pub struct Sides<'a> {
    pub state: &'static State,
    pub before: &'a Value,
    pub after: &'a Value,
}

/// `None` if nothing changed that the undo could put back.
pub async fn call(undo: &Undo, sides: &Sides<'_>, facts: &mut Facts<'_>) -> Result<Option<UndoCall>, Obstacle> {
    let refused = |gap: Gap| Obstacle::Refused(gap.describe("The target"));
    let (tool, arguments) = match undo {
        Undo::Call { tool, args } => (*tool, facts.entries(args).await.map_err(refused)?),
        Undo::Restore => {
            let old_values = old_values(facts.tool, sides)?;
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
    if !typed.secrets.is_empty() || facts.masker().finds(&arguments) {
        return Err(Obstacle::Secret);
    }
    Ok(Some(UndoCall { tool, arguments }))
}

/// The value from before, for each parameter whose field changed or that the tool cannot do without.
fn old_values(tool: &Tool, Sides { state, before, after }: &Sides) -> Result<Object, Obstacle> {
    let Expect::Fields(expectations) = state.expect else { return Ok(Object::new()) };
    let (mut values, mut any_changed) = (Object::new(), false);
    for expectation in expectations {
        let (Wanted::Argument(name) | Wanted::Check { argument: Some(name), .. }) = expectation.wanted else {
            continue;
        };
        let Some(param) = tool.params.iter().find(|param| param.name == name) else { continue };
        let old = json::at(before, expectation.field);
        let changed = !json::equal(old, json::at(after, expectation.field));
        if changed && old.is_null() && (!param.nullable || before.is_null()) {
            return Err(Obstacle::MustRemove(name.into()));
        }
        any_changed |= changed;
        if changed || !param.optional && !old.is_null() && param.place == Place::Body {
            values.insert(name.into(), old.clone());
        }
    }
    Ok(if any_changed { with_model_names(tool, values) } else { Object::new() })
}

/// The given arguments that say which target it is, or that are required. After a rename, it is the new name.
async fn address(Sides { state, before, after }: &Sides<'_>, facts: &mut Facts<'_>) -> Result<Object, Gap> {
    let mut arguments = facts.scope.get(Source::Given).ok().and_then(Value::as_object).cloned().unwrap_or_default();
    let param = |name: &str| facts.tool.params.iter().find(|param| param.name == name);
    let old = facts.clone().entries(state.read.args).await?;
    arguments.retain(|name, value| {
        param(name).is_some_and(|param| param.place != Place::Body || !param.optional)
            || old.values().any(|old| old == value)
    });
    if let Some(entries) = state.after.filter(|_| !json::equal(before, after)) {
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

/// The state as it will be if all goes well, and the part of that which is certain.
pub fn predict(before: &Value, goals: &[&Goal], sent: &Object) -> (Value, Value) {
    let (mut likely, mut certain) = (before.clone(), before.clone());
    for goal in goals {
        let about = if let Wanted::Check { argument: Some(name), .. } = goal.wanted { sent.get(*name) } else { None };
        if let Some(value) = goal.value.as_ref().or(about) {
            json::put(&mut likely, goal.field, value.clone());
        }
        json::put(&mut certain, goal.field, goal.value.clone().unwrap_or_default());
    }
    (likely, certain)
}

/// Tries the undo's rules on the predicted state. A rule that needs more than is known now is let pass.
pub async fn rehearse(undo: &UndoCall, state: &State, predicted: &Value, facts: &Facts<'_>) -> Result<(), Obstacle> {
    let Ok(arguments) = Arguments::decode(undo.tool, &undo.arguments) else { return Ok(()) };
    let mut rehearsal = Facts::new(facts.backend, undo.tool, &arguments);
    if let Some(Verification::ReadBack(its)) = undo.tool.write.map(|write| &write.verification)
        && std::ptr::eq(its.read.tool, state.read.tool)
    {
        merge::set_before(&mut rehearsal.scope, undo.tool, predicted.clone());
    }
    let mut findings = Findings::new(undo.tool.rules.iter().filter(|rule| rule.level == Level::Error));
    let _ = rehearsal.judge(&mut findings).await;
    let broken = findings.errors.iter().find(|error| !findings.unevaluable.contains(&error.rule));
    broken.map_or(Ok(()), |violation| Err(Obstacle::Refused(violation.error.clone())))
}
