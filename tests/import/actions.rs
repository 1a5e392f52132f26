//! Actions that answer with their record, and `expect: replied`.

use std::sync::Mutex;

use serde_json::{Value, json};
use toolspec_build::syntax::{Field, Spec};
use toolspec_build::{Source, check_edited};

use crate::import;
use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions, build};
use crate::trust::{GET, gets, is_unverifiable, reply};

const DOCUMENT: &str = "
paths:
  /invoices/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get: { operationId: get_invoice, responses: { 200: { $ref: '#/components/responses/Invoice' } } }
  /invoices/{id}/pay:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    post:
      operationId: pay
      requestBody: { content: { application/json: { schema: { properties: { source: { type: string } } } } } }
      responses: { 200: { $ref: '#/components/responses/Invoice' } }
components:
  responses:
    Invoice:
      content:
        application/json:
          schema:
            properties:
              invoice:
                properties:
                  number: { type: string }
                  status: { type: string }
                  due: { type: integer }
                  seen: { type: integer }
                  touched: { type: string }
                  updated_at: { type: string }
                  owner: {}
";

fn invoice(changes: &Value) -> Value {
    let mut invoice = json!({
        "number": "A1", "status": "open", "due": 50, "seen": 1_800_000_000, "touched": "2027-01-01T00:00:00Z",
        "updated_at": "1", "owner": 7,
    });
    invoice.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({ "invoice": invoice })
}

/// The backend answers the payment with `answer`, and makes the changes `made`.
fn pay(answer: Reply, made: Value) -> Value {
    let stored = Mutex::new(invoice(&json!({})));
    let backend = Backend::mock(move |request| {
        let mut stored = stored.lock().unwrap();
        if !request.is_write() {
            return Reply::json(200, stored.clone());
        }
        *stored = invoice(&made);
        answer.clone()
    });
    let server = Server::new(build(&import(DOCUMENT).text)).env("TOOLSPEC_BASE_URL", backend.url());
    server.connect(Era::Modern).approve("pay", json!({ "id": "A1", "source": "card" }))
}

fn reports(changes: Value) -> Reply {
    Reply::json(200, invoice(&changes))
}

#[test]
fn an_action_is_verified_if_a_read_shows_what_its_reply_reports() {
    let paid = json!({ "status": "paid", "due": 0 });
    let changes = json!([{ "field": "status", "before": "open", "after": "paid" }, { "field": "due", "after": 0 }]);
    let wanted = json!({ "status": "verified", "changes": changes, "unchecked": ["source"] });
    assert_holds(&pay(reports(paid.clone()), paid.clone()), wanted.clone());
    assert_holds(&pay(reports(json!({ "status": "paying", "due": 0, "owner": { "id": 7 } })), paid), wanted);
}

#[test]
fn a_status_that_only_the_reply_shows_is_a_mismatch() {
    let mismatches = json!([{ "field": "status", "wanted": "paid", "found": "open" }]);
    let result = pay(reports(json!({ "status": "paid" })), json!({}));
    assert_holds(&result, json!({ "status": "mismatch", "mismatches": mismatches }));
}

#[test]
fn an_action_that_shows_no_change_of_its_own_is_unverified() {
    let stamps = json!({ "seen": 1_800_000_009, "touched": "2027-01-02T00:00:00Z", "updated_at": "2" });
    for (case, answer, made) in [
        ("nothing happens", reports(json!({})), json!({})),
        ("it is only stamped", reports(stamps.clone()), stamps),
        ("the reply has another form", reports(json!({ "owner": { "id": 7 } })), json!({})),
        ("the reply is a new record", reports(json!({ "number": "A2", "status": "paid" })), json!({})),
        ("it has moved on", reports(json!({ "status": "paying" })), json!({ "status": "failed" })),
        ("it has come round", reports(json!({ "status": "reopening" })), json!({})),
        ("the status is in another case", reports(json!({ "status": "OPEN" })), json!({})),
        ("the status is the call's", reports(json!({ "status": "success" })), json!({ "due": 0 })),
        ("only a lesser change is made", reports(json!({ "status": "paid", "due": 0 })), json!({ "due": 0 })),
        ("it gets a version", reports(json!({ "rowVersion": 1 })), json!({ "rowVersion": 1 })),
        ("another program changed it", reports(json!({})), json!({ "due": 60 })),
        ("there is no reply", Reply::empty(204), json!({ "status": "paid" })),
    ] {
        let result = pay(answer, made);
        assert_eq!(result["status"], "unverified", "{case}: {result}");
    }
}

#[test]
fn an_action_with_an_unclear_answer_stays_unknown() {
    assert_eq!(pay(Reply::empty(502), json!({ "due": 0 }))["status"], "unknown");
}

#[test]
fn only_a_write_that_answers_with_its_own_record_is_compared_with_its_reply() {
    let replied = "{ state: { tool: get_things_by_id, absent: ok }, expect: replied, effect: irreversible }";
    gets(&["POST /things/{id}/capture: $Thing", GET], replied);
    gets(&["POST /things/{id}/actions/read: summary: Mark as read, $Thing", GET], replied);
    gets(&["PATCH /things/{id}: <type: array, items: { type: object }>, $Thing", GET], replied);
    for verb in ["duplicate", "preview"] {
        is_unverifiable(&[&format!("POST /things/{{id}}/{verb}: $Thing"), GET]);
    }
    let receipt = reply(200, "Done", "properties: { id: { type: integer }, size: { type: integer } }");
    is_unverifiable(&[&format!("POST /things/{{id}}/capture: {receipt}"), GET]);
}

#[test]
fn a_reply_that_is_compared_needs_a_type_that_says_what_to_mask() {
    let source = Source::new("spec.yaml", &import(DOCUMENT).text, None);
    let untyped = |spec: &mut Spec| spec.tools["pay"].returns = Some(Field::Name("json".into()));
    let errors = check_edited(&source, untyped).unwrap_err().to_string();
    assert_mentions(errors, &["`replied` needs `returns` with a type other than `json`"]);
}
