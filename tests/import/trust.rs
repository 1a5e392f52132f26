//! Read-backs, `merge` and undos: filled in where the document supports them, and only there.

use crate::support::{assert_mentions, assert_omits};
use crate::{Desk, Imported, SHOP, import};

/// Each operation is `METHOD /path: its keys`. `$Thing` and `$Things` stand for a reply, and `$name` for a body.
fn api(operations: &[&str]) -> Imported {
    let content = |schema: &str| format!("content: {{ application/json: {{ schema: {schema} }} }}");
    let thing = "{ $ref: '#/components/schemas/Thing' }";
    let mut paths: std::collections::BTreeMap<&str, String> = Default::default();
    for (position, operation) in operations.iter().enumerate() {
        let (line, rest) = operation.split_once(": ").unwrap_or((operation, ""));
        let (method, path) = line.split_once(' ').unwrap();
        let rest = rest
            .replace(
                "$Things",
                &format!("responses: {{ 200: {{ {} }} }}", content(&format!("{{ type: array, items: {thing} }}"))),
            )
            .replace(
                "$Wrapped",
                &format!("responses: {{ 200: {{ {} }} }}", content(&format!("{{ properties: {{ thing: {thing} }} }}"))),
            )
            .replace("$Thing", &format!("responses: {{ 200: {{ {} }}, 404: {{}} }}", content(thing)))
            .replace("$name", "<required: [name], properties: { name: { type: string } }>")
            .replace('<', "requestBody: { required: true, content: { application/json: { schema: { ")
            .replace('>', " } } } }");
        let id = if position == 0 { "operationId: it, " } else { "" };
        *paths.entry(path).or_default() += &format!("{}: {{ {id}{rest} }}, ", method.to_lowercase());
    }
    let paths: String = paths.iter().map(|(path, item)| format!("  '{path}': {{ {item} }}\n")).collect();
    let fields = "id: { type: integer }, name: { type: string }, size: { type: integer }, locked: { type: boolean }, \
        version: { type: integer }, closed_at: { type: string }, tags: { type: array, items: { type: object } }";
    import(&format!("paths:\n{paths}components: {{ schemas: {{ Thing: {{ properties: {{ {fields} }} }} }} }}"))
}

pub fn reply(status: u16, about: &str, schema: &str) -> String {
    let content = format!("content: {{ application/json: {{ schema: {{ {schema} }} }} }}");
    format!("responses: {{ {status}: {{ description: {about}, {content} }} }}")
}

/// The first operation has these keys.
#[track_caller]
pub fn gets(operations: &[&str], wanted: &str) {
    api(operations).holds("/tools/it", wanted);
}

#[track_caller]
pub fn is_unverifiable(operations: &[&str]) {
    let imported = api(operations);
    imported.holds("/tools/it", "{ state: null, undo: null, effect: irreversible }");
    assert_omits(imported.text, &["checker"]);
}

pub const GET: &str = "GET /things/{id}: $Thing";
pub const LIST: &str = "GET /things: $Things";
pub const DELETE: &str = "DELETE /things/{id}";

#[test]
fn the_usual_four_are_read_back_and_undone() {
    let state = |value| format!("{{ tool: get_product, args: {{ productId: {value} }} }}");
    Desk::new()
        .with("api.yaml", SHOP)
        .import("api.yaml", &[])
        .is("/tools/create_product/state", &state("reply.id"))
        .is("/tools/create_product/undo", "{ tool: delete_product, args: { productId: reply.id } }")
        .is("/tools/update_product/state", &state("args.productId"))
        .holds("/tools/update_product", "{ effect: compensable, expect: alike, undo: restore, volatile: null }")
        .is("/backend/volatile", "[updatedAt]")
        .holds("/tools/delete_product", "{ effect: irreversible, expect: gone }")
        .holds("/tools/place_order", "{ state: null, effect: irreversible }");
}

