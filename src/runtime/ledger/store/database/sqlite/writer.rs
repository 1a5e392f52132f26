//! The thread that holds the one connection to SQLite.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::file::{self, Files};
use super::syncer::Syncer;
use super::{DIALECT, Job, Reply, Transaction};
use crate::ledger::store::database::statement::Value;
use crate::ledger::store::database::{Answer, Commit, MAX_PREPARED, NEW_ID, Row, Statement, sql};
use crate::ledger::store::{Error, Result};

/// How long to wait while another process writes.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

struct Writer<'a> {
    connection: &'a Connection,
    files: Files,
    syncer: Syncer,
    prepared: HashMap<String, rusqlite::Statement<'a>>,
}

pub fn serve(path: &Path, opened: Reply<()>, queue: &Receiver<Job>) {
    let (connection, files, syncer) = match open(path) {
        Ok(all) => all,
        Err(error) => return drop(opened.send(Err(error))),
    };
    let _ = opened.send(Ok(()));
    let closing = Writer { connection: &connection, files, syncer, prepared: HashMap::new() }.serve(queue);
    drop(connection);
    closing.into_iter().for_each(|reply| drop(reply.send(Ok(()))));
}

fn open(path: &Path) -> Result<(Connection, Files, Syncer)> {
    file::create_private(path)?;
    file::refuse_emptied(path)?;
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Otherwise SQLite plans some statements again for each new value.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // A write changes a few bytes on each of some twenty pages, and the log takes them whole. Only a new store heeds this.
    connection.execute_batch("PRAGMA page_size = 1024")?;
    // Every write waits for a checkpoint, which syncs twice. But a longer log is slower to sync until it has its full size.
    connection.execute_batch("PRAGMA wal_autocheckpoint = 6000")?;
    use_write_ahead_log(&connection)?;
    // The first read makes the log's file.
    connection
        .execute_batch("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; SELECT count(*) FROM sqlite_schema")?;
    let files = Files::of(path)?;
    let syncer = Syncer::start(&files)?;
    Ok((connection, files, syncer))
}

/// Unlike other statements, this one does not wait for a lock, so it is retried in case another process is starting at
/// the same time.
fn use_write_ahead_log(connection: &Connection) -> Result<()> {
    let start = Instant::now();
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return Ok(result?),
        }
    }
}

