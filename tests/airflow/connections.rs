//! Connections. Airflow masks the password and parts of `extra`, keeps omitted fields, and replaces `extra` whole.

use serde_json::json;

use crate::database::Database;
use crate::support::{Answer, Client, Era, assert_holds, assert_omits};
use crate::{call_and_agree, refusal, server, start, undo_of};

fn start_with_connection() -> (Database, Client) {
    let (database, client) = start();
    database.add_connection("etl", "old-secret", r#"{"sslmode":"allow","token":"extra-secret"}"#);
    (database, client)
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_host_is_changed_and_undone_without_knowing_the_secrets() {
    let (database, mut client) = start_with_connection();
    let original = database.connection("etl");
    let result = client.call("edit_connection", json!({ "connection_id": "etl", "host": "new", "port": 5433 }));
    assert_holds(&result, json!({ "status": "verified" }));
    let wanted = json!({ "host": "new", "port": 5433, "password": "old-secret", "extra": { "token": "extra-secret" } });
    assert_holds(&database.connection("etl"), wanted);

    let (tool, arguments) = undo_of(&result);
    assert_holds(&client.call(tool, arguments), json!({ "status": "verified" }));
    assert_eq!(database.connection("etl"), original);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_password_is_replaced_after_a_yes_and_is_unverified() {
    let (database, mut client) = start_with_connection();
    let question = client.ask("edit_connection", json!({ "connection_id": "etl", "password": "new-secret" }));
    assert_omits(&question.message, &["new-secret"]);
    assert_eq!(database.connection("etl")["password"], "old-secret");

    let result = client.answer(&question, Answer::yes()).done();
    assert_eq!(database.connection("etl")["password"], "new-secret");
    assert_holds(&result, json!({ "status": "unverified", "unchecked": ["password"] }));
    assert_omits(&result["undo"], &["***"]);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_password_is_unchecked_beside_a_host_and_outlasts_the_undo() {
    let (database, mut client) = start_with_connection();
    let arguments = json!({ "connection_id": "etl", "host": "new", "password": "new-secret" });
    let result = client.approve("edit_connection", arguments);
    assert_holds(&result, json!({ "status": "verified", "unchecked": ["password"] }));
    assert_holds(&database.connection("etl"), json!({ "host": "new", "password": "new-secret" }));

    if !result["undo"].is_null() {
        let (tool, arguments) = undo_of(&result);
        call_and_agree(&mut client, tool, arguments);
        assert_holds(&database.connection("etl"), json!({ "host": "old", "password": "new-secret" }));
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_password_is_not_erased_unasked() {
    let (database, mut client) = start_with_connection();
    for password in [json!(null), json!("")] {
        client.ask("edit_connection", json!({ "connection_id": "etl", "password": password }));
        assert_eq!(database.connection("etl")["password"], "old-secret");
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn an_extra_that_drops_a_secret_asks_and_has_no_undo_with_stars() {
    let (database, mut client) = start_with_connection();
    let question =
        client.ask("edit_connection", json!({ "connection_id": "etl", "extra": r#"{"sslmode":"require"}"# }));
    assert_eq!(database.connection("etl")["extra"]["token"], "extra-secret");

    let result = client.answer(&question, Answer::yes()).done();
    assert_holds(&database.connection("etl"), json!({ "password": "old-secret", "extra": { "token": null } }));
    assert_omits(&result["undo"], &["***"]);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_mask_that_is_copied_from_a_read_is_refused() {
    let (database, mut client) = start_with_connection();
    for (field, value) in [("extra", r#"{"sslmode":"require","token":"***"}"#), ("password", "***")] {
        let arguments = json!({ "connection_id": "etl", field: value });
        let violation = refusal(&database, &mut client, "edit_connection", arguments);
        assert_holds(&violation, json!({ "rule": "masked", "field": field }));
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_password_that_is_masked_inside_extra_is_not_sent_back() {
    let (database, mut client) = start();
    database.add_connection("etl", "learnt-secret", r#"{"url":"postgres://etl:learnt-secret@old"}"#);
    let read = client.call("get_connection", json!({ "connection_id": "etl" }));
    assert_eq!(read["data"]["extra"], r#"{"url": "postgres://etl:***@old"}"#);

    let arguments = json!({ "connection_id": "etl", "extra": r#"{"url": "postgres://etl:***@new"}"# });
    refusal(&database, &mut client, "edit_connection", arguments);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_masked_connection_is_not_copied() {
    let (database, mut client) = start_with_connection();
    let listed = client.call("list_connections", json!({}));
    let original = &listed["data"]["connections"][0];
    for field in ["password", "extra"] {
        let arguments = json!({ "connection_id": "copy", "conn_type": "postgres", field: original[field] });
        refusal(&database, &mut client, "create_connection", arguments);
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_connection_is_created_and_deleted_and_its_password_is_not_logged() {
    let database = Database::emptied();
    let server = server();
    let mut client = server.connect(Era::Modern);
    let arguments = json!({ "connection_id": "etl", "conn_type": "postgres", "host": "new", "password": "new-secret" });
    let created = client.approve("create_connection", arguments);
    assert_holds(&created, json!({ "status": "verified", "unchecked": ["password"] }));
    assert_holds(&database.connection("etl"), json!({ "host": "new", "password": "new-secret" }));

    let (tool, arguments) = undo_of(&created);
    assert_holds(&client.approve(tool, arguments), json!({ "status": "verified", "undo": null }));
    assert!(database.connection("etl").is_null());
    assert_omits(server.run(&["audit", "--json"]).succeeded(), &["new-secret"]);
}
