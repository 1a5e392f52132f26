//! A thousand writes through a faulty backend, checked against the backend's own record.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use toolspec::sandbox::{ADMIN_PASSWORD, ADMIN_PHONE, ADMIN_USER};

use crate::support::{Answer, Backend, Era, Reply, Server, Step};

const WRITES: usize = 1000;
const WORKERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Fault {
    None,
    DroppedBeforeCommit,
    DroppedAfterCommit,
    ErrorAfterCommit,
    Ignored,
    Refused,
    Delayed,
    TokenRevoked,
}

const FAULTS: [Fault; 8] = [
    Fault::None,
    Fault::DroppedBeforeCommit,
    Fault::DroppedAfterCommit,
    Fault::ErrorAfterCommit,
    Fault::Ignored,
    Fault::Refused,
    Fault::Delayed,
    Fault::TokenRevoked,
];

/// What the backend did during one call.
#[derive(Debug, Default)]
struct Seen {
    requests: usize,
    commits: usize,
}

#[test]
fn no_write_is_doubled_unapproved_or_misreported() {
    let tallies = thread::scope(|scope| {
        let workers = Vec::from_iter((0..WORKERS).map(|seed| scope.spawn(move || work(seed))));
        Vec::from_iter(workers.into_iter().flat_map(|worker| worker.join().unwrap()))
    });
    let cases = HashSet::<_>::from_iter(tallies);
    for fault in FAULTS {
        assert!(cases.iter().any(|(met, _)| *met == fault), "{fault:?} never happened");
    }
    for status in ["verified", "mismatch", "unknown", "failed"] {
        assert!(cases.iter().any(|(_, given)| given == status), "{status} never happened");
    }
}

/// Gives each write's fault and status.
fn work(seed: usize) -> Vec<(Fault, String)> {
    let mut random = Rng::with_seed(seed as u64);
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "0");
    let mut client = server.connect(Era::BOTH[seed % 2]);
    let mut outcomes = Vec::new();

    for serial in 0.. {
        let (tool, arguments) = random_write(&mut random, serial);
        let fault = random.choice(FAULTS).unwrap();
        let seen = inject(&backend, fault);
        let call = client.begin(tool, arguments.clone());
        let result = match client.wait(&call) {
            Step::Done(result) => {
                assert!(matches!(tool, "update_product" | "update_settings"), "{tool} went unasked: {result}");
                result
            }
            Step::Asked(question) => {
                let approved = random.usize(..10) > 0;
                assert_eq!(seen.lock().unwrap().requests, 0, "sent before its yes");
                let result = client.answer(&question, if approved { Answer::yes() } else { Answer::no("") }).done();
                if !approved {
                    assert_eq!((&result["status"], seen.lock().unwrap().requests), (&json!("declined"), 0));
                    continue;
                }
                result
            }
        };

        let seen = seen.lock().unwrap();
        let status = result["status"].as_str().unwrap();
        let case = format!("{tool} {arguments} with {fault:?}: {seen:?}, {result}");
        assert_eq!(seen.requests, if fault == Fault::TokenRevoked { 2 } else { 1 }, "{case}");
        match (seen.commits, status) {
            (1, "verified") | (0, "failed" | "mismatch" | "unknown") => {}
            // With no reply, there is no id to read a creation back by.
            (1, "unknown") if tool == "submit_loan_application" => {}
            (0, "unverified") if tool == "submit_loan_application" && fault == Fault::Ignored => {}
            _ => panic!("{case}"),
        }
        outcomes.push((fault, status.to_owned()));
        if outcomes.len() == WRITES / WORKERS {
            break;
        }
    }

    let logged = Vec::from_iter(server.audit("write").into_iter().map(|row| row["status"].clone()));
    assert_eq!(logged, Vec::from_iter(outcomes.iter().map(|(_, status)| json!(status))));
    outcomes
}

/// `serial` makes each write differ from the state that it meets.
fn random_write(random: &mut Rng, serial: u64) -> (&'static str, Value) {
    let user = random.u64(10007..10031);
    let income = 100_000 + serial;
    match random.usize(..5) {
        0 => ("update_product", json!({ "id": random.u64(1..=5), "maxAmount": 6_000_000 + serial })),
        1 => ("update_settings", json!({ "riskThreshold": serial as f64 / 1024.0 })),
        2 => ("submit_loan_application", json!({ "userId": user, "productId": 1, "amount": income, "loanTerm": 12 })),
        3 => (
            "submit_approval",
            json!({ "id": format!("APL-202310250{:02}", random.u64(1..=20)), "action": "待补件", "supplementText": format!("材料 {serial}") }),
        ),
        _ => (
            "submit_user_data_input",
            json!({ "userId": user, "realName": "陈明", "idCard": "11010519491231002X", "monthlyIncome": income }),
        ),
    }
}

fn inject(backend: &Backend, fault: Fault) -> Arc<Mutex<Seen>> {
    let seen = Arc::new(Mutex::new(Seen::default()));
    let record = seen.clone();
    backend.intercept_writes(move |request, origin| {
        let mut seen = record.lock().unwrap();
        seen.requests += 1;
        match fault {
            Fault::DroppedBeforeCommit => return Reply::hang_up(),
            Fault::Ignored => return Reply::envelope(200, Value::Null, "成功"),
            Fault::Refused => return Reply::envelope(400, Value::Null, "不允许"),
            Fault::Delayed => thread::sleep(Duration::from_millis(10)),
            Fault::TokenRevoked if seen.requests == 1 => {
                let mut reset = request.clone();
                (reset.method, reset.target) = ("POST".into(), "/api/v1/admin/reset-password".into());
                let same = json!({ "username": ADMIN_USER, "phone": ADMIN_PHONE, "newPassword": ADMIN_PASSWORD });
                reset.body = same.to_string().into();
                origin(&reset);
            }
            _ => {}
        }
        let reply = origin(request);
        seen.commits += usize::from(reply.value()["code"] == 200);
        match fault {
            Fault::DroppedAfterCommit => Reply::hang_up(),
            Fault::ErrorAfterCommit => Reply::empty(502),
            _ => reply,
        }
    });
    seen
}