impl Writer<'_> {
    /// Gives the reply that is owed to whoever closed the store.
    fn serve(mut self, queue: &Receiver<Job>) -> Option<Reply<()>> {
        let mut group = Vec::new();
        loop {
            let job = if group.is_empty() { Some(queue.recv().ok()?) } else { queue.try_recv().ok() };
            if let Some(Job::Transaction(transaction)) = job {
                group.push(transaction);
                continue;
            }
            self.answer(std::mem::take(&mut group));
            match job {
                Some(Job::Script(text, reply)) => drop(reply.send(self.script(&text))),
                Some(Job::Close(reply)) => return Some(reply),
                _ => {}
            }
        }
    }

    /// Nobody hears of a result before the commit, not even a reader.
    fn answer(&mut self, group: Vec<Transaction>) {
        if group.is_empty() {
            return;
        }
        // One that fails must not take the others with it. That is rare, so each then simply runs again by itself.
        let failure = match self.begin(&group) {
            Err(error) => Err(error),
            Ok(()) => match self.finish(&group) {
                Ok(Some(answers)) => return self.deliver(group, answers),
                _ if group.len() > 1 => return group.into_iter().for_each(|alone| self.answer(vec![alone])),
                other => other.map(drop),
            },
        };
        for transaction in group {
            let _ = transaction.reply.send(failure.clone().map(|()| None));
        }
    }

    /// One sync serves all that need it, and the others do not wait for it.
    fn deliver(&self, group: Vec<Transaction>, answers: Vec<Vec<Answer>>) {
        let (is_alone, mut durable) = (group.len() == 1, Vec::new());
        for (Transaction { commit, reply, .. }, answers) in group.into_iter().zip(answers) {
            match commit {
                Commit::Quick | Commit::Owed => drop(reply.send(Ok(Some(answers)))),
                Commit::Durable | Commit::Lengthy => durable.push((reply, answers)),
            }
        }
        match durable.is_empty() {
            true => {}
            false if is_alone => self.syncer.sync_now(durable),
            false => self.syncer.sync_aside(durable),
        }
    }

    fn begin(&mut self, group: &[Transaction]) -> Result<()> {
        // With its cache emptied, SQLite finds out by itself if the log lacks the latest pages.
        let forget_pages = || Ok(self.connection.execute_batch("PRAGMA shrink_memory")?);
        self.files.log.check(forget_pages)?;
        self.files.database.check(|| {
            forget_pages()?;
            let verdict: String = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict == "ok" { Ok(()) } else { Err(Error::new("the file was cut short while it was open")) }
        })?;
        if group.iter().flat_map(|it| &it.statements).all(Statement::is_read) {
            return self.run(&sql("BEGIN")).map(drop);
        }
        self.run(&sql("BEGIN IMMEDIATE")).map(drop)
    }

    /// Runs the statements, and ends the transaction one way or the other.
    fn finish(&mut self, group: &[Transaction]) -> Result<Option<Vec<Vec<Answer>>>> {
        let mut attempt = || {
            let mut all = Vec::with_capacity(group.len());
            for transaction in group {
                let mut answers = Vec::with_capacity(transaction.statements.len());
                for statement in &transaction.statements {
                    let answer = self.run(statement)?;
                    if statement.must_change && answer.changed == 0 {
                        return Ok(None);
                    }
                    answers.push(answer);
                }
                all.push(answers);
            }
            self.run(&sql("COMMIT")).map(|_| Some(all))
        };
        let result = attempt();
        self.roll_back_if_open();
        result
    }

    fn script(&mut self, text: &str) -> Result<()> {
        let result = self.connection.execute_batch(text);
        self.roll_back_if_open();
        Ok(result?)
    }

    fn roll_back_if_open(&self) {
        if !self.connection.is_autocommit() {
            // If even this fails, the next BEGIN reports it.
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }

    fn run(&mut self, Statement { text, values, gives_id, .. }: &Statement) -> Result<Answer> {
        let prepared = match self.prepared.get_mut(&**text) {
            Some(prepared) => prepared,
            None => {
                if self.prepared.len() >= MAX_PREPARED {
                    self.prepared.clear();
                }
                // SQLite would number `$2` by where it first appears.
                let prepared = self.connection.prepare(&text.replace('$', "?").replace(NEW_ID, DIALECT.new_id))?;
                self.prepared.entry(text.to_string()).or_insert(prepared)
            }
        };
        for (value, place) in values.iter().zip(1_usize..) {
            match value {
                Value::Null => prepared.raw_bind_parameter(place, rusqlite::types::Null)?,
                Value::Integer(number) => prepared.raw_bind_parameter(place, number)?,
                Value::Text(text) => prepared.raw_bind_parameter(place, text)?,
            }
        }
        let (width, mut rows) = (prepared.column_count(), Vec::new());
        let mut found = prepared.raw_query();
        while let Some(row) = found.next()? {
            let values = (0..width).map(|column| value_of(row.get_ref(column)?)).collect::<Result<Vec<_>>>()?;
            rows.push(Row(values.into_iter()));
        }
        drop(found);
        rows.extend(gives_id.then(|| Row(vec![Value::Integer(self.connection.last_insert_rowid())].into_iter())));
        // A value may be large, or personal.
        prepared.clear_bindings();
        Ok(Answer { rows, changed: self.connection.changes() })
    }
}

fn value_of(value: ValueRef) -> Result<Value> {
    Ok(match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        other => {
            Value::Text(other.as_str().map_err(|error| Error::new(format!("a column is not text: {error}")))?.into())
        }
    })
}
