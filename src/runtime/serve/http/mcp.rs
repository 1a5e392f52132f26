//! `/mcp`: Streamable HTTP. Only a client that needs a session in order to be asked a question gets one.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::response::Response;
use futures::StreamExt;
use http_body_util::BodyExt;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcRequest, ProtocolVersion};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Mutex;

use super::{App, Known, Member, Options, user_agent};
use crate::serve::mcp::cancellation::{Cancelled, OpenCalls};
use crate::serve::mcp::direct::DirectCall;
use crate::serve::mcp::{Handler, elicit, parse, to_bytes};
use crate::serve::web::{self, Refusal};
use crate::value::json;

static SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");
/// Each answer in a session is kept this long, for a client whose stream broke and that comes back after 3 s.
const RESUMABLE_FOR: Duration = Duration::from_secs(5);

/// Each caller has its own, so no other can find its sessions or cancel its calls.
pub struct Endpoint {
    stateless: StreamableHttpService<Handler, NeverSessionManager>,
    sessions: Option<Sessions>,
    open_calls: Arc<OpenCalls>,
}

struct Sessions {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    /// Locked from counting the sessions until the new one counts too.
    manager: Mutex<Arc<LocalSessionManager>>,
    limit: usize,
}

impl Endpoint {
    pub fn new(handler: &Handler, options: &Options) -> Self {
        // The listener has checked Host and Origin, and the body's size is checked as it comes in.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX)
            .with_json_response(true);
        let server = &handler.server;
        let may_be_asked = handler.caller.rights.may_confirm
            && !server.pipeline.config.client_confirms
            && !server.pipeline.store.location().is_shared();
        let sessions = may_be_asked.then(|| {
            let mut manager = LocalSessionManager::default();
            manager.session_config.keep_alive = Some(options.session_idle);
            manager.session_config.completed_cache_ttl = RESUMABLE_FOR;
            let (manager, handler) = (Arc::new(manager), handler.clone());
            let service = StreamableHttpService::new(move || Ok(handler.clone()), manager.clone(), config.clone());
            Sessions { service, manager: Mutex::new(manager), limit: options.max_sessions }
        });
        let (handler, config) = (handler.clone(), config.with_legacy_session_mode(false));
        let stateless = StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Self { stateless, sessions, open_calls: Arc::default() }
    }

    pub fn has_sessions(&self) -> bool {
        self.sessions.is_some()
    }
}

pub async fn handle(State(app): State<Arc<App>>, Known(member): Known, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        // A GET's stream would never end by itself.
        let (stopping, response) =
            (app.server.pipeline.stopping.clone(), Box::pin(member.pass_on(head, Bytes::new())).await?);
        return Ok(
            response.map(|body| Body::from_stream(body.into_data_stream().take_until(stopping.cancelled_owned())))
        );
    }
    let body = app.receive(body).await?;
    match parse::message(&body, app.max_request_bytes) {
        Ok(ClientJsonRpcMessage::Request(request)) => member.serve(head, request, body).await,
        Ok(ClientJsonRpcMessage::Notification(message)) if !head.headers.contains_key(&SESSION) => {
            if let ClientNotification::CancelledNotification(cancellation) = &message.notification
                && let Some(id) = &cancellation.params.request_id
            {
                member.mcp.open_calls.cancel(Some(&head), id);
            }
            Box::pin(member.pass_on(head, body)).await
        }
        Ok(_) => Box::pin(member.pass_on(head, body)).await,
        Err(answer) => Ok(web::json(StatusCode::BAD_REQUEST, json::to_text(&answer))),
    }
}

