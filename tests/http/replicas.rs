//! Two servers that share nothing but PostgreSQL, behind an nginx that takes them in turn.

use std::thread;

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};

use crate::harness::{Console, Mcp, Nginx, Postgres, Service, Web, at_once, freeze, hold, launch};
use crate::support::backend::RUNTIME;
use crate::support::leases::wait_for_rivals;
use crate::support::{Answer, Backend, Era, Request, Server, assert_holds, assert_mentions, assert_omits, wait_until};

const RISK: &str = "submit_risk_action";

struct Team {
    front: Web,
    replicas: [Service; 2],
    server: Server,
    backend: Backend,
    _nginx: Nginx,
    postgres: Postgres,
}

impl Team {
    fn start() -> Self {
        let (backend, postgres) = (Backend::sandbox(), Postgres::start());
        let server = Server::loan(&backend).env("TOOLSPEC_STORE", postgres.url());
        let replicas = [(); 2].map(|()| Service::start(&server, &[]));
        let nginx = Nginx::before(&[&replicas[0].url, &replicas[1].url], "");
        Self { front: Web::new(&nginx.url), replicas, server, backend, _nginx: nginx, postgres }
    }

    /// The status of each call that each replica has answered.
    fn answered(&self) -> Value {
        let statuses = |log: Vec<Value>| {
            log.into_iter().filter(|line| line["message"] == "call").map(|line| line["status"].clone())
        };
        self.replicas.iter().map(|replica| statuses(replica.process.log()).collect::<Value>()).collect()
    }

    fn refuses_writes_and_goes_on_reading(&self) {
        let (alice, writes) = (self.front.key("alice"), self.backend.writes().len());
        for refusal in at_once(4, |_| alice.call("set_product_status", launch()).expect(502).text) {
            assert_mentions(refusal, &["Nothing was sent", "the store cannot be used", "Reads still work"]);
        }
        at_once(4, |_| alice.call("get_product", json!({ "id": 3 })).expect(200));
        self.front.get("/healthz").expect(200);
        assert_eq!(self.backend.writes().len(), writes);
    }

