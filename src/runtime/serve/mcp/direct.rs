//! Answers a call that needs no way back to its client, without rmcp. Its tasks and channels would cost more than a read.

use std::panic::AssertUnwindSafe;

use axum::http::HeaderMap;
use futures::FutureExt;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientRequest, GetMeta, JsonRpcRequest, ProtocolVersion, RequestId, RequestMetaObject,
    ServerJsonRpcMessage, ServerResult,
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Handler, client_name, elicit};
use crate::call::Origin;
use crate::serve::server::CRASHED;
use crate::serve::traces;

pub struct DirectCall {
    pub id: RequestId,
    params: CallToolRequestParams,
    meta: RequestMetaObject,
    version: ProtocolVersion,
}

impl DirectCall {
    /// `None` for any request that is not plainly in order under this version. That is left to rmcp, and so is a call
    /// that wants to hear of its progress.
    pub fn take(
        handler: &Handler,
        message: &mut JsonRpcRequest<ClientRequest>,
        version: &ProtocolVersion,
    ) -> Option<Self> {
        let meta = message.request.get_meta();
        let is_in_order = match meta.protocol_version() {
            None => version.has_initialize() && meta.client_capabilities().is_none(),
            Some(own) => own == *version && !own.has_initialize() && meta.client_capabilities().is_some(),
        };
        let ClientRequest::CallToolRequest(call) = &message.request else { return None };
        if !is_in_order || handler.progress_token(&call.params.name, meta).is_some() {
            return None;
        }
        let meta = std::mem::take(message.request.get_meta_mut());
        let ClientRequest::CallToolRequest(call) = &mut message.request else { return None };
        let params = std::mem::replace(&mut call.params, CallToolRequestParams::new(""));
        Some(Self { id: message.id.clone(), params, meta, version: version.clone() })
    }

    /// `client` names a client that does not do so in the call.
    pub async fn answer(
        mut self,
        handler: &Handler,
        headers: Option<&HeaderMap>,
        client: impl Fn() -> String + Sync,
        cancelled: &CancellationToken,
    ) -> ServerJsonRpcMessage {
        let (arguments, is_old) = (self.params.arguments.take(), self.version.has_initialize());
        let Self { id, params, meta, version } = &self;
        let origin = || {
            let round_trip = || (!is_old).then(|| elicit::round_trip(params));
            let channel = elicit::channel(handler, meta.client_capabilities(), round_trip);
            Origin::new(meta.client_info().map_or_else(&client, client_name), channel, cancelled.clone())
        };
        let span = traces::of_call(&handler.server, &params.name, headers, Some(meta));
        traces::note_request(&span, id, Some(version.as_str()));
        let answer = AssertUnwindSafe(handler.answer(&params.name, arguments, &origin)).catch_unwind().instrument(span);
        let mut result = match answer.await.unwrap_or_else(|_| Err(ErrorData::internal_error(CRASHED, None))) {
            Ok(response) => ServerResult::from(response),
            Err(error) => return ServerJsonRpcMessage::error(error, Some(self.id)),
        };
        if is_old {
            result.strip_result_type_for_legacy_peer();
        } else {
            result.fill_missing_result_type();
        }
        ServerJsonRpcMessage::response(result, self.id)
    }
}
