//! What is in the list, and that nothing else can be reached.

use serde_json::json;

use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions, build};
use crate::{ON_DEMAND, all_off, listed, names, use_tool, wish, wish_for};

/// `archive` is undone by a tool of another toolset.
const SHELF: &str = "
version: 1
server: { name: shelf }
backend: { baseUrl: '${SHELF_URL}' }
toolsets:
  main: { description: Books, default: true, approve: context }
  rescue: { description: Bring books back, default: false, approve: context }
  stats: { description: Figures, default: false, approve: allow }
  vault: { description: Keys, default: false, approve: context }
tools:
  get_book:
    { description: One book., toolset: main, http: GET /book, effect: read, returns: { fields: { archived: boolean } } }
  archive:
    description: Archive the book.
    toolset: main
    http: POST /archive
    effect: reversible
    state: { tool: get_book }
    expect: { archived: 'true' }
    undo: { tool: unarchive }
  unarchive:
    description: Bring the book back.
    toolset: rescue
    http: POST /unarchive
    effect: reversible
    state: { tool: get_book }
    expect: { archived: 'false' }
    undo: { tool: archive }
  count: { description: Count., toolset: stats, http: GET /count, effect: read }
  recount: { description: Count anew., toolset: stats, http: POST /count, effect: irreversible, unverifiable: No read. }
  list_doors: { description: The doors., toolset: vault, http: GET /doors, effect: read }
  set_lock:
    description: Set a lock.
    toolset: vault
    http: POST /lock
    effect: irreversible
    unverifiable: No read.
    params:
      lock: { fields: { pin: { type: string, secret: true } } }
";

pub fn shelf() -> (Backend, Server) {
    let archived = std::sync::Mutex::new(false);
    let backend = Backend::mock(move |request| {
        let mut archived = archived.lock().unwrap();
        *archived = request.path() == "/archive" || *archived && request.path() != "/unarchive";
        Reply::json(200, json!({ "archived": *archived }))
    });
    let server = Server::new(build(SHELF)).env("SHELF_URL", backend.url());
    (backend, server)
}

#[test]
fn with_every_toolset_on_the_list_is_the_17_tools_alone() {
    let backend = Backend::sandbox();
    for server in [Server::loan(&backend), Server::loan(&backend).env("TOOLSPEC_TOOLSETS", "all")] {
        let mut client = server.connect(Era::Modern);
        let tools = listed(&mut client);
        assert_eq!(tools.len(), 17);
        assert!(tools.iter().all(|name| !ON_DEMAND.contains(&name.as_str())));
        let response = client.request("tools/call", json!({ "name": "use_tool", "arguments": { "name": "get_user" } }));
        assert_eq!(response["error"]["code"], -32602);
    }
}

#[test]
fn with_none_on_the_list_is_three_tools_under_3_kb_and_needs_no_settings() {
    for era in Era::BOTH {
        let mut client = Server::bundled().env("TOOLSPEC_TOOLSETS", "none").connect(era);
        let response = client.request("tools/list", json!({}));
        assert_eq!(names(&response["result"]["tools"]), ON_DEMAND);
        assert!(response.to_string().len() < 3000, "{} bytes", response.to_string().len());
        assert_mentions(&response, &["products, applications, users, settings, accounts"]);
    }
}

#[test]
fn a_choice_of_toolsets_is_read_as_people_type_it() {
    let backend = Backend::sandbox();
    for choice in ["settings,accounts", " accounts, settings,", "settings，accounts"] {
        let mut client = Server::loan(&backend).env("TOOLSPEC_TOOLSETS", choice).connect(Era::Legacy);
        let on = ["get_settings", "update_settings", "register_admin", "reset_password", "change_password"];
        assert_eq!(listed(&mut client), [&on[..], &ON_DEMAND].concat());
    }
    let message = Server::loan(&backend).run(&["tools", "--toolsets", "user"]).failed();
    assert_mentions(message, &["--toolsets names \"user\"", "Did you mean users?"]);
}

#[test]
fn a_toolset_that_is_not_a_default_is_off() {
    let (_backend, server) = shelf();
    assert_eq!(listed(&mut server.connect(Era::Modern)), [&["get_book", "archive"][..], &ON_DEMAND].concat());
}

#[test]
fn a_grant_does_not_change_the_list() {
    let backend = Backend::sandbox();
    let mut client = all_off(&backend).connect(Era::Legacy);
    let before = client.tools();
    assert_eq!(client.approve("request_toolset", wish("products"))["status"], "ok");
    assert_eq!(client.tools(), before);
}

#[test]
fn a_tool_that_is_off_is_not_reached_by_name_or_use_tool_or_call() {
    let backend = Backend::sandbox();
    let server = all_off(&backend);
    let calls = [("get_product", json!({ "id": 3 })), ("set_product_status", json!({ "id": 3, "status": "上线" }))];
    for era in Era::BOTH {
        let mut client = server.connect(era);
        for (tool, arguments) in calls.clone() {
            let by_name = client.call(tool, arguments.clone());
            assert_holds(&by_name, json!({ "status": "declined", "policy": "context" }));
            assert_mentions(&by_name, &["products, which is off", "request_toolset", "Carry on without it"]);
            assert_eq!(use_tool(&mut client, tool, arguments.clone()), by_name);
            assert_eq!(server.call(tool, arguments), by_name);
        }
    }
    assert_eq!(backend.lines(), [""; 0]);
    let refusals = server.audit("refusal");
    assert_eq!(refusals.len(), 6);
    assert_holds(&refusals[0], json!({ "tool": "set_product_status", "status": "declined", "arguments": { "id": 3 } }));
}

