//! What the HTTP server and the console share: bounded connections, and the check of Host and Origin.

mod listener;
mod site;

use std::time::Duration;

use anyhow::{Result, ensure};
use axum::body::Body;
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use clap::Args;

pub use self::listener::Listener;
pub use self::site::Site;
use super::options::{given, positive, seconds};
use crate::backend::checked_url;

#[derive(Args)]
#[group(id = "web")]
pub struct Options {
    /// The address at which people reach this server, or this console
    #[arg(long, global = true, env = "TOOLSPEC_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// The names that this server is reached by, besides localhost and its addresses
    #[arg(long, global = true, env = "TOOLSPEC_ALLOWED_HOSTS", value_name = "NAMES", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,
    /// The origins that may call, besides the server's own
    #[arg(long, global = true, env = "TOOLSPEC_ALLOWED_ORIGINS", value_name = "ORIGINS", value_delimiter = ',')]
    pub allowed_origins: Vec<String>,
    /// Connections at one time
    #[arg(long, global = true, env = "TOOLSPEC_MAX_CONNECTIONS", value_name = "N", value_parser = positive, default_value = "512")]
    pub max_connections: usize,
    /// For a request's headers, then for its body. A connection that is idle, or does not read, is closed after as long
    #[arg(long, global = true, env = "TOOLSPEC_RECEIVE_TIMEOUT", value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    pub receive_timeout: Duration,
}

impl Options {
    /// Without a slash at its end.
    pub fn public_url(&self, allow_http: bool) -> Result<Option<String>> {
        let Some(text) = given(&self.public_url) else { return Ok(None) };
        let url = checked_url(text, "--public-url", allow_http)?;
        ensure!(url.query().is_none() && url.fragment().is_none(), "the URL in --public-url must hold no ? or #");
        Ok(Some(url.as_str().trim_end_matches('/').into()))
    }
}

/// A request that goes no further than HTTP.
pub struct Refusal {
    status: StatusCode,
    error: String,
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into() }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = closing(json(self.status, serde_json::json!({ "error": self.error }).to_string()));
        if self.status == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        response
    }
}

pub fn json(status: StatusCode, text: impl Into<Body>) -> Response {
    let mut response = Response::new(text.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Ends the connection after this response, so that a client who was turned away holds no place.
pub fn closing(mut response: Response) -> Response {
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}
