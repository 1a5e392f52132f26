//! A client over stdio. The streams that a server inherits are shared with its parent, so it must leave them as it found them.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::fixtures::{Hold, Moment};
use crate::support::{Backend, Era, Server, wait_until};

/// Gives a reading end and a writing end.
type Connect = fn() -> (OwnedFd, OwnedFd);

fn pipe() -> (OwnedFd, OwnedFd) {
    let (reader, writer) = std::io::pipe().unwrap();
    (reader.into(), writer.into())
}

fn socket() -> (OwnedFd, OwnedFd) {
    let (reader, writer) = UnixStream::pair().unwrap();
    (reader.into(), writer.into())
}

struct Running {
    child: Child,
    requests: Option<File>,
    answers: BufReader<File>,
    /// Copies of the server's own ends, as a shell keeps them.
    inherited: [OwnedFd; 2],
    flags_before: [i32; 2],
    _server: Server,
}

impl Running {
    fn start(connect: Connect) -> Self {
        let (stdin, requests) = connect();
        let (answers, stdout) = connect();
        let inherited = [stdin.try_clone().unwrap(), stdout.try_clone().unwrap()];
        let flags_before = inherited.each_ref().map(flags);
        let server = Server::loan(&Backend::sandbox());
        let child = server.command(&["serve"]).stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn().unwrap();
        let (requests, answers) = (Some(requests.into()), BufReader::new(answers.into()));
        let mut running = Self { child, requests, answers, inherited, flags_before, _server: server };
        let client = json!({ "name": "test", "version": "1" });
        running.send(
            0,
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        );
        assert_eq!(running.receive()["id"], 0);
        running
    }

    fn send(&mut self, id: u64, method: &str, params: Value) {
        let line = format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        self.requests.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        wait_until("an answer comes", || !self.answers.buffer().is_empty() || has_input(self.answers.get_ref()));
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    fn assert_flags_unchanged(&self) {
        assert_eq!(self.inherited.each_ref().map(flags), self.flags_before);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn flags(descriptor: &OwnedFd) -> i32 {
    #[expect(unsafe_code)]
    // SAFETY: the descriptor is open, and this only reads its flags.
    let flags = unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_GETFL) };
    assert!(flags >= 0);
    flags
}

/// The test holds the writing end too, so a plain read would wait for ever if the server died.
fn has_input(file: &File) -> bool {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    #[expect(unsafe_code)]
    // SAFETY: the pointer leads to one `pollfd`, as the count says.
    let ready = unsafe { libc::poll(&mut request, 1, 0) };
    ready == 1
}

#[test]
fn the_flags_are_unchanged_during_a_run_and_after_it() {
    for connect in [pipe, socket] {
        let mut running = Running::start(connect);
        running.assert_flags_unchanged();
        running.requests = None;
        wait_until("the server exits", || running.child.try_wait().unwrap().is_some());
        assert!(running.child.wait().unwrap().success());
        running.assert_flags_unchanged();
    }
}

#[test]
fn the_flags_are_unchanged_after_a_kill() {
    for connect in [pipe, socket] {
        let mut running = Running::start(connect);
        running.child.kill().unwrap();
        running.child.wait().unwrap();
        running.assert_flags_unchanged();
    }
}

#[test]
fn a_full_output_does_not_keep_the_server_from_reading() {
    // Both the answers and the blank line are far more than a pipe or a socket holds.
    const LISTS: u64 = 100;
    for connect in [pipe, socket] {
        let mut running = Running::start(connect);
        for id in 1..=LISTS {
            running.send(id, "tools/list", json!({}));
        }
        wait_until("the answers start", || has_input(running.answers.get_ref()));
        let mut requests = running.requests.as_ref().unwrap().try_clone().unwrap();
        let sender = thread::spawn(move || requests.write_all(format!("{}\n", " ".repeat(900_000)).as_bytes()));
        wait_until("the server has read on", || sender.is_finished());
        sender.join().unwrap().unwrap();

        let mut ids: Vec<_> = (0..LISTS).map(|_| running.receive()["id"].as_u64().unwrap()).collect();
        ids.sort();
        assert_eq!(ids, Vec::from_iter(1..=LISTS));
    }
}

#[test]
fn a_cancelled_call_gets_no_answer_and_sends_no_write() {
    for (era, has_forms) in Era::BOTH.into_iter().flat_map(|era| [(era, true), (era, false)]) {
        for (tool, arguments) in [("get_settings", json!({})), ("update_settings", json!({ "autoApproval": true }))] {
            let backend = Backend::sandbox();
            let server = Server::loan(&backend);
            let mut client = if has_forms { server.connect(era) } else { server.connect_without_elicitation(era) };
            client.tools();
            let hold = Hold::new(&backend, Moment::BeforeCommit, |request| request.method == "GET");
            let call = client.begin(tool, arguments);
            hold.wait();
            client.cancel(&call);
            client.tools();
            drop(hold);
            let written = client.close().stdout;
            let mut messages = written.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            assert!(messages.all(|message| message["id"] != call.id), "{written}");
            assert!(backend.writes().is_empty());
        }
    }
}

#[test]
fn the_audit_log_names_the_client_however_it_introduced_itself() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    for era in Era::BOTH {
        for mut client in [server.connect(era), server.connect_without_elicitation(era)] {
            client.tools();
            assert_eq!(client.call("set_product_status", json!({ "id": 0 }))["status"], "invalid");
        }
    }
    let names = Vec::from_iter(server.audit("refusal").iter().map(|row| row["client"].clone()));
    assert!(names.len() == 4 && names.iter().all(|name| *name == names[0] && name != ""), "{names:?}");
}

#[test]
fn a_response_that_answers_nothing_does_not_end_the_server() {
    let backend = Backend::sandbox();
    for era in Era::BOTH {
        let mut client = Server::loan(&backend).connect(era);
        for _ in 0..3 {
            assert_eq!(client.call("get_settings", json!({}))["status"], "ok");
            client.send(json!({ "jsonrpc": "2.0", "id": 99, "result": {} }));
        }
        client.close().succeeded();
    }
}
