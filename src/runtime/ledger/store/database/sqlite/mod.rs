//! SQLite, on a thread of its own. The transactions that queue up during one commit share the next.

mod file;
mod syncer;
mod writer;

use std::path::Path;
use std::sync::mpsc;

use tokio::sync::oneshot;

use super::{Answer, Commit, Dialect, Statement};
use crate::ledger::store::{Error, Result};

pub const DIALECT: Dialect = Dialect {
    begin_alone: "BEGIN IMMEDIATE",
    serial: "INTEGER PRIMARY KEY AUTOINCREMENT",
    find_formats: "SELECT 'migrations', count(*) FROM sqlite_schema WHERE name = 'migrations'",
    may_vacuum: "SELECT 1",
    vacuum: "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)",
    new_id: "(SELECT max(id) FROM audit)",
};

pub struct Sqlite {
    jobs: mpsc::Sender<Job>,
}

type Reply<T> = oneshot::Sender<Result<T>>;

enum Job {
    Transaction(Transaction),
    Script(String, Reply<()>),
    Close(Reply<()>),
}

struct Transaction {
    commit: Commit,
    statements: Vec<Statement>,
    reply: Reply<Option<Vec<Answer>>>,
}

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self> {
        let ((jobs, queue), (reply, opened), path) = (mpsc::channel(), oneshot::channel(), path.to_owned());
        std::thread::Builder::new().name("store".into()).spawn(move || writer::serve(&path, reply, &queue))?;
        opened.await.map_err(|_| closed())??;
        Ok(Self { jobs })
    }

    pub async fn transact(&self, commit: Commit, statements: Vec<Statement>) -> Result<Option<Vec<Answer>>> {
        self.ask(|reply| Job::Transaction(Transaction { commit, statements, reply })).await
    }

    pub async fn script(&self, text: String) -> Result<()> {
        self.ask(|reply| Job::Script(text, reply)).await
    }

    pub async fn close(&self) {
        // While another process has the store open, the log stays, with old versions of rows in it.
        let _ = self.script("PRAGMA wal_checkpoint(TRUNCATE)".into()).await;
        let _ = self.ask(Job::Close).await;
    }

    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.jobs.send(job(reply)).map_err(|_| closed())?;
        answer.await.map_err(|_| closed())?
    }
}

fn closed() -> Error {
    Error::new("it has been closed")
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error.to_string())
    }
}
