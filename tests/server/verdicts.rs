//! The verdict of a write: what the backend said, against what reading back shows.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::fixtures::{Hold, Moment, car_loan, loan, notes, notes_server, unasking};
use crate::support::{Backend, Era, Reply, Request, assert_holds, assert_mentions, wait_until};

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    AsAsked,
    Unchanged,
    OtherwiseChanged,
    NotReadable,
    /// It had nine stars all along.
    AlreadyAsAsked,
}

/// Asks for nine stars on a note that has five.
fn set_nine(reply: Reply, state: State) -> Value {
    let (backend, mut client) =
        notes(json!({ "name": "a", "stars": if state == State::AlreadyAsAsked { 9 } else { 5 } }));
    let written = AtomicBool::new(false);
    backend.intercept(move |request, origin| {
        if !request.is_write() {
            let hidden = state == State::NotReadable && written.load(Ordering::SeqCst);
            return if hidden { Reply::empty(500) } else { origin(request) };
        }
        written.store(true, Ordering::SeqCst);
        match state {
            State::Unchanged => {}
            State::OtherwiseChanged => drop(origin(&Request { body: r#"{"stars":7}"#.into(), ..request.clone() })),
            _ => drop(origin(request)),
        }
        reply.clone()
    });
    let result = client.call("edit_note", json!({ "name": "a", "stars": 9 }));
    assert_eq!(backend.writes().len(), 1, "{result}");
    result
}

#[track_caller]
fn check_row(replies: &[Reply], statuses: [&str; 5], warns: bool) {
    use State::*;
    for reply in replies {
        for (state, status) in
            [AsAsked, Unchanged, OtherwiseChanged, NotReadable, AlreadyAsAsked].into_iter().zip(statuses)
        {
            let result = set_nine(reply.clone(), state);
            assert_eq!(result["status"], status, "{state:?} after {reply:?}: {result}");
            let explanation = match status {
                "verified" => {
                    assert_eq!(result["warnings"].is_array(), warns, "{result}");
                    "changes"
                }
                "unverified" => "reason",
                "mismatch" => "mismatches",
                _ => "fix",
            };
            assert!(!result[explanation].is_null(), "{result}");
        }
    }
}

#[test]
fn when_the_backend_accepts() {
    check_row(&[Reply::empty(200)], ["verified", "mismatch", "mismatch", "unverified", "verified"], false);
}

#[test]
fn when_the_backend_refuses() {
    check_row(&[Reply::empty(422), Reply::empty(429)], ["verified", "failed", "mismatch", "failed", "failed"], true);
}

#[test]
fn when_the_backend_is_unclear() {
    let replies = [Reply::empty(503), Reply::empty(307).header("location", "/notes/b"), Reply::hang_up()];
    check_row(&replies, ["verified", "unknown", "mismatch", "unknown", "unknown"], true);
}

#[test]
fn a_mismatch_says_what_was_wanted_and_how_to_go_back() {
    let ignored = set_nine(Reply::empty(200), State::Unchanged);
    assert_holds(&ignored, json!({ "mismatches": [{ "field": "stars", "wanted": 9, "found": 5 }], "undo": null }));

    let partial = set_nine(Reply::json(500, json!({ "message": "disk full" })), State::OtherwiseChanged);
    let undo = json!({ "tool": "edit_note", "arguments": { "name": "a", "stars": 5 } });
    assert_holds(&partial, json!({ "changes": [{ "field": "stars", "before": 5, "after": 7 }], "undo": undo }));
    assert_mentions(&partial["error"], &["disk full"]);
}

#[test]
fn a_refusal_in_the_envelope_counts_as_a_refusal() {
    let (backend, _, mut client) = loan(Era::Modern);
    backend.intercept_writes(|_, _| Reply::envelope(400, Value::Null, "产品已锁定"));
    let result = client.call("set_product_status", json!({ "id": 3, "status": "上线" }));
    assert_holds(&result, json!({ "status": "failed", "code": 400 }));
    assert_mentions(&result["error"], &["产品已锁定"]);
}

#[test]
fn a_write_that_times_out_is_read_back() {
    for (moment, status) in [(Moment::AfterCommit, "verified"), (Moment::BeforeCommit, "unknown")] {
        let backend = Backend::sandbox();
        let _hold = Hold::new(&backend, moment, Request::is_write);
        let server = unasking(&backend).env("TOOLSPEC_TIMEOUT", "2");
        assert_holds(&server.call("update_settings", json!({ "autoApproval": true })), json!({ "status": status }));
        assert_eq!(backend.writes().len(), 1);
    }
}

#[test]
fn a_creation_whose_reply_is_lost_is_unknown() {
    let (backend, _, mut client) = loan(Era::Modern);
    backend.intercept_writes(|request, origin| {
        origin(request);
        Reply::hang_up()
    });
    assert_eq!(client.approve("create_product", car_loan())["status"], "unknown");
    assert_eq!(backend.writes().len(), 1);
}

#[test]
fn a_refused_connection_says_that_nothing_was_sent() {
    let backend = Backend::always(Reply::empty(200));
    let (server, address) = (notes_server(&backend).env("TOOLSPEC_CONFIRM", "client"), backend.address);
    drop(backend);
    wait_until("the port is closed", || std::net::TcpStream::connect(address).is_err());
    for (tool, arguments) in [("create_note", json!({ "stars": 1 })), ("edit_note", json!({ "name": "a", "stars": 1 }))]
    {
        let result = server.connect(Era::Modern).call(tool, arguments);
        assert_eq!(result["status"], "failed");
        assert_mentions(result.to_string().to_lowercase(), &["nothing was sent", &address.to_string()]);
    }
}

#[test]
fn a_write_is_read_back_and_recorded_after_its_caller_has_gone() {
    for disconnect in [false, true] {
        let (backend, server, mut client) = loan(Era::Legacy);
        let hold = Hold::new(&backend, Moment::AfterCommit, Request::is_write);
        let call = client.begin("update_settings", json!({ "autoApproval": true }));
        hold.wait();
        client.cancel(&call);
        client.request("ping", json!({}));
        if disconnect {
            client.disconnect();
        }
        drop(hold);
        wait_until("the outcome is recorded", || server.audit("write")[0]["status"] == "verified");
        client.close().succeeded();
    }
}

#[test]
fn repeating_an_unsettled_write_needs_a_yes_until_it_is_settled() {
    let (backend, _, mut client) = loan(Era::Modern);
    let online = || json!({ "id": 3, "status": "上线" });
    backend.intercept_writes(|_, _| Reply::hang_up());
    assert_eq!(client.call("set_product_status", online())["status"], "unknown");

    backend.intercept_writes(|_, _| Reply::empty(409));
    assert_eq!(client.approve("set_product_status", online())["status"], "failed");

    backend.stop_intercepting();
    assert_eq!(client.approve("set_product_status", online())["status"], "verified");
    assert_eq!(client.call("set_product_status", online())["status"], "verified");
}
