//! Reads one JSON-RPC message. Whatever is wrong with it, the client gets an answer that says what.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ClientNotification, ClientRequest, GetMeta, InitializeRequestParams,
    InputResponses, JsonObject, PaginatedRequestParams, Request, RequestId, RequestMetaObject, RequestOptionalParam,
    ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::value::json;

const FEWEST_VALUES_ALLOWED: usize = 100_000;
const BYTES_FOR_A_VALUE: usize = 50;

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<&'a str>,
    id: Option<RequestId>,
    #[serde(borrow)]
    method: Option<std::borrow::Cow<'a, str>>,
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallParams {
    name: String,
    arguments: Option<JsonObject>,
    input_responses: Option<InputResponses>,
    request_state: Option<String>,
    #[serde(rename = "_meta")]
    meta: Option<RequestMetaObject>,
}

/// The error is the answer to send.
pub fn message(line: &[u8], max_bytes: usize) -> Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let refuse = |error, id| Box::new(ServerJsonRpcMessage::error(error, id));
    let envelope: Envelope = serde_json::from_slice(line).map_err(|error| match error.is_data() {
        true => refuse(ErrorData::invalid_request("Expected one JSON-RPC message, as an object.", None), None),
        false => refuse(ErrorData::parse_error(format!("Not JSON: {error}."), None), None),
    })?;
    let Envelope { jsonrpc, id, method, params } = envelope;
    if let Some(error) = too_many_values(line, max_bytes) {
        return Err(refuse(ErrorData::invalid_request(error, None), id.filter(|_| method.is_some())));
    }
    let params = params.map_or("{}", RawValue::get);
    // rmcp would try each kind of message in turn, on a copy of the whole. The usual kinds are told by name instead.
    let request = match (method.as_deref().filter(|_| jsonrpc == Some("2.0")), &id) {
        (Some("tools/call"), Some(_)) => match serde_json::from_str(params) {
            Ok(params) => Some(call(params)),
            Err(error) => return Err(refuse(ErrorData::invalid_params(bad_call(&error), None), id)),
        },
        (Some("initialize"), _) => serde_json::from_str(params).ok().map(|mut params: InitializeRequestParams| {
            with_meta(params.meta.take(), ClientRequest::InitializeRequest(Request::new(params)))
        }),
        (Some("tools/list"), _) => serde_json::from_str(params).ok().map(|mut params: PaginatedRequestParams| {
            with_meta(params.meta.take(), ClientRequest::ListToolsRequest(RequestOptionalParam::with_param(params)))
        }),
        (Some("notifications/initialized"), None) => {
            return Ok(ClientJsonRpcMessage::notification(ClientNotification::InitializedNotification(
                Default::default(),
            )));
        }
        _ => None,
    };
    match (request, id) {
        (Some(request), Some(id)) => Ok(ClientJsonRpcMessage::request(request, id)),
        (_, id) => serde_json::from_slice(line).map_err(|_| {
            refuse(
                ErrorData::invalid_request("Not a valid JSON-RPC 2.0 message.", None),
                id.filter(|_| method.is_some()),
            )
        }),
    }
}

/// The error for a request that is within `--max-request-bytes`, and yet would take many times that in memory.
pub fn too_many_values(request: &[u8], max_bytes: usize) -> Option<String> {
    let limit = FEWEST_VALUES_ALLOWED.max(max_bytes / BYTES_FOR_A_VALUE);
    json::has_more_values_than(limit, request)
        .then(|| format!("The request has more than the limit of {limit} values (--max-request-bytes)."))
}

/// Unlike rmcp's own reading, this takes the `"arguments": null` that some clients send.
fn call(CallParams { name, arguments, input_responses, request_state, meta }: CallParams) -> ClientRequest {
    let mut params = CallToolRequestParams::new(name);
    (params.arguments, params.input_responses, params.request_state) = (arguments, input_responses, request_state);
    with_meta(meta, ClientRequest::CallToolRequest(Request::new(params)))
}

fn with_meta(meta: Option<RequestMetaObject>, mut request: ClientRequest) -> ClientRequest {
    if let Some(meta) = meta {
        *request.get_meta_mut() = meta;
    }
    request
}

/// serde's own message would quote the value, which may be a password.
fn bad_call(error: &serde_json::Error) -> &'static str {
    if error.is_data() {
        "tools/call takes `name`, a string, and `arguments`, an object."
    } else {
        "The arguments nest deeper than the limit of 64 levels, or hold text that is not Unicode."
    }
}

/// The answer to a line of which only the two ends were kept. Clients put the id at one or the other.
pub fn too_long(ends: &[u8], limit: usize) -> ServerJsonRpcMessage {
    const ID: &str = r#""id"\s*:\s*(-?\d+|"[^"\\]*")"#;
    const OTHER: &str = r#"\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*"#;
    let find = |pattern: String, text: &[u8]| {
        serde_json::from_slice(&regex::bytes::Regex::new(&format!("(?-u){pattern}")).ok()?.captures(text)?[1]).ok()
    };
    let id = find(format!(r"^\s*\{{(?:{OTHER},)*\s*{ID}"), ends)
        .or_else(|| find(format!(r"{ID}\s*(?:,{OTHER})*\}}\s*$"), ends));
    let error = format!("The request is over the limit of {limit} bytes (--max-request-bytes).");
    ServerJsonRpcMessage::error(ErrorData::invalid_request(error, None), id)
}
