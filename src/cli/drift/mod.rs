//! `check --against`: where a spec, imported or written by hand, is at odds with an OpenAPI document.

mod fields;
mod replies;
mod requests;
pub mod routes;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow};
use toolspec_build::syntax::Spec;
use toolspec_build::yaml::{Content, Node};
use toolspec_build::{self as compiler, Diagnostics, Source, SpecError};
use toolspec_model::text::printable;

use self::replies::Losses;
use self::routes::Routes;
use crate::import::Imported;

pub struct Drift {
    /// What the document does not support, in the order of the spec.
    pub faults: Vec<Fault>,
    /// What differs, and breaks nothing.
    remarks: Vec<String>,
}

pub struct Fault {
    /// Counted from 1.
    pub line: usize,
    /// The tool, and the rule.
    pub subject: String,
    pub cause: String,
}

pub fn find(source: &Source, document: &Imported) -> Result<Drift> {
    let (spec, root) = compiler::read(source).map_err(|errors| anyhow!("{errors}"))?;
    let line_starts: Vec<_> = source.text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let line_of = |node: &Node| line_starts.partition_point(|start| *start <= node.key.start) + 1;
    let (routes, mut losses) = (Routes::of(&document.spec), Losses::new(&spec, &document.spec));
    let (mut faults, mut covered, mut unsent) = (Vec::new(), HashSet::new(), Vec::new());
    let (own_routes, mut guesses) = (Routes::of(&spec), Vec::new());
    for (name, tool) in losses.in_order() {
        let line = line_of(root.get("tools").get(name));
        let mut fault = |cause| faults.push(Fault { line, subject: name.clone(), cause });
        // `/user/logout` fits `/user/{name}` too. It is another operation if the spec has that one with another reply.
        let replies_alike = |twin: &&str| {
            let general = own_routes.find_exactly(&document.spec.tools[*twin], &document.spec);
            general.is_none_or(|general| spec.tools[general].returns == tool.returns)
        };
        let guess = || {
            let twin = routes.find_with_placeholder(tool, &spec).filter(replies_alike)?;
            guesses.push(format!("taken for a case of {}: {} ({name})", document.spec.tools[twin].http, tool.http));
            Some(twin)
        };
        let Some(twin) = routes.find_exactly(tool, &spec).or_else(guess) else {
            fault(format!("the document has no operation {}", tool.http));
            continue;
        };
        covered.insert(twin);
        let request = requests::compare(tool, &spec, &document.spec.tools[twin], document, twin);
        request.faults.into_iter().chain(losses.compare(name, tool, &document.spec.tools[twin])).for_each(fault);
        unsent.extend(request.lost.into_iter().map(|param| (name.clone(), param)));
    }

    // Without what the document has lost, the checker finds each expression that reads it.
    let lost = losses.found;
    let is_whole = lost.is_empty() && unsent.is_empty();
    let errors = if is_whole {
        Vec::new()
    } else {
        new_errors(source, |spec| {
            lost.iter().for_each(|loss| _ = loss.take_from(spec));
            unsent.iter().for_each(|(tool, param)| _ = spec.tools[tool].params.shift_remove(param));
        })
    };
    let subjects = if errors.is_empty() { Vec::new() } else { subjects(&root, &line_of) };
    for error in errors {
        let Some((line, subject)) = subjects[..subjects.partition_point(|(line, _)| *line <= error.line)].last() else {
            continue;
        };
        let cause = format!("it uses what the document does not have: {}", error.message);
        faults.push(Fault { line: *line, subject: subject.clone(), cause });
    }
    faults.sort_by(|this, that| (this.line, &this.cause).cmp(&(that.line, &that.cause)));
    faults.dedup_by(|this, that| (this.line, &this.cause) == (that.line, &that.cause));

    let new = document.spec.tools.iter().filter(|(name, _)| !covered.contains(name.as_str()));
    let new = new.map(|(name, tool)| format!("not in the spec: {} ({name})", tool.http));
    Ok(Drift {
        faults,
        remarks: new
            .chain(guesses)
            .chain(lost.iter().map(|loss| format!("not in the document, or of another type: {loss}")))
            .collect(),
    })
}

/// The errors that a spec has only after `edit`.
fn new_errors(source: &Source, edit: impl FnOnce(&mut Spec) + Send) -> Vec<SpecError> {
    let Err(Diagnostics { mut errors, .. }) = compiler::check_edited(source, edit) else { return Vec::new() };
    let old = compiler::check(source).err().into_iter().flat_map(|it| it.errors);
    let old: HashSet<_> = old.map(|it| (it.line, it.message)).collect();
    errors.retain(|error| !old.contains(&(error.line, error.message.clone())));
    errors
}

/// The line on which each part of the spec starts that an error can be about, in order.
fn subjects(root: &Node, line_of: &impl Fn(&Node) -> usize) -> Vec<(usize, String)> {
    let entries =
        |node: &'_ Node| if let Content::Map(entries) = &node.content { entries.clone() } else { Default::default() };
    let rules = |list: Option<&Node>, lead: &str| {
        let rules = if let Some(Content::List(rules)) = list.map(|it| &it.content) { &rules[..] } else { &[] };
        let id = |rule: &Node| if let Content::Text(id) = &rule.get("id").content { id.clone() } else { String::new() };
        Vec::from_iter(rules.iter().map(|rule| (line_of(rule), format!("{lead}rule {}", id(rule)))))
    };
    let mut subjects = rules(root.find("rules"), "");
    subjects.extend(entries(root.get("types")).iter().map(|(name, node)| (line_of(node), format!("type {name}"))));
    for (name, tool) in &entries(root.get("tools")) {
        subjects.push((line_of(tool), name.clone()));
        let parts = entries(tool).into_iter().filter(|(_, part)| line_of(part) > line_of(tool));
        subjects.extend(parts.map(|(key, part)| (line_of(&part), format!("{name}, {key}"))));
        subjects.extend(rules(tool.find("rules"), &format!("{name}, ")));
    }
    subjects.sort_by_key(|(line, _)| *line);
    subjects
}

impl Drift {
    /// The faults come last, where a terminal shows them.
    pub fn report(&self, spec: &Path, document: &Path) -> String {
        let (spec, document) = (spec.display(), document.display());
        let faults =
            self.faults.iter().map(|Fault { line, subject, cause }| format!("{spec}:{line}: {subject}: {cause}"));
        let verdict = match self.faults.len() {
            0 => format!("{spec} is valid, and {document} supports its tools and rules"),
            1 => format!("{document} does not support 1 part of {spec}"),
            count => format!("{document} does not support {count} parts of {spec}"),
        };
        self.remarks.iter().cloned().chain(faults).chain([verdict]).map(|line| printable(&line) + "\n").collect()
    }
}
