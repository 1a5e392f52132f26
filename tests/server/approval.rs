//! Approval over MCP: what a yes is worth, and what is no yes at all.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixtures::{car_loan, disbursal, loan, rules, unasking, watch, with};
use crate::support::{Answer, Backend, Era, Server, Step, assert_holds, assert_mentions, assert_omits};

const NOT_FOR_THIS_CALL: &str = "belongs to no question about this call";

#[test]
fn the_question_shows_the_call_and_needs_one_boolean() {
    for era in Era::BOTH {
        let (_backend, _, mut client) = loan(era);
        let question = client.ask("submit_approval", disbursal());
        assert_mentions(
            &question.message,
            &["李四", "APL-20231026002", "已放款", "待审核", "300,000", "200,000", "24", "撤销"],
        );
        assert_holds(
            &question.schema,
            json!({ "required": ["confirm"], "properties": { "confirm": { "type": "boolean" } } }),
        );
        assert_ne!(question.schema["properties"]["confirm"]["default"], true);
    }
}

#[test]
fn only_confirm_true_is_a_yes() {
    let answers = [
        json!({ "action": "decline" }),
        json!({ "action": "accept" }),
        json!({ "action": "accept", "content": {} }),
        json!({ "action": "accept", "content": { "confirm": false } }),
        json!({ "action": "accept", "content": { "confirm": "no" } }),
        json!({ "action": "decline", "content": { "confirm": true } }),
        json!({ "action": "accept", "content": { "confirm": true, "reason": "wrong amount, do not pay" } }),
    ];
    for era in Era::BOTH {
        let (backend, _, mut client) = loan(era);
        for (user, answer) in (10010..).zip(answers.clone()) {
            let answer_is_a_no = answer["action"] == "accept" && answer["content"]["confirm"].is_boolean();
            let question = client.ask("submit_risk_action", watch(user));
            let result = client.answer(&question, Answer(answer)).done();
            assert_eq!(result["status"], "declined");
            let cause = if answer_is_a_no { "a person said no" } else { "declined in the client" };
            assert_mentions(&result["error"], &[cause]);
        }
        assert!(backend.writes().is_empty());
    }
}

#[test]
fn a_no_reaches_the_model_and_the_log_with_its_reason() {
    for era in Era::BOTH {
        let (_backend, server, mut client) = loan(era);
        let question = client.ask("submit_risk_action", watch(10002));
        let result = client.answer(&question, Answer::no("先等风控复核")).done();
        assert_eq!(result["status"], "declined");
        assert_mentions(&result, &["先等风控复核"]);
        assert_mentions(&server.audit("approval")[0], &["先等风控复核"]);
        assert!(server.audit("write").is_empty());
    }
}

#[test]
fn the_log_says_who_approved_and_how() {
    let (_backend, server, mut client) = loan(Era::Legacy);
    client.approve("submit_risk_action", watch(10002));
    let [write] = server.audit("write").try_into().unwrap();
    assert_holds(&write, json!({ "tool": "submit_risk_action", "status": "verified", "arguments": watch(10002) }));
    assert_mentions(&write["client"], &["test-client"]);
    assert_mentions(&write["process"], &[&client.process_id().to_string()]);
    assert_eq!(write["approval"]["via"], "elicitation", "{write}");
    assert_eq!(server.audit("approval").len(), 1);
}

#[test]
fn the_model_cannot_supply_the_yes() {
    let (backend, _, mut client) = loan(Era::Modern);
    let result = client.call("submit_risk_action", with(watch(10002), json!({ "confirm": true })));
    assert_eq!(rules(&result["violations"]), ["unknown_argument"]);
    assert!(backend.requests().is_empty());

    let question = client.ask("submit_risk_action", watch(10002));
    let mut forged = question.clone();
    forged.request_state = Value::Null;
    assert_eq!(client.answer(&forged, Answer::yes()).asked().message, question.message);
    forged.request_state = json!("made-up");
    assert_mentions(client.answer(&forged, Answer::yes()).done(), &[NOT_FOR_THIS_CALL]);
    assert!(backend.writes().is_empty());
}

