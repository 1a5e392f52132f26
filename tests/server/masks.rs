//! A value that the backend masks, or that came garbled, is never sent back or compared.

use serde_json::{Value, json};

use crate::fixtures::{rules, with};
use crate::orders::Orders;
use crate::support::{Answer, Era, Reply, Request, assert_holds, assert_mentions};

const MASKED: [&str; 22] = [
    "***",
    "......",
    "••••••",
    "<redacted>",
    "138****5678",
    "**** **** **** 4242",
    "sk-***",
    "postgres://etl:***@db/orders",
    "(hidden)",
    "••••4242",
    "Bearer ********",
    "Bearer ***",
    "user: *** password: ***",
    "host=h password=***\nport=1",
    "张***三",
    "ab***cd***",
    "****1234****",
    "token [FILTERED]",
    "**** 4242 ****",
    r#"{"host":"h","password":"***"}"#,
    r#"{"inner":"{\"keys\":[\"ab****cd\"]}"}"#,
    r#"{"limit": Infinity, "password": "***"}"#,
];

fn replace(fields: Value) -> Value {
    with(json!({ "id": "1" }), fields)
}

#[test]
fn a_merge_that_needs_a_masked_value_names_the_argument_to_give() {
    let mut orders = Orders::with_one(json!({ "config": "the real value" }));
    for mask in MASKED {
        orders.show(json!({ "config": mask }));
        // Given again, a mask among words asks a person instead.
        let is_prose = mask.contains(' ') && mask.contains(char::is_alphabetic) && !mask.starts_with('{');
        let again = (!is_prose).then(|| json!({ "price": 6, "config": mask }));
        for arguments in again.into_iter().chain([json!({ "price": 6 })]) {
            let result = orders.client.call("replace_order", replace(arguments));
            assert_holds(
                &result,
                json!({ "status": "invalid", "violations": [{ "rule": "masked", "field": "config" }] }),
            );
        }
    }
    assert!(orders.backend.writes().is_empty());

    let question = orders.client.ask("replace_order", replace(json!({ "price": 6, "config": "a new value" })));
    assert_mentions(&question.message, &["the backend masks the old value"]);
    let result = orders.client.answer(&question, Answer::yes()).done();
    assert_holds(&result, json!({ "status": "verified", "unchecked": ["config"], "undo": null }));
    assert_eq!(orders.first()["config"], "a new value");
}

#[test]
fn text_that_only_has_stars_or_dots_in_it_is_merged() {
    let texts =
        ["*", "**", ".", "* * * * *", "src/**/*.rs", "a ***bold*** word", "one\n****\ntwo", "wait...", "a\u{fffd}b"];
    let marked_up =
        ["***Note:*** twice ***so***.", "这是***重要***的", "*** Release notes ***\nNone", "/*****\n * a\n */"];
    for (text, price) in texts.into_iter().chain(marked_up).zip(6..) {
        let mut orders = Orders::with_one(json!({ "config": text }));
        assert_eq!(
            orders.client.call("replace_order", replace(json!({ "price": price })))["status"],
            "verified",
            "{text}"
        );
        assert_eq!(orders.first()["config"], text);
    }
}

#[test]
fn a_masked_field_that_is_no_parameter_stops_a_merge_too() {
    let mut orders = Orders::with_one(json!({ "vault": { "keys": ["***"] } }));
    let result = orders.client.call("replace_order", replace(json!({ "price": 6 })));
    assert_eq!(rules(&result["violations"]), ["masked"]);
    assert_mentions(result, &["keys", "readOnly"]);
    assert_eq!(orders.edit(json!({ "price": 6 }))["status"], "verified");
}

#[test]
fn a_merge_does_not_leave_out_what_the_state_came_without() {
    let mut orders = Orders::with_one(json!({}));
    orders.backend.intercept(|_, _| Reply::json(200, json!({ "id": 1, "price": 5 })));
    let result = orders.client.call("replace_order", replace(json!({ "price": 6 })));
    assert_holds(&result, json!({ "violations": [{ "rule": "merge", "field": "name" }] }));
}

