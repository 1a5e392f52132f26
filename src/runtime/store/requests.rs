//! Questions put to a person, and their answers. A yes for a write stays here until the write spends it.

use std::time::Duration;

use serde_json::json;
use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use super::audit::{Entry, Subject};
use super::grants::{self, Access, Decision};
use super::{Actor, Approver, Result, Store, millis, now};
use crate::runtime::approval::Question;
use crate::runtime::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Write,
    Grant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The question is open in the caller's client. `approve` and the console may answer it too.
    Asking,
    /// Only `approve` and the console can answer it.
    Waiting,
    Approved,
    Declined,
    Spent,
    /// Withdrawn, overtaken by a change of state, or a no that the caller has heard.
    Closed,
}

const KINDS: [(Kind, &str); 2] = [(Kind::Write, "write"), (Kind::Grant, "grant")];
const STAGES: [(Stage, &str); 6] = [
    (Stage::Asking, "asking"),
    (Stage::Waiting, "waiting"),
    (Stage::Approved, "approved"),
    (Stage::Declined, "declined"),
    (Stage::Spent, "spent"),
    (Stage::Closed, "closed"),
];

pub struct Request {
    /// Random. It is the `requestState`, and proves nothing by itself.
    pub id: String,
    pub kind: Kind,
    pub stage: Stage,
    pub actor: Actor,
    pub subject: Subject,
    /// A digest of all that the person was shown of the target.
    pub state: String,
    /// Salt and Argon2id hash of the secret arguments. Empty if there are none, and once the request is over.
    pub secret_hash: String,
    pub question: Question,
    pub approver: Approver,
    pub reason: String,
    pub audit_id: i64,
    pub expires: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Yes,
    /// For a grant.
    ReadsOnly,
    No {
        reason: String,
    },
}

impl Store {
    /// `life` is how long an answer will last.
    pub async fn open_request(&self, request: &Request, life: Duration) -> Result<()> {
        let Request { id, kind, stage, actor, subject, state, secret_hash, question, .. } = request;
        let query = sqlx::query(
            "INSERT INTO requests (life, created, expires, id, kind, status, tool, arguments, digest, caller, holder, client,
                                   process, backend, state, secret_hash, question, answered_by, via, reason, audit_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, '', '', '', 0)",
        );
        let (Subject { tool, arguments, digest }, Actor { caller, holder, client, process, backend }) =
            (subject, actor);
        let (kind, stage, question) = (name(&KINDS, *kind), name(&STAGES, *stage), json::to_text(question));
        let texts = [
            id,
            kind,
            stage,
            tool,
            arguments,
            digest,
            caller,
            holder,
            client,
            process,
            backend,
            state,
            secret_hash,
            &question,
        ];
        let query = query.bind(millis(life)).bind(now()).bind(request.expires);
        texts.into_iter().fold(query, |query, text: &str| query.bind(text)).execute(self.quick().await?).await?;
        self.erase_expired_secrets().await
    }

    pub async fn request(&self, id: &str) -> Result<Option<Request>> {
        // PostgreSQL refuses a NUL, and an id comes from outside.
        let query = sqlx::query("SELECT * FROM requests WHERE id = $1").bind(id.replace('\0', " "));
        Ok(query.fetch_optional(self.quick().await?).await?.as_ref().map(Request::of).transpose()?)
    }

    /// This caller's requests for this call that are neither over nor expired.
    pub async fn live_requests(&self, digest: &str, caller: &str) -> Result<Vec<Request>> {
        let query = sqlx::query(
            "SELECT * FROM requests WHERE digest = $1 AND expires > $2 AND caller = $3 AND status NOT IN ('spent', 'closed')
             ORDER BY created",
        );
        let rows = query.bind(digest).bind(now()).bind(caller).fetch_all(self.quick().await?).await?;
        Ok(rows.iter().map(Request::of).collect::<sqlx::Result<_>>()?)
    }

    /// All that a person can answer now, oldest first.
    pub async fn unanswered(&self) -> Result<Vec<Request>> {
        let query = "SELECT * FROM requests WHERE status IN ('asking', 'waiting') AND expires > $1 ORDER BY created";
        let rows = sqlx::query(query).bind(now()).fetch_all(self.quick().await?).await?;
        Ok(rows.iter().map(Request::of).collect::<sqlx::Result<_>>()?)
    }

    pub async fn count_unanswered(&self) -> Result<i64> {
        let query = "SELECT count(*) FROM requests WHERE status IN ('asking', 'waiting') AND expires > $1";
        Ok(sqlx::query_scalar(query).bind(now()).fetch_one(self.quick().await?).await?)
    }

    /// Every answer comes through here, whichever way it was given. False if the request is no longer open.
    /// Of two people who answer one question, the one who says no to a write wins, until the write is sent.
    pub async fn answer(&self, id: &str, verdict: &Verdict, approver: &Approver) -> Result<bool> {
        let (stage, reason) = match verdict {
            Verdict::No { reason } => ("declined", crate::runtime::text::one_line(reason)),
            _ => ("approved", String::new()),
        };
        let database = self.durable().await?;
        let work = async {
            let mut transaction = database.pool.begin().await?;
            let query = sqlx::query(
                "UPDATE requests SET expires = $1 + life, status = $2, answered_by = $3, via = $4, reason = $5
                 WHERE id = $6 AND expires > $1
                   AND (status IN ('asking', 'waiting') OR status = 'approved' AND kind = 'write' AND $2 = 'declined')
                 RETURNING *",
            );
            let query = query.bind(now()).bind(stage).bind(&approver.by).bind(&approver.via).bind(&reason);
            let rows = query.bind(id.replace('\0', " ")).fetch_all(&mut *transaction).await?;
            let Some(Request { kind, actor, subject, .. }) = &rows.first().map(Request::of).transpose()? else {
                return Ok(false);
            };
            if *kind == Kind::Grant {
                let decision = match verdict {
                    Verdict::Yes => Decision::Grant(Access::All),
                    Verdict::ReadsOnly => Decision::GrantReadsOnly,
                    Verdict::No { .. } => Decision::Decline,
                };
                grants::apply(&mut transaction, actor, subject, decision, approver, &reason).await?;
            } else if *verdict == Verdict::ReadsOnly {
                return Ok(false);
            } else {
                let detail = if reason.is_empty() { String::new() } else { json!({ "reason": reason }).to_string() };
                let entry = Entry {
                    event: "approval",
                    status: stage,
                    actor,
                    subject,
                    approver: Some(approver),
                    detail: &detail,
                };
                entry.insert(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(true)
        };
        database.timely(work).await
    }

    /// Hands a question that the client did not show over to `approve` and the console.
    pub async fn leave_waiting(&self, id: &str, question: &Question, patience: Duration) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE requests SET status = 'waiting', expires = $1, question = $2 WHERE id = $3 AND status = 'asking'",
        );
        let query = query.bind(now() + millis(patience)).bind(json::to_text(question)).bind(id);
        Ok(query.execute(self.quick().await?).await?.rows_affected() == 1)
    }

    pub async fn close_request(&self, id: &str) -> Result<()> {
        let query =
            sqlx::query("UPDATE requests SET status = 'closed', secret_hash = '' WHERE id = $1 AND status <> 'spent'");
        query.bind(id).execute(self.durable().await?).await?;
        Ok(())
    }

    pub async fn erase_expired_secrets(&self) -> Result<()> {
        erase_expired_secrets(self.quick().await?).await
    }
}

