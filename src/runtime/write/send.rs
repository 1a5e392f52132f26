//! Sends a write once, reads it back whatever the backend said, and reports what is so.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Write;
use super::compare::{self, Comparison, Found, verdict};
use super::undo::{self, Sides};
use crate::runtime::api::{State, Undo, Verification};
use crate::runtime::backend::{Failure, Kind, Purpose, Request};
use crate::runtime::facts::Gap;
use crate::runtime::guard::DO_NOT_REPEAT;
use crate::runtime::outcome::{Outcome, Status, Violation};
use crate::runtime::scope::Source;

const SETTLE_POLL: Duration = Duration::from_millis(150);

impl Write<'_> {
    pub(super) async fn send_and_read_back(&mut self, request: &Request) -> Outcome {
        let (reply, failure) = match self.facts.backend.send(request, Purpose::Write, &self.facts.secrets).await {
            Ok(reply) => (Some(reply), None),
            Err(failure) if failure.kind == Kind::Unsent => return failure.into(),
            // Such a code may follow the commit, and without the reply's id there is nothing to read back.
            Err(failure) if failure.has_server_error_code() && self.state.is_some_and(|state| state.creates) => {
                (None, Some(Failure { kind: Kind::Unclear, ..failure }))
            }
            Err(failure) => (None, Some(failure)),
        };
        let trouble = failure.as_ref().map(|failure| failure.kind);
        if let Some(reply) = &reply {
            self.facts.scope.set(Source::Reply, serde_json::from_str(&reply.data).unwrap_or_default());
        }
        if trouble != Some(Kind::Refused) {
            self.rotate(trouble.is_none()).await;
        }

        let reading = match &self.spec.verification {
            Verification::ReadBack(state) => {
                self.settled(state, trouble).await.map_err(|gap| gap.describe("The target"))
            }
            Verification::Impossible(reason) => Err((*reason).into()),
        };
        let status = verdict(trouble, reading.as_ref().map_or(Found::NotReadable, |(_, comparison)| comparison.found));
        let mut outcome = match failure {
            Some(failure) => self.explain(failure, status),
            None => Outcome::new(status),
        };
        match (reading, self.state) {
            (Ok((after, comparison)), Some(state)) if matches!(status, Status::Verified | Status::Mismatch) => {
                outcome = self.report(outcome, state, &after, &comparison).await;
            }
            (reading, _) if status == Status::Unverified => {
                outcome = outcome
                    .with("reason", reading.err().unwrap_or("None of the arguments given can be read back.".into()));
            }
            _ => {}
        }
        outcome = outcome.warn(&self.warnings);
        match reply.filter(|reply| reply.data != "null") {
            Some(reply) => self.facts.with_reply(outcome, reply),
            None => outcome,
        }
    }

    /// Reads until the state is as asked, for as long as the spec says that the backend may lag.
    async fn settled(&mut self, state: &'static State, trouble: Option<Kind>) -> Result<(Value, Comparison), Gap> {
        let patience = state.settle.filter(|_| trouble != Some(Kind::Refused)).unwrap_or_default();
        let start = Instant::now();
        loop {
            let reading = self.read_back(state, trouble.is_none()).await;
            let is_final = match &reading {
                Ok((_, comparison)) => {
                    matches!(comparison.found, Found::AsAsked | Found::AlreadyAsAsked | Found::NotReadable)
                }
                Err(gap) => matches!(gap, Gap::Unevaluable(_) | Gap::Invalid(_)),
            };
            if is_final || start.elapsed() >= patience {
                return reading;
            }
            tokio::time::sleep(SETTLE_POLL).await;
        }
    }

    async fn read_back(&mut self, state: &'static State, accepted: bool) -> Result<(Value, Comparison), Gap> {
        let mut addresses = vec![self.facts.entries(state.read.args).await?];
        if let Some(entries) = state.after {
            // After a rename that failed, the new name may well be another record's.
            addresses.insert(if accepted { 0 } else { 1 }, self.facts.entries(entries).await?);
            addresses.dedup();
        }
        let mut found = Err(Gap::Missing);
        for address in addresses {
            if matches!(found, Err(Gap::Missing | Gap::Moved(_))) {
                found = self.facts.fetch(&state.read, address).await;
            }
        }
        let after = found.or_else(|gap| if matches!(gap, Gap::Missing) { Ok(Value::Null) } else { Err(gap) })?;
        self.facts.scope.set(Source::After, after.clone());
        let goals =
            compare::goals(state, &self.sent, &mut self.facts).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let comparison = compare::compare(state, &goals, &self.before, &after, &mut self.facts).await?;
        Ok((after, comparison))
    }

    fn explain(&mut self, failure: Failure, status: Status) -> Outcome {
        match status {
            Status::Verified => {
                let error = format!("The write took effect, although the backend did not say so. {}", failure.error);
                self.warnings.push(Violation::new("backend_error", error, "Do not repeat the call."));
                Outcome::new(status)
            }
            Status::Unknown => {
                let how =
                    self.state.map(|state| format!(" {} shows the target.", state.read.tool.name)).unwrap_or_default();
                Failure { fix: format!("{DO_NOT_REPEAT}{how}"), ..failure }.into_outcome(status)
            }
            _ => failure.into_outcome(status),
        }
    }

    async fn report(
        &mut self,
        mut outcome: Outcome,
        state: &'static State,
        after: &Value,
        comparison: &Comparison,
    ) -> Outcome {
        let (shown_before, shown_after) =
            (self.facts.shown(&state.read, &self.before), self.facts.shown(&state.read, after));
        if outcome.status == Status::Mismatch {
            let fix = "Do not report success, and do not simply repeat the call. Tell the user what differs.";
            outcome = outcome
                .with("mismatches", comparison.describe_mismatches(&shown_before, &shown_after))
                .with("fix", fix);
        }
        let changes = serde_json::to_value(comparison.changes(&shown_before, &shown_after)).unwrap_or_default();
        outcome.fields.insert("changes".into(), changes);
        let unchecked: Vec<_> = state.unchecked.iter().filter(|name| self.sent.contains_key(**name)).collect();
        let undo = self.spec.undo.as_ref().filter(|undo| comparison.took_effect || matches!(undo, Undo::Restore));
        let sides = Sides { state, before: &self.before, after };
        let undo = match undo.filter(|undo| !(after.is_null() && matches!(undo, Undo::Restore))) {
            Some(undo) => undo::call(undo, &sides, &mut self.facts).await.ok().flatten(),
            None => None,
        };
        outcome.with("undo", undo).with("unchecked", unchecked)
    }

    async fn rotate(&mut self, certain: bool) {
        let mut changes = Vec::new();
        for rotation in self.spec.rotates {
            if rotation.when.is_none_or(|when| when(&self.facts.scope) == Ok(true))
                && let Ok(value) = self.facts.evaluate(rotation.value).await
            {
                let (setting, how_sure) = (rotation.setting, if certain { "has" } else { "may have" });
                let error =
                    format!("{setting} {how_sure} changed. This process keeps the new value, but only in memory.");
                self.warnings.push(Violation::new(
                    "rotated",
                    error,
                    format!("Tell the user to update {setting} before the next start."),
                ));
                changes.push((setting, value));
            }
        }
        if !changes.is_empty() {
            self.facts.backend.rotate(&changes, certain).await;
        }
    }
}
