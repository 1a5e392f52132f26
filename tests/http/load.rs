//! Much at once: no caller can take what the others need, and a crash under load loses no record.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Executor};

use crate::harness::{Postgres, Service, Web, at_once, hold, products, shop};
use crate::support::backend::RUNTIME;
use crate::support::{Backend, Reply, Server, assert_holds, assert_mentions, assert_omits, wait_until};

fn peak_mib(service: &Service) -> usize {
    crate::support::peak_memory(service.process.id()) >> 20
}

fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count - 1))
}

#[test]
fn large_replies_take_turns_within_the_bound() {
    let (backend, server) = shop();
    let order = Reply::json(200, json!({ "id": "1", "customer": "x".repeat(4_000_000) }));
    backend.intercept(move |_, _| order.clone());
    let service = Service::start(&server, &["--max-bytes-in-flight", "9000000", "--timeout", "600"]);
    let read = |_| service.key("alice").call("get_order", json!({ "id": "1" })).expect(200).json();
    read(0);
    let for_one = peak_mib(&service);
    for result in at_once(40, read) {
        assert_holds(&result, json!({ "status": "ok", "truncated": { "total": 4_000_000 } }));
    }
    assert!(peak_mib(&service) < for_one + 60, "{for_one} MiB, and then {}", peak_mib(&service));
}

#[test]
fn a_large_reply_that_finds_no_room_is_told_to_wait() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = shop().1.env("SHOP_URL", format!("http://{}", listener.local_addr().unwrap()));
    let service = Service::start(&server, &["--max-bytes-in-flight", "1000000", "--timeout", "6"]);
    // Both replies begin, and neither ends.
    let _backend = thread::spawn(move || {
        let streams = listener.incoming().take(2).map(|stream| {
            let mut stream = stream.unwrap();
            stream.read_exact(&mut [0; 10]).unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 900000\r\n\r\n{").unwrap();
            stream
        });
        Vec::from_iter(streams)
    });
    let mut results = at_once(2, |_| service.key("alice").call("get_order", json!({ "id": "1" })));
    results.sort_by_key(|result| result.status);
    assert_eq!((results[0].status, results[0].header("retry-after")), (429, Some("5")));
    assert_mentions(&results[0].text, &["--max-bytes-in-flight"]);
    assert_mentions(&results[1].text, &["--timeout"]);
}

