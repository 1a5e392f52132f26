//! A read is whole, or nothing is decided on it: pages, gateways and envelopes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::fixtures::{loan, notes_server, rules};
use crate::orders::Orders;
use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions, build};

fn page(status: u16, title: &str) -> Reply {
    Reply::bytes(status, "text/html", format!("<html><head><title>{title}</title></head></html>"))
}

/// The freeze is the last of `count` orders.
fn frozen(count: usize) -> Orders {
    Orders::named((1..count).map(|number| format!("order {number}")).chain(["freeze".into()]))
}

fn ship(orders: &mut Orders, by: &str) -> Value {
    let result = orders.client.call("ship", json!({ "by": by }));
    assert!(orders.backend.writes().is_empty());
    result
}

#[test]
fn a_look_up_sees_the_last_row_of_the_last_page() {
    for (count, by) in [(51, "page"), (151, "page"), (5, "link"), (5, "nothing")] {
        assert_eq!(rules(&ship(&mut frozen(count), by)["violations"]), ["freeze"], "{by}");
    }
    let mut open = Orders::named(1..=51);
    assert_eq!(open.client.approve("ship", json!({}))["status"], "unverified");
}

#[test]
fn a_short_page_does_not_end_a_list_that_states_no_total() {
    let mut orders = frozen(51);
    orders.backend.intercept(|request, origin| Reply::json(200, json!({ "rows": origin(request).value()["rows"] })));
    assert_eq!(rules(&ship(&mut orders, "page")["violations"]), ["freeze"]);
}

#[test]
fn a_look_up_with_a_page_missing_decides_nothing() {
    let second_pages = [
        (Reply::json(500, json!({})), "500"),
        (Reply::json(404, json!({})), "404"),
        (Reply::json(200, json!({ "rows": [], "total": 51 })), "fewer than its own total"),
        (Reply::json(200, json!({ "error": "busy" })), "`returns`"),
        (Reply::empty(200), "without the whole record"),
        (page(200, "Sign in"), "HTML"),
    ];
    for (reply, cause) in second_pages {
        let mut orders = frozen(51);
        orders.backend.intercept(move |request, origin| match request.query("page").as_deref() {
            Some("2") => reply.clone(),
            _ => origin(request),
        });
        let result = ship(&mut orders, "page");
        assert_eq!(result["status"], "failed", "{result}");
        assert_mentions(result, &[cause, "Nothing was sent"]);
    }
}

#[test]
fn a_row_that_slips_onto_an_earlier_page_is_not_missed() {
    let mut orders = frozen(51);
    let is_deleted = AtomicBool::new(false);
    orders.backend.intercept(move |request, origin| {
        let reply = origin(request);
        if !is_deleted.swap(true, SeqCst) {
            origin(&crate::support::Request { method: "DELETE".into(), target: "/orders/1".into(), ..request.clone() });
        }
        reply
    });
    assert_eq!(rules(&ship(&mut orders, "page")["violations"]), ["freeze"]);
}

#[test]
fn a_row_that_comes_twice_does_not_stand_for_the_one_that_never_came() {
    for total in [json!(51), Value::Null] {
        let mut orders = frozen(51);
        let overlap = json!({ "rows": [{ "id": 50, "name": "order 50", "price": 5 }], "total": total });
        orders.backend.intercept(move |request, origin| match request.query("page").as_deref() {
            Some("2") => Reply::json(200, overlap.clone()),
            _ => Reply::json(200, json!({ "rows": origin(request).value()["rows"], "total": total })),
        });
        assert_mentions(ship(&mut orders, "page"), &["failed", "not all rows were seen"]);
    }
}

#[test]
fn a_link_to_more_is_told_even_if_the_spec_names_no_rows() {
    let mut orders = frozen(3);
    assert_mentions(ship(&mut orders, "frame"), &["failed", "no `rows`"]);
    assert_mentions(&orders.client.call("first_orders", json!({}))["truncated"], &["not the whole list"]);
}

#[test]
fn a_notice_is_no_record_although_every_field_is_optional() {
    let mut orders = Orders::with_one(json!({}));
    orders.backend.intercept(|_, _| Reply::json(200, json!({ "error": "rate limited" })));
    assert_mentions(orders.client.call("rename_customer", json!({ "id": 1, "name": "Bo" })), &["failed", "`returns`"]);
    assert!(orders.backend.writes().is_empty());
}

#[test]
fn links_that_no_parameter_spells_are_followed() {
    let mut orders = Orders::named(["a", "b", "c", "d", "e", "f"]);
    let all = orders.client.call("linked_orders", json!({}));
    assert_eq!((all["data"].as_array().unwrap().len(), &all["truncated"]), (6, &Value::Null));
    let duplicate = orders.client.call("create_order", json!({ "id": "9", "name": "f", "price": 1 }));
    assert_eq!(rules(&duplicate["violations"]), ["name_taken"]);
}

#[test]
fn a_long_chain_of_links_is_read_only_as_far_as_the_result_reaches() {
    let orders = Orders::named(1..=150);
    let mut client = orders.server.clone().env("TOOLSPEC_MAX_RESULT_BYTES", "1000").connect(Era::Modern);
    let (mut ids, mut arguments) = (Vec::new(), json!({}));
    while arguments.is_object() {
        let result = client.call("linked_orders", arguments);
        assert!(!ids.is_empty() || orders.backend.requests().len() < 25, "{}", orders.backend.requests().len());
        ids.extend(result["data"].as_array().unwrap().iter().map(|row| row["id"].as_u64().unwrap()));
        arguments = result["truncated"]["next"].clone();
    }
    assert_eq!(ids, Vec::from_iter(1..=150));
}

