//! The command line of a server.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::commands::{approve, audit, pick};
use super::setup::program_name;
use super::{console, http, notify, oidc, web};

/// An MCP server for one REST API. Every option is also an environment variable.
#[derive(Parser)]
#[command(name = program_name(), version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP over standard input and output (the default), or with --http over HTTP
    Serve,
    /// List the tools, with effect, toolset and schema size
    Tools {
        #[arg(long)]
        json: bool,
    },
    /// Make one call and print its result
    Call {
        tool: String,
        /// A JSON object, or - to read it from standard input
        arguments: Option<String>,
    },
    /// Undo a write or a change set
    Undo {
        /// Its number, which `audit` shows
        #[arg(value_parser = id)]
        id: i64,
    },
    /// Run the spec's examples against its rules. It needs no backend and no settings
    Test,
    /// Check the spec's examples, then call every read as an MCP client would. It never writes
    Smoke,
    /// Change and restore something with each reversible tool
    Roundtrip {
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// Answer the requests that are waiting, or change a grant
    Approve(approve::ApproveOptions),
    /// The same in a browser, with the audit log
    Console(console::ConsoleOptions),
    /// Print the audit log
    Audit(audit::AuditOptions),
    /// Choose toolsets and servers, then start an agent with them or print a client's configuration
    Pick(pick::PickOptions),
    /// Run the stand-in backend alone
    Sandbox {
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
        listen: SocketAddr,
    },
}

#[derive(Args)]
pub struct Options {
    /// Run on the embedded stand-in backend
    #[arg(long, global = true, env = "TOOLSPEC_SANDBOX", value_parser = switch)]
    pub sandbox: bool,
    /// Use this in place of the spec's baseUrl
    #[arg(long, global = true, env = "TOOLSPEC_BASE_URL", hide_env_values = true, value_name = "URL")]
    pub base_url: Option<String>,
    /// The backend's name in the store. Give the same to all servers that reach it by different URLs [default: its base URL]
    #[arg(long, global = true, env = "TOOLSPEC_BACKEND_ID", value_name = "NAME")]
    pub backend_id: Option<String>,
    /// Allow plain HTTP to a backend, a sign-in provider or a webhook that is not on this machine
    #[arg(long, global = true, env = "TOOLSPEC_ALLOW_HTTP", value_parser = switch)]
    pub allow_http: bool,
    /// Approvals and the audit log: a SQLite file or a postgres:// URL [default: a file in your state folder]
    #[arg(long, global = true, env = "TOOLSPEC_STORE", hide_env_values = true, value_name = "FILE|URL")]
    pub store: Option<String>,
    /// Who asks before a write that needs a yes
    #[arg(long, global = true, env = "TOOLSPEC_CONFIRM", default_value = "person")]
    pub confirm: Confirm,
    /// Log each call and each mounted server
    #[arg(long, global = true, env = "TOOLSPEC_VERBOSE", value_parser = switch)]
    pub verbose: bool,
    /// Log each statement on the store with its time, and without its values
    #[arg(long, global = true, env = "TOOLSPEC_LOG_SQL", value_parser = switch)]
    pub log_sql: bool,

    /// The toolsets that are on: names with commas between, all, or none
    #[arg(long, global = true, env = "TOOLSPEC_TOOLSETS", value_name = "NAMES", help_heading = "Tools")]
    pub toolsets: Option<String>,
    /// Remove every write
    #[arg(long, global = true, env = "TOOLSPEC_READ_ONLY", value_parser = switch, help_heading = "Tools")]
    pub read_only: bool,
    /// Add apply_changes and undo_changes, which make many writes with one approval
    #[arg(long, global = true, env = "TOOLSPEC_CHANGE_SETS", value_parser = switch, help_heading = "Tools")]
    pub change_sets: bool,
    /// Show only the last four characters of personal data in results
    #[arg(long, global = true, env = "TOOLSPEC_HIDE_PERSONAL", value_parser = switch, help_heading = "Tools")]
    pub hide_personal: bool,
    /// Mount the MCP servers that this file lists
    #[arg(long, global = true, env = "TOOLSPEC_SERVERS", value_name = "FILE", help_heading = "Tools")]
    pub servers: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Certificates")]
    pub tls: crate::backend::Tls,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: Limits,
    #[command(flatten, next_help_heading = "HTTP")]
    pub http: http::Options,
    #[command(flatten, next_help_heading = "HTTP")]
    pub web: web::Options,
    #[command(flatten, next_help_heading = "Team")]
    pub oidc: oidc::Options,
    #[command(flatten, next_help_heading = "Team")]
    pub notify: notify::Options,
}

