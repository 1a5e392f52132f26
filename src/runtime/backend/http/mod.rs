//! One HTTP exchange, bounded in time and size. It follows no redirect and repeats nothing.

mod connect;
mod pool;

use std::io::Read;
use std::time::Duration;

use axum::http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, RANGE};
use axum::http::{self, HeaderMap, HeaderValue, Method};
use flate2::bufread::GzDecoder;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body as _, Incoming};
use url::Url;

use self::connect::Connector;
use self::pool::{Error, Pool};
use super::bulk::Reservation;
use super::content::GZIP_START;
use super::failure::{Failure, FailureKind};
use super::reply::Response;
use super::request::Body;
use super::signer::Signer;
use super::tls::{self, Tls};
use crate::value::outcome::RETRY_AFTER_SECONDS;

/// A compressed reply is unpacked in steps of this size, each within the limits.
const UNPACKED_AT_ONCE: u64 = 256 * 1024;

pub struct Http {
    pub timeout: Duration,
    pub max_reply_bytes: usize,
    pool: Pool,
}

/// A failure of the connection, as opposed to an HTTP error status.
pub(super) struct Broken {
    pub failure: Failure,
    /// Whether an immediate retry might succeed.
    pub passing: bool,
    /// What went wrong, in words that fit any service.
    cause: String,
}

impl Http {
    pub fn new(timeout: Duration, max_reply_bytes: usize, tls: Tls) -> Self {
        // Shorter than the call's own time-out, so that "never connected" can be told apart from "never answered".
        let connect_timeout = (timeout * 9 / 10).min(Duration::from_secs(10));
        Self { timeout, max_reply_bytes, pool: Pool::new(Connector::new(tls), connect_timeout) }
    }

    /// `own_timeout` is the tool's, if it has one.
    pub(super) async fn exchange(
        &self,
        method: &str,
        mut url: Url,
        mut headers: HeaderMap,
        body: &Body,
        signer: Option<&Signer>,
        own_timeout: Option<Duration>,
    ) -> Result<Response, Broken> {
        let unsent = |why: &str, fix| lasting(FailureKind::Unsent, why.into(), fix, why.into());
        let content = body.attach(&mut headers, method).map_err(|why| unsent(why, "Check the arguments."))?;
        if let Some(signer) = signer {
            let fix = "Ask a person to check that function, and the server's log.";
            signer.sign(method, &mut url, &mut headers, &content).map_err(|why| unsent(why, fix))?;
        }
        // A part of a compressed body could not be unpacked.
        if !headers.contains_key(RANGE) {
            headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
        }
        let mut request = http::Request::new(Full::new(content));
        *request.method_mut() = Method::from_bytes(method.as_bytes()).expect("the compiler checks methods");
        *request.headers_mut() = headers;
        let (timeout, source) = own_timeout.map_or((self.timeout, "--timeout"), |own| (own, "the tool's `timeout`"));
        let exchange = async {
            let (response, connection) = self.pool.send(&url, request).await.map_err(|it| describe(it, &url))?;
            let (mut head, body) = response.into_parts();
            let mut download = Download { http: self, url: &url, patience: timeout / 2, room: Reservation::default() };
            let mut body = download.receive(body).await?;
            self.pool.give_back(connection);
            if head.headers.get(CONTENT_ENCODING).is_some_and(|coding| coding == "gzip") && !body.is_empty() {
                body = Box::pin(download.unpack(&body)).await?;
                head.headers.remove(CONTENT_ENCODING);
                head.headers.remove(CONTENT_LENGTH);
            }
            download.room.keep();
            Ok(Response { url, status: head.status, headers: head.headers, body })
        };
        let Ok(result) = tokio::time::timeout(timeout, exchange).await else {
            let error = format!("The backend did not answer within {timeout:?} ({source}).");
            return Err(lasting(FailureKind::Unclear, error, "Try again later.", format!("{timeout:?} have passed")));
        };
        result
    }

    /// Sends a request to a service other than the backend, such as a sign-in provider. The error never quotes the URL,
    /// which may be a secret.
    pub async fn send(&self, request: http::Request<Vec<u8>>) -> anyhow::Result<http::Response<Vec<u8>>> {
        let (head, content) = request.into_parts();
        let url = Url::parse(&head.uri.to_string())?;
        let mut headers = head.headers;
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let body = match headers.remove(CONTENT_TYPE) {
            Some(media_type) => Body::Bytes { media_type: media_type.to_str()?.into(), content: content.into() },
            None => Body::None,
        };
        let origin = url.origin().ascii_serialization();
        let reply = self.exchange(head.method.as_str(), url, headers, &body, None, None).await;
        let reply = reply.map_err(|broken| anyhow::anyhow!("{origin} gave no answer: {}", broken.cause))?;
        let mut response = http::Response::new(reply.body);
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
        Ok(response)
    }
}

