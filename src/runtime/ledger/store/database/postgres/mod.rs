//! PostgreSQL. A transaction goes out in one piece, from BEGIN to COMMIT, so it takes one round trip. It depends on no
//! setting of the session, which a pooler would not keep.

mod pool;
mod pooler;
mod session;
mod settings;
mod sharing;

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use self::pool::Pool;
use self::session::Failure;
use super::{Answer, Commit, Dialect, Statement, sql};
use crate::ledger::store::{Error, Result};
use crate::value::text::with_causes;

pub const DIALECT: Dialect = Dialect {
    begin_alone: "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT 1 FROM pg_advisory_xact_lock(hashtext('toolspec migrations'))",
    serial: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    // Many programs have a table `migrations`. It is ours only in a store that has our tables and no other list.
    find_formats: "SELECT name, (to_regclass(name) IS NOT NULL)::int FROM (SELECT CASE
        WHEN EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass('requests') AND attname = 'secret_hash')
            AND to_regclass('toolspec_migrations') IS NULL THEN 'migrations'
        ELSE 'toolspec_migrations' END AS name) AS formats",
    may_vacuum: "SELECT pg_has_role(relowner, 'USAGE')::int FROM pg_class WHERE oid = 'audit'::regclass",
    vacuum: "VACUUM FULL audit, requests, doubts",
    new_id: "currval(pg_get_serial_sequence('audit', 'id'))",
};

/// The server gives up before we do. Otherwise it could record an intent after the caller was told that nothing is sent.
const STATEMENT_TIMEOUT: Duration = Duration::from_millis(2500);
/// A replica that is cut off half way must not hold its locks for hours.
const LIMITS: &str = "SELECT set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true),
    set_config('idle_in_transaction_session_timeout', '5s', true)";

/// What the database said to a transaction that reached it.
type Verdict = std::result::Result<Vec<Answer>, Failure>;

pub struct Postgres {
    pool: Pool,
    queue: sharing::Queue,
}

impl Postgres {
    pub fn new(url: &url::Url) -> Result<Self> {
        let (config, tls) = settings::of(url).map_err(|error| Error::new(format!("{error:#}")))?;
        Ok(Self { pool: Pool::new(config, tls), queue: Default::default() })
    }

    pub async fn transact(self: &Arc<Self>, commit: Commit, statements: Vec<Statement>) -> Result<Option<Vec<Answer>>> {
        if statements.iter().all(Statement::is_read) {
            self.judge(self.send(commit, statements.iter().collect()).await?)
        } else if commit == Commit::Lengthy {
            self.alone(commit, &statements).await
        } else {
            self.in_company(commit, statements).await
        }
    }

    async fn alone(&self, commit: Commit, statements: &[Statement]) -> Result<Option<Vec<Answer>>> {
        let limits = (commit == Commit::Durable).then(|| limits(STATEMENT_TIMEOUT, Duration::ZERO));
        self.judge(self.in_transaction(commit, limits, statements.iter().collect()).await?)
    }

    async fn in_transaction(
        &self,
        commit: Commit,
        limits: Option<Statement>,
        statements: Vec<&Statement>,
    ) -> Result<Verdict> {
        // After an error, the COMMIT rolls back.
        let (begin, end, count) = (sql("BEGIN ISOLATION LEVEL READ COMMITTED"), sql("COMMIT"), statements.len());
        let all = Vec::from_iter([&begin].into_iter().chain(&limits).chain(statements).chain([&end]));
        let inside = 1..all.len() - 1;
        Ok(match self.send(commit, all).await? {
            Ok(mut answers) => Ok(answers.drain(inside.end - count..inside.end).collect()),
            Err(failure) => {
                // An error at the COMMIT may come after it has committed.
                let is_inside = failure.place.is_none_or(|place| inside.contains(&place));
                Err(Failure { is_rolled_back: is_inside && failure.error.as_db_error().is_some(), ..failure })
            }
        })
    }

    async fn send(&self, commit: Commit, statements: Vec<&Statement>) -> Result<Verdict> {
        let mut connection = self.pool.take(commit).await?;
        let all = connection.session.run(&statements);
        let verdict = if commit == Commit::Lengthy { all.await } else { self.pool.timely(all).await? };
        // A timeout may have hit the COMMIT itself, and left the transaction open.
        if !verdict.as_ref().is_err_and(|failure| failure.error.code() == Some(&SqlState::QUERY_CANCELED)) {
            self.pool.put_back(connection);
        }
        Ok(verdict)
    }

    fn judge(&self, verdict: Verdict) -> Result<Option<Vec<Answer>>> {
        match verdict.map_err(|failure| failure.error) {
            Ok(answers) => Ok(Some(answers)),
            Err(error) if error.code() == Some(&SqlState::DIVISION_BY_ZERO) => Ok(None),
            Err(error) if error.code() == Some(&SqlState::QUERY_CANCELED) => Err(self.pool.note_silence()),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn script(&self, text: &str) -> Result<()> {
        let connection = self.pool.take(Commit::Lengthy).await?;
        // After a failure the connection is dropped, since it may be inside a transaction.
        connection.session.client.batch_execute(text).await?;
        self.pool.put_back(connection);
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// How long a statement may take, and wait for a lock. Zero means no limit.
fn limits(statement: Duration, lock: Duration) -> Statement {
    sql(LIMITS).bind_all([statement, lock].map(|limit| limit.as_micros().div_ceil(1000).to_string()))
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // The detail of a database's error may quote a row.
        Self::new(error.as_db_error().map_or_else(|| with_causes(&error), |error| error.message().into()))
    }
}
