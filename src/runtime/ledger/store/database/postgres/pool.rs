//! The connections to PostgreSQL. A database that does not answer is told apart from one that has too much to do.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_postgres::Config;
use tokio_postgres::error::SqlState;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::Session;
use crate::ledger::store::database::Commit;
use crate::ledger::store::{Error, Result};

/// At most. They are opened as load calls for them.
const CONNECTIONS: usize = 20;
/// For a login, and for a transaction once it has a connection.
const DEADLINE: Duration = Duration::from_secs(3);
/// After a deadline has passed, transactions fail at once for this long, so that queued calls do not each wait in turn.
const PAUSE: Duration = Duration::from_secs(1);
/// A longer wait for a connection is overload.
const LONGEST_QUEUE: Duration = Duration::from_secs(5);
/// How long a place stays empty after the server had no connection to spare for it.
const SPARED_FOR: Duration = Duration::from_secs(60);

pub struct Pool {
    config: Config,
    tls: MakeRustlsConnect,
    places: Arc<Semaphore>,
    idle: Mutex<Vec<(Session, Arc<()>)>>,
    /// Each open session holds a copy, so that they can be counted.
    open: Arc<()>,
    /// A login is costly on both sides, so a burst makes them one by one, and mostly finds a connection free meanwhile.
    logging_in: tokio::sync::Mutex<()>,
    last_silence: Mutex<Option<Instant>>,
}

/// It is closed unless it is put back.
pub struct Connection {
    pub session: Session,
    open: Arc<()>,
    _place: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(config: Config, tls: MakeRustlsConnect) -> Self {
        let (idle, open, logging_in, last_silence) = Default::default();
        Self { config, tls, places: Semaphore::new(CONNECTIONS).into(), idle, open, logging_in, last_silence }
    }

    pub async fn take(&self, commit: Commit) -> Result<Connection> {
        loop {
            let place = self.places.clone().acquire_owned();
            let place = match commit {
                Commit::Owed | Commit::Lengthy => place.await,
                _ => tokio::time::timeout(LONGEST_QUEUE, place).await.map_err(|_| Error::Overloaded)?,
            };
            let place = place.expect("the semaphore is never closed");
            if let Some((session, open)) = self.idle_or_new().await? {
                return Ok(Connection { session, open, _place: place });
            }
            tokio::spawn(async move {
                tokio::time::sleep(SPARED_FOR).await;
                drop(place);
            });
        }
    }

    /// `None` if the server allows no more connections, and there are others to wait for.
    async fn idle_or_new(&self) -> Result<Option<(Session, Arc<()>)>> {
        if let Some(idle) = self.take_idle()? {
            return Ok(Some(idle));
        }
        let _turn = self.logging_in.lock().await;
        if let Some(idle) = self.take_idle()? {
            return Ok(Some(idle));
        }
        match self.timely(Session::open(&self.config, self.tls.clone())).await? {
            Ok(session) => Ok(Some((session, self.open.clone()))),
            Err(error)
                if error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS) && Arc::strong_count(&self.open) > 1 =>
            {
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    pub fn put_back(&self, connection: Connection) {
        self.idle.lock().unwrap().push((connection.session, connection.open));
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
        let _ = self.timely(futures::future::join_all(sessions.into_iter().map(|(session, _)| session.close()))).await;
    }

    fn take_idle(&self) -> Result<Option<(Session, Arc<()>)>> {
        if self.last_silence.lock().unwrap().is_some_and(|time| time.elapsed() < PAUSE) {
            return Err(silence());
        }
        let mut idle = self.idle.lock().unwrap();
        Ok(std::iter::from_fn(|| idle.pop()).find(|(session, _)| !session.client.is_closed()))
    }
}

fn silence() -> Error {
    Error::new("the database is down or does not answer")
}
