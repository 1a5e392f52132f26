//! The bundled spec on the sandbox.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Backend, Server};
use crate::world::{Nature, Record, Stage, Style, World, Write};

pub fn stage() -> Stage {
    let backend = Backend::sandbox();
    Stage { server: Server::loan(&backend), backend, world: Arc::new(Loan) }
}

struct Loan;

impl World for Loan {
    fn style(&self) -> Style {
        Style::Envelope
    }

    /// There are few of each kind, so that later writes meet the doubt that earlier ones left.
    fn pick_record(&self, random: &mut Rng) -> Record {
        match random.usize(..5) {
            0 => Record { kind: "products", id: random.u64(1..=5) },
            1 => Record { kind: "settings", id: 0 },
            2 => Record { kind: "applications", id: random.u64(1..=5) },
            3 => Record { kind: "users", id: random.u64(10007..=10011) },
            _ => Record { kind: "new applications", id: 0 },
        }
    }

    fn write(&self, record: Record, random: &mut Rng, serial: u64) -> Write {
        let yuan = 100_000 + serial;
        match record.kind {
            "products" => {
                let arguments = json!({ "id": record.id, "maxAmount": 6_000_000 + serial });
                Write::reversible(record, "update_product", "maxAmount", arguments)
            }
            "settings" => {
                let arguments = json!({ "riskThreshold": serial as f64 / 1024.0 });
                Write::reversible(record, "update_settings", "riskThreshold", arguments)
            }
            "applications" => {
                let text = format!("材料 {serial}");
                let arguments = json!({ "id": application(record), "action": "待补件", "supplementText": text });
                Write::irreversible(record, "submit_approval", "supplementText", arguments)
            }
            "users" => {
                let card = "11010519491231002X";
                let arguments =
                    json!({ "userId": record.id, "realName": "陈明", "idCard": card, "monthlyIncome": yuan });
                let write = Write::irreversible(record, "submit_user_data_input", "monthlyIncome", arguments);
                Write { is_partly_unchecked: true, ..write }
            }
            _ => {
                let user = random.u64(10007..=10030);
                let arguments = json!({ "userId": user, "productId": 1, "amount": yuan, "loanTerm": 12 });
                let write = Write::irreversible(record, "submit_loan_application", "amount", arguments);
                Write { nature: Nature::Creation, ..write }
            }
        }
    }

    fn read(&self, record: Record) -> (&'static str, Value) {
        match record.kind {
            "products" => ("get_product", json!({ "id": record.id })),
            "applications" => ("list_applications", json!({ "keyword": application(record) })),
            "users" => ("get_user", json!({ "id": record.id })),
            _ => ("get_settings", json!({})),
        }
    }
}

fn application(record: Record) -> String {
    format!("APL-20231025{:03}", record.id)
}
