//! A rule holds whichever door a call comes through.

use serde_json::{Value, json};

use crate::harness::{Mcp, Service, freeze, launch, shop};
use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions};

#[test]
fn the_same_calls_give_the_same_results_through_every_door() {
    let no_terms = json!({ "id": "APL-20231026002", "action": "已放款" });
    let rate = |id: u32| json!({ "id": id, "annualRate": 3.99 });
    let table = [
        ("get_product", json!({ "id": 1 }), "ok", 200),
        ("get_product", json!({ "id": "2" }), "ok", 200),
        ("list_applications", json!({ "pageSize": 100 }), "ok", 200),
        ("get_settings", Value::Null, "ok", 200),
        ("get_product", json!({ "id": 999 }), "failed", 502),
        ("get_product", json!({ "idd": 0 }), "invalid", 422),
        ("submit_approval", no_terms, "invalid", 422),
        ("set_product_status", json!({ "id": 999, "status": "上线" }), "invalid", 422),
        ("set_product_status", launch(), "verified", 200),
        ("update_product", rate(1), "verified", 200),
        ("update_product", rate(2), "mismatch", 502),
        ("update_product", rate(4), "unknown", 504),
        ("submit_risk_action", freeze(10002), "awaiting_approval", 202),
        ("register_admin", json!({ "username": "a", "password": "long-enough", "phone": "1" }), "declined", 403),
    ];
    let through = |door: &str| -> Vec<String> {
        let backend = Backend::sandbox();
        backend.intercept_writes(|request, origin| match request.path() {
            "/api/v1/loan/products/2" => Reply::envelope(200, Value::Null, "ok"),
            "/api/v1/loan/products/4" => Reply::empty(500),
            _ => origin(request),
        });
        let server = Server::loan(&backend).env("TOOLSPEC_TOOLSETS", "products,applications,users,settings");
        let service = Service::start(&server, &[]);
        let mcp = |key, era| Mcp::connect(&service.key(key), era);
        let (old, new, session) = (mcp("alice", Era::Legacy), mcp("alice", Era::Modern), mcp("carol", Era::Legacy));
        let run = |(tool, arguments, status, code): &(&str, Value, &str, u16)| {
            let result = match door {
                "call" => server.call(tool, arguments.clone()),
                "REST" => service.key("alice").call(tool, arguments.clone()).expect(*code).json(),
                "new MCP" => new.call(tool, arguments.clone()),
                // In a session the question would be asked.
                "session" if *status != "awaiting_approval" => session.call(tool, arguments.clone()),
                _ => old.call(tool, arguments.clone()),
            };
            assert_eq!(result["status"], *status, "{door}: {tool} gave {result}");
            // Each door has its own store and backend, and its own moment.
            let varying =
                regex::Regex::new(r"\.tmp\w+|127\.0\.0\.1:\d+|within \d+ s|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d").unwrap();
            varying.replace_all(&result.to_string(), "").into()
        };
        table.iter().map(run).collect()
    };
    let expected = through("call");
    for door in ["REST", "old MCP", "new MCP", "session"] {
        for (found, expected) in through(door).iter().zip(&expected) {
            assert_eq!(found, expected, "{door}");
        }
    }
}

#[test]
fn rest_takes_a_body_as_people_send_it_and_says_what_is_wrong_with_others() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &[]);
    let alice = service.key("alice");
    alice.post("/tools/get_settings", "").expect(200);
    let saved = alice.post("/tools/get_product", "\u{feff}{\r\n \"id\": 3\r\n}\r\n").expect(200);
    assert_holds(&saved.json(), json!({ "data": { "id": 3 } }));

    let seen = backend.requests().len();
    assert_mentions(alice.post("/tools/get_product", "id=3").expect(400).text, &["not JSON:1:1"]);
    assert_mentions(alice.post("/tools/list_users?keyword=x", "").expect(400).text, &["in the body"]);
    assert_mentions(alice.call("get_prodcut", json!({})).expect(404).text, &["Did you mean get_product?"]);
    assert_holds(&alice.call("get_product", json!([3])).expect(422).json(), json!({ "status": "invalid" }));
    alice.post("/tools/get_product", "[".repeat(100_000)).expect(400);
    let latin = [br#"{"id":1,"name":"caf"#, &b"\xe9\"}"[..]].concat();
    assert_mentions(alice.post("/tools/update_product", latin).expect(400).text, &["UTF-8"]);
    assert_eq!(alice.get("/tools/get_product").expect(405).header("allow"), Some("POST"));
    assert_eq!(backend.requests().len(), seen);
}

#[test]
fn openapi_describes_what_rest_takes_and_gives() {
    let (_backend, server) = shop();
    let service = Service::start(&server, &["--toolsets", "all"]);
    let alice = service.key("alice");
    let document = alice.get("/openapi.json").expect(200).json();
    let names = Mcp::connect(&alice, Era::Modern).tool_names();
    let paths: Vec<_> = document["paths"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(paths, names.iter().map(|name| format!("/tools/{name}")).collect::<Vec<_>>());

    let fits = |described: &Value, value: &Value| {
        let mut schema = described["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::validator_for(&schema).unwrap().is_valid(value)
    };
    let nested =
        |name: Value| json!({ "category": { "name": "a", "parent": { "name": "b", "parent": { "name": name } } } });
    for (tool, arguments, code) in [
        ("search_catalog", nested("c".into()), 200),
        ("search_catalog", nested(json!([])), 422),
        ("refund_order", json!({ "id": "1", "reason": "Damaged" }), 202),
        ("refund_order", json!({ "id": "1" }), 422),
    ] {
        let operation = &document["paths"][format!("/tools/{tool}")]["post"];
        assert_eq!(fits(&operation["requestBody"], &arguments), code != 422, "{arguments}");
        let response = document.pointer(&operation["responses"][code.to_string()]["$ref"].as_str().unwrap()[1..]);
        assert!(fits(response.unwrap(), &alice.call(tool, arguments).expect(code).json()));
    }
}
