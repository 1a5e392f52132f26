//! Streamable HTTP: who gets a session, and what is answered without one.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Mcp, Service, Web, freeze, hold, launch, outcome};
use crate::support::{Answer, Backend, Era, Server, assert_holds, assert_mentions, wait_until};

#[test]
fn only_a_client_that_can_be_asked_gets_a_session() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &[]);
    let (alice, carol) = (service.key("alice"), service.key("carol"));
    for mcp in [Mcp::connect(&alice, Era::Legacy), Mcp::initialize(&carol, json!({}))] {
        assert_eq!(mcp.session, None);
        assert_eq!(mcp.tool_names().len(), 17);
        assert_eq!(mcp.call("submit_risk_action", freeze(10002))["status"], "awaiting_approval");
        // Saying late that it has forms does not give it a way to be sent one.
        let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
        let params = json!({ "name": "submit_risk_action", "arguments": freeze(10002), "_meta": meta });
        assert_eq!(mcp.repeat(&params)["status"], "awaiting_approval");
        let (web, body) = mcp.frame("ping", json!({}));
        assert_eq!(web.post("/mcp", body).expect(200).header("content-type"), Some("application/json"));
        mcp.web.get("/mcp").expect(405);
    }
    assert!(Mcp::connect(&carol, Era::Legacy).session.is_some());
}

#[test]
fn a_question_comes_on_the_calls_own_stream_and_only_its_key_can_answer() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let service = Service::start(&server, &[]);
    let carol = Mcp::connect(&service.key("carol"), Era::Legacy);
    let mut call = carol.begin("tools/call", json!({ "name": "submit_risk_action", "arguments": freeze(10002) }));
    let question = call.next();
    assert_mentions(&question, &["elicitation/create", "李四"]);
    for name in ["alice", "dave"] {
        let mut other = carol.clone();
        other.web = carol.web.key(name);
        other.reply(&question, Answer::yes()).expect(404);
        other.web.get("/mcp").expect(404);
        other.web.send(Method::DELETE, "/mcp", "").expect(404);
    }
    assert_eq!(backend.writes().len(), 0);
    carol.reply(&question, Answer::yes()).expect(202);
    assert_eq!(outcome(&call.next())["status"], "verified");
    assert_holds(&server.audit("write")[0], json!({ "client": "test-client 1", "approval": { "by": "carol" } }));
}

#[test]
fn ending_a_session_or_hanging_up_takes_the_question_back() {
    for hangs_up in [false, true] {
        let backend = Backend::sandbox();
        let service = Service::start(&Server::loan(&backend), &[]);
        let carol = Mcp::connect(&service.key("carol"), Era::Legacy);
        let mut call = carol.begin("tools/call", json!({ "name": "submit_risk_action", "arguments": freeze(10002) }));
        call.next();
        assert_mentions(service.metrics(), &["toolspec_approvals_waiting 1\n"]);
        if hangs_up {
            drop(call);
        } else {
            carol.web.send(Method::DELETE, "/mcp", "").expect(202);
        }
        wait_until("nothing waits", || service.metrics().contains("toolspec_approvals_waiting 0\n"));
        assert_eq!(backend.writes().len(), 0);
    }
}

#[test]
fn sessions_are_bounded_for_each_key_and_run_out() {
    let server = Server::loan(&Backend::sandbox());
    let service = Service::start(&server, &["--max-sessions", "2"]);
    let (carol, forms) = (service.key("carol"), || json!({ "elicitation": {} }));
    let [first, _second] = [(); 2].map(|()| Mcp::connect(&carol, Era::Legacy));
    let refusal = Mcp::hello(&carol, forms()).expect(429);
    assert_eq!(refusal.header("retry-after"), Some("1"));
    assert_mentions(refusal.text, &["--max-sessions"]);
    Mcp::hello(&service.key("dave"), forms()).expect(200);
    first.web.send(Method::DELETE, "/mcp", "").expect(202);
    Mcp::hello(&carol, forms()).expect(200);

    let service = Service::start(&server, &["--max-sessions", "1", "--session-idle", "0.2"]);
    let carol = service.key("carol");
    let session = Mcp::hello(&carol, forms()).header("mcp-session-id").unwrap().to_owned();
    wait_until("the idle session makes room", || Mcp::hello(&carol, forms()).status == 200);
    carol.header("mcp-session-id", &session).header("accept", "text/event-stream").get("/mcp").expect(404);
}

#[test]
fn a_call_is_answered_alike_with_and_without_rmcps_service() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &[]);
    for era in Era::BOTH {
        let mcp = Mcp::connect(&service.key("alice"), era);
        for (tool, arguments) in
            [("get_product", json!({ "id": 1 })), ("get_product", json!({})), ("nothing", json!({}))]
        {
            let (web, body) = mcp.frame("tools/call", json!({ "name": tool, "arguments": arguments }));
            // A spelling that is valid, and too unusual for the short way.
            let long_way = web.header("content-type", "Application/JSON").post("/mcp", body.clone());
            let short_way = web.post("/mcp", body);
            assert_eq!((short_way.status, short_way.json()), (long_way.status, long_way.json()));
        }
    }
}

