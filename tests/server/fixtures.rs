//! The servers, backends and calls that several test files use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use crate::support::backend::RUNTIME;
use crate::support::{Backend, Client, Era, PATIENCE, Reply, Request, Server, build};

pub const SHOP_TOKEN: &str = "shop-token-8f3a";
pub const SHOP_KEY: &str = "shop-key-51c9";

/// The sandbox, and a client of the loan server.
pub fn loan(era: Era) -> (Backend, Server, Client) {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let client = server.connect(era);
    (backend, server, client)
}

/// The loan server, for tests that are not about approval.
pub fn unasking(backend: &Backend) -> Server {
    Server::loan(backend).env("TOOLSPEC_CONFIRM", "client")
}

pub fn watch(user: u64) -> Value {
    json!({ "id": user, "action": "标记重点观察" })
}

pub fn disbursal() -> Value {
    json!({ "id": "APL-20231026002", "action": "已放款", "approvedAmount": 200000, "loanTerm": 24 })
}

pub fn car_loan() -> Value {
    json!({
        "name": "车贷", "annualRate": 3.99, "minAmount": 50000, "maxAmount": 500000,
        "minTerm": 12, "maxTerm": 60, "repaymentMethod": "等额本息",
    })
}

/// `base` with the keys of `changes` on top.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// The ids in a result's `violations` or `warnings`.
pub fn rules(entries: &Value) -> Vec<&str> {
    entries.as_array().into_iter().flatten().map(|entry| entry["rule"].as_str().unwrap()).collect()
}

/// For numbers that `json!` would round or reformat.
pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn shop_server(backend: &Backend) -> Server {
    Server::new(build(include_str!("specs/shop.yaml")))
        .env("SHOP_URL", backend.url())
        .env("SHOP_TOKEN", SHOP_TOKEN)
        .env("SHOP_KEY", SHOP_KEY)
        .env("SHOP_REGION", "north")
        .env("TOOLSPEC_CONFIRM", "client")
}

/// A client of `specs/shop.yaml`, on a backend that accepts everything.
pub fn shop() -> (Backend, Client) {
    let backend = Backend::always(Reply::json(200, json!({ "name": "mug" })));
    let client = shop_server(&backend).connect(Era::Modern);
    (backend, client)
}

pub fn notes_server(backend: &Backend) -> Server {
    Server::new(build(include_str!("specs/notes.yaml"))).env("NOTES_URL", backend.url())
}

/// A client of `specs/notes.yaml`, on a backend that holds `note` under its name.
pub fn notes(note: Value) -> (Backend, Client) {
    let stored = Mutex::new(HashMap::from([(note["name"].as_str().unwrap().to_owned(), note)]));
    let backend = Backend::mock(move |request| {
        let mut stored = stored.lock().unwrap();
        let name = request.path().strip_prefix("/notes/").unwrap_or("new");
        let (status, note) = match (request.method.as_str(), stored.get(name)) {
            ("PUT" | "POST", _) => (201, with(json!({ "name": name }), request.json())),
            (_, None) => return Reply::json(404, json!({ "message": "no such note" })),
            ("GET", Some(note)) => return Reply::json(200, note.clone()),
            ("PATCH", Some(note)) => (200, with(note.clone(), request.json())),
            (_, Some(_)) => (204, Value::Null),
        };
        stored.remove(name);
        let Some(name) = note["name"].as_str() else { return Reply::empty(status) };
        stored.insert(name.into(), note.clone());
        Reply::json(status, note)
    });
    let client = notes_server(&backend).connect(Era::Modern);
    (backend, client)
}

/// Runs a statement on the store, as another program would. Gives the number of rows that it returns.
pub fn sql(server: &Server, statement: &'static str) -> usize {
    RUNTIME.block_on(async {
        let mut connection = SqliteConnectOptions::new().filename(server.store()).connect().await.unwrap();
        let rows = sqlx::query(statement).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        rows.len()
    })
}

/// Holds one request at the backend, so that a test can act at a known step of a call.
pub struct Hold {
    reached: mpsc::Receiver<()>,
    _release: mpsc::Sender<()>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    BeforeCommit,
    AfterCommit,
}

impl Hold {
    /// Holds the first request that is `wanted`, until this is dropped.
    pub fn new(backend: &Backend, moment: Moment, wanted: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        let ((arrive, reached), (_release, released)) = (mpsc::channel(), mpsc::channel());
        let once = Arc::new(Mutex::new(Some((arrive, released))));
        backend.intercept(move |request, origin| {
            let Some((arrive, released)) = once.lock().unwrap().take_if(|_| wanted(request)) else {
                return origin(request);
            };
            let early = (moment == Moment::AfterCommit).then(|| origin(request));
            arrive.send(()).unwrap();
            released.recv().unwrap_err();
            early.unwrap_or_else(|| origin(request))
        });
        Self { reached, _release }
    }

    #[track_caller]
    pub fn wait(&self) {
        self.reached.recv_timeout(PATIENCE).expect("the request never came");
    }
}
