//! Takes a request from one stage of its life to the next. Each move has an actor, a time and a row in the audit log.

use serde_json::json;

use super::audit::Entry;
use super::database::{Commit, Database, Row, Statement, sql};
use super::grants::{self, Access, Decision, Grant};
use super::requests::{self, BY_THE_CALL, KINDS, Request, Step, name};
use super::{Approver, OWNER, Result, Store, now};
use crate::ledger::life::{Move, RequestKind, Stage};
use crate::ledger::question::Question;
use crate::ledger::question::words::Words;
use crate::ledger::quorum::Objection;
use crate::value::json::to_text;
use crate::value::mask::like_kept;
use crate::value::text::one_line;

/// Spaces put before a question that holds personal data. SQLite stores the first page of a row among other rows, and
/// may leave stale copies of it. The rest goes on overflow pages, which are wiped when they are freed.
const PADDING: usize = 4096;

/// For the requests of one caller that are open, or approved and not yet spent.
pub const MAX_WAITING_BYTES: usize = 16 << 20;

/// A person's answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Yes,
    /// Grants only the reads of a toolset. It is not a valid answer for a write.
    ReadsOnly,
    No {
        reason: String,
    },
}

/// The request as it is after an attempt to move it.
pub struct Moved {
    /// False if the request's stage did not allow the move, or there is an objection.
    pub is_made: bool,
    pub objection: Option<Objection>,
    pub request: Request,
}

/// A change to a request. Its statements stop their transaction if the request has changed since it was read.
pub(super) struct Plan {
    pub statements: Vec<Statement>,
    /// As it will be.
    pub request: Request,
}

#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub step: Move,
    pub by: &'a Approver,
    pub note: &'a str,
    pub is_for_reads_only: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(step: Move, by: &'a Approver, note: &'a str) -> Self {
        Self { step, by, note, is_for_reads_only: false }
    }
}

impl Store {
    /// Returns false, and stores nothing, if the caller's live requests take [`MAX_WAITING_BYTES`] already.
    pub async fn open_request(&self, request: &Request) -> Result<bool> {
        let Request { id, life, actor, subject, .. } = request;
        let query = sql(format!(
            "INSERT INTO requests (life, created, expires, in_client, id, kind, tool, arguments, digest, caller, holder, client,
                                   process, backend, state, targets, secret_hash, question, open_question, steps, caller_id,
                                   status, answered_by, via, reason, audit_id)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21,
                    'open', '', '', '', 0
             WHERE (SELECT coalesce(sum(octet_length(arguments) + octet_length(question) + octet_length(open_question)), 0)
                    FROM requests WHERE status IN ('open', 'approved') AND expires > $2 AND {OWNER} = $22)
                   < {MAX_WAITING_BYTES}"
        ));
        let targets: Vec<_> = request.basis.records.iter().map(|record| record.target.as_str()).collect();
        let (kept, open) = both_forms(&request.question);
        let (basis, targets, steps) = (to_text(&request.basis), targets.join(" "), to_text(&request.steps));
        let about = [id, name(&KINDS, life.kind), &subject.tool, &subject.arguments, &subject.digest];
        let who = [&*actor.caller, &actor.holder, &actor.client, &actor.process, &actor.backend];
        let rest = [&*basis, &targets, &request.secret_hash, &kept, &open, &steps, &actor.caller_id];
        let query = query.bind(life.answer_lasts).bind(now()).bind(life.expires).bind(i64::from(request.is_in_client));
        let entry = Entry { event: "request", status: "open", actor, subject, approver: None, detail: "" };
        let query = query.bind_all(about).bind_all(who).bind_all(rest).bind(actor.owner()).must_change();
        let stored = self.database().await?.try_commit(Commit::Quick, vec![query, entry.insertion()]).await?;
        self.expire_requests().await?;
        Ok(stored.is_some())
    }

    /// Every answer comes through here, whichever way it was given. `None` if there is no such request.
    pub async fn answer(&self, id: &str, verdict: &Verdict, by: &Approver) -> Result<Option<Moved>> {
        let attempt = match verdict {
            Verdict::Yes => Attempt::new(Move::Approve, by, ""),
            Verdict::ReadsOnly => Attempt { is_for_reads_only: true, ..Attempt::new(Move::Approve, by, "") },
            Verdict::No { reason } => Attempt::new(Move::Decline, by, reason),
        };
        make(self.database().await?, id, attempt).await
    }

    /// Withdraws an open request, or an approval that is not yet spent.
    pub async fn withdraw(&self, id: &str, by: &Approver, reason: &str) -> Result<Option<Moved>> {
        make(self.database().await?, id, Attempt::new(Move::Withdraw, by, reason)).await
    }

    /// `by` is the caller whose call found, or made, the change.
    pub async fn supersede(&self, id: &str, by: &str, what_moved: &str) -> Result<()> {
        let by = Approver::new(by, BY_THE_CALL);
        make(self.database().await?, id, Attempt::new(Move::Supersede, &by, what_moved)).await.map(drop)
    }

    /// Updates where an open question is shown and when it expires. Returns false if the request is no longer open.
    pub async fn show_question(&self, request: &Request) -> Result<bool> {
        let query =
            sql("UPDATE requests SET in_client = $1, expires = $2, question = $3, open_question = $4, holder = $5
             WHERE id = $6 AND status = 'open' AND expires > $7");
        let (kept, open) = both_forms(&request.question);
        let query = query.bind(i64::from(request.is_in_client)).bind(request.life.expires).bind(kept).bind(open);
        let query = query.bind(&request.actor.holder).bind(&request.id).bind(now());
        Ok(self.run(query).await?.changed == 1)
    }

    /// Records that the caller has been told of a refusal, so that its next call opens a new request.
    pub async fn note_refusal_heard(&self, id: &str) -> Result<()> {
        let query = sql("UPDATE requests SET expires = $1, secret_hash = '' WHERE id = $2 AND status = 'declined'");
        self.run(query.bind(now()).bind(id)).await.map(drop)
    }

    /// Records the end of the requests whose time has run out, which erases what is private in them.
    pub async fn expire_requests(&self) -> Result<()> {
        expire(self.database().await?).await
    }
}

