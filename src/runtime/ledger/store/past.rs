//! The earlier writes that bear on a new one.

use super::database::{Answer, Commit, Row, Statement, sql};
use super::doubts::{self, Doubt};
use super::leases::Lease;
use super::{Result, Store};
use crate::value::outcome::Status;

/// What a call's history is found by.
pub struct Recall<'a> {
    pub digest: &'a str,
    pub targets: Vec<&'a str>,
}

/// The earlier writes that bear on a call.
pub struct History {
    pub same_call: Option<Sent>,
    /// The write that this call would undo, unless the same call has already been made since that write.
    pub undone: Option<Sent>,
    /// About the call's targets, oldest first.
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Default)]
pub struct Sent {
    pub id: i64,
    pub time: i64,
    pub tool: String,
    pub status: String,
    /// The write's result as JSON text. It is filled in only for `History::undone`.
    pub detail: String,
    pub idempotency_key: String,
}

impl Store {
    pub async fn history(&self, recall: &Recall<'_>) -> Result<History> {
        History::of(self.database().await?.commit(Commit::Quick, recall.queries()).await?)
    }

    /// Waits until the target is free, and gives the history as it is then.
    pub async fn lease_with_history(&self, target: &str, recall: &Recall<'_>) -> Result<(Lease, History)> {
        let (lease, answers) = self.lease_and_ask(target, || recall.queries()).await?;
        Ok((lease, History::of(answers)?))
    }
}

impl Recall<'_> {
    fn queries(&self) -> Vec<Statement> {
        let writes = sql("SELECT * FROM (SELECT 0, id, time, tool, status, '', idempotency_key FROM audit
                 WHERE digest = $1 AND event = 'write' ORDER BY id DESC LIMIT 1) AS last
             UNION ALL SELECT * FROM (SELECT 1, id, time, tool, status, '', idempotency_key FROM audit
                 WHERE digest = $1 AND event = 'write' AND status <> 'failed' ORDER BY id DESC LIMIT 1) AS not_failed
             UNION ALL SELECT * FROM (SELECT 2, id, time, tool, status, detail, '' FROM audit
                 WHERE undo = $1 AND undo <> '' ORDER BY id DESC LIMIT 1) AS undone");
        vec![writes.bind(self.digest), doubts::about(&self.targets)]
    }
}

impl History {
    /// A later failed attempt does not hide an earlier one whose outcome is unknown.
    fn of(mut answers: Vec<Answer>) -> Result<Self> {
        let doubts = doubts::distinct(answers.remove(1))?;
        let mut found = [None, None, None];
        for (part, sent) in answers.remove(0).all(|row| Ok((row.take::<i64>()?, Sent::of(row)?)))? {
            found[part as usize] = Some(sent);
        }
        let [last, not_failed, undone] = found;
        Ok(Self {
            undone: undone.filter(|write| not_failed.as_ref().is_none_or(|undo| undo.id < write.id)),
            same_call: not_failed.filter(Sent::is_unsettled).or(last),
            doubts,
        })
    }
}

impl Sent {
    pub fn is_unsettled(&self) -> bool {
        self.status == Status::Unknown.name()
    }

    fn of(row: &mut Row) -> Result<Self> {
        let (id, time, tool, status) = (row.take()?, row.take()?, row.take()?, row.take()?);
        Ok(Self { id, time, tool, status, detail: row.take()?, idempotency_key: row.take()? })
    }
}
