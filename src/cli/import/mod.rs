//! Writes a spec from a Swagger 2.0 or OpenAPI 3 document. `docs/import.md` tells what it decides.

mod auth;
mod body;
pub mod command;
mod dialect;
mod document;
mod effect;
mod login;
mod names;
mod notes;
mod operation;
mod paging;
mod params;
mod prose;
mod render;
mod route;
mod schema;
mod server;
mod settle;
mod tool;
mod toolsets;
mod trust;
pub mod update;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use toolspec_build::MAX_TOOLS;
use toolspec_build::syntax::{Backend, Field, Server, Spec};
use toolspec_model::text::is_among;

use self::auth::Credentials;
use self::dialect::Dialect;
use self::document::{Document, members, text};
use self::notes::{Notes, Site};
pub use self::operation::Selection;
use self::schema::Types;
use self::server::Servers;
use self::tool::Draft;

pub struct Imported {
    pub spec: Spec,
    /// The spec, with the notes as comments.
    pub text: String,
    /// How many operations were selected. Each becomes a tool, or has a note that says why not.
    pub operations: usize,
    /// The files that were read besides the document.
    pub files: Vec<PathBuf>,
    /// Each tool's parameters as the document has them, with those that a key of the spec has taken over.
    pub offered: HashMap<String, IndexMap<String, Field>>,
    notes: Notes,
}

/// A `$ref` may lead into the document's folder, the working folder, and the files and folders in `also_readable`.
pub fn import(path: &Path, also_readable: &[PathBuf], selection: &Selection) -> Result<Imported> {
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
    // The document is freed before the checker needs as much memory again.
    let mut imported = translate(&Document::load(path, also_readable)?, &file_name, selection)?;
    imported.text = settle::settle(&mut imported.spec, &mut imported.notes)?;
    Ok(imported)
}

/// The spec is not checked yet, and has no text.
fn translate(document: &Document, file_name: &str, selection: &Selection) -> Result<Imported> {
    let info = &document.root()["info"];
    let name = server_name(text(&info["title"])).or_else(|| server_name(file_name)).unwrap_or_else(|| "api".into());
    let mut types = Types::new(document);
    let operations = operation::select(operation::list(document, &name, &mut types.notes), selection)?;
    let count = operations.len();
    ensure!(
        count <= MAX_TOOLS,
        "{count} operations are over the limit of {MAX_TOOLS} tools; choose with --tag or --only"
    );
    if members(&document.root()["webhooks"]).next().is_some() {
        types.notes.add(&Site::default(), "webhooks are left out: the server takes no requests from the backend");
    }

    let servers = Servers::of(&operations, document, &mut types.notes);
    let credentials = Credentials::choose(&operations, document, &mut types.notes);
    let dialect = Dialect::of(&operations, &mut types);
    let mut drafts: Vec<_> =
        operations.iter().map(|one| Draft::of(one, &servers, &credentials, &dialect, &mut types)).collect();
    let offered = drafts.iter().map(|draft| (draft.operation.name.clone(), draft.tool.params.clone())).collect();
    let volatile = trust::add(&mut drafts, &mut types);
    let prefix = name.to_uppercase().replace('-', "_");
    let auth = credentials.auth(&prefix, login::find(&drafts, &prefix, &types));
    let toolsets = toolsets::assign(&mut drafts, document);
    let (types, notes) = types.finish()?;

    let about = prose::brief(&prose::first_paragraph(text(&info["description"])), 300);
    let mut spec = Spec {
        version: 1,
        server: Server { name, instructions: prose::join([about]), change_sets: true, ..Default::default() },
        backend: Backend {
            base_url: servers.base_url(&format!("{prefix}_BASE_URL")),
            prefix: servers.prefix(),
            volatile,
            auth,
            ..Default::default()
        },
        toolsets,
        types,
        tools: drafts.into_iter().map(|draft| (draft.operation.name.clone(), draft.tool)).collect(),
        ..Default::default()
    };
    dialect.add_to(&mut spec.backend);
    Ok(Imported { text: String::new(), spec, operations: count, files: document.other_files.clone(), offered, notes })
}

/// The distinctive words of a title: `Swagger Petstore - OpenAPI 3.0` becomes `petstore`.
fn server_name(title: &str) -> Option<String> {
    const FILLER: &str =
        "the api apis rest restful http openapi swagger specification spec documentation reference docs";
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_ascii_lowercase).filter(|word| {
        (2..=20).contains(&word.len())
            && word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_alphabetic())
            && !is_among(word, FILLER)
    });
    Some(words.take(2).collect::<Vec<_>>().join("-")).filter(|name| !name.is_empty())
}
