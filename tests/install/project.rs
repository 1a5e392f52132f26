//! A project that `toolspec new` wrote, and what must hold for each.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use regex::bytes::Regex;
use serde_json::{Value, json};

use crate::scratch::{Scratch, cargo, edit, run, shared_target};
use crate::support::{Backend, Reply, Server, assert_holds, assert_mentions, assert_omits};

pub struct Project {
    pub folder: PathBuf,
    name: String,
}

impl Project {
    /// With the `toolspec` that was installed into `cli`.
    pub fn new(scratch: &Scratch, name: &str, flags: &[&str]) -> Self {
        let document: Value = serde_yaml::from_str(include_str!("../import/documents/shop.yaml")).unwrap();
        fs::write(scratch.path("openapi.json"), document.to_string()).unwrap();
        let mut toolspec = Command::new(scratch.path("cli/bin/toolspec"));
        run(toolspec.args(["new", name]).args(flags).current_dir(scratch.path("")));
        Self { folder: scratch.path(name), name: name.into() }
    }

    /// Its folder is renamed, and must build there at once.
    pub fn moved(self) -> Self {
        let folder = self.folder.with_file_name("moved");
        fs::rename(&self.folder, &folder).unwrap();
        let moved = Self { folder, ..self };
        moved.assert_passes_its_tests();
        moved
    }

    pub fn cargo(&self, command: &str) -> Command {
        let mut cargo = cargo(&self.folder);
        cargo.arg(command);
        // Clippy sees the toolkit wherever it is a path: here it has no feature, unlike in the checkout.
        cargo.env("RUSTC_WRAPPER", "clippy-driver");
        cargo
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap()
    }

    fn binary(&self) -> PathBuf {
        shared_target().join("debug").join(&self.name)
    }

    pub fn server(&self) -> Server {
        Server::new(self.binary())
    }

    /// All that a project made `--from openapi.json` must do.
    pub fn assert_serves_the_shop(&self) {
        self.assert_passes_its_tests();
        let backend = Backend::always(Reply::json(200, json!({ "id": 7, "name": "Kettle" })));
        let mut call = self.cargo("run");
        call.args(["--", "call", "get_product", r#"{"productId":7}"#]);
        call.env("SHOP_BASE_URL", backend.url()).env("SHOP_API_KEY", "a key");
        let result = run(call.env("TOOLSPEC_STORE", self.folder.with_file_name("store.db")));
        assert_holds(&result.parse().unwrap(), json!({ "status": "ok", "data": { "name": "Kettle" } }));
        assert_eq!(backend.lines(), ["GET /v1/products/7"]);

        assert_mentions(self.server().run(&["serve"]).failed(), &["SHOP_API_KEY"]);
        assert_mentions(self.read("README.md"), &["SHOP_API_KEY", "Claude Code", "Codex"]);
        self.assert_has_the_tested_versions();
        self.assert_holds_nothing_of_loans();
        self.assert_lacks_postgres();
        self.assert_a_spec_edit_compiles_only_its_own_crate();
    }

    pub fn assert_passes_its_tests(&self) {
        assert_mentions(run(&mut self.cargo("test")), &["2 passed"]);
    }

    pub fn assert_is_formatted_and_passes_clippy(&self) {
        run(cargo(&self.folder).args(["fmt", "--check"]));
        run(Command::new("rustfmt").args(["--edition=2024", "--check", "spec/functions.rs"]).current_dir(&self.folder));
        run(self.cargo("build").arg("--all-targets"));
    }

    pub fn assert_has_the_tested_versions(&self) {
        // Cargo completes the lock file, and builds nothing.
        run(cargo(&self.folder).args(["tree", "--depth=0"]));
        let checksums = |lock: &str| -> BTreeSet<String> {
            let entries = lock.split("[[package]]").filter(|entry| entry.contains("checksum"));
            entries.map(|entry| entry.lines().take(3).collect()).collect()
        };
        let (used, tested) = (checksums(&self.read("Cargo.lock")), checksums(include_str!("../../Cargo.lock")));
        assert!(used.len() > 100 && used.is_subset(&tested), "untested: {:?}", used.difference(&tested));
    }

    pub fn assert_holds_nothing_of_loans(&self) {
        // The hashes in symbols spell a short word by chance, as machine code does a single Chinese character.
        let stripped = self.folder.with_extension("stripped");
        run(Command::new("strip").arg(self.binary()).arg("-o").arg(&stripped));
        // So do the stemmer's tables, in which two endings run together.
        let words =
            "(?<chance>celoanti)|(?i:rongedie|disburs)|[Ll]oan|[Bb]orrower|toolspec-server|融e贷|贷款|放款|借款|补件";
        let loans = Regex::new(words).unwrap();
        let (mut paths, mut files) = (vec![self.folder.clone(), stripped], 0);
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else {
                let content = fs::read(&path).unwrap();
                let found = loans.captures_iter(&content).find(|found| found.name("chance").is_none());
                assert!(found.is_none(), "{found:?} in {}", path.display());
                files += 1;
            }
        }
        assert!(files > 9);

        let help = self.server().run(&["--help"]).succeeded();
        assert_mentions(&help, &[&format!("Usage: {} ", self.name)]);
        assert_omits(help, &["sandbox"]);
        assert!(self.server().run(&["--version"]).succeeded().starts_with(&format!("{} ", self.name)));
    }

    fn assert_lacks_postgres(&self) {
        assert_omits(run(cargo(&self.folder).arg("tree")), &["tokio-postgres"]);
        let refusal = self.server().run(&["audit", "--store", "postgres://localhost/shop"]).failed();
        assert_mentions(refusal, &["`postgres` feature"]);
        assert_mentions(self.read("Cargo.toml"), &[r#"features = ["oidc", "otel", "postgres"]"#]);
    }

    fn assert_a_spec_edit_compiles_only_its_own_crate(&self) {
        edit(&self.folder.join("spec/tools.yaml"), "Get a product", "Fetch one product");
        let messages = run(self.cargo("build").arg("--message-format=json"));
        let messages = messages.lines().map(|line| line.parse::<Value>().unwrap());
        let compiled = messages.filter(|message| message["reason"] == "compiler-artifact" && message["fresh"] == false);
        let names: Vec<_> = compiled.map(|message| message["target"]["name"].clone()).collect();
        assert_eq!(names, [self.name.as_str()]);
        assert_mentions(self.server().run(&["tools", "--json"]).succeeded(), &["Fetch one product"]);
    }
}
