//! The server over HTTP and its console. The tests that need an outside program are run by `.ci/steps`.

#[path = "../support/mod.rs"]
pub mod support;

mod approval;
mod console;
mod console_browser;
mod doors;
mod embedded;
mod harness;
mod keys;
mod limits;
mod load;
mod mcp;
mod operations;
mod outside;
mod postgres;
mod replicas;
mod sets;
mod store;