#[test]
fn each_way_to_the_target_is_found() {
    let size = "<properties: { size: { type: integer } }>";
    let by_id = "parameters: [{ name: id, in: path, schema: { type: integer } }], $Thing";
    for (operations, wanted) in [
        (vec![DELETE, LIST], "{ state: { tool: get_things, find: string(row.id) == args.id }, expect: gone }"),
        (
            vec!["DELETE /things/{thing_name}", LIST],
            "{ state: { find: row.name.lowerAscii() == args.thing_name.lowerAscii() } }",
        ),
        (vec![DELETE, &format!("GET /things/{{id}}: {by_id}")], "{ state: { args: { id: int(args.id) } } }"),
        (vec!["POST /things: $name, $Thing", LIST], "{ state: { find: row.id == reply.id } }"),
        (
            vec!["POST /things: $name, responses: { 201: {} }", GET],
            "{ state: { args: { id: lastSegment(replyHeaders.location) } } }",
        ),
        (
            vec!["POST /things: $name", "GET /things/{name}: $Thing"],
            "{ state: { args: { name: args.name }, absent: ok } }",
        ),
        (
            vec!["POST /things: $name, $Wrapped", "GET /things/{id}: $Wrapped"],
            "{ state: { at: thing, args: { id: string(reply.thing.id) } } }",
        ),
        (
            vec!["PUT /things: <properties: { id: { type: string }, size: { type: integer } }>", GET],
            "{ state: { args: { id: args.id } }, params: { id: string } }",
        ),
        (
            vec!["PUT /things: <properties: { id: { type: integer }, size: { type: integer } }>", GET],
            "{ merge: params }",
        ),
        (
            vec![&format!("POST /things/update/{{id}}: {size}"), "GET /things/detail/{id}: $Thing"],
            "{ undo: restore, merge: null }",
        ),
        (
            vec![&format!("PUT /things/{{id}}/size: {size}"), GET],
            "{ state: { tool: get_things_by_id }, expect: alike }",
        ),
        (
            vec!["PATCH /things/{id}: <properties: { Size: { type: integer } }>", GET],
            "{ expect: { size: { alike: args.Size } } }",
        ),
        (
            vec!["PATCH /things/{name}: $name", "GET /things/{name}: $Thing"],
            "{ state: { after: { name: args.body_name } } }",
        ),
        (
            vec!["PUT /things/{id}/size: <properties: { value: { type: integer } }>", GET],
            "{ expect: { size: { alike: args.value } } }",
        ),
        (
            vec!["POST /things: $name", "GET /things/{id}"],
            "{ returns: json, state: { args: { id: string(reply.id) } } }",
        ),
        (
            vec!["POST /thing: $name", "DELETE /thing", "GET /thing: $Thing"],
            "{ state: { absent: ok }, undo: { tool: delete_thing } }",
        ),
        (vec!["DELETE /thing", "POST /thing: $name", "GET /thing: $Thing"], "{ expect: gone }"),
        (
            vec!["POST /things: $name, responses: { 200: { description: It existed }, 201: {} }", GET, DELETE],
            "{ expect: alike, undo: null }",
        ),
        (vec!["PATCH /things/{id}: <type: object>", GET], "{ expect: alike, undo: restore }"),
        (
            vec!["POST /things/{id}/lock", "DELETE /things/{id}/lock", GET],
            "{ expect: { locked: { alike: 'true' } }, undo: { tool: delete_things_by_id_lock } }",
        ),
        (
            vec!["PUT /stars/{id}", "DELETE /stars/{id}", "GET /stars/{id}: responses: { 204: {}, 404: {} }"],
            "{ state: { absent: ok }, undo: { tool: delete_stars_by_id } }",
        ),
        (
            vec!["DELETE /things/{name}", "POST /things: $name", "GET /things/{name}: $Thing"],
            "{ undo: { tool: post_things, args: { name: before.name } } }",
        ),
    ] {
        api(&operations).holds("/tools/it", wanted);
    }
}

#[test]
fn a_doubt_leaves_a_write_unverifiable_and_says_why() {
    let query = |parameter: &str| format!("parameters: [{{ in: query, {parameter} }}]");
    for (operations, reason) in [
        (vec![&*format!("{DELETE}: {}", query("name: member, required: true")), GET], "leave its target in place"),
        (vec!["DELETE /things/{id}: summary: Cancel a thing", GET], "leave its target in place"),
        (vec!["DELETE /settings", "GET /settings: $Thing"], "leave its target in place"),
        (vec![DELETE, &format!("{GET}, {}", query("name: region, required: true"))], "No read"),
        (vec![DELETE, &format!("{LIST}, {}", query("name: after"))], "may leave records out"),
        (
            vec![DELETE, &format!("{LIST}, {}", query("name: state, schema: { default: open }"))],
            "may leave records out",
        ),
        (vec!["DELETE /things", LIST], "many records"),
        (vec!["PATCH /things/{id}: <properties: { size: { type: string } }>", GET], "shows none"),
        (vec!["POST /things/{id}: $name, responses: { 201: {} }", GET], "an action"),
        (vec!["POST /things/{id}/copy: $name, $Thing", GET], "an action"),
        (vec!["POST /things: $name, $Thing", "GET /things/{serial}: $Thing"], "Nothing says where"),
    ] {
        assert_mentions(&api(&operations).spec["tools"]["it"]["unverifiable"], &[reason]);
    }
}

