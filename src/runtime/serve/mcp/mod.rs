//! MCP, in both eras of the protocol.

pub mod cancellation;
pub mod direct;
pub mod elicit;
mod lines;
mod long_integers;
pub mod parse;
mod progress;
mod shortcut;
mod stdio;

use std::sync::Arc;

use anyhow::Result;
use axum::http::request::Parts;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject,
    JsonRpcResponse, ListToolsResult, PaginatedRequestParams, ProgressToken, RequestMetaObject, ResourceContents,
    ServerCapabilities, ServerConfig, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::lines::Lines;
use self::progress::Reporter;
use super::metrics::Metrics;
use super::server::{Finished, Response, Server};
use super::traces;
use crate::call::{Caller, Origin};
use crate::value::outcome::{Attachment, Outcome, Violation};
use crate::value::text::one_line;

/// The list is fixed for the life of the process. A client that outlives it should ask again before long.
const LIST_LIFE_MS: u64 = 300_000;

pub async fn serve_stdio(server: &Arc<Server>, max_request_bytes: usize) -> Result<()> {
    super::stop_on_signal(server)?;
    serve(server.clone(), stdio::input()?, stdio::output()?, max_request_bytes).await
}

/// Serves one client until it hangs up or the server stops.
pub async fn serve(
    server: Arc<Server>,
    input: Box<dyn AsyncRead + Send + Unpin>,
    output: Box<dyn AsyncWrite + Send + Unpin>,
    max_request_bytes: usize,
) -> Result<()> {
    let hung_up = CancellationToken::new();
    let handler = Handler {
        caller: server.pipeline.local_caller(),
        server: server.clone(),
        hung_up: Some(hung_up.clone()),
        metrics: None,
    };
    let (transport, written) = Lines::new(input, output, max_request_bytes, handler.clone(), hung_up);
    match handler.serve(transport).await {
        Ok(service) => drop(service.waiting().await?),
        // Clients start a server just to see that it starts.
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
            anyhow::bail!("the client's first message was not a request")
        }
        Err(error) => return Err(error.into()),
    }
    written.await;
    Ok(())
}

#[derive(Clone)]
pub struct Handler {
    pub server: Arc<Server>,
    pub caller: Arc<Caller>,
    /// Over stdio. Over HTTP each request brings its own.
    pub hung_up: Option<CancellationToken>,
    pub metrics: Option<Arc<Metrics>>,
}

impl Handler {
    pub async fn call(&self, name: &str, arguments: Value, origin: &(dyn Fn() -> Origin + Sync)) -> Response {
        let timing = self.metrics.as_ref().map(|metrics| metrics.start(&self.server.catalog, &self.caller, name));
        let response = self.server.call(&self.caller, name, arguments, origin).await;
        if let Some(timing) = timing {
            timing.end(&response);
        }
        response
    }

    /// `None` unless the client asks for progress, and the tool has any to report.
    pub fn progress_token(&self, name: &str, meta: &RequestMetaObject) -> Option<ProgressToken> {
        self.server.catalog.reports_progress(name).then(|| meta.get_progress_token()).flatten()
    }

    /// Once it fires, no answer to a question can come. `None` if the client cannot be sent a request at all.
    fn hung_up(&self, context: &RequestContext<RoleServer>) -> Option<CancellationToken> {
        let of_request = || context.extensions.get::<Parts>()?.extensions.get::<Option<CancellationToken>>()?.clone();
        self.hung_up.clone().or_else(of_request)
    }

    /// The same, in MCP's terms.
    pub async fn answer(
        &self,
        name: &str,
        mut arguments: Option<JsonObject>,
        origin: &(dyn Fn() -> Origin + Sync),
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(arguments) = &mut arguments {
            let rounded = long_integers::rounded(arguments);
            if !rounded.is_empty() {
                return Ok(result(self.refuse(name, rounded)).into());
            }
            long_integers::unquote_for_mounted(&self.server, &self.caller, name, arguments).await;
        }
        match self.call(name, arguments.into(), origin).await {
            Response::Finished(finished) => Ok(result(finished).into()),
            Response::Ask { handle, question } => Ok(elicit::input_required(handle, &question).into()),
            Response::UnknownTool { nearest } => Err(ErrorData::invalid_params(unknown_tool(name, nearest), None)),
        }
    }

    /// For arguments that are not what the model wrote, and so make no call.
    fn refuse(&self, name: &str, violations: Vec<Violation>) -> Finished {
        let finished = self.server.pipeline.config.budget.fit(Outcome::from(violations));
        if let Some(metrics) = &self.metrics {
            metrics.start(&self.server.catalog, &self.caller, name).end(&Response::Finished(finished.clone()));
        }
        finished
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new(self.server.pipeline.api.name, env!("CARGO_PKG_VERSION"));
        info.instructions = self.server.pipeline.api.instructions.map(Into::into);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = Box::pin(self.server.catalog.definitions(&self.server.pipeline, &self.caller)).await;
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(LIST_LIFE_MS).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.take();
        let reporter = self.progress_token(&request.name, &context.meta).map(Reporter::new);
        let origin = || {
            let channel = elicit::channel(self, context.client_capabilities(), || match context.protocol_version() {
                Some(version) if !version.has_initialize() => Some(elicit::round_trip(&request)),
                _ => self.hung_up(&context).map(|hung_up| elicit::direct(&context, hung_up)),
            });
            let client = context.client_info().map(client_name).unwrap_or_default();
            let progress = reporter.as_ref().map(Reporter::sender);
            Origin { progress, ..Origin::new(client, channel, cancellation::of(&context)) }
        };
        let headers = context.extensions.get::<Parts>().map(|head| &head.headers);
        let span = traces::of_call(&self.server, &request.name, headers, Some(&context.meta));
        traces::note_request(&span, &context.id, context.protocol_version().as_ref().map(|it| it.as_str()));
        let answer = self.answer(&request.name, arguments, &origin).instrument(span);
        match &reporter {
            Some(reporter) => Box::pin(reporter.during(answer, &context.peer)).await,
            None => answer.await,
        }
    }
}

/// Into a buffer of about the right size, so that a long result is not copied each time the buffer grows.
pub fn to_bytes(message: &ServerJsonRpcMessage) -> Vec<u8> {
    let text = match message {
        ServerJsonRpcMessage::Response(JsonRpcResponse { result: ServerResult::CallToolResult(result), .. }) => {
            result.content.first().and_then(ContentBlock::as_text).map_or(0, |block| block.text.len())
        }
        _ => 0,
    };
    let mut bytes = Vec::with_capacity(256 + text + text / 4);
    serde_json::to_writer(&mut bytes, message).expect("every key is a string");
    bytes
}

pub fn client_name(client: Implementation) -> String {
    format!("{} {}", client.name, client.version)
}

pub fn unknown_tool(name: &str, nearest: Option<String>) -> String {
    format!(
        "There is no tool {}.{}",
        one_line(name),
        nearest.map(|near| format!(" Did you mean {near}?")).unwrap_or_default()
    )
}

fn result(Finished { status, text, attachments, .. }: Finished) -> CallToolResult {
    let block = |Attachment { media_type, base64 }| match media_type.split('/').next() {
        Some("image") => ContentBlock::image(base64, media_type),
        Some("audio") => ContentBlock::audio(base64, media_type),
        _ => ContentBlock::resource(ResourceContents::blob(base64, "toolspec:reply").with_mime_type(media_type)),
    };
    let content = std::iter::once(ContentBlock::text(text)).chain(attachments.into_iter().map(block)).collect();
    if status.is_error() { CallToolResult::error(content) } else { CallToolResult::success(content) }
}
