//! Requests for approval, as rows of the store. The `moves` module changes them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::audit::Subject;
use super::database::{Database, Row, Statement, sql};
use super::{Actor, Approver, Error, OWNER, Result, Store, grants, now};
use crate::ledger::basis::Basis;
use crate::ledger::life::{Life, RequestKind, Stage};
use crate::ledger::question::Question;
use crate::ledger::quorum::{Objection, Person};

pub(super) const KINDS: [(RequestKind, &str); 2] = [(RequestKind::Write, "write"), (RequestKind::Grant, "grant")];
/// The `via` of a step that the call itself took, with no person behind it.
pub const BY_THE_CALL: &str = "call";

#[derive(Clone)]
pub struct Request {
    /// A random id, which MCP clients get as `requestState`. Knowing it does not approve anything.
    pub id: String,
    pub life: Life,
    /// Whether the caller's client is showing the question. `approve` and the console can answer it either way.
    pub is_in_client: bool,
    pub actor: Actor,
    pub subject: Subject,
    /// Empty once the request is over.
    pub basis: Basis,
    /// Salt and Argon2id hash of the secret and personal arguments. Empty if there are none, and once the request is
    /// over.
    pub secret_hash: String,
    /// The question holds personal data only while the request is open.
    pub question: Question,
    pub steps: Vec<Step>,
    /// Goes up with each step, so that two answers at one moment cannot overwrite each other.
    pub version: i64,
    /// The audit id and status of the write that used this approval.
    pub write: i64,
    pub write_status: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// The stage that this step led to.
    pub stage: Stage,
    pub by: String,
    pub via: String,
    pub time: i64,
    /// A person's reason, or a description of what changed in the basis.
    pub note: String,
    /// Present if a person who had signed in took the step. If the stage is still `Open`, the step is a yes that needs
    /// others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<Person>,
}

impl Step {
    pub fn new(stage: Stage, approver: &Approver, time: i64, note: String) -> Self {
        let Approver { by, via, mut people, .. } = approver.clone();
        Self { stage, by, via, time, note, person: people.pop() }
    }

    pub fn is_by_a_person(&self) -> bool {
        self.via != BY_THE_CALL && !self.via.is_empty()
    }
}

/// A query on `requests`. `condition` is the SQL after `WHERE`, and may include ordering and a limit.
pub(super) fn select(condition: &str) -> Statement {
    sql(format!(
        "SELECT kind, status, expires, life, question, open_question, id, in_client, {}, tool, arguments, digest, state,
                secret_hash, steps, version, audit_id, (SELECT status FROM audit WHERE audit.id = audit_id)
         FROM requests WHERE {condition}",
        grants::ACTOR
    ))
}

/// Finds the open or approved requests whose basis includes this target.
pub(super) fn about(target: &str) -> Statement {
    select("status IN ('open', 'approved') AND expires > $1 AND targets LIKE $2")
        .bind(now())
        .bind(format!("%{target}%"))
}

pub(super) async fn find(database: &Database, id: &str) -> Result<Option<Request>> {
    // PostgreSQL refuses a NUL, and an id comes from outside.
    Ok(database.run(select("id = $1").bind(id.replace('\0', " "))).await?.all(Request::of)?.pop())
}

impl Store {
    pub async fn request(&self, id: &str) -> Result<Option<Request>> {
        find(self.database().await?, id).await
    }

    /// This caller's requests for this call that expire or ended after `since`, oldest first.
    pub async fn requests_for(&self, digest: &str, owner: &str, since: i64) -> Result<Vec<Request>> {
        let query = select(&format!("digest = $1 AND expires > $2 AND {OWNER} = $3 ORDER BY created DESC LIMIT 200"));
        let mut requests = self.run(query.bind(digest).bind(since).bind(owner)).await?.all(Request::of)?;
        requests.reverse();
        Ok(requests)
    }

    /// All requests that are open, or approved and not yet spent, oldest first.
    pub async fn live_requests(&self) -> Result<Vec<Request>> {
        let query = select("status IN ('open', 'approved') AND expires > $1 ORDER BY created");
        self.run(query.bind(now())).await?.all(Request::of)
    }

    pub async fn count_unanswered(&self) -> Result<i64> {
        let query = sql("SELECT count(*) FROM requests WHERE status = 'open' AND expires > $1");
        self.run(query.bind(now())).await?.row()?.take()
    }
}

impl Request {
    /// The current stage, taking expiry into account.
    pub fn stage(&self) -> Stage {
        self.life.stage_at(now())
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_millis((self.life.expires - now()).max(0) as u64)
    }

    /// Its address in the team's console. A fragment would be lost on the way through the sign-in.
    pub fn link_in(&self, console: &str) -> String {
        format!("{console}/?show={}", self.id)
    }

    pub fn step_to(&self, stage: Stage) -> Option<&Step> {
        self.steps.iter().find(|step| step.stage == stage)
    }

    /// Who approved the request.
    pub fn approver(&self) -> Option<Approver> {
        let via = self.step_to(Stage::Approved)?.via.clone();
        let by = Vec::from_iter(self.yeses().map(|step| &*step.by)).join(", ");
        Some(Approver { by, via, people: self.people(), excludes_caller: !self.question.quorum.is_empty() })
    }

    /// Those who had signed in when they said yes.
    pub fn people(&self) -> Vec<Person> {
        self.yeses().filter_map(|step| step.person.clone()).collect()
    }

    /// Why a yes from this approver would not count.
    pub fn objection_to(&self, approver: &Approver) -> Option<Objection> {
        self.question.quorum.objection(approver.people.first(), &self.people())
    }

    fn yeses(&self) -> impl Iterator<Item = &Step> {
        let is_yes = |step: &&Step| step.stage == Stage::Approved || step.stage == Stage::Open && step.person.is_some();
        self.steps.iter().filter(is_yes)
    }

    /// Reads a row of [`select`].
    pub(super) fn of(row: &mut Row) -> Result<Self> {
        let kind = named(&KINDS, row.take()?)?;
        let stage = named(&Stage::ALL.map(|stage| (stage, stage.name())), row.take()?)?;
        let life = Life { kind, stage, expires: row.take()?, answer_lasts: row.take()? };
        let (mut shown, open): (Question, String) = (serde_json::from_str(&row.take::<String>()?)?, row.take()?);
        if !open.is_empty() && life.stage_at(now()) == Stage::Open {
            shown = Question { kept: Some(shown.into()), ..serde_json::from_str(&open)? };
        }
        Ok(Self {
            id: row.take()?,
            life,
            is_in_client: row.take::<i64>()? != 0,
            actor: grants::actor_of(row)?,
            subject: Subject { tool: row.take()?, arguments: row.take()?, digest: row.take()? },
            basis: serde_json::from_str(&row.take::<String>()?).unwrap_or_default(),
            secret_hash: row.take()?,
            question: shown,
            steps: serde_json::from_str(&row.take::<String>()?)?,
            version: row.take()?,
            write: row.take()?,
            write_status: row.take()?,
        })
    }
}

pub(super) fn name<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(known, _)| *known == value).map_or("", |(_, name)| name)
}

pub(super) fn named<T: Copy>(names: &[(T, &str)], name: String) -> Result<T> {
    let found = names.iter().find(|(_, known)| *known == name).map(|(value, _)| *value);
    found.ok_or_else(|| Error::new(format!("a row holds the unknown value {name:?}")))
}
