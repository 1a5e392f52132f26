//! Gets approval for one call: finds an existing approval, or opens a request and waits for the answer.

use std::time::Duration;

use super::{Answer, Channel, refusals, secret};
use crate::call::{Call, Stop};
use crate::ledger::basis::Basis;
use crate::ledger::life::{CLIENT_PROMPT, ELICITATION, Life, RequestKind, Stage, TERMINAL};
use crate::ledger::question::Question;
use crate::ledger::question::words::Words;
use crate::ledger::store::audit::Subject;
use crate::ledger::store::moves::Verdict;
use crate::ledger::store::requests::{BY_THE_CALL, Request, Step};
use crate::ledger::store::{self, Approver, Store, now};
use crate::value::mask::Masker;
use crate::value::text::random_id;

/// How often a waiting call checks whether `approve` or the console has answered its request.
const POLL: Duration = Duration::from_millis(500);
/// An answer from one of these channels is valid only for the call that asked. A repeat of the call cannot use it.
const IN_BAND: [&str; 3] = [ELICITATION, TERMINAL, CLIENT_PROMPT];
/// A new question mentions it if the same call was declined or superseded within this time.
const REMEMBERED_MS: i64 = 24 * 3600 * 1000;

pub struct Consent<'a> {
    pub call: &'a Call,
    pub kind: RequestKind,
    pub subject: &'a Subject,
    /// All the arguments as text if any of them is secret or personal. Otherwise empty.
    pub secrets: &'a str,
    /// Masks the secret and personal values, which a person may quote in their reason for declining.
    pub masker: &'a Masker,
    /// Whether a person must see our question, so that the client's own prompt is not enough.
    pub needs_person: bool,
}

