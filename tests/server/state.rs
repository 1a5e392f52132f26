//! `state`, `expect`, `merge` and `undo` in their several forms.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{notes, parse, with};
use crate::support::{Answer, Backend, Reply, Request, assert_holds, assert_mentions};

fn note() -> Value {
    json!({ "name": "a", "stars": 5, "title": "Shopping", "tags": ["home"], "revision": 1 })
}

/// The backend stores `extra` along with each write.
fn also_store(backend: &Backend, extra: Value) {
    backend.intercept_writes(move |request, origin| {
        origin(&Request { body: with(request.json(), extra.clone()).to_string().into(), ..request.clone() })
    });
}

#[test]
fn a_change_that_nobody_asked_for_is_a_mismatch_if_it_matters() {
    let cases = [
        (json!({ "title": "Other" }), "mismatch"),
        (json!({ "title": null }), "mismatch"),
        (json!({ "colour": null }), "mismatch"),
        (json!({ "colour": "blue" }), "verified"),
        (json!({ "revision": 2 }), "verified"),
    ];
    for (extra, status) in cases {
        let (backend, mut client) = notes(with(note(), json!({ "colour": "red" })));
        let field = extra.as_object().unwrap().keys().next().unwrap().clone();
        also_store(&backend, extra);
        let result = client.call("edit_note", json!({ "name": "a", "stars": 9 }));
        assert_eq!(result["status"], status, "{result}");
        assert_eq!(result["mismatches"][0]["field"] == field, status == "mismatch", "{result}");
        if field != "revision" {
            assert_holds(&result["changes"], json!([{ "field": "stars" }, { "field": field }]));
        }
    }
}

