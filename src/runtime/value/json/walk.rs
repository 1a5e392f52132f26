//! Walks JSON as text, so that a large reply is never built into a tree.
//!
//! The text must be well-formed: it is checked once, where it comes in. That lets a walk jump from bracket to bracket,
//! at many times the speed of a parser. On other text the result means nothing, but nothing panics.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr_iter, memchr2, memchr3_iter};

/// Visits the text of each item. Returns whether `text` is an array.
pub fn each_item<'a>(text: &'a str, visit: impl FnMut(&'a str)) -> bool {
    Values::inside(text, '[').map(|items| items.for_each(visit)).is_some()
}

/// Visits each key with the text of its value. Returns whether `text` is an object.
pub fn each_member<'a>(text: &'a str, mut visit: impl FnMut(&str, &'a str)) -> bool {
    members(text).map(|members| members.for_each(|(key, value)| visit(&key, value))).is_some()
}

/// The text of the value at `path`.
pub fn text_at<'a>(text: &'a str, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(text, |object, wanted| members(object)?.find(|(key, _)| key == wanted).map(|(_, value)| value))
}

fn members(text: &str) -> Option<impl Iterator<Item = (Cow<'_, str>, &str)>> {
    let mut values = Values::inside(text, '{')?;
    Some(std::iter::from_fn(move || {
        let (quoted, value) = values.next().zip(values.next())?;
        let plain = quoted.get(1..quoted.len() - 1).filter(|key| !key.contains('\\'));
        Some((plain.map_or_else(|| super::scalar(quoted).unwrap_or_default().into(), Cow::Borrowed), value))
    }))
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The items of an array, or the keys and values of an object in turn.
struct Values<'a>(&'a str);

impl<'a> Values<'a> {
    fn inside(text: &'a str, opening: char) -> Option<Self> {
        text.trim_ascii_start().strip_prefix(opening).map(Self)
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let is_between = |byte: &u8| matches!(byte, b',' | b':') || byte.is_ascii_whitespace();
        let start = self.0.bytes().position(|byte| !is_between(&byte))?;
        let bytes = &self.0.as_bytes()[start..];
        let length = match bytes[0] {
            b'}' | b']' => return None,
            b'"' => string_length(bytes)?,
            b'{' => bracketed_length(bytes, b'{', b'}')?,
            b'[' => bracketed_length(bytes, b'[', b']')?,
            _ => bytes.iter().position(|byte| is_between(byte) || matches!(byte, b'}' | b']'))?,
        };
        let (value, rest) = self.0[start..].split_at(length);
        self.0 = rest;
        Some(value)
    }
}

/// The length of the string that `bytes` starts with, both quotes included.
pub fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Whether the text has more values than this, at any depth. In a tree each takes about 100 bytes, however short it is.
pub fn has_more_values_than(limit: usize, text: &[u8]) -> bool {
    let (mut values, mut at) = (1, 0);
    while text.len() > limit && values <= limit && at < text.len() {
        values += usize::from(matches!(text[at], b',' | b'[' | b'{'));
        at += if text[at] == b'"' { string_length(&text[at..]).unwrap_or(text.len()) } else { 1 };
    }
    values > limit
}

/// A bracket is inside a string if an odd number of unescaped quotes come before it.
fn bracketed_length(bytes: &[u8], opening: u8, closing: u8) -> Option<usize> {
    let (mut depth, mut quotes, mut counted) = (0_usize, 0, 0);
    for at in memchr3_iter(opening, closing, b'\\', bytes) {
        let Some(passed) = bytes.get(counted..at) else { continue };
        quotes += memchr_iter(b'"', passed).count();
        counted = at + 1;
        match bytes[at] {
            b'\\' => counted += 1,
            _ if quotes % 2 == 1 => {}
            byte if byte == opening => depth += 1,
            _ if depth == 1 => return Some(at + 1),
            _ => depth -= 1,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Map, Value};

    use super::*;

    const AWKWARD: &str = r#"[a上"\\\[\]{},: \n]{0,8}"#;

    fn any_json() -> impl Strategy<Value = Value> {
        let number = any::<i32>().prop_map(|number| Value::from(f64::from(number) / 8.0));
        prop_oneof![number, AWKWARD.prop_map(Value::from), any::<Option<bool>>().prop_map(Value::from)].prop_recursive(
            4,
            60,
            6,
            |inner| {
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                    prop::collection::vec((AWKWARD, inner), 0..6).prop_map(Value::from_iter),
                ]
            },
        )
    }

    fn rebuilt(text: &str) -> Value {
        let (mut items, mut members) = (Vec::new(), Map::new());
        if each_item(text, |item| items.push(rebuilt(item))) {
            items.into()
        } else if each_member(text, |key, value| _ = members.insert(key.into(), rebuilt(value))) {
            members.into()
        } else {
            serde_json::from_str(text).unwrap()
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_walk_sees_what_a_parser_sees(value in any_json()) {
            prop_assert_eq!(&rebuilt(&value.to_string()), &value);
            prop_assert_eq!(&rebuilt(&format!("{value:#}")), &value);
        }

        #[test]
        fn a_walk_of_broken_text_stays_inside_it(text in r#"[\[{][a上"\\\[\]{},: 1]{0,20}"#) {
            let mut parts = Vec::new();
            each_item(&text, |item| parts.push(item));
            each_member(&text, |_, value| parts.push(value));
            prop_assert!(parts.iter().all(|part| !part.is_empty() && text[range_in(&text, part)] == **part));
        }
    }
}
