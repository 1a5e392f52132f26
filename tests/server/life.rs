//! A request from its question to its end, as the caller, `approve` and the log tell it.

use serde_json::{Value, json};

use crate::fixtures::{disbursal, loan, rules, watch};
use crate::orders::Orders;
use crate::privacy::Payments;
use crate::support::{Answer, Era, Server, assert_holds, assert_mentions};
use crate::terminal::{PROMPT, approve};

fn statuses(server: &Server, event: &str) -> Vec<Value> {
    server.audit(event).iter().map(|row| row["status"].clone()).collect()
}

#[test]
fn a_question_that_the_client_closes_stays_open_for_approve() {
    for era in Era::BOTH {
        let (backend, server, mut client) = loan(era);
        let question = client.ask("submit_approval", disbursal());
        let result = client.answer(&question, Answer(json!({ "action": "cancel" }))).done();
        assert_eq!(result["status"], "awaiting_approval");
        assert_mentions(&result["fix"], &["approve"]);
        assert!(backend.writes().is_empty());

        assert_mentions(approve(&server), &["200,000"]);
        assert_eq!(server.connect(era).call("submit_approval", disbursal())["status"], "verified");
        assert_eq!(
            (statuses(&server, "request"), statuses(&server, "approval")),
            (vec![json!("open")], vec![json!("approved")])
        );
        assert_eq!(server.audit("write")[0]["approval"]["via"], "approve");
    }
}

#[test]
fn an_unspent_yes_is_listed_and_can_be_taken_back() {
    let (backend, server, _) = loan(Era::Modern);
    server.call("submit_risk_action", watch(10002));
    approve(&server);
    assert_mentions(server.terminal(&["approve"]).finish().succeeded(), &["10002", "--take-back"]);
    let mut terminal = server.terminal(&["approve", "--take-back"]);
    terminal.expect(PROMPT);
    terminal.press("y\r");
    terminal.finish().succeeded();

    assert_eq!(server.call("submit_risk_action", watch(10002))["status"], "awaiting_approval");
    assert!(backend.writes().is_empty());
    assert_eq!(statuses(&server, "request"), ["open", "withdrawn", "open"]);
}

#[test]
fn a_no_that_comes_after_the_write_is_told_so() {
    let (backend, server, _) = loan(Era::Modern);
    server.call("submit_approval", disbursal());
    let mut late = server.terminal(&["approve"]);
    late.expect(PROMPT);
    approve(&server);
    assert_eq!(server.call("submit_approval", disbursal())["status"], "verified");
    late.press("n\r");
    assert_mentions(late.finish().succeeded(), &["Too late", "已核实"]);
    assert_eq!((backend.writes().len(), statuses(&server, "approval")), (1, vec![json!("approved")]));
}

#[test]
fn approve_offers_only_the_requests_that_mention_a_text() {
    let (_backend, server, _) = loan(Era::Modern);
    for user in [10002, 10003] {
        server.call("submit_risk_action", watch(user));
    }
    let mut terminal = server.terminal(&["approve", "10003"]);
    terminal.expect(PROMPT);
    terminal.press("y\r");
    terminal.finish().succeeded();
    let results = [10002, 10003].map(|user| server.call("submit_risk_action", watch(user))["status"].clone());
    assert_eq!(results, ["awaiting_approval", "verified"]);
}

#[test]
fn a_yes_is_for_the_computed_values_that_it_showed() {
    let (old, new) = ("DE02120300000000202051", "GB33BUKB20201555555555");
    for era in Era::BOTH {
        let payments = Payments::new();
        let mut client = payments.server.connect(era);
        let question = client.ask("pay", json!({ "payee": 1, "amount": 1250000.5 }));
        assert_mentions(Vec::from_iter(question.message.lines().take(3)).concat(), &[old, "Amount 1,250,000.5"]);
        payments.change(json!({ "iban": new }));
        let again = client.answer(&question, Answer::yes()).asked();
        assert_mentions(&again.message, &["Asked again", &format!("\"{old}\" → \"{new}\"")]);
        assert!(payments.backend.writes().is_empty());

        let result = client.answer(&again, Answer::yes()).done();
        assert_eq!(rules(&result["warnings"]), ["asked_again"]);
        assert_eq!(payments.backend.writes()[0].json()["iban"], new);
        assert_eq!(statuses(&payments.server, "request"), ["open", "superseded", "open"]);
    }
}

#[test]
fn a_caller_without_a_prompt_is_told_what_moved() {
    let payments = Payments::new();
    let call = || payments.server.call("edit_payee", json!({ "id": 1, "name": "Bo" }));
    call();
    approve(&payments.server);
    payments.change(json!({ "name": "Cy" }));
    let result = call();
    assert_holds(&result, json!({ "status": "awaiting_approval", "warnings": [{ "rule": "asked_again" }] }));
    assert_mentions(&result, &["Ann", "Cy"]);
}

#[test]
fn a_yes_stands_when_a_field_moves_that_the_spec_does_not_know() {
    let payments = Payments::new();
    let mut client = payments.server.connect(Era::Modern);
    let question = client.ask("edit_payee", json!({ "id": 1, "name": "Bo" }));
    payments.change(json!({ "views": 7 }));
    assert_eq!(client.answer(&question, Answer::yes()).done()["status"], "verified");
}

#[test]
fn a_yes_for_one_value_of_a_secret_enum_is_none_for_another() {
    let payments = Payments::new();
    let call = |vault| payments.server.call("edit_payee", json!({ "id": 1, "name": "Bo", "vault": vault }));
    call("left");
    approve(&payments.server);
    assert_mentions(call("right"), &["awaiting_approval", "needs a person's approval"]);
    assert!(payments.backend.writes().is_empty());
    assert_eq!(call("left")["status"], "verified");
}

#[test]
fn a_yes_for_one_tenant_is_none_for_another() {
    let payments = Payments::new();
    let arguments = json!({ "payee": 1, "amount": 5 });
    payments.server.call("pay", arguments.clone());
    approve(&payments.server);
    let result = payments.server.clone().env("TENANT", "west").call("pay", arguments);
    assert_mentions(result, &["awaiting_approval", "X-Tenant", "east", "west"]);
    assert!(payments.backend.writes().is_empty());
}

#[test]
fn a_call_that_has_asked_does_not_go_unasked_when_the_cause_is_gone() {
    let mut orders = Orders::with_one(json!({ "config": "***" }));
    let mut waiting = orders.server.connect(Era::Legacy);
    let question = waiting.ask("edit_order", json!({ "id": "1", "config": "mine" }));
    orders.client.approve("edit_order", json!({ "id": "1", "config": "theirs" }));
    let again = waiting.wait(&question.call).asked();
    assert_mentions(&again.message, &["Asked again", "theirs"]);
    assert_mentions(waiting.answer(&again, Answer::no("")).done(), &["a person said no"]);
    assert_eq!(orders.first()["config"], "theirs");
}
