//! One HTTP exchange, bounded in time and size. It follows no redirect and repeats nothing.

use std::sync::OnceLock;
use std::time::Duration;

use axum::http;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, RequestBuilder};
use url::Url;

use super::address::is_loopback;
use super::bulk::{RETRY_AFTER_SECONDS, Reservation};
use super::failure::{Failure, FailureKind};
use super::reply::Response;
use super::request::Body;
use super::signer::Signer;
use super::tls::{self, Tls, choose_tls};
use crate::value::text::with_causes;

pub struct Http {
    pub timeout: Duration,
    pub max_reply_bytes: usize,
    tls: Tls,
    /// One client for each combination of loopback or not, and HTTPS or not. Each is built on first use, because
    /// loading the system's certificates takes longer than all the rest of start-up.
    clients: [[OnceLock<Result<Client, String>>; 2]; 2],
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
        Self { timeout, max_reply_bytes, tls, clients: Default::default() }
    }

    /// `own_timeout` is the tool's, if it has one.
    pub(super) async fn exchange(
        &self,
        method: &str,
        url: &Url,
        headers: HeaderMap,
        body: &Body,
        signer: Option<&Signer>,
        own_timeout: Option<Duration>,
    ) -> Result<Response, Broken> {
        let client = self
            .client(url)
            .map_err(|error| lasting(FailureKind::Unsent, error.clone(), "Tell the user.", error.clone()))?;
        let verb = Method::from_bytes(method.as_bytes()).expect("the compiler checks methods");
        let request = body.attach(client.request(verb, url.clone()).headers(headers), method);
        let mut request = request.and_then(RequestBuilder::build).map_err(|error| describe(error, url))?;
        if let Some(signer) = signer {
            let fix = "Ask a person to check that function, and the server's log.";
            Box::pin(signer.sign(&mut request))
                .await
                .map_err(|why| lasting(FailureKind::Unsent, why.into(), fix, why.into()))?;
        }
        let (timeout, source) = own_timeout.map_or((self.timeout, "--timeout"), |own| (own, "the tool's `timeout`"));
        let exchange = async {
            let response = client.execute(request).await.map_err(|error| describe(error, url))?;
            self.download(response, url, timeout / 2).await
        };
        let Ok(result) = tokio::time::timeout(timeout, exchange).await else {
            let error = format!("The backend did not answer within {timeout:?} ({source}).");
            return Err(lasting(FailureKind::Unclear, error, "Try again later.", format!("{timeout:?} have passed")));
        };
        result
    }

    /// `patience` is how long a large reply may wait for room. Meanwhile the backend is not read from.
    async fn download(
        &self,
        mut response: reqwest::Response,
        url: &Url,
        patience: Duration,
    ) -> Result<Response, Broken> {
        let announced = response.content_length().map(|length| length.try_into().unwrap_or(usize::MAX));
        let (mut body, mut reservation) = (Vec::new(), Reservation::default());
        while let Some(chunk) = response.chunk().await.map_err(|error| describe(error, url))? {
            let least = announced.unwrap_or(body.len() + chunk.len());
            if least > self.max_reply_bytes {
                let error =
                    format!("The reply is over the limit of {} bytes (--max-reply-bytes).", self.max_reply_bytes);
                let fix = "Ask for less: a filter, or a smaller page.";
                return Err(lasting(FailureKind::Unclear, error, fix, "its reply is too large".into()));
            }
            reservation.cover(least, patience).await.map_err(no_room)?;
            body.reserve(least - body.len());
            body.extend_from_slice(&chunk);
        }
        reservation.keep();
        let headers = std::mem::take(response.headers_mut());
        Ok(Response { url: url.clone(), status: response.status(), headers, body })
    }

    /// Sends a request to a service other than the backend, such as a sign-in provider. The error never quotes the URL,
    /// which may be a secret.
    pub async fn send(&self, request: http::Request<Vec<u8>>) -> anyhow::Result<http::Response<Vec<u8>>> {
        let (head, content) = request.into_parts();
        let url = Url::parse(&head.uri.to_string())?;
        let mut headers = head.headers;
        let body = match headers.remove(CONTENT_TYPE) {
            Some(media_type) => Body::Bytes { media_type: media_type.to_str()?.into(), content: content.into() },
            None => Body::None,
        };
        let reply = self.exchange(head.method.as_str(), &url, headers, &body, None, None).await.map_err(|broken| {
            anyhow::anyhow!("{} gave no answer: {}", url.origin().ascii_serialization(), broken.cause)
        })?;
        let mut response = http::Response::new(reply.body);
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
        Ok(response)
    }

    fn client(&self, url: &Url) -> Result<&Client, &String> {
        let (loopback, tls) = (is_loopback(url), url.scheme() == "https");
        let build = || {
            choose_tls();
            let mut builder = Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .referer(false)
                // Shorter than the call's own time-out, so that "never connected" can be told apart from "never
                // answered".
                .connect_timeout((self.timeout * 9 / 10).min(Duration::from_secs(10)));
            if loopback {
                builder = builder.no_proxy();
            }
            let builder = match tls {
                true => builder.tls_backend_preconfigured(
                    self.tls.config().map_err(|it| format!("TLS could not start: {it:#}."))?,
                ),
                false => builder.tls_certs_only([]),
            };
            builder.build().map_err(|error| format!("The HTTP client could not start: {}.", with_causes(&error)))
        };
        self.clients[usize::from(loopback)][usize::from(tls)].get_or_init(build).as_ref()
    }
}

fn lasting(kind: FailureKind, error: String, fix: &str, cause: String) -> Broken {
    Broken { failure: Failure::new(kind, error, fix), passing: false, cause }
}

fn no_room(error: String) -> Broken {
    let fix = format!("Wait {RETRY_AFTER_SECONDS} s before you call again, or ask for less.");
    let mut broken = lasting(FailureKind::Unclear, error, &fix, "this server has no room for its reply".into());
    broken.failure.retry_after = Some(RETRY_AFTER_SECONDS);
    broken
}

fn describe(error: reqwest::Error, url: &Url) -> Broken {
    // The URL may contain an API key.
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    let (cause, origin) = (root.map(ToString::to_string).unwrap_or_default(), url.origin().ascii_serialization());
    let tls_advice = tls::advice(&error);
    let failure = if error.is_connect() || error.is_builder() {
        let fix = tls_advice.unwrap_or("Ask a person to check that the backend is up and that the base URL is right.");
        let error = format!("Could not reach the backend at {origin}: {cause}.");
        Failure { is_out_of_reach: true, ..Failure::new(FailureKind::Unsent, error, fix) }
    } else {
        let fix = tls_advice.unwrap_or("Try again later.");
        Failure::new(FailureKind::Unclear, format!("The connection to {origin} broke: {cause}."), fix)
    };
    Broken { failure, passing: !error.is_timeout() && !error.is_builder() && tls_advice.is_none(), cause }
}
