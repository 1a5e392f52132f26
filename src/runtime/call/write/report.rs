//! The result of a write that was read back: what changed, what did not, and the undo.

use std::sync::Arc;

use serde_json::Value;

use super::compare::{Asked, Comparison, Mismatch, dotted};
use super::evidence;
use super::undo::{self, Sides, UndoCall};
use crate::call::facts::Facts;
use crate::call::guard::Delivery;
use crate::contract::Undo;
use crate::ledger::store::doubts::Aftermath;
use crate::value::details::{self, Change};
use crate::value::json::at;
use crate::value::known::{self, Reading};
use crate::value::outcome::{Outcome, Status, Violation};

/// Adds the changes, mismatches and undo to an outcome, which is not yet masked. Also gives the record as it is shown.
/// If the record `may_be_old`, the undo of its creation would delete what the write did not make.
pub async fn of(
    mut outcome: Outcome,
    asked: &Asked<'_>,
    after: &Reading,
    comparison: &Comparison,
    may_be_old: bool,
    facts: &mut Facts<'_>,
) -> (Delivery, Arc<Value>) {
    let state = asked.state;
    let (shown_before, shown_after) = (facts.shown(state.read, &asked.before.raw), facts.shown(state.read, &after.raw));
    if outcome.status == Status::Mismatch {
        let describe = |Mismatch { field, wanted }: &Mismatch| {
            let mut wanted = wanted.as_ref().unwrap_or(at(&shown_before, field)).clone();
            known::unmark(&mut wanted);
            details::Mismatch { field: dotted(field), wanted, found: at(&shown_after, field).clone() }
        };
        let fix = "Do not report success, and do not simply repeat the call. Tell the user what differs.";
        outcome.details.mismatches = comparison.mismatches.iter().map(describe).collect();
        outcome.details.fix = Some(fix.into());
    }
    let change = |path: &Vec<String>| Change {
        field: dotted(path),
        before: at(&shown_before, path).clone(),
        after: at(&shown_after, path).clone(),
    };
    outcome.details.changes = Some(comparison.changed.iter().map(change).collect());

    let undo = facts.tool.write.and_then(|write| write.undo.as_ref()).filter(|undo| match undo {
        _ if may_be_old => false,
        Undo::Restore => !after.known.is_null(),
        Undo::Call { .. } => comparison.took_effect(),
    });
    let sides = Sides { state, before: &asked.before.known, after: &after.known };
    let call = match undo {
        Some(undo) => undo::call(undo, &sides, facts).await.ok().flatten(),
        None => None,
    };
    outcome.details.undo = call.as_ref().map(UndoCall::shown);
    outcome.details.unchecked = comparison.unchecked.iter().map(ToString::to_string).collect();
    let shortfall = undo.filter(|_| call.is_some()).and_then(|undo| {
        let unrestored =
            undo::unrestored_argument(undo, asked, facts.tool).map(|name| format!("The undo does not restore {name}."));
        let moved = undo::moved_time(asked, &after.known).filter(|_| matches!(undo, Undo::Restore));
        unrestored.or(moved.map(|name| format!("The backend moved the time in {name}, and may move the undo's too.")))
    });
    if let Some(error) = shortfall {
        outcome = outcome.warn(&[Violation::new("undo_is_partial", error, "Tell the user if you undo this.")]);
    }
    let aftermath = match comparison.took_effect() && !state.creates {
        true => evidence::of_landing(state, comparison, &shown_before, facts),
        false => Aftermath::Nothing,
    };
    (Delivery { aftermath, undo: call.map(|call| (call.tool.name, call.kept)), ..outcome.into() }, shown_after)
}
