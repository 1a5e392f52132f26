//! Deleting variables, and the undo that creates them again.

use serde_json::json;

use crate::support::{Answer, assert_holds, assert_omits};
use crate::{call_and_agree, refusal, start, undo_of};

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_plain_variable_is_deleted_and_brought_back() {
    let (database, mut client) = start();
    database.set_variable("region", "north");
    let question = client.ask("delete_variable", json!({ "key": "region" }));
    let result = client.answer(&question, Answer::yes()).done();
    assert_holds(&result, json!({ "status": "verified" }));
    assert!(database.variable("region").is_null());

    let (tool, arguments) = undo_of(&result);
    assert_holds(&client.approve(tool, arguments), json!({ "status": "verified" }));
    assert_eq!(database.variable("region"), json!({ "value": "north", "description": "Old" }));
    assert_omits(&question.message, &["refused", "cannot be undone"]);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_deleted_secret_has_no_undo() {
    let (database, mut client) = start();
    for (key, value) in [("api_key", "first-secret"), ("warehouse", r#"{"host":"h","password":"inner-secret"}"#)] {
        database.set_variable(key, value);
        let result = client.approve("delete_variable", json!({ "key": key }));
        assert_holds(&result, json!({ "status": "verified", "undo": null }));
        assert!(database.variable(key).is_null());
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn no_undo_brings_back_a_url_with_stars_for_its_password() {
    let (database, mut client) = start();
    database.set_variable("url", "postgres://etl:learnt-secret@old/db");
    database.add_connection("etl", "learnt-secret", "{}");
    client.call("get_connection", json!({ "connection_id": "etl" }));

    let result = client.approve("delete_variable", json!({ "key": "url" }));
    if !result["undo"].is_null() {
        let (tool, arguments) = undo_of(&result);
        call_and_agree(&mut client, tool, arguments);
    }
    assert!(database.variable("url").is_null());
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn an_undo_does_not_overwrite_a_secret_that_took_the_key() {
    let (database, mut client) = start();
    database.set_variable("warehouse", "none");
    let result = client.approve("delete_variable", json!({ "key": "warehouse" }));
    database.set_variable("warehouse", r#"{"password":"inner-secret"}"#);

    let (tool, arguments) = undo_of(&result);
    assert_eq!(refusal(&database, &mut client, tool, arguments)["rule"], "key_taken");
}
