//! Thousands of writes through faulty backends, judged by what each backend applied and by what the person was shown.
//!
//! Each worker has a seed, a backend, a store and two server processes, one for each era of MCP. A failure names the
//! seed, and `FAULT_SEED=7 cargo test --test faults` runs that worker alone.

#[path = "../support/mod.rs"]
pub mod support;

mod fault;
mod journal;
mod judge;
mod ledger;
mod loan;
mod report;
mod script;
mod wire;
mod world;

use std::thread;

use report::{Breach, Report};
use script::Script;
use world::Style;

/// They mostly sleep, since the server waits a second for each write that does not show.
const WORKERS: u64 = 40;
const WRITES: usize = 5000;

#[test]
fn no_write_is_doubled_unapproved_or_misreported() {
    let only_seed = std::env::var("FAULT_SEED").ok().map(|seed| seed.parse().expect("FAULT_SEED is a number"));
    let seeds = only_seed.map_or(0..WORKERS, |seed| seed..seed + 1);
    let enveloped = ledger::build(Style::Envelope);
    let bare = ledger::build(Style::Bare);
    let work = |seed: u64| {
        let stage = match seed % 4 {
            0 => loan::stage(),
            1 => ledger::stage(Style::Bare, &bare),
            _ => ledger::stage(Style::Envelope, &enveloped),
        };
        Script::new(seed, stage).run(WRITES.div_ceil(WORKERS as usize))
    };

    let mut report = Report::default();
    thread::scope(|scope| {
        let workers = Vec::from_iter(seeds.map(|seed| (seed, scope.spawn(move || work(seed)))));
        for (seed, worker) in workers {
            match worker.join() {
                Ok(found) => report.absorb(found),
                Err(_) => report.breach(Breach::WorkerStopped, format!("seed {seed}: its panic is printed above")),
            }
        }
    });
    if only_seed.is_none() {
        report.demand_coverage(WRITES);
    }

    println!("{}", report.coverage());
    assert!(report.is_clean(), "{}", report.breaches());
}
