//! Puts commits on disk, and then answers those who wait for that. `synchronous = FULL` would sync each commit, and while
//! it holds the lock.

use std::fs::File;
use std::sync::mpsc;

use super::Reply;
use super::file::Files;
use crate::ledger::store::database::Answer;
use crate::ledger::store::{Error, Result};

/// A transaction that is committed, and not yet on disk.
pub type Committed = (Reply<Option<Vec<Answer>>>, Vec<Answer>);

pub struct Syncer {
    log: File,
    queue: mpsc::Sender<Vec<Committed>>,
}

impl Syncer {
    pub fn start(files: &Files) -> Result<Self> {
        // Linux reports a failed write once for each open file, so a shared one would tell only one of the threads.
        let (log, own) = (files.open_log()?, files.open_log()?);
        let (queue, queued) = mpsc::channel::<Vec<Committed>>();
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
