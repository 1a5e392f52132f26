//! What all the calls of one process share: the settings, the backend, the store and the limits.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::budget::Budget;
use super::doubt::Watchlist;
use super::throttle::Throttle;
use super::{Caller, Rights, read};
use crate::backend::bulk::Bulk;
use crate::backend::settings::Environment;
use crate::backend::{self, Accounts, Backend};
use crate::contract::{Api, Tool};
use crate::ledger::store::{self, Actor, Store};
use crate::value::outcome::{Outcome, Status};
use crate::value::text;

pub struct Config {
    /// The name of the command, for messages that tell a person what to run.
    pub program: String,
    pub backend: backend::BackendOptions,
    /// `--backend-id`, which replaces the base URL in the store for a backend that has several URLs.
    pub backend_label: Option<String>,
    pub store: store::Location,
    /// Whether `approve` needs `--store` to find the store.
    pub store_was_named: bool,
    pub budget: Budget,
    pub ask_timeout: Option<Duration>,
    pub approval_life: Duration,
    pub max_in_flight: usize,
    pub max_bytes_in_flight: usize,
    /// 0 means no limit.
    pub max_writes_per_minute: usize,
    pub read_only: bool,
    pub change_sets: bool,
    pub hides_personal: bool,
    /// Whether the client's own prompt stands in for our question.
    pub client_confirms: bool,
}

pub struct Pipeline {
    pub api: &'static Api,
    pub config: Config,
    pub store: Store,
    pub accounts: Accounts,
    /// Fires at shutdown. Writes that are not yet sent stop there.
    pub stopping: CancellationToken,
    pub(crate) process: String,
    pub(crate) throttle: Throttle,
    pub(crate) bulk: Bulk,
    pub(crate) writes: TaskTracker,
    pub(super) watchlist: Watchlist,
}

impl Pipeline {
    /// Opens nothing and starts nothing.
    pub fn new(api: &'static Api, config: Config, environment: Environment) -> Self {
        let process = format!("{}-{}", std::process::id(), &text::random_id()[..12]);
        Self {
            api,
            store: Store::new(config.store.clone()),
            accounts: Accounts::new(&api.backend, &config.backend, environment),
            stopping: CancellationToken::new(),
            throttle: Throttle::new(config.max_in_flight, &process),
            bulk: Bulk::new(config.max_bytes_in_flight),
            process,
            watchlist: Watchlist::default(),
            writes: TaskTracker::new(),
            config,
        }
    }

    /// The user at this machine, as the caller over stdio and the command line.
    pub fn local_caller(&self) -> Arc<Caller> {
        let name = local_user();
        Arc::new(Caller {
            aliases: vec![name.trim_start_matches("local:").to_lowercase()],
            name,
            holder: self.process.clone(),
            rights: Rights { may_confirm: true, hides_personal: self.config.hides_personal, ..Rights::default() },
            ..Caller::default()
        })
    }

    pub fn actor(&self, caller: &Caller, client: &str) -> Actor {
        let (process, backend) = (self.process.clone(), self.backend_id().into());
        let (caller, caller_id, holder) = (caller.name.clone(), caller.id.clone(), caller.holder.clone());
        Actor { caller, caller_id, holder, client: client.into(), process, backend, ties: Default::default() }
    }

    pub fn backend_id(&self) -> &str {
        self.config.backend_label.as_deref().unwrap_or(&self.accounts.backend_id)
    }

    /// The backend under the caller's own account, or else under the server's.
    pub(crate) fn backend_of<'a>(&'a self, caller: &'a Caller) -> Result<&'a Backend, Outcome> {
        caller.backend.as_deref().map_or(self.accounts.own.as_ref(), Ok).map_err(|error| {
            let fix = "Ask a person to correct that and restart the server.";
            Outcome::error(Status::Failed, format!("Nothing was sent: {error:#}."), fix)
        })
    }

    pub fn is_read_only_for(&self, caller: &Caller) -> bool {
        self.config.read_only || caller.rights.read_only
    }

    pub fn is_read_only_in(&self, caller: &Caller, toolset: &str) -> bool {
        self.config.read_only || !caller.may_write_in(toolset)
    }

    /// Waits for the writes that are under way.
    pub async fn idle(&self) {
        self.writes.close();
        self.writes.wait().await;
    }

    pub(crate) fn approve_command(&self) -> String {
        match &self.config.store {
            store::Location::Sqlite(path) if self.config.store_was_named => {
                format!("{} approve --store {path:?}", self.config.program)
            }
            _ => format!("{} approve", self.config.program),
        }
    }

    /// The longest that one request to the backend may take.
    pub(super) fn longest_timeout(&self) -> Duration {
        self.api.tools.iter().filter_map(|tool| tool.timeout).fold(self.config.backend.timeout, Duration::max)
    }

    pub(crate) async fn read(self: &Arc<Self>, caller: &Arc<Caller>, tool: &'static Tool, arguments: Value) -> Outcome {
        let outcome = match self.backend_of(caller) {
            Ok(backend) => read::run(backend, tool, &arguments, self.config.budget, caller).await,
            Err(not_set_up) => return not_set_up,
        };
        self.review_doubts(caller, tool, &arguments, &outcome).await;
        outcome
    }
}

/// The caller name of the local user. A key's name cannot contain a colon, so it never collides with this name.
pub fn local_user() -> String {
    format!("local:{}", text::one_line(&std::env::var("USER").unwrap_or_else(|_| "user".into())))
}