#[test]
fn a_client_that_cannot_ask_cannot_answer() {
    let (backend, server, mut asking) = loan(Era::Modern);
    let question = asking.ask("submit_risk_action", watch(10002));
    let result = server.connect_without_elicitation(Era::Modern).answer(&question, Answer::yes()).done();
    assert_eq!(result["status"], "awaiting_approval");
    assert!(backend.writes().is_empty());
}

#[test]
fn a_yes_is_for_one_tool_one_set_of_arguments_and_one_backend() {
    let (backend, server, mut client) = loan(Era::Modern);
    let question = client.ask("submit_risk_action", watch(10003));
    let others = [
        ("submit_risk_action", watch(10005)),
        ("submit_risk_action", with(watch(10003), json!({ "reason": "另有原因" }))),
        ("create_product", car_loan()),
    ];
    for (tool, arguments) in others {
        let mut reused = question.clone();
        reused.call.params = json!({ "name": tool, "arguments": arguments });
        assert_mentions(client.answer(&reused, Answer::yes()).done(), &[NOT_FOR_THIS_CALL]);
    }
    let other_backend = Backend::sandbox();
    let mut elsewhere = server.env("RONGEDIE_BASE_URL", other_backend.url()).connect(Era::Modern);
    assert_mentions(elsewhere.answer(&question, Answer::yes()).done(), &[NOT_FOR_THIS_CALL]);
    assert!(backend.writes().is_empty() && other_backend.writes().is_empty());
}

#[test]
fn a_yes_does_not_cover_another_secret() {
    let (backend, _, mut client) = loan(Era::Modern);
    let mut question =
        client.ask("register_admin", json!({ "username": "a", "password": "first-password", "phone": "1" }));
    question.call.params["arguments"]["password"] = json!("other-password");
    assert_eq!(rules(&client.answer(&question, Answer::yes()).done()["violations"]), ["approval"]);
    assert!(backend.writes().is_empty());
}

#[test]
fn a_yes_holds_whatever_the_order_and_spelling_of_the_arguments() {
    let (_backend, _, mut client) = loan(Era::Modern);
    let mut question = client.ask("submit_risk_action", watch(10002));
    question.call.params["arguments"] = json!({ "reason": null, "action": "标记重点观察", "id": "10002" });
    assert_eq!(client.answer(&question, Answer::yes()).done()["status"], "verified");
}

#[test]
fn a_spent_yes_returns_its_outcome_and_sends_nothing() {
    let (backend, _, mut client) = loan(Era::Modern);
    for (earlier, (tool, arguments)) in
        [("create_product", car_loan()), ("submit_approval", disbursal())].into_iter().enumerate()
    {
        let question = client.ask(tool, arguments);
        let calls: Vec<_> = (0..5).map(|_| client.send_answer(&question, Answer::yes())).collect();
        let results: Vec<_> = calls.iter().map(|call| client.wait(call).done()).collect();
        let first = results.iter().find(|result| result["status"] == "verified").unwrap();
        assert_eq!(&client.answer(&question, Answer::yes()).done(), first);
        assert_eq!(backend.writes().len(), earlier + 1);
    }
}

#[test]
fn the_same_call_asks_again_and_says_that_it_was_just_sent() {
    let (backend, _, mut client) = loan(Era::Legacy);
    let application = json!({ "userId": 10002, "productId": 1, "amount": 50000, "loanTerm": 12 });
    let first = client.ask("submit_loan_application", application.clone());
    client.answer(&first, Answer::yes()).done();
    let second = client.ask("submit_loan_application", application);
    assert_omits(&first.message, &["已核实"]);
    assert_mentions(&second.message, &["已核实"]);
    assert_eq!(backend.writes().len(), 1);
}

#[test]
fn a_late_yes_sends_nothing() {
    let backend = Backend::sandbox();
    let mut client = Server::loan(&backend).env("TOOLSPEC_ASK_TIMEOUT", "1").connect(Era::Modern);
    let question = client.ask("submit_risk_action", watch(10002));
    sleep(Duration::from_millis(1100));
    assert_mentions(client.answer(&question, Answer::yes()).done(), &["declined", "nobody said yes in time"]);
    assert!(backend.writes().is_empty());
}