impl Consent<'_> {
    /// Records the answer that came with a repeated call. Gives the id of its request, unless that is still open.
    pub async fn returned(&self) -> Result<Option<String>, Stop> {
        let Channel::RoundTrip { handle: Some(handle), answer } = self.channel() else { return Ok(None) };
        let request = self.store().request(handle).await?;
        let request = request
            .filter(|it| it.subject.digest == self.subject.digest && it.actor.owner() == self.call.actor.owner());
        let request = request.ok_or_else(refusals::not_for_this_call)?;
        let stage = request.stage();
        if stage.is_live() && !secret::matches(&request.secret_hash, self.secrets).await {
            return Err(refusals::not_for_this_call().into());
        }
        match answer {
            // Once a question is handed over to `approve` and the console, the client can no longer answer it.
            _ if stage == Stage::Open && !request.is_in_client => Err(self.awaiting(&request).await.into()),
            None if stage == Stage::Open => Ok(None),
            answer => self.settle(request, answer.clone(), ELICITATION).await.map(Some),
        }
    }

    /// Finds an approval that is valid for `basis`: either the request `held`, or one approved through `approve` or the
    /// console. A refusal given there ends the call. Requests with a different basis are superseded.
    pub async fn standing(&self, held: Option<&str>, basis: &Basis) -> Result<Option<Request>, Stop> {
        for request in self.requests_since(now()).await? {
            let is_held = held == Some(&request.id);
            let is_in_band = request.is_in_client || request.steps.iter().any(|step| IN_BAND.contains(&&*step.via));
            let is_answerable = request.stage().is_live() || request.stage() == Stage::Declined;
            if !is_answerable || !is_held && (is_in_band || !secret::matches(&request.secret_hash, self.secrets).await)
            {
                continue;
            }
            if request.stage() == Stage::Declined {
                return Err(self.ended(&request).await);
            }
            match basis.moved_since(&request) {
                Some(moved) => self.store().supersede(&request.id, &self.call.actor.caller, &moved).await?,
                None if request.stage() == Stage::Approved => return Ok(Some(request)),
                None => {}
            }
        }
        Ok(None)
    }

    /// Voids the requests for a call that a rule has refused. An approval could otherwise be used later, when the rule
    /// passes.
    pub async fn forfeit(&self, why: &str) -> store::Result<()> {
        for request in self.requests_since(now()).await?.iter().filter(|request| request.stage().is_live()) {
            self.store().supersede(&request.id, &self.call.actor.caller, why).await?;
        }
        Ok(())
    }

    /// The most recently ended request for this call.
    pub async fn earlier(&self) -> store::Result<Option<Request>> {
        let mut requests = self.requests_since(now() - REMEMBERED_MS).await?;
        requests.retain(|request| !request.stage().is_live());
        Ok(requests.into_iter().max_by_key(|request| request.steps.last().map(|step| step.time)))
    }

    /// The call as its last request stored it. A call that only brings the answer has not read the target, so it does
    /// not know all the personal data that must be masked.
    pub async fn as_last_asked(&self) -> Option<Subject> {
        Some(self.requests_since(now() - REMEMBERED_MS).await.ok()?.pop()?.subject)
    }

    /// Stores a new request, unless an equal one is open. This runs under a lease, so two calls cannot both store one.
    pub async fn open(&self, mut question: Question, basis: Basis, earlier: Option<&Request>) -> Result<Request, Stop> {
        let (call, words) = (self.call, Words::of(question.language));
        // The caller's client can reach only the caller, whose yes a quorum does not count.
        let is_in_client = !matches!(self.channel(), Channel::Store) && question.quorum.is_empty();
        let expires = now() + self.patience(is_in_client).as_millis() as i64;
        for mut request in self.requests_since(now()).await? {
            let serves = request.stage() == Stage::Open
                && (!request.is_in_client || request.actor.holder == call.actor.holder)
                && basis.moved_since(&request).is_none();
            if !serves || !secret::matches(&request.secret_hash, self.secrets).await {
                continue;
            }
            // Ask again: the client may have lost the question, and would otherwise be locked out until it expires.
            if request.is_in_client
                && matches!(self.channel(), Channel::RoundTrip { .. })
                && self.kind == RequestKind::Write
            {
                return Ok(request);
            }
            if request.is_in_client || !is_in_client {
                return Err(self.awaiting(&request).await.into());
            }
            // It stays the same request, since a person may be reading it in the console.
            (request.is_in_client, request.life.expires) = (true, expires);
            request.actor.holder.clone_from(&call.actor.holder);
            return match self.store().show_question(&request).await? {
                true => Ok(request),
                false => Err(self.awaiting(&request).await.into()),
            };
        }

        if let Some(why) = earlier.and_then(|request| request.reason_to_ask_again(words)) {
            question.warn(&why);
            question.amend(|question| question.asked_again = Some(why.clone()));
        }
        let answer_lasts = call.pipeline.config.approval_life.as_millis() as i64;
        let request = Request {
            id: random_id(),
            life: Life { kind: self.kind, stage: Stage::Open, expires, answer_lasts },
            is_in_client,
            actor: call.actor.clone(),
            subject: self.subject.clone(),
            basis,
            secret_hash: secret::seal(self.secrets).await,
            question,
            steps: vec![Step::new(Stage::Open, &self.by_the_call(), now(), String::new())],
            version: 0,
            write: 0,
            write_status: None,
        };
        if !self.store().open_request(&request).await? {
            return Err(refusals::too_much_waits().into());
        }
        self.expire_in_time(&request);
        Ok(request)
    }

    /// Asks the person, with no lease held. Returns the request's id once it is approved or superseded.
    pub async fn ask(&self, request: Request) -> Result<String, Stop> {
        let asker = match if request.is_in_client { self.channel() } else { &Channel::Store } {
            Channel::Store => return Err(self.awaiting(&request).await.into()),
            Channel::RoundTrip { .. } => {
                return Err(Stop::Ask { handle: request.id, question: request.question.into() });
            }
            Channel::ClientPrompt(_) => {
                return self.settle(request, Some(Answer::Given(Verdict::Yes)), CLIENT_PROMPT).await;
            }
            Channel::Direct(asker) => asker,
        };
        self.call.leave_flight();
        let answered_elsewhere = async {
            let is_open = |request: Option<Request>| request.is_some_and(|request| request.stage() == Stage::Open);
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
            // Sleep a little longer, because tokio's clock and the store's clock may round differently.
            () = tokio::time::sleep(request.time_left() + Duration::from_millis(2)) => None,
            () = answered_elsewhere => None,
        };
        self.settle(request, answer, asker.via()).await
    }

    /// Withdraws the call's open request or unused approval, because the call has ended.
    pub async fn withdraw(&self, id: &str) -> store::Result<()> {
        self.store().withdraw(id, &self.by_the_call(), "").await.map(drop)
    }

    /// Records `answer` if the request's stage allows it. Returns the request's id if the call may go on.
    async fn settle(&self, request: Request, answer: Option<Answer>, via: &str) -> Result<String, Stop> {
        let (id, by) = (request.id.clone(), Approver::new(&self.call.actor.caller, via));
        let no = Verdict::No { reason: String::new() };
        match &answer {
            Some(Answer::Given(Verdict::No { reason })) => {
                self.store().answer(&id, &Verdict::No { reason: self.masker.text(reason).into() }, &by).await?;
            }
            Some(Answer::Given(verdict)) => _ = self.store().answer(&id, verdict, &by).await?,
            Some(Answer::Dismissed)
                if self.kind == RequestKind::Write && self.hand_over(request.clone(), true).await? =>
            {
                return Err(self.dismissed().into());
            }
            // A dismissal may have been a person's refusal, so it overrides an approval given elsewhere in the
            // meantime.
            Some(Answer::Dismissed) => _ = self.store().answer(&id, &no, &by).await?,
            Some(Answer::Closed) => _ = self.hand_over(request, false).await?,
            Some(Answer::Withdrawn) => self.withdraw(&id).await?,
            None => self.store().expire_requests().await?,
        }
        let request = self.store().request(&id).await?.ok_or_else(refusals::not_for_this_call)?;
        match (request.stage(), answer) {
            (Stage::Spent, _)
            | (Stage::Approved | Stage::Superseded, None | Some(Answer::Given(Verdict::Yes | Verdict::ReadsOnly))) => {
                Ok(id)
            }
            (Stage::Superseded, Some(Answer::Closed)) => Ok(id),
            (Stage::Superseded, Some(Answer::Given(Verdict::No { reason }))) => Err(self.declined(&reason).into()),
            (Stage::Open | Stage::Approved, _) => Err(self.awaiting(&request).await.into()),
            _ => Err(self.ended(&request).await),
        }
    }

    /// Leaves the question to `approve` and the console. False if it is no longer open.
    async fn hand_over(&self, mut request: Request, was_declined: bool) -> store::Result<bool> {
        let warning = Words::of(request.question.language).was_dismissed.to_owned();
        if was_declined && !request.question.warnings.contains(&warning) {
            request.question.warn(&warning);
        }
        request.is_in_client = false;
        request.life.expires = now() + self.patience(false).as_millis() as i64;
        self.store().show_question(&request).await
    }

    async fn ended(&self, request: &Request) -> Stop {
        if request.stage() == Stage::Declined
            && let Err(error) = self.store().note_refusal_heard(&request.id).await
        {
            return error.into();
        }
        self.refusal_by(request).into()
    }

    /// How long to wait for an answer. Opening a terminal or the console takes longer than answering in the client.
    fn patience(&self, is_in_client: bool) -> Duration {
        let config = &self.call.pipeline.config;
        config.ask_timeout.unwrap_or(match self.kind {
            _ if !is_in_client => config.approval_life,
            RequestKind::Write => Duration::from_secs(300),
            RequestKind::Grant => Duration::from_secs(30),
        })
    }

    /// Starts a task that records the request's expiry on time, which also erases its private data.
    fn expire_in_time(&self, request: &Request) {
        let (pipeline, id, mut wait) = (self.call.pipeline.clone(), request.id.clone(), request.time_left());
        tokio::spawn(async move {
            while !wait.is_zero() {
                tokio::time::sleep(wait.min(Duration::from_secs(30)) + POLL).await;
                let _ = pipeline.store.expire_requests().await;
                wait = pipeline.store.request(&id).await.ok().flatten().map(|it| it.time_left()).unwrap_or_default();
            }
        });
    }

    async fn requests_since(&self, time: i64) -> store::Result<Vec<Request>> {
        self.store().requests_for(&self.subject.digest, self.call.actor.owner(), time).await
    }

    fn by_the_call(&self) -> Approver {
        Approver::new(&self.call.actor.caller, BY_THE_CALL)
    }

    fn channel(&self) -> &Channel {
        let channel = &self.call.origin.channel;
        if self.needs_person { channel.to_person() } else { channel }
    }

    fn store(&self) -> &Store {
        &self.call.pipeline.store
    }
}
