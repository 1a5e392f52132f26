//! Past a limit, the answer comes at once and names it.

use std::io::{Read, Write};

use serde_json::json;

use crate::harness::{Mcp, Service, Web, hold, launch};
use crate::support::{Backend, Era, Server, assert_holds, assert_mentions, wait_until};

#[test]
fn a_body_over_the_limit_gets_413_without_being_waited_for() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &["--max-request-bytes", "1000", "--receive-timeout", "600"]);
    let alice = service.key("alice");
    let announced = "content-length: 1001\r\n\r\n".to_owned();
    let unfinished = format!("transfer-encoding: chunked\r\n\r\n3e9\r\n{}\r\n", " ".repeat(1001));
    let sent_whole = format!("content-length: 8000000\r\n\r\n{}", " ".repeat(8_000_000));
    for path in ["/mcp", "/tools/get_settings"] {
        for rest in [&announced, &unfinished, &sent_whole] {
            assert_mentions(Web::read_out(alice.begin_post(path, rest)), &["413", "1000 bytes (--max-request-bytes)"]);
        }
    }
    let long_head = format!("padding: {}\r\n\r\n", "x".repeat(200_000));
    assert_mentions(Web::read_out(alice.begin_post("/mcp", &long_head)), &["431"]);
    alice.post("/tools/get_settings", format!("{:1000}", "{}")).expect(200);
}

#[test]
fn a_request_that_stalls_is_closed() {
    let service = Service::start(&Server::loan(&Backend::sandbox()), &["--receive-timeout", "0.5"]);
    let alice = service.key("alice");
    let [silent, in_head, in_body] =
        [alice.connect(), alice.begin_post("/mcp", "content-"), alice.begin_post("/mcp", "content-length: 9\r\n\r\n{")];
    assert_eq!([Web::read_out(silent), Web::read_out(in_head)], ["", ""]);
    assert_mentions(Web::read_out(in_body), &["408", "--receive-timeout"]);
}

#[test]
fn a_connection_over_the_limit_gets_429() {
    let service = Service::start(&Server::loan(&Backend::sandbox()), &["--max-connections", "2"]);
    let web = service.anonymous();
    let held = [(); 2].map(|()| {
        let mut stream = web.connect();
        stream.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 12]).unwrap();
        stream
    });
    let refusal = web.get("/healthz").expect(429);
    assert_eq!(refusal.header("retry-after"), Some("1"));
    assert_mentions(refusal.text, &["--max-connections"]);
    drop(held);
    wait_until("there is room again", || web.get("/healthz").status == 200);
}

#[test]
fn a_call_over_the_limit_in_flight_is_not_queued() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &["--max-in-flight", "1"]);
    let alice = service.key("alice");
    std::thread::scope(|scope| {
        let _held = hold(&backend, |_| true);
        scope.spawn(|| alice.call("get_settings", json!({})).expect(200));
        wait_until("the first call is under way", || !backend.requests().is_empty());
        let refusal = alice.call("get_settings", json!({})).expect(429);
        assert_eq!(refusal.header("retry-after"), Some("1"));
        assert_mentions(&refusal.text, &["--max-in-flight"]);
        assert_eq!(Mcp::connect(&alice, Era::Modern).call("get_settings", json!({})), refusal.json());
    });
}

#[test]
fn writes_are_limited_for_each_key() {
    let backend = Backend::sandbox();
    let service = Service::start(&Server::loan(&backend), &["--max-writes-per-minute", "1"]);
    let alice = service.key("alice");
    alice.call("set_product_status", launch()).expect(200);
    let refusal = alice.call("set_product_status", launch()).expect(429);
    let seconds: u64 = refusal.header("retry-after").unwrap().parse().unwrap();
    assert_holds(&refusal.json(), json!({ "status": "declined", "retryAfter": seconds }));
    alice.call("get_settings", json!({})).expect(200);
    service.key("bob").call("set_product_status", launch()).expect(200);
}
