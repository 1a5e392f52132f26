//! Grants: what each holder may use of a toolset that is off, and how often the holder was refused.

use std::time::Duration;

use serde_json::json;

use super::audit::{Entry, Subject};
use super::database::{Commit, Database, Row, Statement, sql};
use super::moves::{self, Attempt};
use super::requests::{self, BY_THE_CALL, Request, name, named};
use super::{Actor, Approver, Result, Store, millis, now};
use crate::ledger::life::Move;
use crate::ledger::question::words::{Words, fill};
use crate::value::text::one_line;

const LIFE: Duration = Duration::from_secs(8 * 3600);
const PAUSE_AFTER_NO: Duration = Duration::from_secs(30 * 60);
const NOES_TO_BAN: i64 = 3;
/// What [`actor_of`] reads.
pub(super) const ACTOR: &str = "caller, caller_id, holder, client, process, backend";
/// [`Grant::version`], in SQL.
const VERSION: &str =
    "grants.access || '-' || grants.last_status || '-' || grants.refusals || '-' || grants.blocked_until
    || '-' || grants.expires";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Access {
    None,
    Reads,
    All,
}

const ACCESS: [(Access, &str); 3] = [(Access::None, "none"), (Access::Reads, "reads"), (Access::All, "all")];

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Grant(Access),
    /// Granting only the reads also declines the writes, so that the caller cannot ask for them again at once.
    GrantReadsOnly,
    Decline,
    /// The toolset's policy refused. This is stored so that a person can see who asked, and overrule it.
    Refuse,
    Revoke,
    /// Forgets earlier refusals, so that the caller may ask again.
    Lift,
}

pub struct Grant {
    pub actor: Actor,
    pub toolset: String,
    pub access: Access,
    pub refusals: i64,
    /// Until this time, a request for more access is declined without asking a person.
    pub blocked_until: i64,
    /// Who granted the current access, and why. Without access, these describe the last decision.
    pub decided_by: String,
    pub reason: String,
    /// The last decision's status in the audit log. It may be a refusal of more access than the caller already has.
    pub last_status: String,
    pub last_by: String,
    pub last_reason: String,
    pub expires: i64,
}

impl Grant {
    pub fn is_blocked(&self) -> bool {
        self.blocked_until > now()
    }

    pub fn is_banned(&self) -> bool {
        self.refusals >= NOES_TO_BAN
    }

    /// Differs after every decision, so that a screen can say which state it showed.
    pub fn version(&self) -> String {
        format!("{}-{}-{}-{}-{}", self.access.name(), self.last_status, self.refusals, self.blocked_until, self.expires)
    }

    fn of(row: &mut Row) -> Result<Self> {
        Ok(Self {
            actor: actor_of(row)?,
            toolset: row.take()?,
            access: named(&ACCESS, row.take()?)?,
            refusals: row.take()?,
            blocked_until: row.take()?,
            decided_by: row.take()?,
            reason: row.take()?,
            last_status: row.take()?,
            last_by: row.take()?,
            last_reason: row.take()?,
            expires: row.take()?,
        })
    }
}

impl Access {
    pub fn name(self) -> &'static str {
        name(&ACCESS, self)
    }
}

impl Store {
    pub async fn grant(&self, holder: &str, toolset: &str) -> Result<Option<Grant>> {
        find(self.database().await?, holder, toolset).await
    }

    pub async fn grants(&self) -> Result<Vec<Grant>> {
        self.run(select("expires > $1 ORDER BY caller, holder, toolset").bind(now())).await?.all(Grant::of)
    }

    /// Records a decision that answers no open request: one made by a policy, or by a person unprompted.
    pub async fn decide(
        &self,
        actor: &Actor,
        subject: &Subject,
        decision: Decision,
        by: &Approver,
        note: &str,
    ) -> Result<()> {
        let database = self.database().await?;
        loop {
            let old = find(database, &actor.holder, &subject.tool).await?;
            let statements = change(old.as_ref(), actor, subject, decision, by, &one_line(note));
            if database.try_commit(Commit::Durable, statements).await?.is_some() {
                return Ok(());
            }
        }
    }