#[derive(Args)]
pub struct Limits {
    /// For one call of the backend or of a mounted server
    #[arg(long, global = true, env = "TOOLSPEC_TIMEOUT", value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    pub timeout: Duration,
    /// For a person's answer [default: 300 for a write, 30 for a toolset, 600 through approve or the console]
    #[arg(long, global = true, env = "TOOLSPEC_ASK_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    pub ask_timeout: Option<Duration>,
    /// How long a yes lasts
    #[arg(long, global = true, env = "TOOLSPEC_APPROVAL_TTL", value_name = "SECONDS", value_parser = seconds, default_value = "600")]
    pub approval_ttl: Duration,
    /// A longer result is cut. At least 1000; 0 lifts the limit
    #[arg(long, global = true, env = "TOOLSPEC_MAX_RESULT_BYTES", value_name = "N", value_parser = budget, default_value = "20000")]
    pub max_result_bytes: usize,
    /// One reply of the backend, after decompression
    #[arg(long, global = true, env = "TOOLSPEC_MAX_REPLY_BYTES", value_name = "N", value_parser = positive, default_value = "33554432")]
    pub max_reply_bytes: usize,
    /// One request to this server
    #[arg(long, global = true, env = "TOOLSPEC_MAX_REQUEST_BYTES", value_name = "N", value_parser = positive, default_value = "4194304")]
    pub max_request_bytes: usize,
    /// Large replies and arguments that are handled at one time. Others wait
    #[arg(long, global = true, env = "TOOLSPEC_MAX_BYTES_IN_FLIGHT", value_name = "N", value_parser = positive, default_value = "134217728")]
    pub max_bytes_in_flight: usize,
    /// Calls at one time
    #[arg(long, global = true, env = "TOOLSPEC_MAX_IN_FLIGHT", value_name = "N", value_parser = positive, default_value = "256")]
    pub max_in_flight: usize,
    /// For each caller, across replicas. 0 lifts the limit
    #[arg(long, global = true, env = "TOOLSPEC_MAX_WRITES_PER_MINUTE", value_name = "N", default_value = "120")]
    pub max_writes_per_minute: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Confirm {
    /// The server puts its own question, with the target as it is now
    Person,
    /// The MCP client's own prompt is trusted instead
    Client,
}

/// A slip such as `flase` must not count as on.
pub fn switch(text: &str) -> Result<bool, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("expected 1 or 0"),
    }
}

pub fn positive(text: &str) -> Result<usize, &'static str> {
    text.trim().parse().ok().filter(|number| (1..1 << 40).contains(number)).ok_or("expected a whole number above 0")
}

pub fn id(text: &str) -> Result<i64, &'static str> {
    positive(text.trim_start_matches('#')).map(|number| number as i64)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.001..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0")
}

fn budget(text: &str) -> Result<usize, &'static str> {
    let bytes = text.trim().parse().ok().filter(|bytes| *bytes == 0 || *bytes >= crate::call::budget::SMALLEST);
    bytes.ok_or("expected 0, or 1000 or more")
}

/// A variable that is set to nothing counts as unset.
pub fn given(option: &Option<String>) -> Option<&str> {
    option.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