#[test]
fn many_tiny_values_take_a_few_times_their_size() {
    let backend = products();
    let service = Service::start(&Server::loan(&backend), &[]);
    let carol = service.key("carol");
    let launch = |id: u32| carol.call("set_product_status", json!({ "id": id, "status": "上线" })).json();
    assert_eq!(launch(1)["status"], "verified");
    let before = peak_mib(&service);

    let arguments = format!(r#"{{"id":{}}}"#, zeros(2_000_000));
    assert_mentions(carol.post("/tools/get_product", &*arguments).expect(413).text, &["limit of 100000 values"]);
    let call = format!(
        r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{{"name":"get_product","arguments":{arguments}}}}}"#
    );
    assert_mentions(carol.post("/mcp", call).expect(400).text, &[r#""id":7"#, "limit of 100000 values"]);
    assert_mentions(carol.call("get_product", json!({ "id": ",[{".repeat(100_000) })).expect(422).text, &["invalid"]);

    let reply = format!(r#"{{"code":200,"data":{}}}"#, zeros(4_000_000));
    backend.intercept_writes(move |request, origin| {
        origin(request);
        Reply::bytes(200, "application/json", reply.clone())
    });
    assert_eq!(launch(2)["status"], "verified");
    backend.intercept(|_, _| Reply::bytes(400, "application/json", zeros(4_000_000)));
    assert_mentions(carol.call("get_product", json!({ "id": 1 })).text, &["HTTP 400 Bad Request: [0,0,"]);
    assert!(peak_mib(&service) < before + 50, "{before} MiB, and then {}", peak_mib(&service));
}

#[test]
fn a_very_long_number_leaves_its_column_out_of_a_summary() {
    let (backend, server) = shop();
    let rows = format!(r#"[{{"n":{},"m":1}}{}]"#, "9".repeat(360_000), r#",{"n":1e999,"m":2}"#.repeat(20_000));
    backend.intercept(move |_, _| Reply::bytes(200, "application/json", rows.clone()));
    let result = server.call("get_order", json!({ "id": "1" }));
    assert_eq!(result["truncated"]["summary"], json!({ "m": { "min": 1, "max": 2 } }));
}

#[test]
fn one_callers_waiting_requests_cannot_fill_the_store() {
    let (backend, server) = shop();
    let service = Service::start(&server, &[]);
    let refund = |key: &str, id: usize| {
        service.key(key).call("refund_order", json!({ "id": id.to_string(), "reason": "长".repeat(1_000_000) })).json()
    };
    let results = Vec::from_iter((0..16).map(|id| refund("alice", id)));
    let waiting = results.iter().take_while(|result| result["status"] == "awaiting_approval").count();
    assert!((2..=6).contains(&waiting), "{waiting}");
    results[waiting..]
        .iter()
        .for_each(|result| assert_mentions(result, &["declined", "waiting requests have reached"]));
    assert_eq!(refund("bob", 0)["status"], "awaiting_approval");
    assert_holds(
        &server.audit("refusal")[0],
        json!({ "arguments": { "id": waiting.to_string(), "reason": "… (3000002 bytes)" } }),
    );
    assert!(server.store().metadata().unwrap().len() < 26 << 20 && backend.writes().is_empty());
}

#[test]
fn one_key_cannot_take_every_place_in_flight() {
    let (backend, server) = shop();
    let service = Service::start(&server, &["--max-in-flight", "8"]);
    let read = |key: &str, id: &str| service.key(key).call("get_order", json!({ "id": id }));
    thread::scope(|scope| {
        let _held = hold(&backend, |request| request.path().ends_with("slow"));
        for _ in 0..6 {
            scope.spawn(|| read("alice", "slow").expect(200));
        }
        wait_until("they are under way", || backend.requests().len() == 6);
        let refusal = read("alice", "quick").expect(429);
        assert_mentions(&refusal.text, &["This caller's share of the limit of 8"]);
        assert_eq!(refusal.header("connection"), Some("close"));
        read("bob", "quick").expect(200);
    });
    read("alice", "quick").expect(200);
}

#[test]
fn a_client_that_asks_and_never_reads_loses_its_place() {
    let service = Service::start(&shop().1, &["--max-connections", "1", "--receive-timeout", "1"]);
    let mut deaf = service.anonymous().connect();
    let requests = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(1000);
    deaf.set_write_timeout(Some(crate::support::PATIENCE)).unwrap();
    let error = std::iter::repeat_with(|| deaf.write_all(requests.as_bytes())).find_map(Result::err).unwrap();
    assert!(matches!(error.kind(), std::io::ErrorKind::BrokenPipe | std::io::ErrorKind::ConnectionReset), "{error}");
    wait_until("there is room again", || service.anonymous().get("/healthz").status == 200);
}

#[test]
fn a_store_that_was_cut_short_is_an_error() {
    let server = Server::bundled();
    server.run(&["audit"]).succeeded();
    let whole = std::fs::read(server.store()).unwrap();
    for length in [50, 100, 1500, whole.len() / 2, whole.len() - 1024] {
        std::fs::write(server.store(), &whole[..length]).unwrap();
        assert_mentions(server.run(&["audit"]).failed(), &["the store cannot be used"]);
    }
}

#[test]
fn a_store_that_is_cut_short_under_a_server_stops_its_writes() {
    for suffix in ["", "-wal"] {
        let backend = products();
        let server = Server::loan(&backend);
        let service = Service::start(&server, &[]);
        let launch = |id: u32| service.key("alice").call("set_product_status", json!({ "id": id, "status": "上线" }));
        // Another process empties the log when it ends, which does no harm.
        launch(1).expect(200);
        server.run(&["audit"]).succeeded();
        (2..6).for_each(|id| drop(launch(id).expect(200)));
        std::fs::write(format!("{}{suffix}", server.store().display()), "").unwrap();
        (6..9).for_each(|id| assert_mentions(launch(id).expect(502).text, &["Nothing was sent"]));
        assert_mentions(server.run(&["audit"]).failed(), &["the store cannot be used"]);
        assert_eq!(backend.writes().len(), 5);
    }
}

#[test]
fn replies_of_unknown_length_all_arrive_though_each_is_over_the_bound() {
    let (backend, server) = shop();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(json!({ "id": "1", "customer": "x".repeat(3_000_000) }).to_string().as_bytes()).unwrap();
    let order = Reply::bytes(200, "application/json", packed.finish().unwrap()).header("content-encoding", "gzip");
    backend.intercept(move |_, _| order.clone());
    let service = Service::start(&server, &["--max-bytes-in-flight", "2000000"]);
    at_once(8, |_| service.key("alice").call("get_order", json!({ "id": "1" })).expect(200));
}

/// Launches products from 32 connections, until the server is gone. Gives the ids that were reported as verified.
fn write_until_gone(key: &Web, first: usize) -> HashSet<usize> {
    let write = |id: usize| {
        let arguments = json!({ "id": id, "status": "上线" }).to_string();
        let result =
            RUNTIME.block_on(key.open(Method::POST, "/tools/set_product_status", arguments).ok()?.text()).ok()?;
        assert_mentions(result, &[r#""status":"verified""#]);
        Some(id)
    };
    at_once(32, |caller| Vec::from_iter((first + caller..).step_by(32).map_while(write))).concat().into_iter().collect()
}

/// Every write that the backend saw has its row, and every verdict that a caller heard is in the log.
fn assert_nothing_lost(server: &Server, backend: &Backend, heard: &HashSet<usize>) {
    let rows = server.audit("write");
    let id = |row: &Value| row["arguments"]["id"].as_u64().unwrap() as usize;
    let logged: HashSet<_> = rows.iter().map(id).collect();
    let verified: HashSet<_> = rows.iter().filter(|row| row["status"] == "verified").map(id).collect();
    let sent =
        HashSet::from_iter(backend.writes().iter().map(|it| it.path().rsplit('/').nth(1).unwrap().parse().unwrap()));
    assert!(heard.is_subset(&verified) && verified.is_subset(&sent) && sent.is_subset(&logged));
    assert_eq!((logged.len(), sent.len()), (rows.len(), backend.writes().len()));
    assert_omits(json!(rows), &["failed", "mismatch"]);
}

fn assert_is_intact(server: &Server) {
    let check = RUNTIME.block_on(async {
        let mut store = SqliteConnectOptions::new().filename(server.store()).connect().await.unwrap();
        sqlx::query_scalar::<_, String>("PRAGMA integrity_check").fetch_one(&mut store).await.unwrap()
    });
    assert_eq!(check, "ok");
}

fn kill_under_load(server: &Server, backend: &Backend) {
    let (mut random, heard) = (fastrand::Rng::with_seed(17), Mutex::new(HashSet::new()));
    for round in 1..=10 {
        let mut service = Service::start(server, &["--max-writes-per-minute", "0"]);
        let (key, goal) = (service.key("alice"), backend.writes().len() + random.usize(1..150));
        thread::scope(|scope| {
            scope.spawn(|| {
                let verified = write_until_gone(&key, round * 100_000);
                heard.lock().unwrap().extend(verified);
            });
            wait_until("enough is sent", || backend.writes().len() >= goal);
            service.process.signal(libc::SIGKILL);
        });
    }
    assert!(heard.lock().unwrap().len() > 100);
    assert_nothing_lost(server, backend, &heard.lock().unwrap());
}

#[test]
fn kills_among_shared_commits_lose_no_record() {
    let backend = products();
    let server = Server::loan(&backend);
    kill_under_load(&server, &backend);
    assert_is_intact(&server);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/steps/http"]
fn kills_among_shared_transactions_lose_no_record_in_postgres() {
    let (backend, postgres) = (products(), Postgres::start());
    kill_under_load(&Server::loan(&backend).env("TOOLSPEC_STORE", postgres.url()), &backend);
}

#[test]
fn a_kill_inside_a_shared_commit_sends_none_of_its_writes() {
    // The commit that adds the third row never ends.
    const STALL: &str = "CREATE TRIGGER stall AFTER INSERT ON audit
        WHEN (SELECT count(*) FROM audit) >= 3
        BEGIN SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n); END";
    let backend = products();
    let server = Server::loan(&backend).env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "0");
    server.run(&["audit"]).succeeded();
    let options = SqliteConnectOptions::new().filename(server.store()).busy_timeout(Duration::from_secs(1));
    let mut store = RUNTIME.block_on(options.connect()).unwrap();
    let mut run = |statements: &'static str| RUNTIME.block_on(store.execute(statements)).is_ok();
    assert!(run(STALL));
    let mut service = Service::start(&server, &[]);
    let (key, reads) = (service.key("alice"), hold(&backend, |request| request.method == "GET"));
    let count_reads = || backend.requests().iter().filter(|request| request.method == "GET").count();
    thread::scope(|scope| {
        scope.spawn(|| write_until_gone(&key, 1));
        wait_until("all have their leases", || count_reads() == 32);
        // While another process writes, the intents queue up for one commit.
        assert!(run("BEGIN IMMEDIATE"));
        drop(reads);
        thread::sleep(Duration::from_millis(500));
        assert!(run("COMMIT"));
        wait_until("the commit is under way", || !run("BEGIN IMMEDIATE; COMMIT"));
        service.process.signal(libc::SIGKILL);
    });
    assert!(run("DROP TRIGGER stall") && backend.writes().len() < 3);
    assert_nothing_lost(&server, &backend, &HashSet::new());
    assert_is_intact(&server);
    assert_eq!(server.call("set_product_status", json!({ "id": 99, "status": "上线" }))["status"], "verified");
}
