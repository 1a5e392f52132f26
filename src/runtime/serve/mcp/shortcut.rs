//! Picks the calls of a client over stdio that can be answered directly.

use std::sync::Arc;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetMeta, JsonRpcRequest, ProtocolVersion,
    ServerJsonRpcMessage, ServerResult,
};

use super::cancellation::OpenCalls;
use super::direct::DirectCall;
use super::{Handler, client_name, elicit};

pub struct Shortcut {
    pub handler: Arc<Handler>,
    open_calls: Arc<OpenCalls>,
    era: Era,
    /// These two are from the handshake.
    client: Arc<str>,
    has_forms: bool,
}

/// rmcp settles it, by the first request that it serves.
enum Era {
    Unsettled,
    Handshake(ProtocolVersion),
    /// Each request states its own version.
    NoHandshake,
}

impl Shortcut {
    pub fn new(handler: Handler) -> Self {
        Self {
            handler: handler.into(),
            open_calls: Arc::default(),
            client: "".into(),
            has_forms: false,
            era: Era::Unsettled,
        }
    }

    /// Sees what rmcp sends.
    pub fn note(&mut self, message: &ServerJsonRpcMessage) {
        if let (Era::Unsettled, ServerJsonRpcMessage::Response(response)) = (&self.era, message) {
            self.era = match &response.result {
                ServerResult::InitializeResult(result) => Era::Handshake(result.protocol_version.clone()),
                ServerResult::ListToolsResult(_) | ServerResult::CallToolResult(_) => Era::NoHandshake,
                _ => Era::Unsettled,
            };
        }
    }

    /// Sees each message of the client. Returns whether it has taken it, and will give the answer to `send`.
    pub fn take(
        &mut self,
        message: &mut ClientJsonRpcMessage,
        send: impl FnOnce(&ServerJsonRpcMessage) + Send + 'static,
    ) -> bool {
        let call = match message {
            ClientJsonRpcMessage::Request(request) => self.direct_call(request),
            ClientJsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancellation) = &message.notification {
                    cancellation.params.request_id.iter().for_each(|id| self.open_calls.cancel(None, id));
                }
                None
            }
            _ => None,
        };
        let Some(call) = call else { return false };
        let (handler, client, open) = (self.handler.clone(), self.client.clone(), self.open_calls.open(None, &call.id));
        tokio::spawn(Box::pin(async move {
            let answer = call.answer(&handler, None, || client.to_string(), &open.cancelled).await;
            if !open.cancelled.is_cancelled() {
                send(&answer);
            }
            drop(open);
        }));
        true
    }

    fn direct_call(&mut self, message: &mut JsonRpcRequest<ClientRequest>) -> Option<DirectCall> {
        let tool = match &message.request {
            ClientRequest::CallToolRequest(call) => &call.params.name,
            ClientRequest::InitializeRequest(hello) => {
                self.client = client_name(hello.params.client_info.clone()).into();
                self.has_forms = elicit::has_forms(&hello.params.capabilities);
                return None;
            }
            _ => return None,
        };
        // A question would be a request of ours to the client.
        if self.has_forms && self.handler.server.catalog.open_read(tool, &self.handler.caller).is_none() {
            return None;
        }
        let version = match &self.era {
            Era::Unsettled => return None,
            Era::Handshake(version) => version.clone(),
            Era::NoHandshake => message
                .request
                .get_meta()
                .protocol_version()
                .filter(|it| ProtocolVersion::KNOWN_VERSIONS.contains(it))?,
        };
        DirectCall::take(&self.handler, message, &version)
    }
}
