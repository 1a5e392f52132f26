//! Text helpers that are used all over the runtime.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use ring::rand::SystemRandom;
use serde_json::Value;
use toolspec_model::Decimal;
pub use toolspec_model::text::{excerpt, is_among, nearest, plain, printable};

/// Stands where a secret was.
pub const MASK: &str = "***";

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
        true => Decimal::of(&number).to_integer()?.to_string(),
        false => text.to_owned(),
    };
    let (start, end) = (usize::from(digits.starts_with('-')), digits.find('.').unwrap_or(digits.len()));
    let groups: Vec<_> = digits.as_bytes()[start..end].rchunks(3).rev().map(String::from_utf8_lossy).collect();
    Some([&digits[..start], &groups.join(","), &digits[end..]].concat())
}

/// Formats a time in this machine's time zone, for a person.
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
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    let pairs = Vec::from_iter(bytes.iter().map(|byte| [digit(byte >> 4), digit(byte & 15)]));
    String::from_utf8(pairs.into_flattened()).expect("digits are ASCII")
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
