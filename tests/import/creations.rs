//! How a new record is found. Each way has a near miss beside it, which must not be taken for it.

use crate::trust::{DELETE, GET, LIST, gets, is_unverifiable, reply};

#[test]
fn a_bare_reply_is_the_id_only_if_the_document_says_so() {
    let post = |about| format!("POST /things: $name, {}", reply(200, about, "type: integer"));
    gets(
        &[&post("The id of the thing"), GET, DELETE],
        "{ state: { args: { id: string(reply) } }, undo: { args: { id: string(reply) } } }",
    );
    is_unverifiable(&[&post("Rows changed"), GET, DELETE]);
    is_unverifiable(&[&post("The id of the thing"), "GET /things/{ownerId}: $Thing"]);
}

#[test]
fn a_link_in_the_reply_leads_to_the_record_unless_it_may_be_anothers() {
    let post =
        |status, fields| format!("POST /things: $name, {}", reply(status, "Done", &format!("properties: {fields}")));
    gets(
        &[&post(201, "{ location: { type: string } }"), GET],
        "{ state: { args: { id: lastSegment(reply.location) } } }",
    );
    let own = "{ uri: { type: string }, name: { type: string } }";
    let read = format!("GET /things/{{id}}: {}", reply(200, "It", &format!("properties: {own}")));
    gets(&[&post(200, own), &read], "{ state: { args: { id: lastSegment(reply.uri) } } }");
    is_unverifiable(&[&post(202, "{ href: { type: string } }"), GET]);
    is_unverifiable(&[&post(201, "{ url: { type: string } }"), GET]);
    is_unverifiable(&[&post(200, "{ self: { type: string }, progress: { type: integer } }"), GET]);
    is_unverifiable(&[&post(201, "{ location: { type: string } }"), LIST, DELETE]);
}

#[test]
fn a_receipt_may_name_the_id_after_the_collection() {
    let post = |field| {
        format!(
            "POST /things: $name, {}",
            reply(200, "Done", &format!("properties: {{ {field}: {{ type: string }} }}"))
        )
    };
    gets(&[&post("thingId"), GET], "{ state: { args: { id: reply.thingId } } }");
    gets(&[&post("entity_id"), GET], "{ state: { args: { id: reply.entity_id } } }");
    is_unverifiable(&[&post("jobId"), GET]);
    is_unverifiable(&[&post("orderId: { type: string }, itemId"), GET]);
}

#[test]
fn an_id_that_is_a_uuid_or_any_text_is_text() {
    let get = |other| {
        let id = format!("{{ anyOf: [{{ type: string, format: uuid }}, {other}] }}");
        format!("GET /things/{{id}}: $Thing, parameters: [{{ name: id, in: path, required: true, schema: {id} }}]")
    };
    gets(&["POST /things: $Thing", &get("{ type: string }")], "{ state: { args: { id: string(reply.id) } } }");
    is_unverifiable(&["POST /things: $Thing", &get("{ type: boolean }")]);
}

#[test]
fn a_reply_that_holds_nothing_but_records_is_a_list() {
    let list = |beside| {
        let rows = "all: { type: array, items: { $ref: '#/components/schemas/Thing' } }";
        format!("GET /things: {}", reply(200, "Them", &format!("properties: {{ {rows}{beside} }}")))
    };
    gets(&["POST /things: $Thing", &list("")], "{ state: { find: row.id == reply.id } }");
    is_unverifiable(&["POST /things: $Thing", &list(", title: { type: string }")]);
}

#[test]
fn a_placeholder_is_matched_to_the_id_however_it_is_spelt() {
    for name in ["idThing", "thingid", "thingIdOrKey", "name_or_id"] {
        gets(
            &["POST /things: $Thing", &format!("GET /things/{{{name}}}: $Thing")],
            &format!("{{ state: {{ args: {{ {name}: string(reply.id) }} }} }}"),
        );
    }
    let record = reply(200, "It", "properties: { pk: { type: string, format: uuid }, size: { type: integer } }");
    let (post, get) = (format!("POST /things: {record}"), |name| format!("GET /things/{{{name}}}: {record}"));
    gets(&[&post, &get("thing_uuid")], "{ state: { args: { thing_uuid: reply.pk } } }");
    is_unverifiable(&[&post, &get("owner_uuid")]);
    is_unverifiable(&[&post, &get("thing_key")]);
}

