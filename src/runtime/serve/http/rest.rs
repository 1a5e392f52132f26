//! `POST /tools/NAME`: the arguments are the body, and the result is the one that MCP gives.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::Response;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{App, Known, user_agent};
use crate::call::Origin;
use crate::call::approval::Channel;
use crate::serve::mcp::parse::too_many_values;
use crate::serve::mcp::unknown_tool;
use crate::serve::server::Response as Answer;
use crate::serve::traces;
use crate::serve::web::{self, Refusal};
use crate::value::json;
use crate::value::outcome::Status;

/// The prefix that a host nests these routes under may have parameters too, so ours has a name that it will not use.
#[derive(Deserialize)]
pub struct ToolPath {
    toolspec_tool: String,
}

pub async fn call(
    State(app): State<Arc<App>>,
    Known(member): Known,
    Path(ToolPath { toolspec_tool: name }): Path<ToolPath>,
    request: Request,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    if head.uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "Arguments go in the body, as JSON, and not in the query."));
    }
    let arguments = parse(&app.receive(body).await?, app.max_request_bytes)?;
    // When the connection drops, so does this future.
    let cancelled = CancellationToken::new();
    let _on_disconnect = cancelled.drop_guard_ref();
    let origin = || Origin::new(user_agent(&head.headers), Channel::Store, cancelled.clone());
    let span = traces::of_call(&app.server, &name, Some(&head.headers), None);
    match member.handler.call(&name, arguments, &origin).instrument(span).await {
        Answer::Finished(finished) => {
            let retry_after = finished.retry_after;
            let status = retry_after.map_or(status_code(finished.status), |_| StatusCode::TOO_MANY_REQUESTS);
            let mut response = web::json(status, finished.with_attachments());
            response.headers_mut().extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
            Ok(member.send(response).await)
        }
        Answer::UnknownTool { nearest } => Err(Refusal::new(StatusCode::NOT_FOUND, unknown_tool(&name, nearest))),
        Answer::Ask { .. } => unreachable!("only an MCP client is handed a question"),
    }
}

fn parse(body: &[u8], max_bytes: usize) -> Result<Value, Refusal> {
    if let Some(error) = too_many_values(body, max_bytes) {
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error));
    }
    if body.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    // A file's reader would go on with U+FFFD in place of what it cannot read, and that would be written.
    str::from_utf8(body)
        .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, format!("The body is not UTF-8: {error}.")))?;
    json::parse_file("The body is not JSON".as_ref(), body)
        .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, format!("{error}.")))
}

pub fn status_code(status: Status) -> StatusCode {
    match status {
        Status::Ok | Status::Verified | Status::Unverified | Status::Pending => StatusCode::OK,
        Status::AwaitingApproval => StatusCode::ACCEPTED,
        Status::Declined => StatusCode::FORBIDDEN,
        Status::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        Status::Mismatch | Status::Failed | Status::RolledBack | Status::Partial => StatusCode::BAD_GATEWAY,
        Status::Unknown => StatusCode::GATEWAY_TIMEOUT,
    }
}
