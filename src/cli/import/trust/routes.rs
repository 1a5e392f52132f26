//! Finds the operations that are about the same record, however the API spells its paths.

use std::collections::HashMap;

use toolspec_build::syntax::Effect;
use toolspec_model::text::is_among;

use crate::import::names::squashed;
use crate::import::tool::Draft;

// Words in a path that say what is done, as in `/user/delete/{id}`, `/containers/{id}/json` and `/users.info`.
const CREATES: &str = "create add new insert";
const CHANGES: &str = "update edit modify rename";
const DELETES: &str = "delete del remove destroy";
const READS: &str = "get detail info show json inspect list page";

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Create,
    Change,
    Delete,
    /// A creation, a change or an action.
    Post,
    Other,
}

/// The operations by their [`base`], each in the document's order.
pub struct Routes<'d, 'a> {
    by_base: HashMap<String, Vec<&'d Draft<'a>>>,
    by_name: HashMap<&'d str, &'d Draft<'a>>,
    /// The reads of one record, by the name of its collection.
    by_noun: HashMap<String, Vec<&'d Draft<'a>>>,
    /// The bases that have others below them.
    parents: std::collections::HashSet<String>,
}

impl<'d, 'a> Routes<'d, 'a> {
    pub fn of(drafts: &'d [Draft<'a>]) -> Self {
        let (by_base, by_name, by_noun, parents) = Default::default();
        let mut routes = Self { by_base, by_name, by_noun, parents };
        for draft in drafts {
            let base = base(draft);
            routes.parents.extend(base.match_indices('/').map(|(end, _)| base[..end].to_owned()));
            if is_read(draft) && is_item(&base) {
                routes.by_noun.entry(parent(parent(&base).0).1.into()).or_default().push(draft);
            }
            routes.by_base.entry(base).or_default().push(draft);
            routes.by_name.insert(&draft.operation.name, draft);
        }
        // A path without a word such as `info` is the record itself.
        routes.by_base.values_mut().for_each(|all| all.sort_by_key(|draft| draft.address.len()));
        routes
    }

    pub fn named(&self, name: &str) -> &'d Draft<'a> {
        self.by_name[name]
    }

    pub fn reads(&self, base: &str) -> impl Iterator<Item = &'d Draft<'a>> + use<'_, 'd, 'a> {
        self.at(base).filter(|draft| is_read(draft))
    }

    pub fn writes(&self, base: &str) -> impl Iterator<Item = &'d Draft<'a>> + use<'_, 'd, 'a> {
        self.at(base).filter(|draft| draft.tool.effect != Effect::Read)
    }

    /// The reads of one record in any collection of this name.
    pub fn reads_in(&self, noun: &str) -> &[&'d Draft<'a>] {
        self.by_noun.get(noun).map_or(&[], Vec::as_slice)
    }

    pub fn has_children(&self, base: &str) -> bool {
        self.parents.contains(base)
    }

    fn at(&self, base: &str) -> impl Iterator<Item = &'d Draft<'a>> + use<'_, 'd, 'a> {
        self.by_base.get(base).into_iter().flatten().copied()
    }
}

fn is_read(draft: &Draft) -> bool {
    draft.operation.method == "get" && draft.tool.effect == Effect::Read
}

pub fn intent(write: &Draft) -> Intent {
    match (split(&write.address).1.as_str(), write.operation.method) {
        (verb, _) if is_among(verb, DELETES) => Intent::Delete,
        (verb, "post") if is_among(verb, CREATES) => Intent::Create,
        (verb, "post" | "put" | "patch") if is_among(verb, CHANGES) => Intent::Change,
        ("", "delete") => Intent::Delete,
        ("", "put" | "patch") => Intent::Change,
        ("", "post") => Intent::Post,
        _ => Intent::Other,
    }
}

/// Whether its path has a word that says what is done.
pub fn has_verb(draft: &Draft) -> bool {
    !split(&draft.address).1.is_empty()
}

/// The address of the record or collection that an operation is about.
pub fn base(draft: &Draft) -> String {
    split(&draft.address).0
}

pub fn is_item(base: &str) -> bool {
    base.ends_with("/{}")
}

pub fn item_of(collection: &str) -> String {
    format!("{collection}/{{}}")
}

/// The address one level up, and the segment that leads down from it.
pub fn parent(base: &str) -> (&str, &str) {
    base.rsplit_once('/').unwrap_or(("", base))
}

/// The base, and the word that was taken out of it.
fn split(address: &str) -> (String, String) {
    let (path, query) = address.split_once('?').map_or((address, String::new()), |(path, it)| (path, format!("?{it}")));
    let path = path.trim_end_matches('/').trim_end_matches(".json").replace("}:", "}/");
    let mut segments: Vec<&str> = path.split('/').collect();
    if let Some((noun, verb)) = segments.last().and_then(|last| last.rsplit_once('.')).filter(|(_, it)| is_verb(it)) {
        segments.splice(segments.len() - 1.., [noun, verb]);
    }
    let before_id = segments.len().saturating_sub(if segments.last() == Some(&"{}") { 2 } else { 1 });
    let verb = if before_id > 1 && is_verb(segments[before_id]) {
        squashed(segments.remove(before_id))
    } else {
        String::new()
    };
    (segments.join("/") + &query, verb)
}

fn is_verb(segment: &str) -> bool {
    [CREATES, CHANGES, DELETES, READS].iter().any(|list| is_among(&squashed(segment), list))
}
