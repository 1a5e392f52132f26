//! The document's operations, their tools' names, and the choice among them.

use anyhow::{Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use toolspec_model::text::{is_among, nearest};
use toolspec_model::{CHANGE_SET_TOOLS, ON_DEMAND_TOOLS};

use super::document::{Document, items, members, reference, text};
use super::names::{self, Namespace};
use super::notes::{Notes, Site};

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

pub struct Operation<'a> {
    /// The name of the tool.
    pub name: String,
    /// The HTTP method. One that OpenAPI has a key for is in lower case.
    pub method: &'a str,
    pub path: &'a str,
    pub path_item: &'a Value,
    pub node: &'a Value,
}

/// Which operations to import. An empty list allows all.
#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct Selection {
    /// Only the operations with one of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Only these operations, by operation id or tool name
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Whether a tag or a name may match nothing.
    #[arg(skip)]
    pub is_lenient: bool,
}

/// Names all operations before any is selected, so that a tool's name does not depend on the selection.
pub fn list<'a>(document: &'a Document, server: &str, notes: &mut Notes) -> Vec<Operation<'a>> {
    let mut operations = Vec::new();
    for (path, path_item) in document.entries(&document.root()["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
        let site = Site::default().child(path);
        if let Some(reference) = reference(path_item) {
            notes.unresolved(&site, reference, "its operations are left out");
        }
        let usual = document.entries(path_item).filter_map(|(key, node)| {
            Some((METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(key))?, node))
        });
        for (method, node) in usual.chain(document.entries(&path_item["additionalOperations"])) {
            match reference(node) {
                Some(reference) => notes.unresolved(&site, reference, &format!("its {method} operation is left out")),
                None => operations.push(Operation { name: String::new(), method, path, path_item, node }),
            }
        }
    }
    let mut namespace = Namespace::for_tools(server);
    for name in ON_DEMAND_TOOLS.iter().chain(&CHANGE_SET_TOOLS) {
        namespace.reserve(name);
    }
    let mut ids = IndexSet::new();
    for operation in &mut operations {
        let id = names::snake(operation.id());
        if id.starts_with(|c: char| c.is_ascii_alphabetic()) && ids.insert(id.clone()) {
            operation.name = namespace.unique(&id, "_");
        }
    }
    for operation in operations.iter_mut().filter(|operation| operation.name.is_empty()) {
        let words = format!("{} {}", operation.method, operation.path.replace('{', " by "));
        operation.name = namespace.unique(&names::snake(&words), "_");
    }
    operations
}

pub fn select<'a>(mut operations: Vec<Operation<'a>>, selection: &Selection) -> Result<Vec<Operation<'a>>> {
    ensure!(!operations.is_empty(), "the document has no operations under `paths`");
    let same = |a: &str, b: &str| a == b || names::squashed(a) == names::squashed(b) && a.is_ascii() && b.is_ascii();
    let has_tag = |operation: &Operation, tag: &str| operation.tags().any(|own| same(own, tag));
    let has_name = |operation: &Operation, name: &str| {
        [&operation.name, operation.whole_id(), operation.id(), &names::snake(operation.id())].contains(&name.trim())
    };
    if let Some(tag) = selection
        .tags
        .iter()
        .filter(|_| !selection.is_lenient)
        .find(|tag| !operations.iter().any(|operation| has_tag(operation, tag)))
    {
        let tags: IndexSet<_> = operations.iter().flat_map(Operation::tags).collect();
        bail!("no operation has the tag `{tag}`{}", suggestion(tag, &Vec::from_iter(tags)));
    }
    if let Some(name) = selection
        .only
        .iter()
        .filter(|_| !selection.is_lenient)
        .find(|name| !operations.iter().any(|operation| has_name(operation, name)))
    {
        let names: Vec<_> = operations.iter().map(|operation| operation.name.as_str()).collect();
        bail!("no operation is named `{name}`{}", suggestion(name, &names));
    }
    operations.retain(|operation| {
        (selection.tags.is_empty() || selection.tags.iter().any(|tag| has_tag(operation, tag)))
            && (selection.only.is_empty() || selection.only.iter().any(|name| has_name(operation, name)))
    });
    ensure!(!operations.is_empty(), "no operation matches both --tag and --only");
    Ok(operations)
}

