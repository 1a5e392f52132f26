//! Gets a person's answer, for a write or a grant, by whichever channel the caller has.
//!
//! Every question is a row in the store, and every yes is a change to that row. Nothing that the model sees or sends
//! can make that change.

pub mod question;
mod secret;
pub mod words;

use std::time::Duration;

use futures::future::BoxFuture;

pub use self::question::Question;
use super::call::{Call, Stop};
use super::outcome::{Outcome, Status, Violation};
use super::store::audit::Subject;
use super::store::requests::{Kind, Request, Stage, Verdict};
use super::store::{self, Approver};
use super::text::random_id;

/// How often an open question looks whether `approve` or the console has answered it.
const POLL: Duration = Duration::from_millis(500);
/// Answers that came these ways belong to the call that asked, and no repeat of it finds them.
const IN_BAND: [&str; 3] = [ELICITATION, TERMINAL, CLIENT_PROMPT];
pub const ELICITATION: &str = "elicitation";
pub const TERMINAL: &str = "terminal";
pub const CLIENT_PROMPT: &str = "client";

pub enum Channel {
    /// The person is asked while the call waits.
    Direct(Box<dyn Asker>),
    /// The call ends with the question, and comes again with a handle and the answer.
    RoundTrip { handle: Option<String>, answer: Option<Answer> },
    /// Nobody can be asked from here.
    Store,
    /// `--confirm client`: the client prompted before it called. It holds the way to a person, for when that is not enough.
    ClientPrompt(Box<Channel>),
}

impl Channel {
    pub fn to_person(&self) -> &Self {
        if let Self::ClientPrompt(channel) = self { channel } else { self }
    }
}

pub trait Asker: Send + Sync {
    fn via(&self) -> &'static str;
    /// Dropping the future takes the question back.
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Answer>;
}

#[derive(Clone)]
pub enum Answer {
    Given(Verdict),
    /// Not a yes, but maybe no person saw it: some clients decline, or accept an empty form, on their own.
    Dismissed,
    /// The question was closed, or the client is gone.
    Withdrawn,
}

pub struct Consent<'a> {
    pub call: &'a Call,
    pub kind: Kind,
    pub subject: &'a Subject,
    /// The secret arguments as text, or nothing.
    pub secrets: &'a str,
    /// Whether the question must be seen, so that the client's own prompt cannot stand in for it.
    pub needs_person: bool,
}

#[derive(Default)]
pub struct Standing {
    pub yes: Option<Request>,
    /// Whether a yes was found that was given for another state.
    pub has_lapsed: bool,
}

