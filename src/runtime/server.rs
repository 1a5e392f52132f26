//! The one door. Every way in calls [`Server::call`], so none can skip a limit, a rule, an approval or the audit log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::api::{Api, Effect};
use super::approval::{Channel, Question};
use super::arguments::undecoded;
use super::backend::settings::Environment;
use super::backend::{self, Backend};
use super::budget::Budget;
use super::call::{Call, Caller, Origin, Stop};
use super::doubt::Watchlist;
use super::guard::DO_NOT_REPEAT;
use super::mask::Masker;
use super::outcome::{Attachment, Outcome, Status};
use super::store::{self, Actor, Store};
use super::throttle::Throttle;
use super::toolsets::{Catalog, Target, on_demand};
use super::{mount, read, text, write};

pub struct Config {
    pub backend: backend::Options,
    /// Stands for the base URL in the store, where one backend has several.
    pub backend_label: Option<String>,
    pub store: store::Location,
    /// Whether `approve` needs `--store` to find it.
    pub store_was_named: bool,
    pub budget: Budget,
    pub ask_timeout: Option<Duration>,
    pub approval_life: Duration,
    pub max_in_flight: usize,
    /// 0 lifts it.
    pub max_writes_per_minute: usize,
    pub read_only: bool,
    pub hides_personal: bool,
    /// Whether the client's own prompt stands in for our question.
    pub client_confirms: bool,
}

pub struct Server {
    pub api: &'static Api,
    pub config: Config,
    pub catalog: Catalog,
    pub store: Store,
    /// An error if settings are missing, which matters only when a tool of the spec is used.
    pub backend: anyhow::Result<Backend>,
    /// Fires at shutdown. Writes that are not yet sent stop there.
    pub stopping: CancellationToken,
    pub(super) process: String,
    pub(super) watchlist: Watchlist,
    throttle: Throttle,
    pub(super) writes: TaskTracker,
}

pub enum Response {
    Finished(Finished),
    Ask { handle: String, question: Box<Question> },
    UnknownTool { nearest: Option<String> },
}

pub struct Finished {
    pub status: Status,
    /// One compact JSON object, masked and within the budget.
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// Seconds, if a limit on rate was the cause.
    pub retry_after: Option<u64>,
}

impl Finished {
    /// The result for a way in that has no content blocks: a reply that is not text goes into the object itself.
    pub fn with_attachments(mut self) -> String {
        if !self.attachments.is_empty() {
            self.text.pop();
            self.text.extend([r#","attachments":"#, &super::json::to_text(&self.attachments), "}"]);
        }
        self.text
    }
}

impl Server {
    /// Opens nothing and starts nothing.
    pub fn new(api: &'static Api, config: Config, catalog: Catalog, environment: Environment) -> Arc<Self> {
        Arc::new(Self {
            api,
            catalog,
            store: Store::new(config.store.clone()),
            backend: Backend::new(&api.backend, &config.backend, environment),
            stopping: CancellationToken::new(),
            process: format!("{}-{}", std::process::id(), &text::random_id()[..12]),
            throttle: Throttle::new(config.max_in_flight, config.max_writes_per_minute),
            watchlist: Watchlist::default(),
            writes: TaskTracker::new(),
            config,
        })
    }

    pub async fn call(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        name: &str,
        mut arguments: Value,
        origin: &(dyn Fn() -> Origin + Sync),
    ) -> Response {
        let started = Instant::now();
        if arguments.is_null() {
            arguments = Value::Object(Default::default());
        }
        // Gemini CLI adds this to every call.
        arguments.as_object_mut().and_then(|arguments| arguments.shift_remove("wait_for_previous"));
        let stop = self.route(caller, name, arguments, origin).await;
        match stop {
            Some(Stop::Done(outcome)) => {
                let (status, ms) = (outcome.status.name(), started.elapsed().as_millis() as u64);
                tracing::debug!(tool = %text::one_line(name), status, caller = caller.name, ms, "finished");
                Response::Finished(self.finish(outcome))
            }
            Some(Stop::Ask { handle, question }) => Response::Ask { handle, question },
            None => Response::UnknownTool { nearest: self.catalog.nearest(name, self, caller) },
        }
    }

    /// `None` if there is no such tool.
    async fn route(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        name: &str,
        arguments: Value,
        origin: &(dyn Fn() -> Origin + Sync),
    ) -> Option<Stop> {
        let place = match self.throttle.place() {
            Ok(place) => place,
            Err(throttled) => return Some(throttled.into()),
        };
        if let Some(tool) = self.catalog.open_read(name, caller) {
            return Some(self.read(caller, tool, arguments).await.into());
        }
        if !self.catalog.knows(name, self, caller) {
            return None;
        }
        let (call, name) = (Call::new(self, caller, origin(), place), name.to_owned());
        // A task of its own, so that what was sent is read back and recorded even if the caller goes.
        let task = self.writes.spawn(async move { call.dispatch(&name, arguments).await });
        let crashed = || Outcome::error(Status::Unknown, "The server failed while it made this call.", DO_NOT_REPEAT);
        task.await.unwrap_or_else(|_| Some(crashed().into()))
    }

    fn finish(&self, outcome: Outcome) -> Finished {
        let retry_after = outcome.fields.get("retryAfter").and_then(Value::as_u64);
        let mut outcome = self.config.budget.fit(outcome);
        Finished {
            status: outcome.status,
            attachments: std::mem::take(&mut outcome.attachments),
            text: outcome.into_text(),
            retry_after,
        }
    }

    /// The user at this machine, as the caller over stdio and the command line.
    pub fn local_caller(&self) -> Arc<Caller> {
        Arc::new(Caller {
            name: local_user(),
            holder: self.process.clone(),
            read_only: false,
            toolsets: None,
            may_confirm: true,
            hides_personal: self.config.hides_personal,
        })
    }

    pub fn actor(&self, caller: &Caller, client: &str) -> Actor {
        let (process, backend) = (self.process.clone(), self.backend_id().into());
        Actor { caller: caller.name.clone(), holder: caller.holder.clone(), client: client.into(), process, backend }
    }

    pub fn backend_id(&self) -> &str {
        self.config
            .backend_label
            .as_deref()
            .or(self.backend.as_ref().ok().map(|backend| &*backend.id))
            .unwrap_or_default()
    }

    pub fn is_read_only_for(&self, caller: &Caller) -> bool {
        self.config.read_only || caller.read_only
    }

    /// Waits for the writes that are under way.
    pub async fn idle(&self) {
        self.writes.close();
        self.writes.wait().await;
    }

    /// Lets writes that were sent finish, and leaves nothing behind.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.idle().await;
        futures::future::join_all(self.catalog.mounted().map(|mounted| mounted.stop())).await;
        if self.store.is_open() && self.catalog.any_off() {
            let _ = self.store.end_grants(&self.process).await;
        }
        self.store.close().await;
    }

    pub(super) fn approve_command(&self) -> String {
        match &self.config.store {
            store::Location::Sqlite(path) if self.config.store_was_named => {
                format!("toolspec-server approve --store {path:?}")
            }
            _ => "toolspec-server approve".into(),
        }
    }

    pub(super) fn masker(&self) -> Masker {
        self.backend.as_ref().map(Backend::masker).unwrap_or_default()
    }

    async fn read(self: &Arc<Self>, caller: &Caller, tool: &'static super::api::Tool, arguments: Value) -> Outcome {
        let outcome = match &self.backend {
            Ok(backend) => read::run(backend, tool, &arguments, self.config.budget, caller.hides_personal).await,
            Err(error) => return not_set_up(error),
        };
        self.review_doubts(tool, &arguments, &outcome).await;
        outcome
    }
}

impl Call {
    /// All but a plain read of a toolset that is on. `None` if there is no such tool.
    async fn dispatch(&self, name: &str, arguments: Value) -> Option<Stop> {
        match self.server.catalog.toolset_of(name) {
            Some(_) => self.run(name, arguments).await,
            None => Some(on_demand::run(self, name, &arguments).await),
        }
    }

