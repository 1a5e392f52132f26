//! The order of every write, ours or a mounted server's: lease, look, ask, record, send, record.

use super::approval::{Consent, Question};
use super::budget::Budget;
use super::call::{Call, Stop};
use super::mask::Masker;
use super::outcome::{Outcome, Status, Violation};
use super::store::audit::{Entry, Sent, Subject};
use super::store::leases::Lease;
use super::store::requests::{Kind, Request, Stage};

/// The audit log keeps the verdict and the undo whole, and this much of the reply.
const RECORDED_DATA_BYTES: usize = 4000;

pub trait Write: Send {
    /// Reads what the write depends on and applies the rules. It runs again after a yes, since the state may have moved.
    fn prepare(&mut self, earlier: Option<&Sent>) -> impl Future<Output = Result<Plan, Outcome>> + Send;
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
        let mut yes = consent.returned().await?;
        loop {
            let lease = self.call.lease(&self.target).await?;
            let turn = self.take_turn(write, &consent, &lease, yes.as_deref()).await;
            lease.release().await;
            match turn {
                Ok(Turn::Sent(outcome)) => return Ok(outcome),
                Ok(Turn::MustAsk(request)) => yes = Some(consent.ask(*request).await?),
                Ok(Turn::Again) => {}
                Err(stop) => {
                    // A yes is for this attempt. It must not lie in wait for another.
                    if let Some(id) = yes {
                        let _ = self.call.server.store.close_request(&id).await;
                    }
                    return Err(stop);
                }
            }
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
        let earlier = store.last_sent(&self.subject.digest).await?;
        let Plan { question, state } = write.prepare(earlier.as_ref()).await?;
        // A yes given before the same call went out is no yes to doing it twice.
        let state = format!("{state}/{}", earlier.map_or(0, |sent| sent.id));
        let approval = if question.is_some() || yes.is_some() { consent.standing(yes, &state).await? } else { None };
        if let Some(question) = question.filter(|_| approval.is_none()) {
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

    /// A client repeats a call whose answer it lost. It gets that answer, not a second write.
    async fn recorded_outcome(&self, yes: Option<&str>) -> Result<Option<Outcome>, Stop> {
        let store = &self.call.server.store;
        let Some(id) = yes else { return Ok(None) };
        let Some(spent) = store.request(id).await?.filter(|request| request.stage == Stage::Spent) else {
            return Ok(None);
        };
        let recorded = store.outcome_of(spent.audit_id).await?.as_deref().and_then(Outcome::from_text);
        let error = "This call was sent, but the server stopped before it learnt the outcome.";
        Ok(Some(recorded.unwrap_or_else(|| Outcome::error(Status::Unknown, error, DO_NOT_REPEAT))))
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

pub fn abandoned() -> Outcome {
    Outcome::error(
        Status::Declined,
        "Nothing was sent: the call was cancelled first.",
        "Call again if it is still wanted.",
    )
}
