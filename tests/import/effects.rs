//! Effects, read-back and paging: filled in where certain, and only there.

use crate::{Desk, SHOP, import};

#[test]
fn a_get_that_is_named_as_an_action_is_a_write() {
    let rows = [
        ("/pods/{name}/exec", "connectGetPodExec", false),
        ("/containers/{id}/ws", "ContainerAttachWebsocket", false),
        ("/users/{id}/delete", "getUsersIdDelete", false),
        ("/auth.revoke", "", false),
        ("/deleteUser/{id}", "", false),
        ("/session", "logOut", false),
        ("/jobs/{id}/start", "", false),
        ("/api?action=delete", "getApi", false),
        ("/tasks/{id}/start", "getTasksIdStart", false),
        ("/mail/send", "get_mail_send", false),
        ("/cache/flush", "getCacheFlush", false),
        ("/users/{id}/disable", "GetUsersDisable", false),
        ("/user/del", "getUser", false),
        ("/files/{id}/lock", "getLock", true),
        ("/exec/{id}/json", "ExecInspect", true),
        ("/connect-apps", "ListConnectApp", true),
        ("/deleted-items", "", true),
        ("/executions", "executions", true),
        ("/runs/{run}", "getWorkflowRun", true),
        ("/jobs/{id}/start-time", "getStartTime", true),
    ];
    let paths: String =
        rows.iter().map(|(path, id, _)| format!("  '{path}': {{ get: {{ operationId: '{id}' }} }}\n")).collect();
    let imported =
        import(&format!("paths:\n{paths}  /other: {{ head: {{}}, options: {{}}, post: {{ operationId: getIt }} }}"));
    let reads = rows.iter().map(|row| row.2).chain([true, false, false]);
    assert_eq!(imported.keys("/tools").len(), rows.len() + 3);
    for ((name, tool), is_read) in imported.spec["tools"].as_object().unwrap().iter().zip(reads) {
        assert_eq!(tool["effect"], if is_read { "read" } else { "irreversible" }, "{name}");
    }
}

#[test]
fn a_query_parameter_may_name_the_action() {
    for (parameter, members, effect) in [
        ("name: what, required: true", "delete, purge", "irreversible"),
        ("name: action", "status, start", "irreversible"),
        ("name: action, required: true", "list, show", "read"),
        ("name: event", "create, delete", "read"),
    ] {
        let parameter = format!("{{ {parameter}, in: query, schema: {{ enum: [{members}] }} }}");
        import(&format!("paths: {{ /api: {{ get: {{ parameters: [{parameter}] }} }} }}"))
            .is("/tools/get_api/effect", effect);
    }
}

#[test]
fn a_matching_get_gives_state_and_expect() {
    let state = |value| format!("{{ tool: get_product, args: {{ productId: {value} }} }}");
    Desk::new()
        .with("api.yaml", SHOP)
        .import("api.yaml", &[])
        .is("/tools/create_product/state", &state("reply.id"))
        .is("/tools/update_product/state", &state("args.productId"))
        .holds("/tools/update_product", "{ effect: irreversible, expect: same, volatile: [id, updatedAt] }")
        .is("/tools/delete_product/expect", "gone")
        .holds("/tools/place_order", "{ state: null, unverifiable: No read is known to show the result. }");
}

fn item(write: &str, get_parameters: &str) -> crate::Imported {
    let record = "{ properties: { name: { type: string }, size: { type: integer }, due: { type: string, format: date-time }, \
         version: { type: integer } } }";
    import(&format!(
        "paths:
  /items/{{key}}:
    get: {{ parameters: [{get_parameters}], responses: {{ 200: {{ content: {{ application/json: {{ schema: {record} }} }} }} }} }}
  /items/{{name}}: {{ {} }}",
        write.replacen("{ ", "{ operationId: write, ", 1)
    ))
}

fn body(properties: &str) -> String {
    format!("requestBody: {{ content: {{ application/json: {{ schema: {{ properties: {{ {properties} }} }} }} }} }}")
}

#[test]
fn a_put_may_create_and_may_rename_and_compares_only_what_comes_back_as_sent() {
    let put = body("name: { type: string }, size: { type: integer }, due: { type: string, format: date-time }");
    item(&format!("put: {{ {put} }}"), "")
        .holds("/tools/write/state", "{ args: { key: args.name }, absent: ok }")
        .is("/tools/write/state/after/key", "'has(args.body_name) ? args.body_name : args.name'")
        .is("/tools/write/expect", "{ name: args.body_name, size: args.size }");
}

