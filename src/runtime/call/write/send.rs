//! Sends a write, reads it back whatever the backend said, and gives the verdict that the evidence supports.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use toolspec_model::{Effect, Watch};
use tracing::Instrument;

use super::compare::{Asked, Comparison, Found};
use super::read_back::{self, ReadBack};
use super::wait::Progress;
use super::{Write, report, target, undo};
use crate::backend::{Failure, FailureKind, Purpose, Reply, Request, headers_as_value, trace};
use crate::call::facts::pages;
use crate::call::guard::{DO_NOT_REPEAT, Delivery};
use crate::contract::expression::Source;
use crate::contract::{Expect, State, Verification};
use crate::ledger::store::doubts::Aftermath;
use crate::value::known::{self, Cause, Masks};
use crate::value::outcome::{Outcome, Status, Violation};
use crate::value::shape::Shape;

/// A backend that accepted a write and has not made it by then is taken to have dropped it.
const DOUBT_AFTER_ACCEPTANCE: Duration = Duration::from_secs(600);

/// What the backend said to a write.
#[derive(Clone, Copy, PartialEq)]
enum Said {
    Done,
    /// HTTP 202.
    Later,
    No,
    Unclear,
}

struct Attempt {
    answer: Result<Reply, Failure>,
    /// `None` if there is no state to read, or nothing was sent.
    read_back: Option<ReadBack>,
    rotated: Vec<Violation>,
}

/// A write whose job is still running.
pub struct Job {
    answer: Result<Reply, Failure>,
    rotated: Vec<Violation>,
    pub sent_at: Instant,
}

/// `found` is `None` if the target could not be read.
fn verdict(said: Said, found: Option<Found>) -> Status {
    match (said, found) {
        (_, Some(Found::AsAsked)) | (Said::Done | Said::Later, Some(Found::AlreadyAsAsked)) => Status::Verified,
        (_, Some(Found::OtherwiseChanged)) | (Said::Done, Some(Found::Unchanged)) => Status::Mismatch,
        (Said::Done | Said::Later, _) => Status::Unverified,
        (Said::No, _) => Status::Failed,
        (Said::Unclear, _) => Status::Unknown,
    }
}

/// Returns `Some` if the write may still take effect. The inner value is how long the doubt lasts, if it expires.
fn doubt(said: Said, read_back: Option<&ReadBack>) -> Option<Option<Duration>> {
    let may_still_land = match (said, read_back) {
        (Said::No, _) => false,
        (Said::Later, Some(Ok((_, comparison)))) => {
            comparison.has_unmet_goals || comparison.found == Found::NotComparable
        }
        (Said::Done, Some(Ok((_, comparison)))) => comparison.has_unmet_goals && !comparison.took_effect(),
        (Said::Unclear, Some(Ok((_, comparison)))) => {
            !comparison.took_effect() || comparison.found == Found::NotComparable
        }
        (Said::Done, None) => false,
        (_, Some(Err(_)) | None) => true,
    };
    may_still_land.then_some((said != Said::Unclear).then_some(DOUBT_AFTER_ACCEPTANCE))
}

