//! Interprets a reply: the data if the backend accepted the request, and otherwise whether the refusal is certain.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER, SET_COOKIE};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mime::Mime;
use serde_json::{Value, json};
use url::Url;

use super::Purpose;
use super::content::{Content, decode, is_broken_for_certain, is_text, undecodable};
use super::failure::{Failure, FailureKind};
use super::hidden_failure;
use crate::contract::Tool;
use crate::contract::backend::{self as api, Envelope, FailureTest, Location};
use crate::value::json;
use crate::value::mask::Masker;
use crate::value::outcome::Attachment;
use crate::value::shape::Shape;
use crate::value::text::one_line;

const CHECK_THE_WAY: &str = "Ask a person to check the base URL and the login.";
const CHECK_THE_SPEC: &str = "Ask a person to check the base URL and the spec.";
/// A gateway returns these statuses when it stops waiting. The backend may still complete the request.
const GAVE_UP_WAITING: [u16; 2] = [408, 499];
/// Usual members of an envelope that are not data.
const ENVELOPE_MEMBERS: [&str; 8] = ["message", "msg", "success", "ok", "timestamp", "traceid", "requestid", "path"];

pub(super) struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Reply {
    /// JSON text, out of its envelope and not yet masked. Plain text is a JSON string here.
    pub data: String,
    /// The URL of the request. It may contain an API key.
    pub url: Url,
    pub headers: HeaderMap,
    pub attachment: Option<Attachment>,
    /// A 202: the backend will act later.
    pub is_queued: bool,
    /// Whether some bytes were invalid in the reply's character set. Each was replaced by U+FFFD.
    pub has_bad_bytes: bool,
}

/// What the spec says a good reply looks like.
#[derive(Clone, Copy)]
pub(super) struct Expected {
    pub envelope: Option<&'static Envelope>,
    pub failure: Option<&'static FailureTest>,
    /// Whether `returns` is an object or a list.
    pub json: bool,
    /// Whether `returns` is a string, which may be any text.
    pub text: bool,
    /// Whether an empty body is a valid reply, whatever else is expected.
    pub may_be_empty: bool,
    pub purpose: Purpose,
}

impl Expected {
    pub fn of(tool: &Tool, backend: &'static api::Backend, purpose: Purpose) -> Self {
        Self {
            envelope: tool.envelope_in(backend),
            failure: tool.failure.unwrap_or(backend.failure),
            json: matches!(tool.returns, Some(Shape::Object(_) | Shape::Array(_) | Shape::Map(_))),
            text: matches!(tool.returns, Some(Shape::String)),
            may_be_empty: tool.route.method == "HEAD" || backend.not_found_in_any_body,
            purpose,
        }
    }

    /// Whether the body is the expected JSON. Some backends label JSON as binary, and an error in the envelope must not
    /// be mistaken for a download.
    fn is_met_by(self, body: &[u8]) -> bool {
        let text = String::from_utf8_lossy(if self.is_json() || self.failure.is_some() { body } else { &[] });
        json::is_well_formed(&text) && self.envelope.is_none_or(|envelope| Content::unwrap(&text, envelope).is_some())
    }

    fn is_json(self) -> bool {
        self.json || self.envelope.is_some()
    }

    /// Whether a verdict depends on the reply, in which case plain text is not accepted unless the spec declares it.
    fn is_strict(self) -> bool {
        matches!(self.purpose, Purpose::State | Purpose::Write) && !self.text
    }
}

impl Response {
    pub(super) fn interpret(self, expected: Expected, masker: &dyn Fn() -> Masker) -> Result<Reply, Failure> {
        let retry_after = self.retry_after().filter(|_| matches!(self.status.as_u16(), 403 | 429 | 503));
        self.read(expected, masker).map_err(|failure| match retry_after {
            Some(seconds) => {
                Failure { retry_after, fix: format!("Wait {seconds} s before you call again."), ..failure }
            }
            None => failure,
        })
    }

    /// In seconds, though the backend may give a date.
    pub(super) fn retry_after(&self) -> Option<u64> {
        let text = self.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
        let until = || jiff::fmt::rfc2822::parse(text).ok().map(|time| time.timestamp().as_second());
        text.parse().ok().or_else(|| Some((until()? - jiff::Timestamp::now().as_second()).max(0) as u64))
    }

    /// Where it redirects to.
    pub(super) fn redirect(&self) -> Option<Url> {
        let location = self.headers.get(LOCATION).filter(|_| self.status.is_redirection())?;
        self.url.join(location.to_str().ok()?).ok()
    }

