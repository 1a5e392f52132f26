//! Carries what has changed between two imports over to the edited spec, entry by entry.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_yaml::Value;
use toolspec_build::yaml::Node;
use toolspec_model::text::excerpt;

use super::text::{self, Edit, Entry, entries, value};

/// These keys of a tool make sense only together. Once a person has changed one, all are theirs.
const TRUST: [&str; 8] = ["effect", "state", "expect", "undo", "merge", "watch", "unverifiable", "ifMatch"];
const SECTIONS: [&str; 3] = ["tools", "types", "toolsets"];

/// The dotted path of each entry that was added, changed or removed, after that word.
pub type Log = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Merge {
    /// Whether the earlier import is known. If not, every difference counts as an edit.
    pub has_base: bool,
    /// The names that the spec cannot do without, whoever has removed them.
    pub needed: HashSet<String>,
    pub edits: Vec<Edit>,
    /// Edits that write a mapping in braces as a block, so that its entries can be changed. They come first.
    pub unfoldings: Vec<Edit>,
    pub log: Log,
}

impl Merge {
    /// `own` is a block mapping of the edited spec. `old` and `new` are the same one in the two imports.
    pub fn mapping(&mut self, own: &Entry, old: Option<&Node>, new: &Entry, path: &[&str]) {
        let keys = [Some(new.node), old].into_iter().flatten().filter_map(entries).flat_map(|it| it.keys());
        let side = |node: Option<&Node>, key: &str| node?.find(key).map(value);
        let is_trust_edited =
            matches!(path, ["tools", _]) && TRUST.iter().any(|key| side(Some(own.node), key) != side(old, key));
        let mut additions = String::new();
        for key in keys.map(String::as_str).collect::<IndexSet<_>>() {
            let [mine, was, now] = [Some(own.node), old, Some(new.node)].map(|node| side(node, key));
            let path = [path, &[key]].concat();
            let is_restored =
                mine.is_none() && self.needed.contains(key) && matches!(path[..], ["types" | "toolsets", _]);
            let (entry, theirs) = (own.child(key), new.child(key));
            let is_mapping = |value: &Option<Value>| value.as_ref().is_some_and(Value::is_mapping);
            let is_locked = is_trust_edited && TRUST.contains(&key);
            let may_hold_needed =
                !self.needed.is_empty() && matches!(path[..], ["types" | "toolsets"]) && mine.is_some();
            if mine == now
                || was == now && !is_restored && !may_hold_needed
                || mine.is_none() && was.is_some() && !is_restored
            {
                continue;
            }
            match (entry, theirs) {
                (None, Some(theirs)) if mine.is_none() && !is_locked => {
                    if self.has_base || is_wanted_anyway(&path, theirs.node) {
                        let gap = if matches!(path[..], ["tools" | "types", _] | [_]) { "\n" } else { "" };
                        additions += &format!("{gap}{}", theirs.moved_to(indent_within(own), true));
                        self.log.push(("added", path.join(".")));
                    }
                }
                (Some(entry), Some(theirs))
                    if is_mapping(&mine)
                        && is_mapping(&now)
                        && (is_mapping(&was) || !self.has_base)
                        && !is_locked
                        && !entry.is_shared() =>
                {
                    match entry.is_block() {
                        true => self.mapping(&entry, old.and_then(|it| it.find(key)), &theirs, &path),
                        false => self.unfold(&entry, key, old.and_then(|it| it.find(key)), &theirs, &path),
                    }
                }
                _ if !self.has_base => {}
                (Some(entry), Some(theirs)) if mine == was && !is_locked && !entry.is_shared() => {
                    self.edits.push(entry.replace(&theirs.moved_to(entry.indent, false)));
                    self.log.push(("changed", path.join(".")));
                }
                (Some(entry), None) if mine == was && !is_locked && self.can_go(&entry, key) => {
                    self.edits.push(entry.remove());
                    self.log.push(("removed", path.join(".")));
                }
                // `drift` marks a tool that has lost its operation, and an unused type harms nobody.
                (_, None) if matches!(path[..], ["tools" | "types" | "toolsets", _]) => {}
                (entry, _) => self.mark(entry.as_ref().unwrap_or(own), key, now.as_ref()),
            }
        }
        if !additions.is_empty() {
            self.edits.push((own.lines.end..own.lines.end, additions));
        }
    }

    fn can_go(&self, entry: &Entry, key: &str) -> bool {
        !self.needed.contains(key) && !entry.is_shared() && entry.comments(true).is_empty()
    }

    fn unfold(&mut self, entry: &Entry, key: &str, old: Option<&Node>, new: &Entry, path: &[&str]) {
        // With no base, only a required parameter is added to what is there.
        let gains = |node: &Node| {
            entries(node)
                .into_iter()
                .flatten()
                .any(|(name, it)| entry.node.find(name).is_none() && is_wanted_anyway(&[path, &[name]].concat(), it))
        };
        if old.is_none() && !gains(new.node) {
            return;
        }
        let block = serde_yaml::to_string(&Value::Mapping([(key.into(), value(entry.node))].into_iter().collect()));
        match block.ok().filter(|block| block.lines().count() > 1) {
            Some(block) => self.unfoldings.push(entry.replace(&text::indented(block.lines(), entry.indent))),
            None => self.edits.push(entry.replace(&new.moved_to(entry.indent, false))),
        }
    }

    fn mark(&mut self, entry: &Entry, key: &str, now: Option<&Value>) {
        let news = match now.and_then(|now| serde_json::to_string(now).ok()) {
            Some(now) => format!("by the document, `{key}` would now be {}", excerpt(&now, 300)),
            None => format!("the document no longer gives `{key}`"),
        };
        self.edits.extend(entry.mark_conflict(&news));
    }
}

/// What is added even if it may be something that a person has removed.
fn is_wanted_anyway(path: &[&str], node: &Node) -> bool {
    match path {
        [section] | [section, _] => SECTIONS.contains(section),
        ["tools", _, "params", _] => node.find("optional").is_none(),
        _ => false,
    }
}

fn indent_within(mapping: &Entry) -> usize {
    let mut children = entries(mapping.node).into_iter().flatten().filter_map(|(key, _)| mapping.child(key));
    children.next().map_or(mapping.indent + 2, |child| child.indent)
}
