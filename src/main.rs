//! The server: the tools that `build.rs` compiled from the spec, on the runtime.

mod generated {
    include!(concat!(env!("OUT_DIR"), "/tools.rs"));
}

fn main() -> std::process::ExitCode {
    toolspec::serve::main(&generated::API)
}