#[test]
fn numbers_compare_by_value_and_null_equals_absent() {
    let (backend, mut client) = notes(note());
    also_store(&backend, parse(r#"{"stars":9.00,"colour":null}"#));
    let result = client.call("edit_note", json!({ "name": "a", "stars": 9 }));
    assert_holds(&result, json!({ "status": "verified", "changes": [{ "field": "stars" }] }));

    also_store(&backend, json!({ "stars": -9007199254740992_i64 }));
    assert_eq!(client.call("edit_note", json!({ "name": "a", "stars": -9007199254740993_i64 }))["status"], "mismatch");
}

#[test]
fn undo_restores_only_what_changed() {
    let (_backend, mut client) = notes(note());
    let result = client.call("edit_note", json!({ "name": "a", "stars": 9, "title": "Shopping" }));
    assert_eq!(result["undo"], json!({ "tool": "edit_note", "arguments": { "name": "a", "stars": 5 } }));
}

#[test]
fn a_call_whose_undo_could_not_work_needs_a_yes() {
    let (_backend, mut client) = notes(json!({ "name": "a", "stars": 11 }));
    for (change, cause) in [(json!({ "title": "New" }), "title"), (json!({ "stars": 9 }), "10")] {
        let question = client.ask("edit_note", with(json!({ "name": "a" }), change));
        assert_mentions(&question.message, &["undo", cause]);
        assert_holds(&client.answer(&question, Answer::yes()).done(), json!({ "status": "verified", "undo": null }));
    }
}

#[test]
fn a_nullable_parameter_can_remove_and_so_can_its_undo() {
    let (_backend, mut client) = notes(json!({ "name": "a", "stars": 1 }));
    let added = client.call("edit_title", json!({ "name": "a", "title": "New" }));
    assert_eq!(added["undo"]["arguments"], json!({ "name": "a", "title": null }));
    let removed = client.call("edit_title", added["undo"]["arguments"].clone());
    assert_holds(&removed, json!({ "status": "verified", "changes": [{ "before": "New", "after": null }] }));
}

#[test]
fn merge_record_sends_the_state_back_with_the_change_on_top() {
    let stored = r#"{"name":"a","owner":9007199254740993,"stars":5,"price":50000,"title":"Shopping","revision":1}"#;
    let (backend, mut client) = notes(parse(stored));
    let result = client.call("replace_record", json!({ "name": "a", "stars": 9 }));
    assert_holds(&result, json!({ "status": "verified", "undo": { "arguments": { "name": "a", "stars": 5 } } }));
    let sent = r#"{"name":"a","owner":9007199254740993,"stars":9,"price":50000,"title":"Shopping"}"#;
    assert_eq!(backend.writes()[0].text(), sent);
}

#[test]
fn merge_params_fills_in_what_the_tool_declares() {
    let (backend, mut client) = notes(note());
    let result = client.call("replace_params", json!({ "name": "a", "title": "Errands" }));
    assert_eq!(backend.writes()[0].json(), json!({ "stars": 5, "title": "Errands" }));
    assert_holds(&result, json!({ "status": "mismatch", "mismatches": [{ "field": "tags", "wanted": ["home"] }] }));
}

#[test]
fn nothing_is_written_when_the_state_cannot_be_read() {
    let replies = [
        (Reply::empty(500), "failed"),
        (Reply::bytes(200, "text/html", "<html>Sign in</html>"), "failed"),
        (Reply::bytes(200, "text/plain", "Back soon"), "failed"),
        (Reply::bytes(200, "application/pdf", "%PDF"), "failed"),
        (Reply::json(200, json!([note()])), "failed"),
        (Reply::empty(404), "invalid"),
        (Reply::empty(301).header("location", "/notes/b"), "invalid"),
    ];
    let (backend, mut client) = notes(note());
    for (reply, status) in replies {
        backend.intercept(move |_, _| reply.clone());
        assert_holds(&client.call("replace_record", json!({ "name": "a", "stars": 9 })), json!({ "status": status }));
    }
    assert_eq!(backend.lines(), ["GET /notes/a"; 7]);
}

#[test]
fn a_check_accepts_what_the_backend_normalised() {
    let (backend, mut client) = notes(note());
    let tags = json!({ "name": "a", "tags": ["Rust", " MCP ", "rust"] });
    also_store(&backend, json!({ "tags": ["mcp", "rust"] }));
    let result = client.call("set_tags", tags.clone());
    assert_holds(&result, json!({ "status": "verified", "undo": { "arguments": { "tags": ["home"] } } }));
    also_store(&backend, json!({ "tags": ["mcp"] }));
    assert_holds(&client.call("set_tags", tags), json!({ "status": "mismatch", "mismatches": [{ "field": "tags" }] }));
}

#[test]
fn a_rename_is_read_back_under_the_new_name() {
    let (backend, mut client) = notes(note());
    let result = client.call("rename_note", json!({ "name": "a", "newName": "b" }));
    assert_holds(&result, json!({ "status": "verified", "undo": { "arguments": { "name": "b", "newName": "a" } } }));
    assert_eq!(backend.lines(), ["GET /notes/a", "PATCH /notes/a", "GET /notes/b"]);
}

#[test]
fn a_rename_that_was_refused_has_failed() {
    let (backend, mut client) = notes(note());
    backend.intercept_writes(|_, _| Reply::empty(422));
    assert_holds(&client.call("rename_note", json!({ "name": "a", "newName": "b" })), json!({ "status": "failed" }));
}

#[test]
fn settle_waits_for_a_backend_that_lags() {
    let (backend, mut client) = notes(note());
    let stale_reads = Mutex::new(0..3);
    backend.intercept(move |request, origin| {
        match request.is_write() || stale_reads.lock().unwrap().next().is_none() {
            true => origin(request),
            false => Reply::json(200, note()),
        }
    });
    assert_eq!(client.call("edit_slowly", json!({ "name": "a", "stars": 9 }))["status"], "verified");
    assert_eq!(backend.requests().len(), 5);
}

#[test]
fn absent_ok_allows_a_new_target_and_still_guards_an_old_one() {
    let (_backend, mut client) = notes(note());
    assert_eq!(client.approve("put_note", json!({ "name": "b", "stars": 10 }))["status"], "verified");
    let again = client.call("put_note", json!({ "name": "b", "stars": 1 }));
    assert_holds(&again, json!({ "status": "invalid", "violations": [{ "rule": "favourite" }] }));
}

#[test]
fn a_creation_is_found_through_its_reply_and_a_deletion_by_its_absence() {
    let (backend, mut client) = notes(note());
    let created = client.approve("create_note", json!({ "stars": 2 }));
    assert_holds(
        &created,
        json!({ "status": "verified", "data": { "name": "new" }, "undo": { "tool": "delete_note" } }),
    );
    assert_eq!(backend.lines(), ["POST /notes", "GET /notes/new"]);
    assert_eq!(client.approve("delete_note", created["undo"]["arguments"].clone())["status"], "verified");
}

#[test]
fn a_creation_or_deletion_that_did_not_happen_is_a_mismatch() {
    let (backend, mut client) = notes(note());
    backend.intercept_writes(|_, _| Reply::json(200, json!({ "name": "ghost" })));
    assert_holds(&client.approve("create_note", json!({ "stars": 2 })), json!({ "status": "mismatch" }));
    assert_holds(&client.approve("delete_note", json!({ "name": "a" })), json!({ "status": "mismatch" }));

    backend.intercept_writes(|_, _| Reply::empty(201));
    assert_holds(&client.approve("create_note", json!({ "stars": 3 })), json!({ "status": "unverified" }));
}

#[test]
fn rules_and_undo_see_nested_fields_of_the_state_under_the_models_names() {
    let (_backend, mut client) = notes(json!({ "name": "a", "stars": 1, "quota": { "max_stars": 3 } }));
    let refused = client.call("rate", json!({ "name": "a", "stars": 4 }));
    assert_holds(&refused, json!({ "violations": [{ "rule": "over_quota" }] }));
    let raised = client.call("rate", json!({ "name": "a", "quota": { "maxStars": 5 } }));
    assert_eq!(raised["undo"]["arguments"], json!({ "name": "a", "quota": { "maxStars": 3 } }), "{raised}");
}

#[test]
fn a_computed_path_value_that_comes_to_nothing_is_refused() {
    let (backend, mut client) = notes(json!({ "name": "a", "stars": 1 }));
    assert_holds(&client.call("get_by_alias", json!({})), json!({ "violations": [{ "rule": "path" }] }));
    assert!(backend.requests().is_empty());
}
