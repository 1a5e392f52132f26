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