#[test]
fn a_next_page_that_cannot_be_followed_is_told() {
    for link in ["<https://elsewhere.example/more>; rel=next", "</linked>; rel=next", "</linked?after=x>; rel=next"] {
        let mut orders = frozen(1);
        orders.backend.intercept(move |request, _| match request.query("after") {
            None => Reply::json(200, json!([{ "id": 1, "name": "a" }])).header("link", link),
            Some(_) => Reply::empty(400),
        });
        let read = orders.client.call("linked_orders", json!({}));
        assert_holds(
            &read,
            json!({ "status": "ok", "data": [{ "id": 1 }], "truncated": { "next": null, "total": null } }),
        );
        assert_mentions(&read["truncated"]["fix"], &["not the whole list"]);
        assert_eq!(ship(&mut orders, "link")["status"], "failed", "{link}");
    }
}

#[test]
fn a_list_that_ends_short_of_its_total_with_no_cursor_is_told() {
    let spec = include_str!("specs/notes.yaml").replace("next: meta.next }", "next: meta.next, total: meta.total }");
    let backend =
        Backend::always(Reply::json(200, json!({ "items": [{ "id": 1, "name": "a" }], "meta": { "total": 2 } })));
    let server = Server::new(build(&spec)).env("NOTES_URL", backend.url());
    assert_holds(&server.call("by_cursor", json!({})), json!({ "truncated": { "shown": 1, "total": 2 } }));
    assert_eq!(server.call("rename_by_cursor", json!({ "id": 2, "name": "b" }))["status"], "failed");
}

fn gateway_answers() -> [Reply; 2] {
    [page(404, "404 Not Found"), Reply::bytes(404, "text/plain", "default backend - 404")]
}

#[test]
fn a_gateways_404_proves_no_deletion() {
    for (answer, status) in [(502, "unknown"), (204, "unverified")] {
        for not_found in gateway_answers().into_iter().chain([Reply::empty(200), page(200, "Sign in")]) {
            let mut orders = Orders::with_one(json!({}));
            let question = orders.client.ask("delete_order", json!({ "id": "1" }));
            let is_down = AtomicBool::new(false);
            orders.backend.intercept(move |request, origin| match is_down.fetch_or(request.is_write(), SeqCst) {
                true => not_found.clone(),
                false if request.is_write() => Reply::empty(answer),
                false => origin(request),
            });
            assert_eq!(orders.client.answer(&question, crate::support::Answer::yes()).done()["status"], status);
        }
    }
}

#[test]
fn a_gateways_404_does_not_let_a_creation_overwrite() {
    for not_found in gateway_answers() {
        let backend = Backend::always(not_found);
        let result = notes_server(&backend).call("put_note", json!({ "name": "a", "stars": 1 }));
        assert!(["failed", "invalid"].contains(&result["status"].as_str().unwrap()), "{result}");
        assert!(backend.writes().is_empty());

        let spec =
            include_str!("specs/notes.yaml").replace("  volatile:", "  notFound: { anyBody: true }\n  volatile:");
        let trusting = Server::new(build(&spec)).env("NOTES_URL", backend.url());
        assert_eq!(trusting.call("put_note", json!({ "name": "a", "stars": 1 }))["status"], "awaiting_approval");
    }
}

#[test]
fn a_404_outside_the_envelope_is_no_absence() {
    let (backend, _, mut client) = loan(Era::Modern);
    let is_down = AtomicBool::new(false);
    backend.intercept(move |request, origin| match is_down.fetch_or(request.is_write(), SeqCst) {
        true => Reply::json(404, json!({ "message": "no route matched" })),
        false => origin(request),
    });
    let result = client.call("set_product_status", json!({ "id": 3, "status": "上线" }));
    assert_eq!(result["status"], "unverified");
    assert_mentions(&result["reason"], &["not in the backend's own form"]);
}

#[test]
fn a_sign_in_page_is_no_acceptance() {
    let mut orders = Orders::with_one(json!({}));
    orders.backend.intercept_writes(|_, _| page(200, "Sign in"));
    let result = orders.client.approve("ship", json!({}));
    assert_eq!(result["status"], "unknown");
    assert_mentions(&result["error"], &["login page"]);

    orders.backend.intercept_writes(|_, _| Reply::bytes(200, "text/html", "OK"));
    assert_eq!(orders.client.approve("ship", json!({}))["status"], "unverified");
}

#[test]
fn an_envelope_that_holds_something_else_in_place_of_its_data_is_not_empty() {
    let (backend, _, mut client) = loan(Era::Modern);
    let answer = |body: Value| {
        backend.intercept(
            move |request, origin| if request.is_login() { origin(request) } else { Reply::json(200, body.clone()) },
        );
    };
    answer(json!({ "code": 200, "total": 2, "rows": [{ "id": 1 }, { "id": 2 }] }));
    for result in [client.call("list_products", json!({})), client.call("create_product", crate::fixtures::car_loan())]
    {
        assert_eq!(result["status"], "failed");
        assert_mentions(result, &["no `data`", "total, rows", "envelope.data"]);
    }
    answer(json!({ "code": 200, "message": "成功", "success": true, "trace_id": "a1" }));
    assert_holds(&client.call("list_products", json!({})), json!({ "status": "ok", "data": null }));
}
