//! What a reply says: the data if the backend accepted the request, and otherwise how sure its no is.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mime::Mime;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};
use serde_json::{Value, json};

use crate::runtime::api::{Envelope, Location, Signal};
use crate::runtime::json;
use crate::runtime::mask::Masker;
use crate::runtime::outcome::{Attachment, Outcome, Status};
use crate::runtime::text::one_line;

pub(super) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub struct Reply {
    /// JSON text, out of its envelope and not yet masked. Plain text is a JSON string here.
    pub data: String,
    pub headers: HeaderMap,
    pub attachment: Option<Attachment>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: Kind,
    pub error: String,
    pub fix: String,
    pub status: Option<u16>,
    /// The envelope's, as JSON text.
    pub code: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The request never left.
    Unsent,
    Refused,
    /// It may or may not have taken effect.
    Unclear,
}

/// What the spec says a good reply looks like.
#[derive(Clone, Copy)]
pub(super) struct Expected {
    pub envelope: Option<&'static Envelope>,
    pub json: bool,
}

impl Expected {
    /// Some backends label their JSON as bytes. A failure in the envelope must not pass for a download.
    fn is_met_by(self, body: &[u8]) -> bool {
        std::str::from_utf8(body).is_ok_and(|text| match self.envelope {
            Some(envelope) => Content::unwrap(text, envelope).is_some(),
            None => self.json && json::is_well_formed(text),
        })
    }
}

impl Response {
    pub(super) fn interpret(self, expected: Expected, masker: &dyn Fn() -> Masker) -> Result<Reply, Failure> {
        let Self { status, headers, body } = self;
        let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
        if let Some(binary) = declared.as_ref().filter(|mime| status.is_success() && !body.is_empty() && !is_text(mime))
            && !expected.is_met_by(&body)
        {
            let attachment =
                Attachment { media_type: binary.essence_str().into(), base64: BASE64_STANDARD.encode(&body) };
            let data = json!({ "mediaType": attachment.media_type, "bytes": body.len() }).to_string();
            return Ok(Reply { data, headers, attachment: Some(attachment) });
        }
        let text = decode(&body, declared.as_ref());
        let subtype = declared.as_ref().map_or("", |mime| mime.subtype().as_str());
        let content = Content::of(&text, subtype, expected.envelope);
        let failure = |kind, error: String, fix: &str| Failure {
            kind,
            error,
            fix: fix.into(),
            status: Some(status.as_u16()),
            code: if let Content::Enveloped { code, .. } = content { Some(code.into()) } else { None },
        };
        let said = || one_line(&masker().text(&content.message(&text)));

        if status.is_redirection() && status != StatusCode::NOT_MODIFIED {
            let location = headers.get(LOCATION).and_then(|value| value.to_str().ok()).unwrap_or("nowhere");
            let location = one_line(&masker().text(location.split('?').next().unwrap_or_default()));
            let error = format!("The backend redirected the request to {location}, which was not followed.");
            return Err(failure(Kind::Unclear, error, "If the target has moved, use its new name."));
        }
        if status.is_client_error() || status.is_server_error() {
            let kind = if status.is_client_error() { Kind::Refused } else { Kind::Unclear };
            let error = format!("HTTP {status}: {}", said());
            return Err(failure(kind, error.trim_end_matches(": ").into(), advice(status)));
        }
        let data = match content {
            Content::Enveloped { succeeded: false, code, .. } => {
                let error = Some(said()).filter(|said| !said.is_empty());
                let error = error.unwrap_or_else(|| format!("The backend refused, with code {}.", one_line(code)));
                return Err(failure(Kind::Refused, error, advice(StatusCode::BAD_REQUEST)));
            }
            Content::Enveloped { data: None, .. } | Content::Empty => "null".into(),
            Content::Enveloped { data: Some(data), .. } => data.into(),
            Content::Json if expected.envelope.is_none() => text.trim().into(),
            Content::Html if expected.json || expected.envelope.is_some() => {
                let error = "The backend sent an HTML page where JSON was due: likely a login page, a proxy or a wrong base URL.";
                return Err(failure(Kind::Unclear, error.into(), "Ask a person to check the base URL and the login."));
            }
            Content::Json | Content::BrokenJson if expected.json || expected.envelope.is_some() => {
                let error = format!("The reply is not the JSON that the spec describes: {}", said());
                return Err(failure(Kind::Unclear, error, "Ask a person to check the base URL and the spec."));
            }
            _ => json::to_text(&text),
        };
        Ok(Reply { data, headers, attachment: None })
    }
}