#[test]
fn a_mask_that_is_copied_into_other_text_is_refused_or_warned_of() {
    let mut orders =
        Orders::with_one(json!({ "config": r#"{"host":"h","password":"***"}"#, "code": "db://u:***@old" }));
    let copied = orders.edit(json!({ "config": r#"{"host":"other","password":"***"}"# }));
    assert_eq!(rules(&copied["violations"]), ["masked"]);
    let edited = orders.client.ask("edit_order", replace(json!({ "code": "db://u:***@new" })));
    assert_mentions(edited.message, &["code holds what looks like a mask"]);
    let moved = json!({ "id": "2", "name": "copy", "price": 1, "config": r#"{"password":"***"}"# });
    assert_mentions(orders.client.ask("create_order", moved).message, &["config holds what looks like a mask"]);
}

#[test]
fn the_clients_own_prompt_does_not_answer_for_a_mask() {
    for (held, given) in
        [("db://u:***@old", "db://u:***@new"), ("a=b password=***", "a=b password=***"), ("", "138****5678")]
    {
        let orders = Orders::with_one(json!({ "code": held }));
        let mut client = orders.server.clone().env("TOOLSPEC_CONFIRM", "client").connect(Era::Modern);
        assert_mentions(client.ask("edit_order", replace(json!({ "code": given }))).message, &["looks like a mask"]);
        assert!(orders.backend.writes().is_empty());
    }
}

#[test]
fn a_change_between_a_mask_and_a_value_is_seen() {
    let mut orders = Orders::with_one(json!({ "config": "real" }));
    orders.backend.intercept(|request, origin| match request.is_write() {
        true => origin(&Request { body: r#"{"price":6,"config":"***"}"#.into(), ..request.clone() }),
        false => origin(request),
    });
    let result = orders.edit(json!({ "price": 6 }));
    assert_holds(&result, json!({ "status": "mismatch", "mismatches": [{ "field": "config", "found": "***" }] }));

    for status in [204, 409, 502] {
        let mut orders = Orders::with_one(json!({ "config": "..." }));
        orders.backend.intercept(move |request, origin| {
            let reply = origin(request);
            if request.is_write() { Reply::empty(status) } else { reply }
        });
        let result = orders.client.approve("edit_order", replace(json!({ "config": "b" })));
        assert_holds(&result, json!({ "status": "verified", "changes": [{ "before": "...", "after": "b" }] }));
    }
}

#[test]
fn a_rule_does_not_pass_on_a_part_of_the_wrong_type() {
    for hold in [json!(r#"{"by":"legal"}"#), json!([{ "by": "legal" }]), json!("legal"), json!(true)] {
        let mut orders = Orders::with_one(json!({ "hold": hold }));
        assert_mentions(orders.client.call("refund", replace(json!({ "amount": 1 }))), &["hold is not of the type"]);
    }
    let mut orders = Orders::with_one(json!({ "hold": [] }));
    assert_eq!(orders.client.approve("refund", replace(json!({ "amount": 1 })))["status"], "verified");
}

#[test]
fn a_sentence_that_quotes_a_masked_number_is_written_and_can_be_given_again() {
    let mut orders = Orders::with_one(json!({ "config": "" }));
    let note = "call 138****5678 first";
    assert_holds(&orders.edit(json!({ "config": note })), json!({ "status": "verified", "unchecked": null }));
    assert_eq!(
        orders.client.approve("replace_order", replace(json!({ "price": 6, "config": note })))["status"],
        "verified"
    );
}

#[test]
fn a_write_of_which_nothing_can_be_compared_is_unverified() {
    for (shown, status) in [
        ("***", "unverified"),
        (r#"{"host":"h","password":"***"}"#, "unverified"),
        (r#"{"host":"x","password":"***"}"#, "mismatch"),
    ] {
        let mut orders = Orders::with_one(json!({ "config": "old" }));
        orders.show(json!({ "config": shown }));
        let edit = replace(json!({ "price": 5, "config": r#"{"host":"h","password":"new"}"# }));
        assert_eq!(orders.client.approve("edit_order", edit)["status"], status, "{shown}");
    }
    let mut orders = Orders::with_one(json!({}));
    let result = orders.client.approve("edit_order", replace(json!({ "price": 5, "password": "a-new-password" })));
    assert_holds(&result, json!({ "status": "unverified", "unchecked": ["password"] }));
}

#[test]
fn a_masked_value_that_is_erased_is_a_mismatch() {
    let mut orders = Orders::with_one(json!({ "config": "***" }));
    orders.backend.intercept_writes(|request, origin| {
        origin(&crate::support::Request { body: r#"{"price":6,"config":""}"#.into(), ..request.clone() })
    });
    assert_holds(
        &orders.edit(json!({ "price": 6 })),
        json!({ "status": "mismatch", "mismatches": [{ "field": "config" }] }),
    );
}

#[test]
fn a_rule_does_not_pass_on_a_value_that_is_not_known() {
    for (fields, rule, cause) in [
        (json!({ "code": "****" }), "test_code", "masks code"),
        (json!({ "frozen": "Y" }), "frozen", "not of the type"),
    ] {
        let result = Orders::with_one(fields).client.call("refund", json!({ "id": "1", "amount": 1 }));
        assert_eq!(rules(&result["violations"]), [rule]);
        assert_mentions(result, &["could not be checked", cause]);
    }
}

#[test]
fn a_rule_that_only_warns_or_that_allows_for_a_mask_does_not_refuse() {
    let mut orders = Orders::with_one(json!({ "config": "***", "name": "***" }));
    let question = orders.client.ask("refund", json!({ "id": "1", "amount": 1 }));
    assert_mentions(question.message, &["old_config could not be checked: the backend masks config"]);
    let odd = Orders::with_one(json!({ "name": "odd" })).client.call("refund", json!({ "id": "1", "amount": 1 }));
    assert_eq!(rules(&odd["violations"]), ["odd_name"]);
}

#[test]
fn a_deletion_hands_back_no_undo_that_holds_a_mask() {
    let mut orders = Orders::with_one(json!({ "config": r#"{"password":"***"}"# }));
    let question = orders.client.ask("delete_order", json!({ "id": "1" }));
    assert_mentions(&question.message, &["the backend masks the old value"]);
    assert_holds(&orders.client.answer(&question, Answer::yes()).done(), json!({ "status": "verified", "undo": null }));
}

#[test]
fn text_in_another_character_set_is_not_sent_back() {
    for (media_type, is_labelled) in [("application/json", false), ("application/json; charset=iso-8859-1", true)] {
        let mut orders = Orders::with_one(json!({ "name": "Müller" }));
        orders.backend.intercept(move |request, origin| {
            let text = String::from_utf8(origin(request).body.into()).unwrap();
            Reply::bytes(200, media_type, Vec::from_iter(text.chars().map(|letter| letter as u8)))
        });
        let read = orders.client.call("get_order", json!({ "id": "1" }));
        let merged = orders.client.call("replace_order", replace(json!({ "price": 6 })));
        if is_labelled {
            assert_eq!((&read["warnings"], &merged["status"]), (&Value::Null, &json!("verified")));
        } else {
            assert_eq!(rules(&read["warnings"]), ["garbled"]);
            assert_holds(&merged, json!({ "violations": [{ "field": "name" }] }));
            assert_eq!(orders.edit(json!({ "name": read["data"]["name"] }))["status"], "invalid");
        }
        assert_eq!(orders.first()["name"], "Müller");
    }
}
