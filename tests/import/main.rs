//! `toolspec import`, through the built binary. Every spec that a test imports must also pass `toolspec check`.

#[path = "../support/mod.rs"]
pub mod support;

mod actions;
mod backend;
mod changes;
mod command;
mod corpus;
mod creations;
mod dialects;
mod drift;
mod effects;
mod files;
mod mutations;
mod requests;
mod schemas;
mod trust;
mod update;
mod verdicts;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use support::{Output, Server, assert_holds};

/// A scratch folder in which `toolspec` runs.
struct Desk(Server);

struct Imported {
    spec: Value,
    text: String,
    summary: String,
}

impl Desk {
    fn new() -> Self {
        Self(Server::new(env!("CARGO_BIN_EXE_toolspec")))
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.home().join(name)
    }

    fn run(&self, document: &str, flags: &[&str]) -> Output {
        self.0.run(&[&["import", document, "-o", "spec.yaml"], flags].concat())
    }

    #[track_caller]
    fn import(&self, document: &str, flags: &[&str]) -> Imported {
        let output = self.run(document, flags);
        let summary = output.stderr.clone();
        output.succeeded();
        self.0.run(&["check", "spec.yaml"]).succeeded();
        let text = fs::read_to_string(self.path("spec.yaml")).unwrap();
        Imported { spec: serde_yaml::from_str(&text).unwrap(), text, summary }
    }
}

impl Imported {
    /// Asserts that what is at a JSON pointer is exactly `wanted`, which is YAML.
    #[track_caller]
    fn is(&self, pointer: &str, wanted: &str) -> &Self {
        assert_eq!(self.spec.pointer(pointer).unwrap_or(&Value::Null), &yaml(wanted), "at {pointer} in\n{}", self.text);
        self
    }

    #[track_caller]
    fn holds(&self, pointer: &str, wanted: &str) -> &Self {
        assert_holds(self.spec.pointer(pointer).unwrap_or(&Value::Null), yaml(wanted));
        self
    }

    fn keys(&self, pointer: &str) -> Vec<&str> {
        self.spec
            .pointer(pointer)
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
            .map(|(key, _)| key.as_str())
            .collect()
    }

    fn notes(&self) -> String {
        self.text.lines().filter_map(|line| line.trim_start().strip_prefix("# note: ")).collect::<Vec<_>>().join("\n")
    }
}

#[track_caller]
fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

/// `rest` is an OpenAPI 3 document less its first lines.
fn openapi(rest: &str) -> String {
    format!("openapi: 3.1.0\ninfo: {{ title: Shop API, version: 1 }}\n{rest}")
}

#[track_caller]
fn import(rest: &str) -> Imported {
    Desk::new().with("api.yaml", openapi(rest)).import("api.yaml", &[])
}

#[track_caller]
fn import_swagger(rest: &str) -> Imported {
    Desk::new().with("api.yaml", format!("swagger: 2.0\ninfo: {{ title: Shop API }}\n{rest}")).import("api.yaml", &[])
}

const SHOP: &str = include_str!("documents/shop.yaml");
const LEGACY: &str = include_str!("documents/legacy.yaml");
