//! `smoke`, `tools`, `call`, `audit` and `sandbox`, and the edges of the protocol.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::fixtures::{loan, parse};
use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions, build};

#[test]
fn smoke_needs_no_settings_on_the_sandbox() {
    assert_mentions(Server::bundled().run(&["smoke", "--sandbox"]).succeeded(), &["17 tools", "6 reads", "11 writes"]);
}

#[test]
fn smoke_calls_each_read_and_never_writes() {
    let backend = Backend::sandbox();
    let report = Server::loan(&backend).env("TOOLSPEC_CONFIRM", "client").run(&["smoke"]).succeeded();
    assert!(!report.contains("warning:"), "{report}");
    let reads = ["loan/products", "loan/products/1", "loan/applications", "user/list", "user/10002", "settings"];
    let state_reads = ["loan/products/3", "loan/applications?keyword=APL-20231026002"];
    for path in reads.iter().chain(&state_reads) {
        let line = format!("GET /api/v1/{path}");
        assert!(backend.lines().iter().any(|seen| seen == &line || seen.starts_with(&format!("{line}&"))), "{line}");
    }
    assert!(backend.writes().is_empty());
}

#[test]
fn smoke_shows_where_the_backend_differs_from_the_spec() {
    let backend = Backend::sandbox();
    let settings = |reply: Reply| {
        backend.intercept(
            move |request, origin| if request.path().ends_with("/settings") { reply.clone() } else { origin(request) },
        );
        Server::loan(&backend).run(&["smoke"])
    };
    let renamed = json!({ "autoApproval": "yes", "risk_threshold": 0.6, "defaultPageSize": 20 });
    assert_mentions(settings(Reply::envelope(200, renamed, "")).succeeded(), &["autoApproval", "riskThreshold"]);
    assert_mentions(
        settings(Reply::envelope(404, Value::Null, "接口不存在")).failed(),
        &["get_settings", "接口不存在"],
    );
}

#[test]
fn smoke_fails_on_an_example_that_is_wrong() {
    let spec = include_str!("../../spec/examples/backtest.yaml");
    let job = json!({ "id": "job-1", "task_type": "backtest", "strategy": "momentum", "status": "queued" });
    let backend = Backend::always(Reply::json(200, job));
    let smoke = |spec: &str| {
        Server::new(build(spec))
            .env("BACKTEST_URL", backend.url())
            .env("BACKTEST_TOKEN", "backtest-token")
            .run(&["smoke"])
    };
    smoke(spec).succeeded();
    let wrong = spec.replace("violates: [ml_backtest_takes_no_dates]", "violates: [dates_in_order]");
    assert_mentions(smoke(&wrong).failed(), &["submit_job", "ml_backtest_takes_no_dates"]);
}

#[test]
fn tools_needs_no_settings() {
    let table = Server::bundled().run(&["tools"]).succeeded();
    let row = table.lines().find(|line| line.contains("submit_risk_action")).unwrap();
    assert_mentions(row, &["compensable", "users"]);
    let listing = parse(&Server::bundled().run(&["tools", "--json"]).succeeded());
    assert_eq!(listing.as_array().unwrap().len(), 17);
}

