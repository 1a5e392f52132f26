//! From options to a server.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail, ensure};
use toolspec_model::CHANGE_SET_TOOLS;
use tracing::Subscriber;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use super::json_lines::JsonLines;
use super::notify::Notifier;
use super::options::{Confirm, Options};
use super::sandbox::{self, Sandbox};
use super::server::Server;
use super::traces;
use crate::backend;
use crate::backend::settings::Environment;
use crate::call::budget::Budget;
use crate::call::{Caller, Config, Pipeline};
use crate::catalog::mount::{Mounted, manifest};
use crate::catalog::{Catalog, Members};
use crate::contract::Api;
use crate::ledger::store::{self, Location};

/// Left to itself, glibc gives the buffers of a 250 KB reply back after each call, only to fault them in again, and
/// then holds on to those of a 20 MB one.
#[allow(unsafe_code)]
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets two numbers, before there is another thread.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

/// Gives the system back what reading the command line took, which is more than serving needs.
#[allow(unsafe_code)]
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Only our own events: a library's may quote a request, and with it a password. A statement holds no values.
///
/// Spans are exported if the environment asks for that. The function that this gives sends the last of them.
pub fn log_and_trace(api: &'static Api, options: &Options, is_service: bool) -> impl FnOnce() + use<> {
    let quiet = if is_service { LevelFilter::INFO } else { LevelFilter::WARN };
    let level = if options.verbose { LevelFilter::DEBUG } else { quiet };
    let statements = if options.log_sql { LevelFilter::DEBUG } else { LevelFilter::OFF };
    let targets = Targets::new().with_target("toolspec", level).with_target(store::LOG_TARGET, statements);
    let targets = targets.with_target("opentelemetry_sdk", LevelFilter::WARN);
    let (export, failure) = match traces::are_wanted().then(|| traces::export(api.name)).transpose() {
        Ok(export) => (export, None),
        Err(error) => (None, Some(error)),
    };
    let (spans, flush) = export.unzip();
    match spans {
        Some(spans) => tracing_subscriber::registry().with(spans).with(lines(is_service).with_filter(targets)).init(),
        // A filter over the whole subscriber keeps spans from being made at all.
        None => tracing_subscriber::registry().with(lines(is_service)).with(targets).init(),
    }
    // The variables may be meant for the client that started this server, so they never keep it from running.
    failure.iter().for_each(|error| tracing::warn!("no traces are sent: {error:#}"));
    move || flush.into_iter().for_each(|flush| flush())
}

fn lines<S: Subscriber + for<'a> LookupSpan<'a>>(as_json: bool) -> Box<dyn Layer<S> + Send + Sync> {
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    if as_json { lines.event_format(JsonLines).boxed() } else { lines.boxed() }
}

pub async fn server(api: &'static Api, options: &Options, sandbox: Option<Sandbox>) -> Result<Arc<Server>> {
    let mut settings = Vec::new();
    if options.sandbox {
        ensure!(base_url(options).is_none(), "--sandbox and --base-url both say where the backend is. Give one");
        settings = sandbox::start(sandbox, api, ([127, 0, 0, 1], 0).into()).await?;
    }
    let environment = |name: &str| {
        let of_sandbox = settings.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone());
        of_sandbox.or_else(|| std::env::var(name).ok())
    };
    assemble(api, options, program_name(), &environment)
}

fn base_url(options: &Options) -> Option<String> {
    options.base_url.clone().filter(|url| !url.is_empty())
}

/// Opens nothing and starts nothing. `program` is the command that a person runs to answer a request.
pub fn assemble(api: &'static Api, options: &Options, program: &str, environment: Environment) -> Result<Arc<Server>> {
    let limits = &options.limits;
    let backend = backend::BackendOptions {
        base_url: base_url(options),
        allow_http: options.allow_http,
        timeout: limits.timeout,
        max_reply_bytes: limits.max_reply_bytes,
        tls: options.tls.clone(),
    };
    options.tls.check()?;
    let entries = options.servers.as_deref().map(|path| manifest::read(path, api)).transpose()?.unwrap_or_default();
    let mounted = entries.into_iter().map(|entry| Mounted::new(entry, &backend)).collect();
    let named = options.backend_id.as_deref().map(|id| id.trim().trim_end_matches('/')).filter(|id| !id.is_empty());
    let backend_label = options.sandbox.then_some("sandbox").or(named).map(Into::into);
    if let Some(name) = CHANGE_SET_TOOLS.iter().find(|name| options.change_sets && api.tool(name).is_some()) {
        bail!("change sets need the name {name}, which the spec has given to a tool of its own");
    }
    let config = Config {
        program: program.into(),
        backend,
        backend_label,
        store: Location::new(options.store.as_deref(), api.name)?,
        store_was_named: options.store.is_some(),
        budget: Budget::new(limits.max_result_bytes),
        ask_timeout: limits.ask_timeout,
        approval_life: limits.approval_ttl,
        max_in_flight: limits.max_in_flight,
        max_bytes_in_flight: limits.max_bytes_in_flight,
        max_writes_per_minute: limits.max_writes_per_minute,
        read_only: options.read_only,
        change_sets: api.change_sets || options.change_sets,
        hides_personal: options.hide_personal,
        client_confirms: options.confirm == Confirm::Client,
    };
    let catalog = Catalog::new(api, mounted, options.toolsets.as_deref())?.into();
    let notifier = Notifier::new(&options.notify, options.allow_http, &options.tls, environment)?;
    Ok(Arc::new(Server { pipeline: Pipeline::new(api, config, environment).into(), catalog, notifier }))
}

/// What this program is called on the command line.
pub fn program_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    });
    &NAME
}

/// Checks the server's own account, for a caller who has none. While that caller's toolsets of the spec are all off, bad
/// settings wait for the first call that needs them.
pub fn demand_backend(server: &Server, caller: &Caller) -> Result<()> {
    let mut toolsets = server.catalog.toolsets.iter().filter(|toolset| toolset.on && caller.may_use(&toolset.name));
    match &server.pipeline.accounts.own {
        Err(error) if toolsets.any(|toolset| matches!(toolset.members, Members::Spec(_))) => bail!("{error:#}"),
        _ => Ok(()),
    }
}
