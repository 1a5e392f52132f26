//! `serve --http`: MCP, REST and what an operator needs, for callers with a key or a token.

mod bearer;
mod keys;
mod mcp;
mod members;
pub mod nested;
mod openapi;
mod rest;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, USER_AGENT};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use clap::Args;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use self::bearer::{Known, METADATA_PATH, Resource};
use self::members::{Member, Members};
use super::mcp::Handler;
use super::metrics::{Health, Metrics};
use super::options::{self, positive, seconds};
use super::server::Server;
use super::web::{self, Listener, Refusal};
use crate::backend::settings::Environment;

/// Once the writes are done, reads and slow clients get this long before the process ends.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

#[derive(Args, Clone)]
#[group(id = "over-http")]
pub struct Options {
    /// Serve over HTTP at this address. Callers need a key (TOOLSPEC_KEYS=NAME=SECRET,… or --keys-file), or a token
    #[arg(long, global = true, env = "TOOLSPEC_HTTP", value_name = "ADDR")]
    http: Option<String>,
    /// Keys and groups as JSON, each with its rights. It is read again when it changes
    #[arg(long, global = true, env = "TOOLSPEC_KEYS_FILE", value_name = "FILE")]
    pub keys_file: Option<PathBuf>,
    /// MCP sessions for each caller
    #[arg(long, global = true, env = "TOOLSPEC_MAX_SESSIONS", value_name = "N", value_parser = positive, default_value = "128")]
    max_sessions: usize,
    /// An MCP session ends after this long without a request or an open stream
    #[arg(long, global = true, env = "TOOLSPEC_SESSION_IDLE", value_name = "SECONDS", value_parser = seconds, default_value = "3600")]
    session_idle: Duration,
    /// A caller's own login at the backend is dropped after this long without use
    #[arg(long, global = true, env = "TOOLSPEC_LOGIN_IDLE", value_name = "SECONDS", value_parser = seconds, default_value = "900")]
    login_idle: Duration,
}

impl Options {
    pub fn address(&self) -> Option<&str> {
        self.http.as_deref().filter(|address| !address.is_empty())
    }
}

struct App {
    server: Arc<Server>,
    members: Arc<Members>,
    resource: Option<Resource>,
    metrics: Arc<Metrics>,
    max_request_bytes: usize,
    receive_timeout: Duration,
}

/// Whoever serves these must check Host and Origin first.
fn routes(server: &Arc<Server>, options: &options::Options, environment: Environment) -> Result<Router> {
    let metrics = Arc::new(Metrics::default());
    let members = Members::load(server, &metrics, &options.http, environment(keys::VARIABLE).unwrap_or_default())?;
    let (resource, (keys, groups)) = (Resource::new(options)?, members.count());
    let mut routes = Router::new();
    if resource.is_some() {
        // Its settings are checked now, and not at the first call.
        server.pipeline.accounts.of_person("")?;
        if groups == 0 {
            tracing::warn!("every token gets 403, until the keys file (--keys-file) has `groups`");
        }
        routes = routes.route(METADATA_PATH, get(bearer::metadata));
        routes = routes.route(&format!("{METADATA_PATH}/mcp"), get(bearer::metadata));
    }
    ensure!(
        keys > 0 || resource.is_some(),
        "serving over HTTP needs at least one key. Set {}=NAME=SECRET, with a secret from `openssl rand -hex 24`, or give --keys-file or --oidc-issuer",
        keys::VARIABLE
    );
    let app = App {
        server: server.clone(),
        members,
        resource,
        metrics,
        max_request_bytes: options.limits.max_request_bytes,
        receive_timeout: options.web.receive_timeout,
    };
    let routes = routes
        .route("/mcp", any(mcp::handle))
        .route("/tools/{toolspec_tool}", post(rest::call))
        .route("/openapi.json", get(openapi::describe))
        .route("/metrics", get(scrape))
        // Not the store's health nor the backend's: taking a replica out for those would stop its reads too.
        .route("/healthz", get(async || web::json(StatusCode::OK, r#"{"status":"ok"}"#)))
        .with_state(Arc::new(app));
    Ok(routes)
}

pub async fn serve(server: &Arc<Server>, address: &str, options: &options::Options) -> Result<()> {
    let routes = routes(server, options, &|name| std::env::var(name).ok())?
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "MCP is at /mcp, and REST at POST /tools/NAME."));
    super::stop_on_signal(server)?;
    let listener = Listener::bind(address, &options.web).await?;
    tracing::info!(url = format!("http://{}", listener.address()?), store = %server.pipeline.store.location(), "listening");
    let connections = listener.serve(routes, &server.pipeline.stopping).await;
    tracing::info!("stopping");
    server.pipeline.idle().await;
    let _ = tokio::time::timeout(LAST_ANSWERS, connections.wait()).await;
    Ok(())
}

async fn scrape(State(app): State<Arc<App>>, _: Known) -> Response {
    let store = &app.server.pipeline.store;
    let waiting = store.count_unanswered().await.inspect_err(|error| tracing::warn!("{error}")).ok();
    let is_up = waiting.is_some() && store.probe().await.inspect_err(|error| tracing::warn!("{error}")).is_ok();
    let (logins, are_keys_current) = app.members.health();
    let health = Health { is_store_up: is_up, waiting, logins, are_keys_current };
    ([(CONTENT_TYPE, Metrics::CONTENT_TYPE)], app.metrics.render(&health)).into_response()
}

impl App {
    async fn receive(&self, body: Body) -> Result<Bytes, Refusal> {
        let limit = self.max_request_bytes;
        let too_large = || {
            let error = format!("The request is over the limit of {limit} bytes (--max-request-bytes).");
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error)
        };
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        match tokio::time::timeout(self.receive_timeout, Limited::new(body, limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "The request's body broke off.")),
            Err(_) => {
                let error = "The request's body did not come in time (--receive-timeout).";
                Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, error))
            }
        }
    }
}

impl Member {
    /// The last step of a call's answer.
    async fn send(&self, response: Response) -> Response {
        let Handler { server, caller, .. } = &self.handler;
        if server.pipeline.throttle.is_busy() {
            // Answers that are ready together leave together. Work between two sends runs on cold caches.
            tokio::task::yield_now().await;
        }
        // Beyond its share of the calls, a caller keeps no connection that another could use.
        if server.pipeline.throttle.has_room_for(caller) { response } else { web::closing(response) }
    }
}

/// Names a client that has no other way to say what it is.
fn user_agent(headers: &HeaderMap) -> String {
    headers.get(USER_AGENT).map(|agent| String::from_utf8_lossy(agent.as_bytes()).into()).unwrap_or_default()
}
