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

const ROOMS: &str = "
paths:
  /rooms:
    post:
      operationId: create_room_rooms_post
      requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/Room' } } } }
      responses: { 201: { content: { application/json: { schema: { $ref: '#/components/schemas/Room' } } } } }
  /rooms/{room_id}:
    parameters: [{ name: room_id, in: path, required: true, schema: { type: string } }]
    get:
      operationId: get_room_rooms__room_id__get
      responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Room' } } } } }
    delete: { operationId: delete_room_rooms__room_id__delete, responses: { 204: {} } }
components:
  schemas:
    Room: { properties: { room_id: { type: string }, name: { type: string } } }
";

/// It has the room `old`, and fails to read `odd` and `far` until they are made. If it `heeds_ids`, it answers a creation under
/// an id that is taken with the room that it has.
fn rooms(heeds_ids: bool) -> (Backend, Server) {
    let rooms = Mutex::new(json!({ "old": { "room_id": "old", "name": "Hall" } }));
    let backend = Backend::mock(move |request| {
        let mut rooms = rooms.lock().unwrap();
        if request.method == "POST" {
            let mut room = request.json();
            let id = room["room_id"].as_str().filter(|_| heeds_ids).unwrap_or("new").to_lowercase();
            room["room_id"] = id.clone().into();
            return Reply::json(201, rooms.as_object_mut().unwrap().entry(id).or_insert(room).clone());
        }
        match (request.path().rsplit('/').next().unwrap(), &*rooms) {
            (id, rooms) if rooms[id].is_object() => Reply::json(200, rooms[id].clone()),
            ("odd", _) => Reply::json(400, json!({})),
            ("far", _) => Reply::bytes(404, "text/plain", "no such route"),
            _ => Reply::json(404, json!({})),
        }
    });
    let server = Server::new(build(&import(ROOMS).text)).env("TOOLSPEC_BASE_URL", backend.url());
    (backend, server)
}

#[test]
fn a_creation_has_an_undo_only_if_its_record_is_new() {
    for (heeds_ids, arguments, status, undone) in [
        (true, json!({ "name": "Den" }), "verified", Some("new")),
        (true, json!({ "name": "Den", "room_id": "free" }), "verified", Some("free")),
        (true, json!({ "name": "Den", "room_id": "old" }), "mismatch", None),
        (true, json!({ "name": "Hall", "room_id": "old" }), "verified", None),
        (true, json!({ "name": "Den", "room_id": "odd" }), "verified", None),
        (true, json!({ "name": "Den", "room_id": "far" }), "verified", None),
        (true, json!({ "name": "Hall", "room_id": "OLD" }), "verified", None),
        (false, json!({ "name": "Den", "room_id": "old" }), "mismatch", Some("new")),
    ] {
        let (_backend, server) = rooms(heeds_ids);
        let result = server.connect(Era::Modern).approve("create_room", arguments.clone());
        let found = (result["status"].as_str(), result["undo"]["arguments"]["room_id"].as_str());
        assert_eq!(found, (Some(status), undone), "{arguments}: {result}");
        assert_eq!(result["warnings"].to_string().contains("not_new"), undone.is_none(), "{result}");
        assert_eq!(result["changes"] == json!([]), heeds_ids && arguments["room_id"] == "old", "{result}");
    }
}

#[test]
fn a_question_warns_of_an_id_that_is_taken() {
    let (_backend, server) = rooms(true);
    let mut client = server.connect(Era::Modern);
    for id in ["old", "odd"] {
        let arguments = json!({ "name": "Den", "room_id": id });
        let set = json!({ "changes": [{ "tool": "create_room", "arguments": arguments }] });
        for question in [client.ask("create_room", arguments), client.ask("apply_changes", set)] {
            assert_eq!(question.message.contains("this id exists already"), id == "old", "{}", question.message);
        }
    }
}

#[test]
fn a_rollback_spares_the_record_that_a_creation_ran_into() {
    let (backend, server) = rooms(true);
    let changes = json!([{ "tool": "create_room", "arguments": { "name": "Den", "room_id": "old" } }]);
    let result = server.connect(Era::Modern).approve("apply_changes", json!({ "changes": changes }));
    assert_holds(&result, json!({ "status": "partial", "inDoubt": [1] }));
    assert!(backend.writes().iter().all(|request| request.method == "POST"));
}
