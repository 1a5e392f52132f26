//! The files of a SQLite store.

use std::fs::File;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::ledger::store::{Error, Result};

pub struct Files {
    /// The database and its write-ahead log, with the inodes that they had when they were opened.
    inodes: [(PathBuf, u64); 2],
    /// SQLite holds no lock on this file, so a second descriptor is harmless.
    log: File,
}

impl Files {
    pub fn of(path: &Path) -> Result<Self> {
        // SQLite keeps its log beside the real file, not beside a symbolic link to it.
        let mut log_path = std::fs::canonicalize(path)?.into_os_string();
        log_path.push("-wal");
        let log = File::options().write(true).open(&log_path)?;
        Ok(Self { inodes: [(path.into(), path.metadata()?.ino()), (log_path.into(), log.metadata()?.ino())], log })
    }

    /// Fails if a file was deleted or replaced: SQLite would go on writing rows that nobody could read. A new store is not
    /// created automatically, since it would not know the writes in doubt.
    pub fn check(&self) -> Result<()> {
        let is_gone = |(path, inode): &&(PathBuf, u64)| !path.metadata().is_ok_and(|file| file.ino() == *inode);
        let Some((path, _)) = self.inodes.iter().find(is_gone) else { return Ok(()) };
        let name = path.file_name().unwrap_or_default().display();
        Err(Error::new(format!("{name} was deleted or replaced while it was open; restart the server")))
    }

    /// Puts all commits so far on disk. `synchronous = FULL` would do so for each commit, and while it holds the lock.
    pub fn sync(&self) -> Result<()> {
        Ok(self.log.sync_data()?)
    }
}

/// SQLite gives its side files the mode of the main one.
pub fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor of a database file drops the locks that this process holds on it.
    if !path.exists() {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        std::fs::File::options().append(true).create(true).mode(0o600).open(path)?;
    }
    Ok(())
}