/// The body of one reply, as it grows.
struct Download<'a> {
    http: &'a Http,
    url: &'a Url,
    /// How long a large reply may wait for room. Meanwhile the backend is not read from.
    patience: Duration,
    room: Reservation,
}

impl Download<'_> {
    async fn receive(&mut self, mut incoming: Incoming) -> Result<Vec<u8>, Broken> {
        let announced = incoming.size_hint().exact().map(|length| length.try_into().unwrap_or(usize::MAX));
        let mut body = Vec::new();
        while let Some(frame) = incoming.frame().await {
            let frame = frame.map_err(|error| describe(Error::Broke(error.into()), self.url))?;
            let Some(chunk) = frame.data_ref() else { continue };
            let least = announced.unwrap_or(body.len() + chunk.len());
            self.allow(least).await?;
            body.reserve(least - body.len());
            body.extend_from_slice(chunk);
        }
        Ok(body)
    }

    /// A body may have several members, and padding after the last.
    async fn unpack(&mut self, packed: &[u8]) -> Result<Vec<u8>, Broken> {
        let (mut decoder, mut body) = (GzDecoder::new(packed), Vec::new());
        loop {
            let step = (&mut decoder).take(UNPACKED_AT_ONCE).read_to_end(&mut body);
            match (step.map_err(not_gzip)?, *decoder.get_ref()) {
                (0, rest) if rest.starts_with(&GZIP_START) => decoder = GzDecoder::new(rest),
                (0, _) => return Ok(body),
                _ => self.allow(body.len()).await?,
            }
        }
    }

    async fn allow(&mut self, bytes: usize) -> Result<(), Broken> {
        let limit = self.http.max_reply_bytes;
        if bytes > limit {
            let error = format!("The reply is over the limit of {limit} bytes (--max-reply-bytes).");
            let fix = "Ask for less: a filter, or a smaller page.";
            return Err(lasting(FailureKind::Unclear, error, fix, "its reply is too large".into()));
        }
        self.room.cover(bytes, self.patience).await.map_err(no_room)
    }
}

fn lasting(kind: FailureKind, error: String, fix: &str, cause: String) -> Broken {
    Broken { failure: Failure::new(kind, error, fix), passing: false, cause }
}

fn not_gzip(error: std::io::Error) -> Broken {
    let cause = format!("it says that it is compressed with gzip, but cannot be unpacked ({error})");
    lasting(FailureKind::Unclear, format!("The reply cannot be read: {cause}."), "Tell the user.", cause)
}

fn no_room(error: String) -> Broken {
    let fix = format!("Wait {RETRY_AFTER_SECONDS} s before you call again, or ask for less.");
    let mut broken = lasting(FailureKind::Unclear, error, &fix, "this server has no room for its reply".into());
    broken.failure.retry_after = Some(RETRY_AFTER_SECONDS);
    broken
}

/// It names only the origin, since the rest of a URL may contain an API key.
fn describe(error: Error, url: &Url) -> Broken {
    let (cause, tls_advice) = match &error {
        Error::Unsent(error) | Error::Broke(error) => (error.root_cause().to_string(), tls::advice(error.as_ref())),
        Error::Unanswered(timeout) => (format!("no connection came about within {timeout:?}"), None),
    };
    let origin = url.origin().ascii_serialization();
    let failure = if let Error::Broke(_) = error {
        let fix = tls_advice.unwrap_or("Try again later.");
        Failure::new(FailureKind::Unclear, format!("The connection to {origin} broke: {cause}."), fix)
    } else {
        let fix = tls_advice.unwrap_or("Ask a person to check that the backend is up and that the base URL is right.");
        let error = format!("Could not reach the backend at {origin}: {cause}.");
        Failure { is_out_of_reach: true, ..Failure::new(FailureKind::Unsent, error, fix) }
    };
    Broken { failure, passing: !matches!(error, Error::Unanswered(_)) && tls_advice.is_none(), cause }
}
