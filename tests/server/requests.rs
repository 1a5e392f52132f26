//! What arguments become on the wire, and which never get there.

use serde_json::{Value, json};

use crate::fixtures::{parse, rules, shop};
use crate::support::{Request, assert_holds, assert_mentions};

/// The one request of each call.
#[track_caller]
fn sent<const N: usize>(tool: &str, calls: [Value; N]) -> [Request; N] {
    let (backend, mut client) = shop();
    for arguments in calls {
        let result = client.call(tool, arguments);
        assert!(result["status"] == "ok" || result["status"] == "unverified", "{result}");
    }
    backend.requests().try_into().unwrap()
}

/// The violations of each call, none of which may make a request.
#[track_caller]
fn refused<const N: usize>(tool: &str, calls: [Value; N]) -> [Value; N] {
    let (backend, mut client) = shop();
    let results = calls.map(|arguments| client.call(tool, arguments));
    assert!(backend.requests().is_empty(), "{:?}", backend.lines());
    results.map(|result| {
        assert_eq!(result["status"], "invalid");
        result["violations"].clone()
    })
}

#[test]
fn a_path_value_stays_one_segment() {
    let requests = sent("get_item", ["x/y z?#", "%2e%2e", "王五", "a\\b"].map(|sku| json!({ "sku": sku })));
    let targets = ["/items/x%2Fy%20z%3F%23", "/items/%252e%252e", "/items/%E7%8E%8B%E4%BA%94", "/items/a%5Cb"];
    assert_eq!(requests.map(|request| request.target), targets);
}

#[test]
fn slashes_keeps_only_the_slashes() {
    let [request] = sent("get_file", [json!({ "path": "docs/a b?.md" })]);
    assert_eq!(request.target, "/files/docs/a%20b%3F.md");
}

#[test]
fn a_path_value_that_would_leave_its_place_is_refused() {
    let items = refused("get_item", ["..", ".", ""].map(|sku| json!({ "sku": sku })));
    let files = refused("get_file", ["a/../b", "./a", "a//b", "/a", "a/", ""].map(|path| json!({ "path": path })));
    for violations in items.iter().chain(&files) {
        assert_eq!(rules(violations), ["path"]);
    }
}

#[test]
fn a_header_value_is_sent_unless_it_breaks_the_line() {
    let [request] = sent("search", [json!({ "trace": "abc 123" })]);
    assert_eq!((request.target.as_str(), request.header("x-trace")), ("/search", Some("abc 123")));
    for violations in refused("search", ["a\r\nX-Admin: 1", "a\nb", "a\0b"].map(|trace| json!({ "trace": trace }))) {
        assert_holds(&violations, json!([{ "rule": "header", "field": "trace" }]));
    }
}

