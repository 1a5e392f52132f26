//! Keeps secrets out of results, questions, logs and stored rows.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem;
use serde_json::Value;

use super::api::Shape;
use super::json;
use super::text::{self, MASK};

/// A shorter secret, such as `1234`, is masked only where it stands alone, or it would eat into every phone number.
const DISTINCTIVE_LENGTH: usize = 8;
/// As deep as serde_json parses.
const MAX_DEPTH: usize = 128;

/// The secrets to look for, each in the spellings that a backend may echo. Longest first.
#[derive(Clone, Default)]
pub struct Masker(Arc<Vec<String>>);

impl Masker {
    pub fn add(&mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut spellings = Vec::new();
        for secret in secrets.into_iter().filter(|secret| !secret.as_ref().trim().is_empty()) {
            let secret = secret.as_ref();
            let quoted = json::to_text(secret);
            let html = maud::html!((secret)).into_string();
            let form = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            spellings.extend([
                secret.into(),
                quoted[1..quoted.len() - 1].into(),
                text::url_encoded(secret),
                form,
                html,
            ]);
        }
        self.extend(spellings);
    }

    pub fn add_all_of(&mut self, other: &Self) {
        if self.0.is_empty() {
            *self = other.clone();
        } else if !Arc::ptr_eq(&self.0, &other.0) {
            self.extend(other.0.to_vec());
        }
    }

    fn extend(&mut self, spellings: Vec<String>) {
        // Most calls have no secret of their own, and then the shared list is not copied.
        if spellings.is_empty() {
            return;
        }
        let known = Arc::make_mut(&mut self.0);
        known.extend(spellings);
        known.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        known.dedup();
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in self.0.iter() {
            let bytes = text.as_bytes();
            let joins = |neighbour: Option<&u8>| neighbour.is_some_and(u8::is_ascii_alphanumeric);
            let (mut masked, mut copied) = (String::new(), 0);
            for start in memmem::find_iter(bytes, secret) {
                let end = start + secret.len();
                if secret.len() >= DISTINCTIVE_LENGTH || !(joins(bytes[..start].last()) || joins(bytes.get(end))) {
                    masked.extend([&text[copied..start], MASK]);
                    copied = end;
                }
            }
            if copied > 0 {
                text = Cow::Owned(masked + &text[copied..]);
            }
        }
        text
    }

    /// Whether masking would change `value`.
    pub fn finds(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.text(text) != **text,
            Value::Array(items) => items.iter().any(|item| self.finds(item)),
            Value::Object(fields) => fields.values().any(|field| self.finds(field)),
            _ => false,
        }
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.text(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }

    /// Well-formed JSON text with its strings masked. It comes out compact and without needless `\u` escapes, which
    /// would hide a secret and cost the model tokens. Keys, order and digits stay.
    pub fn json(&self, text: String) -> String {
        let bytes = text.as_bytes();
        let suspect = self.0.iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some());
        if !suspect && is_compact(bytes) {
            return text;
        }
        let (mut out, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(byte) = bytes.get(at) {
            let start = at;
            at += 1;
            if byte.is_ascii_whitespace() {
                out.push_str(&text[copied..start]);
                copied = at;
            } else if *byte == b'"' {
                at = start + json::string_length(&bytes[start..]).expect("the text is well-formed");
                let escaped = self.needs_decoding(&bytes[start..at]);
                let is_key = || text[at..].trim_ascii_start().starts_with(':');
                if let Some(new) = (escaped || suspect).then(|| self.literal(&text[start..at], is_key())).flatten() {
                    out.extend([&text[copied..start], &new]);
                    copied = at;
                }
            }
        }
        if copied == 0 { text } else { out + &text[copied..] }
    }

    /// Decoding copies a string twice. A long text with nothing but line breaks and quotes escaped is spared that,
    /// unless a secret has such a character.
    fn needs_decoding(&self, literal: &[u8]) -> bool {
        memchr::memchr_iter(b'\\', literal).any(|at| matches!(literal[at + 1], b'u' | b'/'))
            || literal.contains(&b'\\') && self.0.iter().any(|secret| secret.contains('\\'))
    }

