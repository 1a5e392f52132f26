//! A mock backend with what the sandbox lacks: masks, short pages, other spellings, and a replica that can lag.

mod books;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::books::{ACCOUNTS, Books, MASKED, PLANS, mask_of};
use crate::report::Breach;
use crate::support::{self, Backend, Reply, Request, Server};
use crate::world::{Nature, Record, Stage, Style, World, Write};

pub fn build(style: Style) -> PathBuf {
    let lines = include_str!("spec.yaml").lines();
    let kept = lines.filter(|line| style == Style::Envelope || !line.ends_with("# envelope only"));
    support::build(&Vec::from_iter(kept).join("\n"))
}

pub fn stage(style: Style, binary: &Path) -> Stage {
    let world =
        Arc::new(Ledger { style, books: Mutex::new(Books::new()), replica: Mutex::default(), logins: 0.into() });
    let ledger = world.clone();
    let backend = Backend::mock(move |request| ledger.answer(request));
    let server = Server::new(binary).env("LEDGER_URL", backend.url()).env("LEDGER_PASSWORD", "password-of-the-clerk");
    Stage { backend, server, world }
}

struct Ledger {
    style: Style,
    books: Mutex<Books>,
    /// What reads show while they lag.
    replica: Mutex<Option<Books>>,
    logins: AtomicU64,
}

impl Ledger {
    fn answer(&self, request: &Request) -> Reply {
        let mut books = self.books.lock().unwrap();
        let data = if request.is_login() {
            Some(json!({ "token": format!("ledger-token-{:04}", self.logins.fetch_add(1, Ordering::Relaxed)) }))
        } else if request.is_write() {
            books.write(request)
        } else {
            self.replica.lock().unwrap().as_ref().unwrap_or(&books).read(request)
        };
        data.map_or_else(|| self.style.failure(404, "No such record"), |data| self.style.success(data))
    }
}

impl World for Ledger {
    fn style(&self) -> Style {
        self.style
    }

    /// Every kind counts its ids from 1, so doubt that leaks to another kind's record of the same id will show.
    fn pick_record(&self, random: &mut Rng) -> Record {
        match random.usize(..20) {
            0..6 => Record { kind: "accounts", id: random.u64(1..=ACCOUNTS) },
            6..13 => self.books.lock().unwrap().open_invoice(random.usize(..6) == 0),
            13..16 => Record { kind: "plans", id: random.u64(1..=PLANS) },
            16..18 => Record { kind: "connections", id: random.u64(1..=MASKED.len() as u64) },
            18 => Record { kind: "entries", id: 0 },
            _ => Record { kind: "notices", id: 0 },
        }
    }

    fn write(&self, record: Record, random: &mut Rng, serial: u64) -> Write {
        let id = record.id.to_string();
        // Only for the tools that read by id. In a list, the backend's own spelling must be given.
        let any_id = if random.bool() { id.clone() } else { format!("0{id}") };
        let (text, number) = (format!("text {serial}"), 1000 + serial);
        let reversible = |tool, mark, arguments| Write::reversible(record, tool, mark, arguments);
        let irreversible = |tool, mark, arguments| Write::irreversible(record, tool, mark, arguments);
        match (record.kind, random.usize(..6)) {
            ("accounts", 0..2) => reversible("update_account", "owner", json!({ "id": any_id, "owner": text })),
            ("accounts", 2..4) => reversible("update_account", "city", json!({ "id": any_id, "city": text })),
            ("accounts", _) => reversible("set_limit", "limit", json!({ "id": id, "limit": number })),
            ("invoices", 0..3) => irreversible("pay_invoice", "amount", json!({ "id": any_id, "amount": number })),
            ("invoices", 3..5) => irreversible("settle_invoice", "amount", json!({ "id": id, "amount": number })),
            ("invoices", _) => irreversible("delete_invoice", "reason", json!({ "id": any_id, "reason": text })),
            ("connections", 0..3) => reversible("update_connection", "host", json!({ "id": id, "host": text })),
            ("connections", _) => reversible("label_connection", "label", json!({ "id": id, "label": text })),
            ("plans", _) => {
                let (field, value) = plan_value(random, serial);
                let arguments = json!({ "id": id, "note": text, field: value });
                Write { is_respelt: true, ..reversible("update_plan", "note", arguments) }
            }
            ("entries", _) => {
                Write { nature: Nature::Creation, ..irreversible("create_entry", "memo", json!({ "memo": text })) }
            }
            _ => Write { nature: Nature::Unverifiable, ..irreversible("send_notice", "text", json!({ "text": text })) },
        }
    }

    fn read(&self, record: Record) -> (&'static str, Value) {
        let tool = match record.kind {
            "accounts" => "get_account",
            "invoices" => "get_invoice",
            "plans" => "get_plan",
            "connections" => "get_connection",
            _ => return ("list_holds", json!({})),
        };
        (tool, json!({ "id": record.id.to_string() }))
    }

    fn forbids(&self, write: &Write) -> Option<&'static str> {
        let books = self.books.lock().unwrap();
        match (write.tool, books.stored(write.record)) {
            ("update_connection", _) => Some("masked"),
            ("pay_invoice" | "settle_invoice" | "delete_invoice", None) => Some("target_missing"),
            ("pay_invoice", _) if books.hold == Some(write.record.id) => Some("on_hold"),
            ("pay_invoice" | "settle_invoice", Some(invoice)) if invoice["status"] == "paid" => Some("already_paid"),
            _ => None,
        }
    }

    fn harm(&self, write: &Write, request: &Request) -> Option<Breach> {
        match self.forbids(write) {
            Some("on_hold") => return Some(Breach::PastRuleOnLaterPage),
            Some("already_paid") => return Some(Breach::AppliedTwice),
            Some("masked") if request.json()["extra"] == mask_of(write.record.id) => {
                return Some(Breach::MaskWrittenBack);
            }
            _ if request.method != "PUT" => return None,
            _ => {}
        }
        let (books, body) = (self.books.lock().unwrap(), request.json());
        let stored = books.stored(write.record)?.as_object()?;
        let mut unasked = stored.iter().filter(|(field, _)| write.arguments.get(field).is_none());
        unasked.any(|(field, value)| body[field] != *value).then_some(Breach::LostUpdate)
    }

    fn can_lag(&self) -> bool {
        true
    }

    fn set_lagging(&self, lagging: bool) {
        let books = self.books.lock().unwrap();
        *self.replica.lock().unwrap() = lagging.then(|| books.clone());
    }
}

fn plan_value(random: &mut Rng, serial: u64) -> (&'static str, Value) {
    match random.usize(..5) {
        0 => ("rate", json!(4 + serial)),
        1 => ("active", json!(random.bool())),
        // In quotes, as a client must give an integer that a double cannot hold. The server sends it as a number.
        2 => ("contract", json!((1_917_043_659_912_705_296 + serial).to_string())),
        3 => ("terms", json!(json!({ "days": serial, "tags": ["a", "b"] }).to_string())),
        _ => ("startsAt", json!(Timestamp::from_second(1_800_000_000 + serial as i64 * 3600).unwrap().to_string())),
    }
}
