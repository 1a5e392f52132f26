//! The server: the tools that `build.rs` compiled from the spec, on the runtime.

// rustc recurses through argument types that hold each other, and its usual limit stops at about 100 of them.
#![recursion_limit = "65536"]

mod generated {
    include!(concat!(env!("OUT_DIR"), "/tools.rs"));
}

fn main() -> std::process::ExitCode {
    toolspec::serve::main(&generated::API)
}
