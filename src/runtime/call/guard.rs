//! The order of every write, from the spec or a mounted server: lease the target, read it, ask a person, record the
//! intent, send, and record the outcome. A change set takes this way as a whole, and then each of its steps does.

use serde_json::Value;
use tracing::Instrument;

use super::approval::Consent;
use super::budget::Budget;
use super::facts::history::HistoryReader;
use super::mandate::Mandate;
use super::past::Past;
use super::{Call, Stop};
use crate::backend::trace;
use crate::ledger::basis::Basis;
use crate::ledger::life::{RequestKind, Stage};
use crate::ledger::question::Question;
use crate::ledger::store::Approver;
use crate::ledger::store::audit::{Entry, Subject};
use crate::ledger::store::doubts::Aftermath;
use crate::ledger::store::leases::{Lease, release};
use crate::ledger::store::past::Recall;
use crate::ledger::store::requests::Request;
use crate::ledger::store::writes::{Ending, Intent};
use crate::value::canonical::digest;
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Status, Violation};
use crate::value::text::excerpt;

/// The audit log keeps the verdict and the undo whole, and this much of the reply.
const RECORDED_DATA_BYTES: usize = 4000;
/// The most questions in one call. If the target changes after each of these approvals, asking again is pointless.
const MAX_QUESTIONS: usize = 3;
/// The most target names in one call. Past this, the backend must be returning a different id on each read.
const MAX_TARGETS: usize = 12;
/// How often a write starts over because another program got in first.
const MAX_RESTARTS: usize = 3;

pub trait Write: Send {
    /// What its row in the audit log is called.
    const EVENT: &'static str = "write";

    /// Reads the target, and returns the target names derived from the record itself.
    fn look(&mut self, past: &Past) -> impl Future<Output = Result<Vec<String>, Outcome>> + Send;
    /// Applies the rules to what `look` found. Both run again after a yes, since the state may have changed.
    fn prepare(&mut self, past: &Past) -> impl Future<Output = Result<Plan, Outcome>> + Send;
    /// Sends what `prepare` last made, and says how that ended.
    fn send(&mut self, recorded: Recorded) -> impl Future<Output = Delivery> + Send;
    /// Waits for the job that a `pending` write has started, with no lease held.
    fn follow(&mut self) -> impl Future<Output = Option<Delivery>> + Send {
        async { None }
    }
    /// Whether the backend refused the last `send` because the target had changed since `look`.
    fn was_overtaken(&self) -> bool {
        false
    }
    /// The one that `prepare` last chose. Empty if the write has none.
    fn idempotency_key(&self) -> &str {
        ""
    }
    /// Masks the secrets in a result.
    fn masker(&self) -> Masker;
    /// Masks the personal data in a result.
    fn personal(&self) -> Masker;
}

#[derive(Default)]
pub struct Plan {
    pub needs_yes: bool,
    /// Present if the write needs approval, or is a step of a set that a person is shown.
    pub question: Option<Question>,
    /// Whether the question has a warning that the client's own prompt would not show.
    pub needs_person: bool,
    pub basis: Basis,
    /// What a later read needs to tell whether the write took effect. Empty if no read can tell.
    pub evidence: String,
    /// The target as the question shows it.
    pub target: Value,
    pub can_undo: bool,
}

/// A write whose intent is in the audit log.
pub struct Recorded {
    pub id: i64,
    pub approver: Option<Approver>,
}

pub struct Delivery {
    /// The outcome, with secrets masked.
    pub outcome: Outcome,
    pub aftermath: Aftermath,
    /// The tool and the arguments of its undo, as the audit log would show them.
    pub undo: Option<(&'static str, Value)>,
    /// The target name of the record that the write changed, if the spec identifies one.
    pub record: Option<String>,
}

impl From<Outcome> for Delivery {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, aftermath: Aftermath::Nothing, undo: None, record: None }
    }
}

/// What a write acts on, as far as its arguments tell.
pub struct Targets {
    /// Each of these names is leased, and is in doubt while the write may still take effect.
    pub names: Vec<String>,
    /// The target's single name in format 1 of the store. Doubts recorded in that format are found under this name.
    pub in_format_1: String,
    /// False if the record cannot be identified, so that all calls of the tool count as one target.
    pub is_one_record: bool,
}

