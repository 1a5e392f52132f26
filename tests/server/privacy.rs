//! Which values are hidden, and which must not be: secrets, personal data, and the spec's own words.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::fixtures::{loan, with};
use crate::support::{Answer, Backend, Era, Reply, Server, assert_holds, assert_mentions, assert_omits, build};

const ID_CARD: &str = "11010519491231002X";
const PHONE: &str = "13912345678";

pub struct Payments {
    pub backend: Backend,
    pub server: Server,
    payee: Arc<Mutex<Value>>,
}

impl Payments {
    pub fn new() -> Self {
        let payee =
            Arc::new(Mutex::new(json!({ "id": 1, "name": "Ann", "iban": "DE02120300000000202051", "owed": 0 })));
        let shared = payee.clone();
        let backend = Backend::mock(move |request| {
            let mut payee = shared.lock().unwrap();
            for field in ["name", "phone", "children", "owed"].iter().filter(|_| request.method == "PATCH") {
                request.json().get(field).into_iter().for_each(|value| payee[field] = value.clone());
            }
            if request.is_write() { Reply::empty(204) } else { Reply::json(200, payee.clone()) }
        });
        let server = Server::new(build(include_str!("specs/payments.yaml"))).env("PAYMENTS_URL", backend.url());
        Self { backend, server, payee }
    }

    /// As another program would.
    pub fn change(&self, fields: Value) {
        let mut payee = self.payee.lock().unwrap();
        *payee = with(payee.clone(), fields);
    }
}

#[test]
fn a_password_that_equals_the_heading_does_not_blank_it() {
    let payments = Payments::new();
    let mut client = payments.server.connect(Era::Modern);
    let question = client.ask("edit_payee", json!({ "id": 1, "password": "Change a payee" }));
    assert_mentions(question.message.lines().next().unwrap(), &["Change a payee", "password \"***\""]);
}

#[test]
fn a_password_may_be_the_same_word_as_the_type_and_the_login() {
    let payments = Payments::new();
    let mut client = payments.server.connect(Era::Modern);
    let question =
        client.ask("edit_payee", json!({ "id": 1, "kind": "postgres", "name": "postgres", "password": "postgres" }));
    assert_mentions(&question.message, &["kind: \"postgres\"", "password: \"***\""]);
    assert_eq!(client.answer(&question, Answer::yes()).done()["status"], "verified");
    assert_eq!(payments.backend.writes()[0].json()["password"], "postgres");
    assert_eq!(payments.server.audit("write")[0]["arguments"]["password"], "***");
}

#[test]
fn a_reply_that_is_one_secret_is_masked() {
    let payments = Payments::new();
    for reply in [Reply::json(200, json!("k-71f3a9c2")), Reply::bytes(200, "text/plain", "k-71f3a9c2")] {
        payments.backend.intercept(move |_, _| reply.clone());
        assert_eq!(payments.server.call("get_key", json!({})), json!({ "status": "ok", "data": "***" }));
    }
}

#[test]
fn every_secret_of_a_long_list_is_masked_where_it_comes_again() {
    let payments = Payments::new();
    let row = |n| json!({ "id": n, "name": "a", "iban": "b", "token": format!("tok-{n:05}"), "note": format!("was tok-{n:05}") });
    let rows = Value::from_iter((0..200).map(row));
    payments.backend.intercept(move |_, _| Reply::json(200, rows.clone()));
    let result = payments.server.call("list_payees", json!({}));
    assert_eq!(result["data"][199]["note"], "was ***");
    assert_omits(result, &["tok-"]);
}

#[test]
fn a_secret_of_one_call_is_not_stored_among_the_changes_of_a_later_one() {
    for is_same_process in [true, false] {
        let payments = Payments::new();
        let mut client = payments.server.connect(Era::Modern);
        client.approve("edit_payee", json!({ "id": 1, "password": "first-Secret-91" }));
        let field = if is_same_process { "note" } else { "password" };
        payments.change(json!({ field: "first-Secret-91" }));
        if !is_same_process {
            client = payments.server.connect(Era::Modern);
        }
        let payee = payments.payee.clone();
        payments.backend.intercept_writes(move |request, origin| {
            payee.lock().unwrap()[field] = "-".into();
            origin(request)
        });
        let result = client.approve("edit_payee", json!({ "id": 1, "name": "Bo" }));
        assert_holds(&result["changes"][1], json!({ "field": field, "before": "***" }));
        client.close().succeeded();
        assert_omits(payments.server.stored_bytes(), &["first-Secret-91"]);
    }
}

#[test]
fn personal_data_is_whole_in_the_open_question_and_then_kept_as_its_last_four() {
    let (backend, server, mut client) = loan(Era::Modern);
    let data = json!({ "userId": 10002, "realName": "李四", "idCard": ID_CARD, "monthlyIncome": 18000 });
    let question = client.ask("submit_user_data_input", data);
    assert_mentions(&question.message, &[ID_CARD]);
    assert_mentions(server.terminal(&["approve"]).expect("[y/N]"), &[ID_CARD]);
    assert_eq!(client.answer(&question, Answer::yes()).done()["status"], "verified");
    assert_eq!(backend.writes()[0].json()["idCard"], ID_CARD);
    client.approve("register_admin", json!({ "username": "ops", "password": "a-Long-password-1", "phone": PHONE }));
    client.close().succeeded();

    let kept = Vec::from_iter(server.audit("write").into_iter().map(|row| row["arguments"].clone()));
    assert_holds(&kept.into(), json!([{ "idCard": "****002X", "monthlyIncome": 18000 }, { "phone": "****5678" }]));
    assert_mentions(server.stored_bytes(), &["****002X", "****5678"]);
    assert_omits(server.stored_bytes(), &[&ID_CARD[..14], &PHONE[..7]]);

    server.run(&["audit", "--prune-before", "2999-01-01"]).succeeded();
    assert_omits(server.stored_bytes(), &["002X", "****5678", "submit_user_data_input"]);
}

