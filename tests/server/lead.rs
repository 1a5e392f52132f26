//! The first three lines of a question, which are all that some clients show.

use serde_json::{Value, json};

use crate::privacy::Payments;
use crate::support::{Era, assert_mentions};

fn lead(payments: &Payments, arguments: Value) -> String {
    let message = payments.server.connect(Era::Modern).ask("settle", arguments).message;
    let lines = Vec::from_iter(message.lines().take(3));
    assert!(lines.iter().all(|line| line.chars().count() <= 74), "{message}");
    lines.join("\n")
}

#[test]
fn a_long_name_does_not_push_out_the_amount() {
    let payments = Payments::new();
    for length in (10..200).step_by(19) {
        payments.change(json!({ "name": &"Shenzhen Parts ".repeat(20)[..length], "owed": 2500000 }));
        let arguments = json!({ "id": 1, "payment": { "memo": "m".repeat(length) } });
        assert_mentions(lead(&payments, arguments), &["Pay Shenzhen", "2,500,000", "The bank is closed"]);
    }
}

#[test]
fn a_nested_amount_and_its_account_come_before_a_description() {
    let payments = Payments::new();
    payments.change(json!({ "owed": 1 }));
    let (text, iban) = ("Office chairs and desks for the second floor", "GB33BUKB20201555555555");
    let payment = json!({ "reference": "INV-2027-000123", "description": text, "iban": iban, "amount": 950000 });
    assert_mentions(lead(&payments, json!({ "id": 1, "payment": payment })), &["amount 950,000", iban]);
}

#[test]
fn a_value_that_the_summary_holds_by_chance_is_still_named() {
    let payments = Payments::new();
    payments.change(json!({ "name": "March (500 units)", "owed": 7 }));
    assert_mentions(lead(&payments, json!({ "id": 1, "tip": 500 })), &["tip 500"]);
}

#[test]
fn a_repeat_is_graver_than_a_rules_warning() {
    let payments = Payments::new();
    payments.change(json!({ "owed": 9000 }));
    payments.server.connect(Era::Modern).approve("settle", json!({ "id": 1 }));
    assert_mentions(lead(&payments, json!({ "id": 1 })), &["(+1 more)", "same call"]);
}
