//! The lines that an entry of a YAML mapping takes up, so that it can be changed with nothing around it touched.

use std::ops::Range;

use indexmap::IndexMap;
use serde_yaml::Value;
use toolspec_build::yaml::{Content, Node};
use toolspec_model::text::printable;

use crate::import::render::NOTE;

pub const CONFLICT: &str = "# conflict: ";

/// A key that starts its own line, with its value.
#[derive(Clone)]
pub struct Entry<'a> {
    text: &'a str,
    pub node: &'a Node,
    pub indent: usize,
    /// Where the comments right above it start.
    pub top: usize,
    /// Whole lines, from that of its key to the last of its value.
    pub lines: Range<usize>,
}

/// Replaces a range of the text.
pub type Edit = (Range<usize>, String);

impl<'a> Entry<'a> {
    pub fn root(text: &'a str, node: &'a Node) -> Self {
        Self { text, node, indent: 0, top: 0, lines: 0..text.len() }
    }

    /// `None` if the key is not written in this entry, as with an alias, or does not start a line.
    pub fn child(&self, key: &str) -> Option<Self> {
        let (text, node) = (self.text, self.node.find(key)?);
        let start = line_start(text, node.key.start);
        let lead = text[start..node.key.start].trim_end_matches(['"', '\'']);
        if !self.lines.contains(&start) || !lead.bytes().all(|byte| byte == b' ') {
            return None;
        }
        let (indent, mut end, mut position) = (lead.len(), start, start);
        for line in text[start..self.lines.end].split_inclusive('\n') {
            let content = line.trim_start_matches(' ');
            let depth = line.len() - content.len();
            let is_inside = position == start
                || depth > indent
                || depth == indent && content.starts_with(['-', '}', ']']) && !content.starts_with("---");
            position += line.len();
            match content.trim() {
                "" => {}
                _ if is_inside => end = position,
                content if content.starts_with('#') => {}
                _ => break,
            }
        }
        let is_comment = |line: &&str| line.strip_prefix(lead).is_some_and(|rest| rest.starts_with('#'));
        let above: usize = text[..start].split_inclusive('\n').rev().take_while(is_comment).map(str::len).sum();
        Some(Self { text, node, indent, top: start - above, lines: start..end })
    }

    /// What follows the key on its line, without a comment.
    fn opening(&self) -> &'a str {
        let line = self.text[self.node.key.end..].lines().next().unwrap_or_default();
        let value = line.split_once(':').map_or("", |(_, value)| value);
        value.split(" #").next().unwrap_or_default().trim()
    }

    /// Whether its entries are each on lines of their own, with no braces around them.
    pub fn is_block(&self) -> bool {
        let mut lines = self.text[self.lines.clone()].lines().skip(1).map(str::trim_start);
        self.opening().is_empty()
            && lines.find(|line| !line.is_empty() && !line.starts_with('#')).is_some_and(|line| !line.starts_with('{'))
    }

    /// Whether a change to it would also change another place, or lose the tie to one.
    pub fn is_shared(&self) -> bool {
        self.opening().starts_with(['&', '*'])
    }

    pub fn mark_conflict(&self, cause: &str) -> Option<Edit> {
        mark_conflict(self.text, self.lines.start, cause)
    }

    /// The comments that a person has written above it or in it.
    pub fn comments(&self, with_those_above: bool) -> Vec<&'a str> {
        let start = if with_those_above { self.top } else { self.lines.start };
        let value = serde_json::to_string(&value(self.node)).unwrap_or_default();
        let is_text = |rest: &str| {
            value.contains(serde_json::json!(rest.trim_end_matches(['"', '\''])).to_string().trim_matches('"'))
        };
        let comment = |line: &'a str| {
            let starts =
                line.match_indices('#').map(|(at, _)| at).filter(|at| *at == 0 || line[..*at].ends_with([' ', '\t']));
            starts.map(|at| line[at..].trim_end()).find(|rest| !is_text(rest))
        };
        let comments = self.text[start..self.lines.end].lines().filter_map(comment);
        comments.filter(|it| !it.starts_with(NOTE) && !it.starts_with(CONFLICT)).collect()
    }

    /// Its text at another indent.
    pub fn moved_to(&self, indent: usize, with_notes: bool) -> String {
        let lines = self.text[if with_notes { self.top } else { self.lines.start }..self.lines.end].lines();
        indented(lines.map(|line| line.get(self.indent..).unwrap_or_default()), indent)
    }

    /// Puts `new` in its place, with its comments above.
    pub fn replace(&self, new: &str) -> Edit {
        (self.lines.clone(), indented(self.comments(false).into_iter(), self.indent) + new)
    }

    pub fn remove(&self) -> Edit {
        let is_set_apart = self.text[..self.top].ends_with("\n\n") && self.text[self.lines.end..].starts_with('\n');
        (self.top..self.lines.end + usize::from(is_set_apart), String::new())
    }
}

/// Puts a conflict above the line that starts at `at`. `None` if the comments around that place have it already.
pub fn mark_conflict(text: &str, at: usize, cause: &str) -> Option<Edit> {
    let comment = format!("{CONFLICT}{}", printable(cause));
    let above = text[..at].lines().rev().map(str::trim).take_while(|line| line.starts_with('#'));
    let below = text[at..].lines().take_while(|line| line.starts_with('#'));
    if above.chain(below).any(|line| line == comment) {
        return None;
    }
    let indent = text[at..].len() - text[at..].trim_start_matches(' ').len();
    Some((at..at, indented([comment.as_str()].into_iter(), indent)))
}

pub fn entries(node: &Node) -> Option<&IndexMap<String, Node>> {
    if let Content::Map(entries) = &node.content { Some(entries) } else { None }
}

pub fn value(node: &Node) -> Value {
    match &node.content {
        Content::Bool(flag) => (*flag).into(),
        Content::Number(number, _) => Value::Number(number.clone()),
        Content::Text(text) => text.as_str().into(),
        Content::List(items) => items.iter().map(value).collect(),
        Content::Map(entries) => {
            Value::Mapping(entries.iter().map(|(key, it)| (key.as_str().into(), value(it))).collect())
        }
        Content::Blank | Content::Null | Content::Tagged | Content::Refused => Value::Null,
    }
}

pub fn indented<'l>(lines: impl Iterator<Item = &'l str>, indent: usize) -> String {
    lines.map(|line| if line.is_empty() { "\n".into() } else { format!("{:indent$}{line}\n", "") }).collect()
}

pub fn line_start(text: &str, position: usize) -> usize {
    text[..position].rfind('\n').map_or(0, |end| end + 1)
}

/// The edits must not overlap. Those at one place are made in their order.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut out, mut copied) = (String::new(), 0);
    for (range, new) in edits {
        out.extend([&text[copied..range.start.max(copied)], &new]);
        copied = copied.max(range.end);
    }
    out + &text[copied..]
}

/// Whether a whole file is one mapping in braces, as JSON is.
pub fn is_in_braces(text: &str) -> bool {
    let mut lines = text.lines().map(|line| line.trim_start_matches("---").trim_start());
    lines.find(|line| !line.is_empty() && !line.starts_with(['#', '%'])).is_some_and(|line| line.starts_with('{'))
}