#[test]
fn call_exits_0_unless_the_result_is_an_error() {
    let call = |arguments: &[&str]| Server::bundled().run(&[&["call", "--sandbox"], arguments].concat());
    assert_holds(&parse(&call(&["get_settings"]).succeeded()), json!({ "status": "ok" }));
    assert_mentions(call(&["get_product", r#"{"id":99}"#]).failed(), &["failed", "产品不存在"]);
    assert_mentions(call(&["get_product"]).failed(), &["invalid"]);
    assert_mentions(call(&["get_product", "{id: 1}"]).failed(), &["JSON"]);
    assert_mentions(call(&["get_prodcut"]).failed(), &["get_product"]);
}

#[test]
fn audit_lists_writes_and_refusals_but_no_reads() {
    let (_backend, server, mut client) = loan(Era::Modern);
    assert_eq!(server.run(&["audit", "--json"]).succeeded(), "");
    client.call("get_product", json!({ "id": 0 }));
    client.call("set_product_status", json!({ "id": 3, "status": "上线" }));
    client.call("update_settings", json!({ "riskThreshold": 40 }));
    let rows = Value::from_iter(server.run(&["audit", "--json"]).succeeded().lines().map(parse));
    let write = json!({ "event": "write", "tool": "set_product_status", "status": "verified" });
    assert_holds(&rows, json!([write, { "event": "refusal", "tool": "update_settings", "status": "invalid" }]));
    assert_mentions(&rows[0], &["下线"]);
    assert_mentions(server.run(&["audit"]).succeeded(), &["set_product_status", "verified", "上线", "invalid"]);
}

#[test]
fn the_sandbox_command_prints_the_settings_that_reach_it() {
    let mut server = Server::bundled();
    let mut sandbox = server
        .command(&["sandbox", "--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    for line in BufReader::new(sandbox.stdout.take().unwrap()).lines().take(3).map(Result::unwrap) {
        let (name, value) = line.split_once('=').unwrap();
        server = server.env(name, value);
    }
    let output = server.run(&["call", "get_product", r#"{"id":3}"#]);
    sandbox.kill().unwrap();
    sandbox.wait().unwrap();
    assert_mentions(output.succeeded(), &["设备采购贷"]);
}

#[test]
fn a_client_that_only_probes_gets_a_quiet_exit() {
    let output = Server::bundled().run(&["--sandbox"]);
    assert_eq!((output.code, output.stdout.as_str(), output.stderr.as_str()), (Some(0), "", ""));
}

#[test]
fn the_server_names_itself_and_survives_bad_messages() {
    let (_backend, _, mut modern) = loan(Era::Modern);
    assert_mentions(modern.request("server/discover", json!({})), &["rongedie-admin", "融e贷后台管理", "2026-07-28"]);
    for era in Era::BOTH {
        let (_backend, _, mut client) = loan(era);
        assert_eq!(client.request("tools/call", json!({ "name": "no_such_tool" }))["error"]["code"], -32602);
        for line in ["", "not json", "[1,2]", "{\"jsonrpc\":\"2.0\"}"] {
            client.send(line);
        }
        for params in [json!({ "name": "get_settings" }), json!({ "name": "get_settings", "arguments": null })] {
            let call = client.begin_with(params);
            assert_eq!(client.wait(&call).done()["status"], "ok");
        }
    }
}

#[test]
fn call_reads_arguments_from_a_file_but_guesses_at_no_encoding() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let call = |bytes: &[u8]| {
        let file = server.home().join("arguments.json");
        std::fs::write(&file, bytes).unwrap();
        server.command(&["call", "update_product", "-"]).stdin(std::fs::File::open(file).unwrap()).output().unwrap()
    };
    let arguments = r#"{"id": 1, "name": "车贷"}"#;
    let garbled = call(&encoding_rs::GBK.encode(arguments).0);
    assert_mentions(String::from_utf8_lossy(&garbled.stderr), &["not UTF-8"]);
    assert!(backend.requests().is_empty());
    assert!(call(format!("\u{feff}{arguments}\r\n").as_bytes()).status.success());
    assert_eq!(backend.writes()[0].json()["name"], "车贷");
}

#[test]
fn smoke_runs_a_rule_that_reads_a_setting() {
    let spec = "version: 1
server: { name: shop }
backend: { baseUrl: '${SHOP_URL}', env: [REGION] }
tools:
  stock:
    description: The stock.
    http: GET /stock
    effect: read
    rules: [{ id: north_only, check: \"env.REGION == 'north'\", error: Only in the north., fix: Move. }]
    examples: [{ env: { REGION: north } }, { env: { REGION: south } }]";
    let backend = Backend::always(Reply::json(200, json!({})));
    let server = Server::new(build(spec)).env("SHOP_URL", backend.url()).env("REGION", "north");
    let output = server.run(&["smoke"]).failed();
    assert_mentions(&output, &["example 2 of stock", "north_only"]);
    assert!(!output.contains("example 1 of stock"), "{output}");
}
