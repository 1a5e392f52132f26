//! What the server that is built from an import says of a backend that does not do as it is asked.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::import;
use crate::support::{Backend, Era, Reply, Server, assert_holds, build};

const DOCUMENT: &str = "
paths:
  /posts/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      operationId: get_post
      responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Post' } } } } }
    patch:
      operationId: edit_post
      requestBody:
        content:
          application/json:
            schema:
              properties:
                name: { type: string }
                open: { type: boolean }
                tags: { type: array, items: { type: string } }
                editors: { type: array, items: { type: integer } }
      responses: { 204: {} }
components:
  schemas:
    Post:
      properties:
        id: { type: integer }
        name: { type: string }
        open: { type: boolean }
        tags: { type: array, items: { type: string } }
        editor: { type: object, properties: { id: { type: integer } } }
        slug: { type: string }
        closed_at: { type: string, format: date-time }
";

/// The backend answers the edit by setting `changes`.
fn edit(mut arguments: Value, changes: Value) -> Value {
    let post = json!({
        "id": 1, "name": "old", "open": false, "tags": ["a", "b"], "editor": { "id": 7 }, "slug": "old",
        "closed_at": "2027-01-01T00:00:00Z",
    });
    let post = Mutex::new(post);
    let backend = Backend::mock(move |request| {
        let mut post = post.lock().unwrap();
        if request.is_write() {
            post.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        }
        Reply::json(200, post.clone())
    });
    let server = Server::new(build(&import(DOCUMENT).text)).env("TOOLSPEC_BASE_URL", backend.url());
    arguments["id"] = 1.into();
    server.connect(Era::Modern).approve("edit_post", arguments)
}

#[test]
fn an_edit_that_empties_another_field_is_a_mismatch() {
    let result = edit(json!({ "name": "new" }), json!({ "name": "new", "tags": [] }));
    assert_holds(&result, json!({ "status": "mismatch", "mismatches": [{ "field": "tags", "wanted": ["a", "b"] }] }));
}

#[test]
fn an_edit_that_changes_nothing_is_not_verified() {
    for (arguments, status) in [
        (json!({ "name": "new" }), "mismatch"),
        (json!({ "name": "old", "tags": ["c"] }), "mismatch"),
        (json!({ "name": "old", "editors": [8] }), "unverified"),
    ] {
        assert_eq!(edit(arguments.clone(), json!({}))["status"], status, "{arguments}");
    }
}

#[test]
fn what_follows_from_an_edit_is_no_mismatch() {
    for (arguments, changes) in [
        (json!({ "name": "new" }), json!({ "name": "new", "slug": "new" })),
        (json!({ "open": true }), json!({ "open": true, "closed_at": null })),
        (json!({ "tags": ["d", "c"] }), json!({ "tags": ["c", "d"] })),
        (json!({ "name": "new", "editors": [] }), json!({ "name": "new", "editor": null })),
    ] {
        assert_eq!(edit(arguments.clone(), changes)["status"], "verified", "{arguments}");
    }
}

const FORMS: &str = "
paths:
  /racks:
    post:
      operationId: add_rack
      requestBody: { content: { application/json: { schema: { properties: { name: { type: string } } } } } }
      responses: { 200: { description: The new id, content: { application/json: { schema: { type: integer } } } } }
  /racks/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Rack' } } } } }
    delete: { operationId: delete_rack }
    put:
      operationId: move_rack
      requestBody:
        content: { application/json: { schema: { required: [site], properties: { site: { type: integer } } } } }
    patch:
      operationId: edit_rack
      requestBody:
        content:
          application/json: { schema: { properties: { rack: { properties: { name: { type: string } } } } } }
    post: { operationId: rename_rack, parameters: [{ name: name, in: query }] }
  /tags:
    get:
      responses: { 200: { content: { application/json: { schema: { type: array, items: { type: string } } } } } }
    put:
      operationId: set_tags
      requestBody: { content: { application/json: { schema: { type: array, items: { type: string } } } } }
components:
  schemas:
    Rack:
      properties:
        id: { type: integer }
        name: { type: string }
        site: { properties: { id: { type: integer }, note: { type: string } } }
";

/// The backend answers any write with `1`. It shows `before` until then and `after` from then on, or 404 for null.
fn call(tool: &str, arguments: &Value, before: &Value, after: &Value) -> Value {
    let (shown, after) = (Mutex::new(before.clone()), after.clone());
    let backend = Backend::mock(move |request| {
        let mut shown = shown.lock().unwrap();
        if request.is_write() {
            *shown = after.clone();
            return Reply::json(200, json!(1));
        }
        if shown.is_null() { Reply::json(404, json!({})) } else { Reply::json(200, shown.clone()) }
    });
    let server = Server::new(build(&import(FORMS).text)).env("TOOLSPEC_BASE_URL", backend.url());
    server.connect(Era::Modern).approve(tool, arguments.clone())
}

#[test]
fn each_form_of_a_write_is_verified_with_its_undo_and_is_a_mismatch_if_lost() {
    let rack = |name, site, note| json!({ "id": 1, "name": name, "site": { "id": site, "note": note } });
    let (old, renamed) = (rack("old", 7, "cold"), rack("new", 7, "cold"));
    for (tool, arguments, before, after, undo) in [
        ("add_rack", json!({ "name": "new" }), &Value::Null, &renamed, json!({ "id": 1 })),
        ("move_rack", json!({ "id": 1, "site": 8 }), &old, &rack("old", 8, ""), json!({ "id": 1, "site": 7 })),
        (
            "edit_rack",
            json!({ "id": 1, "rack": { "name": "new" } }),
            &old,
            &renamed,
            json!({ "id": 1, "rack": { "name": "old" } }),
        ),
        ("rename_rack", json!({ "id": 1, "name": "new" }), &old, &renamed, json!({ "id": 1, "name": "old" })),
        ("set_tags", json!({ "body": ["c", "b"] }), &json!(["a"]), &json!(["b", "c"]), json!({ "body": ["a"] })),
        ("set_tags", json!({ "body": ["a"] }), &json!([]), &json!(["a"]), json!({ "body": [] })),
        ("set_tags", json!({ "body": [] }), &json!(["a"]), &json!([]), json!({ "body": ["a"] })),
    ] {
        let result = call(tool, &arguments, before, after);
        assert_eq!((&result["status"], &result["undo"]["arguments"]), (&json!("verified"), &undo), "{tool}: {result}");
        assert_eq!(call(tool, &arguments, before, before)["status"], "mismatch", "{tool} {arguments}");
    }
}

#[test]
fn a_list_that_keeps_what_was_left_out_is_not_verified() {
    let (arguments, before) = (json!({ "body": ["a"] }), json!(["a", "b"]));
    assert_eq!(call("set_tags", &arguments, &before, &before)["status"], "unverified");
}
