//! The project as users get it: a copy that is edited and built, a package, and a git URL.

#[path = "../support/mod.rs"]
pub mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;
use support::{Backend, Era, Reply, Server, assert_holds, assert_mentions};
use tempfile::TempDir;

const OWN_SPEC: &str = "
version: 1
server: { name: notes }
backend: { baseUrl: '${NOTES_URL}' }
functions:
  is_even: { args: [integer], returns: boolean }
tools:
  get_note:
    description: One note.
    http: GET /notes/{id}
    effect: read
    params: { id: integer }
    rules:
      - { id: even, check: is_even(args.id), error: Notes have even ids., fix: Give an even id. }
";

const NEW_TOOL: &str = "
tools:
  read_settings_again:
    description: A tool that only the YAML knows.
    toolset: products
    http: GET /settings
    effect: read
";

#[test]
#[ignore = "needs a cold cargo build; .ci/run runs it"]
fn a_tool_added_to_the_yaml_alone_is_served_after_cargo_build() {
    let scratch = Scratch::new();
    let build = || {
        run(scratch.cargo().args(["build", "--locked"]));
        Server::new(shared_target().join("debug/toolspec-server")).env("TOOLSPEC_SANDBOX", "1").connect(Era::Modern)
    };
    assert_eq!(build().tools().len(), 17);

    let spec = scratch.checkout().join("spec/tools.yaml");
    fs::write(&spec, fs::read_to_string(&spec).unwrap().replacen("\ntools:\n", NEW_TOOL, 1)).unwrap();
    let mut client = build();
    assert_eq!(client.tools().len(), 18);
    assert_holds(&client.call("read_settings_again", json!({})), json!({ "status": "ok" }));
}

#[test]
#[ignore = "needs a cold cargo build; .ci/run runs it"]
fn it_installs_from_its_package() {
    let scratch = Scratch::new();
    run(scratch.cargo().args(["package", "--locked", "--no-verify"]));
    let name = concat!("toolspec-", env!("CARGO_PKG_VERSION"));
    let package = shared_target().join(format!("package/{name}.crate"));
    run(Command::new("tar").arg("-xzf").arg(package).current_dir(scratch.path()));
    fs::remove_dir_all(scratch.checkout()).unwrap();
    serves_both_specs(&scratch, &["--path", name]);
}

#[test]
#[ignore = "needs a cold cargo build; .ci/run runs it"]
fn it_installs_from_a_git_url() {
    let scratch = Scratch::new();
    let git = |arguments: &[&str]| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        run(Command::new("git").args(identity).args(arguments).current_dir(scratch.checkout()))
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "--message", "Copy the project"]);
    serves_both_specs(&scratch, &["--git", &format!("file://{}", scratch.checkout().display())]);
}

fn serves_both_specs(scratch: &Scratch, source: &[&str]) {
    let install = |root: &str, spec: Option<&Path>| {
        let root = scratch.path().join(root);
        let mut cargo = scratch.cargo();
        cargo.current_dir(scratch.path()).envs(spec.map(|spec| ("TOOLSPEC_FILE", spec)));
        run(cargo.args(["install", "--debug", "--force", "--locked", "--root"]).arg(&root).args(source));
        root.join("bin")
    };
    let bundled = install("bundled", None);
    assert_mentions(
        Server::new(bundled.join("toolspec-server")).run(&["smoke", "--sandbox"]).succeeded(),
        &["17 tools"],
    );

    let spec = scratch.path().join("notes.yaml");
    fs::write(&spec, OWN_SPEC).unwrap();
    fs::write(scratch.path().join("functions.rs"), "pub fn is_even(id: i64) -> bool { id % 2 == 0 }").unwrap();
    run(Command::new(bundled.join("toolspec")).arg("check").arg(&spec));
    let backend = Backend::always(Reply::json(200, json!({ "text": "Hello" })));
    let own = Server::new(install("own", Some(&spec)).join("toolspec-server")).env("NOTES_URL", backend.url());
    assert_holds(&own.call("get_note", json!({ "id": 2 })), json!({ "status": "ok", "data": { "text": "Hello" } }));
    assert_holds(&own.call("get_note", json!({ "id": 3 })), json!({ "violations": [{ "rule": "even" }] }));
    assert_eq!(backend.lines(), ["GET /notes/2"]);
}

/// A folder outside the checkout, with a copy of the project's files in it.
struct Scratch {
    folder: TempDir,
    /// The tests build binaries of one name in one target folder, so they take turns.
    _turn: MutexGuard<'static, ()>,
}

impl Scratch {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let scratch =
            Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner), folder: TempDir::new().unwrap() };
        let project = Path::new(env!("CARGO_MANIFEST_DIR"));
        let files = run(Command::new("git").args(["ls-files", "-zco", "--exclude-standard"]).current_dir(project));
        for file in files.split('\0').filter(|file| project.join(file).is_file()) {
            let copy = scratch.checkout().join(file);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(project.join(file), copy).unwrap();
        }
        // Only the dependencies are to be shared. Cargo would take another copy's build for this one's.
        run(scratch.cargo().args(["clean", "--package", "toolspec"]));
        scratch
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn checkout(&self) -> PathBuf {
        self.path().join("checkout")
    }

    fn cargo(&self) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(self.checkout()).env("CARGO_TARGET_DIR", shared_target()).env_remove("TOOLSPEC_FILE");
        cargo.env("CARGO_INCREMENTAL", "0");
        cargo
    }
}

fn shared_target() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/install")
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
