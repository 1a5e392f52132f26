//! The spec that `toolspec import` writes from this Airflow's own document, with no edit, not even for the login.

use std::sync::LazyLock;

use serde_json::json;

use crate::database::Database;
use crate::setting;
use crate::support::{Era, Server, build};
use crate::trial::{Trial, imported};

static SPEC: LazyLock<String> = LazyLock::new(|| imported(setting("AIRFLOW_OPENAPI").as_ref()));

const SCRIPT: &str = "
    post_variable { key: region, value: north, description: Where }
    patch_variable { variable_key: region, key: region, value: south }
    delete_variable { variable_key: region }
    post_pool { name: gpu, slots: 4, description: Cards }
    patch_pool { pool_name: gpu, pool: gpu, slots: 8, include_deferred: false }
    delete_pool { pool_name: gpu }
    post_connection { connection_id: db, conn_type: postgres, host: db.example, port: 5432, login: app, password: the-db-password }
    patch_connection { connection_id: db, conn_type: postgres, host: other.example, port: 5433 }
    delete_connection { connection_id: db }
    patch_dag { is_paused: true }
    trigger_dag_run { dag_run_id: by-hand, logical_date: '2020-01-01T08:00:00+08:00', conf: { rows: 5 }, note: First }
    patch_dag_run { note: Second }
    patch_task_instance { note: Airflow cannot take a note away }
    patch_task_instance { note: A task }
    create_xcom_entry { key: result, value: { rows: 5 } }
    update_xcom_entry { xcom_key: result, value: six }
    delete_xcom_entry { xcom_key: result }
    set_task_state_store { key: offset, value: 5 }
    patch_task_state_store { key: offset, value: 6 }
    delete_task_state_store { key: offset }
    delete_task_instance {}
    delete_dag_run {}
";

fn settings() -> [(&'static str, String); 2] {
    ["AIRFLOW_USERNAME", "AIRFLOW_PASSWORD"].map(|name| (name, setting(name)))
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn honest_writes_are_verified_and_undone_and_swallowed_ones_never_verified() {
    build(&SPEC);
    let _database = Database::emptied();
    let mut trial = Trial::new(&SPEC, &setting("AIRFLOW_BASE_URL"), &settings());
    trial.run(&json!({ "dag_id": "imported", "dag_run_id": "by-hand", "task_id": "work" }), SCRIPT);
    Trial::conclude(&[trial], 20, 10);
}

#[test]
#[ignore = "needs Airflow; .ci/run runs it"]
fn all_runs_are_read_though_a_cursor_comes_only_if_it_is_asked_for() {
    let server = Server::new(build(&SPEC)).env("AIRFLOW_BASE_URL", setting("AIRFLOW_BASE_URL"));
    let server = settings().into_iter().fold(server, |server, (name, value)| server.env(name, value));
    let _database = Database::emptied();
    let server = server.env("TOOLSPEC_TOOLSETS", "all").env("TOOLSPEC_CONFIRM", "client");
    let mut client = server.env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "0").connect(Era::Modern);
    client.call("patch_dag", json!({ "dag_id": "paged", "is_paused": true }));
    for run in 0..60 {
        client
            .call("trigger_dag_run", json!({ "dag_id": "paged", "dag_run_id": run.to_string(), "logical_date": null }));
    }
    let counted = client.call("get_dag_runs", json!({ "dag_id": "paged", "view": { "groupBy": "dag_id" } }));
    assert_eq!(counted["matched"], 60, "{counted}");
}
