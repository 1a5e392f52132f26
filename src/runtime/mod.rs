//! One call from arguments to result. It knows nothing of YAML, or of the way a call came in.

pub mod api;
pub mod arguments;
pub mod decimal;
pub mod outcome;
pub mod pattern;
pub mod scope;
pub mod text;

pub use serde_json::{Number, Value};
