//! `roundtrip` changes things, and must leave nothing behind.

use std::process::Stdio;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{Hold, Moment, with};
use crate::support::{Backend, Reply, Request, Server, assert_mentions};

const REVERSIBLE: [&str; 3] = ["set_product_status", "update_product", "update_settings"];

fn snapshot(backend: &Backend) -> [Value; 3] {
    ["/loan/products/1", "/loan/products/3", "/settings"]
        .map(|path| with(backend.directly(&format!("GET {path}"), Value::Null), json!({ "updatedAt": null })))
}

/// Runs the command that `output` says restores the value, through a shell as a person would.
fn run_printed_call(server: &Server, output: &str) {
    let (_, rest) = output.rsplit_once("To restore it, run: toolspec-server").unwrap_or_else(|| panic!("{output}"));
    let arguments = rest.lines().next().unwrap();
    let template = server.command(&[]);
    let settings = template.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("\"$0\"{arguments}")]).arg(template.get_program()).env_clear().envs(settings);
    assert!(shell.output().unwrap().status.success(), "{arguments}");
}

#[test]
fn it_changes_and_restores_each_reversible_tool() {
    let backend = Backend::sandbox();
    let (server, original) = (Server::loan(&backend), snapshot(&backend));
    assert_mentions(server.run(&["roundtrip", "--yes"]).succeeded(), &REVERSIBLE);
    assert_eq!(snapshot(&backend), original);
    let logged = Vec::from_iter(server.audit("write").iter().map(|row| (row["tool"].clone(), row["status"].clone())));
    assert_eq!(logged, REVERSIBLE.map(|tool| vec![(json!(tool), json!("verified")); 2]).concat());
}

#[test]
fn it_shows_its_plan_and_asks_first() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    assert_mentions(server.run(&["roundtrip"]).failed(), &["--yes"]);
    for (keys, writes) in [("\r", 0), ("y\r", 6)] {
        let mut terminal = server.terminal(&["roundtrip"]);
        assert_mentions(terminal.expect("[y/N]"), &REVERSIBLE);
        terminal.press(keys);
        terminal.finish();
        assert_eq!(backend.writes().len(), writes);
    }
}

#[test]
fn a_write_that_changes_nothing_fails_it() {
    let backend = Backend::sandbox();
    backend.intercept_writes(|_, _| Reply::envelope(200, Value::Null, "成功"));
    assert_mentions(Server::loan(&backend).run(&["roundtrip", "--yes"]).failed(), &["mismatch"]);
}

#[test]
fn a_failed_undo_prints_the_call_that_restores() {
    let backend = Backend::sandbox();
    let (server, original) = (Server::loan(&backend), snapshot(&backend));
    let allowed = Mutex::new(0..1);
    backend.intercept_writes(move |request, origin| match allowed.lock().unwrap().next() {
        Some(_) => origin(request),
        None => Reply::envelope(400, Value::Null, "产品已锁定"),
    });
    let server = server.without("RONGEDIE_BASE_URL");
    let output = server.run(&["roundtrip", "--yes", "--base-url", &backend.url()]).failed();
    assert_ne!(snapshot(&backend), original);
    backend.stop_intercepting();
    run_printed_call(&server, &output);
    assert_eq!(snapshot(&backend), original);
}

#[test]
fn an_interruption_restores_or_prints_the_call_that_does() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let backend = Backend::sandbox();
        let (server, original) = (Server::loan(&backend), snapshot(&backend));
        let hold = Hold::new(&backend, Moment::AfterCommit, Request::is_write);
        let child =
            server.command(&["roundtrip", "--yes"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        hold.wait();
        // SAFETY: the id is that of our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
        drop(hold);
        let output = child.wait_with_output().unwrap();
        assert!(!output.status.success());
        assert!(backend.writes().len() <= 2, "it went on to the next tool");
        if snapshot(&backend) != original {
            run_printed_call(&server, &String::from_utf8([output.stdout, output.stderr].concat()).unwrap());
        }
        assert_eq!(snapshot(&backend), original);
    }
}