impl Write<'_> {
    pub(super) async fn send_and_read_back(&mut self, request: &Request) -> Delivery {
        if self.state.is_none_or(|state| state.creates) {
            self.facts.backend.distrust_idle_token();
        }
        let mut attempt = self.attempt(request).await;
        if self.was_turned_away_for_its_token(&attempt) {
            attempt = self.attempt(request).await;
        }
        let said = match &attempt.answer {
            Ok(reply) if reply.is_queued => Said::Later,
            Ok(_) => Said::Done,
            Err(_) if self.was_turned_away_for_its_token(&attempt) => Said::No,
            Err(failure) if matches!(failure.kind, FailureKind::Refused | FailureKind::Unsent) => Said::No,
            Err(_) => Said::Unclear,
        };
        let is_seen = matches!(&attempt.read_back, Some(Ok((_, comparison))) if comparison.took_effect());
        let has_started = matches!(said, Said::Done | Said::Later) || is_seen;
        let Some(read_back) = attempt.read_back.take_if(|_| has_started && self.spec.wait.is_some()) else {
            return self.judge(said, attempt, Progress::Done).await;
        };
        let job = Job { answer: attempt.answer, rotated: attempt.rotated, sent_at: Instant::now() };
        let progress = self.progress_of(&job, &read_back).await;
        let delivery = self.judge_job(&job, read_back, progress).await;
        self.job = Some(job).filter(|_| progress == Progress::Running);
        delivery
    }

    pub(super) async fn judge_job(&mut self, job: &Job, read_back: ReadBack, progress: Progress) -> Delivery {
        // However the backend put it, a job that runs is still to come, and one that has ended is not.
        let said = if progress == Progress::Running { Said::Later } else { Said::Done };
        let attempt = Attempt { answer: job.answer.clone(), read_back: Some(read_back), rotated: job.rotated.clone() };
        self.judge(said, attempt, progress).await
    }

    /// While a job runs, any field may change by itself.
    pub(super) fn watch(&self, state: &State) -> Watch {
        if self.spec.wait.is_some() { Watch::Erasure } else { state.watch }
    }

    async fn attempt(&mut self, request: &Request) -> Attempt {
        let mut answer = self.facts.backend.send(request, Purpose::Write, &self.facts.secrets).await;
        self.note_precondition(answer.as_mut().err());
        let trouble = answer.as_ref().err().map(|failure| failure.kind);
        if let Ok(reply) = &answer {
            let (shape, reach) = (self.facts.tool.returns.unwrap_or(&Shape::Json), self.facts.tool.returns_personal);
            self.facts.personal.note_declared_personal(shape, reach, &reply.data);
            let masks = Masks { has_bad_bytes: reply.has_bad_bytes, ..self.facts.masks() };
            let (returns, data, headers) = (self.facts.tool.returns, reply.data.clone(), reply.headers.clone());
            self.facts.scope.set_on_demand(Source::Reply, move || match pages::parse(&data) {
                Ok(data) => known::of(data, returns, masks),
                Err(_) => known::mark(Cause::Withheld, "the reply, which is too large or too deep,", Value::Null),
            });
            self.facts.scope.set_on_demand(Source::ReplyHeaders, move || headers_as_value(&headers));
        }
        let may_have_landed = !matches!(trouble, Some(FailureKind::Refused | FailureKind::Unsent));
        if may_have_landed {
            self.facts.backend.note_secrets_sent(&self.arguments.secrets);
        }
        let is_certain = answer.as_ref().is_ok_and(|reply| !reply.is_queued);
        let rotated = if may_have_landed { self.rotate(is_certain).await } else { Vec::new() };
        // After a 412 the target differs through another's write, which says nothing of ours.
        let is_untouched = trouble == Some(FailureKind::Unsent) || self.conditions.was_overtaken;
        let Some(state) = self.state.filter(|_| !is_untouched) else {
            return Attempt { answer, read_back: None, rotated };
        };
        self.settle_namesake(state).await;
        let asked = Asked { state, sent: &self.sent, before: &self.before, watch: self.watch(state) };
        let is_followed = answer.is_ok() && self.spec.wait.is_some();
        let patience = if may_have_landed && !is_followed { state.settle } else { Duration::ZERO };
        let read_back = read_back::until_settled(&asked, answer.is_ok(), patience, &mut self.facts);
        let read_back = read_back.instrument(trace::stage("read-back")).await;
        Attempt { answer, read_back: Some(read_back), rotated }
    }

    /// "The token has expired" is believed only if the state shows that the write was not made.
    fn was_turned_away_for_its_token(&self, attempt: &Attempt) -> bool {
        let (Err(Failure { kind: FailureKind::Expired, .. }), Some(Ok((_, comparison)))) =
            (&attempt.answer, &attempt.read_back)
        else {
            return false;
        };
        comparison.found == Found::Unchanged
            || comparison.found == Found::AlreadyAsAsked && self.facts.tool.effect == Effect::Reversible
    }

    /// `progress` is that of the job, and `Done` for a write that starts none.
    async fn judge(&mut self, said: Said, attempt: Attempt, progress: Progress) -> Delivery {
        let Attempt { answer, read_back, rotated } = attempt;
        let comparison = read_back.as_ref().and_then(|read_back| read_back.as_ref().ok());
        let status = match progress {
            Progress::Running => Status::Pending,
            Progress::Failed => Status::Failed,
            Progress::Done => verdict(said, comparison.map(|(_, comparison)| comparison.found)),
        };
        let mut warnings = self.warnings.clone();
        let (mut outcome, reply) = match answer {
            Ok(reply) => (Outcome::new(status), Some(reply)),
            Err(failure) if failure.kind == FailureKind::Unsent => {
                return Outcome::from(failure).masked(&self.facts.masker_for_results()).into();
            }
            Err(failure) if status == Status::Verified || progress != Progress::Done => {
                let error = format!("The write took effect, although the backend did not say so. {}", failure.error);
                warnings.push(Violation::new("backend_error", error, "Do not repeat the call."));
                (Outcome::new(status), None)
            }
            Err(failure) => (self.explain(failure, status), None),
        };
        if status == Status::Unverified {
            outcome.details.reason = Some(self.why_unverified(read_back.as_ref()));
            let unchecked = comparison.iter().flat_map(|(_, comparison)| &comparison.unchecked);
            outcome.details.unchecked = unchecked.map(ToString::to_string).collect();
            if comparison.is_some_and(|(_, comparison)| self.is_inert(comparison)) {
                outcome.details.changes = Some(Vec::new());
            }
        }
        if progress != Progress::Done {
            self.describe_job(&mut outcome, read_back.as_ref()).await;
        }
        let may_be_old = match comparison.zip(self.state) {
            Some(((after, _), state)) if self.namesake.is_some() => Box::pin(self.may_be_old(state, after)).await,
            _ => false,
        };
        if may_be_old {
            let how_sure = if self.before.known.is_null() { "may have " } else { "" };
            let error = format!("A record with this id {how_sure}existed before the call, so there is no undo.");
            warnings.push(Violation::new("not_new", error, "Do not say that the record is new."));
        }
        let shows_changes = matches!(status, Status::Verified | Status::Mismatch) || progress != Progress::Done;
        let mut delivery = match (comparison, self.state) {
            (Some((after, comparison)), Some(state)) if shows_changes => {
                let asked = Asked { state, sent: &self.sent, before: &self.before, watch: self.watch(state) };
                let (delivery, after) =
                    report::of(outcome, &asked, after, comparison, may_be_old, &mut self.facts).await;
                self.receipt.after = after;
                delivery
            }
            _ => outcome.into(),
        };
        delivery.record = target::of_key(self.call, self.facts.tool, &self.before.known);
        let has_ended = self.spec.wait.is_some() && said == Said::Done && progress != Progress::Running;
        let doubt = doubt(said, read_back.as_ref()).filter(|_| !has_ended);
        self.receipt.is_in_doubt = doubt.is_some();
        if let Some(life) = doubt {
            delivery.aftermath = Aftermath::Doubt(life);
            if status != Status::Unknown {
                let error =
                    "The write may still take effect. Until a read shows it, any write on this target asks a person.";
                warnings.push(Violation::new("in_doubt", error, "Do not repeat the call. Read the target later."));
            }
        }
        if said != Said::No {
            warnings.extend(rotated);
        }
        delivery.outcome = delivery.outcome.warn(&warnings);
        delivery.outcome.details.location = reply.as_ref().and_then(|reply| self.facts.location_in(reply));
        if let Some(reply) = reply.filter(|reply| reply.data != "null") {
            delivery.outcome = self.facts.with_reply(delivery.outcome, reply, false);
        }
        delivery.outcome = delivery.outcome.masked(&self.facts.masker_for_results());
        delivery
    }

    /// Whether the state was as asked already, and all that was not compared is like a reason or a note.
    fn is_inert(&self, comparison: &Comparison) -> bool {
        let (Some(state), Some(undo)) = (self.state, &self.spec.undo) else { return false };
        let asked = self.asked(state);
        comparison.found == Found::NotComparable
            && !matches!(state.expect, Expect::Replied)
            && comparison.unchecked.len() == asked.unchecked().count()
            && undo::unrestored_argument(undo, &asked, self.facts.tool).is_none()
    }

    fn why_unverified(&self, read_back: Option<&ReadBack>) -> String {
        match (read_back, &self.spec.verification) {
            (_, Verification::Impossible(reason)) => (*reason).into(),
            (Some(Ok((_, comparison))), _) if comparison.found == Found::Unchanged => {
                "The backend has queued the write (HTTP 202), and the target does not show it yet.".into()
            }
            (Some(Err(gap)), _) => gap.describe("The target"),
            _ if self.state.is_some_and(|state| matches!(state.expect, Expect::Replied)) => {
                "The target shows no change that the reply reports.".into()
            }
            _ => "Nothing that the call would change can be read back.".into(),
        }
    }

    fn explain(&self, mut failure: Failure, status: Status) -> Outcome {
        if status == Status::Unknown {
            if failure.kind == FailureKind::Expired {
                failure.error += " The token had expired, but nothing shows that the write was not made first.";
            }
            let how = self.state.map(|state| format!(" {} shows the target.", state.read.tool.name));
            failure.fix = format!("{DO_NOT_REPEAT}{}", how.unwrap_or_default());
        }
        failure.into_outcome(status)
    }

    /// Applies the new values of the settings that the write changes, such as a password. Returns a warning for each.
    async fn rotate(&mut self, certain: bool) -> Vec<Violation> {
        let (mut changes, mut warnings, mut certain) = (Vec::new(), Vec::new(), certain);
        for rotation in self.spec.rotates {
            let applies = self.facts.evaluate(rotation.when).await.ok();
            if applies != Some(false)
                && let Ok(value) = self.facts.evaluate(rotation.value).await
            {
                certain &= applies.is_some();
                let (setting, how_sure) = (rotation.setting, if certain { "has" } else { "may have" });
                let error =
                    format!("{setting} {how_sure} changed. This process keeps the new value, but only in memory.");
                let fix = format!("Tell the user to update {setting} before the next start.");
                warnings.push(Violation::new("rotated", error, fix));
                changes.push((setting, value));
            }
        }
        if !changes.is_empty() {
            self.facts.backend.rotate(&changes, certain).await;
        }
        warnings
    }
}