    /// Applies a person's change to a listed grant or ban, which also ends the holder's open request for that toolset.
    /// Returns false if the grant has changed since the person saw it.
    pub async fn overrule(&self, grant: &Grant, decision: Decision, by: &Approver, note: &str) -> Result<bool> {
        let (holder, note) = (&grant.actor.holder, one_line(note));
        let subject = Subject { tool: grant.toolset.clone(), arguments: "{}".into(), digest: String::new() };
        let database = self.database().await?;
        while find(database, holder, &grant.toolset).await?.is_some_and(|now| now.version() == grant.version()) {
            let open = requests::select("status = 'open' AND kind = 'grant' AND holder = $1 AND tool = $2");
            let open = database.run(open.bind_all([holder, &grant.toolset])).await?.all(Request::of)?;
            // The requests come first, as in an answer to one, so that two transactions cannot wait for each other.
            let mut statements = Vec::new();
            for request in open.iter().filter(|_| decision != Decision::Lift) {
                let words = Words::of(request.question.language);
                let what = if decision == Decision::Revoke { words.revoked_meanwhile } else { words.granted_meanwhile };
                let plan = moves::plan(request, Attempt::new(Move::Supersede, by, &fill(what, &[&by.by])), None);
                statements.extend(plan.into_iter().flat_map(|plan| plan.statements));
            }
            statements.extend(change(Some(grant), &grant.actor, &subject, decision, by, &note));
            if database.try_commit(Commit::Durable, statements).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Ends the grants, bans and open grant requests of a holder that has gone.
    pub async fn end_grants(&self, holder: &str) -> Result<()> {
        self.run(sql("DELETE FROM grants WHERE holder = $1").bind(holder)).await?;
        let open = requests::select("status = 'open' AND kind = 'grant' AND holder = $1").bind(holder);
        for request in self.run(open).await?.all(Request::of)? {
            self.withdraw(&request.id, &Approver::new(request.actor.caller, BY_THE_CALL), "").await?;
        }
        Ok(())
    }
}

/// The statements of a decision. They stop their transaction if the grant is no longer `old`.
pub(super) fn change(
    old: Option<&Grant>,
    actor: &Actor,
    subject: &Subject,
    decision: Decision,
    approver: &Approver,
    reason: &str,
) -> Vec<Statement> {
    let (had, noes) = old.map_or((Access::None, 0), |old| (old.access, old.refusals));
    let (pause, end) = (now() + millis(PAUSE_AFTER_NO), now() + millis(LIFE));
    let (status, access, refusals, blocked_until) = match decision {
        Decision::Grant(access) => ("granted", access, 0, 0),
        Decision::GrantReadsOnly => ("granted", Access::Reads, noes, pause),
        Decision::Decline => ("declined", had, noes + 1, if noes + 1 >= NOES_TO_BAN { end } else { pause }),
        Decision::Refuse => ("refused", had, noes, old.map_or(0, |old| old.blocked_until)),
        Decision::Revoke => ("revoked", Access::None, noes, pause),
        Decision::Lift => ("lifted", had, 0, 0),
    };
    // Only a new grant extends the expiry time.
    let standing = old.filter(|_| status != "granted" && access != Access::None);
    let expires = standing.map_or(end, |old| old.expires);
    let (decided_by, why) = standing.map_or((&*approver.by, reason), |old| (&*old.decided_by, &*old.reason));
    let upsert = sql(format!(
        "INSERT INTO grants (refusals, blocked_until, expires, access, decided_by, reason, holder, toolset, caller, client,
                             process, backend, last_status, last_by, last_reason, caller_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
         ON CONFLICT (holder, toolset) DO UPDATE
         SET refusals = $1, blocked_until = $2, expires = $3, access = $4, decided_by = $5, reason = $6,
             last_status = $13, last_by = $14, last_reason = $15
         WHERE {VERSION} = $17"
    ));
    let Actor { caller, holder, client, process, backend, .. } = actor;
    let texts = [
        access.name(),
        decided_by,
        why,
        holder,
        &subject.tool,
        caller,
        client,
        process,
        backend,
        status,
        &approver.by,
        reason,
        &actor.caller_id,
    ];
    let upsert = upsert.bind_all([refusals, blocked_until, expires]).bind_all(texts);
    let detail = json!({ "access": access.name(), "reason": reason }).to_string();
    let mut statements = vec![sql("DELETE FROM grants WHERE expires <= $1").bind(now())];
    if old.is_some() {
        // Otherwise the upsert would bring back a grant that has ended since it was read.
        let is_there = sql("UPDATE grants SET expires = expires WHERE holder = $1 AND toolset = $2");
        statements.push(is_there.bind_all([holder, &subject.tool]).must_change());
    }
    statements.push(upsert.bind(old.map(Grant::version).unwrap_or_default()).must_change());
    statements
        .push(Entry { event: "grant", status, actor, subject, approver: Some(approver), detail: &detail }.insertion());
    statements
}

pub(super) async fn find(database: &Database, holder: &str, toolset: &str) -> Result<Option<Grant>> {
    let query = select("holder = $1 AND toolset = $2 AND expires > $3").bind_all([holder, toolset]).bind(now());
    Ok(database.run(query).await?.all(Grant::of)?.pop())
}

fn select(condition: &str) -> Statement {
    sql(format!(
        "SELECT {ACTOR}, toolset, access, refusals, blocked_until, decided_by, reason, last_status, last_by, last_reason,
                expires
         FROM grants WHERE {condition}"
    ))
}

pub(super) fn actor_of(row: &mut Row) -> Result<Actor> {
    Ok(Actor {
        ties: Default::default(),
        caller: row.take()?,
        caller_id: row.take()?,
        holder: row.take()?,
        client: row.take()?,
        process: row.take()?,
        backend: row.take()?,
    })
}
