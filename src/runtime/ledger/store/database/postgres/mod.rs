//! PostgreSQL. A transaction goes out in one piece, from BEGIN to COMMIT, so it takes one round trip. It depends on no
//! setting of the session, which a pooler would not keep.

mod pool;
mod pooler;
mod session;
mod settings;

use tokio_postgres::error::SqlState;

use self::pool::Pool;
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
/// And a replica that is cut off half way must not hold its locks for hours.
const LIMITS: &str = "SELECT set_config('statement_timeout', '2500ms', true),
    set_config('idle_in_transaction_session_timeout', '5s', true)";

pub struct Postgres {
    pool: Pool,
}

impl Postgres {
    pub fn new(url: &url::Url) -> Result<Self> {
        let (config, tls) = settings::of(url).map_err(|error| Error::new(format!("{error:#}")))?;
        Ok(Self { pool: Pool::new(config, tls) })
    }

    pub async fn transact(&self, commit: Commit, mut statements: Vec<Statement>) -> Result<Option<Vec<Answer>>> {
        let count = statements.len();
        let mut opening = Vec::new();
        if !statements.iter().all(Statement::is_read) {
            opening.push(sql("BEGIN ISOLATION LEVEL READ COMMITTED"));
        }
        if commit == Commit::Durable {
            opening.push(sql(LIMITS));
        }
        let start = opening.len();
        if start > 0 {
            statements.splice(..0, opening);
            // After an error it rolls back.
            statements.push(sql("COMMIT"));
        }
        let mut connection = self.pool.take(commit).await?;
        let all = connection.session.run(&statements);
        let answers = if commit == Commit::Lengthy { all.await } else { self.pool.timely(all).await? };
        self.pool.put_back(connection);
        match answers {
            Ok(answers) => Ok(Some(answers.into_iter().skip(start).take(count).collect())),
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

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // The detail of a database's error may quote a row.
        Self::new(error.as_db_error().map_or_else(|| with_causes(&error), |error| error.message().into()))
    }
}
