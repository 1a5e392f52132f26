//! Where the store is: `--store`.

use std::fmt;
use std::path::PathBuf;

use anyhow::Context;

use crate::value::text::url_encoded;

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(url::Url),
}

impl Location {
    /// `--store`, or else a file for this server in the user's state folder.
    pub fn new(flag: Option<&str>, server: &str) -> anyhow::Result<Self> {
        let Some(text) = flag.filter(|text| !text.is_empty()) else {
            return Ok(Self::Sqlite(crate::backend::state_folder().join(format!("{}.db", url_encoded(server)))));
        };
        // A mistyped URL must not be taken for a file name: messages quote file names, and would show its password.
        if !["://", "postgres:", "postgresql:", "password="].iter().any(|sign| text.contains(sign)) {
            return Ok(Self::Sqlite(std::path::absolute(text)?));
        }
        anyhow::ensure!(
            cfg!(feature = "postgres"),
            "--store takes a file's path. For PostgreSQL, build this server with toolspec's `postgres` feature"
        );
        // If the password has an unescaped / ? or #, a URL parser reads its start as the port and its end as the
        // database.
        let is_sound = |url: &url::Url| {
            let is_cut = url.username().is_empty() && url.port().is_some() && text.contains('@');
            let has_stray = url.path().contains('@') || url.fragment().is_some();
            matches!(url.scheme(), "postgres" | "postgresql") && url.has_authority() && !is_cut && !has_stray
        };
        url::Url::parse(text).ok().filter(is_sound).map(Self::Postgres).context(
            "--store takes a file's path or postgres://USER:PASSWORD@HOST/DATABASE, with / ? # @ in the password percent-encoded",
        )
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }
}

impl fmt::Display for Location {
    /// Prints the location without the password, wherever the URL has it.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(out),
            Self::Postgres(url) => {
                write!(out, "postgres://{}", &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
        }
    }
}
