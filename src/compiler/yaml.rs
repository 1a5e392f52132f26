//! Reads YAML into a tree that knows where each key and value is.
//!
//! serde_yaml gives no positions, but it lends keys and most strings straight out of the text, so their addresses
//! tell. Any other scalar is the next token after the last one that was placed.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, VariantAccess, Visitor};

use super::diagnostics::{Report, Span};
use super::source::MAX_BYTES;
use super::syntax::Number;

/// The parser takes quadratic time over open brackets before its own limit of 128 applies.
const MAX_OPEN_BRACKETS: usize = 2000;
/// What a node weighs against the limit on aliases, besides its text.
const NODE_WEIGHT: usize = 16;

pub struct Node {
    /// Of the key that leads here. An item of a list has its own span.
    pub key: Span,
    /// Of a scalar's text. A list or a mapping has the span of its key.
    pub span: Span,
    pub content: Content,
}

pub enum Content {
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
    /// What YAML makes of an unquoted `!x`.
    Tagged,
    /// Its fault has been reported.
    Refused,
}

impl Node {
    pub fn find(&self, key: &str) -> Option<&Node> {
        if let Content::Map(entries) = &self.content { entries.get(key) } else { None }
    }

    /// The place to report on `key`: this node, if it lacks it.
    pub fn get(&self, key: &str) -> &Node {
        self.find(key).unwrap_or(self)
    }

    pub fn item(&self, index: usize) -> &Node {
        if let Content::List(items) = &self.content { items.get(index).unwrap_or(self) } else { self }
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.content, Content::Refused)
    }
}

pub fn parse(text: &str, report: &Report) -> Option<Node> {
    if text.len() > MAX_BYTES {
        report.error(Span::default(), "the spec is over the limit of 32 MiB", "split it into several servers");
        return None;
    }
    if let Some(start) = too_deep_at(text) {
        report.error(Span { start, end: start + 1 }, "the spec is nested too deeply", "the limit is 128 levels");
        return None;
    }
    let room = ((1 << 20) + NODE_WEIGHT * text.len()).min(2 * MAX_BYTES);
    let reader = Reader { text, report, cursor: Cell::new(0), room: Cell::new(room) };
    let root = Place { reader: &reader, key: None }.deserialize(serde_yaml::Deserializer::from_str(text));
    root.inspect_err(|error| explain(error, report)).ok()
}

fn too_deep_at(text: &str) -> Option<usize> {
    let mut open = 0_usize;
    text.bytes().position(|byte| {
        open = (open + usize::from(matches!(byte, b'[' | b'{'))).saturating_sub(matches!(byte, b']' | b'}').into());
        open > MAX_OPEN_BRACKETS
    })
}

fn explain(error: &serde_yaml::Error, report: &Report) {
    let text = report.text;
    let start = text.floor_char_boundary(error.location().map_or(0, |location| location.index()));
    let start = start.min(text.trim_end().len());
    let span = Span { start, end: text.ceil_char_boundary(start + 1) };
    let message = error.to_string();
    if message.contains("repetition limit") {
        report.error(span, "aliases make the spec too large", "name the shared parts under `types` instead");
    } else if message.contains("recursion limit") {
        report.error(span, "the spec is nested too deeply", "the limit is 128 levels, and no alias may hold itself");
    } else {
        let cause = message.split(" at line ").next().unwrap_or_default();
        let hint = if line_at(text, start).trim_start_matches(' ').starts_with('\t') {
            "indent with spaces, not tabs".into()
        } else {
            quoting_hint(text, start).unwrap_or("check the indentation, quotes and brackets up to here".into())
        };
        report.error(span, format!("this is not valid YAML: {cause}"), hint);
    }
}

fn line_at(text: &str, position: usize) -> &str {
    text[text[..position].rfind('\n').map_or(0, |index| index + 1)..].lines().next().unwrap_or_default()
}

/// The quoted form of the line at `position`, if it is `key: value` with a value that YAML does not take as text.
pub fn quoting_hint(text: &str, position: usize) -> Option<String> {
    let (key, value) = line_at(text, position).trim_start_matches([' ', '-']).split_once(": ")?;
    let value = value.trim();
    if value.len() > 400 {
        return None;
    }
    let is_collection = |text: &str| text.starts_with(['{', '[']) && text.contains(": ");
    if is_collection(key) || is_collection(value) && !value.contains("} ") {
        return Some("inside braces, put quotes around a value that holds `,`, `: `, `?`, `!` or brackets".into());
    }
    let is_misread = value.starts_with(['!', '{', '[', '\'', '*', '@', '`', '%']) || value.contains(": ");
    is_misread.then(|| format!("put it in quotes: {key}: {}", serde_json::Value::from(value)))
}