#[test]
fn an_undo_that_could_do_harm_or_could_not_work_is_not_given() {
    let (by_name, removal) = ("GET /things/{name}: $Thing", "DELETE /things/{name}");
    for operations in [
        vec!["POST /things: <properties: { name: { type: string } }>, $Thing", by_name, removal],
        vec![removal, "POST /things: $name", by_name, "GET /things/{name}/parts"],
        vec![DELETE, "POST /things: $name", GET],
        vec![
            "PATCH /things/{id}: <required: [version], properties: { size: { type: integer }, version: { type: integer } }>",
            GET,
        ],
    ] {
        let imported = api(&operations);
        imported.holds("/tools/it", "{ effect: irreversible, undo: null, unverifiable: null }");
    }
}

#[test]
fn a_put_merges_unless_a_field_could_not_be_sent_back() {
    for (more, merge) in
        [("version: { type: integer }", "params"), ("tags: { type: array, items: { type: string } }", "null")]
    {
        api(&[&format!("PUT /things/{{id}}: <properties: {{ size: {{ type: integer }}, {more} }}>"), GET])
            .is("/tools/it/merge", merge)
            .is("/backend/volatile", "[closed_at, version]");
    }
}

#[test]
fn the_id_in_the_path_fills_its_twin_in_the_body() {
    api(&[
        "PUT /dept/{deptId}: <required: [deptId], properties: { deptId: { type: integer }, name: { type: string } }>",
    ])
    .holds("/tools/it/params/body_deptId", "{ wire: deptId, value: int(args.deptId) }");
}

#[test]
fn the_read_gets_what_chooses_the_target_and_the_server_sets_the_conditions() {
    let headers = "parameters: [{ name: X-Tenant, in: header }, { name: If-Match, in: header }, \
        { name: Idempotency-Key, in: header }, { name: dryRun, in: query }, { name: fields, in: query }]";
    let read = format!("GET /things/{{id}}: {headers}, responses: {{ 200: {{ headers: {{ ETag: {{}} }} }} }}");
    let imported = api(&[&format!("{DELETE}: {headers}"), &read]);
    imported
        .is("/tools/it/state/args", r#"{ id: args.id, X-Tenant: "args['X-Tenant']" }"#)
        .holds("/tools/it", "{ ifMatch: true, idempotencyKey: Idempotency-Key }");
    assert_eq!(imported.keys("/tools/it/params"), ["id", "X-Tenant", "fields"]);
}

#[test]
fn a_record_that_is_marked_as_deleted_counts_as_gone() {
    for (field, condition) in [
        ("isDeleted: { type: boolean }", "row.isDeleted == true"),
        ("deleted_at: { type: string }", "row.deleted_at != ''"),
        ("status: { enum: [live, deleted] }", "row.status in ['deleted']"),
        ("metadata: { properties: { deletionTimestamp: { type: string } } }", "has(row.metadata.deletionTimestamp)"),
    ] {
        let reply = format!(
            "responses: {{ 200: {{ content: {{ application/json: {{ schema: {{ properties: {{ id: {{ type: string }}, {field} }} }} }} }} }} }}"
        );
        let imported = api(&[DELETE, &format!("GET /things/{{id}}: {reply}")]);
        assert_mentions(&imported.spec["tools"]["it"]["state"]["deleted"], &[condition]);
        assert_omits(imported.text, &["checker"]);
    }
}

#[test]
fn a_new_record_is_found_by_its_entity_id_beside_a_status() {
    let record =
        "{ properties: { responseStatus: { type: integer }, data: { properties: { entity_id: { type: string } } } } }";
    let reply = format!("responses: {{ 200: {{ content: {{ application/json: {{ schema: {record} }} }} }} }}");
    api(&[&format!("POST /things: {reply}"), &format!("GET /things/{{id}}: {reply}")])
        .holds("/tools/it/state", "{ args: { id: reply.data.entity_id }, at: data }");
}
