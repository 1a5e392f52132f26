//! One call from arguments to result: who calls, through which transport, and how the call can end.

pub mod approval;
pub mod budget;
mod caller;
mod doubt;
pub mod examples;
pub(crate) mod facts;
pub(crate) mod guard;
mod leasing;
mod mandate;
pub(crate) mod past;
mod pipeline;
mod query;
mod read;
mod rules;
pub(crate) mod set;
mod throttle;
pub mod write;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::caller::{Caller, Rights};
pub use self::pipeline::{Config, Pipeline, local_user};
use self::throttle::Permit;
use crate::backend::{Backend, bulk};
use crate::call::approval::Channel;
use crate::ledger::question::Question;
use crate::ledger::store::audit::{Entry, Subject};
use crate::ledger::store::{self, Actor, Ties};
use crate::value::canonical::digest;
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Status, Violation};
use crate::value::text::{excerpt, printable};

/// What the transport knows about one call. A plain read needs none of this, so it is built on demand.
pub struct Origin {
    pub client: String,
    pub channel: Channel,
    /// Fires when the caller gives up. A write that has already been sent is not stopped.
    pub cancelled: CancellationToken,
    /// How long the caller can be kept waiting for a job. `None` if it never gives up.
    pub patience: Option<Duration>,
    /// Takes the latest news of a long call, if the client asked for that.
    pub progress: Option<watch::Sender<String>>,
}

impl Origin {
    /// For a caller that may give up, and that is told of no progress.
    pub fn new(client: String, channel: Channel, cancelled: CancellationToken) -> Self {
        Self { client, channel, cancelled, patience: Some(toolspec_model::CLIENT_PATIENCE), progress: None }
    }
}

/// Decides whether a caller may use a tool. A write checks again after each wait, and also checks its undo's tool.
pub trait Gate: Send + Sync {
    fn check<'a>(&'a self, call: &'a Call, tool: &'a str) -> BoxFuture<'a, Result<(), Outcome>>;
}

/// A call that involves the store or a person.
#[derive(Clone)]
pub struct Call {
    pub pipeline: Arc<Pipeline>,
    pub caller: Arc<Caller>,
    pub origin: Arc<Origin>,
    pub actor: Actor,
    gate: Arc<dyn Gate>,
    permit: Arc<Mutex<Option<Permit>>>,
    /// A rollback goes on even if the caller has gone or the server is stopping.
    is_rollback: bool,
}

/// Why a call goes no further.
pub enum Stop {
    Done(Outcome),
    /// The client is to put the question, and to repeat the call with the handle.
    Ask {
        handle: String,
        question: Box<Question>,
    },
}

impl Call {
    pub(crate) fn new(
        pipeline: &Arc<Pipeline>,
        gate: Arc<dyn Gate>,
        caller: &Arc<Caller>,
        mut origin: Origin,
        permit: Permit,
    ) -> Self {
        if !caller.rights.may_confirm {
            origin.channel = Channel::Store;
        }
        let actor = pipeline.actor(caller, &printable(&excerpt(&origin.client, 80)));
        let (origin, permit) = (origin.into(), Mutex::new(Some(permit)).into());
        Self { pipeline: pipeline.clone(), gate, caller: caller.clone(), origin, actor, permit, is_rollback: false }
    }

    /// The same call, for one step of a change set. The set has asked already, so a step has no way to.
    fn for_step(&self, ties: Ties) -> Self {
        let Origin { client, cancelled, patience, progress, .. } = &*self.origin;
        let origin = Origin::new(client.clone(), Channel::Store, cancelled.clone());
        let origin = Origin { patience: *patience, progress: progress.clone(), ..origin }.into();
        Self { origin, actor: Actor { ties, ..self.actor.clone() }, ..self.clone() }
    }

    fn report_progress(&self, news: String) {
        if let Some(progress) = &self.origin.progress {
            progress.send_replace(news);
        }
    }

    async fn pass_gate(&self, tool: &str) -> Result<(), Outcome> {
        self.gate.check(self, tool).await
    }

    /// Whether the caller is the user at this machine, and no key or token.
    fn is_local(&self) -> bool {
        self.caller.holder == self.pipeline.process
    }

    pub(crate) fn backend(&self) -> Result<&Backend, Outcome> {
        self.pipeline.backend_of(&self.caller)
    }

    /// Masks the credentials and tokens of the caller's account.
    pub(crate) fn masker(&self) -> Masker {
        self.backend().map(Backend::masker).unwrap_or_default()
    }

    /// Releases the call's permit, so that waiting minutes for a person counts against no limit on what is in flight.
    pub(crate) fn leave_flight(&self) {
        self.permit.lock().unwrap().take();
        bulk::release();
    }

    pub(crate) async fn abandoned(&self) {
        if self.is_rollback {
            return std::future::pending().await;
        }
        tokio::select! {
            () = self.origin.cancelled.cancelled() => {}
            () = self.caller.revoked.cancelled() => {}
            () = self.pipeline.stopping.cancelled() => {}
        }
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        let causes = [&self.origin.cancelled, &self.caller.revoked, &self.pipeline.stopping];
        !self.is_rollback && causes.into_iter().any(CancellationToken::is_cancelled)
    }

    /// `arguments` must be in their stored form: secrets masked, and personal values cut to their last characters.
    pub(crate) fn subject(&self, tool: &str, arguments: &Value, masker: &Masker) -> Subject {
        Subject {
            tool: tool.into(),
            arguments: masker.json(arguments.to_string()),
            digest: self.digest(tool, arguments),
        }
    }

    pub(crate) fn digest(&self, name: &str, value: &Value) -> String {
        digest(&self.actor.backend, name, value)
    }

    /// Notes a write that was not sent, and gives the caller's result. Secrets are masked in `outcome` already.
    pub(crate) async fn turn_down(&self, subject: &Subject, outcome: Outcome, personal: &Masker) -> Outcome {
        let kept = outcome.clone().without_personal(personal);
        self.note_refusal(&subject.masked(personal), &kept).await;
        if self.caller.rights.hides_personal { kept } else { outcome }
    }

    /// Notes a write that was not sent. The refusal stands even if the store is down.
    pub(crate) async fn note_refusal(&self, subject: &Subject, outcome: &Outcome) {
        if outcome.status != Status::AwaitingApproval {
            let (status, detail) = (outcome.status.name(), outcome.to_text());
            let entry =
                Entry { event: "refusal", status, actor: &self.actor, subject, approver: None, detail: &detail };
            if let Err(error) = self.pipeline.store.note(&entry).await {
                tracing::warn!("a refusal was not recorded: {error}");
            }
        }
    }
}

impl From<Outcome> for Stop {
    fn from(outcome: Outcome) -> Self {
        Self::Done(outcome)
    }
}

impl From<Vec<Violation>> for Stop {
    fn from(violations: Vec<Violation>) -> Self {
        Self::Done(violations.into())
    }
}

impl From<store::Error> for Stop {
    fn from(error: store::Error) -> Self {
        Self::Done(error.into())
    }
}
