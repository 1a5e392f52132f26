//! The ways in which APIs differ: envelopes, sessions, signatures, certificates and conditional writes.

#[path = "../http/harness/mod.rs"]
pub mod harness;
#[path = "../support/mod.rs"]
pub mod support;

mod alike;
mod conditions;
mod connections;
mod proxies;
mod replies;
mod sessions;

use support::{Backend, Server, build};

/// `rest` is a spec from the second line of `backend` on.
fn spec(rest: &str) -> String {
    format!("version: 1\nserver: {{ name: dialect }}\nbackend:\n  baseUrl: ${{URL}}\n{}", rest.trim_start_matches('\n'))
}

fn server(rest: &str, backend: &Backend) -> Server {
    Server::new(build(&spec(rest))).env("URL", backend.url())
}
