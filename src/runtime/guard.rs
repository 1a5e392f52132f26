//! The order of every write, ours or a mounted server's: lease, look, ask, record, send, record.

use serde_json::Value;

use super::approval::words::fill;
use super::approval::{Consent, Question};
use super::budget::Budget;
use super::call::{Call, Stop};
use super::mask::Masker;
use super::outcome::{Outcome, Status, Violation};
use super::store::audit::{Entry, History, Sent, Subject, format_time};
use super::store::leases::Lease;
use super::store::now;
use super::store::requests::{Kind, Request, Stage};
use super::text::excerpt;

/// The audit log keeps the verdict and the undo whole, and this much of the reply.
const RECORDED_DATA_BYTES: usize = 4000;
const LATELY_MS: i64 = 24 * 3600 * 1000;
/// A target that has moved again after this many yeses will not hold still for another.
const MAX_QUESTIONS: usize = 3;

pub trait Write: Send {
    /// Reads what the write depends on and applies the rules. It runs again after a yes, since the state may have moved.
    fn prepare(&mut self, must_ask: bool) -> impl Future<Output = Result<Plan, Outcome>> + Send;
    /// Sends what `prepare` last made, once, and says how that ended.
    fn send(&mut self) -> impl Future<Output = Outcome> + Send;
    fn masker(&self) -> Masker;
}

pub struct Plan {
    /// If a person must say yes.
    pub question: Option<Question>,
    /// A digest of all that the yes would be about, besides the arguments.
    pub state: String,
}

pub struct Guard<'a> {
    pub call: &'a Call,
    pub subject: Subject,
    /// What the lease is on.
    pub target: String,
    /// The secret arguments as text, or nothing.
    pub secrets: String,
}

enum Turn {
    Sent(Outcome),
    MustAsk(Box<Request>),
    /// The lease or the approval ran out at the last moment.
    Again,
}