impl Consent<'_> {
    /// Records the answer that came with a repeated call. Gives the id of its request, if that holds or held a yes.
    pub async fn returned(&self) -> Result<Option<String>, Stop> {
        let Channel::RoundTrip { handle: Some(handle), answer } = self.channel() else { return Ok(None) };
        let request = self.store().request(handle).await?;
        let request =
            request.filter(|it| it.subject.digest == self.subject.digest && it.actor.caller == self.call.actor.caller);
        let request = request.ok_or_else(not_for_this_call)?;
        match request.stage {
            Stage::Spent => return Ok(Some(request.id)),
            Stage::Closed => return Err(self.withdrawn().into()),
            _ if request.is_expired() => return Err(self.silence().into()),
            _ if !secret::matches(&request.secret_hash, self.secrets).await => return Err(not_for_this_call().into()),
            _ => {}
        }
        match answer {
            None if request.stage == Stage::Asking => Ok(None),
            // A question that was dismissed can no longer be answered from here.
            _ if request.stage == Stage::Waiting => Err(self.dismissed().into()),
            answer => self.settle(&request, answer.clone(), ELICITATION).await.map(Some),
        }
    }

    /// A yes for exactly this `state`: the one that `held` names, or one given through `approve` or the console.
    /// A no given there ends the call. Whatever was asked about another state is closed.
    pub async fn standing(&self, held: Option<&str>, state: &str) -> Result<Standing, Stop> {
        let mut has_lapsed = false;
        for request in self.store().live_requests(&self.subject.digest, &self.call.actor.caller).await? {
            let is_held = held == Some(&request.id);
            let is_ours =
                is_held || request.stage != Stage::Asking && !IN_BAND.contains(&request.approver.via.as_str());
            if !is_ours || !(is_held || secret::matches(&request.secret_hash, self.secrets).await) {
                continue;
            }
            match request.stage {
                Stage::Declined => {
                    self.store().close_request(&request.id).await?;
                    return Err(self.declined(&request.reason).into());
                }
                stage if request.state != state => {
                    has_lapsed |= stage == Stage::Approved;
                    self.store().close_request(&request.id).await?;
                }
                Stage::Approved => return Ok(Standing { yes: Some(request), has_lapsed }),
                _ => {}
            }
        }
        Ok(Standing { yes: None, has_lapsed })
    }

    /// After a rule has refused the call, no yes may lie in wait for the day that the rule lets it through.
    pub async fn forfeit(&self) -> store::Result<()> {
        for request in self.store().live_requests(&self.subject.digest, &self.call.actor.caller).await? {
            if request.stage == Stage::Approved {
                self.store().close_request(&request.id).await?;
            }
        }
        Ok(())
    }

    /// Stores the question, unless it is there already. The caller holds a lease, so two calls do not both store it.
    pub async fn open(&self, question: Question, state: &str) -> Result<Request, Stop> {
        let (call, config) = (self.call, &self.call.server.config);
        let stage = if matches!(self.channel(), Channel::Store) { Stage::Waiting } else { Stage::Asking };
        for request in self.store().live_requests(&self.subject.digest, &call.actor.caller).await? {
            let is_open_here = request.stage == Stage::Asking && request.actor.holder == call.actor.holder;
            let serves = is_open_here || request.stage == Stage::Waiting;
            if !serves || request.state != state || !secret::matches(&request.secret_hash, self.secrets).await {
                continue;
            }
            match (self.channel(), request.stage) {
                // The client may have lost the question, and would otherwise be locked out until it expires.
                (Channel::RoundTrip { .. }, Stage::Asking) if self.kind == Kind::Write => return Ok(request),
                (Channel::Store, _) | (_, Stage::Asking) => return Err(self.awaiting(&request).into()),
                _ => self.store().close_request(&request.id).await?,
            }
        }
        let request = Request {
            id: random_id(),
            kind: self.kind,
            stage,
            actor: call.actor.clone(),
            subject: self.subject.clone(),
            state: state.into(),
            secret_hash: secret::seal(self.secrets).await,
            question,
            approver: Approver { by: String::new(), via: String::new() },
            reason: String::new(),
            audit_id: 0,
            expires: store::now() + self.patience(stage).as_millis() as i64,
        };
        self.store().open_request(&request, config.approval_life).await?;
        if !request.secret_hash.is_empty() {
            self.erase_secrets_after([request.time_left(), config.approval_life, config.approval_life]);
        }
        Ok(request)
    }

    /// Puts the question, with no lease held. Gives the request's id after a yes.
    pub async fn ask(&self, request: Request) -> Result<String, Stop> {
        let asker = match self.channel() {
            Channel::Store => return Err(self.awaiting(&request).into()),
            Channel::RoundTrip { .. } => {
                return Err(Stop::Ask { handle: request.id, question: request.question.into() });
            }
            Channel::ClientPrompt(_) => {
                return self.settle(&request, Some(Answer::Given(Verdict::Yes)), CLIENT_PROMPT).await;
            }
            Channel::Direct(asker) => asker,
        };
        self.call.leave_flight();
        let answered_elsewhere = async {
            let is_open = |request: Option<Request>| request.is_some_and(|request| request.stage == Stage::Asking);
            loop {
                tokio::time::sleep(POLL).await;
                if !self.store().request(&request.id).await.map_or(true, is_open) {
                    break;
                }
            }
        };
        let answer = tokio::select! {
            biased;
            () = self.call.abandoned() => Some(Answer::Withdrawn),
            answer = asker.ask(&request.question) => Some(answer),
            () = tokio::time::sleep(request.time_left()) => None,
            () = answered_elsewhere => None,
        };
        self.settle(&request, answer, asker.via()).await
    }

    /// Records `answer`, if the request is still open, and says where that leaves it.
    async fn settle(&self, request: &Request, answer: Option<Answer>, via: &str) -> Result<String, Stop> {
        let (id, approver) = (&request.id, Approver { by: self.call.actor.caller.clone(), via: via.into() });
        match answer {
            Some(Answer::Given(verdict)) => _ = self.store().answer(id, &verdict, &approver).await?,
            Some(Answer::Dismissed) if self.kind == Kind::Grant => {
                self.store().answer(id, &Verdict::No { reason: String::new() }, &approver).await?;
            }
            Some(Answer::Dismissed) => {
                let mut question = request.question.clone();
                question.warnings.push(question.language.words().was_dismissed.into());
                // If someone has said yes meanwhile, what may have been a person's no outweighs it.
                if !self.store().leave_waiting(id, &question, self.patience(Stage::Waiting)).await? {
                    self.store().close_request(id).await?;
                }
            }
            Some(Answer::Withdrawn) => self.store().close_request(id).await?,
            None => {}
        }
        let request = self.store().request(id).await?.ok_or_else(|| self.withdrawn())?;
        let refusal = match request.stage {
            Stage::Approved | Stage::Spent => return Ok(request.id),
            Stage::Waiting => return Err(self.dismissed().into()),
            Stage::Declined => self.declined(&request.reason),
            Stage::Asking => self.silence(),
            Stage::Closed => self.withdrawn(),
        };
        self.store().close_request(id).await?;
        Err(refusal.into())
    }

    /// Opening a terminal or the console takes longer than ticking a box.
    fn patience(&self, stage: Stage) -> Duration {
        let config = &self.call.server.config;
        config.ask_timeout.unwrap_or(match (stage, self.kind) {
            (Stage::Waiting, _) => config.approval_life,
            (_, Kind::Write) => Duration::from_secs(300),
            (_, Kind::Grant) => Duration::from_secs(30),
        })
    }

    /// The request ends after one of these spans: unanswered, answered, or dismissed and then answered.
    fn erase_secrets_after(&self, spans: [Duration; 3]) {
        let server = self.call.server.clone();
        tokio::spawn(async move {
            for span in spans {
                tokio::time::sleep(span + POLL).await;
                let _ = server.store.erase_expired_secrets().await;
            }
        });
    }

    fn channel(&self) -> &Channel {
        let channel = &self.call.origin.channel;
        if self.needs_person { channel.to_person() } else { channel }
    }

    fn store(&self) -> &store::Store {
        &self.call.server.store
    }

    fn awaiting(&self, request: &Request) -> Outcome {
        let fix = format!(
            "Ask the user to answer within {} s, with `{}` in a terminal or in the console. Then repeat this call unchanged.",
            request.time_left().as_secs(),
            self.call.server.approve_command()
        );
        Outcome::error(Status::AwaitingApproval, "Nothing was sent: this needs a person's approval.", fix)
    }

    fn declined(&self, reason: &str) -> Outcome {
        let reason = if reason.is_empty() { String::new() } else { format!(" Their reason: {reason}") };
        self.refusal(format!("a person said no.{reason}"), "Do not ask again unless the user says so.")
    }

    fn dismissed(&self) -> Outcome {
        let fix = "If the user saw no question, they can approve it there; then repeat this call unchanged.";
        self.refusal("the question was declined in the client.".into(), fix)
    }

    fn silence(&self) -> Outcome {
        self.refusal(
            "nobody said yes in time (--ask-timeout, --approval-ttl).".into(),
            "Call again only if the user asks.",
        )
    }

    fn withdrawn(&self) -> Outcome {
        self.refusal("the question was closed without a yes.".into(), "Call again only if the user asks.")
    }

    fn refusal(&self, cause: String, advice: &str) -> Outcome {
        let mut route = self.call.server.approve_command();
        if self.kind == Kind::Grant {
            route += &format!(" --grant {}", self.subject.tool);
        }
        let fix =
            format!("Carry on without it, and tell the user. A person can also answer through `{route}`. {advice}");
        Outcome::error(Status::Declined, format!("Nothing was sent: {cause}"), fix)
    }
}

fn not_for_this_call() -> Outcome {
    let fix = "Make the call afresh, without requestState.";
    Violation::new("approval", "Nothing was sent: the requestState belongs to no question about this call.", fix).into()
}