#[test]
fn query_values_take_their_declared_form() {
    let cases = [
        (json!({ "size": ["s", "m"] }), "size=s&size=m"),
        (json!({ "colour": ["s", "m"] }), "colour=s,m"),
        (json!({ "colour": ["a,b", "c"] }), "colour=a%2Cb,c"),
        (json!({ "code": "a&b=c#d+e" }), "code=a%26b%3Dc%23d%2Be"),
        (json!({ "heavier": 1, "lighter": 9, "tags": ["x"] }), "weight%3E=1&weight%3C=9&tag%5B%5D=x"),
        (json!({ "count": "7" }), "count=7"),
        (parse(r#"{"count":7.0}"#), "count=7"),
        (json!({ "code": "007" }), "code=007"),
        (json!({ "inStock": "false" }), "inStock=false"),
        (json!({ "size": "[\"s\"]" }), "size=s"),
        (json!({ "count": 1, "code": null, "wait_for_previous": true }), "count=1"),
        (json!({ "count": 9007199254740993_u64, "price": 50000 }), "count=9007199254740993&price=50000"),
    ];
    let requests = sent("search", cases.clone().map(|(arguments, _)| arguments));
    assert_eq!(requests.map(|request| request.target), cases.map(|(_, query)| format!("/search?{query}")));

    let [request] = sent("search", [json!({ "brand": ["a", "b"], "filter": { "made in": "x y" } })]);
    assert_eq!([request.query("brand"), request.query("filter[made in]")].map(Option::unwrap), ["a|b", "x y"]);
}

#[test]
fn defaults_computed_values_and_a_fixed_query_are_sent() {
    let [request] = sent("export", [json!({})]);
    assert_eq!(request.target, "/stock?action=export&format=csv&region=north&file=stock.csv");
    let [violations] = refused("export", [json!({ "region": "south" })]);
    assert_eq!(rules(&violations), ["unknown_argument"]);
}

#[test]
fn an_integer_that_is_not_certain_is_refused_with_a_fix() {
    for violations in refused("search", ["7.5", "50万", "1,000", ""].map(|count| json!({ "count": count }))) {
        assert_holds(&violations, json!([{ "rule": "type", "field": "count" }]));
        assert!(violations[0]["fix"].as_str().is_some_and(|fix| !fix.is_empty()));
    }
}

#[test]
fn every_violation_is_reported_with_the_nearest_name() {
    let [several] = refused("search", [json!({ "instock": true, "count": "many", "price": [] })]);
    let mut found = rules(&several);
    found.sort();
    assert_eq!(found, ["type", "type", "unknown_argument"]);

    let [name] = refused("search", [json!({ "color": ["red"] })]);
    assert_mentions(&name[0]["fix"], &["colour"]);
    let [value] = refused("export", [json!({ "format": "jsn" })]);
    assert_mentions(&value[0]["fix"], &["json"]);
}

#[test]
fn a_json_body_keeps_every_digit() {
    let body = r#"{"count":9007199254740993,"price":50000,"extra":{"z":0.10,"a":123456789012345678901234567890}}"#;
    let [request] = sent("quote", [parse(body)]);
    assert_eq!((request.text().as_str(), request.header("content-type")), (body, Some("application/json")));
}

#[test]
fn null_is_sent_only_where_it_is_declared() {
    let [request] = sent("quote", [json!({ "note": null, "coupon": null, "express": true })]);
    assert_eq!((request.target.as_str(), request.json()), ("/quote?express=true", json!({ "note": null })));
    let [violations] = refused("quote", [json!({ "coupon": "SPRING", "count": null })]);
    assert_eq!(rules(&violations), ["coupon_needs_count"]);
}

#[test]
fn nested_and_recursive_values_are_checked_and_renamed() {
    let tree = |leaf: &str| json!({ "name": "a", "children": [{ "name": "b", "children": [{ "name": leaf }] }] });
    let [request] = sent("quote", [json!({ "category": tree("c"), "address": "{\"zip\":\"007\"}" })]);
    assert_eq!(request.json(), json!({ "category": tree("c"), "address": { "zip-code": "007" } }));
    let [violations] = refused("quote", [json!({ "category": tree("") })]);
    assert_holds(&violations, json!([{ "rule": "minLength", "field": "category.children[0].children[0].name" }]));
}

#[test]
fn a_warning_comes_with_the_data() {
    let (_backend, mut client) = shop();
    let warning = json!({ "rule": "large_order", "error": "An order of 5000 is unusual.", "fix": "Check the count." });
    assert_holds(&client.call("quote", json!({ "count": 5000 })), json!({ "status": "ok", "warnings": [warning] }));
}

#[test]
fn a_form_is_encoded() {
    let [request] = sent("subscribe", [json!({ "name": "a&b c", "topics": ["x", "y"] })]);
    assert_eq!(request.text(), "name=a%26b+c&topics=x&topics=y");
    assert_eq!(request.header("content-type"), Some("application/x-www-form-urlencoded"));
}

#[test]
fn a_file_arrives_byte_for_byte() {
    let file = json!({ "name": "a\"\r\nb.png", "mediaType": "image/png", "base64": "AP8=" });
    let [multipart] = sent("upload", [json!({ "caption": "a&b c", "picture": file })]);
    assert_mentions(multipart.header("content-type").unwrap(), &["multipart/form-data; boundary="]);
    assert_mentions(multipart.text(), &["name=\"caption\"\r\n\r\na&b c\r\n--", "name=\"picture\"", "image/png"]);
    assert!(memchr::memmem::find(&multipart.body, b"\r\n\r\n\x00\xFF\r\n--").is_some());
    assert!(!multipart.text().contains("\nb.png"), "a file name broke its header line: {}", multipart.text());

    let [raw, text] = sent("put_blob", [json!({ "content": file }), json!({ "content": { "text": "é\n" } })]);
    assert_eq!((&raw.body[..], raw.header("content-type")), (&b"\x00\xFF"[..], Some("image/png")));
    assert_eq!(text.text(), "é\n");
}

#[test]
fn a_file_is_never_a_path() {
    let files =
        [json!("store.db"), json!({ "path": "store.db" }), json!({ "name": "store.db" }), json!({ "base64": "?" })];
    for violations in refused("put_blob", files.map(|file| json!({ "content": file }))) {
        assert_mentions(violations, &["base64"]);
    }
}

#[test]
fn a_whole_parameter_is_the_body() {
    let [request] = sent("set_labels", [json!({ "labels": ["a", "b"] })]);
    assert_eq!(
        (request.json(), request.header("content-type")),
        (json!(["a", "b"]), Some("application/vnd.shop+json"))
    );
}
