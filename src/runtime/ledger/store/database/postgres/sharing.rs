//! Under load, the writes of several callers share a transaction. If anything in it fails, each is run again alone.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::{Semaphore, oneshot};

use super::{Postgres, STATEMENT_TIMEOUT, limits};
use crate::ledger::store::database::{Answer, Commit, Statement};
use crate::ledger::store::{Error, Result};

/// While this many transactions are on their way, further ones gather.
const LANES: usize = 3;
/// They gather no longer, so a slow transaction holds up no other.
const LONGEST_WAIT: Duration = Duration::from_millis(20);
const MAX_CALLERS: usize = 16;
/// A group holds many locks, so it gives way quickly to whoever holds one that it needs.
const LOCK_TIMEOUT: Duration = Duration::from_millis(100);

pub struct Queue {
    waiting: Mutex<HashMap<Commit, Vec<Job>>>,
    lanes: Semaphore,
}

struct Job {
    statements: Vec<Statement>,
    reply: oneshot::Sender<Result<Option<Vec<Answer>>>>,
}

impl Job {
    fn first_lock(&self) -> Option<&str> {
        self.statements.iter().find_map(|statement| statement.lock.as_deref())
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self { waiting: Mutex::default(), lanes: Semaphore::new(LANES) }
    }
}

impl Postgres {
    pub(super) async fn in_company(
        self: &Arc<Self>,
        commit: Commit,
        statements: Vec<Statement>,
    ) -> Result<Option<Vec<Answer>>> {
        let (reply, answers) = oneshot::channel();
        let start_a_group = || {
            // A task of its own, since the first caller may go.
            tokio::spawn(self.clone().send_waiting(commit));
            Vec::new()
        };
        self.queue.waiting.lock().unwrap().entry(commit).or_insert_with(start_a_group).push(Job { statements, reply });
        answers.await.map_err(|_| Error::new("the server is stopping"))?
    }

    async fn send_waiting(self: Arc<Self>, commit: Commit) {
        let _lane = tokio::time::timeout(LONGEST_WAIT, self.queue.lanes.acquire()).await;
        let mut jobs = self.queue.waiting.lock().unwrap().remove(&commit).unwrap_or_default();
        jobs.retain(|job| !job.reply.is_closed());
        // Two groups that lock rows in one order cannot deadlock.
        jobs.sort_by(|this, that| this.first_lock().cmp(&that.first_lock()));
        let mut groups = Vec::new();
        while !jobs.is_empty() {
            groups.push(self.send_group(commit, jobs.drain(..jobs.len().min(MAX_CALLERS)).collect()));
        }
        join_all(groups).await;
    }

    async fn send_group(&self, commit: Commit, jobs: Vec<Job>) {
        let shared = if jobs.len() > 1 { self.together(commit, &jobs).await } else { Ok(None) };
        match shared.map(|answers| answers.map(Vec::into_iter)) {
            Ok(Some(mut answers)) => {
                for Job { statements, reply } in jobs {
                    let _ = reply.send(Ok(Some(answers.by_ref().take(statements.len()).collect())));
                }
            }
            Ok(None) => {
                let alone = async |job: Job| drop(job.reply.send(self.alone(commit, &job.statements).await));
                join_all(jobs.into_iter().map(alone)).await;
            }
            Err(error) => jobs.into_iter().for_each(|job| drop(job.reply.send(Err(error.clone())))),
        }
    }

    /// `None` if it is certain that nothing was committed.
    async fn together(&self, commit: Commit, jobs: &[Job]) -> Result<Option<Vec<Answer>>> {
        // The short limit must not hit the COMMIT.
        let usual = limits(STATEMENT_TIMEOUT, Duration::ZERO);
        let statements = Vec::from_iter(jobs.iter().flat_map(|job| &job.statements).chain([&usual]));
        let limits = limits(STATEMENT_TIMEOUT / statements.len() as u32, LOCK_TIMEOUT);
        match self.in_transaction(commit, Some(limits), statements).await? {
            Ok(answers) => Ok(Some(answers)),
            Err(failure) if failure.is_rolled_back => Ok(None),
            Err(failure) => Err(failure.error.into()),
        }
    }
}
