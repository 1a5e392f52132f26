//! Turns the text of a spec into Rust. It does no I/O, and `build.rs` mounts it too.

pub mod syntax;
