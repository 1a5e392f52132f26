//! `toolspec new` with no checkout to lean on.

use std::fs;
use std::process::Command;
use std::sync::Mutex;

use serde_json::json;

use crate::project::Project;
use crate::scratch::{Scratch, cargo, edit, run, shared_target};
use crate::support::{Backend, Reply, assert_holds, assert_mentions, assert_omits};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
#[ignore = "needs a cold cargo build; .ci/run runs it"]
fn projects_work_with_the_toolkit_from_a_git_url() {
    let scratch = Scratch::new();
    let git = |arguments: &[&str]| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        run(Command::new("git").args(identity).args(arguments).current_dir(scratch.checkout()))
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "--message", "Copy the toolkit"]);
    let url = format!("file://{}", scratch.checkout().display());
    run(scratch.install("cli").args(["--git", &url, "toolspec-cli", "--locked"]));
    let source = format!(r#"{{ git = "{url}", rev = "{}" }}"#, git(&["rev-parse", "HEAD"]).trim());

    let shop = Project::new(&scratch, "shop", &["--from", "openapi.json"]);
    assert_mentions(shop.read("Cargo.toml"), &[&source]);
    shop.assert_serves_the_shop();
    shop.assert_is_formatted_and_passes_clippy();

    // As for a command that was copied away from where cargo installed it.
    fs::remove_file(scratch.path("cli/.crates.toml")).unwrap();
    let starter = Project::new(&scratch, "商店", &[]);
    assert_mentions(starter.read("Cargo.toml"), &[&source]);
    starter.assert_passes_its_tests();
    starter.assert_holds_nothing_of_loans();
    starter.assert_is_formatted_and_passes_clippy();
    the_starters_write_is_verified(&starter);
    a_function_can_use_another_crate(&starter.moved());
}

fn the_starters_write_is_verified(starter: &Project) {
    let code = Mutex::new(json!("TEA-001"));
    let backend = Backend::mock(move |request| {
        let mut code = code.lock().unwrap();
        if request.is_write() {
            *code = request.json()["code"].clone();
        }
        Reply::json(200, json!({ "id": 1, "name": "Green tea", "code": *code }))
    });
    let server = starter.server().env("MCP_SERVER_BASE_URL", backend.url()).env("MCP_SERVER_TOKEN", "a token");
    let result = server.call("set_item_code", json!({ "id": 1, "code": "TEA-042" }));
    assert_holds(&result, json!({ "status": "verified", "undo": { "arguments": { "code": "TEA-001" } } }));
}

fn a_function_can_use_another_crate(starter: &Project) {
    edit(&starter.folder.join("Cargo.toml"), "[dependencies]\n", "[dependencies]\nregex = \"1\"\n");
    let matching = |pattern: &str| {
        let function = format!(
            "pub fn is_item_code(code: &str) -> bool {{ regex::Regex::new({pattern:?}).unwrap().is_match(code) }}"
        );
        fs::write(starter.folder.join("spec/functions.rs"), function).unwrap();
    };
    matching("^[A-Z]+-[0-9]+$");
    starter.assert_passes_its_tests();

    // The project's tests notice a rule that lets a bad example through.
    matching("");
    let output = starter.cargo("test").output().unwrap();
    assert!(!output.status.success());
    assert_mentions(String::from_utf8_lossy(&output.stdout), &["example 2 of set_item_code"]);
}

#[test]
#[ignore = "needs a cold cargo build; .ci/run runs it"]
fn a_project_works_with_the_toolkit_from_its_packages() {
    let scratch = Scratch::new();
    run(cargo(&scratch.checkout()).args(["package", "--workspace", "--locked", "--no-verify"]));
    fs::remove_dir_all(scratch.checkout()).unwrap();
    fs::create_dir(scratch.path("crates")).unwrap();
    fs::create_dir(scratch.path("unpacked")).unwrap();
    for name in ["toolspec", "toolspec-build", "toolspec-cli", "toolspec-model"] {
        let archive = scratch.path(&format!("crates/{name}-{VERSION}.crate"));
        fs::copy(shared_target().join("package").join(archive.file_name().unwrap()), &archive).unwrap();
        run(Command::new("tar").arg("-xzf").arg(archive).current_dir(scratch.path("unpacked")));
    }
    install_the_unpacked_command(&scratch);

    // Left to itself, the command takes the packages that lie beside its own.
    let beside = Project::new(&scratch, "beside", &[]);
    assert_mentions(beside.read("Cargo.toml"), &[&format!("/unpacked/toolspec-model-{VERSION}")]);
    beside.assert_has_the_tested_versions();

    // A package that cargo downloaded differs from an unpacked one by this file alone.
    let package = scratch.path(&format!("unpacked/toolspec-cli-{VERSION}"));
    fs::write(package.join(".cargo-ok"), "").unwrap();
    edit(&package.join("build.rs"), "\n", "\n\n");
    install_the_unpacked_command(&scratch);
    let manifest = Project::new(&scratch, "published", &[]).read("Cargo.toml");
    assert_mentions(&manifest, &[&format!(r#"toolspec = {{ version = "{VERSION}" }}"#)]);
    assert_omits(manifest, &["[patch"]);

    let shop = Project::new(&scratch, "shop", &["--from", "openapi.json", "--toolkit", "crates"]);
    fs::remove_dir_all(scratch.path("crates")).unwrap();
    shop.assert_serves_the_shop();
}

/// As `docs/project.md` says.
fn install_the_unpacked_command(scratch: &Scratch) {
    let unpacked = |name: &str| scratch.path(&format!("unpacked/{name}-{VERSION}"));
    let mut install = scratch.install("cli");
    for name in ["toolspec-build", "toolspec-model"] {
        install.arg("--config").arg(format!("patch.crates-io.{name}.path='{}'", unpacked(name).display()));
    }
    run(install.arg("--path").arg(unpacked("toolspec-cli")));
}
