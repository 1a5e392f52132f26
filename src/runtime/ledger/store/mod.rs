//! Approvals, grants, leases, doubts and the audit log, in SQLite or PostgreSQL. The `database` module handles the
//! differences.

pub mod attempts;
pub mod audit;
mod database;
pub mod doubts;
mod formats;
pub mod grants;
pub mod leases;
mod location;
pub mod moves;
pub mod notices;
pub mod past;
pub mod prune;
pub mod requests;
pub mod search;
mod sets;
pub mod writes;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

pub use self::database::LOG_TARGET;
use self::database::{Commit, Database, sql};
pub use self::location::Location;
use super::quorum::Person;
use crate::value::outcome::{Outcome, RETRY_AFTER_SECONDS, Status};

/// The size of the health probe, which is larger than all the pages that one write touches in tables and indexes.
const PROBE_BYTES: usize = 128 * 1024;

pub struct Store {
    location: Location,
    database: OnceCell<Arc<Database>>,
    turns: leases::Turns,
    claims: attempts::Claims,
    purges: doubts::Purges,
}

/// Who a row is about.
#[derive(Clone, Debug, Serialize)]
pub struct Actor {
    pub caller: String,
    /// The provider's id of a caller who signed in. Empty for any other.
    #[serde(skip)]
    pub caller_id: String,
    /// The owner of grants: the process over stdio, or the key or the person over HTTP.
    #[serde(skip)]
    pub holder: String,
    pub client: String,
    pub process: String,
    pub backend: String,
    #[serde(skip)]
    pub ties: Ties,
}

/// [`owner`] of a row, in SQL.
const OWNER: &str = "CASE WHEN caller_id = '' THEN caller ELSE caller_id END";

/// Whose approvals and writes these are. A person may change their name, or take one that another has had.
fn owner<'a>(caller: &'a str, caller_id: &'a str) -> &'a str {
    if caller_id.is_empty() { caller } else { caller_id }
}

impl Actor {
    pub fn owner(&self) -> &str {
        owner(&self.caller, &self.caller_id)
    }
}

/// What ties a row of the audit log to others. 0 means none.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Ties {
    /// The id of the change set's own row.
    #[serde(skip_serializing_if = "is_zero")]
    pub set: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub step: i64,
    /// The id of the write that this one takes back.
    #[serde(skip_serializing_if = "is_zero")]
    pub undoes: i64,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

/// Who decided, and through which channel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approver {
    /// A name, or several with commas between.
    pub by: String,
    pub via: String,
    /// Those of them who had signed in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub people: Vec<Person>,
    /// Whether it was checked that none of them is the caller.
    #[serde(skip)]
    pub excludes_caller: bool,
}

impl Approver {
    /// One whose name nobody vouches for.
    pub fn new(by: impl Into<String>, via: &str) -> Self {
        Self { by: by.into(), via: via.into(), people: Vec::new(), excludes_caller: false }
    }
}

#[derive(Clone, Debug)]
pub enum Error {
    Broken(String),
    /// The database works, but more is asked of it than it can do.
    Overloaded,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Store {
    /// Does not connect. The store is opened on first use, and again after a failure to open.
    pub fn new(location: Location) -> Self {
        let (database, turns, claims, purges) = Default::default();
        Self { location, database, turns, claims, purges }
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn is_open(&self) -> bool {
        self.database.initialized()
    }

    pub fn may_exist(&self) -> bool {
        !matches!(&self.location, Location::Sqlite(path) if !path.exists())
    }

    /// Tests that the store is writable by committing a large row and deleting it. A plain query would succeed even on
    /// a full disk.
    pub async fn probe(&self) -> Result<()> {
        let database = self.database().await?;
        let padding: String = std::iter::repeat_with(crate::value::text::random_id).take(PROBE_BYTES / 32).collect();
        database.commit(Commit::Durable, vec![sql("INSERT INTO probes VALUES ($1)").bind(padding)]).await?;
        database.run(sql("DELETE FROM probes")).await.map(drop)
    }

    pub async fn close(&self) {
        if let Some(database) = self.database.get() {
            let _ = self.expire_requests().await;
            database.close().await;
        }
    }

    async fn database(&self) -> Result<&Arc<Database>> {
        let open = || {
            Box::pin(async {
                let database = Database::open(&self.location).await?;
                formats::migrate(&database).await?;
                // The process that stored a request may have ended before it expired.
                moves::expire(&database).await?;
                Ok(Arc::new(database))
            })
        };
        self.database.get_or_try_init(open).await.map_err(|error| match error {
            Error::Broken(cause) => Error::new(format!("{}: {cause}", self.location)),
            Error::Overloaded => error,
        })
    }

    /// Runs one statement, as a quick commit if it writes.
    async fn run(&self, statement: database::Statement) -> Result<database::Answer> {
        self.database().await?.run(statement).await
    }
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(i64::MAX as u128 / 4) as i64
}

impl Error {
    fn new(cause: impl Into<String>) -> Self {
        Self::Broken(cause.into())
    }

    fn into_cause(self) -> String {
        match self {
            Self::Broken(cause) => cause,
            Self::Overloaded => self.to_string(),
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Broken(cause) => write!(out, "the store cannot be used ({cause})"),
            Self::Overloaded => write!(out, "the store is overloaded: it answers, but too many calls wait for it"),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(format!("a row is damaged: {error}"))
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        tracing::error!("{error}");
        if let Error::Overloaded = error {
            return Outcome::throttled(format!("The call was not made, because {error}."), RETRY_AFTER_SECONDS);
        }
        let error = format!("Nothing was sent, because it could not be recorded: {error}.");
        Outcome::error(Status::Failed, error, "Ask a person to check the store (--store). Reads still work.")
    }
}
