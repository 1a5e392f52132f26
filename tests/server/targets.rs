//! One record is one target, whichever tool reads it and however it is named.

use serde_json::{Value, json};

use crate::fixtures::{Hold, Moment, rules};
use crate::orders::{Late, Orders};
use crate::support::{Answer, Era, Reply, Request, Server, assert_mentions, wait_until};

type Call = (&'static str, Value);

fn refund(id: &str) -> Call {
    ("refund", json!({ "id": id, "amount": 1 }))
}

/// Two calls on one record, each with the rule that refuses the second.
fn pairs() -> Vec<(Call, Call, &'static str)> {
    vec![
        (refund("1"), ("refund_listed", json!({ "id": 1, "amount": 1 })), "refunded"),
        (refund("1"), refund("01"), "refunded"),
        (("pay_account", json!({ "who": "A-7" })), ("pay_account", json!({ "who": "ann@example.com" })), "paid"),
        (("move_desk", json!({ "nickname": "sunny" })), ("move_desk", json!({ "nickname": "north" })), "moved"),
    ]
}

/// Both have a yes. The second gets under way while the first's write is on its way to the backend.
fn race(orders: &mut Orders, other: &Server, (first, second, rule): (Call, Call, &str)) {
    let mut other = other.clone().env("TOOLSPEC_LOG_SQL", "1").connect(Era::Modern);
    let questions = [orders.client.ask(first.0, first.1), other.ask(second.0, second.1)];
    let hold = Hold::new(&orders.backend, Moment::BeforeCommit, Request::is_write);
    let first = orders.client.send_answer(&questions[0], Answer::yes());
    hold.wait();
    let second = other.send_answer(&questions[1], Answer::yes());
    // Only a call that waits for a lease asks for it so often.
    wait_until("the second waits or writes", || {
        orders.backend.writes().len() > 1 || other.stderr().matches("ON CONFLICT (target)").count() > 10
    });
    drop(hold);
    assert_eq!(orders.client.wait(&first).done()["status"], "verified");
    assert_eq!(rules(&other.wait(&second).done()["violations"]), [rule]);
    assert_eq!(orders.backend.writes().len(), 1);
}

#[test]
fn two_ways_to_one_record_take_turns() {
    for pair in pairs() {
        let mut orders = Orders::with_one(json!({}));
        let other = orders.server.clone();
        race(&mut orders, &other, pair);
    }
}

#[test]
fn two_ways_to_one_record_share_its_doubt() {
    for (first, second, _) in pairs() {
        let mut orders = Orders::with_one(json!({}));
        let _late = Late::new(&orders.backend, Reply::empty(504), None);
        assert_eq!(orders.client.approve(first.0, first.1)["status"], "unknown");
        assert_mentions(orders.client.ask(second.0, second.1).message, &["may still take effect"]);
    }
}

#[test]
fn two_urls_of_one_backend_take_turns() {
    let mut orders = Orders::with_one(json!({}));
    let by_name = orders.server.clone().env("ORDERS_URL", orders.backend.url().replace("127.0.0.1", "localhost"));
    race(&mut orders, &by_name, (refund("1"), refund("1"), "refunded"));

    let mut orders = Orders::with_one(json!({}));
    let mapped = orders.backend.url().replace("127.0.0.1", "[::ffff:127.0.0.1]");
    let named = orders.server.clone().env("ORDERS_URL", mapped).env("TOOLSPEC_BACKEND_ID", orders.backend.url());
    race(&mut orders, &named, (refund("1"), refund("1"), "refunded"));
}

#[test]
fn a_doubt_does_not_spread_to_other_records() {
    let mut orders = Orders::named(["mug", "jug"]);
    let _late = Late::new(&orders.backend, Reply::empty(504), None);
    assert_eq!(orders.edit(json!({ "price": 6 }))["status"], "unknown");
    assert_eq!(orders.edit(json!({ "id": "2", "price": 6 }))["status"], "verified");
    assert_eq!(orders.client.call("rename_customer", json!({ "id": 1, "name": "Bo" }))["status"], "verified");

    let elsewhere = Orders::with_one(json!({}));
    let same_store = orders.server.clone().env("ORDERS_URL", elsewhere.backend.url());
    assert_eq!(same_store.call("edit_order", json!({ "id": "1", "price": 6 }))["status"], "verified");
}

#[test]
fn a_good_write_takes_three_requests() {
    let mut orders = Orders::with_one(json!({}));
    assert_eq!(orders.edit(json!({ "id": "01", "price": 6 }))["status"], "verified");
    assert_eq!(orders.edit(json!({ "price": 7 }))["status"], "verified");
    assert_eq!(orders.backend.requests().len(), 6);
}