#[test]
fn the_read_gets_what_chooses_the_target_and_nothing_that_belongs_to_one_request() {
    let shared = "{ name: X-Tenant, in: header }, { name: If-Match, in: header }, { name: fields, in: query }";
    item(&format!("delete: {{ parameters: [{shared}] }}"), shared)
        .is("/tools/write/state/args", r#"{ key: args.name, X-Tenant: "args['X-Tenant']" }"#);
}

#[test]
fn a_doubt_leaves_a_write_unverifiable() {
    for (write, get_parameters) in [
        ("delete: { responses: { 202: {} } }".into(), ""),
        ("delete: { parameters: [{ name: member, in: query, required: true }] }".into(), ""),
        ("delete: { }".into(), "{ name: region, in: query, required: true }"),
        (format!("patch: {{ {} }}", body("size: { type: string }")), ""),
        (format!("patch: {{ {} }}", body("size: { type: integer }, a: {}, b: {}")), ""),
    ] {
        item(&write, get_parameters).is("/tools/write/state", "null");
    }
}

#[test]
fn a_post_to_an_item_is_an_update_only_if_its_reply_tells_of_nothing_else() {
    let receipt = "200: { content: { application/json: { schema: { properties: { txId: { type: string } } } } } }";
    for (reply, expect) in [("204: {}", "same"), ("201: {}", "null"), (receipt, "null")] {
        item(&format!("post: {{ {}, responses: {{ {reply} }} }}", body("size: { type: integer }")), "")
            .is("/tools/write/expect", expect);
    }
}

#[test]
fn a_version_is_not_compared() {
    item(&format!("put: {{ {} }}", body("size: { type: integer }, version: { type: integer }")), "")
        .is("/tools/write/expect", "{ size: args.size }")
        .is("/tools/write/watch", "erasure")
        .is("/tools/write/volatile", "null");
}

#[test]
fn a_record_that_can_be_marked_as_deleted_is_not_expected_to_go() {
    for (field, expect) in [("name", "gone"), ("deleted", "null"), ("deleted_at", "null"), ("isDeleted", "null")] {
        let reply =
            format!("{{ content: {{ application/json: {{ schema: {{ properties: {{ {field}: {{}} }} }} }} }} }}");
        import(&format!("paths: {{ '/a/{{id}}': {{ get: {{ responses: {{ 200: {reply} }} }}, delete: {{}} }} }}"))
            .is("/tools/delete_a_by_id/expect", expect);
    }
}

#[test]
fn paging_is_filled_in_when_the_way_to_the_next_page_is_certain() {
    let list = "{ type: array, items: {} }";
    let wrapped = |more: &str| format!("{{ properties: {{ things: {list}, {more} }} }}");
    let integer =
        |name: &str, more: &str| format!("{{ name: {name}, in: query, schema: {{ type: integer, {more} }} }}");
    let cursor = "{ name: continue, in: query, schema: { type: string } }";
    let rows: [(&str, &str, &str, &str); 7] = [
        (&integer("page", "default: 0"), list, "", "{ rows: ., paging: { page: page, first: 0 } }"),
        (&integer("page", ""), list, "", "{ rows: ., paging: null }"),
        (&integer("per_page", ""), list, "Link: {}", "{ paging: { next: link, size: per_page } }"),
        (
            &integer("offset", ""),
            list,
            "X-Total-Count: {}",
            "{ paging: { offset: offset, total: { header: X-Total-Count } } }",
        ),
        (&integer("skip", ""), &wrapped("total: { type: integer }"), "", "{ rows: things, paging: { total: total } }"),
        (
            cursor,
            &wrapped("metadata: { properties: { continue: { type: string } } }"),
            "",
            "{ paging: { cursor: continue, next: metadata.continue } }",
        ),
        ("", &wrapped("id: { type: string }"), "", "{ rows: null }"),
    ];
    for (parameter, schema, headers, wanted) in rows {
        let reply = format!("{{ headers: {{ {headers} }}, content: {{ application/json: {{ schema: {schema} }} }} }}");
        import(&format!(
            "paths: {{ /things: {{ get: {{ parameters: [{parameter}], responses: {{ 200: {reply} }} }} }} }}"
        ))
        .holds("/tools/get_things", wanted);
    }
}