impl Targets {
    /// `names` are those that the target is known to have by now.
    pub fn recall<'a>(&'a self, subject: &'a Subject, names: &'a [String]) -> Recall<'a> {
        Recall {
            digest: &subject.digest,
            targets: names.iter().chain([&self.in_format_1]).map(String::as_str).collect(),
        }
    }
}

pub struct Guard<'a> {
    pub call: &'a Call,
    pub history: &'a HistoryReader<'a>,
    pub subject: Subject,
    pub targets: Targets,
    /// All the arguments as text if any of them is secret or personal. Otherwise empty.
    pub secrets: String,
    /// Masks the secret and personal arguments.
    pub masker: Masker,
    /// For a step of a change set, which never asks by itself.
    pub mandate: Option<&'a Mandate<'a>>,
}

enum Turn {
    /// With the id of its row in the audit log.
    Sent(i64, Outcome),
    /// The approval is spent, and this is how its write ended.
    Replayed(Outcome),
    MustAsk {
        request: Box<Request>,
        needs_person: bool,
    },
    /// The record that was read has further target names. Lease those too, and read it again.
    Widen(Vec<String>),
    /// Start over, because a doubt has just ended, or the lease or the approval ran out at the last moment.
    Again,
}

impl Guard<'_> {
    pub async fn run(&self, write: &mut impl Write) -> Stop {
        match self.until_sent(write).await {
            Ok(outcome) => Stop::Done(outcome),
            Err(Stop::Done(outcome)) => {
                let asked = match outcome.status {
                    Status::Declined => self.consent(false).as_last_asked().await,
                    _ => None,
                };
                let subject = asked.as_ref().unwrap_or(&self.subject);
                Stop::Done(self.call.turn_down(subject, outcome.masked(&write.masker()), &write.personal()).await)
            }
            Err(question) => question,
        }
    }

    fn consent(&self, needs_person: bool) -> Consent<'_> {
        let Self { call, subject, secrets, masker, .. } = self;
        Consent { call, kind: RequestKind::Write, subject, secrets, masker, needs_person }
    }

    async fn until_sent(&self, write: &mut impl Write) -> Result<Outcome, Stop> {
        let (mut yes, mut questions, mut restarts) = (self.consent(true).returned().await?, 0, 0);
        let mut names = self.targets.names.clone();
        loop {
            let (mut leases, history) = self.call.lease_all(&mut names, &self.subject, &self.targets).await?;
            let past = Past::of(self.call, &self.subject, history, yes.is_some());
            let turn = self.take_turn(write, past, &names, &mut leases, yes.as_deref()).await;
            release(self.history.take_leases()).await;
            release(leases).await;
            let (stop, open) = match turn {
                // The yes was for a state that is gone. A step of a set cannot ask again, and fails.
                Ok(Turn::Sent(..)) if write.was_overtaken() && self.mandate.is_none() && restarts < MAX_RESTARTS => {
                    (yes, restarts) = (None, restarts + 1);
                    continue;
                }
                Ok(Turn::Sent(id, outcome)) => match write.follow().await {
                    Some(delivery) => return Ok(self.record(id, delivery, &write.personal(), &mut Vec::new()).await),
                    None => return Ok(outcome),
                },
                Ok(Turn::Replayed(outcome)) => return Ok(outcome),
                Ok(Turn::Again) => continue,
                Ok(Turn::Widen(more)) if names.len() < MAX_TARGETS => {
                    names.extend(more);
                    continue;
                }
                Ok(Turn::Widen(_)) => (nameless().into(), yes),
                Ok(Turn::MustAsk { request, needs_person }) if questions < MAX_QUESTIONS => {
                    yes = Some(self.consent(needs_person).ask(*request).instrument(trace::stage("question")).await?);
                    questions += 1;
                    continue;
                }
                Ok(Turn::MustAsk { request, .. }) => (restless().into(), Some(request.id)),
                Err(stop) => (stop, yes),
            };
            // An approval is valid only for this attempt, so withdraw it. If the store is down, it expires anyway.
            if let Some(id) = open {
                let _ = self.consent(false).withdraw(&id).await;
            }
            return Err(stop);
        }
    }

    async fn take_turn<W: Write>(
        &self,
        write: &mut W,
        mut past: Past,
        names: &[String],
        leases: &mut Vec<Lease>,
        held: Option<&str>,
    ) -> Result<Turn, Stop> {
        let call = self.call;
        if let Some(recorded) = self.recorded_outcome(held).await? {
            return Ok(Turn::Replayed(recorded));
        }
        // A grant may have been revoked while the question was open.
        call.pass_gate(&self.subject.tool).await?;
        if let Some(mandate) = self.mandate {
            mandate.add_to(&mut past);
        }
        let planned = tokio::select! {
            planned = self.plan(write, names, &past) => planned,
            () = call.abandoned() => Err(abandoned()),
        };
        if let Some(violation) = planned.as_ref().err().and_then(|refusal| refusal.details.violations.first()) {
            let masker = write.masker().with(&write.personal());
            self.consent(false).forfeit(&masker.text(&violation.error)).await?;
        }
        let mut plan = match planned? {
            Ok(plan) => plan,
            Err(turn) => return Ok(turn),
        };

        let subject = &self.subject.masked(&write.personal());
        let (yes, approver) = match self.mandate {
            Some(mandate) => (None, mandate.approver_of(&plan, &past)?),
            None => match self.approval(&mut plan, &past, subject, held).await? {
                Ok(yes) => (yes.clone(), yes.and_then(|yes| yes.approver())),
                Err(turn) => return Ok(turn),
            },
        };
        if call.is_abandoned() {
            return Err(abandoned().into());
        }

        let mut actor = call.actor.clone();
        if let Some(undone) = past.undone.as_ref().filter(|_| self.mandate.is_none()) {
            actor.ties.undoes = undone.id;
        }
        let status = Status::Unknown.name();
        let history_leases = self.history.take_leases();
        let intent = Intent {
            entry: Entry { event: W::EVENT, status, actor: &actor, subject, approver: approver.as_ref(), detail: "" },
            leases,
            history_leases: &history_leases,
            approval: yes.as_ref(),
            evidence: &plan.evidence,
            idempotency_key: write.idempotency_key(),
            account: call.caller.account(),
            passes: past.passed(approver.as_ref()),
        };
        let recorded = call.pipeline.store.record_intent(&intent).await;
        match recorded {
            Ok(Some(_)) => drop(history_leases),
            _ => release(history_leases).await,
        }
        let Some(id) = recorded? else { return Ok(Turn::Again) };
        let mut delivery = write.send(Recorded { id, approver }).instrument(trace::stage("write")).await;
        delivery.outcome = delivery.outcome.warn(yes.and_then(|yes| yes.why_asked_again()).as_slice());
        Ok(Turn::Sent(id, self.record(id, delivery, &write.personal(), leases).await))
    }

    /// Reads the target and prepares the write. An inner `Err` means that this turn ended before a plan was made.
    async fn plan(
        &self,
        write: &mut impl Write,
        leased: &[String],
        past: &Past,
    ) -> Result<Result<Plan, Turn>, Outcome> {
        if past.recheck(self.call).await? {
            return Ok(Err(Turn::Again));
        }
        let mut names = write.look(past).instrument(trace::stage("state")).await?;
        names.retain(|name| !leased.contains(name));
        if !names.is_empty() {
            return Ok(Err(Turn::Widen(names)));
        }
        Ok(Ok(write.prepare(past).instrument(trace::stage("rules")).await?))
    }

    /// The approval that the plan needs, if it needs one. An inner `Err` means that a person must be asked first.
    async fn approval(
        &self,
        plan: &mut Plan,
        past: &Past,
        subject: &Subject,
        held: Option<&str>,
    ) -> Result<Result<Option<Request>, Turn>, Stop> {
        let Some(mut question) = plan.question.take() else { return Ok(Ok(None)) };
        let needs_person = plan.needs_person || past.needs_person(&self.targets);
        let consent = Consent { subject, ..self.consent(needs_person) };
        past.add_to(&mut plan.basis);
        if let Some(yes) = consent.standing(held, &plan.basis).await? {
            return Ok(Ok(Some(yes)));
        }
        let earlier = consent.earlier().await?;
        let is_asked_again = earlier.as_ref().is_some_and(|request| request.stage() == Stage::Superseded);
        past.warn(&mut question, !self.secrets.is_empty(), is_asked_again);
        let request = consent.open(question, std::mem::take(&mut plan.basis), earlier.as_ref()).await?.into();
        Ok(Err(Turn::MustAsk { request, needs_person }))
    }

    /// The same commit frees `leases`. If it fails, they stay for the caller to release.
    async fn record(&self, id: i64, delivery: Delivery, personal: &Masker, leases: &mut Vec<Lease>) -> Outcome {
        let (call, pipeline) = (self.call, &self.call.pipeline);
        let (mut outcome, record) = (delivery.outcome.clone(), delivery.record.clone());
        let ending = delivery.ending(&call.actor.backend, personal);
        let changes = outcome.details.changes.as_deref().unwrap_or_default();
        let changed = record.as_deref().filter(|_| !changes.is_empty());
        let recorded = pipeline.store.record_ending(id, &ending, leases, changed).await;
        if matches!(ending.aftermath, Aftermath::Doubt(_)) {
            pipeline.watchlist.outdate();
        }
        if let Some((record, requests)) = changed.zip(recorded.as_ref().ok())
            && let Err(error) = call.supersede(requests, &self.subject.tool, record, changes, personal).await
        {
            // A warning is enough, because each request's basis is checked again before its write is sent.
            tracing::warn!("the requests that write {id} overtook are not marked: {error}");
        }
        if call.caller.rights.hides_personal {
            outcome = outcome.without_personal(personal);
        }
        let Err(error) = recorded else {
            leases.clear();
            return outcome;
        };
        tracing::error!("the outcome of write {id} was not recorded: {error}");
        let error = format!("The audit log may show this write as unknown, because {error}.");
        outcome.warn(&[Violation::new("audit", error, "Tell the user. The status here is the true one.")])
    }

    /// Returns the stored outcome if this approval is already spent. A client that lost a result and repeats the call
    /// must get that result, and not cause a second write.
    async fn recorded_outcome(&self, yes: Option<&str>) -> Result<Option<Outcome>, Stop> {
        let store = &self.call.pipeline.store;
        let Some(id) = yes else { return Ok(None) };
        let Some(spent) = store.request(id).await?.filter(|request| request.stage() == Stage::Spent) else {
            return Ok(None);
        };
        let recorded = store.recorded(spent.write).await?.and_then(|(_, result)| Outcome::from_text(&result));
        let error = "This call was sent, but the server stopped before it learnt the outcome.";
        let recorded = recorded.unwrap_or_else(|| Outcome::error(Status::Unknown, error, DO_NOT_REPEAT));
        // The hash of the secrets has been erased, so we cannot tell whether this call has the same secrets.
        let error = "Nothing was sent now. This is the result of the earlier call, with the secrets given then.";
        let caveat =
            (!self.secrets.is_empty()).then(|| Violation::new("replayed", error, "For other values, call afresh."));
        Ok(Some(recorded.warn(caveat.as_slice())))
    }
}

