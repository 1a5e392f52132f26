//! The store on both engines: an upgrade from format 1, the plans of a write's queries, and its health.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, Row};

use crate::harness::{Postgres, Process, Service, Web, secret};
use crate::support::backend::RUNTIME;
use crate::support::{Answer, Backend, Era, Reply, Server, assert_holds, assert_mentions};

/// The base URL that the stores of format 1 were written for.
const OLD_BACKEND: &str = "http://127.0.0.1:18471/api/v1";

struct Store {
    backend: Backend,
    server: Server,
    url: String,
    _postgres: Option<Postgres>,
}

impl Store {
    fn sqlite() -> Self {
        let backend = Backend::sandbox();
        let server = Server::loan(&backend);
        Self { url: format!("sqlite:{}?mode=rwc", server.store().display()), backend, server, _postgres: None }
    }

    fn postgres() -> Self {
        let (backend, postgres) = (Backend::sandbox(), Postgres::start());
        let server = Server::loan(&backend).env("TOOLSPEC_STORE", postgres.url());
        Self { url: postgres.url(), backend, server, _postgres: Some(postgres) }
    }

    /// Gives the last column of each row.
    fn run(&self, statements: &str) -> Vec<String> {
        sqlx::any::install_default_drivers();
        RUNTIME.block_on(async {
            let mut connection = AnyConnection::connect(&self.url).await.unwrap();
            let rows = connection.fetch_all(AssertSqlSafe(statements)).await.expect(statements);
            connection.close().await.unwrap();
            rows.iter().map(|row| row.get(row.len() - 1)).collect()
        })
    }
}

fn disbursal() -> Value {
    json!({ "id": "APL-20231026002", "action": "已放款", "approvedAmount": 200000, "loanTerm": 24 })
}

fn check_upgrade(store: Store, dump: &str, log: &str) {
    store.run(&dump.replace("SELECT pg_catalog.setval(", "SELECT '' || pg_catalog.setval("));
    store.run("UPDATE requests SET expires = 9000000000000 WHERE status IN ('waiting', 'approved', 'declined')");
    store.run("UPDATE grants SET expires = 9000000000000");
    let server = store.server.clone().env("TOOLSPEC_BACKEND_ID", OLD_BACKEND);
    // Replicas that start together migrate it once.
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(server.run(&["audit", "--json"]).succeeded(), log));
        }
    });
    assert_eq!(store.run("SELECT '' || max(version) FROM migrations"), ["5"]);
    assert_eq!(store.run("SELECT toolset FROM grants"), ["products"]);

    assert_eq!(server.call("submit_approval", disbursal())["status"], "verified");
    assert_holds(server.audit("write").last().unwrap(), json!({ "id": 14, "approval": { "via": "approve" } }));
    assert_eq!(server.call("submit_risk_action", json!({ "id": 10005, "action": "冻结账户" }))["status"], "declined");
    let mut terminal = server.terminal(&["approve"]);
    assert_mentions(terminal.expect("[y/N]"), &["10002"]);
    terminal.press("y\r");
    terminal.finish().succeeded();
    assert_eq!(
        server.call("submit_risk_action", json!({ "id": 10002, "action": "标记重点观察" }))["status"],
        "verified"
    );

    let mut client = server.connect(Era::Modern);
    assert_eq!(client.call("update_product", json!({ "id": 2, "maxTerm": 48 }))["status"], "verified");
    let in_doubt = client.ask("update_product", json!({ "id": 3, "maxTerm": 48 }));
    assert_mentions(&in_doubt.message, &["set_product_status", "仍可能生效"]);
    assert_eq!(client.answer(&in_doubt, Answer::yes()).done()["status"], "verified");
    assert_eq!(client.call("update_product", json!({ "id": 3, "maxTerm": 47 }))["status"], "verified");
    let product = json!({
        "name": "学费贷", "annualRate": 3, "minAmount": 1000, "maxAmount": 9000,
        "minTerm": 3, "maxTerm": 6, "repaymentMethod": "等额本息",
    });
    assert_mentions(client.ask("create_product", product).message, &["create_product", "仍可能生效"]);
}