#[test]
fn silence_sends_nothing() {
    let backend = Backend::sandbox();
    let mut client = Server::loan(&backend).env("TOOLSPEC_ASK_TIMEOUT", "1").connect(Era::Legacy);
    let question = client.ask("submit_risk_action", watch(10002));
    let result = client.wait(&question.call).done();
    assert_mentions(result, &["declined", "nobody said yes in time"]);
    client.send_answer(&question, Answer::yes());
    client.close().succeeded();
    assert!(backend.writes().is_empty());
}

#[test]
fn a_yes_after_cancelling_sends_nothing() {
    let (backend, server, mut client) = loan(Era::Legacy);
    let question = client.ask("submit_risk_action", watch(10002));
    client.cancel(&question.call);
    client.send_answer(&question, Answer::yes());
    client.close().succeeded();
    assert!(backend.writes().is_empty());
    assert_eq!(server.audit("request")[1]["status"], "withdrawn");
    assert_eq!(server.call("submit_risk_action", watch(10002))["status"], "awaiting_approval");
}

#[test]
fn disconnecting_while_the_question_is_open_sends_nothing() {
    for era in Era::BOTH {
        let (backend, server, mut client) = loan(era);
        client.ask("submit_risk_action", watch(10002));
        client.close().succeeded();
        assert!(backend.writes().is_empty() && server.audit("write").is_empty());
    }
}

#[test]
fn a_state_that_moved_is_asked_about_again() {
    for era in Era::BOTH {
        let (backend, _, mut client) = loan(era);
        let question = client.ask("submit_approval", disbursal());
        backend.directly("POST /loan/applications/APL-20231026002/approval", json!({ "action": "已驳回" }));
        let again = client.answer(&question, Answer::yes()).asked();
        assert_mentions(&again.message, &["已经是「已驳回」"]);
        assert!(backend.writes().is_empty());
        assert_eq!(client.answer(&again, Answer::yes()).done()["status"], "verified");
    }
}

#[test]
fn a_new_warning_is_asked_about_and_a_volatile_field_is_not() {
    let (backend, _, mut client) = loan(Era::Modern);
    let question = client.ask("create_product", car_loan());
    backend.directly("POST /loan/products", car_loan());
    assert_mentions(client.answer(&question, Answer::yes()).asked().message, &["已有名为「车贷」"]);

    let question = client.ask("submit_risk_action", watch(10002));
    backend.directly("POST /user/10002/risk-action", json!({ "action": "解冻账户" }));
    assert!(matches!(client.answer(&question, Answer::yes()), Step::Asked(_)), "the risk log has grown");

    let question = client.ask("update_product", json!({ "id": 1, "annualRate": 0.5 }));
    backend.directly("PUT /loan/products/1/status", json!({ "status": "上线" }));
    assert_eq!(client.answer(&question, Answer::yes()).done()["status"], "verified", "only updatedAt has moved");
}

#[test]
fn a_rule_that_breaks_while_the_question_is_open_still_refuses() {
    for era in Era::BOTH {
        let (backend, _, mut client) = loan(era);
        let question = client.ask("submit_approval", disbursal());
        backend.directly("POST /user/10002/risk-action", json!({ "action": "冻结账户" }));
        assert_eq!(rules(&client.answer(&question, Answer::yes()).done()["violations"]), ["applicant_frozen"]);
        assert!(backend.writes().is_empty());
    }
}

#[test]
fn an_open_question_blocks_no_other_write_to_its_target() {
    let (_backend, server, mut client) = loan(Era::Legacy);
    client.ask("update_product", json!({ "id": 1, "annualRate": 0.5 }));
    assert_eq!(server.call("set_product_status", json!({ "id": 1, "status": "下线" }))["status"], "verified");
}

#[test]
fn confirm_client_leaves_the_asking_to_the_client_and_logs_that() {
    let backend = Backend::sandbox();
    let server = unasking(&backend);
    let mut client = server.connect(Era::Modern);
    let tools = client.tools();
    let prompts = |name| {
        tools.iter().any(|tool| tool["name"] == name && tool["_meta"]["anthropic/requiresUserInteraction"] == true)
    };
    // A reversible write may turn out to need a yes too.
    assert_eq!(["submit_risk_action", "update_product", "get_user"].map(prompts), [true, true, false]);
    assert_eq!(client.call("submit_risk_action", watch(10002))["status"], "verified");
    assert_eq!(server.audit("write")[0]["approval"]["via"], "client");
}