pub(super) async fn erase_expired_secrets(database: impl Executor<'_, Database = Any>) -> Result<()> {
    let query = sqlx::query("UPDATE requests SET secret_hash = '' WHERE secret_hash <> '' AND expires <= $1");
    query.bind(now()).execute(database).await?;
    Ok(())
}

pub(super) async fn spend(database: impl Executor<'_, Database = Any>, id: &str, audit_id: i64) -> Result<bool> {
    let query = sqlx::query(
        "UPDATE requests SET status = 'spent', secret_hash = '', audit_id = $1
         WHERE id = $2 AND status = 'approved' AND expires > $3",
    );
    Ok(query.bind(audit_id).bind(id).bind(now()).execute(database).await?.rows_affected() == 1)
}

impl Request {
    pub fn is_expired(&self) -> bool {
        self.expires <= now()
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_millis((self.expires - now()).max(0) as u64)
    }

    fn of(row: &AnyRow) -> sqlx::Result<Self> {
        let text = |column: &str| row.try_get::<String, _>(column);
        Ok(Self {
            id: text("id")?,
            kind: named(&KINDS, &text("kind")?)?,
            stage: named(&STAGES, &text("status")?)?,
            actor: grants::actor_of(row)?,
            subject: Subject { tool: text("tool")?, arguments: text("arguments")?, digest: text("digest")? },
            state: text("state")?,
            secret_hash: text("secret_hash")?,
            question: serde_json::from_str(&text("question")?).map_err(sqlx::Error::decode)?,
            approver: Approver { by: text("answered_by")?, via: text("via")? },
            reason: text("reason")?,
            audit_id: row.try_get("audit_id")?,
            expires: row.try_get("expires")?,
        })
    }
}

pub(super) fn name<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(known, _)| *known == value).map_or("", |(_, name)| name)
}

pub(super) fn named<T: Copy>(names: &[(T, &str)], name: &str) -> sqlx::Result<T> {
    let found = names.iter().find(|(_, known)| *known == name).map(|(value, _)| *value);
    found.ok_or_else(|| sqlx::Error::Decode(format!("unknown value {name:?}").into()))
}
