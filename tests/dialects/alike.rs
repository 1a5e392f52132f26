//! `expect: alike`, `state.at` and `state.deleted`.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::server;
use crate::support::{Backend, Era, Reply, assert_holds, assert_mentions};

const SPEC: &str = r#"
  volatile: [meta.version]
types:
  Thing:
    fields: { name: json, color: json, size: json, on: json, due: json, tags: json, meta: json, note: json, gone: json }
tools:
  get: { description: Reads., http: GET /thing, effect: read, returns: { fields: { thing: Thing } } }
  set: &set
    description: Changes it.
    http: PATCH /thing
    effect: compensable
    params:
      name: &any { type: json, optional: true }
      color: *any
      size: *any
      on: *any
      due: *any
      tags: *any
      meta: *any
    state: &thing { tool: get, at: thing, settle: 1ms }
    expect: alike
    watch: erasure
    undo: restore
  set_by_patch: &nullable { <<: *set, params: { on: { type: string, optional: true, nullable: true } } }
  set_by_put: { <<: *nullable, http: PUT /thing }
  patch: { <<: *set, params: { body: { type: json, whole: true } } }
  put:
    <<: *set
    http: PUT /thing
    state: { <<: *thing, absent: ok }
    undo: { tool: delete }
  delete:
    description: Deletes it.
    http: DELETE /thing
    effect: irreversible
    state: { <<: *thing, deleted: has(row.gone) }
    expect: gone
"#;

/// The backend answers the write by setting `changes`.
fn write(tool: &str, arguments: Value, changes: Value) -> Value {
    let thing = Mutex::new(json!({
        "name": "Old", "color": "00aabb", "size": 1, "due": "2030-01-01T23:59:59Z", "tags": ["a", "b"], "note": "Keep",
        "meta": { "version": 1, "labels": { "x": "1" }, "cpu": "1" },
    }));
    let backend = Backend::mock(move |request| {
        let mut thing = thing.lock().unwrap();
        if request.is_write() {
            thing.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        }
        // A set comes in another order each time.
        thing["tags"].as_array_mut().unwrap().reverse();
        Reply::json(200, json!({ "thing": *thing }))
    });
    server(SPEC, &backend).connect(Era::Modern).approve(tool, arguments)
}

#[test]
fn what_a_backend_respells_is_verified_and_what_it_ignores_is_not() {
    let meta = |labels: Value, cpu: &str| json!({ "meta": { "version": 2, "labels": labels, "cpu": cpu } });
    for (arguments, changes, honest, swallowed) in [
        (json!({ "color": "#FF0000" }), json!({ "color": "ff0000" }), "verified", "mismatch"),
        (json!({ "name": "old!" }), json!({ "name": "old!" }), "verified", "unverified"),
        (json!({ "name": "New", "color": "#00AABB" }), json!({ "name": "New" }), "verified", "mismatch"),
        (json!({ "due": "2030-02-01T09:00:00Z" }), json!({ "due": "2030-02-01T23:59:59Z" }), "verified", "mismatch"),
        (json!({ "size": 0.1 }), json!({ "size": 0.10000000149 }), "verified", "mismatch"),
        (json!({ "size": 0 }), json!({ "size": null }), "verified", "mismatch"),
        (json!({ "on": true }), json!({ "on": true }), "verified", "unverified"),
        (json!({ "tags": ["c"] }), json!({ "tags": ["c", "c-too"] }), "verified", "mismatch"),
        (json!({ "tags": ["a", "c"] }), json!({ "tags": ["a", "b", "c"] }), "unverified", "mismatch"),
        (json!({ "tags": ["a"] }), json!({ "tags": ["a"] }), "verified", "unverified"),
        (
            json!({ "meta": { "version": 1, "labels": { "x": "2" }, "cpu": "1000m" } }),
            meta(json!({ "x": "2" }), "1"),
            "verified",
            "mismatch",
        ),
        (json!({ "meta": { "labels": {} } }), meta(json!({}), "1"), "verified", "unverified"),
        (json!({ "size": 500 }), json!({ "size": 100 }), "mismatch", "mismatch"),
        (json!({ "name": "1.5" }), json!({ "name": "15" }), "mismatch", "mismatch"),
        (json!({ "name": "New" }), json!({ "name": "New", "note": "" }), "mismatch", "mismatch"),
    ] {
        for (tool, arguments) in [("set", arguments.clone()), ("patch", json!({ "body": arguments }))] {
            let statuses =
                [changes.clone(), json!({})].map(|changes| write(tool, arguments.clone(), changes)["status"].clone());
            assert_eq!(statuses, [honest, swallowed], "{tool} {arguments}");
        }
    }
}

#[test]
fn an_undo_sends_back_what_was_given_without_what_the_backend_owns() {
    let (labels, changes) = (
        json!({ "labels": { "y": "2" } }),
        json!({ "meta": { "version": 2, "labels": { "x": "1", "y": "2" }, "cpu": "1" }, "size": 2 }),
    );
    let old = json!({ "meta": { "labels": { "x": "1" }, "cpu": "1" } });
    assert_eq!(write("set", json!({ "meta": labels }), changes.clone())["undo"]["arguments"], old);
    let patch = write("patch", json!({ "body": { "meta": labels } }), changes);
    assert_eq!(patch["undo"]["arguments"], json!({ "body": { "meta": { "labels": { "y": null } } } }));
}

#[test]
fn a_record_that_was_there_before_is_not_deleted_as_an_undo() {
    assert_holds(
        &write("put", json!({ "name": "New" }), json!({ "name": "New" })),
        json!({ "status": "verified", "undo": null }),
    );
}

#[test]
fn a_record_that_is_marked_as_deleted_counts_as_gone() {
    assert_eq!(write("delete", json!({}), json!({ "gone": "today" }))["status"], "verified");
    assert_eq!(write("delete", json!({}), json!({}))["status"], "mismatch");
    let backend = Backend::always(Reply::json(200, json!({ "thing": { "gone": "today" } })));
    assert_mentions(server(SPEC, &backend).connect(Era::Modern).call("delete", json!({})), &["target_missing"]);
}

#[test]
fn an_undo_promises_no_more_than_the_backend_may_keep() {
    let due = |found: &str| write("set", json!({ "due": "2030-02-01T09:30:00Z" }), json!({ "due": found }));
    assert_holds(
        &due("2030-02-01T23:59:59Z"),
        json!({ "status": "verified", "warnings": [{ "rule": "undo_is_partial" }] }),
    );
    assert_eq!(due("2030-02-01T17:30:00+08:00")["warnings"], Value::Null);
    let first_value = |tool: &str| write(tool, json!({ "on": "x" }), json!({ "on": "x" }))["undo"].clone();
    assert_eq!(
        [first_value("set_by_patch"), first_value("set_by_put")["arguments"].clone()],
        [Value::Null, json!({ "on": null })]
    );
}
