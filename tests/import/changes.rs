//! How a change is lined up with its record. Each way has a near miss beside it, which must not be taken for it.

use crate::trust::{DELETE, GET, LIST, gets, is_unverifiable, reply};

const SIZE: &str = "<properties: { size: { type: integer }, note: { type: string } }>";

fn read(path: &str, fields: &str) -> String {
    format!("GET {path}: {}", reply(200, "It", &format!("properties: {{ {fields} }}")))
}

#[test]
fn a_post_that_is_described_as_a_change_is_one() {
    gets(&[&format!("POST /things/{{id}}: {SIZE}, summary: Update a thing"), GET], "{ expect: alike, undo: restore }");
    is_unverifiable(&[&format!("POST /things/{{id}}: {SIZE}, summary: Resize a thing"), GET]);
    let part = |name| format!("POST /things/{{id}}/{name}: $name, summary: Set the name");
    gets(&[&part("name"), GET], "{ expect: alike, undo: restore }");
    is_unverifiable(&[&part("alias"), GET]);
}

#[test]
fn a_wrapped_body_is_compared_with_the_bare_record() {
    let write = |method, fields| {
        format!("{method} /things/{{id}}: <properties: {{ thing: {{ properties: {{ {fields} }} }} }}>")
    };
    let expect = "expect: { .: { alike: args.thing } }, merge: null";
    gets(&[&write("PATCH", "size: { type: integer }"), GET], &format!("{{ {expect}, undo: restore }}"));
    // The undo would send the whole record, which this body cannot hold.
    gets(&[&write("PUT", "size: { type: integer }"), GET], &format!("{{ {expect}, undo: null }}"));
    is_unverifiable(&[&write("PATCH", "size: { type: string }"), GET]);
    is_unverifiable(&[&write("PATCH", "size: { type: integer }, weight: { type: integer }"), GET]);
}

#[test]
fn a_flat_body_is_compared_with_the_attributes_in_a_wrapper() {
    let attributes = "attributes: { properties: { size: { type: integer }, note: { type: string } } }";
    let get = read("/things/{id}", &format!("data: {{ properties: {{ id: {{ type: string }}, {attributes} }} }}"));
    gets(&[&format!("PATCH /things/{{id}}: {SIZE}"), &get], "{ state: { at: data.attributes }, undo: restore }");
    is_unverifiable(&["PATCH /things/{id}: $name", &get]);
}

#[test]
fn a_body_with_variants_is_compared_as_a_whole() {
    let write = |this, that| {
        let variant = |name| format!("{{ required: [{name}], properties: {{ {name}: {{}} }} }}");
        format!("PATCH /things/{{id}}: <oneOf: [{}, {}]>", variant(this), variant(that))
    };
    gets(&[&write("size", "name"), GET], "{ expect: alike, undo: restore }");
    is_unverifiable(&[&write("add", "remove"), GET]);
}

#[test]
fn a_reference_is_compared_with_the_id_of_what_it_names() {
    let site = "site: { properties: { id: { type: integer } } }, owner: { properties: { id: { type: string } } }";
    let get = read("/things/{id}", &format!("{site}, mode: {{ properties: {{ value: {{ type: string }} }} }}"));
    let write =
        |name, schema| format!("PUT /things/{{id}}: <required: [{name}], properties: {{ {name}: {{ {schema} }} }}>");
    for (name, schema, path, whole) in [
        ("site", "type: integer", "site.id", "site"),
        ("owner_id", "type: string", "owner.id", "owner"),
        ("mode", "enum: [fast, slow]", "mode.value", "mode"),
    ] {
        let expect = format!("expect: {{ {path}: {{ alike: args.{name} }} }}");
        gets(
            &[&write(name, schema), &get],
            &format!("{{ {expect}, volatile: [{whole}], undo: restore, merge: null }}"),
        );
    }
    is_unverifiable(&[&write("owner", "type: string"), &get]);
    is_unverifiable(&["PUT /things/{id}: <properties: { site: { type: integer } }>", &get]);
}

#[test]
fn new_values_may_be_in_the_query() {
    let by_name = "parameters: [{ name: name, in: query }]";
    let write = format!("PATCH /things/{{id}}: {by_name}");
    gets(&[&write, GET], "{ expect: { name: { alike: args.name } }, undo: restore }");
    is_unverifiable(&[&write, &format!("{GET}, {by_name}")]);
    is_unverifiable(&[&format!("PUT /things/{{id}}/restart: {by_name}"), GET]);
}

