//! The spec as import last made it, kept beside the one that is edited. What differs between the two is an edit.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::import::Selection;

const HEADER: &str =
    "# By this, `toolspec import --update` tells your edits from the document's. Keep it, and do not edit it.\n";
const SELECTION: &str = "# tags, operations: ";

pub fn path(spec: &Path) -> PathBuf {
    spec.with_added_extension("base")
}

pub fn text(imported: &str, Selection { tags, only, .. }: &Selection) -> String {
    format!("{HEADER}{SELECTION}{}\n{imported}", serde_json::json!([tags, only]))
}

pub fn write(spec: &Path, imported: &str, selection: &Selection) -> Result<()> {
    replace_file(&path(spec), &text(imported, selection))
}

/// With the selection that it was made with. `None` if there is no such file.
pub fn read(spec: &Path) -> Result<Option<(String, Selection)>> {
    let text = match fs::read_to_string(path(spec)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| format!("cannot read {}", path(spec).display()))?,
    };
    let selection = text.lines().find_map(|line| serde_json::from_str(line.strip_prefix(SELECTION)?).ok());
    let (tags, only) = selection.with_context(|| damaged(spec))?;
    Ok(Some((text, Selection { tags, only, is_lenient: false })))
}

pub fn damaged(spec: &Path) -> String {
    format!("{} is not as import wrote it", path(spec).display())
}

/// Whenever this is interrupted, the file is either as it was or whole.
pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let unfinished = path.with_added_extension("unfinished");
    let write = || {
        let mut file = File::create(&unfinished)?;
        fs::metadata(&path).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&unfinished, &path)
    };
    write()
        .inspect_err(|_| _ = fs::remove_file(&unfinished))
        .with_context(|| format!("cannot write {}", path.display()))
}
