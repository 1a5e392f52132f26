//! Tells the text that a backend shows in place of a value.

use serde_json::Value;

use super::Cause;

/// One or two are a wildcard or a path.
const SHORTEST_MASK: usize = 3;
const MASK_CHARACTERS: [char; 6] = ['*', '.', '•', '●', '·', '＊'];
const WORDS: [&str; 6] = ["<redacted>", "[redacted]", "<hidden>", "[hidden]", "<masked>", "[filtered]"];

/// What hides a value in one reply.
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
    pub fn is_mask(self, text: &str) -> bool {
        let text = text.trim();
        let is_run_of = |mask: char| text.chars().all(|it| it == mask) && text.chars().count() >= SHORTEST_MASK;
        MASK_CHARACTERS.into_iter().any(is_run_of)
            || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
            || self.declared.contains(&text)
    }

    fn holds_mask(self, text: &str) -> bool {
        let has_word = |word: &&str| text.contains(word) || text.contains(&word.to_ascii_uppercase());
        self.is_mask(text)
            || text.contains("***") && has_stars_in_a_word(text)
            || text.contains(['<', '[']) && WORDS[..2].iter().any(has_word)
            || self.declared.iter().any(|mask| text.contains(mask))
    }
}

/// As in `138****5678`, `sk-***`, `**** **** 4242` and `user:***@host`. Markdown's `***` and a line of stars are text.
fn has_stars_in_a_word(text: &str) -> bool {
    let is_card_number = text.contains("****") && text.chars().all(|it| it.is_ascii_digit() || "* -".contains(it));
    let is_one_word = text.chars().all(|it| it.is_ascii_graphic()) && text.matches("***").count() == 1;
    let is_in_word = |neighbour: Option<char>| neighbour.is_some_and(|it| it.is_alphanumeric() || "-_:=@".contains(it));
    let mut rest = text;
    while let Some((before, from_run)) = rest.find("***").map(|start| rest.split_at(start)) {
        rest = from_run.trim_start_matches('*');
        let is_long = from_run.len() - rest.len() >= 4;
        let touches_word = is_in_word(before.chars().next_back()) || is_in_word(rest.chars().next());
        let is_quoted = ['"', '\''].into_iter().any(|quote| before.ends_with(quote) && rest.starts_with(quote));
        if touches_word && (is_long || is_one_word) || is_quoted || before.ends_with('=') || rest.starts_with('@') {
            return true;
        }
    }
    is_card_number
}

/// The object or list that a string spells.
pub(super) fn json_in(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok()).flatten()
}
