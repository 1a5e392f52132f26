//! Who calls, by which way, and how a call can end.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use super::approval::{Channel, Question};
use super::decimal::canonical;
use super::mask::Masker;
use super::outcome::{Outcome, Status, Violation};
use super::server::Server;
use super::store::audit::{Entry, Subject};
use super::store::{self, Actor};
use super::text::{excerpt, printable, sha256};

pub struct Caller {
    /// Goes into approvals, grants and the audit log.
    pub name: String,
    /// Whom grants belong to.
    pub holder: String,
    pub read_only: bool,
    /// `None` is all of them.
    pub toolsets: Option<Vec<String>>,
    /// Whether an answer from the caller's own client counts as a person's.
    pub may_confirm: bool,
    pub hides_personal: bool,
}

/// What a way in knows about one call. A plain read needs none of it, so it is made on demand.
pub struct Origin {
    pub client: String,
    pub channel: Channel,
    /// Fires when the caller gives up. It stops a write only until that is sent.
    pub cancelled: CancellationToken,
}

/// A call that involves the store or a person.
#[derive(Clone)]
pub struct Call {
    pub server: Arc<Server>,
    pub caller: Arc<Caller>,
    pub origin: Arc<Origin>,
    pub actor: Actor,
    place: Arc<Mutex<Option<OwnedSemaphorePermit>>>,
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
    pub(super) fn new(
        server: &Arc<Server>,
        caller: &Arc<Caller>,
        mut origin: Origin,
        place: OwnedSemaphorePermit,
    ) -> Self {
        if !caller.may_confirm {
            origin.channel = Channel::Store;
        }
        let actor = server.actor(caller, &printable(&excerpt(&origin.client, 80)));
        let (origin, place) = (origin.into(), Mutex::new(Some(place)).into());
        Self { server: server.clone(), caller: caller.clone(), origin, actor, place }
    }

    /// A call that waits minutes for a person must not use up the places of those in flight.
    pub(super) fn leave_flight(&self) {
        self.place.lock().unwrap().take();
    }

    pub(super) async fn abandoned(&self) {
        tokio::select! {
            () = self.origin.cancelled.cancelled() => {}
            () = self.server.stopping.cancelled() => {}
        }
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.origin.cancelled.is_cancelled() || self.server.stopping.is_cancelled()
    }

    /// `arguments` are as they are kept: with secrets masked, and only the end of personal data.
    pub(super) fn subject(&self, tool: &str, arguments: &Value, masker: &Masker) -> Subject {
        Subject {
            tool: tool.into(),
            arguments: masker.json(arguments.to_string()),
            digest: self.digest(tool, arguments),
        }
    }

    pub(super) fn digest(&self, name: &str, value: &Value) -> String {
        digest(&self.actor.backend, name, value)
    }

    /// Notes a write that was not sent, and gives the caller's result. Secrets are masked in `outcome` already.
    pub(super) async fn turn_down(&self, subject: &Subject, outcome: Outcome, personal: &Masker) -> Outcome {
        let kept = outcome.clone().without_personal(personal);
        self.note_refusal(&subject.masked(personal), &kept).await;
        if self.caller.hides_personal { kept } else { outcome }
    }

    /// Notes a write that was not sent. The refusal stands even if the store is down.
    pub(super) async fn note_refusal(&self, subject: &Subject, outcome: &Outcome) {
        if outcome.status != Status::AwaitingApproval {
            let (status, detail) = (outcome.status.name(), outcome.to_text());
            let entry =
                Entry { event: "refusal", status, actor: &self.actor, subject, approver: None, detail: &detail };
            if let Err(error) = self.server.store.note(&entry).await {
                tracing::warn!("a refusal was not recorded: {error}");
            }
        }
    }
}

pub(super) fn digest(backend: &str, name: &str, value: &Value) -> String {
    sha256(format!("{backend}\n{name}\n{}", canonical(value)).as_bytes())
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
