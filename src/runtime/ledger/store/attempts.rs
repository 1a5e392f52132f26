//! Each caller's attempts to write in the last minute. All replicas count in the same row.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::database::{Row, sql};
use super::{Error, Result, Store, now};
use crate::value::json::to_text;

const MINUTE_MS: i64 = 60_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Attempts {
    calls: Window,
    /// Repeats that bring a person's answer. They are counted apart, so that a write which needs approval counts once.
    answers: Window,
}

/// What a call asks of its caller's attempts.
#[derive(Clone, Copy)]
pub struct Claim {
    pub brings_answer: bool,
    /// It is refused if more attempts than this are within the last minute.
    pub at_most: usize,
    /// A refusal names the wait until no more than this many are.
    pub wait_for: usize,
    pub adds: usize,
}

/// For a claim that was refused, the milliseconds to wait.
pub type Verdict = std::result::Result<(), i64>;

/// The claims that wait for their caller's row.
#[derive(Default)]
pub(super) struct Claims(Mutex<HashMap<String, Vec<Waiting>>>);

type Waiting = (Claim, oneshot::Sender<Result<Verdict>>);

impl Attempts {
    pub fn judge(&mut self, claim: Claim) -> Verdict {
        let (window, now) = (if claim.brings_answer { &mut self.answers } else { &mut self.calls }, now());
        if window.wait_until_at_most(claim.at_most, now).is_some() {
            return Err(window.wait_until_at_most(claim.wait_for, now).unwrap_or_default());
        }
        if claim.adds > 0 {
            window.add(claim.adds, now);
        }
        Ok(())
    }
}

/// The time of the last attempt in each second, and the number of attempts in it, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct Window(Vec<(i64, usize)>);

impl Window {
    fn add(&mut self, count: usize, now: i64) {
        self.0.retain(|(time, _)| now - time < MINUTE_MS);
        match self.0.last_mut() {
            Some((time, sum)) if *time / 1000 >= now / 1000 => (*time, *sum) = (now.max(*time), *sum + count),
            _ => self.0.push((now, count)),
        }
    }

    /// The milliseconds until at most `kept` attempts are within the last minute. `None` if that is so now.
    fn wait_until_at_most(&self, kept: usize, now: i64) -> Option<i64> {
        let mut newer = 0;
        let (time, _) = self.0.iter().rfind(|(_, count)| {
            newer += count;
            newer > kept
        })?;
        Some(time + MINUTE_MS - now).filter(|wait| *wait > 0)
    }
}

impl Store {
    /// The claims of one caller that come at the same time go to the database together.
    pub async fn claim_attempts(&self, holder: &str, claim: Claim) -> Result<Verdict> {
        let (reply, mut verdict) = oneshot::channel();
        self.claims.0.lock().unwrap().entry(holder.into()).or_default().push((claim, reply));
        let turn = self.turns.of(holder);
        let answered = tokio::select! {
            biased;
            answered = &mut verdict => answered,
            _turn = turn.lock() => {
                let waiting = self.claims.0.lock().unwrap().remove(holder).unwrap_or_default();
                let (claims, replies): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
                let verdicts = self.judge_claims(holder, &claims).await;
                for (place, reply) in replies.into_iter().enumerate() {
                    let _ = reply.send(verdicts.as_ref().map(|all| all[place]).map_err(Error::clone));
                }
                verdict.await
            }
        };
        answered.map_err(|_| Error::new("the attempt was not counted"))?
    }

    /// It starts over if another process has got in between.
    async fn judge_claims(&self, holder: &str, claims: &[Claim]) -> Result<Vec<Verdict>> {
        loop {
            let stored = self.run(sql("SELECT counts FROM attempts WHERE holder = $1").bind(holder)).await?;
            let old = stored.all(Row::take)?.pop().unwrap_or_else(|| to_text(&Attempts::default()));
            let mut attempts: Attempts = serde_json::from_str(&old)?;
            let verdicts = claims.iter().map(|claim| attempts.judge(*claim)).collect();
            let new = to_text(&attempts);
            let upsert = sql("INSERT INTO attempts (holder, counts) VALUES ($1, $2)
                 ON CONFLICT (holder) DO UPDATE SET counts = $2 WHERE attempts.counts = $3");
            if new == old || self.run(upsert.bind_all([holder, &new, &old])).await?.changed == 1 {
                return Ok(verdicts);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempt_counts_for_a_minute_from_the_last_one_in_its_second() {
        let mut window = Window::default();
        for (count, time) in [(1, 1_000), (2, 1_900), (1, 30_000)] {
            window.add(count, time);
        }
        let waits = [0, 1, 3, 4].map(|kept| window.wait_until_at_most(kept, 31_000));
        assert_eq!(waits, [Some(59_000), Some(30_900), Some(30_900), None]);
        assert_eq!([0, 1].map(|kept| window.wait_until_at_most(kept, 61_900)), [Some(28_100), None]);
        window.add(1, 61_900);
        assert_eq!(window.0, [(30_000, 1), (61_900, 1)]);
    }
}
