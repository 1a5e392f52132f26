//! What replies become.

use std::io::Write;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{SHOP_KEY, SHOP_TOKEN, loan, shop, shop_server, unasking};
use crate::support::{Backend, Era, Reply, assert_holds, assert_mentions, assert_omits};

fn mug() -> Value {
    json!({ "sku": "mug" })
}

fn read(reply: Reply) -> Value {
    shop_server(&Backend::always(reply)).call("get_item", mug())
}

fn read_enveloped(reply: Reply) -> Value {
    let (backend, _, mut client) = loan(Era::Modern);
    backend.intercept(move |request, origin| if request.is_login() { origin(request) } else { reply.clone() });
    client.call("get_settings", json!({}))
}

#[test]
fn data_passes_through_as_it_came() {
    let data = r#"{"z":9007199254740993,"name":null,"a":[50000,0.10,123456789012345678901234567890],"新":"é"}"#;
    assert_eq!(
        read(Reply::bytes(200, "application/json", data)).to_string(),
        format!(r#"{{"status":"ok","data":{data}}}"#)
    );
    let enveloped = format!("{{\n  \"message\": \"\",\n  \"data\": {data},\n  \"code\": 0\n}}");
    assert_eq!(read_enveloped(Reply::bytes(200, "application/json", enveloped))["data"].to_string(), data);
}

#[test]
fn json_is_read_as_backends_really_send_it() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(br#"{"name":"mug"}"#).unwrap();
    let replies = [
        Reply::bytes(200, "application/json", "\u{feff}{\"name\": \"mug\"}\r\n"),
        Reply::bytes(200, "application/vnd.shop+json; charset=UTF-8", "{\n  \"name\": \"mug\"\n}"),
        Reply::bytes(200, "application/octet-stream", r#"{"name":"mug"}"#),
        Reply::bytes(200, "application/json", gzip.finish().unwrap()).header("content-encoding", "gzip"),
    ];
    for reply in replies {
        assert_eq!(read(reply), json!({ "status": "ok", "data": { "name": "mug" } }));
    }
    let mislabelled = Reply::bytes(200, "text/html", r#"{"code":"200","data":{"a":1}}"#);
    assert_eq!(read_enveloped(mislabelled), json!({ "status": "ok", "data": { "a": 1 } }));
}

#[test]
fn a_failure_code_under_http_200_fails_with_the_backends_message() {
    let result = read_enveloped(Reply::envelope(5003, Value::Null, "系统维护中"));
    assert_holds(&result, json!({ "status": "failed", "httpStatus": 200, "code": 5003 }));
    assert_mentions(&result["error"], &["系统维护中"]);
    let mislabelled = Reply::bytes(200, "application/octet-stream", r#"{"code":5003}"#);
    assert_holds(&read_enveloped(mislabelled), json!({ "status": "failed", "code": 5003 }));
}

#[test]
fn a_page_where_an_envelope_is_due_fails_with_the_likely_cause() {
    let result = read_enveloped(Reply::bytes(200, "text/html", "<!DOCTYPE html><title>Sign in</title><form></form>"));
    assert_eq!(result["status"], "failed");
    assert_mentions(&result, &["HTML"]);
    assert_omits(&result, &["<form>"]);
    assert_eq!(read_enveloped(Reply::json(200, json!({ "data": 1 })))["status"], "failed");
}

#[test]
fn a_success_needs_no_json() {
    let replies = [
        (Reply::empty(204), Value::Null),
        (Reply::empty(200), Value::Null),
        (Reply::bytes(200, "application/json", ""), Value::Null),
        (Reply::json(201, json!({ "id": 1 })), json!({ "id": 1 })),
        (Reply::bytes(200, "text/plain", "done \"now\"\n"), json!("done \"now\"\n")),
        (Reply::bytes(200, "text/csv", "a,b\n1,2"), json!("a,b\n1,2")),
    ];
    let (backend, mut client) = shop();
    for (reply, data) in replies {
        backend.intercept(move |_, _| reply.clone());
        assert_holds(&client.call("get_item", mug()), json!({ "status": "ok", "data": data }));
        assert_holds(&client.call("order", mug()), json!({ "status": "unverified", "data": data }));
    }
}

#[test]
fn an_empty_success_is_accepted_where_an_envelope_is_due() {
    let backend = Backend::sandbox();
    backend.intercept_writes(|request, origin| {
        origin(request);
        Reply::empty(204)
    });
    let result = unasking(&backend).call("update_settings", json!({ "autoApproval": true }));
    assert_holds(&result, json!({ "status": "verified", "warnings": null }));
}

#[test]
fn a_reply_that_is_not_text_follows_as_a_block_of_its_kind() {
    let blocks = [
        ("image/png", json!({ "type": "image", "mimeType": "image/png", "data": "AP8=" })),
        ("audio/wav", json!({ "type": "audio", "mimeType": "audio/wav", "data": "AP8=" })),
        (
            "application/pdf",
            json!({ "type": "resource", "resource": { "mimeType": "application/pdf", "blob": "AP8=" } }),
        ),
    ];
    let (backend, mut client) = shop();
    for (media_type, block) in blocks {
        backend.intercept(move |_, _| Reply::bytes(200, media_type, &b"\x00\xFF"[..]));
        let response = client.request("tools/call", json!({ "name": "get_file", "arguments": { "path": "a" } }));
        assert_holds(&response["result"]["content"], json!([{ "type": "text" }, block]));
    }
}

#[test]
fn an_error_page_becomes_one_line() {
    let page = format!("<html>\n<head><title>502 Bad Gateway</title></head>\n{}</html>", "<p>nginx</p>\n".repeat(640));
    let result = read(Reply::bytes(502, "text/html", page));
    assert_holds(&result, json!({ "status": "failed", "httpStatus": 502 }));
    let error = result["error"].as_str().unwrap();
    assert!(error.len() < 300 && !error.contains(['\n', '<']), "{error}");
}

#[test]
fn an_error_in_json_keeps_its_words() {
    let result = read(Reply::json(422, json!({ "errors": [{ "field": "sku", "detail": "is retired" }] })));
    assert_holds(&result, json!({ "status": "failed", "httpStatus": 422 }));
    assert_mentions(&result["error"], &["is retired"]);
}

#[test]
fn a_missing_field_stops_only_the_rule_that_needs_it() {
    let (backend, mut client) = shop();
    backend.intercept(|_, _| Reply::json(200, json!({ "name": null })));
    assert_eq!(client.call("get_item", mug()), json!({ "status": "ok", "data": { "name": null } }));
    let refused = client.call("order", json!({ "sku": "spoon" }));
    assert_holds(&refused, json!({ "status": "invalid", "violations": [{ "rule": "sample_not_for_sale" }] }));
    assert!(backend.writes().is_empty());
    assert_eq!(client.call("order", mug())["status"], "unverified");
}

#[test]
fn a_read_is_retried_after_a_passing_fault_only() {
    let faults = [429, 502, 503, 504].map(|status| (Reply::empty(status), "ok"));
    let others = [(Reply::hang_up(), "ok"), (Reply::empty(500), "failed"), (Reply::empty(404), "failed")];
    for (fault, status) in faults.into_iter().chain(others) {
        let once = Mutex::new(Some(fault));
        let backend = Backend::mock(move |_| once.lock().unwrap().take().unwrap_or(Reply::empty(204)));
        assert_holds(&shop_server(&backend).call("get_item", mug()), json!({ "status": status }));
    }
}

#[test]
fn a_read_follows_a_redirect_within_its_origin() {
    let (backend, mut client) = shop();
    backend.intercept(|request, origin| match request.path() {
        "/items/mug" => Reply::empty(301).header("location", "/items/cup"),
        "/items/loop" => Reply::empty(302).header("location", "/items/loop"),
        _ => origin(request),
    });
    assert_eq!(client.call("get_item", mug())["status"], "ok");
    assert_eq!(backend.last().path(), "/items/cup");
    assert_eq!(backend.last().header("authorization").unwrap(), format!("Bearer {SHOP_TOKEN}"));
    assert_eq!(client.call("get_item", json!({ "sku": "loop" }))["status"], "failed");
}

#[test]
fn another_origin_never_sees_a_credential() {
    let elsewhere = Backend::always(Reply::json(200, json!({})));
    for status in [301, 302, 307, 308] {
        let (backend, mut client) = shop();
        let location = elsewhere.url();
        backend.intercept(move |_, _| Reply::empty(status).header("location", &location));
        client.call("get_item", mug());
        assert_eq!(client.call("order", mug())["status"], "unknown");
    }
    assert!(elsewhere.writes().is_empty());
    for request in elsewhere.requests() {
        assert_omits(format!("{:?}", request.headers), &[SHOP_TOKEN, SHOP_KEY, "referer"]);
    }
}
