//! The command for people who write specs.

mod drift;
pub mod import;
mod new;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Parser;
use toolspec_build::{self as compiler, Source};

use self::import::command::Import;
use self::new::New;

/// With the system's allocator, a quarter of an import goes into making and freeing small values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Helps to write the spec of an MCP server.
#[derive(Parser)]
#[command(name = "toolspec", version)]
enum Command {
    /// Show the errors and warnings that a build would, without cargo
    Check {
        file: PathBuf,
        /// Also name each tool and rule that this OpenAPI document does not support
        #[arg(long, value_name = "OPENAPI")]
        against: Option<PathBuf>,
        /// Let a $ref of that document lead to this file or folder
        #[arg(long, value_name = "PATH", requires = "against")]
        allow_read: Vec<PathBuf>,
    },
    /// Write a spec from a Swagger 2.0 or OpenAPI 3 document
    Import(Import),
    /// Start a project for a server of your own
    New(New),
    /// Print the JSON Schema of the spec format, for editors
    Schema,
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check { file, against, allow_read } => check(&file, against.as_deref(), &allow_read),
        Command::Import(import) => import.run().map(|()| ExitCode::SUCCESS),
        Command::New(new) => new.run().map(|()| ExitCode::SUCCESS),
        Command::Schema => schema(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn check(file: &Path, against: Option<&Path>, allow_read: &[PathBuf]) -> Result<ExitCode> {
    let source = Source::read(file).map_err(|message| anyhow!(message))?;
    let outcome = compiler::check(&source);
    let (Ok(diagnostics) | Err(diagnostics)) = &outcome;
    // A reader such as `head` may have gone, and the verdict still stands.
    _ = io::stderr().write_all(diagnostics.to_string().as_bytes());
    if outcome.is_err() {
        return Ok(ExitCode::FAILURE);
    }
    if let Some(document) = against {
        let drift = drift::find(&source, &import::command::read(document, allow_read, &Default::default())?)?;
        _ = io::stdout().write_all(drift.report(file, document).as_bytes());
        return Ok(if drift.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    writeln!(io::stdout(), "{} is valid", file.display())?;
    Ok(ExitCode::SUCCESS)
}

fn schema() -> Result<ExitCode> {
    writeln!(io::stdout(), "{:#}", compiler::syntax::schema())?;
    Ok(ExitCode::SUCCESS)
}