fn suggestion(given: &str, candidates: &[&str]) -> String {
    nearest(given, candidates).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

impl<'a> Operation<'a> {
    /// Without the path and the method that FastAPI adds to the name of a function.
    pub fn id(&self) -> &'a str {
        let added = format!("{}_{}", self.path.replace(|it: char| !it.is_alphanumeric(), "_"), self.method);
        self.whole_id().strip_suffix(&added).filter(|name| !name.is_empty()).unwrap_or(self.whole_id())
    }

    fn whole_id(&self) -> &'a str {
        text(&self.node["operationId"])
    }

    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        items(&self.node["tags"]).iter().map(text).filter(|tag| !tag.is_empty())
    }

    /// Looks a key up on the operation, then on its path, then on the document.
    pub fn inherited(&self, document: &'a Document, key: &str) -> &'a Value {
        let found = [self.node, self.path_item, document.root()].into_iter().find_map(|node| node.get(key));
        found.map_or(&Value::Null, |value| document.follow(value))
    }

    /// The operation's parameters, together with those of its path that it does not override.
    pub fn parameters(&self, document: &'a Document) -> Vec<&'a Value> {
        let lists = [self.path_item, self.node].map(|node| items(document.follow(&node["parameters"])));
        let keyed = lists.into_iter().flatten().map(|parameter| document.follow(parameter)).map(|parameter| {
            let (place, name) = (text(&parameter["in"]), text(&parameter["name"]));
            let name = if place == "header" { name.to_lowercase() } else { name.to_owned() };
            ((place, name, reference(parameter)), parameter)
        });
        keyed.collect::<IndexMap<_, _>>().into_values().collect()
    }

    /// The replies that mean success, by status. `default` counts where there is no other.
    pub fn successes(&self, document: &'a Document) -> Vec<(&'a str, &'a Value)> {
        let mut replies: Vec<_> = document.entries(&self.node["responses"]).collect();
        let only_default = replies.len() == 1;
        replies.retain(|(status, _)| status.starts_with('2') || only_default && *status == "default");
        replies.sort_by_key(|(status, _)| *status);
        replies
    }

    pub fn declares(&self, status: &str) -> bool {
        self.node["responses"].get(status).is_some()
    }

    /// The name, as the document spells it, of the first header of a success that is among `names`.
    pub fn reply_header(&self, document: &'a Document, names: &str) -> Option<&'a str> {
        let mut all = self.successes(document).into_iter().flat_map(|(_, reply)| members(&reply["headers"]));
        all.find(|(name, _)| is_among(&names::squashed(name), names)).map(|(name, _)| name)
    }

    /// The last segment of its path that holds no placeholder.
    pub fn noun(&self) -> &'a str {
        let path = self.path.split(['?', '#']).next().unwrap_or_default();
        path.rsplit('/').find(|it| !it.is_empty() && !it.contains('{')).unwrap_or_default().trim_end_matches(".json")
    }

    /// The schema of its reply, if that is JSON.
    pub fn reply(&self, document: &'a Document) -> Option<&'a Value> {
        let produces = items(self.inherited(document, "produces"));
        let is_json = produces.is_empty() || produces.iter().any(|media| super::body::is_json(text(media)));
        self.successes(document).into_iter().find_map(|(_, reply)| {
            let mut content = document.entries(&reply["content"]).filter(|(media, _)| super::body::is_json(media));
            reply.get("schema").filter(|_| is_json).or_else(|| content.find_map(|(_, media)| media.get("schema")))
        })
    }
}
