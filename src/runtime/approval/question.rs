//! What a person is asked. It is stored as parts, so that a terminal, a client and the console can each lay it out.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::words::fill;
use crate::runtime::api::Language;
use crate::runtime::mask::Masker;
use crate::runtime::store::Actor;
use crate::runtime::text::{excerpt, printable};

/// Arguments are shown in full up to here: the person answers for all of it.
pub const WHOLE: usize = 4000;
pub const BRIEF: usize = 80;

/// All its text is masked, and none holds a line break or a control character.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub language: Language,
    pub heading: String,
    pub warnings: Vec<String>,
    pub changes: Vec<Line>,
    pub arguments: Vec<Line>,
    pub target: Vec<Line>,
    /// The model's own words, when it asks for a toolset.
    pub request: Vec<Line>,
    /// Whether it can be undone, and the like.
    pub notes: Vec<String>,
    pub offers_reads_only: bool,
    /// The tool, the backend and who asks.
    pub footer: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub name: String,
    pub was: Option<String>,
    pub value: String,
}

/// Turns text and values from outside into the parts of a question.
pub struct Phraser<'a> {
    pub language: Language,
    pub masker: &'a Masker,
}

impl Phraser<'_> {
    pub fn question(&self, heading: &str, tool: &str, actor: &Actor) -> Question {
        let footer = [tool, &actor.backend, &actor.caller, &actor.client];
        Question {
            language: self.language,
            heading: self.sentence(heading),
            warnings: Vec::new(),
            changes: Vec::new(),
            arguments: Vec::new(),
            target: Vec::new(),
            request: Vec::new(),
            notes: Vec::new(),
            offers_reads_only: false,
            footer: self.sentence(&footer.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")),
        }
    }

    pub fn sentence(&self, text: &str) -> String {
        // A long run of spaces would wrap, and so pass for a line break.
        let words: Vec<&str> =
            text.split(|c: char| c.is_whitespace() && !c.is_control()).filter(|word| !word.is_empty()).collect();
        printable(&excerpt(&self.masker.text(&words.join(" ")), 400))
    }

    pub fn line(&self, name: &str, value: &Value, limit: usize) -> Line {
        Line { name: self.sentence(name), was: None, value: self.value(value, limit) }
    }

    /// As JSON, so that a string's quotes show where it ends.
    pub fn value(&self, value: &Value, limit: usize) -> String {
        let words = self.language.words();
        let text = if value.is_null() { words.nothing.into() } else { self.masker.json(value.to_string()) };
        let text = counted_spaces(&text);
        match text.char_indices().nth(limit) {
            Some((end, _)) => {
                printable(&text[..end]) + &fill(words.more_characters, &[&text[end..].chars().count().to_string()])
            }
            None => printable(&text),
        }
    }
}

/// A long run of spaces would wrap and pass for a line break, or push the warnings off the screen.
fn counted_spaces(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let spell = |run: &[char]| match run {
        [first, _, _, _, _, ..] if first.is_whitespace() => format!("[␣×{}]", run.len()),
        _ => run.iter().collect(),
    };
    characters.chunk_by(|a, b| a.is_whitespace() == b.is_whitespace()).map(spell).collect()
}

impl Question {
    /// The labelled groups of lines that are not empty, most telling first.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[Line])> {
        let words = self.language.words();
        let all = [
            (words.changes, &self.changes),
            (words.request, &self.request),
            (words.arguments, &self.arguments),
            (words.target, &self.target),
        ];
        all.into_iter().filter(|(_, lines)| !lines.is_empty()).map(|(label, lines)| (label, &lines[..]))
    }

    pub fn to_text(&self) -> String {
        let words = self.language.words();
        let mut lines = vec![[words.please_confirm, words.colon, &self.heading].concat()];
        lines.extend(self.warnings.iter().map(|warning| [words.warning, words.colon, warning].concat()));
        lines.extend(self.notes.iter().cloned());
        for (label, section) in self.sections() {
            lines.push([label, words.colon.trim_end()].concat());
            lines.extend(section.iter().map(|Line { name, was, value }| match was {
                Some(was) => format!("  {name}: {was} → {value}"),
                None => format!("  {name}: {value}"),
            }));
        }
        lines.push(format!("[{}]", self.footer));
        lines.join("\n")
    }
}