pub(super) async fn expire(database: &Database) -> Result<()> {
    let query = sql("SELECT id FROM requests WHERE status IN ('open', 'approved') AND expires <= $1");
    let by = Approver::new("nobody", "silence");
    for id in database.run(query.bind(now())).await?.all(Row::take::<String>)? {
        make(database, &id, Attempt::new(Move::Expire, &by, "")).await?;
    }
    let query = sql("UPDATE requests SET secret_hash = '' WHERE secret_hash <> '' AND expires <= $1");
    database.run(query.bind(now())).await.map(drop)
}

/// Returns the question as it is stored for good, and the version with personal data that is shown while the request is
/// open. The second is empty if there is no personal data.
fn both_forms(question: &Question) -> (String, String) {
    match &question.kept {
        Some(kept) => (to_text(kept), " ".repeat(PADDING) + &to_text(question)),
        None => (to_text(question), String::new()),
    }
}

async fn make(database: &Database, id: &str, attempt: Attempt<'_>) -> Result<Option<Moved>> {
    loop {
        let Some(request) = requests::find(database, id).await? else { return Ok(None) };
        let is_offered = !attempt.is_for_reads_only || request.life.kind == RequestKind::Grant;
        if !is_offered || request.life.after(attempt.step, now()).is_err() {
            return Ok(Some(Moved { is_made: false, objection: None, request }));
        }
        let (quorum, is_yes) = (&request.question.quorum, attempt.step == Move::Approve);
        if let Some(objection) = request.objection_to(attempt.by).filter(|_| is_yes) {
            return Ok(Some(Moved { is_made: false, objection: Some(objection), request }));
        }
        let by =
            &Approver { people: attempt.by.people.iter().map(|it| quorum.kept(it)).collect(), ..attempt.by.clone() };
        let needs_others = is_yes && !quorum.is_met_by(&[request.people(), by.people.clone()].concat());
        let grant = match request.life.kind {
            RequestKind::Grant => grants::find(database, &request.actor.holder, &request.subject.tool).await?,
            RequestKind::Write => None,
        };
        let planned = match needs_others {
            true => Some(count_yes(&request, by)),
            false => plan(&request, Attempt { by, ..attempt }, grant.as_ref()),
        };
        let commit = if attempt.step == Move::Expire { Commit::Quick } else { Commit::Durable };
        // If another process has just moved the request, the loop reads it again.
        if let Some(Plan { statements, request }) = planned
            && database.try_commit(commit, statements).await?.is_some()
        {
            return Ok(Some(Moved { is_made: true, objection: None, request }));
        }
    }
}