impl Delivery {
    /// The form of this delivery that goes into the audit log.
    pub fn ending(self, backend: &str, personal: &Masker) -> Ending {
        let Self { outcome, aftermath, undo, .. } = self;
        let mut kept = outcome.without_personal(personal);
        kept.data = kept.data.map(|data| Budget::new(RECORDED_DATA_BYTES).excerpt(&data));
        let undo = undo.map(|(tool, arguments)| digest(backend, tool, &arguments)).unwrap_or_default();
        Ending { status: kept.status, detail: kept.into_text(), undo, aftermath }
    }
}

pub const DO_NOT_REPEAT: &str = "Do not repeat the call: it may have taken effect. Check first, and tell the user.";

/// Refuses an argument that repeats a secret. It would be masked, and the person would approve what they cannot see.
pub fn repeated_secret(shown: &Value, secrets: &Masker) -> Option<Violation> {
    let (name, _) = shown.as_object()?.iter().find(|(_, value)| secrets.finds(value))?;
    let error = format!("{} holds the value of a secret argument.", excerpt(name, 80));
    Some(Violation::new("secret", error, "A secret must not appear in any other argument.").of(name))
}

fn restless() -> Outcome {
    let error = format!("Nothing was sent: the target changed again after each of {MAX_QUESTIONS} approvals.");
    Outcome::error(
        Status::Failed,
        error,
        "Tell the user. A field that changes by itself belongs under `volatile` in the spec.",
    )
}

fn nameless() -> Outcome {
    let error = "Nothing was sent: the target had another id each time that it was read.";
    Outcome::error(Status::Failed, error, "Ask a person to name the field that identifies it with `key` in the spec.")
}

pub fn abandoned() -> Outcome {
    Outcome::error(
        Status::Declined,
        "Nothing was sent: the call was cancelled first.",
        "Call again if it is still wanted.",
    )
}
