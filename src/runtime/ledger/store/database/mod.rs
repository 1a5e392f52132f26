//! Runs statements on either engine.
//!
//! A transaction is handed over whole, and never waits for its caller. So it takes one round trip, it holds no lock while
//! a process is slow or cut off, and one commit can serve many callers. Whatever depends on an earlier read
//! checks that read again, with [`Statement::must_change`].

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod statement;

use std::time::Instant;

use futures::future::BoxFuture;
use tracing::Level;

pub use self::statement::{Answer, NEW_ID, Row, Statement, sql};
use super::{Error, Location, Result};

/// The log's name for what `--log-sql` turns on.
pub const LOG_TARGET: &str = "toolspec::sql";
/// A search of the log makes up its own SQL, so there is no end to the different statements.
const MAX_PREPARED: usize = 100;

pub enum Database {
    Sqlite(sqlite::Sqlite),
    #[cfg(feature = "postgres")]
    Postgres(std::sync::Arc<postgres::Postgres>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Commit {
    /// It is on disk before it returns.
    Durable,
    /// It survives a crash of the process, but maybe not a power cut. This is for rows that are safe to lose.
    Quick,
    /// Like `Quick`, for what has happened already. It is not given up under overload.
    Owed,
    /// Like `Durable`, for housekeeping. It has no deadline.
    Lengthy,
}

/// The SQL that differs between the engines.
pub struct Dialect {
    /// Starts a transaction that excludes other migrations.
    pub begin_alone: &'static str,
    pub serial: &'static str,
    /// Gives the name of the table that lists the migrations, and 1 if it exists.
    pub find_formats: &'static str,
    /// Gives 1 if `vacuum` would have any effect.
    pub may_vacuum: &'static str,
    /// Rewrites the files, so that nothing of a deleted row stays in them.
    pub vacuum: &'static str,
    /// What [`NEW_ID`] stands for.
    new_id: &'static str,
}

impl Database {
    pub async fn open(location: &Location) -> Result<Self> {
        match location {
            Location::Sqlite(path) => Ok(Self::Sqlite(sqlite::Sqlite::open(path).await?)),
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => Ok(Self::Postgres(postgres::Postgres::new(url)?.into())),
            #[cfg(not(feature = "postgres"))]
            Location::Postgres(_) => unreachable!("`Location::new` asks for the feature"),
        }
    }

    pub fn dialect(&self) -> &'static Dialect {
        match self {
            Self::Sqlite(_) => &sqlite::DIALECT,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => &postgres::DIALECT,
        }
    }

    /// Runs all the statements or none. `None` if one that must change a row did not.
    pub fn try_commit<'f>(
        &'f self,
        commit: Commit,
        statements: Vec<Statement>,
    ) -> BoxFuture<'f, Result<Option<Vec<Answer>>>> {
        Box::pin(async move {
            let is_logged = tracing::enabled!(target: LOG_TARGET, Level::DEBUG);
            let logged = Vec::from_iter(statements.iter().filter(|_| is_logged).map(|it| it.text.clone()));
            let started = Instant::now();
            let answers = match self {
                Self::Sqlite(sqlite) => sqlite.transact(commit, statements).await,
                #[cfg(feature = "postgres")]
                // In a box of its own, since it is many times the size of the other.
                Self::Postgres(postgres) => Box::pin(postgres.transact(commit, statements)).await,
            };
            for text in logged {
                let text = Vec::from_iter(text.split_whitespace()).join(" ").replace(NEW_ID, self.dialect().new_id);
                tracing::debug!(target: LOG_TARGET, { db.statement = text, elapsed = ?started.elapsed() }, "statement");
            }
            answers
        })
    }

    /// For statements of which none must change a row.
    pub async fn commit(&self, commit: Commit, statements: Vec<Statement>) -> Result<Vec<Answer>> {
        self.try_commit(commit, statements).await?.ok_or_else(|| Error::new("a statement changed no row"))
    }

    /// Runs one statement, as a quick commit if it writes.
    pub async fn run(&self, statement: Statement) -> Result<Answer> {
        Ok(self.commit(Commit::Quick, vec![statement]).await?.remove(0))
    }

    pub async fn row(&self, statement: Statement) -> Result<Row> {
        self.run(statement).await?.row()
    }

    /// Runs SQL as it is, with no transaction around it and no deadline.
    pub async fn script(&self, text: String) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.script(text).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(postgres) => Box::pin(postgres.script(&text)).await,
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            #[cfg(feature = "postgres")]
            Self::Postgres(postgres) => postgres.close().await,
        }
    }
}