#[test]
fn a_put_may_replace_a_whole_list() {
    let tags = format!("GET /tags: {}", reply(200, "All", "type: array, items: { type: string }"));
    let put = |kind| format!("PUT /tags: <type: array, items: {{ type: {kind} }}>");
    gets(&[&put("string"), &tags], "{ state: { tool: get_tags }, expect: alike, undo: restore }");
    gets(
        &["PUT /tags: <properties: { names: { type: array, items: { type: string } } }>", &tags],
        "{ expect: { .: { alike: args.names } }, undo: restore }",
    );
    is_unverifiable(&[&put("integer"), &tags]);
    is_unverifiable(&[&format!("{}, summary: Add tags", put("string")), &tags]);
    is_unverifiable(&[&put("string"), &format!("{tags}, parameters: [{{ name: page, in: query }}]")]);
    is_unverifiable(&["PUT /things: <type: array, items: { $ref: '#/components/schemas/Thing' }>", LIST, GET]);
}

#[test]
fn an_id_outside_the_path_finds_its_row() {
    let removal =
        |name, required| format!("DELETE /things: parameters: [{{ name: {name}, in: query, required: {required} }}]");
    gets(&[&removal("thing_id", true), LIST], "{ state: { find: string(row.id) == args.thing_id }, expect: gone }");
    is_unverifiable(&[&removal("thing_id", false), LIST]);
    is_unverifiable(&[&removal("owner_id", true), LIST]);
}

#[test]
fn an_example_of_the_read_must_show_what_is_sent() {
    let get =
        |example| format!("GET /things/{{id}}: {}", reply(200, "It", &format!("type: object, example: {example}")));
    gets(&["PATCH /things/{id}: $name", &get("{ name: a }")], "{ expect: alike, undo: restore }");
    is_unverifiable(&["PATCH /things/{id}: $name", &get("{ data: { name: a } }")]);
}

#[test]
fn a_record_that_is_read_by_id_or_name_is_followed_to_its_new_name() {
    let get = |about| format!("{GET}, parameters: [{{ name: id, in: path, description: {about} }}]");
    gets(&["PATCH /things/{id}: $name", &get("Its id or name")], "{ state: { after: { id: args.name } } }");
    gets(&["PATCH /things/{id}: $name", &get("Its id")], "{ state: { after: null } }");
}

#[test]
fn a_change_whose_body_is_not_described_is_no_membership() {
    is_unverifiable(&["PUT /things/{id}", "POST /things: $name", GET, DELETE]);
    is_unverifiable(&["POST /things/{id}/rename", GET, DELETE]);
    gets(&["PUT /things/{id}: summary: Add a thing", "POST /things: $name", GET, DELETE], "{ state: { absent: ok } }");
}

#[test]
fn a_switch_may_be_under_actions() {
    let get = |states| read("/things/{id}", &format!("status: {{ enum: {states} }}"));
    let (write, opposite) = ("POST /things/{id}/actions/resolve", "POST /things/{id}/actions/unresolve");
    gets(
        &[write, opposite, &get("[unresolved, resolved]")],
        r#"{ expect: { status: { alike: "'resolved'" } }, undo: { tool: post_things_by_id_actions_unresolve } }"#,
    );
    is_unverifiable(&[write, &get("[unresolved, resolving, resolved]")]);
}

#[test]
fn the_id_that_finds_a_record_is_no_evidence_of_a_change() {
    let write =
        |other| format!("PUT /things: <properties: {{ id: {{ type: integer }}, {other}: {{ type: integer }} }}>");
    gets(&[&write("size"), GET], "{ expect: alike }");
    is_unverifiable(&[&write("weight"), GET]);
}

#[test]
fn the_records_that_a_reply_includes_are_not_its_rows() {
    let asides = "included: { type: array }, links: { properties: { next: { type: string } } }";
    let thing = "{ $ref: '#/components/schemas/Thing' }";
    let one = read("/things/{id}", &format!("data: {thing}, {asides}"));
    gets(&[&one], "{ rows: null, paging: null }");
    gets(&["PATCH /things/{id}: $name", &one], "{ state: { at: data }, undo: restore }");
    gets(&[&read("/things", &format!("data: {{ type: array, items: {thing} }}, {asides}"))], "{ rows: data }");
}