    /// A router answers so before the backend has seen the request.
    fn wrong_slash(&self) -> Option<&'static str> {
        let to = self.redirect().filter(|_| matches!(self.status.as_u16(), 301 | 307 | 308))?;
        match (to.path().strip_suffix('/'), self.url.path().strip_suffix('/')) {
            (Some(path), None) if path == self.url.path() => Some("lacks the slash at its end"),
            (None, Some(path)) if path == to.path() => Some("has a slash too many at its end"),
            _ => None,
        }
    }

    fn read(self, expected: Expected, masker: &dyn Fn() -> Masker) -> Result<Reply, Failure> {
        let wrong_slash = self.wrong_slash();
        let Self { url, status, headers, body } = self;
        let is_queued = status == StatusCode::ACCEPTED;
        let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
        if let Some(cause) = undecodable(&body, &headers, declared.as_ref()).filter(|_| status.is_success()) {
            let failure =
                Failure::new(FailureKind::Unclear, format!("The reply cannot be read: {cause}."), CHECK_THE_SPEC);
            return Err(Failure { status: Some(status.as_u16()), ..failure });
        }
        if let Some(binary) = declared.as_ref().filter(|mime| status.is_success() && !body.is_empty() && !is_text(mime))
            && !expected.is_met_by(&body)
        {
            let attachment =
                Attachment { media_type: binary.essence_str().into(), base64: BASE64_STANDARD.encode(&body) };
            let data = json!({ "mediaType": attachment.media_type, "bytes": body.len() }).to_string();
            return Ok(Reply { data, url, headers, attachment: Some(attachment), is_queued, has_bad_bytes: false });
        }
        let (text, has_bad_bytes) = decode(&body, declared.as_ref());
        let subtype = declared.as_ref().map_or("", |mime| mime.suffix().unwrap_or(mime.subtype()).as_str());
        let content = Content::of(&text, subtype, expected.envelope);
        let answer = Answer { status, text: &text, content, expected, masker };
        if let Some(fault) = wrong_slash {
            let error = format!("The backend did not take the request (HTTP {status}): the spec's path {fault}.");
            return Err(answer.failure(FailureKind::Refused, error, "Ask a person to correct `http` in the spec."));
        }
        if status.is_redirection() && status != StatusCode::NOT_MODIFIED {
            let location = headers.get(LOCATION).and_then(|value| value.to_str().ok()).unwrap_or("nowhere");
            let location = one_line(&masker().text(location.split('?').next().unwrap_or_default()));
            let error = format!("The backend redirected the request to {location}, which was not followed.");
            return Err(answer.failure(FailureKind::Unclear, error, "If the target has moved, use its new name."));
        }
        let reply = Reply { data: answer.data()?, url, headers, attachment: None, is_queued, has_bad_bytes };
        match expected.failure.and_then(|test| hidden_failure::find(test, &reply)) {
            Some((kind, error)) if kind == FailureKind::Refused => {
                Err(answer.failure(kind, one_line(&masker().text(&error)), advice(StatusCode::BAD_REQUEST)))
            }
            Some((kind, error)) => Err(answer.failure(kind, one_line(&masker().text(&error)), hidden_failure::FIX)),
            None => Ok(reply),
        }
    }
}

/// A response whose body is text.
struct Answer<'a> {
    status: StatusCode,
    text: &'a str,
    content: Content<'a>,
    expected: Expected,
    masker: &'a dyn Fn() -> Masker,
}