/// A yes that leaves the request open for others.
fn count_yes(request: &Request, by: &Approver) -> Plan {
    let mut counted = Request { version: request.version + 1, ..request.clone() };
    counted.steps.push(Step::new(Stage::Open, by, now(), String::new()));
    let update = sql("UPDATE requests SET steps = $1, version = version + 1 WHERE id = $2 AND version = $3");
    let update = update.bind(to_text(&counted.steps)).bind(&request.id).bind(request.version).must_change();
    let Request { actor, subject, question, .. } = request;
    let needed = question.quorum.still_needed(&counted.people(), Words::of(question.language));
    let (status, detail) = (Stage::Approved.name(), json!({ "stillNeeded": needed }).to_string());
    let entry = Entry { event: "approval", status, actor, subject, approver: Some(by), detail: &detail };
    Plan { statements: vec![update, entry.insertion()], request: counted }
}

/// `None` if the request's stage forbids the move. `grant` is what its holder has of the toolset that it asks for.
///
/// A move to `spent` for a write gets no audit row of its own: the row of the write stands for it.
pub(super) fn plan(request: &Request, attempt: Attempt<'_>, grant: Option<&Grant>) -> Option<Plan> {
    let life = request.life.after(attempt.step, now()).ok()?;
    let Request { actor, subject, question, .. } = request;
    let decision = match attempt.step {
        _ if life.kind == RequestKind::Write => None,
        Move::Approve if attempt.is_for_reads_only && question.offers_reads_only => Some(Decision::GrantReadsOnly),
        Move::Approve if attempt.is_for_reads_only || question.grants_reads_only => {
            Some(Decision::Grant(Access::Reads))
        }
        Move::Approve => Some(Decision::Grant(Access::All)),
        Move::Decline => Some(Decision::Decline),
        _ => None,
    };
    let words = Words::of(question.language);
    let reason = one_line(&like_kept(attempt.note, &to_text(question.kept.as_deref().unwrap_or(question))));
    let note = match decision {
        Some(Decision::Grant(Access::All)) => words.reads_and_writes.into(),
        Some(Decision::Grant(_) | Decision::GrantReadsOnly) => words.reads_only.into(),
        _ => reason.clone(),
    };
    let time = if life.stage == Stage::Expired { life.expires } else { now() };
    let mut moved = Request { life, is_in_client: false, version: request.version + 1, ..request.clone() };
    moved.question = question.kept.as_deref().unwrap_or(question).clone();
    moved.steps.push(Step::new(life.stage, attempt.by, time, note));
    if life.stage != Stage::Approved {
        moved.basis = Default::default();
    }
    if !matches!(life.stage, Stage::Approved | Stage::Declined) {
        moved.secret_hash.clear();
    }

    let update = sql("UPDATE requests SET status = $1, expires = $2, steps = $3, state = $4, secret_hash = $5,
                             arguments = $9, in_client = 0, open_question = '', version = version + 1
         WHERE id = $6 AND version = $7 AND expires = $8");
    let update =
        update.bind(life.stage.name()).bind(life.expires).bind(to_text(&moved.steps)).bind(to_text(&moved.basis));
    let update = update.bind_all([&moved.secret_hash, &request.id]).bind_all([request.version, request.life.expires]);
    let mut statements = vec![update.bind(&*subject.brief_arguments()).must_change()];
    if let Some(decision) = decision {
        statements.extend(grants::change(grant, actor, subject, decision, attempt.by, &reason));
    } else if attempt.step != Move::Spend {
        let event = if matches!(attempt.step, Move::Approve | Move::Decline) { "approval" } else { "request" };
        let detail = if reason.is_empty() { String::new() } else { json!({ "reason": reason }).to_string() };
        let (status, approver) = (life.stage.name(), Some(attempt.by));
        statements.push(Entry { event, status, actor, subject, approver, detail: &detail }.insertion());
    }
    Some(Plan { statements, request: moved })
}