impl Member {
    async fn serve(
        &self,
        mut head: Parts,
        mut message: JsonRpcRequest<ClientRequest>,
        body: Bytes,
    ) -> Result<Response, Refusal> {
        let version = version_of_plain_call(&head.headers, &message.request);
        match (version.and_then(|it| DirectCall::take(&self.handler, &mut message, it)), &self.mcp.sessions) {
            (Some(call), _) => {
                // When the connection drops, so does this future.
                let (open, headers) = (self.mcp.open_calls.open(Some(&head), &call.id), &head.headers);
                let answer = call.answer(&self.handler, Some(headers), || user_agent(headers), &open.cancelled).await;
                Ok(self.send(web::json(StatusCode::OK, to_bytes(&answer))).await)
            }
            (None, Some(sessions)) if wants_questions(&message.request) => Box::pin(sessions.open(head, body)).await,
            // As we understood it, since rmcp's own reading of a call is stricter.
            _ if matches!(message.request, ClientRequest::CallToolRequest(_)) => {
                let open =
                    (!head.headers.contains_key(&SESSION)).then(|| self.mcp.open_calls.open(Some(&head), &message.id));
                if let Some(open) = &open {
                    head.extensions.insert(Cancelled(open.cancelled.clone()));
                }
                // With progress, the response begins while the call still runs.
                Ok(holding(open, Box::pin(self.pass_on(head, json::to_text(&message).into())).await?))
            }
            _ => Box::pin(self.pass_on(head, body)).await,
        }
    }

    async fn pass_on(&self, mut head: Parts, body: Bytes) -> Result<Response, Refusal> {
        let is_in_session = head.headers.contains_key(&SESSION);
        let hung_up = self.handler.server.pipeline.stopping.child_token();
        head.extensions.insert(is_in_session.then(|| hung_up.clone()));
        let (request, listening) = (Request::from_parts(head, Body::from(body)), hung_up.drop_guard());
        Ok(match self.mcp.sessions.as_ref().filter(|_| is_in_session) {
            // A question goes out on the stream of its call. Once that is dropped, nobody waits for the answer.
            Some(sessions) => holding(listening, sessions.service.handle(request).await.map(Body::new)),
            // A 404 is what tells a client to start anew.
            None if is_in_session => return Err(Refusal::new(StatusCode::NOT_FOUND, "There is no such session.")),
            None => self.mcp.stateless.handle(request).await.map(Body::new),
        })
    }
}

impl Sessions {
    async fn open(&self, mut head: Parts, body: Bytes) -> Result<Response, Refusal> {
        let manager = self.manager.lock().await;
        if manager.sessions.read().await.len() >= self.limit {
            let error = format!("This caller has reached the limit of {} sessions (--max-sessions).", self.limit);
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, error));
        }
        // Some clients start anew with the id that they were just told is gone.
        head.headers.remove(&SESSION);
        Ok(self.service.handle(Request::from_parts(head, Body::from(body))).await.map(Body::new))
    }
}

/// Keeps `guard` until the response has ended, or its connection has dropped.
fn holding(guard: impl Send + 'static, response: Response) -> Response {
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &guard;
            frame
        }))
    })
}

fn wants_questions(request: &ClientRequest) -> bool {
    matches!(request, ClientRequest::InitializeRequest(hello) if elicit::has_forms(&hello.params.capabilities))
}

/// For a call outside a session whose headers are plainly in order. Whatever is in doubt is left to rmcp.
fn version_of_plain_call(headers: &HeaderMap, request: &ClientRequest) -> Option<&'static ProtocolVersion> {
    let ClientRequest::CallToolRequest(call) = request else { return None };
    let only = |name: &HeaderName| {
        let mut values = headers.get_all(name).iter();
        values.next().filter(|_| values.next().is_none())?.to_str().ok()
    };
    let accepts = |wanted| only(&ACCEPT).is_some_and(|all| all.split([',', ';']).any(|it| it.trim_ascii() == wanted));
    let is_plain = !headers.contains_key(&SESSION)
        && accepts("application/json")
        && accepts("text/event-stream")
        && only(&CONTENT_TYPE)?.split(';').next() == Some("application/json");
    let version = match only(&VERSION) {
        Some(given) => ProtocolVersion::KNOWN_VERSIONS.iter().find(|it| it.as_str() == given)?,
        None if headers.contains_key(&VERSION) => return None,
        None => &ProtocolVersion::V_2025_03_26,
    };
    let is_named = || only(&METHOD) == Some("tools/call") && only(&NAME) == Some(&call.params.name);
    (is_plain && (version.has_initialize() || is_named())).then_some(version)
}
