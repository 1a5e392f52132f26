//! PostgreSQL as people run it: with few rights, beside other programs, behind a pooler, over TLS, and far away.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::harness::{Console, Postgres, Process, Service, at_once, free_port, freeze, hold, products, secret, wish};
use crate::support::backend::RUNTIME;
use crate::support::{Backend, Request, Server, assert_mentions, assert_omits, wait_until};

/// Gives the number of rows.
fn run(postgres: &Postgres, statements: &str) -> usize {
    let mut connection = RUNTIME.block_on(PgConnection::connect(&postgres.url())).unwrap();
    RUNTIME.block_on(connection.fetch_all(AssertSqlSafe(statements))).expect(statements).len()
}

fn launch(id: usize) -> Value {
    json!({ "id": id, "status": "上线" })
}

/// Plain writes at once, an approved one, and a grant.
fn assert_works(url: &str) {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).env("TOOLSPEC_STORE", url);
    let service = Service::start(&server, &["--toolsets", "products,users"]);
    let alice = service.key("alice");
    at_once(20, |number| {
        alice.call("update_product", json!({ "id": 1 + number % 3, "maxTerm": 40 + number })).expect(200)
    });
    alice.call("submit_risk_action", freeze(10002)).expect(202);
    let console = Console::start(&server);
    console.answer("approve");
    at_once(4, |_| alice.call("submit_risk_action", freeze(10002)));
    assert_eq!((backend.writes().len(), server.audit("write").len()), (21, 21));
    alice.call("request_toolset", wish("settings")).expect(202);
    console.answer("approve");
    alice.call("get_settings", json!({})).expect(200);
    console.change("revoke", "");
    alice.call("get_settings", json!({})).expect(403);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn a_role_that_cannot_create_uses_tables_that_another_has_made() {
    let postgres = Postgres::start();
    run(&postgres, &format!("CREATE ROLE worker LOGIN PASSWORD '{}'", Postgres::PASSWORD));
    let url = postgres.url().replace("//toolspec:", "//worker:");
    let audit = |url: &str| Server::bundled().env("TOOLSPEC_STORE", url).run(&["audit"]);
    assert_mentions(audit(&url).failed(), &["tables could not be made", "permission denied"]);
    audit(&postgres.url()).succeeded();
    run(
        &postgres,
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO worker;
         GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO worker",
    );
    assert_works(&url);
    let pruning = Server::bundled().env("TOOLSPEC_STORE", url).run(&["audit", "--prune-before", "2020-01-01"]);
    assert_mentions(pruning.failed(), &["only the owner"]);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn the_environment_and_a_stricter_isolation_are_no_obstacle() {
    let (backend, postgres) = (products(), Postgres::start());
    run(&postgres, "CREATE SCHEMA own; ALTER DATABASE postgres SET default_transaction_isolation = 'serializable'");
    let server =
        Server::loan(&backend).env("TOOLSPEC_STORE", "postgres://127.0.0.1?gssencmode=disable&dbname=postgres");
    let server =
        server.env("PGUSER", "toolspec").env("PGPASSWORD", Postgres::PASSWORD).env("PGPORT", postgres.port.to_string());
    let server = server.env("PGOPTIONS", "-c search_path=own");
    let replicas = [(); 2].map(|()| Service::start(&server, &[]));
    at_once(60, |id| replicas[id % 2].key("alice").call("set_product_status", launch(id + 1)).expect(200));
    assert_eq!(run(&postgres, "SELECT * FROM own.audit WHERE status = 'verified'"), 60);
    let mistyped =
        server.env("TOOLSPEC_STORE", "postgres://127.0.0.1/postgres?password=its&tail=1").run(&["audit"]).failed();
    assert_mentions(&mistyped, &["a parameter of the URL"]);
    assert_omits(mistyped, &["tail"]);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn an_outcome_that_meets_a_long_lock_is_recorded_afterwards() {
    let (backend, postgres) = (products(), Postgres::start());
    let server = Server::loan(&backend).env("TOOLSPEC_STORE", postgres.url());
    let (service, held) = (Service::start(&server, &[]), hold(&backend, Request::is_write));
    let mut blocker = RUNTIME.block_on(PgConnection::connect(&postgres.url())).unwrap();
    thread::scope(|scope| {
        let call = scope.spawn(|| service.key("alice").call("set_product_status", launch(1)).text);
        wait_until("the write is sent", || !backend.writes().is_empty());
        RUNTIME.block_on(blocker.execute("BEGIN; LOCK TABLE audit")).unwrap();
        drop(held);
        assert_mentions(call.join().unwrap(), &[r#""status":"verified""#, "may show this write as unknown"]);
    });
    // What is queued behind the lock must not be what records it.
    run(&postgres, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE wait_event_type = 'Lock'");
    RUNTIME.block_on(blocker.close()).unwrap();
    wait_until("it is recorded", || server.audit("write")[0]["status"] == "verified");
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn another_programs_table_of_migrations_is_left_alone() {
    let postgres = Postgres::start();
    run(&postgres, "CREATE TABLE migrations (version BIGINT PRIMARY KEY); INSERT INTO migrations VALUES (1), (2)");
    assert_works(&postgres.url());
    assert_eq!(run(&postgres, "SELECT * FROM migrations"), 2);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn without_a_pooler_a_statement_is_parsed_once() {
    let mut postgres = Postgres::start();
    run(&postgres, "ALTER SYSTEM SET log_statement = 'mod'");
    postgres.stop();
    postgres.resume();
    let backend = products();
    let server = Server::loan(&backend).env("TOOLSPEC_STORE", postgres.url());
    assert_eq!(server.call("set_product_status", launch(1))["status"], "verified");
    let log = postgres.log();
    assert!(regex::Regex::new(r"execute s\d+: INSERT INTO audit").unwrap().is_match(&log), "{log}");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer: .ci/steps/http"]
fn a_pooler_in_transaction_mode_needs_no_setting() {
    let (postgres, port) = (Postgres::start(), free_port());
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =
auth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\ndefault_pool_size = 2\n",
        postgres.port
    );
    std::fs::write(postgres.folder().join("pgbouncer.ini"), settings).unwrap();
    std::fs::write(postgres.folder().join("users.txt"), format!("\"toolspec\" \"{}\"\n", Postgres::PASSWORD)).unwrap();
    let mut pooler = Process::of(postgres.command("pgbouncer").arg("pgbouncer.ini"));
    pooler.line_with("process up");
    assert_works(&Postgres::url_at(port));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn each_sslmode_checks_what_it_says() {
    let mut postgres = Postgres::start();
    let folder = postgres.folder().to_owned();
    let opens = |postgres: &Postgres, host: &str, query: &str| {
        let url = format!("{}?{query}", postgres.url().replace("127.0.0.1", host));
        let output = Server::bundled().env("TOOLSPEC_STORE", url).command(&["audit"]).output().unwrap();
        assert_omits(String::from_utf8_lossy(&output.stderr), &[Postgres::PASSWORD]);
        output.status.success()
    };
    let without_tls = ["sslmode=prefer", "sslmode=require", "sslmode=verify-full", "sslmode=yes"];
    assert_eq!(without_tls.map(|query| opens(&postgres, "127.0.0.1", query)), [true, false, false, false]);

    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let (authority, key) =
        (CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap(), KeyPair::generate().unwrap());
    let own = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, text) in
        [("ca.pem", authority.pem()), ("data/server.crt", own.pem()), ("data/server.key", key.serialize_pem())]
    {
        std::fs::write(folder.join(name), text).unwrap();
        std::fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o600)).unwrap();
        std::os::unix::fs::chown(folder.join(name), Some(folder.metadata().unwrap().uid()), None).unwrap();
    }
    run(&postgres, "ALTER SYSTEM SET ssl = on");
    std::fs::write(folder.join("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256\n").unwrap();
    postgres.stop();
    postgres.resume();
    let root = format!("sslrootcert={}", folder.join("ca.pem").display());
    for (host, query, works) in [
        ("127.0.0.1", "application_name=a+b".into(), true),
        ("127.0.0.1", "sslmode=disable".into(), false),
        ("localhost", "sslmode=require".into(), true),
        ("127.0.0.1", "sslmode=verify-ca".into(), false),
        ("127.0.0.1", "sslmode=verify-full".into(), false),
        ("localhost", format!("sslmode=verify-ca&{root}"), true),
        ("localhost", format!("sslmode=verify-full&{root}"), false),
        ("127.0.0.1", format!("sslmode=verify-full&{root}"), true),
        ("localhost", format!("sslmode=verify-full&sslrootcert={}", folder.join("data/server.crt").display()), false),
    ] {
        assert_eq!(opens(&postgres, host, &query), works, "{host} {query}");
    }
}

/// Passes connections on to `port`, and holds back what the client sends for as many milliseconds as `delay` says.
fn far_away(port: u16, delay: &Arc<AtomicU64>) -> u16 {
    let (listener, delay) = (TcpListener::bind("127.0.0.1:0").unwrap(), delay.clone());
    let own_port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let Ok(mut far) = TcpStream::connect(("127.0.0.1", port)) else { return };
            let (mut from, mut to, delay) = (far.try_clone().unwrap(), near.try_clone().unwrap(), delay.clone());
            thread::spawn(move || std::io::copy(&mut from, &mut to));
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while near.peek(&mut buffer).is_ok_and(|length| length > 0) {
                    thread::sleep(Duration::from_millis(delay.load(Relaxed)));
                    let _ = near.read(&mut buffer).and_then(|length| far.write_all(&buffer[..length]));
                }
                far.shutdown(Shutdown::Both)
            });
        }
    });
    own_port
}

fn with_store_at(distance_ms: u64, backend: &Backend, postgres: &Postgres) -> Server {
    let url = Postgres::url_at(far_away(postgres.port, &Arc::new(distance_ms.into())));
    Server::loan(backend).env("TOOLSPEC_STORE", url)
}

/// A server whose role may open only so many connections, which have a `delay`.
fn with_few_connections(backend: &Backend, postgres: &Postgres, limit: usize, delay: &Arc<AtomicU64>) -> Server {
    let role = format!("CREATE ROLE worker LOGIN CONNECTION LIMIT {limit} PASSWORD '{}'", Postgres::PASSWORD);
    run(postgres, &format!("{role}; GRANT CREATE ON SCHEMA public TO worker"));
    let url = Postgres::url_at(far_away(postgres.port, delay)).replace("//toolspec:", "//worker:");
    Server::loan(backend).env("TOOLSPEC_STORE", url)
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn a_role_with_two_connections_serves_many_callers() {
    let (backend, postgres) = (products(), Postgres::start());
    let service = Service::start(&with_few_connections(&backend, &postgres, 2, &Arc::new(10.into())), &[]);
    at_once(40, |id| service.key("alice").call("set_product_status", launch(id + 1)).expect(200));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn a_distant_store_fails_none_of_many_callers() {
    let (backend, postgres) = (products(), Postgres::start());
    let server = with_store_at(20, &backend, &postgres);
    let service = Service::start(&server, &["--max-writes-per-minute", "0", "--max-in-flight", "400"]);
    at_once(250, |id| service.key("alice").call("set_product_status", launch(id + 1)).expect(200));
    assert_eq!([server.audit("write").len(), backend.writes().len()], [250; 2]);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn callers_share_a_transaction_but_not_its_failure() {
    let (backend, postgres) = (products(), Postgres::start());
    let server = with_store_at(50, &backend, &postgres);
    let service = Service::start(&server, &["--max-writes-per-minute", "0"]);
    let write = |id| service.key("alice").call("set_product_status", launch(id));
    at_once(60, |id| write(100 + id).expect(200));
    assert!(run(&postgres, "SELECT DISTINCT xmin::text FROM audit") < 60);

    // The database refuses the intent for each id that ends in 3, and dawdles over that for each that ends in 7.
    let trouble = r#"CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.arguments LIKE '%3,%' THEN RAISE 'no'; END IF;
            IF NEW.arguments LIKE '%7,%' THEN PERFORM pg_sleep(0.5); END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER trouble BEFORE INSERT ON audit FOR EACH ROW EXECUTE FUNCTION trouble()"#;
    run(&postgres, trouble);
    for (id, result) in at_once(60, |id| (id, write(200 + id))) {
        assert_mentions(&result.text, &[if id % 10 == 3 { "Nothing was sent" } else { r#""status":"verified""# }]);
    }
    let rows = server.audit("write");
    assert!(rows.iter().all(|row| row["status"] == "verified"));
    assert_eq!([rows.len(), backend.writes().len()], [60 + 54; 2]);
}

/// PostgreSQL can commit and then still report an error, as when a cancel comes late.
#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn a_shared_transaction_is_not_run_again_after_an_error_at_its_commit() {
    let (backend, postgres) = (products(), Postgres::start());
    let server = with_store_at(50, &backend, &postgres);
    server.run(&["audit"]).succeeded();
    let trouble = "CREATE SEQUENCE tries;
        CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
        CREATE CONSTRAINT TRIGGER trouble AFTER INSERT ON doubts INITIALLY DEFERRED
            FOR EACH ROW WHEN (nextval('tries') > 0) EXECUTE FUNCTION trouble()";
    run(&postgres, trouble);
    let service = Service::start(&server, &["--max-writes-per-minute", "0"]);
    for result in at_once(60, |id| service.key("alice").call("set_product_status", launch(id + 1))) {
        assert_mentions(&result.text, &["Nothing was sent"]);
    }
    assert!(backend.writes().is_empty());
    // A group that a busy machine has slowed down is rightly run again, so some may be tried twice.
    assert_eq!(run(&postgres, "SELECT 1 FROM tries WHERE last_value BETWEEN 60 AND 99"), 1);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn a_caller_that_hangs_up_while_its_lease_is_taken_leaves_none() {
    let (backend, postgres) = (products(), Postgres::start());
    let server = Server::loan(&backend).env("TOOLSPEC_STORE", postgres.url());
    let service = Service::start(&server, &["--max-writes-per-minute", "0"]);
    service.key("alice").call("set_product_status", launch(1)).expect(200);
    let counting = "CREATE TABLE freed (target TEXT);
        CREATE RULE counting AS ON DELETE TO leases DO ALSO INSERT INTO freed VALUES (OLD.target)";
    run(&postgres, counting);
    let mut blocker = RUNTIME.block_on(PgConnection::connect(&postgres.url())).unwrap();
    RUNTIME.block_on(blocker.execute("BEGIN; LOCK TABLE leases")).unwrap();

    let body = launch(2).to_string();
    let (key, length) = (secret("alice"), body.len());
    let head = format!("Host: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {length}\r\n");
    let mut caller = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    write!(caller, "POST /tools/set_product_status HTTP/1.1\r\n{head}\r\n{body}").unwrap();
    let waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
    wait_until("it waits for the lease", || run(&postgres, waiting) == 1);
    drop(caller);
    // The server has seen the hang-up once it answers a later request.
    service.key("alice").call("get_product", json!({ "id": 1 })).expect(200);
    RUNTIME.block_on(blocker.execute("COMMIT")).unwrap();
    wait_until("the lease is freed", || run(&postgres, "SELECT * FROM freed") == 1);
    assert_eq!((run(&postgres, "SELECT * FROM leases"), backend.writes().len()), (0, 1));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn overload_is_named_as_such_and_what_was_sent_is_recorded() {
    let (backend, postgres, delay) = (products(), Postgres::start(), Arc::default());
    let server = with_few_connections(&backend, &postgres, 1, &delay);
    let service = Service::start(&server, &["--max-writes-per-minute", "0", "--max-in-flight", "400"]);
    let write = |id| service.key("alice").call("set_product_status", launch(id + 1));
    at_once(250, |id| write(id).expect(200));

    delay.store(500, Relaxed);
    let (told_to_wait, made): (Vec<_>, Vec<_>) =
        at_once(250, |id| write(1000 + id)).into_iter().partition(|it| it.status == 429);
    assert!(!told_to_wait.is_empty() && !made.is_empty());
    told_to_wait
        .iter()
        .for_each(|result| assert_mentions(&result.text, &["the store is overloaded", "Nothing was sent"]));
    made.iter().for_each(|result| assert_mentions(&result.text, &[r#""status":"verified""#]));
    let rows = server.env("TOOLSPEC_STORE", postgres.url()).audit("write");
    assert!(rows.iter().all(|row| row["status"] == "verified"));
    assert_eq!([rows.len(), backend.writes().len()], [250 + made.len(); 2]);
}