    /// The string literal in its plainest spelling, masked, if that differs.
    fn literal(&self, literal: &str, is_key: bool) -> Option<String> {
        let inner = &literal[1..literal.len() - 1];
        // Half a surrogate pair does not decode. Such a string is shown as it was spelt.
        let decoded = inner.contains('\\').then(|| serde_json::from_str(literal).unwrap_or_else(|_| inner.to_owned()));
        let content = decoded.as_deref().unwrap_or(inner);
        // A password that is also a field's name must not rename the field. A token used as a key is still a token.
        let masked = if is_key && content.len() < 2 * DISTINCTIVE_LENGTH { content.into() } else { self.text(content) };
        (decoded.is_some() || matches!(masked, Cow::Owned(_))).then(|| json::to_text(&masked))
    }

    /// JSON text with the fields that `shape` declares secret masked. Their values join the secrets to look for.
    pub fn declared(&mut self, shape: &Shape, text: &str) -> String {
        let (mut places, mut found) = (Vec::new(), Vec::new());
        find_declared(shape, text, 0, &mut places);
        let (mut out, mut copied) = (String::new(), 0);
        for place in places {
            let range = json::range_in(text, place);
            out.extend([&text[copied..range.start], "\"", MASK, "\""]);
            copied = range.end;
            text::collect_scalars(&serde_json::from_str(place).unwrap_or_default(), &mut found);
        }
        // Each one is a pass over the text, and a list of keys may hold thousands.
        self.add(found.iter().take(32));
        out + &text[copied..]
    }
}

/// Whether JSON text certainly has no escape and no space between its tokens. Such a space would touch punctuation.
fn is_compact(bytes: &[u8]) -> bool {
    let is_edge = |neighbour: Option<&u8>| neighbour.is_none_or(|byte| b"{}[],:".contains(byte));
    memchr::memchr(b'\\', bytes).or(memchr::memchr3(b'\n', b'\t', b'\r', bytes)).is_none()
        && !memchr::memchr_iter(b' ', bytes).any(|at| is_edge(bytes[..at].last()) || is_edge(bytes.get(at + 1)))
}

fn find_declared<'a>(shape: &Shape, text: &'a str, depth: usize, places: &mut Vec<&'a str>) {
    match shape {
        _ if depth > MAX_DEPTH => places.push(text),
        Shape::Array(item) => _ = json::each_item(text, |text| find_declared(item, text, depth + 1, places)),
        Shape::Map(value) => _ = json::each_member(text, |_, text| find_declared(value, text, depth + 1, places)),
        Shape::Object(members) => {
            json::each_member(text, |key, text| match members.iter().find(|member| member.name == key) {
                Some(member) if member.secret && text != "null" => places.push(text),
                Some(member) => find_declared(member.shape, text, depth + 1, places),
                None => {}
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masker(secrets: &[&str]) -> Masker {
        let mut masker = Masker::default();
        masker.add(secrets);
        masker
    }

    #[test]
    fn a_secret_is_found_in_each_spelling() {
        let echoed = r#"p&ss "wörd" p%26ss+%22w%C3%B6rd%22 p&ss \"wörd\" p&amp;ss &quot;wörd&quot;"#;
        assert_eq!(masker(&["p&ss \"wörd\""]).text(echoed), "*** *** *** ***");
    }

    #[test]
    fn a_short_secret_is_masked_only_where_it_stands_alone() {
        assert_eq!(masker(&["1234"]).text("13812345678 pin=1234 密码1234错"), "13812345678 pin=*** 密码***错");
    }

    #[test]
    fn json_comes_out_compact_with_its_digits_and_order() {
        let text = "{ \"z\": 5e4,\r\n \"password\" : [\"a b\", \"\\u4e0a\\\"\", \"\\u0070assword\", 1.10] }";
        assert_eq!(masker(&["password"]).json(text.into()), r#"{"z":5e4,"password":["a b","上\"","***",1.10]}"#);
    }
}
