//! What kind of body a reply has, whatever its `Content-Type` says.

use std::borrow::Cow;

use axum::http::header::{CONTENT_ENCODING, HeaderMap};
use mime::Mime;
use serde_json::Value;

use crate::contract::backend::Envelope;
use crate::value::json;
use crate::value::text::one_line;

pub const GZIP_START: [u8; 2] = [0x1f, 0x8b];
const MAX_REPRINTED_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Empty,
    Enveloped { code: &'a str, succeeded: bool, data: Option<&'a str>, message: Option<&'a str> },
    Json,
    BrokenJson,
    Html,
    Text,
}

impl<'a> Content<'a> {
    pub fn of(text: &'a str, subtype: &str, envelope: Option<&Envelope>) -> Self {
        let start = text.trim_start();
        let starts_with =
            |prefix: &str| start.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        // Many backends label their JSON as plain text or HTML.
        let is_json = (subtype == "json" || start.starts_with(['{', '['])) && json::is_well_formed(text);
        match envelope.filter(|_| is_json).and_then(|envelope| Self::unwrap(text.trim(), envelope)) {
            Some(enveloped) => enveloped,
            None if start.is_empty() => Self::Empty,
            None if is_json => Self::Json,
            None if subtype == "html" || starts_with("<!doctype html") || starts_with("<html") => Self::Html,
            None if subtype == "json" => Self::BrokenJson,
            None => Self::Text,
        }
    }

    pub fn unwrap(text: &'a str, envelope: &Envelope) -> Option<Self> {
        let (code, data) = (json::text_at(text, envelope.code)?, json::text_at(text, envelope.data));
        let succeeded = envelope.success.contains(&json::scalar(code)?.as_str());
        let message = envelope.message.and_then(|path| json::text_at(text, path));
        Some(Self::Enveloped { code, succeeded, data, message })
    }

    /// The part of an error reply to quote in a message.
    pub fn message(self, text: &'a str) -> Cow<'a, str> {
        // Parsed and printed again, so that its escapes become letters. Only the start of a long one is shown anyway.
        let readable = |json: &'a str| match (json.len() <= MAX_REPRINTED_BYTES).then(|| serde_json::from_str(json)) {
            Some(Ok(Value::String(text))) => text.into(),
            Some(Ok(value)) => value.to_string().into(),
            _ => json.into(),
        };
        match self {
            Self::Enveloped { message, .. } => message.filter(|text| *text != "null").map_or("".into(), readable),
            Self::Json => readable(text),
            Self::Html => {
                let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once('<'));
                title.map_or("an HTML page".into(), |(title, _)| format!("an HTML page, \"{title}\"").into())
            }
            Self::Empty | Self::BrokenJson | Self::Text => text.into(),
        }
    }
}

pub fn is_text(mime: &Mime) -> bool {
    const TEXT: [&str; 8] = ["json", "xml", "yaml", "javascript", "urlencoded", "toml", "sql", "graphql"];
    mime.type_() == mime::TEXT || TEXT.iter().any(|kind| mime.essence_str().ends_with(kind))
}

/// For text that is labelled as JSON and does not parse. Backends also give that label to a word, or to lines of JSON.
pub fn is_broken_for_certain(text: &str) -> bool {
    let is_a_stream = || text.lines().all(|line| line.trim().is_empty() || json::is_well_formed(line));
    text.contains(['\0', '\u{fffd}']) || text.trim_start().starts_with(['{', '[']) && !is_a_stream()
}

/// Why a body cannot be turned into what its media type says. The client has already undone gzip, which it asks for.
pub fn undecodable(body: &[u8], headers: &HeaderMap, mime: Option<&Mime>) -> Option<String> {
    let coding = headers.get(CONTENT_ENCODING).map(|it| String::from_utf8_lossy(it.as_bytes()).to_lowercase());
    // Some backends put the character set into this header.
    let is_compression =
        |coding: &String| ["zip", "br", "deflate", "zstd", "compress"].iter().any(|it| coding.contains(it));
    if let Some(coding) = coding.filter(|coding| is_compression(coding) && !body.is_empty()) {
        return Some(format!("it is compressed as {}, which was not asked for", one_line(&coding)));
    }
    if mime.is_some_and(|mime| !is_text(mime)) {
        return None;
    }
    if body.starts_with(&GZIP_START) {
        return Some("it is compressed with gzip, and does not say so".into());
    }
    let label = mime?.get_param(mime::CHARSET)?;
    let is_known = encoding_rs::Encoding::for_label_no_replacement(label.as_str().as_bytes()).is_some();
    (!is_known && (body.contains(&0) || str::from_utf8(body).is_err()))
        .then(|| format!("its character set, {}, is not known", one_line(label.as_str())))
}

/// Decodes a body as text, and says whether any bytes were invalid in its character set.
pub fn decode<'a>(body: &'a [u8], mime: Option<&Mime>) -> (Cow<'a, str>, bool) {
    let label = mime.and_then(|mime| mime.get_param(mime::CHARSET));
    let encoding = label.and_then(|label| encoding_rs::Encoding::for_label(label.as_str().as_bytes()));
    let (text, _, has_bad_bytes) = encoding.unwrap_or(encoding_rs::UTF_8).decode(body);
    (text, has_bad_bytes)
}
