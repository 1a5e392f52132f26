//! The one door. Every way in calls [`Server::call`], so none can skip a limit, a rule, an approval or the audit log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use serde_json::Value;
use tracing::Instrument;

use super::notify::Notifier;
use super::traces;
use crate::backend::bulk::Reservation;
use crate::call::budget::Budget;
pub use crate::call::budget::Finished;
use crate::call::guard::DO_NOT_REPEAT;
use crate::call::{Call, Caller, Origin, Pipeline, Stop};
use crate::catalog::Catalog;
use crate::ledger::question::Question;
use crate::value::outcome::{Outcome, RETRY_AFTER_SECONDS, Status};
use crate::value::{json, text};

pub(super) const CRASHED: &str = "The server failed while it made this call.";

pub struct Server {
    pub pipeline: Arc<Pipeline>,
    pub catalog: Arc<Catalog>,
    pub(super) notifier: Option<Arc<Notifier>>,
}

pub enum Response {
    Finished(Finished),
    Ask { handle: String, question: Box<Question> },
    UnknownTool { nearest: Option<String> },
}

impl Response {
    fn of(stop: Stop, budget: Budget) -> Self {
        match stop {
            Stop::Done(outcome) => Self::Finished(budget.fit(outcome)),
            Stop::Ask { handle, question } => Self::Ask { handle, question },
        }
    }

    /// How the call ended, for logs, metrics and traces.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Finished(finished) if finished.retry_after.is_some() && finished.status == Status::Declined => {
                "throttled"
            }
            Self::Finished(finished) => finished.status.name(),
            Self::Ask { .. } => "input_required",
            Self::UnknownTool { .. } => "unknown_tool",
        }
    }
}

impl Server {
    /// From now on this process sends the notices that are due, if it has `--notify`. Servers for different backends
    /// may share a store, and each tells of its own. A console shows them all.
    pub(super) fn start_notices(&self, is_console: bool) {
        let backend = if is_console { "" } else { self.pipeline.backend_id() };
        self.notifier.iter().for_each(|notifier| notifier.start(&self.pipeline, backend));
    }

    pub async fn call(
        &self,
        caller: &Arc<Caller>,
        name: &str,
        mut arguments: Value,
        origin: &(dyn Fn() -> Origin + Sync),
    ) -> Response {
        let started = Instant::now();
        self.start_notices(false);
        if arguments.is_null() {
            arguments = Value::Object(Default::default());
        }
        // Gemini CLI adds this to every call.
        arguments.as_object_mut().and_then(|arguments| arguments.shift_remove("wait_for_previous"));
        let response = self.route(caller, name, arguments, origin).await;
        let response = response
            .unwrap_or_else(|| Response::UnknownTool { nearest: self.catalog.nearest(name, &self.pipeline, caller) });
        if let Response::Finished(Finished { status, .. }) = &response {
            let ms = started.elapsed().as_millis() as u64;
            tracing::debug!(tool = %text::one_line(name), status = status.name(), caller = caller.name, ms, "finished");
        }
        traces::end_call(&response);
        response
    }

    /// `None` if there is no such tool.
    async fn route(
        &self,
        caller: &Arc<Caller>,
        name: &str,
        arguments: Value,
        origin: &(dyn Fn() -> Origin + Sync),
    ) -> Option<Response> {
        let (pipeline, weight) = (self.pipeline.clone(), json::weight(&arguments));
        let permit = match pipeline.throttle.permit(caller) {
            Ok(permit) => permit,
            Err(throttled) => return Some(Response::of(throttled.into(), pipeline.config.budget)),
        };
        if let Some(tool) = self.catalog.open_read(name, caller) {
            let caller = caller.clone();
            let read = async move { Some(pipeline.read(&caller, tool, arguments).await.into()) };
            return self.respond(weight, Box::pin(read)).await;
        }
        if !self.catalog.knows(name, &pipeline, caller) {
            return None;
        }
        let (catalog, name) = (self.catalog.clone(), name.to_owned());
        let call = Call::new(&pipeline, catalog.clone(), caller, origin(), permit);
        let work = self.respond(weight, Box::pin(async move { catalog.dispatch(&call, &name, arguments).await }));
        // A task of its own, so that what was sent is read back and recorded even if the caller goes.
        pipeline.writes.spawn(work.in_current_span()).await.unwrap_or_else(|_| {
            let crashed = Outcome::error(Status::Unknown, CRASHED, DO_NOT_REPEAT);
            Some(Response::of(crashed.into(), pipeline.config.budget))
        })
    }

    /// Runs a call whose arguments have this `weight`, and fits its result to the budget.
    fn respond(
        &self,
        weight: usize,
        call: BoxFuture<'static, Option<Stop>>,
    ) -> impl Future<Output = Option<Response>> + Send + use<> {
        let budget = self.pipeline.config.budget;
        self.pipeline.bulk.clone().run(async move {
            let mut reservation = Reservation::default();
            // Arguments are in memory already, so nothing is gained by waiting.
            if let Err(error) = reservation.cover(weight, Duration::ZERO).await {
                return Some(Response::of(Outcome::throttled(error, RETRY_AFTER_SECONDS).into(), budget));
            }
            reservation.keep();
            Some(Response::of(call.await?, budget))
        })
    }

    /// Lets writes that were sent finish, and leaves nothing behind.
    pub async fn shut_down(&self) {
        self.pipeline.stopping.cancel();
        self.pipeline.idle().await;
        if let Some(notifier) = &self.notifier {
            notifier.finish().await;
        }
        futures::future::join_all(self.catalog.mounted().map(|mounted| mounted.stop())).await;
        if self.pipeline.store.is_open() && self.catalog.any_off() {
            let _ = self.pipeline.store.end_grants(&self.pipeline.process).await;
        }
        self.pipeline.store.close().await;
    }
}
