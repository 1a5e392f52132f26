//! The connections to PostgreSQL. A database that does not answer is told apart from one that has too much to do.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::Session;
use crate::ledger::store::database::Commit;
use crate::ledger::store::{Error, Result};

/// At most. They are opened as load calls for them.
const CONNECTIONS: usize = 16;
/// For a login, and for a transaction once it has a connection.
const DEADLINE: Duration = Duration::from_secs(3);
/// After a deadline has passed, transactions fail at once for this long, so that queued calls do not each wait in turn.
const PAUSE: Duration = Duration::from_secs(1);
/// A longer wait for a connection is overload.
const LONGEST_QUEUE: Duration = Duration::from_secs(5);

pub struct Pool {
    config: Config,
    tls: MakeRustlsConnect,
    places: Semaphore,
    idle: Mutex<Vec<Session>>,
    /// A login is costly on both sides, so a burst makes them one by one, and mostly finds a connection free meanwhile.
    logging_in: tokio::sync::Mutex<()>,
    last_silence: Mutex<Option<Instant>>,
}

/// It is closed unless it is put back.
pub struct Connection<'a> {
    pub session: Session,
    _place: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new(config: Config, tls: MakeRustlsConnect) -> Self {
        let (idle, logging_in, last_silence) = Default::default();
        Self { config, tls, places: Semaphore::new(CONNECTIONS), idle, logging_in, last_silence }
    }

    pub async fn take(&self, commit: Commit) -> Result<Connection<'_>> {
        let place = match commit {
            Commit::Owed | Commit::Lengthy => self.places.acquire().await,
            _ => tokio::time::timeout(LONGEST_QUEUE, self.places.acquire()).await.map_err(|_| Error::Overloaded)?,
        };
        let place = place.expect("the semaphore is never closed");
        let session = match self.take_idle()? {
            Some(idle) => idle,
            None => {
                let _turn = self.logging_in.lock().await;
                match self.take_idle()? {
                    Some(idle) => idle,
                    None => self.timely(Session::open(&self.config, self.tls.clone())).await??,
                }
            }
        };
        Ok(Connection { session, _place: place })
    }

    pub fn put_back(&self, connection: Connection) {
        self.idle.lock().unwrap().push(connection.session);
    }

    pub async fn timely<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::time::timeout(DEADLINE, work).await.map_err(|_| self.note_silence())
    }

    pub fn note_silence(&self) -> Error {
        *self.last_silence.lock().unwrap() = Some(Instant::now());
        // After a failover the others lead nowhere too.
        self.idle.lock().unwrap().clear();
        silence()
    }

    pub async fn close(&self) {
        let sessions = std::mem::take(&mut *self.idle.lock().unwrap());
        let _ = self.timely(futures::future::join_all(sessions.into_iter().map(Session::close))).await;
    }

    fn take_idle(&self) -> Result<Option<Session>> {
        if self.last_silence.lock().unwrap().is_some_and(|time| time.elapsed() < PAUSE) {
            return Err(silence());
        }
        let mut idle = self.idle.lock().unwrap();
        Ok(std::iter::from_fn(|| idle.pop()).find(|session| !session.client.is_closed()))
    }
}

fn silence() -> Error {
    Error::new("the database is down or does not answer")
}
