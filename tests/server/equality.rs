//! Equal values are equal however they are spelt, and no others are.

use serde_json::{Value, json};

use crate::fixtures::{parse, rules, with};
use crate::orders::Orders;
use crate::support::{Reply, Request};

/// The backend stores `stored` when it is sent `sent`.
fn status(field: &str, sent: &str, stored: &str) -> Value {
    let before =
        json!({ "frozen": false, "serial": 1, "code": "", "config": "", "due": "2020-01-01T00:00:00Z", "tags": ["z"] });
    let mut orders = Orders::with_one(before);
    let body = json!({ field: parse(stored) }).to_string();
    orders
        .backend
        .intercept_writes(move |request, origin| origin(&Request { body: body.clone().into(), ..request.clone() }));
    orders.edit(json!({ field: parse(sent) }))["status"].clone()
}

#[test]
fn another_spelling_is_no_mismatch() {
    for (field, sent, stored) in [
        ("price", "4", r#""4.00""#),
        ("serial", "9223372036854775807", r#""9223372036854775807""#),
        ("frozen", "true", "1"),
        ("frozen", "true", r#""true""#),
        ("code", r#""7""#, "7"),
        ("config", r#""{\"a\":1,\"b\":[\"é\"]}""#, r#""{ \"b\": [\"\\u00e9\"], \"a\": 1.0 }""#),
        ("due", r#""2027-03-01T09:00:00+08:00""#, r#""2027-03-01T01:00:00.000Z""#),
        ("tags", r#"["a","b"]"#, r#"["b","a"]"#),
        ("tags", "[]", "null"),
    ] {
        assert_eq!(status(field, sent, stored), "verified", "{sent} and {stored}");
    }
}

#[test]
fn another_value_is_one() {
    for (field, sent, stored) in [
        ("price", "4", r#""4.01""#),
        ("price", "4", r#""four""#),
        ("serial", "9223372036854775807", r#""9223372036854775806""#),
        ("frozen", "true", "2"),
        ("code", r#""007""#, r#""7""#),
        ("code", r#""1.10""#, r#""1.1""#),
        ("config", r#""{\"a\":1}""#, r#""{\"a\":\"1\"}""#),
        ("due", r#""2027-03-01T09:00:00+08:00""#, r#""2027-03-01T09:00:00Z""#),
        ("tags", r#"["a","b"]"#, r#"["a"]"#),
    ] {
        assert_eq!(status(field, sent, stored), "mismatch", "{sent} and {stored}");
    }
}

#[test]
fn a_time_that_comes_back_without_its_offset_cannot_be_compared() {
    let sent = r#""2027-03-01T09:00:00+08:00""#;
    assert_eq!(status("due", sent, r#""2027-03-01 01:00:00""#), "unverified");
    assert_eq!(status("due", sent, r#""2027-04-01 01:00:00""#), "mismatch");
}

#[test]
fn a_field_that_is_only_spelt_anew_has_not_changed() {
    let mut orders = Orders::with_one(json!({ "serial": 12, "frozen": false }));
    orders.backend.intercept_writes(|request, origin| {
        let body = with(request.json(), json!({ "serial": "12", "frozen": 0 })).to_string();
        origin(&Request { body: body.into(), ..request.clone() })
    });
    let result = orders.edit(json!({ "price": 6 }));
    assert_eq!((&result["status"], result["changes"].as_array().unwrap().len()), (&json!("verified"), 1));
}

#[test]
fn a_merge_and_an_undo_each_send_their_own_spelling() {
    let mut orders = Orders::with_one(json!({ "price": "4.00", "frozen": 0 }));
    assert_eq!(orders.client.call("replace_order", json!({ "id": "1", "name": "cup" }))["status"], "verified");
    assert_eq!(orders.backend.writes()[0].text(), r#"{"name":"cup","price":"4.00","frozen":0}"#);
    assert_eq!(orders.edit(json!({ "frozen": true }))["undo"]["arguments"], json!({ "id": "1", "frozen": false }));
}

#[test]
fn find_and_rules_compare_by_the_declared_type() {
    let mut orders = Orders::with_one(json!({ "id": "1", "frozen": 1 }));
    assert_eq!(rules(&orders.client.call("refund", json!({ "id": "1", "amount": 1 }))["violations"]), ["frozen"]);
    assert_eq!(orders.client.approve("refund_listed", json!({ "id": 1, "amount": 1 }))["status"], "verified");
}

#[test]
fn times_are_ordered_as_instants() {
    let mut orders = Orders::with_one(json!({}));
    orders.backend.intercept_writes(|_, _| Reply::empty(204));
    let (early, late) = ("2027-03-01T09:00:00+08:00", "2027-03-01T03:00:00Z");
    assert_eq!(rules(&orders.client.call("ship", json!({ "from": late, "to": early }))["violations"]), ["backwards"]);
    assert_eq!(orders.client.approve("ship", json!({ "from": early, "to": late }))["status"], "unverified");
}

#[test]
fn an_ignored_write_that_would_only_reorder_or_drop_is_not_verified() {
    for (field, held, given) in
        [("tags", json!(["a", "b"]), json!(["b", "a"])), ("labels", json!({ "a": "1", "b": "2" }), json!({ "a": "1" }))]
    {
        let mut orders = Orders::with_one(json!({ field: held }));
        orders.show(json!({ field: held }));
        let result = orders.edit(json!({ field: given }));
        assert_eq!((&result["status"], &result["unchecked"]), (&json!("unverified"), &json!([field])));
    }
}