    /// A tool of a toolset, by name or through `use_tool`.
    pub(super) async fn run(&self, name: &str, arguments: Value) -> Option<Stop> {
        let server = &self.server;
        let target = match self.pass_gate(name).await? {
            Ok(target) => target,
            Err(refusal) => return Some(self.refuse(name, &arguments, refusal).await),
        };
        if let Err(throttled) = if target.is_read() { Ok(()) } else { self.admit() } {
            return Some(throttled.into());
        }
        Some(match (target, &server.backend) {
            (Target::Spec(tool), _) if tool.effect == Effect::Read => {
                server.read(&self.caller, tool, arguments).await.into()
            }
            (Target::Spec(tool), Ok(backend)) => write::run(self, backend, tool, &arguments).await,
            (Target::Spec(_), Err(error)) => not_set_up(error).into(),
            (Target::Mounted(mounted, tool), _) => mount::run(self, mounted, &tool, arguments).await,
        })
    }

    /// The audit log gets what may have been a write. Of another server's arguments, any could be secret.
    async fn refuse(&self, name: &str, arguments: &Value, refusal: Outcome) -> Stop {
        let tool = self.server.catalog.tool(name);
        if tool.is_some_and(|tool| tool.effect == Effect::Read) || self.admit().is_err() {
            return refusal.into();
        }
        let arguments = tool.map_or_else(|| serde_json::json!({}), |tool| undecoded::loggable(tool, arguments));
        write::refuse(self, &text::one_line(name), &arguments, refusal, &self.server.masker()).await
    }

    pub(super) fn admit(&self) -> Result<(), Outcome> {
        let brings_answer = matches!(self.origin.channel.to_person(), Channel::RoundTrip { handle: Some(_), .. });
        self.server.throttle.attempt(&self.caller.name, brings_answer)
    }
}

/// A key's name cannot hold a colon, so the two never meet in the store.
pub fn local_user() -> String {
    format!("local:{}", text::one_line(&std::env::var("USER").unwrap_or_else(|_| "user".into())))
}

fn not_set_up(error: &anyhow::Error) -> Outcome {
    Outcome::error(
        Status::Failed,
        format!("Nothing was sent: {error:#}."),
        "Ask a person to correct that and restart the server.",
    )
}