struct Reader<'a> {
    text: &'a str,
    report: &'a Report<'a>,
    /// The end of the last token that was placed.
    cursor: Cell<usize>,
    room: Cell<usize>,
}

impl Reader<'_> {
    fn spend<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        let room = self.room.get().checked_sub(bytes + NODE_WEIGHT);
        room.map(|room| self.room.set(room)).ok_or_else(|| E::custom("repetition limit exceeded"))
    }

    fn place_text(&self, value: &str) -> Span {
        let start = value.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        let span = if start <= self.text.len() {
            Span { start, end: start + value.len() }
        } else {
            self.report.within(self.next_token(), value, 0..value.len())
        };
        self.cursor.set(span.end);
        span
    }

    fn next_token(&self) -> Span {
        let mut rest = self.text[self.cursor.get()..].trim_start_matches(['"', '\'']);
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\n', ':', ',', '[', ']', '{', '}']);
            match rest.strip_prefix("- ") {
                Some(item) => rest = item,
                None if rest.starts_with('#') => rest = rest.trim_start_matches(|character| character != '\n'),
                None => break,
            }
        }
        let start = self.text.len() - rest.len();
        Span { start, end: start + rest.find([' ', '\t', '\n', ',', ']', '}']).unwrap_or(rest.len()) }
    }
}

/// Reads the node under `key`.
#[derive(Clone, Copy)]
struct Place<'a> {
    reader: &'a Reader<'a>,
    key: Option<Span>,
}

impl Place<'_> {
    fn node<E: de::Error>(self, span: Span, content: Content) -> Result<Node, E> {
        self.reader.spend(if let Content::Text(text) = &content { text.len() } else { 0 })?;
        Ok(Node { key: self.key.unwrap_or(span), span, content })
    }

    fn token<E: de::Error>(self, content: Content) -> Result<Node, E> {
        let span = self.reader.next_token();
        self.reader.cursor.set(span.end);
        self.node(span, content)
    }

    fn merge(self, from: Node, into: &mut IndexMap<String, Node>) {
        match from.content {
            Content::Map(entries) => entries.into_iter().for_each(|(key, node)| _ = into.entry(key).or_insert(node)),
            Content::List(items) => items.into_iter().for_each(|item| self.merge(item, into)),
            _ => self.reader.report.error(from.key, "`<<` merges only mappings", "write `<<: *anchor`"),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Place<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Place<'_> {
    type Value = Node;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("text, or a number within 64 bits")
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        let token = self.reader.next_token();
        match &self.reader.text[token.start..token.end] {
            "null" | "Null" | "NULL" | "~" => self.token(Content::Null),
            _ => self.node(self.key.unwrap_or(Span { start: self.reader.cursor.get(), ..token }), Content::Null),
        }
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.token(Content::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.token(Content::Number(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.token(Content::Number(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        self.token(Content::Number(value.into()))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Node, E> {
        self.node(self.reader.place_text(value), Content::Text(value.into()))
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        tagged.variant::<IgnoredAny>()?.1.newtype_variant::<IgnoredAny>()?;
        self.token(Content::Tagged)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        let span = self.key.unwrap_or_else(|| self.reader.next_token());
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(Place { key: None, ..self })? {
            items.push(item);
        }
        self.node(span, Content::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut mapping: A) -> Result<Node, A::Error> {
        let mut span = self.key;
        let mut entries = IndexMap::new();
        let mut written = HashSet::new();
        while let Some((name, key)) = mapping.next_key_seed(Key(self.reader))? {
            span.get_or_insert(key);
            let value = mapping.next_value_seed(Place { key: Some(key), ..self })?;
            if name == "<<" {
                self.merge(value, &mut entries);
            } else if written.insert(name.clone()) {
                entries.insert(name, value);
            } else {
                self.reader.report.error(key, format!("the key `{name}` is repeated"), "remove or rename one of them");
            }
        }
        let cursor = self.reader.cursor.get();
        self.node(span.unwrap_or(Span { start: cursor, end: cursor }), Content::Map(entries))
    }
}

/// Reads a key as the text that it is written with, so that `200` and `true` are names too.
struct Key<'a>(&'a Reader<'a>);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = (String, Span);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = (String, Span);

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a name as the key")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        self.0.spend(name.len())?;
        Ok((name.into(), self.0.place_text(name)))
    }
}
