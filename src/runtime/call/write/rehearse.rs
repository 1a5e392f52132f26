//! Tells beforehand whether a write's undo would work, from the state that `expect` predicts.

use std::sync::Arc;

use serde_json::Value;
use toolspec_model::{Effect, Level};

use super::compare::{self, Asked, Goal, dotted};
use super::undo::{self, Obstacle, Sides, UndoCall};
use super::{merge, state_of};
use crate::call::facts::Facts;
use crate::call::rules::Findings;
use crate::contract::arguments::{Arguments, Form};
use crate::contract::expression::{Fault, Source};
use crate::contract::{Expect, State, Undo, Wanted};
use crate::value::json;
use crate::value::known::{self, Cause, Likeness};

/// What would keep the undo from working, as far as can be told.
pub async fn obstacle(undo: &Undo, asked: &Asked<'_>, goals: &[&Goal], mut facts: Facts<'_>) -> Option<Obstacle> {
    if undo::would_delete(undo, asked.state, &asked.before.known) {
        return Some(Obstacle::Refused(undo::WOULD_DELETE.into()));
    }
    if let Some(name) = undo::unrestored_argument(undo, asked, facts.tool) {
        return Some(Obstacle::Unrestored(name.into()));
    }
    let comes_later = |fault| matches!(fault, Fault::Needs(source) if source.comes_with_the_write());
    if let Undo::Call { args, .. } = undo
        && args.iter().any(|(_, value)| value.evaluate(&facts.scope).is_err_and(comes_later))
    {
        return None;
    }
    let (likely, certain) = predict(asked, goals);
    let sides = Sides { state: asked.state, before: &asked.before.known, after: &likely };
    match undo::call(undo, &sides, &mut facts).await {
        Ok(call) => rehearse(&call?, asked, goals, certain, &mut facts).await,
        Err(obstacle) => Some(obstacle),
    }
}

/// Predicts the state after a successful write, twice: the likely state, and one with uncertain values marked unknown.
pub fn predict(asked: &Asked, goals: &[&Goal]) -> (Arc<Value>, Arc<Value>) {
    if matches!(asked.state.expect, Expect::Gone) {
        return Default::default();
    }
    let mut likely = asked.before.known.clone();
    for goal in goals {
        let about = match goal.expectation.wanted {
            Wanted::Check { argument: Some(name), .. } => asked.sent.get(name),
            _ => None,
        };
        if let Some(value) = goal.value.as_ref().or(about) {
            json::put(Arc::make_mut(&mut likely), goal.field(), value.clone());
        }
    }
    if goals.iter().all(|goal| goal.value.is_some()) {
        return (likely.clone(), likely);
    }
    let mut certain = Value::clone(&asked.before.known);
    for goal in goals {
        json::put(&mut certain, goal.field(), goal.value.clone().unwrap_or_else(|| unforeseen(&dotted(goal.field()))));
    }
    (likely, certain.into())
}

fn unforeseen(name: &str) -> Value {
    known::mark(Cause::Withheld, name, Value::Null)
}

/// Tries the undo's rules and expectations on the predicted state. A check that needs values not yet known is assumed
/// to pass.
async fn rehearse(
    undo: &UndoCall,
    asked: &Asked<'_>,
    goals: &[&Goal],
    predicted: Arc<Value>,
    facts: &mut Facts<'_>,
) -> Option<Obstacle> {
    let arguments = Arguments::decode(undo.tool, &undo.arguments).ok()?;
    let mut rehearsal = Facts::new(facts.backend, undo.tool, &arguments, facts.caller);
    rehearsal.forecast = facts.forecast;
    let its_state = match state_of(undo.tool) {
        Some(its) if has_same_target(its, &mut rehearsal, asked.state, facts).await => Some(its),
        _ => None,
    };
    if its_state.is_some() {
        merge::set_before(&mut rehearsal.scope, undo.tool, predicted);
    }
    // A list that holds the target today says nothing of what it will hold after the write.
    for (name, read) in undo.tool.lookups {
        if read.tool.record.kind == facts.tool.record.kind {
            rehearsal.scope.set(Source::Lookup(name), unforeseen(name));
        }
    }
    let mut findings = Findings::new(undo.tool.rules.iter().filter(|rule| rule.level == Level::Error));
    let _ = rehearsal.judge(&mut findings).await;
    if let Some(broken) = findings.errors.iter().find(|error| !findings.unevaluable.contains(&&*error.rule)) {
        return Some(Obstacle::Refused(broken.error.clone()));
    }

    // Only a reversible write must restore the state exactly. A compensable one is expected to leave a trace.
    let its_state =
        its_state.filter(|its| facts.tool.effect == Effect::Reversible && matches!(its.expect, Expect::Fields(_)))?;
    let its_goals = compare::goals(its_state, &arguments.to(Form::Wire), &mut rehearsal).await;
    let its_goals: Vec<Goal> = its_goals.into_iter().collect::<Result<_, _>>().ok()?;
    let before = &asked.before.known;
    let mut changes = goals.iter().filter(|goal| !before.is_null() && goal.is_in(before) == Likeness::Different);
    let unrestored = changes.find(|goal| match its_goals.iter().find(|its| its.covers(goal.field())) {
        // A value that every write advances, such as a counter, is not meant to be restored.
        Some(its) if matches!(its.expectation.wanted, Wanted::Value(_)) && its.value != goal.value => false,
        Some(its) => its.is_in(before) == Likeness::Different,
        None => true,
    });
    unrestored.map(|goal| Obstacle::Unrestored(dotted(goal.field())))
}

async fn has_same_target(its: &State, its_facts: &mut Facts<'_>, own: &State, facts: &mut Facts<'_>) -> bool {
    let (Ok(its_address), Ok(address)) =
        (its_facts.entries(its.read.args).await, facts.entries(own.after.unwrap_or(own.read.args)).await)
    else {
        return false;
    };
    let found_by = |state: &State, facts: &Facts| -> Value {
        let given = facts.scope.given_json();
        state.found_by.iter().map(|name| given[name].clone()).collect()
    };
    std::ptr::eq(its.read.tool, own.read.tool)
        && its_address == address
        && found_by(its, its_facts) == found_by(own, facts)
}