#[derive(Clone, Copy)]
enum Content<'a> {
    Empty,
    Enveloped { code: &'a str, succeeded: bool, data: Option<&'a str>, message: Option<&'a str> },
    Json,
    BrokenJson,
    Html,
    Text,
}

impl<'a> Content<'a> {
    fn of(text: &'a str, subtype: &str, envelope: Option<&Envelope>) -> Self {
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

    fn unwrap(text: &'a str, envelope: &Envelope) -> Option<Self> {
        let (code, data) = (json::text_at(text, envelope.code)?, json::text_at(text, envelope.data));
        let succeeded = envelope.success.contains(&json::scalar(code)?.as_str());
        let message = envelope.message.and_then(|path| json::text_at(text, path));
        Some(Self::Enveloped { code, succeeded, data, message })
    }

    /// The part of an error reply that is worth a line.
    fn message(self, text: &'a str) -> Cow<'a, str> {
        // Parsed and printed again, so that an escape cannot hide a secret.
        let readable = |json: &'a str| match serde_json::from_str(json) {
            Ok(Value::String(text)) => text.into(),
            Ok(value) => value.to_string().into(),
            Err(_) => json.into(),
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

fn is_text(mime: &Mime) -> bool {
    const TEXT: [&str; 8] = ["json", "xml", "yaml", "javascript", "urlencoded", "toml", "sql", "graphql"];
    mime.type_() == mime::TEXT || TEXT.iter().any(|kind| mime.essence_str().ends_with(kind))
}

fn decode<'a>(body: &'a [u8], mime: Option<&Mime>) -> Cow<'a, str> {
    let label = mime.and_then(|mime| mime.get_param(mime::CHARSET));
    let encoding = label.and_then(|label| encoding_rs::Encoding::for_label(label.as_str().as_bytes()));
    encoding.unwrap_or(encoding_rs::UTF_8).decode(body).0
}

fn advice(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 => "The backend does not accept the server's credentials. Tell the user; a repeat will not help.",
        403 => "The server's account may not do this. Tell the user; a repeat will not help.",
        404 | 410 => "Check the id, for example with a list tool.",
        429 | 500.. => "The backend is in trouble or busy. Try again later.",
        _ => "Correct what the backend names, or tell the user. Do not simply repeat the call.",
    }
}

impl Reply {
    /// A token, cursor or count, as text.
    pub fn find(&self, location: &Location) -> Option<String> {
        let found = match location {
            Location::Data(path) => json::scalar(json::text_at(&self.data, path)?),
            Location::Header(name) => self.headers.get(*name)?.to_str().ok().map(Into::into),
        };
        found.filter(|text| !text.is_empty())
    }
}

impl Failure {
    pub fn new(kind: Kind, error: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind, error: error.into(), fix: fix.into(), status: None, code: None }
    }

    pub fn is(&self, signal: &Signal) -> bool {
        let code = self.code.as_deref().and_then(json::scalar).filter(|_| self.kind == Kind::Refused);
        self.kind != Kind::Unsent
            && (self.status.is_some_and(|status| signal.statuses.contains(&status))
                || code.is_some_and(|code| signal.codes.contains(&code.as_str())))
    }

    pub fn has_server_error_code(&self) -> bool {
        self.code.as_deref().and_then(json::scalar).is_some_and(|code| matches!(code.parse(), Ok(500..=599)))
    }

    pub fn is_redirect(&self) -> bool {
        self.kind == Kind::Unclear && self.status.is_some_and(|status| (300..400).contains(&status))
    }

    pub fn into_outcome(self, status: Status) -> Outcome {
        let code = self.code.and_then(|code| serde_json::from_str::<Value>(&code).ok());
        Outcome::error(status, self.error, self.fix).with("httpStatus", self.status).with("code", code)
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        let assurance = if failure.kind == Kind::Unsent { " Nothing was sent." } else { "" };
        Failure { error: failure.error + assurance, ..failure }.into_outcome(Status::Failed)
    }
}
