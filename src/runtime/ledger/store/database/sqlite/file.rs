//! The files of a SQLite store.

use std::fs::File;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::ledger::store::{Error, Result};

pub struct Files {
    pub database: OpenFile,
    pub log: OpenFile,
}

pub struct OpenFile {
    path: PathBuf,
    inode: u64,
    /// When it was last known to be sound.
    length: u64,
}

impl OpenFile {
    fn new(path: PathBuf) -> Result<Self> {
        let file = path.metadata()?;
        Ok(Self { inode: file.ino(), length: file.len(), path })
    }

    /// Fails if the file was deleted or replaced: SQLite would go on writing rows that nobody could read. A new store is
    /// not created automatically, since it would not know the writes in doubt.
    ///
    /// A file may rightly shrink, as after a pruning. Then `verify` says whether it is still sound.
    pub fn check(&mut self, verify: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(file) = self.path.metadata().ok().filter(|file| file.ino() == self.inode) else {
            let name = self.path.file_name().unwrap_or_default().display();
            return Err(Error::new(format!("{name} was deleted or replaced while it was open; restart the server")));
        };
        if file.len() < self.length {
            verify()?;
        }
        self.length = file.len();
        Ok(())
    }
}

impl Files {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(Self { log: OpenFile::new(log_of(path)?)?, database: OpenFile::new(path.into())? })
    }

    /// SQLite holds no lock on the log, so a second descriptor is harmless.
    pub fn open_log(&self) -> Result<File> {
        Ok(File::options().write(true).open(&self.log.path)?)
    }
}

/// SQLite keeps its write-ahead log beside the real file, not beside a symbolic link to it.
fn log_of(path: &Path) -> Result<PathBuf> {
    let mut log = std::fs::canonicalize(path)?.into_os_string();
    log.push("-wal");
    Ok(log.into())
}

/// SQLite would take an emptied store for a new one, and delete its log.
pub fn refuse_emptied(path: &Path) -> Result<()> {
    if log_of(path)?.metadata().is_ok_and(|log| log.len() > 0) && path.metadata()?.len() == 0 {
        return Err(Error::new("the file is empty, but its -wal file is not; restore it, or delete that too"));
    }
    Ok(())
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
