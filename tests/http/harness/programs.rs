//! PostgreSQL and nginx, each in a folder of its own and on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use tempfile::TempDir;

use super::Process;
use crate::support::wait_until;

const NOBODY: u32 = 65534;

pub struct Postgres {
    process: Option<Process>,
    folder: TempDir,
    pub port: u16,
}

impl Postgres {
    pub const PASSWORD: &str = "database-password";

    pub fn start() -> Self {
        let mut postgres = Self { process: None, folder: TempDir::new().unwrap(), port: free_port() };
        let folder = postgres.folder.path();
        std::fs::write(folder.join("password"), Self::PASSWORD).unwrap();
        // It will not run as root.
        if folder.metadata().unwrap().uid() == 0 {
            for path in [folder, &folder.join("password")] {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let arguments = "-D data -U toolspec -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync";
        succeed(postgres.command("initdb").args(arguments.split(' ')));
        postgres.resume();
        postgres
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    pub fn url_at(port: u16) -> String {
        format!("postgres://toolspec:{}@127.0.0.1:{port}/postgres", Self::PASSWORD)
    }

    pub fn resume(&mut self) {
        let arguments = ["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()];
        let process = Process::of(self.command("postgres").args(arguments));
        self.process.insert(process).line_with("ready to accept connections");
    }

    /// At once, as in a crash.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.signal(libc::SIGQUIT);
            process.wait();
        }
    }

    pub fn log(&self) -> String {
        self.process.as_ref().unwrap().output()
    }

    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// Runs in its folder, and as its user.
    pub fn command(&self, program: &str) -> Command {
        let (mut command, owner) = (Command::new(program), self.folder.path().metadata().unwrap());
        command.current_dir(self.folder.path()).uid(owner.uid()).gid(owner.gid());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Nginx {
    pub url: String,
    _process: Process,
    _folder: TempDir,
}

impl Nginx {
    /// `http` is the inside of the block of that name, and listens on `port`.
    pub fn start(port: u16, http: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let paths =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};")).concat();
        let main = "daemon off; master_process off; pid pid; error_log stderr; events {}";
        std::fs::write(folder.path().join("nginx.conf"), format!("{main} http {{ access_log off; {paths}\n{http} }}"))
            .unwrap();
        let mut process =
            Process::of(Command::new("nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()));
        wait_until("nginx listens", || {
            assert!(!process.has_ended(), "{}", process.output());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { url: format!("http://127.0.0.1:{port}"), _process: process, _folder: folder }
    }

    /// Takes the servers in turn. `more` goes into the location.
    pub fn before(urls: &[&str], more: &str) -> Self {
        let servers: String = urls.iter().map(|url| url.replace("http://", "server ") + ";").collect();
        let location = format!(
            "proxy_pass http://team; proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host $http_host; {more}"
        );
        let port = free_port();
        Self::start(
            port,
            &format!("upstream team {{ {servers} }} server {{ listen 127.0.0.1:{port}; location / {{ {location} }} }}"),
        )
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Gives its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}
