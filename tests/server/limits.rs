//! Past a limit the answer names it, and the server goes on.

use std::io::Write;

use serde_json::{Value, json};

use crate::fixtures::{Hold, Moment, shop, shop_server};
use crate::support::{Backend, Era, Reply, Server, assert_mentions};

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!([inner]))
}

#[test]
fn a_request_past_the_size_limit_is_refused() {
    let backend = Backend::always(Reply::empty(204));
    let mut client = shop_server(&backend).env("TOOLSPEC_MAX_REQUEST_BYTES", "10000").connect(Era::Legacy);
    client.begin("quote", json!({ "note": "x".repeat(10_000) }));
    assert_mentions(client.receive(|_| true), &["--max-request-bytes"]);
    assert_eq!(client.call("quote", json!({ "note": "x".repeat(9_000) }))["status"], "ok");
    assert_eq!(backend.requests().len(), 1);
}

#[test]
fn arguments_nested_too_deeply_are_refused() {
    let (backend, mut client) = shop();
    assert_mentions(client.call("quote", json!({ "extra": nested(70) })), &["invalid", "64"]);
    assert_eq!(client.call("quote", json!({ "extra": nested(60) }))["status"], "ok");
    assert_eq!(backend.requests().len(), 1);
}

#[test]
fn a_reply_is_measured_after_decompression() {
    let body = json!("x".repeat(100_000)).to_string();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(body.as_bytes()).unwrap();
    let compressed = Reply::bytes(200, "application/json", gzip.finish().unwrap()).header("content-encoding", "gzip");
    for reply in [Reply::bytes(200, "application/json", body), compressed] {
        let backend = Backend::always(reply);
        let result = shop_server(&backend).env("TOOLSPEC_MAX_REPLY_BYTES", "50000").call("search", json!({}));
        assert_eq!(result["status"], "failed");
        assert_mentions(result, &["--max-reply-bytes"]);
        assert_eq!(backend.requests().len(), 1);
    }
}

#[test]
fn a_reply_nested_without_end_does_not_bring_the_server_down() {
    let (backend, mut client) = shop();
    backend.intercept(|_, _| Reply::bytes(200, "application/json", "[".repeat(100_000) + &"]".repeat(100_000)));
    client.request("tools/call", json!({ "name": "get_customer" }));
    assert_eq!(client.call("order", json!({ "sku": "spoon" }))["status"], "failed");
}

#[test]
fn a_slow_backend_meets_the_time_out() {
    let backend = Backend::always(Reply::empty(204));
    let _hold = Hold::new(&backend, Moment::BeforeCommit, |_| true);
    let result = shop_server(&backend).env("TOOLSPEC_TIMEOUT", "1").call("search", json!({}));
    assert_eq!(result["status"], "failed");
    assert_mentions(result, &["--timeout"]);
}

#[test]
fn calls_past_the_limit_in_flight_are_refused_at_once() {
    let backend = Backend::always(Reply::empty(204));
    let hold = Hold::new(&backend, Moment::BeforeCommit, |_| true);
    let mut client = shop_server(&backend).env("TOOLSPEC_MAX_IN_FLIGHT", "1").connect(Era::Modern);
    let slow = client.begin("search", json!({}));
    hold.wait();
    assert_mentions(client.call("search", json!({})), &["--max-in-flight"]);
    drop(hold);
    assert_eq!(client.wait(&slow).done()["status"], "ok");
    assert_eq!(client.call("search", json!({}))["status"], "ok");
}

#[test]
fn writes_past_the_rate_are_refused_and_reads_go_on() {
    let backend = Backend::sandbox();
    let mut client = Server::loan(&backend).env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "3").connect(Era::Modern);
    let results = [1, 2, 3, 4].map(|size| client.call("update_settings", json!({ "defaultPageSize": size })));
    assert_mentions(&results[3], &["--max-writes-per-minute"]);
    assert_eq!(backend.writes().len(), 3);
    assert_eq!(client.call("get_settings", json!({}))["data"]["defaultPageSize"], 3);
}
