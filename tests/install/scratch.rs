//! A folder outside the checkout, with a copy of the toolkit in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

const PACKAGES: [&str; 6] =
    ["toolspec", "toolspec-build", "toolspec-cli", "toolspec-model", "toolspec-server", "rongedie-sandbox"];

pub struct Scratch {
    folder: TempDir,
    /// The tests build binaries of one name in one target folder, so they take turns.
    _turn: MutexGuard<'static, ()>,
}

impl Scratch {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let scratch = Self { folder: TempDir::new().unwrap(), _turn: turn };
        let original = Path::new(env!("CARGO_MANIFEST_DIR"));
        let files = run(Command::new("git").args(["ls-files", "-zco", "--exclude-standard"]).current_dir(original));
        for file in files.split('\0').filter(|file| original.join(file).is_file()) {
            let copy = scratch.checkout().join(file);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(original.join(file), copy).unwrap();
        }
        // Only the dependencies are to be shared. Cargo would take another copy's build of the toolkit for this one's.
        run(cargo(&scratch.checkout()).arg("clean").args(PACKAGES.map(|name| format!("--package={name}"))));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn checkout(&self) -> PathBuf {
        self.path("checkout")
    }

    /// `cargo install` into the folder `root`. Add the source.
    pub fn install(&self, root: &str) -> Command {
        let mut install = cargo(self.folder.path());
        install.args(["install", "--debug", "--force", "--root"]).arg(self.path(root));
        install
    }
}

pub fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", shared_target()).env("CARGO_INCREMENTAL", "0");
    cargo.env_remove("TOOLSPEC_FILE").env_remove("RUSTC_WORKSPACE_WRAPPER").env("CLIPPY_ARGS", "-Dwarnings");
    cargo
}

pub fn shared_target() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/install")
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout.into()
}

#[track_caller]
pub fn edit(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{old:?} is missing from {}", file.display());
    fs::write(file, text.replacen(old, new, 1)).unwrap();
}
