//! What the test crates share. Everything is synchronous, and every wait ends in a panic after [`PATIENCE`].
//!
//! ```ignore
//! let backend = Backend::sandbox();
//! let mut client = Server::loan(&backend).connect(Era::Modern);
//! assert_holds(&client.call("get_product", json!({ "id": 1 })), json!({ "status": "ok", "data": { "id": 1 } }));
//! ```

pub mod backend;
pub mod build;
pub mod client;
pub mod desk;
pub mod leases;
pub mod server;
mod signals;
pub mod terminal;
pub mod tls;

use std::time::{Duration, Instant};

use serde_json::Value;

pub use backend::{Backend, Reply, Request};
pub use build::{build, build_program, in_one_piece};
pub use client::{Answer, Client, Era, Question, Step};
pub use server::{Output, Server};
pub use terminal::Terminal;

/// Long enough for a busy machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Asserts that `found` has all that `wanted` has. Objects may hold further keys; `null` also matches a missing one.
#[track_caller]
pub fn assert_holds(found: &Value, wanted: Value) {
    assert!(holds(found, &wanted), "wanted {wanted}\n found {found}");
}

fn holds(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(_), Value::Object(wanted)) => wanted.iter().all(|(key, wanted)| holds(&found[key], wanted)),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| holds(found, wanted))
        }
        _ => found == wanted,
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    // A question's first lines are wrapped.
    let unwrapped = text.replace('\n', "");
    for part in parts {
        assert!(text.contains(part) || unwrapped.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_omits(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(!text.contains(part), "{part:?} appears in:\n{text}");
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The most memory that a process has held, in bytes.
pub fn peak_memory(process: u32) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    1024 * line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
}
