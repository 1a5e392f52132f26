//! The backend of `specs/orders.yaml`, and ways to make any backend lag or act late.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::fixtures::with;
use crate::support::backend::Handler;
use crate::support::{Backend, Client, Era, Reply, Request, Server, build};

const PAGE: usize = 50;
const LINKED_PAGE: usize = 2;

pub struct Orders {
    pub backend: Backend,
    pub server: Server,
    pub client: Client,
    records: Arc<Mutex<Records>>,
}

/// By collection and number. The one account and the one desk answer to any name.
type Records = BTreeMap<(String, u64), Value>;

impl Orders {
    /// Order 1 is a mug for 5, with `fields` on top.
    pub fn with_one(fields: Value) -> Self {
        Self::of([with(json!({ "id": 1, "name": "mug", "price": 5 }), fields)])
    }

    pub fn named(names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::of(names.into_iter().zip(1..).map(|(name, id)| json!({ "id": id, "name": name.to_string(), "price": 5 })))
    }

    fn of(orders: impl IntoIterator<Item = Value>) -> Self {
        let mut records =
            Records::from_iter(orders.into_iter().zip(1..).map(|(order, n)| (("orders".into(), n), order)));
        records.insert(("customers".into(), 1), json!({ "id": 1, "name": "Ann" }));
        records.insert(("accounts".into(), 0), json!({ "number": "A-7", "email": "ann@example.com", "payouts": 0 }));
        records.insert(("desks".into(), 0), json!({ "label": "by the window", "moves": 0 }));
        let records = Arc::new(Mutex::new(records));
        let shared = records.clone();
        let backend = Backend::mock(move |request| answer(request, &mut shared.lock().unwrap()));
        let server = Server::new(build(include_str!("specs/orders.yaml"))).env("ORDERS_URL", backend.url());
        Self { client: server.connect(Era::Modern), backend, server, records }
    }

    /// Order 1, as the backend holds it.
    pub fn first(&self) -> Value {
        self.records.lock().unwrap().get(&("orders".into(), 1)).cloned().unwrap_or_default()
    }

    /// As another program would.
    pub fn change_first(&self, fields: Value) {
        let changed = with(self.first(), fields);
        self.records.lock().unwrap().insert(("orders".into(), 1), changed);
    }

    /// From now on, reads of order 1 show `fields` in place of what it holds.
    pub fn show(&self, fields: Value) {
        self.backend.intercept(move |request, origin| match request.line().as_str() {
            "GET /orders/1" => Reply::json(200, with(origin(request).value(), fields.clone())),
            _ => origin(request),
        });
    }

    pub fn edit(&mut self, fields: Value) -> Value {
        self.client.call("edit_order", with(json!({ "id": "1" }), fields))
    }
}

fn answer(request: &Request, records: &mut Records) -> Reply {
    let number = |name| request.query(name).map(|text| text.parse::<usize>().unwrap());
    let orders = Vec::from_iter(records.iter().filter(|((kind, _), _)| kind == "orders").map(|(_, order)| order));
    let steps = Vec::from_iter(request.path().split('/').skip(1));
    let key = (steps[0].to_owned(), steps.get(1).and_then(|id| id.parse().ok()).unwrap_or(0));
    match (request.method.as_str(), &steps[..]) {
        ("GET", ["orders"]) => {
            let rows = Vec::from_iter(orders.iter().skip((number("page").unwrap_or(1) - 1) * PAGE).take(PAGE));
            return Reply::json(200, json!({ "rows": rows, "total": orders.len() }));
        }
        ("GET", ["linked"]) => {
            let start = number("after").unwrap_or(0);
            let reply = Reply::json(200, json!(Vec::from_iter(orders.iter().skip(start).take(LINKED_PAGE))));
            let next = format!("</linked?after={}>; REL=\"next\"", start + LINKED_PAGE);
            return if start + LINKED_PAGE < orders.len() { reply.header("link", next) } else { reply };
        }
        ("GET", ["framed"]) => {
            return Reply::json(200, json!({ "rows": [orders[0]] })).header("link", "</framed?after=1>; rel=next");
        }
        (_, ["shipments"]) => return Reply::empty(204),
        ("PUT", _) => _ = records.insert(key.clone(), with(request.json(), json!({ "id": key.1 }))),
        _ => {}
    }
    let Some(record) = records.get_mut(&key) else { return Reply::json(404, json!({ "message": "no such record" })) };
    match (request.method.as_str(), steps.get(2)) {
        ("GET", _) => return Reply::json(200, record.clone()),
        ("PATCH", _) => *record = with(record.clone(), request.json()),
        ("DELETE", _) => _ = records.remove(&key),
        (_, Some(action)) => {
            let count = &mut record[if *action == "refund" { "refunds" } else { action }];
            *count = (count.as_u64().unwrap_or(0) + 1).into();
        }
        _ => {}
    }
    Reply::empty(204)
}

/// A write that the backend has answered and not yet made.
pub struct Late(Arc<Mutex<Stage>>);

enum Stage {
    Awaited,
    Held(Request, Option<usize>),
    Made,
}

impl Late {
    /// The next write gets `reply`. It is made once `reads` reads have not shown it, or else after [`Self::land`].
    pub fn new(backend: &Backend, reply: Reply, reads: Option<usize>) -> Self {
        let stage = Arc::new(Mutex::new(Stage::Awaited));
        let shared = stage.clone();
        backend.intercept(move |request, origin: &Handler| {
            let mut stage = shared.lock().unwrap();
            match &mut *stage {
                Stage::Awaited if request.is_write() => {
                    *stage = Stage::Held(request.clone(), reads);
                    return reply.clone();
                }
                Stage::Held(write, Some(0)) => {
                    origin(write);
                    *stage = Stage::Made;
                }
                Stage::Held(_, Some(reads)) if !request.is_login() => *reads -= 1,
                _ => {}
            }
            origin(request)
        });
        Self(stage)
    }

    /// It is made just before the next request.
    pub fn land(&self) {
        let Stage::Held(_, reads) = &mut *self.0.lock().unwrap() else { panic!("no write is held") };
        *reads = Some(0);
    }
}
