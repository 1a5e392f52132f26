//! The limits on how much callers may do at once, and on how often each may try to write.

use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Call;
use super::approval::Channel;
use crate::ledger::store::attempts::{Attempts, Claim};
use crate::value::outcome::{Outcome, Status};

pub struct Throttle {
    max_in_flight: usize,
    permits: Arc<Semaphore>,
    /// The local user's attempts count for this process alone. Those of every other caller are in the store.
    local_attempts: Mutex<Attempts>,
}

impl Throttle {
    pub fn new(max_in_flight: usize) -> Self {
        Self { max_in_flight, permits: Arc::new(Semaphore::new(max_in_flight)), local_attempts: Mutex::default() }
    }

    pub fn permit(&self) -> Result<OwnedSemaphorePermit, Outcome> {
        self.permits.clone().try_acquire_owned().map_err(|_| {
            let limit = self.max_in_flight;
            Outcome::throttled(format!("The limit of {limit} calls in flight (--max-in-flight) is reached."), 1)
        })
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
