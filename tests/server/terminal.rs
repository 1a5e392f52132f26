//! Approval at a terminal: `approve`, and the prompt of `call`.

use serde_json::{Value, json};

use crate::fixtures::{car_loan, loan, watch, with};
use crate::support::{Answer, Backend, Era, Server, assert_holds, assert_mentions, assert_omits};

pub const PROMPT: &str = "[y/N]";

/// Approves the one waiting request, and gives what was shown.
pub fn approve(server: &Server) -> String {
    let mut terminal = server.terminal(&["approve"]);
    let shown = terminal.expect(PROMPT);
    terminal.press("y\r");
    terminal.finish().succeeded();
    shown
}

#[test]
fn without_elicitation_a_call_waits_for_approve_and_then_works_once() {
    for era in Era::BOTH {
        let backend = Backend::sandbox();
        let server = Server::loan(&backend);
        let mut client = server.connect_without_elicitation(era);
        let application = json!({ "userId": 10002, "productId": 1, "amount": 50000, "loanTerm": 12 });
        for _ in 0..2 {
            let waiting = client.call("submit_loan_application", application.clone());
            assert_eq!(waiting["status"], "awaiting_approval");
            assert_mentions(&waiting["fix"], &["approve"]);
        }
        assert_mentions(approve(&server), &["为李四申请「个人消费贷」50,000 元"]);
        assert!(backend.writes().is_empty());

        let larger = with(application.clone(), json!({ "amount": 50001 }));
        let statuses = [larger, application.clone(), application]
            .map(|arguments| client.call("submit_loan_application", arguments)["status"].clone());
        assert_eq!(statuses, ["awaiting_approval", "verified", "awaiting_approval"]);
        assert_eq!(backend.writes().len(), 1);
        assert_eq!(server.audit("write")[0]["approval"]["via"], "approve");
    }
}

#[test]
fn anything_but_a_yes_declines_and_the_reason_reaches_the_model() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    for (keys, reason) in
        [("\r", "said no"), ("n wrong user\r", "wrong user"), ("yesterday\r", "yesterday"), ("1\r", "对象不对")]
    {
        server.call("submit_risk_action", watch(10002));
        let mut terminal = server.terminal(&["approve"]);
        terminal.expect(PROMPT);
        terminal.press(keys);
        terminal.finish().succeeded();
        assert_mentions(server.call("submit_risk_action", watch(10002)), &["declined", reason]);
    }
    assert!(backend.writes().is_empty());
}

#[test]
fn approve_can_answer_a_question_that_the_client_swallowed() {
    for era in Era::BOTH {
        let (_backend, server, mut client) = loan(era);
        let question = client.ask("submit_risk_action", watch(10002));
        assert_mentions(&client.answer(&question, Answer(json!({ "action": "decline" }))).done()["fix"], &["approve"]);
        approve(&server);
        assert_eq!(client.call("submit_risk_action", watch(10002))["status"], "verified");
    }
}

#[test]
fn a_yes_from_approve_expires() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).env("TOOLSPEC_APPROVAL_TTL", "1").env("TOOLSPEC_ASK_TIMEOUT", "60");
    server.call("submit_risk_action", watch(10002));
    approve(&server);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_eq!(server.call("submit_risk_action", watch(10002))["status"], "awaiting_approval");
    assert!(backend.writes().is_empty());
}

#[test]
fn a_yes_from_approve_lapses_when_the_state_moves() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    server.call("submit_risk_action", watch(10002));
    approve(&server);
    backend.directly("POST /user/10002/risk-action", json!({ "action": "冻结账户" }));
    assert_eq!(server.call("submit_risk_action", watch(10002))["status"], "awaiting_approval");
    assert!(backend.writes().is_empty());
}

#[test]
fn a_yes_is_bound_to_secret_arguments_too() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let register =
        |password| server.call("register_admin", json!({ "username": "a", "password": password, "phone": "1" }));
    register("first-password");
    approve(&server);
    assert_eq!(register("other-password")["status"], "awaiting_approval");
    assert_eq!(register("first-password")["status"], "unverified");
}

#[test]
fn approve_takes_no_answer_from_a_pipe() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    server.call("submit_risk_action", watch(10002));
    let answers = server.home().join("answers");
    std::fs::write(&answers, "y\n").unwrap();
    let output = server.command(&["approve"]).stdin(std::fs::File::open(answers).unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_mentions(String::from_utf8_lossy(&output.stderr), &["terminal"]);
    assert_eq!(server.call("submit_risk_action", watch(10002))["status"], "awaiting_approval");
}

#[test]
fn call_asks_at_a_terminal() {
    for (keys, status, writes) in [("y\r", "verified", 1), ("n\r", "declined", 0)] {
        let backend = Backend::sandbox();
        let mut terminal = Server::loan(&backend).terminal(&["call", "submit_risk_action", &watch(10002).to_string()]);
        assert_mentions(terminal.expect(PROMPT), &["对用户李四（10002）标记重点观察"]);
        terminal.press(keys);
        terminal.expect(&format!("\"{status}\""));
        assert_eq!(terminal.finish().code == Some(0), writes == 1);
        assert_eq!(backend.writes().len(), writes);
    }
}

#[test]
fn text_from_arguments_or_the_backend_cannot_forge_a_line_or_reach_the_terminal() {
    let hostile = "x\nFORGED\rFORGED\u{2028}FORGED\u{85}FORGED\u{1b}[31;5m\u{9b}31m\u{202e}\u{8}\u{7}";
    let check = |text: &str| {
        assert_mentions(text, &["FORGED"]);
        assert_omits(
            text,
            &["\nFORGED", "\rFORGED", "\u{2028}", "\u{85}", "\u{1b}[31;5m", "\u{9b}", "\u{202e}", "\u{8}", "\u{7}"],
        );
    };
    let (backend, server, mut client) = loan(Era::Modern);
    let product = with(car_loan(), json!({ "name": hostile }));
    let id = backend.directly("POST /loan/products", product.clone())["id"].clone();
    let calls: [(&str, Value); 2] =
        [("create_product", product), ("update_product", json!({ "id": id, "annualRate": 0.5 }))];
    for (tool, arguments) in calls {
        assert_eq!(server.call(tool, arguments.clone())["status"], "awaiting_approval");
        check(&approve(&server));
        assert_holds(&server.call(tool, arguments.clone()), json!({ "status": "verified" }));
        let question = client.ask(tool, arguments.clone());
        check(&question.message);
        client.answer(&question, Answer::no(hostile));
        let mut terminal = server.terminal(&["call", tool, &arguments.to_string()]);
        check(&terminal.expect(PROMPT));
        terminal.press("n\r");
        terminal.finish();
    }
    check(&server.terminal(&["audit"]).finish().stdout);
    check(&server.terminal(&["call", "get_product", &json!({ "id": id }).to_string()]).finish().stdout);
}
