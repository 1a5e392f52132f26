//! Effects and paging: filled in where certain, and only there.

use crate::import;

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
        ("/logout/saml", "getSaml", false),
        ("/streams/{id}/start", "StreamSet_GetPlot2", false),
        ("/sessions/{id}/end", "Revoke_GetSession", false),
        ("/rounds/{id}", "Start_Get", false),
        ("/streams/{id}/plot", "StreamSet_GetPlot", true),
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
fn an_action_on_a_log_is_a_filter() {
    let action = "{ name: action, in: query, schema: { enum: [create, update, delete] } }";
    import(&format!("paths: {{ /object-changes: {{ get: {{ parameters: [{action}] }} }} }}"))
        .is("/tools/get_object_changes/effect", "read");
}

#[test]
fn paging_is_filled_in_when_the_way_to_the_next_page_is_certain() {
    let list = "{ type: array, items: {} }";
    let wrapped = |more: &str| format!("{{ properties: {{ things: {list}, {more} }} }}");
    let integer =
        |name: &str, more: &str| format!("{{ name: {name}, in: query, schema: {{ type: integer, {more} }} }}");
    let cursor = "{ name: continue, in: query, schema: { type: string } }";
    let rows: [(&str, &str, &str, &str); 9] = [
        (
            &format!("{cursor}, {}", integer("offset", "")),
            &wrapped("next_cursor: { type: string }, total_entries: { type: [integer, 'null'] }"),
            "",
            "{ paging: { offset: offset, cursor: null, total: total_entries } }",
        ),
        ("", &wrapped("nextLink: { type: string }"), "", "{ paging: { next: { url: nextLink } } }"),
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
