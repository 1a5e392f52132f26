//! Reads a write's target after the write, for as long as the backend may lag.

use std::time::Duration;

use tokio::time::Instant;

use super::compare::{self, Asked, Comparison, Found};
use super::replied;
use crate::call::facts::{Facts, Gap};
use crate::contract::Expect;
use crate::contract::expression::Source;
use crate::value::known::Reading;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub type ReadBack = Result<(Reading, Comparison), Gap>;

/// The pauses between reads of a backend that lags.
pub struct Polls {
    deadline: Instant,
    pause: Duration,
}

impl Polls {
    pub fn new(patience: Duration) -> Self {
        Self { deadline: Instant::now() + patience, pause: FIRST_PAUSE }
    }

    /// Waits before the next read. Returns false if the previous read, started at `began`, was already past the
    /// deadline.
    pub async fn wait(&mut self, began: Instant) -> bool {
        if began >= self.deadline {
            return false;
        }
        tokio::time::sleep_until(self.deadline.min(Instant::now() + self.pause)).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        true
    }
}

/// Reads until the state is as asked or `patience` runs out. There is no wait if the first read shows the write.
pub async fn until_settled(asked: &Asked<'_>, accepted: bool, patience: Duration, facts: &mut Facts<'_>) -> ReadBack {
    let mut polls = Polls::new(patience);
    loop {
        let began = Instant::now();
        let read_back = once(asked, accepted, facts).await;
        // A failed read may have been slow, so judge it by when it ended, and do not repeat it past the deadline.
        let last_chance = match &read_back {
            Ok((_, comparison)) if matches!(comparison.found, Found::Unchanged | Found::OtherwiseChanged) => began,
            Err(gap) if gap.may_pass() => Instant::now(),
            _ => return read_back,
        };
        if !polls.wait(last_chance).await {
            return read_back;
        }
    }
}

pub async fn once(asked: &Asked<'_>, accepted: bool, facts: &mut Facts<'_>) -> ReadBack {
    let state = asked.state;
    let mut addresses = vec![facts.entries(state.read.args).await?];
    if let Some(entries) = state.after {
        // Try the new address first only if the write was accepted. After a failed rename it may belong to another
        // record.
        match facts.entries(entries).await {
            Ok(address) => addresses.insert(if accepted { 0 } else { 1 }, address),
            // The new address may be in a reply that never came.
            Err(Gap::Unevaluable(_)) if !accepted => {}
            Err(gap) => return Err(gap),
        }
        addresses.dedup();
    }
    let mut found = Err(Gap::Missing);
    for address in addresses {
        found = match found {
            Err(Gap::Missing | Gap::Moved(_)) => facts.fetch(state.read, address).await,
            Err(unsure @ Gap::SeemsMissing(_)) => facts.fetch(state.read, address).await.map_err(|_| unsure),
            other => other,
        };
    }
    let after = found.or_else(|gap| if matches!(gap, Gap::Missing) { Ok(Reading::default()) } else { Err(gap) })?;
    facts.scope.set(Source::After, after.known.clone());
    let comparison = match state.expect {
        Expect::Replied => replied::compare(asked, facts.scope.get(Source::Reply), &after.known),
        _ => compare::compare(asked, &after.known, facts).await?,
    };
    Ok((after, comparison))
}
