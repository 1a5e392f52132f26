//! Running servers and consoles, and the ways to talk to them.

mod console;
mod mcp;
mod process;
mod programs;
mod web;

use std::collections::HashSet;
use std::sync::mpsc;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub use self::console::Console;
pub use self::mcp::{Mcp, answered, outcome};
pub use self::process::Process;
pub use self::programs::{Nginx, Postgres, free_port, succeed};
pub use self::web::{Response, Web};
use crate::support::{Backend, Reply, Server};

pub struct Service {
    pub process: Process,
    /// `http://127.0.0.1:PORT`
    pub url: String,
}

impl Service {
    /// With four keys: `alice` and `bob` are plain, `carol` and `dave` may confirm.
    pub fn start(server: &Server, flags: &[&str]) -> Self {
        let key = |name, may_confirm| json!({ "name": name, "secret": secret(name), "mayConfirm": may_confirm });
        let keys = json!([key("alice", false), key("bob", false), key("carol", true), key("dave", true)]);
        Self::with_keys(server, keys, flags)
    }

    pub fn with_keys(server: &Server, keys: Value, flags: &[&str]) -> Self {
        std::fs::write(server.home().join("keys.json"), json!({ "keys": keys }).to_string()).unwrap();
        Self::run(server, &[&["--keys-file", "keys.json"], flags].concat())
    }

    pub fn run(server: &Server, flags: &[&str]) -> Self {
        Self::at("127.0.0.1:0", server, flags)
    }

    pub fn at(address: &str, server: &Server, flags: &[&str]) -> Self {
        let mut process = Process::start(server, &[&["serve", "--http", address], flags].concat());
        let line: Value = serde_json::from_str(&process.line_with("listening")).unwrap();
        Self { url: line["url"].as_str().unwrap().into(), process }
    }

    pub fn anonymous(&self) -> Web {
        Web::new(&self.url)
    }

    pub fn key(&self, name: &str) -> Web {
        self.anonymous().key(name)
    }

    pub fn metrics(&self) -> String {
        self.key("alice").get("/metrics").expect(200).text
    }
}

pub fn secret(name: &str) -> String {
    format!("{name}-0123456789abcdef")
}

/// Arguments of `submit_risk_action`, which always needs a yes.
pub fn freeze(user: u32) -> Value {
    json!({ "id": user, "action": "冻结账户" })
}

/// Arguments of `set_product_status`, which needs none.
pub fn launch() -> Value {
    json!({ "id": 3, "status": "上线" })
}

/// Arguments of `request_toolset`.
pub fn wish(toolset: &str) -> Value {
    json!({ "name": toolset, "reason": "The user asked", "callPreview": "A first look" })
}

/// Makes the backend keep the requests that `is_held` picks, until what this gives is dropped.
pub fn hold(backend: &Backend, is_held: fn(&crate::support::Request) -> bool) -> impl Sized + use<> {
    let (release, released) = mpsc::channel::<()>();
    let released = Arc::new(Mutex::new(released));
    backend.intercept(move |request, origin| {
        if is_held(request) {
            let _ = released.lock().unwrap().recv();
        }
        origin(request)
    });
    release
}

/// A server in English, for `shop.yaml`, and its backend.
pub fn shop() -> (Backend, Server) {
    let backend = Backend::mock(|request| {
        let order =
            json!({ "customer": "Example Books Ltd", "total": 1480, "status": "shipped", "placed": "2026-11-03" });
        let mut order = order.as_object().unwrap().clone();
        order.shift_insert(0, "id".into(), request.path().split('/').nth(2).into());
        Reply::json(200, order.into())
    });
    let server = Server::new(crate::support::build(include_str!("../shop.yaml"))).env("SHOP_URL", backend.url());
    (backend, server)
}

/// A loan backend that has a product for every id, which can be launched.
pub fn products() -> Backend {
    let launched = Mutex::new(HashSet::new());
    Backend::mock(move |request| {
        let id: u64 = request.path().split('/').find_map(|part| part.parse().ok()).unwrap_or_default();
        let mut launched = launched.lock().unwrap();
        if request.is_write() {
            launched.insert(id);
        }
        let product =
            json!({ "id": id, "name": "学费贷", "status": if launched.contains(&id) { "上线" } else { "下线" } });
        Reply::envelope(200, if request.is_login() { json!({ "token": "products-token" }) } else { product }, "ok")
    })
}

pub fn at_once<T: Send>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (job, start) = (&job, &std::sync::Barrier::new(count));
    std::thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                job(number)
            })
        };
        (0..count).map(spawn).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
