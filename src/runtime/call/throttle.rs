//! The limits on how much callers may do at once, and on how often each may try to write.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::approval::Channel;
use super::{Call, Caller};
use crate::ledger::store::attempts::{Attempts, Claim};
use crate::value::outcome::{Outcome, Status};

/// A caller gets no more calls in flight than this many times the places that are left. Alone it can fill three
/// quarters, the next caller three quarters of the rest, and so on.
const SHARE_OF_FREE: usize = 3;

pub struct Throttle {
    max_in_flight: usize,
    /// The holder of the local user, who has the process to themselves.
    local: String,
    flights: Arc<Mutex<Flights>>,
    /// The local user's attempts count for this process alone. Those of every other caller are in the store.
    local_attempts: Mutex<Attempts>,
}

#[derive(Default)]
struct Flights {
    total: usize,
    by_holder: HashMap<String, usize>,
}

/// One of the places of `--max-in-flight`.
pub struct Permit {
    flights: Arc<Mutex<Flights>>,
    caller: Arc<Caller>,
}

impl Throttle {
    pub fn new(max_in_flight: usize, local: &str) -> Self {
        Self { max_in_flight, local: local.into(), flights: Arc::default(), local_attempts: Mutex::default() }
    }

    pub fn permit(&self, caller: &Arc<Caller>) -> Result<Permit, Outcome> {
        let (mut flights, limit) = (self.flights.lock().unwrap(), self.max_in_flight);
        if !self.admits(&flights, caller) {
            let what = if flights.total < limit { "This caller's share of the limit" } else { "The limit" };
            return Err(Outcome::throttled(
                format!("{what} of {limit} calls in flight (--max-in-flight) is reached."),
                1,
            ));
        }
        flights.total += 1;
        *flights.by_holder.entry(caller.holder.clone()).or_default() += 1;
        Ok(Permit { flights: self.flights.clone(), caller: caller.clone() })
    }

    pub fn has_room_for(&self, caller: &Caller) -> bool {
        self.admits(&self.flights.lock().unwrap(), caller)
    }

    /// Whether any call is in flight.
    pub fn is_busy(&self) -> bool {
        self.flights.lock().unwrap().total > 0
    }

    fn admits(&self, flights: &Flights, caller: &Caller) -> bool {
        let own = flights.by_holder.get(&caller.holder).filter(|_| caller.holder != self.local);
        own.copied().unwrap_or_default() < SHARE_OF_FREE * (self.max_in_flight - flights.total)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let (mut flights, holder) = (self.flights.lock().unwrap(), &self.caller.holder);
        flights.total -= 1;
        match flights.by_holder.get_mut(holder) {
            Some(own @ 2..) => *own -= 1,
            _ => _ = flights.by_holder.remove(holder),
        }
    }
}

impl Call {
    /// Counts an attempt, sent or not: a model in a loop also floods the audit log and the person.
    pub(crate) async fn admit(&self) -> Result<(), Outcome> {
        let brings_answer = matches!(self.origin.channel.to_person(), Channel::RoundTrip { handle: Some(_), .. });
        self.claim(|limit| Claim { brings_answer, at_most: limit - 1, wait_for: limit - 1, adds: 1 }).await
    }

    /// Whether a change set fits. Its call has counted as the first of its steps.
    pub(super) async fn has_room_for_set(&self, steps: usize) -> Result<(), Outcome> {
        self.claim_for_set(steps, 0).await
    }

    /// Counts all steps at once, so that the limit cannot stop a set half way.
    pub(super) async fn admit_set(&self, steps: usize) -> Result<(), Outcome> {
        self.claim_for_set(steps, steps - 1).await
    }

    /// A write of a rollback counts, but is never refused.
    pub(super) async fn count_rollback(&self) {
        let _ = self.claim(|_| Claim { brings_answer: false, at_most: usize::MAX, wait_for: 0, adds: 1 }).await;
    }

    async fn claim_for_set(&self, steps: usize, adds: usize) -> Result<(), Outcome> {
        let limit = self.pipeline.config.max_writes_per_minute;
        if limit > 0 && steps > limit {
            let error =
                format!("{steps} steps are over the limit of {limit} writes a minute (--max-writes-per-minute).");
            let fix = format!("Nothing was sent. Apply at most {limit} at a time, or ask a person to raise the limit.");
            return Err(Outcome::error(Status::Declined, error, fix));
        }
        // A new call counts again, so the wait gives room for every step.
        self.claim(|limit| Claim { brings_answer: false, at_most: limit - (steps - 1), wait_for: limit - steps, adds })
            .await
    }

    /// `under` makes the claim from the limit, if there is one.
    async fn claim(&self, under: impl FnOnce(usize) -> Claim) -> Result<(), Outcome> {
        let (pipeline, limit) = (&self.pipeline, self.pipeline.config.max_writes_per_minute);
        let verdict = match limit {
            0 => Ok(()),
            _ if self.is_local() => pipeline.throttle.local_attempts.lock().unwrap().judge(under(limit)),
            _ => pipeline.store.claim_attempts(&self.caller.holder, under(limit)).await?,
        };
        verdict.map_err(|wait| {
            let error = format!("The limit of {limit} writes a minute (--max-writes-per-minute) is reached.");
            Outcome::throttled(error, (wait as u64).div_ceil(1000))
        })
    }
}
