//! Compiles the spec into `OUT_DIR/tools.rs`, which `src/main.rs` includes.

// The library has uses for parts of it that the build has not.
#[allow(dead_code, unused_imports)]
#[path = "src/compiler/mod.rs"]
mod compiler;
#[allow(dead_code, unused_imports)]
#[path = "src/model/mod.rs"]
mod model;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fs};

use compiler::Source;

fn main() -> ExitCode {
    link_for_a_light_start();
    build().inspect_err(|message| eprintln!("{message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn build() -> Result<(), String> {
    let spec = spec_path()?;
    println!("cargo::rerun-if-changed={}", spec.display());
    let functions = Source::functions_path(&spec);
    // Cargo would build again every time for a file that is not there. To need one, the spec has to change.
    if functions.exists() {
        println!("cargo::rerun-if-changed={}", functions.display());
    }

    let source = Source::read(&spec).map_err(|message| format!("error: {message}"))?;
    let compiled = compiler::compile(&source).map_err(|diagnostics| diagnostics.to_string())?;
    compiled.warnings.to_string().lines().for_each(|line| println!("cargo::warning={line}"));

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("tools.rs");
    if fs::read_to_string(&out).is_ok_and(|code| code == compiled.code) {
        return Ok(());
    }
    fs::write(&out, compiled.code).map_err(|error| format!("error: cannot write {}: {error}", out.display()))
}

fn spec_path() -> Result<PathBuf, String> {
    println!("cargo::rerun-if-env-changed=TOOLSPEC_FILE");
    match env::var_os("TOOLSPEC_FILE").filter(|path| !path.is_empty()).map(PathBuf::from) {
        None => Ok("spec/tools.yaml".into()),
        Some(path) if path.is_absolute() => Ok(path),
        Some(path) => Err(format!(
            "error: TOOLSPEC_FILE must be an absolute path, since cargo builds in the package's own folder\n\
             help: try TOOLSPEC_FILE=\"$PWD/{}\"",
            path.display()
        )),
    }
}

/// Together these halve the server's memory at rest. `docs/performance.md` says how.
fn link_for_a_light_start() {
    let var = |name| env::var(name).unwrap_or_default();
    let is_native_release = var("PROFILE") == "release" && var("HOST") == var("TARGET");
    // mold and gold cannot read the script, so a build that sets up its own linking is left alone.
    let links_its_own_way = !var("RUSTC_LINKER").is_empty() || var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if !is_native_release || !var("TARGET").ends_with("linux-gnu") || links_its_own_way {
        return;
    }
    println!("cargo::rerun-if-changed=src/layout.ld");
    println!("cargo::rustc-link-arg-bin=toolspec-server=-T{}/src/layout.ld", var("CARGO_MANIFEST_DIR"));
    let glibc =
        Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|output| output.stdout).unwrap_or_default();
    let minor = String::from_utf8_lossy(&glibc).trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    if minor >= Some(36) {
        println!("cargo::rustc-link-arg-bin=toolspec-server=-Wl,-z,pack-relative-relocs");
    }
}
