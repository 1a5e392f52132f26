//! Compiles one YAML description of a REST API into an MCP server. `docs/architecture.md` has the map.

pub mod compiler;
pub mod import;
mod model;
pub mod runtime;
pub mod sandbox;
pub mod serve;
