//! What the compiler and the runtime must mean alike. `build.rs` mounts it too.

mod format;
pub mod pattern;

pub use self::format::Format;