#[test]
fn an_undo_in_a_toolset_that_is_off_is_not_promised_and_not_reached() {
    let (backend, server) = shelf();
    let mut client = server.connect(Era::Modern);
    let question = client.ask("archive", json!({}));
    assert_mentions(&question.message, &["cannot be undone here: unarchive is not available"]);
    assert_eq!(client.answer(&question, crate::support::Answer::yes()).done()["status"], "verified");
    assert_eq!(client.call("unarchive", json!({}))["status"], "declined");
    assert_eq!(use_tool(&mut client, "unarchive", json!({}))["status"], "declined");
    assert_eq!(backend.writes().len(), 1);

    client.approve("request_toolset", wish("rescue"));
    assert_eq!(use_tool(&mut client, "unarchive", json!({}))["status"], "verified");
    assert_holds(&client.call("archive", json!({})), json!({ "status": "verified", "undo": { "tool": "unarchive" } }));
}

#[test]
fn use_tool_runs_the_whole_pipeline() {
    for era in Era::BOTH {
        let backend = Backend::sandbox();
        let mut client = all_off(&backend).connect(era);
        client.approve("request_toolset", wish("applications"));
        let incomplete =
            use_tool(&mut client, "submit_approval", json!({ "id": "APL-20231026003", "action": "已驳回" }));
        assert_holds(&incomplete, json!({ "status": "invalid", "violations": [{ "rule": "rejection_needs_reason" }] }));

        // Clients also send the inner arguments as JSON text.
        let arguments = json!({ "id": "APL-20231026003", "action": "已驳回", "rejectReason": "评分异常" }).to_string();
        let question = client.ask("use_tool", json!({ "name": "submit_approval", "arguments": arguments }));
        assert_mentions(&question.message, &["王五", "已放款"]);
        assert!(backend.writes().is_empty());
        assert_eq!(client.answer(&question, crate::support::Answer::yes()).done()["status"], "verified");
        assert_eq!(backend.writes().len(), 1);
    }
}

#[test]
fn use_tool_knows_no_other_names() {
    let backend = Backend::sandbox();
    let mut client = all_off(&backend).connect(Era::Modern);
    let slip = use_tool(&mut client, "get_prodcut", json!({}));
    assert_holds(&slip, json!({ "violations": [{ "rule": "unknown_tool", "fix": "Did you mean get_product?" }] }));
    let nested = use_tool(&mut client, "use_tool", json!({ "name": "get_settings" }));
    assert_holds(&nested, json!({ "status": "invalid", "violations": [{ "rule": "unknown_tool" }] }));
}

#[test]
fn read_only_removes_every_write_from_every_way_in() {
    let backend = Backend::sandbox();
    let write = json!({ "riskThreshold": 0.4 });
    let server = Server::loan(&backend).env("TOOLSPEC_READ_ONLY", "1");
    let mut client = server.connect(Era::Modern);
    let reads = ["list_products", "get_product", "list_applications", "list_users", "get_user", "get_settings"];
    assert_eq!(listed(&mut client), reads);
    assert_holds(&client.call("update_settings", write.clone()), json!({ "status": "declined" }));
    assert_mentions(server.call("update_settings", write.clone()), &["declined", "read-only"]);

    let mut client = server.env("TOOLSPEC_TOOLSETS", "none").connect(Era::Legacy);
    let found = client.call("find_tools", json!({ "query": "修改系统设置" }));
    assert!(names(&found["data"]["tools"]).iter().all(|name| reads.contains(name)), "{found}");
    assert_eq!(found["data"]["tools"][0]["name"], "get_settings");
    let granted = client.approve("request_toolset", wish_for("settings", &["get_settings", "update_settings"]));
    assert_holds(&granted, json!({ "data": { "access": "reads", "tools": [{ "name": "get_settings" }] } }));
    assert_mentions(&granted["warnings"], &["read-only"]);
    assert_mentions(use_tool(&mut client, "update_settings", write), &["declined", "read-only"]);
    assert_eq!(use_tool(&mut client, "get_settings", json!({}))["status"], "ok");
    assert!(backend.writes().is_empty());
}

#[test]
fn a_spec_cannot_take_the_name_of_an_on_demand_tool() {
    for name in ON_DEMAND {
        let spec = SHELF.replace("list_doors", name);
        let Err(errors) = toolspec_build::compile(&toolspec_build::Source::new("spec.yaml", &spec, None)) else {
            panic!("{name} was accepted");
        };
        assert_mentions(errors, &[name, "spec.yaml:31:"]);
    }
}

#[test]
fn call_names_the_flag_for_a_toolset_that_is_off() {
    let backend = Backend::always(Reply::json(200, json!({})));
    let server = Server::new(build(SHELF)).env("SHELF_URL", backend.url());
    assert_mentions(server.run(&["call", "count"]).failed(), &["add --toolsets stats"]);
    server.run(&["call", "count", "--toolsets", "stats"]).succeeded();
}
