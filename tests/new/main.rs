//! What `toolspec new` writes and refuses. `tests/install` builds such projects.

#[path = "../support/mod.rs"]
pub mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use support::{Output, Server, assert_holds, assert_mentions, assert_omits};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/documents/shop.yaml");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A scratch folder in which `toolspec` runs. It lies inside this workspace's own folder.
struct Desk(Server);

impl Desk {
    fn new() -> Self {
        Self(Server::new(env!("CARGO_BIN_EXE_toolspec")))
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.0.run(&[&["new"], arguments].concat())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.home().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn list(&self, folder: &str) -> String {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let names: BTreeSet<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        Vec::from_iter(names).join(" ")
    }

    /// As cargo reads the project's manifest.
    #[track_caller]
    fn package(&self, project: &str) -> Value {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--no-deps", "--format-version=1", "--offline"]).current_dir(self.path(project));
        let output = cargo.output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["packages"][0].take()
    }

    /// Empty stand-ins for the toolkit's packages.
    fn write_packages(&self, folder: &str) {
        for name in ["toolspec", "toolspec-build", "toolspec-model"] {
            self.write(&format!("{folder}/{name}-{VERSION}/Cargo.toml"), "");
        }
    }
}

#[test]
fn a_starter_project_depends_on_this_checkout_and_its_versions() {
    let desk = Desk::new();
    let output = desk.run(&["shop"]);
    assert_mentions(&output.stderr, &["the binary `shop`", "SHOP_BASE_URL, SHOP_TOKEN", "a workspace of its own"]);
    assert_eq!(desk.list("shop"), ".gitignore Cargo.lock Cargo.toml README.md build.rs spec src tests");
    let checked = desk.0.run(&["check", "shop/spec/tools.yaml"]);
    assert_eq!((checked.code, &*checked.stderr), (Some(0), ""));

    let root = Path::new(CHECKOUT).canonicalize().unwrap();
    let runtime = json!({ "name": "toolspec", "path": root.join("src/runtime"), "features": [] });
    let compiler = json!({ "name": "toolspec-build", "path": root.join("src/compiler"), "kind": "build" });
    assert_holds(&desk.package("shop"), json!({ "name": "shop", "dependencies": [runtime, compiler] }));

    let rmcp = include_str!("../../Cargo.lock").split("\n\n").find(|entry| entry.contains("name = \"rmcp\"")).unwrap();
    assert_mentions(desk.read("shop/Cargo.lock"), &[rmcp]);
    assert_omits(desk.read("shop/Cargo.lock"), &["rongedie"]);
}

#[test]
fn a_project_has_the_profiles_of_the_bundled_server() {
    let desk = Desk::new();
    desk.run(&["shop"]).succeeded();
    let manifest = desk.read("shop/Cargo.toml");
    assert_mentions(include_str!("../../Cargo.toml"), &[&manifest[manifest.find("\n[profile.").unwrap()..]]);
}

#[test]
fn an_imported_project_has_imports_spec_and_summary_and_a_readme_with_its_settings() {
    let desk = Desk::new();
    let created = desk.run(&["store", "--from", SHOP, "--only", "getProduct"]);
    let imported = desk.0.run(&["import", SHOP, "-o", "spec.yaml", "--only", "getProduct"]);
    assert_mentions(created.stderr, &["1 tools from 1 operations", imported.stderr.split_once(": ").unwrap().1]);
    assert_eq!(desk.read("store/spec/tools.yaml"), desk.read("spec.yaml"));

    let readme = desk.read("store/README.md");
    assert_mentions(&readme, &["`SHOP_BASE_URL`: `https://shop.example.com`", "[mcp_servers.shop]", "`store approve`"]);
    let (_, rest) = readme.split_once("```json\n").unwrap();
    let configuration: Value = serde_json::from_str(rest.split_once("```").unwrap().0).unwrap();
    let env = json!({ "SHOP_BASE_URL": "${SHOP_BASE_URL:-}" });
    let entry = json!({ "command": "/absolute/path/to/target/release/store", "env": env });
    assert_holds(&configuration, json!({ "mcpServers": { "shop": entry } }));
}

#[test]
fn any_folder_name_gives_names_that_cargo_takes() {
    let (desk, long) = (Desk::new(), "x".repeat(200));
    for (folder, binary, package) in [
        ("deep/er/shop/", "shop", "shop"),
        ("My Shop.v2", "My-Shop-v2", "My-Shop-v2"),
        ("商店", "商店", "mcp-server"),
        ("3d", "3d", "mcp-3d"),
        ("null", "null", "null"),
        ("build", "build-mcp", "build-mcp"),
        ("toolspec", "toolspec-mcp", "toolspec-mcp"),
        ("a\"\n{{binary}}`#", "a-binary", "a-binary"),
        (&long, &long[..50], &long[..50]),
    ] {
        desk.run(&[folder]).succeeded();
        assert_holds(&desk.package(folder), json!({ "name": package, "default_run": binary }));
        desk.0.run(&["check", &format!("{folder}/spec/tools.yaml")]).succeeded();
    }
    assert_mentions(desk.run(&["!?"]).failed(), &["needs a letter or a digit"]);
}

#[test]
fn only_a_new_or_empty_folder_is_used() {
    let desk = Desk::new();
    desk.write("old/README.md", "Mine");
    for folder in ["old", "missing/../old"] {
        assert_mentions(desk.run(&[folder]).failed(), &["is not empty"]);
    }
    assert_mentions(desk.run(&["old/README.md"]).failed(), &["as a folder"]);
    assert_eq!([desk.list("."), desk.list("old"), desk.read("old/README.md")], ["old", "README.md", "Mine"]);

    fs::create_dir(desk.path("empty")).unwrap();
    let status = desk.0.command(&["new", "."]).current_dir(desk.path("empty")).output().unwrap().status;
    assert!(status.success());
    assert_eq!(desk.package("empty")["name"], "empty");
}

#[test]
fn a_failure_leaves_nothing_behind() {
    let desk = Desk::new();
    desk.write("given/broken.json", "{");
    for name in ["toolspec", "toolspec-build", "toolspec-model"] {
        desk.write(&format!("given/crates/{name}-{VERSION}.crate"), "not an archive");
    }
    for (flags, error) in [
        (&["--from", "given/broken.json"][..], "broken.json"),
        (&["--from", SHOP, "--tag", "Nothing"], "Nothing"),
        (&["--tag", "Products"], "--from"),
        (&["--toolkit", "given"], "not a checkout"),
        (&["--toolkit", "git@git.example.com:team/toolspec"], "ssh://"),
        (&["--toolkit", "given/crates"], "cannot unpack"),
    ] {
        assert_mentions(desk.run(&[&["new/shop"], flags].concat()).failed(), &[error]);
        assert_eq!(desk.list("."), "given");
    }
}

#[test]
fn a_git_url_is_written_with_its_revision_and_without_its_credentials() {
    for (given, source) in [
        ("https://git.example.com/toolspec.git", "git+https://git.example.com/toolspec.git"),
        ("https://me:hunter2@git.example.com/toolspec#v1", "git+https://git.example.com/toolspec?rev=v1"),
        ("ssh://git@git.example.com/toolspec#0123abc", "git+ssh://git@git.example.com/toolspec?rev=0123abc"),
    ] {
        let desk = Desk::new();
        assert_omits(desk.run(&["shop", "--toolkit", given]).stderr, &["hunter2"]);
        assert_holds(&desk.package("shop")["dependencies"], json!([{ "source": source }, { "source": source }]));
    }
}

#[test]
fn a_toolkits_path_stays_text_in_the_manifest() {
    let (desk, folder) = (Desk::new(), "a \"b\" \\ {{binary}} 包");
    desk.write_packages(folder);
    desk.run(&["shop", "--toolkit", folder]).succeeded();
    let path = format!(r#"/a \"b\" \\ {{{{binary}}}} 包/toolspec-model-{VERSION}" }}"#);
    assert_mentions(desk.read("shop/Cargo.toml"), &["[patch.crates-io]", &path]);
    assert_eq!(desk.package("shop")["dependencies"][0]["req"], format!("^{VERSION}"));
}
