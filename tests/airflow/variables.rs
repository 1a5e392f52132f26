//! Editing variables. Airflow stores whatever value it is sent, `***` too.

use serde_json::json;

use crate::support::{Answer, assert_holds, assert_mentions, assert_omits};
use crate::{call_and_agree, refusal, start, undo_of};

const WITH_PASSWORD: &str = r#"{"host":"h","password":"inner-secret"}"#;

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_plain_variable_is_merged_and_undone_without_a_question() {
    let (database, mut client) = start();
    database.set_variable("region", "north");
    let result = client.call("edit_variable", json!({ "key": "region", "description": "New" }));
    assert_holds(&result, json!({ "status": "verified" }));
    assert_eq!(database.variable("region"), json!({ "value": "north", "description": "New" }));

    let (tool, arguments) = undo_of(&result);
    assert_holds(&client.call(tool, arguments), json!({ "status": "verified" }));
    assert_eq!(database.variable("region"), json!({ "value": "north", "description": "Old" }));
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_merge_that_needs_a_masked_value_is_refused() {
    let (database, mut client) = start();
    let variables = [
        ("api_key", "first-secret"),
        ("warehouse", WITH_PASSWORD),
        ("nested", r#"{"replicas":[{"host":"h","token":"deep-secret"}]}"#),
        ("quoted_secret", r#""json-secret""#),
        ("listed_secret", r#"["one-secret","two-secret"]"#),
    ];
    for (key, value) in variables {
        database.set_variable(key, value);
        let violation = refusal(&database, &mut client, "edit_variable", json!({ "key": key, "description": "New" }));
        assert_holds(&violation, json!({ "rule": "masked", "field": "value" }));
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_mask_that_is_copied_from_a_read_is_refused() {
    let (database, mut client) = start();
    database.set_variable("warehouse", WITH_PASSWORD);
    database.set_variable("api_key", "first-secret");
    for (key, value) in [("warehouse", r#"{"host":"h2","password":"***"}"#), ("api_key", "***")] {
        let violation = refusal(&database, &mut client, "edit_variable", json!({ "key": key, "value": value }));
        assert_holds(&violation, json!({ "rule": "masked", "field": "value" }));
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_secret_is_described_without_knowing_it() {
    let (database, mut client) = start();
    for (key, value) in [("api_key", "first-secret"), ("warehouse", WITH_PASSWORD), ("numeric_token", "12e345")] {
        database.set_variable(key, value);
        let result = client.call("describe_variable", json!({ "key": key, "description": "New" }));
        assert_holds(&result, json!({ "status": "verified", "changes": [{ "field": "description" }] }));
        assert_eq!(database.variable(key), json!({ "value": value, "description": "New" }));

        let (tool, arguments) = undo_of(&result);
        assert_holds(&client.call(tool, arguments), json!({ "status": "verified" }));
        assert_eq!(database.variable(key), json!({ "value": value, "description": "Old" }));
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_secret_is_replaced_after_a_yes_and_is_unverified() {
    let (database, mut client) = start();
    database.set_variable("api_key", "first-secret");
    let question = client.ask("edit_variable", json!({ "key": "api_key", "value": "second-secret" }));
    assert_eq!(database.variable("api_key")["value"], "first-secret");

    let result = client.answer(&question, Answer::yes()).done();
    assert_eq!(database.variable("api_key"), json!({ "value": "second-secret", "description": "Old" }));
    assert_holds(&result, json!({ "status": "unverified", "unchecked": ["value"] }));
    assert_omits(&result["undo"], &["***"]);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_secret_is_unchecked_beside_a_change_that_is_seen() {
    let (database, mut client) = start();
    database.set_variable("api_key", "first-secret");
    let arguments = json!({ "key": "api_key", "value": "second-secret", "description": "New" });
    let result = client.approve("edit_variable", arguments);
    assert_eq!(database.variable("api_key"), json!({ "value": "second-secret", "description": "New" }));
    assert_holds(&result, json!({ "status": "verified", "unchecked": ["value"] }));

    if !result["undo"].is_null() {
        let (tool, arguments) = undo_of(&result);
        call_and_agree(&mut client, tool, arguments);
        assert_eq!(database.variable("api_key")["value"], "second-secret");
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn json_with_a_password_is_replaced_in_full_after_a_yes() {
    let (database, mut client) = start();
    database.set_variable("warehouse", WITH_PASSWORD);
    let value = r#"{"host":"h2","password":"inner-secret"}"#;
    let result = client.approve("edit_variable", json!({ "key": "warehouse", "value": value }));
    assert_eq!(database.variable("warehouse")["value"], value);
    assert_holds(&result, json!({ "status": "unverified", "unchecked": ["value"] }));
    assert_omits(&result["undo"], &["***"]);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn an_undo_asks_before_it_overwrites_a_secret_that_came_since() {
    let (database, mut client) = start();
    database.set_variable("warehouse", "none");
    let result = client.call("edit_variable", json!({ "key": "warehouse", "value": "soon" }));
    database.set_variable("warehouse", WITH_PASSWORD);

    let (tool, arguments) = undo_of(&result);
    let question = client.ask(tool, arguments);
    assert_holds(&client.answer(&question, Answer::no("Keep it")).done(), json!({ "status": "declined" }));
    assert_eq!(database.variable("warehouse")["value"], WITH_PASSWORD);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_password_that_is_masked_inside_a_url_is_not_sent_back() {
    let (database, mut client) = start();
    database.set_variable("url", "postgres://etl:learnt-secret@old/db");
    // Airflow hides a password in other text once it has loaded the connection.
    database.add_connection("etl", "learnt-secret", "{}");
    client.call("get_connection", json!({ "connection_id": "etl" }));
    let read = client.call("get_variable", json!({ "key": "url" }));
    assert_eq!(read["data"]["value"], "postgres://etl:***@old/db");

    refusal(&database, &mut client, "edit_variable", json!({ "key": "url", "description": "New" }));
    refusal(&database, &mut client, "edit_variable", json!({ "key": "url", "value": "postgres://etl:***@new/db" }));
    client.ask("edit_variable", json!({ "key": "url", "value": "postgres://etl:other-secret@new/db" }));
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_token_that_airflow_reads_as_a_number_is_not_merged_unasked() {
    let (database, mut client) = start();
    for (value, shown) in [("12e345", "Infinity"), ("3.10", "3.1")] {
        database.set_variable("numeric_token", value);
        let question = client.ask("edit_variable", json!({ "key": "numeric_token", "description": "New" }));
        assert_mentions(&question.message, &[&format!("spelt otherwise than {shown},")]);
        assert_eq!(database.variable("numeric_token")["value"], value);
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_new_secret_is_stored_and_unchecked() {
    let (database, mut client) = start();
    let result = client.approve("create_variable", json!({ "key": "api_key", "value": "first-secret" }));
    assert_eq!(database.variable("api_key")["value"], "first-secret");
    assert_holds(&result, json!({ "status": "verified", "unchecked": ["value"] }));
}

/// Airflow cannot rename a variable, so a model would copy it and delete the original.
#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_masked_variable_is_not_copied() {
    let (database, mut client) = start();
    database.set_variable("api_key", "first-secret");
    let read = client.call("get_variable", json!({ "key": "api_key" }));
    refusal(&database, &mut client, "create_variable", json!({ "key": "new_api_key", "value": read["data"]["value"] }));
}