#[test]
fn an_example_stands_in_for_a_missing_schema() {
    let post = |example| format!("POST /things: $name, {}", reply(200, "Done", &format!("type: object, {example}")));
    gets(&[&post("example: { id: 7 }"), GET], "{ state: { args: { id: string(reply.id) } } }");
    is_unverifiable(&[&post("example: { data: { id: 7 } }"), GET]);
    is_unverifiable(&[&post(""), GET]);
}

#[test]
fn a_record_is_taken_out_of_a_reply_that_tells_of_the_call() {
    let pair = |aside| {
        let fields =
            format!("properties: {{ {aside}: {{ type: string }}, data: {{ $ref: '#/components/schemas/Thing' }} }}");
        ["POST /things", "GET /things/{id}"].map(|line| format!("{line}: {}", reply(200, "It", &fields)))
    };
    let [post, get] = pair("service");
    gets(&[&post, &get], "{ state: { at: data, args: { id: string(reply.data.id) } } }");
    let [post, get] = pair("title");
    is_unverifiable(&[&post, &get]);
}

#[test]
fn the_description_tells_a_creation_at_an_unusual_place() {
    let (below, in_project) = ("POST /things/{project}: $name, $Thing", "GET /things/{project}/{id}: $Thing");
    for (write, read) in [("PUT /things: $name, $Thing", GET), ("POST /thing: $name, $Thing", GET), (below, in_project)]
    {
        gets(&[&format!("{write}, summary: Create a thing"), read], "{ state: { args: { id: string(reply.id) } } }");
        is_unverifiable(&[&format!("{write}, summary: Test a thing"), read]);
    }
}

#[test]
fn a_record_below_another_is_read_where_its_type_lives() {
    let post = "POST /shelves/{shelf}/things: $name, summary: Create a thing, responses: { 201: {} }";
    gets(&[post, "GET /shelves/{shelf}/things: $Things", GET], "{ state: { tool: get_things_by_id } }");
    is_unverifiable(&[post, GET]);
}

#[test]
fn linking_a_record_is_never_undone_by_deleting_that_record() {
    let link =
        "POST /shelves/{shelf}/things: <required: [thingId], properties: { thingId: { type: integer } }>, $Thing";
    let (list, unlink) = ("GET /shelves/{shelf}/things: $Things", "DELETE /shelves/{shelf}/things/{thingId}");
    let undo = "undo: { tool: delete_shelves_by_shelf_things_by_thing_id }";
    gets(
        &[link, list, unlink, GET, DELETE],
        &format!("{{ state: {{ find: row.id == args.thingId, absent: ok }}, {undo} }}"),
    );
    gets(&["POST /shelves/{shelf}/things: $name, $Thing", unlink, GET, DELETE], &format!("{{ {undo} }}"));
    is_unverifiable(&[link, GET, DELETE]);
    // The row's own id need not be the user's.
    let join = "POST /things: <required: [userId], properties: { userId: { type: integer } }>, responses: { 204: {} }";
    is_unverifiable(&[join, LIST, "DELETE /things/{userId}"]);
}

#[test]
fn a_creation_that_may_update_has_no_undo() {
    gets(
        &["POST /things: $name, $Thing, summary: Create or update a thing", GET, DELETE],
        "{ expect: alike, undo: null }",
    );
}

#[test]
fn a_lone_record_that_is_created_can_be_gone() {
    let (removal, read) = ("DELETE /thing", "GET /thing: $Thing");
    gets(&[removal, read, "PUT /thing: $name, summary: Create the thing"], "{ expect: gone }");
    is_unverifiable(&[removal, read, "PUT /thing: $name, summary: Set the thing"]);
}

#[test]
fn a_list_is_known_by_the_links_or_the_offset_beside_it() {
    let rows = "members: { type: array, items: { $ref: '#/components/schemas/Thing' } }";
    let list =
        |other| format!("GET /things: {}", reply(200, "All", &format!("properties: {{ {rows}, {other}: {{}} }}")));
    gets(&[DELETE, &list("links")], "{ expect: gone }");
    is_unverifiable(&[DELETE, &list("owner")]);
    let start = |about| {
        format!("{LIST}, parameters: [{{ name: start, in: query, description: {about}, schema: {{ type: integer }} }}]")
    };
    gets(&[DELETE, &start("The offset")], "{ expect: gone }");
    is_unverifiable(&[DELETE, &start("A time")]);
}
