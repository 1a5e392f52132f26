//! The server as its users meet it: the built binary, real HTTP backends and a bare MCP client.

#[path = "../support/mod.rs"]
pub mod support;

mod approval;
mod auth;
mod binding;
mod commands;
mod fixtures;
mod limits;
mod loan;
mod login;
mod paging;
mod replies;
mod requests;
mod roundtrip;
mod secrets;
mod settings;
mod state;
mod store;
mod terminal;
mod verdicts;
