//! Small things done to text, all over the runtime.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use ring::rand::SystemRandom;
use serde_json::Value;

/// Stands where a secret was.
pub const MASK: &str = "***";

/// At most `limit` characters, and a mark if there were more.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Text that stays on its line and cannot steer a terminal or turn the reading direction: such characters are spelt out.
pub fn printable(text: &str) -> String {
    let is_unsafe = |character: char| {
        character.is_control()
            || matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    // Only these bytes start such a character, and looking for them is many times quicker than decoding.
    let may_start_one = |byte: u8| (byte < 0x20) | matches!(byte, 0x7f | 0xc2 | 0xd8 | 0xe2 | 0xef);
    if !text.bytes().fold(false, |found, byte| found | may_start_one(byte)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            // JSON's own escape, so that a line of JSON stays one.
            _ if is_unsafe(character) => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out
}

/// The candidate that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let plain = |name: &str| excerpt(name, 80).to_lowercase().replace(['_', '-'], "");
    let given = plain(given);
    let scored =
        candidates.iter().rev().map(|name| (strsim::normalized_damerau_levenshtein(&given, &plain(name)), *name));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// A value as it goes into a URL, a header or a sentence: a string without its quotes.
pub fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

pub fn collect_scalars(value: &Value, out: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_scalars(item, out)),
        Value::Object(fields) => fields.values().for_each(|field| collect_scalars(field, out)),
        Value::String(_) | Value::Number(_) => out.push(plain(value).into_owned()),
        Value::Bool(_) | Value::Null => {}
    }
}

/// The digits of a number in groups of three. `None` if the text is no number.
pub fn with_separators(text: &str) -> Option<String> {
    let number: serde_json::Number = text.parse().ok()?;
    let digits = match text.contains(['e', 'E']) {
        true => super::decimal::Decimal::of(&number).to_integer()?.to_string(),
        false => text.to_owned(),
    };
    let (start, end) = (usize::from(digits.starts_with('-')), digits.find('.').unwrap_or(digits.len()));
    let groups: Vec<_> = digits.as_bytes()[start..end].rchunks(3).rev().map(String::from_utf8_lossy).collect();
    Some([&digits[..start], &groups.join(","), &digits[end..]].concat())
}

/// In this machine's time zone, for a person.
pub fn local_time(milliseconds: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %:z").to_string()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}

/// 128 bits that nobody can guess.
pub fn random_id() -> String {
    hex(&ring::rand::generate::<[u8; 16]>(&SystemRandom::new()).expect("the system has randomness").expose())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// Everything but the unreserved characters is percent-encoded, so the text means nothing to a URL.
pub fn url_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).collect()
}

/// The start of a message from outside, on one line.
pub fn one_line(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().take(150).collect();
    printable(&excerpt(&words.join(" "), 300))
}

/// An error with its causes, each said once.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_unsafe_character_is_spelt_out() {
        for code in [0x1b, 0x7f, 0x9b, 0x61c, 0x200b, 0x202e, 0x2069, 0xfeff] {
            let text = format!("上{}，", char::from_u32(code).unwrap());
            assert_eq!(super::printable(&text), format!("上\\u{code:04x}，"));
        }
    }
}
