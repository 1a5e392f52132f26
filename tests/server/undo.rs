//! An undo is for the change that it undoes, and a write says beforehand what its undo cannot restore.

use serde_json::{Value, json};

use crate::fixtures::{loan, rules};
use crate::orders::Orders;
use crate::support::{Answer, Era, assert_holds, assert_mentions, assert_omits};

fn undo_of(result: &Value) -> (&str, Value) {
    (result["undo"]["tool"].as_str().unwrap(), result["undo"]["arguments"].clone())
}

#[test]
fn an_undo_asks_if_its_field_has_moved_since_and_shows_both_changes() {
    for is_moved_by_us in [true, false] {
        let (backend, server, mut client) = loan(Era::Modern);
        let first = client.call("update_product", json!({ "id": 1, "annualRate": 5 }));
        if is_moved_by_us {
            client.call("update_product", json!({ "id": 1, "annualRate": 7 }));
        } else {
            let mut product = backend.directly("GET /loan/products/1", Value::Null);
            product["annualRate"] = 7.into();
            backend.directly("PUT /loan/products/1", product);
        }
        let (tool, arguments) = undo_of(&first);
        let mut later = server.connect(Era::Modern);
        let question = later.ask(tool, arguments);
        assert_mentions(&question.message, &["从 4.35 到 5", "被改为 7", "7 → 4.35"]);
        assert_eq!(later.answer(&question, Answer::yes()).done()["status"], "verified");
    }
}

#[test]
fn an_undo_asks_before_it_puts_back_a_field_that_it_only_repeats() {
    let mut orders = Orders::with_one(json!({}));
    let result = orders.client.call("rename_order", json!({ "id": "1", "name": "mug", "price": 6 }));
    orders.change_first(json!({ "name": "cup" }));
    let (tool, arguments) = undo_of(&result);
    assert_mentions(orders.client.ask(tool, arguments).message, &["name has since been changed to", "cup", "mug"]);
    assert_eq!(orders.first()["name"], "cup");
}

#[test]
fn undos_in_reverse_order_and_beside_other_changes_run_at_once() {
    let mut orders = Orders::with_one(json!({}));
    let results = [6, 7].map(|price| orders.edit(json!({ "price": price })));
    orders.change_first(json!({ "name": "cup" }));
    for result in results.iter().rev() {
        let (tool, arguments) = undo_of(result);
        assert_eq!(orders.client.call(tool, arguments)["status"], "verified");
    }
    // The undo has been made, so the same call is now just a call.
    orders.change_first(json!({ "price": 9 }));
    assert_eq!(orders.edit(json!({ "price": 5 }))["status"], "verified");
}

#[test]
fn a_write_asks_first_if_its_undo_would_leave_something_changed() {
    let calls = [
        ("edit_order", json!({ "id": "1", "name": "cup", "password": "a-new-password" }), "password"),
        ("edit_order", json!({ "id": "1", "name": "cup", "colour": "red" }), "colour"),
        ("reprice", json!({ "id": "1", "price": 6, "name": "cup" }), "name"),
    ];
    for (tool, arguments, field) in calls {
        let mut orders = Orders::with_one(json!({ "colour": "blue" }));
        let question = orders.client.ask(tool, arguments);
        assert_mentions(&question.message, &[&format!("the undo would not restore {field}")]);
        let result = orders.client.answer(&question, Answer::yes()).done();
        assert_eq!(result["status"], "verified");
        assert_eq!(rules(&result["warnings"]).contains(&"undo_is_partial"), tool == "edit_order");
    }
    let mut orders = Orders::with_one(json!({}));
    assert_eq!(orders.client.call("reprice", json!({ "id": "1", "price": 6, "name": "mug" }))["status"], "verified");
}

#[test]
fn a_deletion_whose_undo_is_a_creation_can_be_undone() {
    let mut orders = Orders::with_one(json!({}));
    let question = orders.client.ask("delete_order", json!({ "id": "1" }));
    assert_omits(&question.message, &["cannot be undone"]);
    let deleted = orders.client.answer(&question, Answer::yes()).done();
    let (tool, arguments) = undo_of(&deleted);
    assert_eq!(orders.client.approve(tool, arguments)["status"], "verified");
    assert_holds(&orders.first(), json!({ "name": "mug", "price": 5 }));
}
