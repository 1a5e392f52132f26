//! Recognises masks: text such as `***` that a backend shows instead of a value.

use serde_json::Value;

use super::Cause;

/// One or two stars or dots are more likely a wildcard or a path.
const SHORTEST_MASK: usize = 3;
const MASK_CHARACTERS: [char; 6] = ['*', '.', '•', '●', '·', '＊'];
const WORDS: [&str; 6] = ["<redacted>", "[redacted]", "[filtered]", "<masked>", "<hidden>", "[hidden]"];
/// The first this many of `WORDS` also count as masks inside longer text. The others occur in ordinary HTML and CSS.
const PLAIN_WORDS: usize = 4;

/// How to recognise masked or garbled values in one reply.
#[derive(Clone, Copy)]
pub struct Masks {
    /// The spec's `backend.masked`.
    pub declared: &'static [&'static str],
    /// Whether some of the reply's bytes did not decode. Otherwise a U+FFFD is what the backend really holds.
    pub has_bad_bytes: bool,
}

impl Masks {
    pub fn new(declared: &'static [&'static str]) -> Self {
        Self { declared, has_bad_bytes: false }
    }

    pub(super) fn cause_in(self, text: &str) -> Option<Cause> {
        if self.is_garbled(text) {
            return Some(Cause::Garbled);
        }
        let is_masked = match json_in(text) {
            Some(_) => !self.masked_texts(&text.into()).is_empty(),
            None => self.holds_mask(text),
        };
        is_masked.then_some(Cause::Masked)
    }

    pub(super) fn is_garbled(self, text: &str) -> bool {
        self.has_bad_bytes && text.contains(char::REPLACEMENT_CHARACTER)
    }

    /// Each string that is masked or garbled, at any depth, also inside JSON text.
    pub fn masked_texts(self, value: &Value) -> Vec<String> {
        match value {
            Value::String(text) => match json_in(text) {
                Some(inner) => self.masked_texts(&inner),
                None if self.holds_mask(text) || self.is_garbled(text) => vec![text.clone()],
                None => Vec::new(),
            },
            Value::Array(items) => items.iter().flat_map(|item| self.masked_texts(item)).collect(),
            Value::Object(fields) => fields.values().flat_map(|field| self.masked_texts(field)).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the text is a mask and nothing else.
    fn is_mask(self, text: &str) -> bool {
        let text = text.trim();
        let is_run_of = |mask: char| text.chars().all(|it| it == mask) && text.chars().count() >= SHORTEST_MASK;
        MASK_CHARACTERS.into_iter().any(is_run_of)
            || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
            || self.declared.contains(&text)
    }

    fn holds_mask(self, text: &str) -> bool {
        let has_word = |word: &&str| text.contains(word) || text.contains(&word.to_ascii_uppercase());
        self.is_mask(text)
            || text.contains("***") && text.lines().any(|line| hides_behind_stars(line, line == text))
            || text.contains(['•', '●', '＊']) && ["•••", "●●●", "＊＊＊"].iter().any(|run| text.contains(run))
            || text.contains(['<', '[']) && WORDS[..PLAIN_WORDS].iter().any(has_word)
            || self.declared.iter().any(|mask| text.contains(mask))
    }
}

/// Whether stars hide part of a value, as in `138****5678`, `Bearer ***` and `user:***@host`. Markdown emphasis,
/// banners and ruled lines do not count.
fn hides_behind_stars(line: &str, is_whole_text: bool) -> bool {
    let (mut pieces, mut is_long, mut rest) = (Vec::new(), false, line);
    while let Some((before, from_run)) = rest.find("***").map(|start| rest.split_at(start)) {
        rest = from_run.trim_start_matches('*');
        is_long |= from_run.len() - rest.len() > 3;
        pieces.push(before);
    }
    pieces.push(rest);
    let has_words = |text: &str| text.contains(char::is_alphanumeric);
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || "-_=@".contains(it);
    let is_emphasis = |around: &[&str]| {
        let [before, inside, after] = around else { return false };
        let is_apart = !before.ends_with(is_in_word) && !after.starts_with(is_in_word);
        let is_words = inside.starts_with(char::is_alphanumeric) && inside.trim_end() == *inside;
        is_apart && is_words && (inside.is_ascii() || !inside.contains(' '))
    };
    match pieces[..] {
        [_] => false,
        _ if !has_words(line) => is_whole_text,
        [before, title, after]
            if title.starts_with(' ') && title.ends_with(' ') && title.contains(char::is_alphabetic) =>
        {
            has_words(before) || has_words(after)
        }
        _ => is_long || pieces.len() % 2 == 0 || !pieces.windows(3).step_by(2).all(is_emphasis),
    }
}

/// The object or list that a string spells.
pub(super) fn json_in(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok()).flatten()
}
