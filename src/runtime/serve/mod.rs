//! The ways in: MCP, REST, the command line and the console.
//!
//! [`main`] is a whole program. [`Embedded`] puts the same tools into a program of your own.

mod commands;
mod console;
mod embed;
mod http;
mod json_lines;
mod mcp;
mod metrics;
mod notify;
mod oidc;
mod options;
mod sandbox;
mod sentence;
pub mod server;
mod setup;
mod terminal;
mod traces;
mod unexpanded;
mod web;

use std::io;
use std::process::ExitCode;
use std::task::Poll;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use tokio::signal::unix::{SignalKind, signal};

pub use self::embed::{Builder, Embedded, McpHandler};
use self::options::{Cli, Command, Options};
pub use self::sandbox::Sandbox;
use self::unexpanded::Unfilled;
use crate::contract::Api;
use crate::value::text::printable;

/// The whole of a server's `main`. Call it before any thread is started.
///
/// Exits 0 on success, 1 if a call or a check failed, and 2 if the command could not run.
pub fn main(api: &'static Api) -> ExitCode {
    run_program(api, None)
}

/// The same, with `--sandbox` and the `sandbox` command.
pub fn main_with_sandbox(api: &'static Api, sandbox: Sandbox) -> ExitCode {
    run_program(api, Some(sandbox))
}

fn run_program(api: &'static Api, sandbox: Option<Sandbox>) -> ExitCode {
    setup::tune_allocator();
    let unfilled = Unfilled::find();
    #[expect(unsafe_code)]
    // SAFETY: no other thread has started yet.
    unsafe {
        unfilled.remove_from_environment()
    };
    let mut parser = Cli::command();
    if sandbox.is_none() {
        parser = parser.mut_arg("sandbox", |flag| flag.hide(true)).mut_subcommand("sandbox", |it| it.hide(true));
    }
    let given = parser.get_matches_mut();
    let Cli { command, options } = Cli::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    let command = command.unwrap_or(Command::Serve);
    let flush_traces = setup::log_and_trace(api, &options, is_service(&command, &options));
    let checked = unfilled.check(&parser, &given);
    drop((parser, given));
    setup::release_freed_memory();
    // One thread: a call is microseconds of work between waits, and handing it between threads would cost more.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().expect("the system gives a runtime");
    // Whoever pipes a listing into `head` has what they wanted. Any other command has not said how it ended.
    let may_be_cut_short = matches!(command, Command::Audit(_) | Command::Tools { .. });
    let result = checked.and_then(|()| runtime.block_on(run(api, command, options, sandbox)));
    // A read of the terminal may still be waiting.
    runtime.shutdown_background();
    flush_traces();
    match result {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error)
            if may_be_cut_short && error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

fn is_service(command: &Command, options: &Options) -> bool {
    matches!(command, Command::Serve) && options.http.address().is_some()
}

async fn run(api: &'static Api, command: Command, mut options: Options, sandbox: Option<Sandbox>) -> Result<bool> {
    if let Command::Sandbox { listen } = command {
        return commands::sandbox(sandbox, api, listen).await;
    }
    if matches!(command, Command::Test) {
        return commands::test::run(api);
    }
    if matches!(command, Command::Smoke) {
        // It compares whole replies with the spec.
        options.limits.max_result_bytes = 0;
    }
    if matches!(command, Command::Roundtrip { .. }) {
        // Neither limit may come between a change and its undo.
        (options.limits.max_result_bytes, options.limits.max_writes_per_minute) = (0, 0);
    }
    options.change_sets |= matches!(command, Command::Undo { .. });
    let server = setup::server(api, &options, sandbox).await?;
    if matches!(
        command,
        Command::Serve | Command::Call { .. } | Command::Undo { .. } | Command::Smoke | Command::Roundtrip { .. }
    ) && !is_service(&command, &options)
    {
        setup::demand_backend(&server, &server.pipeline.local_caller())?;
    }
    if matches!(command, Command::Serve | Command::Console(_)) {
        server.start_notices(matches!(command, Command::Console(_)));
    }
    let result = match command {
        Command::Serve => match options.http.address() {
            Some(address) => Box::pin(http::serve(&server, address, &options)).await.map(|()| true),
            None => Box::pin(mcp::serve_stdio(&server, options.limits.max_request_bytes)).await.map(|()| true),
        },
        Command::Tools { json } => Box::pin(commands::tools::run(&server, json)).await,
        Command::Call { tool, arguments } => Box::pin(commands::call::run(&server, &tool, arguments, &options)).await,
        Command::Undo { id } => {
            let arguments = Some(serde_json::json!({ "id": id }).to_string());
            Box::pin(commands::call::run(&server, crate::call::set::UNDO, arguments, &options)).await
        }
        Command::Smoke => Box::pin(commands::smoke::run(&server, &options)).await,
        Command::Roundtrip { yes } => Box::pin(commands::roundtrip::run(&server, yes, &options)).await,
        Command::Approve(what) => Box::pin(commands::approve::run(&server, what)).await,
        Command::Console(how) => Box::pin(console::run(&server, how, &options)).await,
        Command::Audit(what) => Box::pin(commands::audit::run(&server, what)).await,
        Command::Pick(what) => Box::pin(commands::pick::run(&server, what, &options)).await,
        Command::Sandbox { .. } | Command::Test => unreachable!("these need no server"),
    };
    server.shut_down().await;
    result
}

/// From this call on, Ctrl-C, SIGTERM and a closed terminal complete the future instead of ending the process.
fn interruption() -> Result<impl Future<Output = ()> + Send + 'static> {
    let mut signals = Vec::new();
    // One that we were told to ignore, as by `nohup`, stays ignored.
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()]
        .into_iter()
        .filter(|it| !is_ignored(*it))
    {
        signals.push(signal(kind)?);
    }
    Ok(std::future::poll_fn(move |context| {
        if signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }))
}

#[expect(unsafe_code)]
fn is_ignored(kind: SignalKind) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(kind.as_raw_value(), std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// A signal stops what is not yet sent, and lets the rest be read back and recorded.
fn stop_on_signal(server: &crate::serve::server::Server) -> Result<()> {
    let (interruption, stopping) = (interruption()?, server.pipeline.stopping.clone());
    tokio::spawn(async move {
        interruption.await;
        stopping.cancel();
    });
    Ok(())
}