#[test]
fn a_call_whose_headers_or_body_are_wrong_is_not_made() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &[]);
    let (web, body) =
        Mcp::connect(&service.key("alice"), Era::Modern).frame("tools/call", json!({ "name": "get_settings" }));
    for (header, value, status) in [
        ("mcp-name", "list_products", 400),
        ("mcp-method", "tools/list", 400),
        ("mcp-protocol-version", "2025-11-25", 400),
        ("mcp-protocol-version", "2099-01-01", 400),
        ("accept", "application/json", 406),
        ("content-type", "text/plain", 415),
        ("mcp-session-id", "unknown", 404),
    ] {
        web.header(header, value).post("/mcp", body.clone()).expect(status);
    }
    assert_eq!(web.post("/mcp", &body[1..]).expect(400).json()["error"]["code"], -32600);
    assert_eq!(web.post("/mcp", &body[..20]).expect(400).json()["error"]["code"], -32700);
    assert_eq!(backend.lines(), [""; 0]);
    web.post("/mcp", body).expect(200);
}

#[test]
fn an_integer_that_looks_rounded_is_refused_over_mcp_only() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &[]);
    let (alice, arguments) = (service.key("alice"), json!({ "id": 1917043659912705300_u64 }));
    for era in Era::BOTH {
        let refusal = Mcp::connect(&alice, era).call("get_product", arguments.clone());
        assert_holds(&refusal, json!({ "status": "invalid", "violations": [{ "rule": "precision", "field": "id" }] }));
    }
    assert_eq!(backend.lines(), [""; 0]);
    alice.call("get_product", arguments);
    assert_mentions(backend.last().target, &["1917043659912705300"]);
}

/// Sends a write with the request id 7, from a thread that gives its result.
fn begin_write(mcp: &Mcp, arguments: Value, content_type: &str) -> std::thread::JoinHandle<Value> {
    let (web, body) = mcp.frame("tools/call", json!({ "name": "set_product_status", "arguments": arguments }));
    let (web, mut body) = (web.header("content-type", content_type), body.parse::<Value>().unwrap());
    body["id"] = 7.into();
    std::thread::spawn(move || outcome(&web.post("/mcp", body.to_string()).json()))
}

fn cancel(web: &Web, id: Value) {
    let message = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
    web.header("mcp-method", "notifications/cancelled").post("/mcp", message.to_string()).expect(202);
}

fn wait_for_reads(backend: &Backend, count: usize) {
    wait_until("the state is read", || backend.requests().iter().filter(|it| it.method == "GET").count() >= count);
}

#[test]
fn a_cancellation_with_no_session_stops_a_write_that_is_not_yet_sent() {
    // The second spelling takes the call through rmcp's service.
    for (era, content_type) in Era::BOTH.into_iter().flat_map(|it| [(it, "application/json"), (it, "Application/JSON")])
    {
        let backend = Backend::sandbox();
        let service = Service::start(&Server::loan(&backend), &[]);
        let (alice, held) = (Mcp::connect(&service.key("alice"), era), hold(&backend, |it| it.method == "GET"));
        let call = begin_write(&alice, launch(), content_type);
        wait_for_reads(&backend, 1);
        cancel(&alice.web, json!(7));
        drop(held);
        assert_mentions(call.join().unwrap(), &["declined", "Nothing was sent"]);
        assert_eq!(backend.writes().len(), 0);
        // It does not wait for the next call with that id.
        assert_eq!(begin_write(&alice, launch(), content_type).join().unwrap()["status"], "verified");
    }
}

#[test]
fn another_key_program_or_id_cancels_nothing() {
    for era in Era::BOTH {
        let backend = Backend::sandbox();
        let service = Service::start(&Server::loan(&backend), &[]);
        let (alice, held) = (Mcp::connect(&service.key("alice"), era), hold(&backend, |it| it.method == "GET"));
        let call = begin_write(&alice, launch(), "application/json");
        wait_for_reads(&backend, 1);
        cancel(&alice.web.key("bob"), json!(7));
        cancel(&alice.web.header("user-agent", "another"), json!(7));
        cancel(&alice.web, json!("7"));
        drop(held);
        assert_eq!(call.join().unwrap()["status"], "verified");
    }
}

#[test]
fn calls_that_share_an_id_are_each_told_the_truth() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &[]);
    let alice = Mcp::connect(&service.key("alice"), Era::Legacy);
    let held = hold(&backend, |it| it.is_write() || it.path().ends_with("/1"));
    let sent = begin_write(&alice, launch(), "application/json");
    wait_until("the write is sent", || backend.writes().len() == 1);
    let reads = backend.requests().iter().filter(|it| it.method == "GET").count();
    let unsent = begin_write(&alice, json!({ "id": 1, "status": "下线" }), "application/json");
    wait_for_reads(&backend, reads + 1);
    cancel(&alice.web, json!(7));
    drop(held);
    assert_eq!(sent.join().unwrap()["status"], "verified");
    assert_mentions(unsent.join().unwrap(), &["Nothing was sent", "Call again"]);
    assert_eq!(backend.writes().len(), 1);
}