    fn resumes_writes(&self) {
        for replica in &self.replicas {
            wait_until("writes resume", || {
                thread::sleep(std::time::Duration::from_millis(100));
                replica.key("alice").call("set_product_status", launch()).status == 200
            });
            assert_omits(replica.process.output(), &[Postgres::PASSWORD]);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn a_question_asked_by_one_is_answered_through_the_other() {
    let team = Team::start();
    let carol = Mcp::connect(&team.front.key("carol"), Era::Modern);
    assert_eq!(carol.repeat(&carol.ask(RISK, freeze(10002), Answer::yes()))["status"], "verified");
    assert_eq!(team.answered(), json!([["input_required"], ["verified"]]));

    let old = Mcp::connect(&team.front.key("carol"), Era::Legacy);
    assert_eq!(old.session, None);
    assert_eq!(old.call(RISK, freeze(10003))["status"], "awaiting_approval");
    Console::start(&team.server).answer("approve");
    assert_eq!(old.call(RISK, freeze(10003))["status"], "verified");
    assert_eq!(team.answered(), json!([["input_required", "awaiting_approval"], ["verified", "verified"]]));
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn fifty_repeats_of_one_approved_call_make_one_write() {
    let team = Team::start();
    // No rule and no state stands against doing this twice. The first calls also race to make the tables.
    let application = json!({ "userId": 10002, "productId": 1, "amount": 50000, "loanTerm": 12 });
    let alice = team.front.key("alice");
    at_once(10, |_| alice.call("submit_loan_application", application.clone()).expect(202));
    assert_mentions(team.replicas[0].metrics(), &["toolspec_approvals_waiting 1\n"]);
    Console::start(&team.server).answer("approve");
    let mut statuses = at_once(50, |_| alice.call("submit_loan_application", application.clone()).status);
    statuses.sort();
    assert_eq!(statuses, [[200].as_slice(), &[202; 49]].concat());
    assert_eq!(team.backend.writes().len(), 1);

    let carol = Mcp::connect(&team.front.key("carol"), Era::Modern);
    let yes = carol.ask("submit_loan_application", application, Answer::yes());
    let results = at_once(50, |_| carol.repeat(&yes));
    assert!(results.iter().all(|result| result["status"] == "verified" && *result == results[0]), "{results:?}");
    assert_eq!((team.backend.writes().len(), team.server.audit("write").len()), (2, 2));
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn two_approved_writes_to_one_target_do_not_both_act_on_the_old_state() {
    let team = Team::start();
    let (console, id) = (Console::start(&team.server), "APL-20231026002");
    let calls = [
        ("alice", json!({ "id": id, "action": "已放款", "approvedAmount": 200000, "loanTerm": 24 })),
        ("bob", json!({ "id": id, "action": "已驳回", "rejectReason": "负债率过高" })),
    ];
    let call = |number: usize| team.front.key(calls[number].0).call("submit_approval", calls[number].1.clone()).status;
    for number in 0..2 {
        assert_eq!(call(number), 202);
        console.answer("approve");
    }
    // Without a lease, the second would read the old state while the first's write is on its way.
    let held = hold(&team.backend, Request::is_write);
    let mut statuses = thread::scope(|scope| {
        let calls = scope.spawn(|| at_once(2, call));
        wait_until("the first write is sent", || !team.backend.writes().is_empty());
        wait_for_rivals(&team.postgres.url(), 1);
        drop(held);
        calls.join().unwrap()
    });
    statuses.sort();
    assert_eq!((statuses, team.backend.writes().len()), (vec![200, 202], 1));
    assert!(team.answered().as_array().unwrap().iter().all(|calls| calls.as_array().unwrap().len() == 2));
    assert_mentions(console.page("waiting"), &["这笔申请已经是"]);
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn a_replica_killed_in_the_middle_of_a_write_loses_no_record() {
    let mut team = Team::start();
    let (alice, held) = (team.front.key("alice"), hold(&team.backend, Request::is_write));
    thread::scope(|scope| {
        scope.spawn(|| alice.open(Method::POST, "/tools/set_product_status", launch().to_string()));
        wait_until("the write is sent", || !team.backend.writes().is_empty());
        team.replicas[0].process.signal(libc::SIGKILL);
    });
    drop(held);
    let record = json!({ "tool": "set_product_status", "caller": "alice", "arguments": launch(), "status": "unknown" });
    assert_holds(&json!(team.server.audit("write")), json!([record]));
    // The other takes over once the lease has run out, and finds that the write has landed.
    alice.call("set_product_status", launch()).expect(200);
    assert_holds(&team.server.audit("write")[0], json!({ "status": "verified", "detail": { "was": "unknown" } }));
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn writes_stop_while_the_database_is_down_and_then_resume() {
    let mut team = Team::start();
    // One replica has used it before, and the other has not.
    team.front.key("alice").call("set_product_status", launch()).expect(200);
    team.postgres.stop();
    team.refuses_writes_and_goes_on_reading();
    team.postgres.resume();
    team.resumes_writes();

    let wrong = team.postgres.url().replace(Postgres::PASSWORD, "not-the-right-one");
    let message = team.server.clone().env("TOOLSPEC_STORE", wrong).run(&["console"]).failed();
    assert_mentions(&message, &["authentication failed"]);
    assert_omits(message, &["not-the-right-one"]);
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn writes_stop_while_a_query_hangs_and_then_resume() {
    let team = Team::start();
    team.resumes_writes();
    let mut blocker = RUNTIME.block_on(PgConnection::connect(&team.postgres.url())).unwrap();
    // This mode lets a write get as far as the transaction that records it.
    RUNTIME.block_on(blocker.execute("BEGIN; LOCK TABLE audit IN EXCLUSIVE MODE")).unwrap();
    team.refuses_writes_and_goes_on_reading();
    RUNTIME.block_on(blocker.close()).unwrap();
    team.resumes_writes();
    assert!(team.server.audit("write").iter().all(|row| row["status"] == "verified"));
}

#[test]
#[ignore = "needs PostgreSQL and nginx; .ci/run runs it"]
fn of_twenty_calls_over_two_replicas_exactly_three_fit_a_limit() {
    let ((backend, server), postgres) = (crate::support::desk::desk(), Postgres::start());
    let server = server.env("TOOLSPEC_STORE", postgres.url());
    let replicas = [(); 2].map(|()| Service::start(&server, &[]));
    let pay =
        |id: usize| replicas[id % 2].key(["alice", "bob"][id / 10]).call("pay", json!({ "id": id, "amount": 0.1 }));
    let mut statuses = at_once(20, |id| pay(id).status);
    statuses.sort();
    assert_eq!((&statuses[..3], &statuses[3..], backend.writes().len()), (&[200; 3][..], &[422; 17][..], 3));
}