#[test]
fn a_yes_for_one_persons_data_does_not_cover_another_with_the_same_last_four() {
    let payments = Payments::new();
    let mut client = payments.server.connect(Era::Modern);
    let mut question = client.ask("edit_payee", json!({ "id": 1, "idCard": ID_CARD }));
    question.call.params["arguments"]["idCard"] = "22010519491231002X".into();
    assert_mentions(client.answer(&question, Answer::yes()).done(), &["belongs to no question about this call"]);
    assert!(payments.backend.writes().is_empty());
}

#[test]
fn the_model_sees_personal_data_unless_it_is_hidden() {
    let payments = Payments::new();
    payments.change(json!({ "phone": PHONE, "note": format!("call {PHONE}") }));
    assert_eq!(payments.server.call("get_payee", json!({ "id": 1 }))["data"]["phone"], PHONE);
    let hiding = payments.server.clone().env("TOOLSPEC_HIDE_PERSONAL", "1");
    let shown = hiding.call("get_payee", json!({ "id": 1 }));
    assert_holds(&shown["data"], json!({ "name": "Ann", "phone": "****5678", "note": "call ****5678" }));
}

#[test]
fn a_word_that_is_only_part_of_another_argument_is_still_a_secret() {
    let arguments = json!({ "id": 1, "password": "Sunflower2027", "name": "password is Sunflower2027" });
    assert_mentions(Payments::new().server.call("edit_payee", arguments), &["invalid", "holds the value of a secret"]);
}

#[test]
fn a_short_personal_value_is_hidden_in_its_own_field_and_in_no_other() {
    let payments = Payments::new();
    payments.change(json!({ "children": 2, "owed": 2 }));
    for arguments in [json!({ "id": 1, "children": 1, "owed": 1 }), json!({ "id": 1, "owed": 2 })] {
        assert_eq!(payments.server.call("set_contact", arguments)["status"], "verified");
    }
    let [first, second] = payments.server.audit("write").try_into().unwrap();
    assert_eq!(first["arguments"], json!({ "id": 1, "children": "****", "owed": 1 }));
    let changes = json!([{ "before": 2, "after": 1 }, { "field": "children", "before": "****", "after": "****" }]);
    assert_holds(&first["detail"], json!({ "changes": changes, "undo": null }));
    assert_eq!(second["detail"]["undo"]["arguments"], json!({ "id": 1, "owed": 1 }));
}

#[test]
fn a_reason_that_quotes_what_is_private_is_kept_without_it() {
    let payments = Payments::new();
    let arguments = json!({ "id": 1, "idCard": ID_CARD, "password": "x9!kkkkkk" });
    let mut client = payments.server.connect(Era::Modern);
    let question = client.ask("edit_payee", arguments.clone());
    client.answer(&question, Answer::no(&format!("{ID_CARD} with x9!kkkkkk is wrong"))).done();
    client.close().succeeded();
    payments.server.call("edit_payee", arguments);
    let mut terminal = payments.server.terminal(&["approve"]);
    terminal.expect("[y/N]");
    terminal.press(&format!("{ID_CARD}不是他的，110105 19491231 002x\r"));
    terminal.finish().succeeded();

    let reasons =
        Vec::from_iter(payments.server.audit("approval").into_iter().map(|row| row["detail"]["reason"].clone()));
    assert_eq!(reasons, ["****002X with *** is wrong", "****002X不是他的，****002x"]);
    assert_omits(payments.server.stored_bytes(), &[&ID_CARD[..14], "kkkkkk"]);
}

#[test]
fn the_undo_of_a_personal_field_asks_if_that_has_moved_or_cannot_be_handed_over() {
    let payments = Payments::new();
    payments.change(json!({ "phone": "13800001111" }));
    let undo =
        |phone| payments.server.call("set_contact", json!({ "id": 1, "phone": phone }))["undo"]["arguments"].clone();
    assert_eq!(payments.server.call("set_contact", undo("13800002222"))["status"], "verified");
    let stale = undo("13800003333");
    payments.change(json!({ "phone": "13800004444" }));
    assert_mentions(
        payments.server.connect(Era::Modern).ask("set_contact", stale).message,
        &["has since been changed"],
    );

    let mut hiding = payments.server.clone().env("TOOLSPEC_HIDE_PERSONAL", "1").connect(Era::Modern);
    assert_mentions(hiding.ask("set_contact", json!({ "id": 1, "phone": PHONE })).message, &["cannot be undone"]);
}

#[test]
fn an_argument_that_quotes_the_targets_personal_data_is_kept_without_it() {
    let payments = Payments::new();
    payments.change(json!({ "phone": PHONE }));
    let mut client = payments.server.connect(Era::Modern);
    let arguments = json!({ "id": 1, "kind": format!("call {PHONE}") });
    let question = client.ask("edit_payee", arguments.clone());
    client.answer(&question, Answer::no(PHONE)).done();
    client.approve("edit_payee", arguments);
    client.close().succeeded();
    assert_eq!(payments.server.audit("write")[0]["arguments"]["kind"], "call ****5678");
    assert_omits(payments.server.stored_bytes(), &[PHONE]);
}

#[test]
fn an_unspent_yes_is_found_by_the_whole_personal_value() {
    let payments = Payments::new();
    payments.server.call("edit_payee", json!({ "id": 1, "idCard": ID_CARD }));
    crate::terminal::approve(&payments.server);
    assert_mentions(payments.server.terminal(&["approve", "--take-back", ID_CARD]).expect("[y/N]"), &["****002X"]);
}
