//! The rule that looks through all variables for one named `freeze`. Airflow gives at most 100 rows a page.

use serde_json::json;

use crate::database::Database;
use crate::support::assert_holds;
use crate::{refusal, start};

fn add_variables(database: &Database, count: usize) {
    for number in 0..count {
        database.set_variable(&format!("v{number}"), "plain");
    }
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_freeze_stops_every_write_until_it_is_deleted() {
    let (database, mut client) = start();
    database.set_variable("region", "north");
    database.set_variable("freeze", "on");
    database.add_connection("etl", "old-secret", "{}");
    let writes = [
        ("create_variable", json!({ "key": "zone", "value": "west" })),
        ("edit_variable", json!({ "key": "region", "value": "south" })),
        ("describe_variable", json!({ "key": "region", "description": "New" })),
        ("delete_variable", json!({ "key": "region" })),
        ("create_connection", json!({ "connection_id": "other", "conn_type": "http" })),
        ("edit_connection", json!({ "connection_id": "etl", "host": "new" })),
        ("delete_connection", json!({ "connection_id": "etl" })),
    ];
    for (tool, arguments) in writes {
        assert_eq!(refusal(&database, &mut client, tool, arguments)["rule"], "frozen", "{tool}");
    }

    assert_holds(&client.approve("delete_variable", json!({ "key": "freeze" })), json!({ "status": "verified" }));
    client.call("edit_variable", json!({ "key": "region", "value": "south" }));
    assert_eq!(database.variable("region")["value"], "south");
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn a_freeze_on_the_second_page_stops_a_write() {
    let (database, mut client) = start();
    add_variables(&database, 100);
    database.set_variable("freeze", "on");
    let second_page = client.call("list_variables", json!({ "offset": 100 }));
    assert_holds(&second_page["data"], json!({ "variables": [{ "key": "freeze" }], "total_entries": 101 }));

    let violation = refusal(&database, &mut client, "edit_variable", json!({ "key": "v0", "value": "changed" }));
    assert_eq!(violation["rule"], "frozen");
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn two_full_pages_without_a_freeze_let_a_write_through() {
    let (database, mut client) = start();
    add_variables(&database, 200);
    let result = client.call("edit_variable", json!({ "key": "v199", "value": "changed" }));
    assert_holds(&result, json!({ "status": "verified" }));
    assert_eq!(database.variable("v199")["value"], "changed");
}
