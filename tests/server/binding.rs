//! What a yes is bound to, when people disagree, outcomes are unknown, or the model has a hand in the question.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::fixtures::{car_loan, disbursal, loan, notes_server, rules, unasking, watch, with};
use crate::support::{Answer, Backend, Era, Reply, Server, assert_holds, assert_mentions, assert_omits};
use crate::terminal::{PROMPT, approve};

fn application() -> Value {
    json!({ "userId": 10002, "productId": 1, "amount": 50000, "loanTerm": 12 })
}

#[test]
fn a_no_in_the_client_outweighs_a_yes_given_elsewhere() {
    for (no, cause) in [(Answer::no("对象不对"), "对象不对"), (Answer(json!({ "action": "decline" })), "said no")]
    {
        let (backend, server, mut client) = loan(Era::Modern);
        let question = client.ask("submit_approval", disbursal());
        approve(&server);
        assert_mentions(client.answer(&question, no).done(), &["declined", cause]);
        assert_eq!(server.call("submit_approval", disbursal())["status"], "awaiting_approval");
        assert!(backend.writes().is_empty());
    }
}

#[test]
fn a_question_that_was_declined_in_the_client_says_so() {
    let (_backend, server, mut client) = loan(Era::Legacy);
    let question = client.ask("submit_approval", disbursal());
    client.answer(&question, Answer(json!({ "action": "decline" }))).done();
    assert_mentions(approve(&server), &["已在助手的客户端里被拒绝"]);
}

#[test]
fn an_unknown_outcome_voids_every_yes_for_its_target() {
    let cases = [
        ("submit_approval", disbursal(), json!({ "approvedAmount": 190000 })),
        ("submit_loan_application", application(), json!({ "purpose": "装修" })),
    ];
    for (tool, call, variation) in cases {
        let (backend, _, mut client) = loan(Era::Modern);
        let [first, second] = [call.clone(), with(call, variation)].map(|call| client.ask(tool, call));
        backend.intercept_writes(|_, _| Reply::hang_up());
        assert_eq!(client.answer(&first, Answer::yes()).done()["status"], "unknown");
        let again = client.answer(&second, Answer::yes()).asked();
        assert_mentions(&again.message, &[tool, "结果不明", "再次询问"]);
        assert_eq!(backend.writes().len(), 1);
    }
}

#[test]
fn a_yes_lapses_when_a_record_that_the_call_refers_to_changes() {
    let (backend, _, mut client) = loan(Era::Modern);
    let question = client.ask("submit_loan_application", application());
    assert_eq!(client.call("update_product", json!({ "id": 1, "annualRate": 35 }))["status"], "verified");
    client.answer(&question, Answer::yes()).asked();
    assert_eq!(backend.writes().len(), 1);
}

#[test]
fn a_yes_does_not_outlive_a_refusal_by_a_rule() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let set_status = |status| server.call("set_product_status", json!({ "id": 1, "status": status }));
    server.call("submit_loan_application", application());
    approve(&server);
    set_status("下线");
    assert_eq!(rules(&server.call("submit_loan_application", application())["violations"]), ["product_offline"]);
    set_status("上线");
    assert_eq!(server.call("submit_loan_application", application())["status"], "awaiting_approval");
}

#[test]
fn a_target_that_never_holds_still_ends_the_call() {
    let (backend, reads) = (Backend::sandbox(), AtomicU64::new(0));
    backend.intercept(move |request, origin| {
        let mut reply = origin(request).value();
        reply["data"]["name"] = reads.fetch_add(1, Ordering::SeqCst).to_string().into();
        Reply::json(200, reply)
    });
    let result = unasking(&backend).connect(Era::Modern).call("submit_risk_action", watch(10002));
    assert_eq!(result["status"], "failed");
    assert_mentions(&result["fix"], &["volatile"]);
    assert!(backend.writes().is_empty());
}

#[test]
fn a_server_error_in_the_envelope_leaves_a_creation_unknown() {
    let (backend, _, mut client) = loan(Era::Modern);
    backend.intercept_writes(|request, origin| {
        origin(request);
        Reply::envelope(500, Value::Null, "Read timed out")
    });
    assert_holds(&client.approve("create_product", car_loan()), json!({ "status": "unknown", "code": 500 }));
}

#[test]
fn a_reply_without_its_list_proves_no_absence() {
    let backend = Backend::always(Reply::json(200, json!({ "notice": "maintenance" })));
    assert_eq!(notes_server(&backend).call("rename_by_page", json!({ "id": 1, "name": "x" }))["status"], "failed");
}

#[test]
fn a_doubled_answer_does_not_approve_the_next_request() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let statuses = || [10002, 10010].map(|user| server.call("submit_risk_action", watch(user))["status"].clone());
    statuses();
    let mut terminal = server.terminal(&["approve"]);
    terminal.expect(PROMPT);
    terminal.press("y\ry\r");
    terminal.expect(PROMPT);
    terminal.press("n\r");
    terminal.finish().succeeded();
    assert_eq!(statuses(), ["verified", "declined"]);
}

#[test]
fn the_model_cannot_blank_or_pad_the_question() {
    let (_backend, _, mut client) = loan(Era::Modern);
    let reset = |password| json!({ "username": "finance_boss", "phone": "13800000001", "newPassword": password });
    assert_eq!(rules(&client.call("reset_password", reset("finance_boss"))["violations"]), ["secret"]);
    assert_mentions(client.ask("reset_password", reset("此操作无法撤销。")).message, &["此操作无法撤销。"]);

    let padded = with(watch(10002), json!({ "reason": format!("x{}frozen: true", " \u{3000}".repeat(40)) }));
    let question = client.ask("submit_risk_action", padded);
    assert_mentions(&question.message, &["x[␣×80]frozen"]);
    assert_omits(&question.message, &["\u{3000}"]);
}

#[test]
fn a_made_up_request_state_does_not_lift_the_rate_limit() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "3");
    let mut client = server.connect(Era::Modern);
    for _ in 0..6 {
        let call =
            client.begin_with(json!({ "name": "submit_risk_action", "arguments": watch(10002), "requestState": "x" }));
        client.wait(&call).done();
    }
    assert_eq!(server.audit("refusal").len(), 3);
}

#[test]
fn an_open_question_takes_no_place_from_reads() {
    let backend = Backend::sandbox();
    let mut client = Server::loan(&backend).env("TOOLSPEC_MAX_IN_FLIGHT", "1").connect(Era::Legacy);
    client.ask("submit_risk_action", watch(10002));
    assert_eq!(client.call("get_settings", json!({}))["status"], "ok");
}
