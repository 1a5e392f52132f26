//! Doubts: for each target, the writes that may still take effect.
//!
//! A doubt is recorded just before the write is sent, so it survives a crash or a lost lease. It ends when a read shows
//! the write, when a person approves a new write despite the warning, or, if the backend accepted the write, after a
//! time limit.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::database::{Answer, NEW_ID, Row, Statement, sql};
use super::writes::Intent;
use super::{Result, Store, millis, now};

/// The end time of a doubt that does not expire. The migration to format 2 uses the same number.
pub(super) const NEVER: i64 = 9_000_000_000_000_000;
/// An ended doubt is kept this long, because it must still void the approvals given before it arose.
const KEPT_AFTER_END: Duration = Duration::from_secs(24 * 3600);
const PURGE_EVERY: Duration = Duration::from_secs(1);
const COLUMNS: &str = "stage, ends, write_id, time, tool, backend, account, evidence";

#[derive(Clone)]
pub struct Doubt {
    /// The write's row in the audit log.
    pub write: i64,
    pub time: i64,
    pub tool: String,
    pub backend: String,
    pub account: String,
    pub stage: Stage,
    pub ends: i64,
    /// JSON text that lets a later read check the write. Empty if no read can.
    pub evidence: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The write may still take effect.
    Open,
    /// A person approved a new write despite the warning, or the doubt expired.
    Ended,
    /// A read has shown the write, but so recently that a lagging backend may still return the old state.
    Seen,
}

/// What a write leaves behind on its targets.
#[derive(Clone)]
pub enum Aftermath {
    Nothing,
    /// The write may still take effect. The doubt expires after this duration, if one is given.
    Doubt(Option<Duration>),
    Seen {
        lag: Duration,
        evidence: String,
    },
}

/// When rows were last purged by this process.
#[derive(Default)]
pub(super) struct Purges(Mutex<Option<Instant>>);

impl Store {
    /// `None` unless this write may still take effect.
    pub async fn doubt_about(&self, write: i64) -> Result<Option<Doubt>> {
        let query = sql(format!("SELECT {COLUMNS} FROM doubts JOIN audit ON id = write_id WHERE write_id = $1"));
        Ok(distinct(self.run(query.bind(write)).await?)?.pop().filter(|doubt| doubt.stage == Stage::Open))
    }

    /// The newest doubts that a read could end, except for the writes that `process` is still sending.
    pub async fn readable_doubts(&self, since: i64, process: &str) -> Result<Vec<Doubt>> {
        let text = format!(
            "SELECT {COLUMNS} FROM doubts JOIN audit ON id = write_id
             WHERE kept_until > $1 AND ends > $1 AND stage = 'sent' AND evidence <> '' AND time > $2
               AND (detail <> '' OR process <> $3)
             ORDER BY write_id + 0 DESC LIMIT 200"
        );
        distinct(self.run(sql(text).bind_all([now(), since]).bind(process)).await?)
    }

    pub(super) async fn purge_doubts_now_and_then(&self) {
        if self.purges.is_due()
            && let Err(error) = self.run(purge()).await
        {
            tracing::warn!("old doubts were not deleted: {error}");
        }
    }
}

impl Purges {
    fn is_due(&self) -> bool {
        let mut last = self.0.lock().unwrap();
        let is_due = last.is_none_or(|time| time.elapsed() >= PURGE_EVERY);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

/// Finds the doubts about any of these targets, for [`distinct`].
pub(super) fn about(targets: &[&str]) -> Statement {
    // For `IN`, SQLite would build a temporary table.
    let about = |number: usize| {
        format!(
            "SELECT {COLUMNS} FROM doubts JOIN audit ON id = write_id WHERE doubts.target = ${number} AND kept_until > $1"
        )
    };
    sql(Vec::from_iter((2..).take(targets.len()).map(about)).join(" UNION ALL ")).bind(now()).bind_all(targets)
}

pub(super) fn purge() -> Statement {
    sql("DELETE FROM doubts WHERE kept_until <= $1").bind(now())
}

/// It follows the write's row in the same transaction.
pub(super) fn opening(target: &str, intent: &Intent<'_>) -> Statement {
    let statement = sql(format!(
        "INSERT INTO doubts (target, write_id, stage, ends, kept_until, evidence, account)
         VALUES ($1, {NEW_ID}, 'sent', $2, $2, $3, $4)"
    ));
    statement.bind(target).bind(NEVER).bind_all([intent.evidence, intent.account])
}

/// Makes the doubt about a write match its aftermath. It changes no row if the doubt is no longer open.
pub(super) fn conclusion(write: i64, aftermath: &Aftermath) -> Option<Statement> {
    Some(match aftermath {
        Aftermath::Doubt(None) => return None,
        Aftermath::Nothing => sql("DELETE FROM doubts WHERE write_id = $1").bind(write),
        Aftermath::Doubt(Some(life)) => {
            let ends = now() + millis(*life);
            sql("UPDATE doubts SET ends = $3, kept_until = $4 WHERE write_id = $1 AND stage = 'sent' AND ends > $2")
                .bind_all([write, now(), ends, ends + millis(KEPT_AFTER_END)])
        }
        Aftermath::Seen { lag, evidence } => {
            let statement = sql("UPDATE doubts SET stage = 'seen', ends = $3, kept_until = $3, evidence = $4
                 WHERE write_id = $1 AND stage = 'sent' AND ends > $2");
            statement.bind_all([write, now(), now() + millis(*lag)]).bind(evidence)
        }
    })
}

impl Doubt {
    /// What becomes of this doubt when a new write is knowingly sent to the same target.
    pub(super) fn once_passed(&self) -> Aftermath {
        if self.stage == Stage::Seen { Aftermath::Nothing } else { Aftermath::Doubt(Some(Duration::ZERO)) }
    }

    fn of(row: &mut Row) -> Result<Self> {
        let (stage, ends): (String, i64) = (row.take()?, row.take()?);
        let stage = match stage.as_str() {
            "seen" => Stage::Seen,
            _ if ends > now() => Stage::Open,
            _ => Stage::Ended,
        };
        Ok(Self {
            write: row.take()?,
            time: row.take()?,
            tool: row.take()?,
            backend: row.take()?,
            account: row.take()?,
            evidence: row.take()?,
            stage,
            ends,
        })
    }
}

/// Oldest first. A write with several targets has a row for each.
pub(super) fn distinct(answer: Answer) -> Result<Vec<Doubt>> {
    let mut doubts = answer.all(Doubt::of)?;
    doubts.sort_by_key(|doubt| doubt.write);
    doubts.dedup_by_key(|doubt| doubt.write);
    Ok(doubts)
}
