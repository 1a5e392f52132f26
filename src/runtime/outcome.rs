//! The result of a call.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Violation {
    pub rule: &'static str,
    pub error: String,
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}
