//! The server as its users meet it: the built binary, real HTTP backends and a bare MCP client.

#[path = "../support/mod.rs"]
pub mod support;
