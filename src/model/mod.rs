//! What the compiler and the runtime must mean alike. `build.rs` mounts it too.

mod amount;
mod format;
pub mod pattern;
mod secret;

pub use self::amount::{sounds_like_a_code, sounds_like_money};
pub use self::format::Format;
pub use self::secret::sounds_secret;
