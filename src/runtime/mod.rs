//! One call from arguments to result. It knows nothing of YAML, or of the way a call came in. Start at [`server`].

pub mod api;
pub mod approval;
pub mod arguments;
pub mod backend;
pub mod budget;
pub mod call;
pub mod cel;
pub mod decimal;
mod doubt;
pub mod examples;
mod facts;
mod guard;
pub mod json;
pub mod known;
pub mod mask;
mod mentions;
pub mod mount;
pub mod outcome;
mod paging;
mod past;
mod read;
mod rules;
pub mod scope;
pub mod server;
mod shape;
pub mod store;
pub mod text;
mod throttle;
pub mod toolsets;
pub mod write;

pub use serde_json::{Number, Value};