#[test]
fn a_sqlite_store_of_format_1_opens_whole() {
    let (dump, log) = (include_str!("../stores/format-1.sqlite.sql"), include_str!("../stores/format-1.sqlite.jsonl"));
    check_upgrade(Store::sqlite(), dump, log);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn a_postgres_store_of_format_1_opens_whole() {
    let dump = include_str!("../stores/format-1.postgres.sql");
    check_upgrade(Store::postgres(), dump, include_str!("../stores/format-1.postgres.jsonl"));
}

/// Makes writes that end in every way, and gives the statements that the server logged for them.
fn statements_of_writes(store: &Store) -> BTreeSet<String> {
    store.server.run(&["audit"]).succeeded();
    let service = Service::start(&store.server, &["--log-sql"]);
    let carol = service.key("carol");
    let set_term = |id: u64, term: u64| carol.call("update_product", json!({ "id": id, "maxTerm": term })).json();
    let approve = || {
        let mut terminal = store.server.terminal(&["approve"]);
        terminal.expect("[y/N]");
        terminal.press("y\r");
        terminal.finish().succeeded();
    };
    let mut statuses = vec![set_term(1, 40), set_term(1, 41), set_term(1, 0)];
    store.backend.intercept_writes(|_, _| Reply::empty(409));
    statuses.push(set_term(1, 42));
    store.backend.intercept_writes(|_, _| Reply::empty(504));
    statuses.extend([set_term(1, 43), set_term(2, 43), set_term(1, 44)]);
    store.backend.stop_intercepting();
    approve();
    let mut product = store.backend.directly("GET /loan/products/2", Value::Null);
    product["maxTerm"] = 43.into();
    store.backend.directly("PUT /loan/products/2", product);
    carol.call("get_product", json!({ "id": 2 }));
    statuses.push(set_term(1, 44));
    statuses.push(carol.call("submit_approval", disbursal()).json());
    let statuses = Vec::from_iter(statuses.iter().map(|result| result["status"].as_str().unwrap()));
    assert_eq!(
        statuses,
        [
            "verified",
            "verified",
            "invalid",
            "failed",
            "unknown",
            "unknown",
            "awaiting_approval",
            "verified",
            "awaiting_approval"
        ]
    );

    let logged = service.process.log().into_iter().filter_map(|line| line["db.statement"].as_str().map(String::from));
    let tables = [" audit", " doubts", " requests", " leases", " grants"];
    let statements: BTreeSet<_> = logged.filter(|text| tables.iter().any(|table| text.contains(table))).collect();
    assert_mentions(
        format!("{statements:?}"),
        &["INSERT INTO audit", "AS undone", "FROM doubts JOIN", "UPDATE requests SET status", "'seen'", "AND time >"],
    );
    statements
}

/// The indexes on which a look-up of one value can still pass over most of the log.
const COARSE: [&str; 4] = ["audit_event", "audit_status", "audit_tool", "audit_caller"];

#[test]
fn no_query_of_a_write_scans_a_table_in_sqlite() {
    let store = Store::sqlite();
    for statement in statements_of_writes(&store) {
        for step in store.run(&format!("EXPLAIN QUERY PLAN {}", without_parameters(&statement))) {
            let scans = ["audit", "doubts", "requests", "leases", "grants"]
                .iter()
                .any(|it| step.starts_with(&format!("SCAN {it}")));
            let is_range_of_ids = step.contains("(rowid>") || step.contains("(rowid<");
            assert!(
                !scans && !is_range_of_ids && !COARSE.iter().any(|index| step.contains(index)),
                "{step}\nin {statement}"
            );
        }
    }
}

/// SQLite plans a statement before it sees the values.
fn without_parameters(statement: &str) -> String {
    regex::Regex::new(r"\$\d+").unwrap().replace_all(statement, "(SELECT 1)").into()
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn no_query_of_a_write_scans_the_log_in_postgres() {
    let store = Store::postgres();
    let statements = statements_of_writes(&store);
    store.run(
        "INSERT INTO audit (time, event, tool, status, arguments, caller, client, process, backend, digest, target, approval, detail, undo)
         SELECT n, 'write', 'tool', 'verified', '{}', 'key', '', '', '', md5(n::text), '', '', '{}', md5((-n)::text)
         FROM generate_series(1, 200000) AS n; ANALYZE audit",
    );
    for statement in statements.iter().filter(|statement| statement.contains(" audit")) {
        let count = (1..).take_while(|place| statement.contains(&format!("${place}"))).count();
        let plan = store.run(&format!(
            "SET plan_cache_mode = force_generic_plan; PREPARE it AS {statement}; EXPLAIN EXECUTE it({})",
            vec!["NULL"; count].join(", ")
        ));
        for (index, step) in
            plan.iter().enumerate().filter(|(_, step)| step.contains("Scan") && step.contains(" audit"))
        {
            let is_by_one_value =
                plan.get(index + 1).is_some_and(|next| next.contains("Cond: (") && next.contains(" = "));
            assert!(is_by_one_value && !COARSE.iter().any(|it| step.contains(it)), "{plan:#?}\nfor {statement}");
        }
    }
}

#[test]
fn a_store_that_cannot_grow_is_not_up() {
    let Store { server, backend, .. } = Store::sqlite();
    std::fs::write(
        server.home().join("keys.json"),
        json!({ "keys": [{ "name": "a", "secret": secret("a") }] }).to_string(),
    )
    .unwrap();
    let mut command = server.command(&["serve", "--http", "127.0.0.1:0", "--keys-file", "keys.json"]);
    let limit = || {
        let size = libc::rlimit { rlim_cur: 1 << 20, rlim_max: 1 << 20 };
        #[expect(unsafe_code)]
        // SAFETY: both calls only set a value of the new process, and are safe between fork and exec.
        unsafe {
            (libc::signal(libc::SIGXFSZ, libc::SIG_IGN), libc::setrlimit(libc::RLIMIT_FSIZE, &size))
        };
        Ok(())
    };
    #[expect(unsafe_code)]
    // SAFETY: as above.
    let mut process = Process::of(unsafe { command.pre_exec(limit) });
    let listening: Value = serde_json::from_str(&process.line_with("listening")).unwrap();
    let key = Web::new(listening["url"].as_str().unwrap()).key("a");
    assert_mentions(key.get("/metrics").text, &["toolspec_store_up 1"]);

    let write = |term: u64| key.call("update_product", json!({ "id": 1, "maxTerm": term })).json();
    let refusal = (40..140).map(write).find(|result| result["status"] == "failed").expect("the store fills up");
    assert_mentions(refusal, &["Nothing was sent"]);
    assert_mentions(key.get("/metrics").text, &["toolspec_store_up 0"]);
    drop(process);
    assert_eq!(server.audit("write").len(), backend.writes().len());
}
