//! A write's row in the audit log: `unknown` from just before it is sent until evidence says otherwise.

use std::sync::Arc;
use std::time::Duration;

use super::audit::Entry;
use super::database::{Commit, Database, NEW_ID, Row, Statement, sql};
use super::doubts::{self, Aftermath, Doubt};
use super::leases::Lease;
use super::moves::{self, Attempt};
use super::requests::{self, BY_THE_CALL, Request};
use super::{Approver, OWNER, Result, Store};
use crate::ledger::life::Move;
use crate::value::outcome::Status;

/// The condition on a row that its write may have been made. One whose job failed was, and it has `changes`.
pub(super) const MAY_BE_MADE: &str = r#"(status <> 'failed' OR detail LIKE '%"changes":%')"#;

/// All that is recorded in one commit before a write is sent.
pub struct Intent<'a> {
    pub entry: Entry<'a>,
    pub leases: &'a [Lease],
    /// Those under which its rules read the history. They must still be held too, and the commit frees them.
    pub history_leases: &'a [Lease],
    /// The approved request that this write spends.
    pub approval: Option<&'a Request>,
    pub evidence: &'a str,
    /// Empty if the write has none.
    pub idempotency_key: &'a str,
    /// The backend account under which it is sent.
    pub account: &'a str,
    /// The doubts that this write ends: those that a person approved despite the warning, and those about earlier
    /// writes that a read has since shown.
    pub passes: Vec<&'a Doubt>,
}

/// How a write ended.
#[derive(Clone)]
pub struct Ending {
    pub status: Status,
    /// The result, as JSON text.
    pub detail: String,
    /// The digest of the call that undoes it, or empty.
    pub undo: String,
    pub aftermath: Aftermath,
}

/// A write as a rule sees it.
pub struct Recent {
    pub id: i64,
    pub time: i64,
    pub arguments: String,
    pub caller: String,
    pub status: String,
    pub backend: String,
    pub digest: String,
}

impl Recent {
    fn of(row: &mut Row) -> Result<Self> {
        let (id, time, arguments, caller) = (row.take()?, row.take()?, row.take()?, row.take()?);
        Ok(Self { id, time, arguments, caller, status: row.take()?, backend: row.take()?, digest: row.take()? })
    }
}

impl Store {
    /// Records that a write is about to be sent, and returns its audit id. `None` if a lease or the approval is gone,
    /// and then nothing is recorded.
    pub async fn record_intent(&self, intent: &Intent<'_>) -> Result<Option<i64>> {
        let mut statements = Vec::from_iter(intent.leases.iter().chain(intent.history_leases).map(Lease::check));
        let place = statements.len();
        statements.push(intent.entry.insertion().giving_id());
        if !intent.idempotency_key.is_empty() {
            // In a subquery, PostgreSQL looks the id up once, and not for each row.
            let keeping = sql(format!("UPDATE audit SET idempotency_key = $1 WHERE id = (SELECT {NEW_ID})"));
            statements.push(keeping.bind(intent.idempotency_key));
        }
        if let Some(approval) = intent.approval {
            let by = Approver::new(&intent.entry.actor.caller, BY_THE_CALL);
            let Some(spending) = moves::plan(approval, Attempt::new(Move::Spend, &by, ""), None) else {
                return Ok(None);
            };
            statements.extend(spending.statements);
            statements.push(sql(format!("UPDATE requests SET audit_id = {NEW_ID} WHERE id = $1")).bind(&approval.id));
        }
        statements
            .extend(intent.passes.iter().filter_map(|doubt| doubts::conclusion(doubt.write, &doubt.once_passed())));
        statements.extend(intent.leases.iter().map(|lease| doubts::opening(lease.target(), intent)));
        statements.extend(intent.history_leases.iter().map(Lease::removal));
        let answers = self.database().await?.try_commit(Commit::Durable, statements).await?;
        answers.map(|mut answers| answers.swap_remove(place).row()?.take()).transpose()
    }

    /// Records how a write ended, and frees its leases. Gives the live requests whose basis includes the target `changed`,
    /// as they were while the leases were held.
    ///
    /// If a crash or a power cut loses this, the write stays in doubt, which is safe.
    pub async fn record_ending(
        &self,
        id: i64,
        ending: &Ending,
        leases: &[Lease],
        changed: Option<&str>,
    ) -> Result<Vec<Request>> {
        let mut statements = Vec::from_iter(leases.iter().map(Lease::removal));
        statements.extend(ending.statements(id));
        let place = statements.len();
        statements.extend(changed.map(requests::about));
        let database = self.database().await?;
        let answers = database.commit(Commit::Owed, statements).await;
        let mut answers =
            answers.inspect_err(|_| drop(tokio::spawn(ending.clone().record_later(id, database.clone()))))?;
        self.purge_doubts_now_and_then().await;
        answers.drain(place..).next().unwrap_or_default().all(Request::of)
    }

    /// Records the outcome of a write that a later read has shown. Returns false if the doubt has ended meanwhile,
    /// because the read may then have shown a different write.
    pub async fn record_late_ending(&self, id: i64, ending: &Ending) -> Result<bool> {
        let mut statements = Vec::from_iter(doubts::conclusion(id, &ending.aftermath).map(Statement::must_change));
        statements.push(ending.update(id));
        Ok(self.database().await?.try_commit(Commit::Quick, statements).await?.is_some())
    }

    /// A write's arguments and its result. The result is empty if none was recorded.
    pub async fn recorded(&self, id: i64) -> Result<Option<(String, String)>> {
        let found = self.run(sql("SELECT arguments, detail FROM audit WHERE id = $1").bind(id)).await?;
        Ok(found.all(|row| Ok((row.take()?, row.take()?)))?.pop())
    }

    /// Up to `limit` writes of `tool` after `time`, that may have been made.
    pub async fn recent_writes(&self, tool: &str, time: i64, owner: Option<&str>, limit: usize) -> Result<Vec<Recent>> {
        let query = sql(format!(
            "SELECT id, time, arguments, caller, status, backend, digest FROM audit
               WHERE tool = $1 AND event = 'write' AND time > $2 AND ($3 = '' OR {OWNER} = $3) AND {MAY_BE_MADE}
               ORDER BY time LIMIT $4"
        ));
        let query = query.bind(tool).bind(time).bind(owner.unwrap_or_default()).bind(limit as i64);
        self.run(query).await?.all(Recent::of)
    }
}

impl Ending {
    fn statements(&self, id: i64) -> Vec<Statement> {
        [self.update(id)].into_iter().chain(doubts::conclusion(id, &self.aftermath)).collect()
    }

    /// The store may only have been locked, or restarting. The tries span about eight minutes.
    async fn record_later(self, id: i64, database: Arc<Database>) {
        for doublings in 0..9 {
            tokio::time::sleep(Duration::from_secs(1 << doublings)).await;
            if database.commit(Commit::Owed, self.statements(id)).await.is_ok() {
                return tracing::warn!("the outcome of write {id} is recorded now");
            }
        }
    }

    /// A doubtful outcome does not overwrite a verdict, since another process may already have seen the write take effect.
    fn update(&self, id: i64) -> Statement {
        let statement = sql(match self.aftermath {
            Aftermath::Doubt(_) => "UPDATE audit SET status = $2, detail = $3, undo = $4 WHERE id = $1 AND detail = ''",
            _ => "UPDATE audit SET status = $2, detail = $3, undo = $4 WHERE id = $1",
        });
        statement.bind(id).bind_all([self.status.name(), &self.detail, &self.undo])
    }
}
