//! The ledger's data and routes. It enforces no rule: whatever it is sent, it applies.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::tz::offset;
use serde_json::{Value, json};

use crate::support::Request;
use crate::world::Record;

pub const ACCOUNTS: u64 = 4;
pub const PLANS: u64 = 2;
/// The `extra` of each connection, and what reads show in its place.
pub const MASKED: [(&str, &str); 4] = [
    ("correct horse", "***"),
    ("battery staple", "<redacted>"),
    ("13812345678", "138****5678"),
    (r#"{"user":"app","password":"hunter22"}"#, r#"{"user":"app","password":"***"}"#),
];
const PAGE_SIZE: usize = 2;

#[derive(Clone, Default)]
pub struct Books {
    /// By kind and id, with values as they were sent.
    records: HashMap<String, Value>,
    /// The one invoice that is on hold.
    pub hold: Option<u64>,
    invoices: u64,
    entries: u64,
}

impl Books {
    pub fn new() -> Self {
        let mut books = Self::default();
        for id in 1..=ACCOUNTS {
            books.insert("accounts", id, json!({ "owner": "Ada", "city": "Turin", "limit": 100 }));
        }
        for id in 1..=PLANS {
            let plan = json!({
                "note": "new", "rate": 1, "active": false, "contract": 1, "terms": "{}",
                "startsAt": "2020-01-01T00:00:00Z",
            });
            books.insert("plans", id, plan);
        }
        for (id, (extra, _)) in (1..).zip(MASKED) {
            books.insert("connections", id, json!({ "host": "db", "label": "new", "extra": extra }));
        }
        books
    }

    pub fn open_invoice(&mut self, is_on_hold: bool) -> Record {
        self.invoices += 1;
        self.hold = is_on_hold.then_some(self.invoices);
        self.insert("invoices", self.invoices, json!({ "status": "open", "paid": 0 }));
        Record { kind: "invoices", id: self.invoices }
    }

    pub fn stored(&self, record: Record) -> Option<&Value> {
        self.records.get(&record.to_string())
    }

    /// `None` if there is no such record.
    pub fn read(&self, request: &Request) -> Option<Value> {
        let rows = match route(request) {
            (kind, Some(id)) => return self.shown(kind, id),
            ("accounts", None) => Vec::from_iter((1..=ACCOUNTS).filter_map(|id| self.shown("accounts", id))),
            // In both lists, the row that matters comes after a full page of others.
            ("invoices", None) => {
                let keyword = request.query("keyword")?;
                let other = |row| json!({ "id": format!("{keyword}-{row}"), "status": "open", "paid": 0 });
                (0..PAGE_SIZE).map(other).chain(self.shown("invoices", keyword.parse().ok()?)).collect()
            }
            ("holds", None) => {
                let others = (0..PAGE_SIZE).map(|row| format!("old-{row}"));
                others.chain(self.hold.map(|id| id.to_string())).map(|id| json!({ "invoiceId": id })).collect()
            }
            _ => return None,
        };
        let page: usize = request.query("page").map_or(1, |page| page.parse().unwrap());
        Some(json!({ "list": rows.chunks(PAGE_SIZE).nth(page - 1).unwrap_or_default(), "total": rows.len() }))
    }

    /// The reply's data, or `None` if there is no such record.
    pub fn write(&mut self, request: &Request) -> Option<Value> {
        let (kind, id) = route(request);
        let key = format!("{kind}/{}", id.unwrap_or_default());
        match (request.method.as_str(), kind) {
            ("POST", "notices") => {}
            ("POST", "entries") => {
                self.entries += 1;
                self.insert(kind, self.entries, request.json());
                return Some(json!({ "id": self.entries.to_string() }));
            }
            ("POST", "invoices") => {
                let invoice = self.records.get_mut(&key)?;
                invoice["status"] = json!("paid");
                invoice["paid"] = json!(invoice["paid"].as_u64()? + request.json()["amount"].as_u64()?);
            }
            ("PUT", _) => self.insert(kind, id?, request.json()),
            ("PATCH", _) => self.records.get_mut(&key)?.as_object_mut()?.extend(request.json().as_object()?.clone()),
            ("DELETE", _) => drop(self.records.remove(&key)),
            _ => return None,
        }
        Some(Value::Null)
    }

    fn insert(&mut self, kind: &str, id: u64, mut record: Value) {
        record["id"] = json!(id.to_string());
        self.records.insert(format!("{kind}/{id}"), record);
    }

    fn shown(&self, kind: &str, id: u64) -> Option<Value> {
        let mut record = self.records.get(&format!("{kind}/{id}"))?.clone();
        match kind {
            "connections" => record["extra"] = json!(mask_of(id)),
            "plans" => respell(&mut record),
            _ => {}
        }
        Some(record)
    }
}

pub fn mask_of(connection: u64) -> &'static str {
    MASKED[connection as usize - 1].1
}

/// The kind of record and its id. "1" and "01" are one id.
fn route(request: &Request) -> (&str, Option<u64>) {
    let mut segments = request.path().split('/').skip(1);
    (segments.next().unwrap(), segments.next().and_then(|id| id.parse().ok()))
}

fn respell(plan: &mut Value) {
    let terms: Value = serde_json::from_str(plan["terms"].as_str().unwrap()).unwrap();
    let start: Timestamp = plan["startsAt"].as_str().unwrap().parse().unwrap();
    plan["rate"] = json!(format!("{:.2}", plan["rate"].as_f64().unwrap()));
    plan["active"] = json!(u8::from(plan["active"].as_bool().unwrap()));
    plan["contract"] = json!(plan["contract"].as_i64().unwrap().to_string());
    plan["terms"] = json!(serde_json::to_string_pretty(&terms).unwrap());
    plan["startsAt"] = json!(start.display_with_offset(offset(8)).to_string());
}
