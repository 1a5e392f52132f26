//! One write at a time for each target, across processes. A lease is short and renewed, so a crash blocks only briefly.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::future::{BoxFuture, FutureExt, ready};
use tokio::sync::OwnedMutexGuard;
use tokio_util::task::AbortOnDropHandle;

use super::database::{Answer, Commit, Database, Statement, sql};
use super::{Error, Result, Store, millis, now};
use crate::value::text::random_id;

const LIFE: Duration = Duration::from_secs(8);
const RENEW_EVERY: Duration = Duration::from_secs(2);

/// Calls in one process queue here, in order, so that only the first of them polls the database.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

pub struct Lease {
    claim: Claim,
    database: Arc<Database>,
    _renewal: AbortOnDropHandle<()>,
    _turn: OwnedMutexGuard<()>,
}

#[derive(Clone)]
struct Claim {
    target: Arc<str>,
    holder: Arc<str>,
}

/// An attempt on a lease. If its call ends meanwhile, or the store's answer is unclear, it frees what it may have taken.
struct Taking<'a> {
    commit: Option<BoxFuture<'static, Result<Vec<Answer>>>>,
    claim: &'a Claim,
    database: &'a Arc<Database>,
}

impl Store {
    /// Waits until the target is free.
    pub async fn lease(&self, target: &str) -> Result<Lease> {
        Ok(self.lease_and_ask(target, Vec::new).await?.0)
    }

    /// Also gives the answers to `queries`, as they are under the lease. That saves them a round trip of their own.
    pub(super) async fn lease_and_ask(
        &self,
        target: &str,
        queries: impl Fn() -> Vec<Statement>,
    ) -> Result<(Lease, Vec<Answer>)> {
        let database = self.database().await?.clone();
        let turn = self.turns.of(target).lock_owned().await;
        let claim = Claim { target: target.into(), holder: random_id().into() };
        let mut pause = Duration::from_millis(4);
        let answers = loop {
            let (statements, store) = ([claim.taking()].into_iter().chain(queries()).collect(), database.clone());
            let commit = Box::pin(async move { store.commit(Commit::Quick, statements).await });
            let mut answers = Taking { commit: Some(commit), claim: &claim, database: &database }.finish().await?;
            if answers.remove(0).changed == 1 {
                break answers;
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(100));
        };
        let renewal = tokio::spawn(claim.clone().keep(database.clone()));
        Ok((Lease { claim, database, _renewal: AbortOnDropHandle::new(renewal), _turn: turn }, answers))
    }
}

impl Taking<'_> {
    async fn finish(mut self) -> Result<Vec<Answer>> {
        let answers = self.commit.as_mut().expect("it is finished once").await;
        let is_unclear = matches!(answers, Err(Error::Broken(_)));
        self.commit = is_unclear.then(|| ready(Ok(Vec::new())).boxed());
        answers
    }
}

impl Drop for Taking<'_> {
    fn drop(&mut self) {
        let Some(commit) = self.commit.take() else { return };
        let (removal, database) = (self.claim.removal(), self.database.clone());
        tokio::spawn(async move {
            let _ = commit.await;
            let _ = database.commit(Commit::Owed, vec![removal]).await;
        });
    }
}

impl Turns {
    pub fn of(&self, target: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = self.0.lock().unwrap();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(target).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(target.into(), Arc::downgrade(&queue));
        queue
    }
}

impl Claim {
    fn taking(&self) -> Statement {
        let statement = sql("INSERT INTO leases (target, holder, expires) VALUES ($1, $2, $3)
             ON CONFLICT (target) DO UPDATE SET holder = $2, expires = $3 WHERE leases.expires < $4");
        statement.bind_all([&self.target, &self.holder]).bind_all([now() + millis(LIFE), now()]).locking(&self.target)
    }

    fn renewal(&self) -> Statement {
        let statement = sql("UPDATE leases SET expires = $1 WHERE target = $2 AND holder = $3");
        statement.bind(now() + millis(LIFE)).bind_all([&self.target, &self.holder]).locking(&self.target)
    }

    fn removal(&self) -> Statement {
        let statement = sql("DELETE FROM leases WHERE target = $1 AND holder = $2");
        statement.bind_all([&self.target, &self.holder]).locking(&self.target)
    }

    async fn keep(self, database: Arc<Database>) {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            if let Err(error) = database.commit(Commit::Owed, vec![self.renewal()]).await {
                tracing::warn!("a lease was not renewed: {error}");
            }
        }
    }
}

impl Lease {
    pub fn target(&self) -> &str {
        &self.claim.target
    }

    /// Renews the lease. It stops its transaction if the lease has expired and another call took the target, as can
    /// happen after a laptop sleeps.
    pub(super) fn check(&self) -> Statement {
        self.claim.renewal().must_change()
    }

    /// Frees the target for other processes. Dropping the lease then frees it for this one.
    pub(super) fn removal(&self) -> Statement {
        self.claim.removal()
    }
}

pub async fn release(leases: Vec<Lease>) {
    let Some(first) = leases.first() else { return };
    if let Err(error) = first.database.commit(Commit::Owed, leases.iter().map(Lease::removal).collect()).await {
        tracing::warn!("a lease was not released, and will run out instead: {error}");
    }
}
