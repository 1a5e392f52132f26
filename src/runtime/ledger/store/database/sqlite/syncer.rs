//! Puts commits on disk, and then answers those who wait for that. `synchronous = FULL` would sync each commit, and while
//! it holds the lock.

use std::fs::File;
use std::sync::{Arc, mpsc};

use super::Reply;
use crate::ledger::store::database::Answer;
use crate::ledger::store::{Error, Result};

/// A transaction that is committed, and not yet on disk.
pub type Committed = (Reply<Option<Vec<Answer>>>, Vec<Answer>);

pub struct Syncer {
    log: Arc<File>,
    queue: mpsc::Sender<Vec<Committed>>,
}

impl Syncer {
    pub fn start(log: File) -> Result<Self> {
        let (log, (queue, queued)) = (Arc::new(log), mpsc::channel::<Vec<Committed>>());
        let own = log.clone();
        std::thread::Builder::new().name("sync".into()).spawn(move || {
            while let Ok(mut waiting) = queued.recv() {
                waiting.extend(queued.try_iter().flatten());
                sync(&own, waiting);
            }
        })?;
        Ok(Self { log, queue })
    }

    /// On this thread, which saves waking another.
    pub fn sync_now(&self, waiting: Vec<Committed>) {
        sync(&self.log, waiting);
    }

    /// On a thread of its own, so that further commits need not wait for the disk. They share the next sync.
    pub fn sync_aside(&self, waiting: Vec<Committed>) {
        let _ = self.queue.send(waiting);
    }
}

fn sync(log: &File, waiting: Vec<Committed>) {
    let synced = log.sync_data().map_err(Error::from);
    for (reply, answers) in waiting {
        let _ = reply.send(synced.clone().map(|()| Some(answers)));
    }
}