impl Answer<'_> {
    fn data(&self) -> Result<String, Failure> {
        let Self { status, text, content, expected, .. } = *self;
        let unclear = |error: String, fix| Err(self.failure(FailureKind::Unclear, error, fix));
        if status.is_client_error() || status.is_server_error() {
            let is_refusal = status.is_client_error() && !GAVE_UP_WAITING.contains(&status.as_u16());
            let kind = if is_refusal { self.kind_of_refusal() } else { FailureKind::Unclear };
            let error = format!("HTTP {status}: {}", self.said());
            let is_foreign_404 = status == StatusCode::NOT_FOUND && matches!(content, Content::Html);
            let fix = if is_foreign_404 { CHECK_THE_SPEC } else { advice(status) };
            return Err(self.failure(kind, error.trim_end_matches(": ").into(), fix));
        }
        let is_state = expected.purpose == Purpose::State;
        let lacks_the_state = status == StatusCode::NOT_MODIFIED
            || status == StatusCode::PARTIAL_CONTENT && matches!(content, Content::Text)
            || matches!(content, Content::Empty)
                && status != StatusCode::NO_CONTENT
                && expected.is_json()
                && !expected.may_be_empty;
        match content {
            _ if is_state && lacks_the_state => {
                unclear(format!("HTTP {status} came without the whole record."), CHECK_THE_SPEC)
            }
            Content::Enveloped { succeeded: false, code, .. } => {
                let error = Some(self.said()).filter(|said| !said.is_empty());
                let error = error.unwrap_or_else(|| format!("The backend answered with code {}.", one_line(code)));
                Err(self.failure(self.kind_of_refusal(), error, advice(StatusCode::BAD_REQUEST)))
            }
            Content::Enveloped { data: Some(data), .. } => Ok(data.into()),
            Content::Enveloped { data: None, .. } => match self.stray_members() {
                Some(error) => unclear(error, "Ask a person to check `envelope.data` in the spec."),
                None => Ok("null".into()),
            },
            Content::Empty => Ok("null".into()),
            Content::Json if expected.envelope.is_none() => Ok(text.trim().into()),
            Content::Html if expected.is_json() || expected.is_strict() && text.contains('<') => {
                let error = "The backend sent an HTML page where JSON was due: likely a login page, a proxy or a wrong base URL.";
                unclear(error.into(), CHECK_THE_WAY)
            }
            Content::Json | Content::BrokenJson if expected.is_json() => self.not_as_described(),
            Content::BrokenJson if is_state => self.not_as_described(),
            Content::BrokenJson if !expected.text && is_broken_for_certain(text) => {
                unclear(format!("The reply says that it is JSON, but it is not: {}", self.said()), "Try again later.")
            }
            Content::Text if expected.envelope.is_some() && expected.is_strict() => self.not_as_described(),
            _ => Ok(json::to_text(text)),
        }
    }

    fn not_as_described(&self) -> Result<String, Failure> {
        let error = format!("The reply is not the JSON that the spec describes: {}", self.said());
        Err(self.failure(FailureKind::Unclear, error, CHECK_THE_SPEC))
    }

    /// A 5xx code in the envelope, like HTTP 5xx, may come after the write was committed, so it is not a certain
    /// refusal.
    fn kind_of_refusal(&self) -> FailureKind {
        let (Content::Enveloped { code, .. }, Some(envelope)) = (self.content, self.expected.envelope) else {
            return FailureKind::Refused;
        };
        let code = json::scalar(code).unwrap_or_default();
        let is_server_error = matches!(code.parse(), Ok(500..=599)) && !envelope.refused.contains(&code.as_str());
        if is_server_error && self.expected.purpose == Purpose::Write {
            FailureKind::Unclear
        } else {
            FailureKind::Refused
        }
    }

    /// The error for a read whose envelope lacks its data and holds something else, which may be the data.
    fn stray_members(&self) -> Option<String> {
        let is_read = matches!(self.expected.purpose, Purpose::Read | Purpose::State);
        let Envelope { code, data, message, .. } = self.expected.envelope.filter(|_| is_read)?;
        let is_expected = |path: &[&str]| {
            let is_usual = matches!(path, [name] if ENVELOPE_MEMBERS.contains(&&*name.to_lowercase().replace('_', "")));
            is_usual || data.starts_with(path)
        };
        let mut strays = Vec::new();
        for depth in 0..data.len() {
            json::each_member(json::text_at(self.text, &data[..depth]).unwrap_or_default(), |key, value| {
                let path = [&data[..depth], &[key]].concat();
                let holds_the_code = code.starts_with(&path) || message.is_some_and(|it| it.starts_with(&path));
                if value != "null" && !is_expected(&path) && !holds_the_code && strays.len() < 10 {
                    strays.push(path.join("."));
                }
            });
        }
        let names = one_line(&(self.masker)().text(&strays.join(", ")));
        (!strays.is_empty()).then(|| format!("The reply has no `{}`, but it has {names}.", data.join(".")))
    }

    fn said(&self) -> String {
        one_line(&(self.masker)().text(&self.content.message(self.text)))
    }

    fn failure(&self, kind: FailureKind, error: String, fix: &str) -> Failure {
        let is_own = match self.content {
            Content::Enveloped { .. } => true,
            Content::Empty => self.expected.envelope.is_none() || self.expected.may_be_empty,
            Content::Json => self.expected.envelope.is_none(),
            Content::Text | Content::BrokenJson => !self.expected.is_json(),
            Content::Html => false,
        };
        Failure {
            is_out_of_reach: false,
            status: Some(self.status.as_u16()),
            code: if let Content::Enveloped { code, .. } = self.content { Some(code.into()) } else { None },
            is_own,
            is_page: matches!(self.content, Content::Html),
            ..Failure::new(kind, error, fix)
        }
    }
}

fn advice(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 => "The backend does not accept this account's credentials. Tell the user; a repeat will not help.",
        403 => "The backend does not let this account do that. Tell the user; a repeat will not help.",
        404 | 410 => "Check the id, for example with a list tool.",
        429 | 500.. => "The backend is in trouble or busy. Try again later.",
        _ => "Correct what the backend names, or tell the user. Do not simply repeat the call.",
    }
}

/// What expressions see as `replyHeaders`.
pub fn headers_as_value(headers: &HeaderMap) -> Value {
    let names = headers.keys().filter(|name| **name != SET_COOKIE);
    let text = |name| Vec::from_iter(headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes())));
    names.map(|name| (name.as_str(), text(name).join(", "))).collect()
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
