//! What the compiler and the runtime must mean alike. `build.rs` mounts it too.

mod format;
pub mod pattern;
mod secret;

pub use self::format::Format;
pub use self::secret::sounds_secret;
