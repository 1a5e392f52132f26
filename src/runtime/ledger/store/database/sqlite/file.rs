//! The files of a SQLite store.

use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::ledger::store::{Error, Result};

/// Detects that a file of the store was deleted or replaced. SQLite would go on writing rows that nobody could read.
pub struct OpenFile {
    path: PathBuf,
    inode: u64,
}

impl OpenFile {
    /// The database and its write-ahead log.
    pub fn both(path: &Path) -> Result<[Self; 2]> {
        // SQLite keeps its log beside the real file, not beside a symbolic link to it.
        let mut log = std::fs::canonicalize(path)?.into_os_string();
        log.push("-wal");
        Ok([Self::new(path.into())?, Self::new(log.into())?])
    }

    fn new(path: PathBuf) -> Result<Self> {
        Ok(Self { inode: path.metadata()?.ino(), path })
    }

    /// Fails if the file is gone. A new store is not created automatically, since it would not know the writes in
    /// doubt.
    pub fn check(&self) -> Result<()> {
        if self.path.metadata().is_ok_and(|file| file.ino() == self.inode) {
            return Ok(());
        }
        let name = self.path.file_name().unwrap_or_default().display();
        Err(Error::new(format!("{name} was deleted or replaced while it was open; restart the server")))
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
