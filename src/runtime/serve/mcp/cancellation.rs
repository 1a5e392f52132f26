//! `notifications/cancelled` for the calls that rmcp cannot find: those that pass it by, and those outside a session.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use axum::http::HeaderValue;
use axum::http::header::USER_AGENT;
use axum::http::request::Parts;
use rmcp::RoleServer;
use rmcp::model::RequestId;
use rmcp::service::RequestContext;
use tokio_util::sync::CancellationToken;

/// The calls of one key, or of one client over stdio, that are under way.
#[derive(Default)]
pub struct OpenCalls {
    calls: Mutex<HashMap<u64, (CallName, CancellationToken)>>,
    next_number: AtomicU64,
}

/// What a cancellation is matched to its call by. It is not unique: two clients with the same key may share it.
#[derive(PartialEq)]
struct CallName {
    id: RequestId,
    user_agent: Option<HeaderValue>,
}

/// Dropping it cancels the call too, as happens when the connection drops.
pub struct OpenCall {
    among: Arc<OpenCalls>,
    number: u64,
    pub cancelled: CancellationToken,
}

/// Carries a call's token through rmcp, as an extension of the request.
#[derive(Clone)]
pub struct Cancelled(pub CancellationToken);

impl OpenCalls {
    pub fn open(self: &Arc<Self>, head: Option<&Parts>, id: &RequestId) -> OpenCall {
        let (number, cancelled) = (self.next_number.fetch_add(1, Relaxed), CancellationToken::new());
        self.calls.lock().unwrap().insert(number, (CallName::new(head, id), cancelled.clone()));
        OpenCall { among: self.clone(), number, cancelled }
    }

    /// Cancels every call that matches: a call cancelled by mistake can be repeated, but a write sent by mistake may be
    /// final. Over HTTP each call still gets a result, which says that nothing was sent or how the write ended.
    pub fn cancel(&self, head: Option<&Parts>, id: &RequestId) {
        let meant = CallName::new(head, id);
        for (_, cancelled) in self.calls.lock().unwrap().values().filter(|(name, _)| *name == meant) {
            cancelled.cancel();
        }
    }
}

impl CallName {
    fn new(head: Option<&Parts>, id: &RequestId) -> Self {
        Self { id: id.clone(), user_agent: head.and_then(|head| head.headers.get(USER_AGENT).cloned()) }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.cancelled.cancel();
        self.among.calls.lock().unwrap().remove(&self.number);
    }
}

/// The token that fires when this call is cancelled. Otherwise it is rmcp's own.
pub fn of(context: &RequestContext<RoleServer>) -> CancellationToken {
    let ours = context.extensions.get::<Parts>().and_then(|head| head.extensions.get::<Cancelled>());
    ours.map_or(&context.ct, |Cancelled(token)| token).clone()
}
