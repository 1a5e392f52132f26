//! `mcp.servers.json`: the other MCP servers to mount.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use crate::runtime::api::{Effect, Policy};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    mcp: Option<Section>,
    mcp_servers: Option<IndexMap<Name, Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    servers: Vec<Entry>,
}

/// A misspelt key must not leave a server less guarded than its author meant, so none is let through.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(default, deserialize_with = "name")]
    pub name: String,
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    #[serde(default)]
    pub description: String,
    #[serde(default = "servers")]
    pub group: String,
    #[serde(default = "yes")]
    pub default: bool,
    #[serde(default = "ask_once")]
    pub approve: Policy,
    #[serde(default)]
    pub effects: BTreeMap<String, Effect>,
    /// Clients write it.
    #[serde(rename = "type")]
    _transport: Option<Transport>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Transport {
    Stdio,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Name(#[serde(deserialize_with = "name")] String);

pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let manifest: Manifest = crate::runtime::json::parse_file(path, &bytes)?;
    let is_manifest = manifest.mcp.is_some() || manifest.mcp_servers.is_some();
    ensure!(is_manifest, r#"{}:1: expected {{"mcp": {{"servers": […]}}}} or {{"mcpServers": {{…}}}}"#, path.display());
    let by_key = manifest.mcp_servers.into_iter().flatten().map(|(Name(name), entry)| Entry { name, ..entry });
    let entries: Vec<_> = manifest.mcp.into_iter().flat_map(|section| section.servers).chain(by_key).collect();
    for (index, entry) in entries.iter().enumerate() {
        ensure!(!entry.name.is_empty(), "{}: server number {} has no name", path.display(), index + 1);
        ensure!(
            entries[..index].iter().all(|other| other.name != entry.name),
            "{}: two servers are named {}",
            path.display(),
            entry.name
        );
    }
    Ok(entries)
}

fn name<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let name = String::deserialize(input)?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_clear = !name.contains(super::SEPARATOR) && !name.ends_with('_') && !matches!(&*name, "all" | "none");
    if is_plain && is_clear && (1..=32).contains(&name.len()) {
        return Ok(name);
    }
    let rule = "up to 32 letters, digits, - and single _ between them, and neither all nor none";
    Err(serde::de::Error::custom(format!("{name:?} cannot be a server's name, which is {rule}")))
}

fn servers() -> String {
    "servers".into()
}

fn yes() -> bool {
    true
}

fn ask_once() -> Policy {
    Policy::Context
}

/// Fills in `${NAME}` and `${NAME:-default}`, noting what it used and what it lacked.
#[derive(Default)]
pub struct Placeholders {
    pub missing: indexmap::IndexSet<String>,
    /// The values of variables with names like those of credentials.
    pub secrets: Vec<String>,
}

impl Placeholders {
    pub fn fill(&mut self, mut text: &str) -> String {
        let mut out = String::new();
        while let Some((before, (inner, after))) =
            text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
            let value = std::env::var(name).ok().filter(|value| !value.is_empty()).or(default.map(Into::into));
            self.missing.extend(value.is_none().then(|| name.into()));
            self.note(name, value.as_deref().unwrap_or_default());
            out.extend([before, &value.unwrap_or_default()]);
            text = after;
        }
        out + text
    }

    /// A folder's path is a variable too, and masking it would garble every listing.
    pub fn note(&mut self, name: &str, value: &str) {
        self.secrets.extend(crate::runtime::mask::sounds_secret(name).then(|| value.into()));
        self.secrets.extend(url::Url::parse(value).ok().and_then(|url| url.password().map(Into::into)));
    }
}