impl Guard<'_> {
    pub async fn run(&self, write: &mut impl Write) -> Stop {
        match self.until_sent(write).await {
            Ok(outcome) => Stop::Done(outcome),
            Err(Stop::Done(outcome)) => {
                let outcome = outcome.masked(&write.masker());
                self.call.note_refusal(&self.subject, &outcome).await;
                Stop::Done(outcome)
            }
            Err(question) => question,
        }
    }

    async fn until_sent(&self, write: &mut impl Write) -> Result<Outcome, Stop> {
        let consent = Consent { call: self.call, kind: Kind::Write, subject: &self.subject, secrets: &self.secrets };
        let (mut yes, mut questions) = (consent.returned().await?, 0);
        loop {
            let lease = self.call.lease(&self.target).await?;
            let turn = self.take_turn(write, &consent, &lease, yes.as_deref()).await;
            lease.release().await;
            let (stop, open) = match turn {
                Ok(Turn::Sent(outcome)) => return Ok(outcome),
                Ok(Turn::Again) => continue,
                Ok(Turn::MustAsk(request)) if questions < MAX_QUESTIONS => {
                    (yes, questions) = (Some(consent.ask(*request).await?), questions + 1);
                    continue;
                }
                Ok(Turn::MustAsk(request)) => (restless().into(), Some(request.id)),
                Err(stop) => (stop, yes),
            };
            // A yes is for this attempt. If the store is down, it runs out by itself.
            if let Some(id) = open {
                let _ = self.call.server.store.close_request(&id).await;
            }
            return Err(stop);
        }
    }

    async fn take_turn(
        &self,
        write: &mut impl Write,
        consent: &Consent<'_>,
        lease: &Lease,
        yes: Option<&str>,
    ) -> Result<Turn, Stop> {
        let (call, store) = (self.call, &self.call.server.store);
        if let Some(recorded) = self.recorded_outcome(yes).await? {
            return Ok(Turn::Sent(recorded));
        }
        // A grant may have been revoked while the question was open.
        call.pass_gate(&self.subject.tool).await.transpose()?;
        let history = store.history(&self.subject.digest, lease).await?;
        let plan = tokio::select! {
            plan = write.prepare(history.same_call.as_ref().is_some_and(Sent::is_unsettled)) => plan,
            () = call.abandoned() => Err(abandoned()),
        };
        if plan.as_ref().is_err_and(|refusal| refusal.status == Status::Invalid) {
            consent.forfeit().await?;
        }
        let Plan { question, state } = plan?;
        // A yes given before the same call went out is no yes to doing it twice, nor to acting on a state in doubt.
        let [same_call, in_doubt] =
            [&history.same_call, &history.in_doubt].map(|it| it.as_ref().map_or(0, |sent| sent.id));
        let state = format!("{state}/{same_call}/{in_doubt}");
        let approval = if question.is_some() || yes.is_some() { consent.standing(yes, &state).await? } else { None };
        if let Some(mut question) = question.filter(|_| approval.is_none()) {
            self.add_history(&mut question, &history, yes.is_some());
            return Ok(Turn::MustAsk(consent.open(question, &state).await?.into()));
        }
        if call.is_abandoned() {
            return Err(abandoned().into());
        }

        let approver = approval.as_ref().map(|approval| &approval.approver);
        let status = Status::Unknown.name();
        let intent = Entry { event: "write", status, actor: &call.actor, subject: &self.subject, approver, detail: "" };
        let Some(id) = store.record_intent(&intent, lease, approval.as_ref().map(|approval| &*approval.id)).await?
        else {
            return Ok(Turn::Again);
        };
        let outcome = write.send().await.masked(&write.masker());
        let data = outcome.data.as_ref().map(|data| Budget::new(RECORDED_DATA_BYTES).excerpt(data));
        let detail = Outcome { status: outcome.status, fields: outcome.fields.clone(), data, attachments: Vec::new() };
        Ok(Turn::Sent(match store.record_outcome(id, outcome.status, &detail.to_text()).await {
            Ok(()) => outcome,
            Err(error) => {
                tracing::error!("the outcome of write {id} was not recorded: {error}");
                let error = format!("The audit log shows this write as unknown, because {error}.");
                outcome.warn(&[Violation::new("audit", error, "Tell the user. The status here is the true one.")])
            }
        }))
    }

    fn add_history(&self, question: &mut Question, History { same_call, in_doubt }: &History, is_asked_again: bool) {
        let words = question.language.words();
        let caveat = if self.secrets.is_empty() { "" } else { words.secrets_aside };
        let same_call = same_call.as_ref().filter(|sent| sent.is_unsettled() || now() - sent.time < LATELY_MS);
        question.warnings.extend(same_call.map(|sent| {
            let time = format_time(sent.time);
            match sent.is_unsettled() {
                true => fill(words.never_settled, &[&time]) + caveat,
                false => fill(words.sent_before, &[&time, &sent.status]) + caveat,
            }
        }));
        let in_doubt = in_doubt.as_ref().filter(|sent| same_call.is_none_or(|same| same.id != sent.id));
        question
            .warnings
            .extend(in_doubt.map(|sent| fill(words.target_in_doubt, &[&sent.tool, &format_time(sent.time)])));
        question.warnings.extend(is_asked_again.then(|| words.asked_again.into()));
    }

    /// A client repeats a call whose answer it lost. It gets that answer, not a second write.
    async fn recorded_outcome(&self, yes: Option<&str>) -> Result<Option<Outcome>, Stop> {
        let store = &self.call.server.store;
        let Some(id) = yes else { return Ok(None) };
        let Some(spent) = store.request(id).await?.filter(|request| request.stage == Stage::Spent) else {
            return Ok(None);
        };
        let recorded = store.outcome_of(spent.audit_id).await?.as_deref().and_then(Outcome::from_text);
        let error = "This call was sent, but the server stopped before it learnt the outcome.";
        let recorded = recorded.unwrap_or_else(|| Outcome::error(Status::Unknown, error, DO_NOT_REPEAT));
        // The hash that could tell whether the secrets are the same is erased by now.
        let error = "Nothing was sent now. This is the result of the earlier call, with the secrets given then.";
        let doubt =
            (!self.secrets.is_empty()).then(|| Violation::new("replayed", error, "For other values, call afresh."));
        Ok(Some(recorded.warn(doubt.as_slice())))
    }
}

pub const DO_NOT_REPEAT: &str = "Do not repeat the call: it may have taken effect. Check first, and tell the user.";

impl Call {
    /// Waits its turn for as long as the write ahead may take: a read, the write and a read-back.
    pub(super) async fn lease(&self, target: &str) -> Result<Lease, Stop> {
        let patience = self.server.config.backend.timeout.saturating_mul(3).max(std::time::Duration::from_secs(20));
        tokio::select! {
            lease = self.server.store.lease(target) => Ok(lease?),
            () = self.abandoned() => Err(abandoned().into()),
            () = tokio::time::sleep(patience) => {
                let error = "Nothing was sent: another write to the same target is still under way.";
                Err(Outcome::error(Status::Failed, error, "Read the target, and then try again.").into())
            }
        }
    }
}

/// Masking a secret would blank the argument that repeats it, and the person would approve what they cannot see.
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

pub fn abandoned() -> Outcome {
    Outcome::error(
        Status::Declined,
        "Nothing was sent: the call was cancelled first.",
        "Call again if it is still wanted.",
    )
}
