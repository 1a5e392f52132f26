//! Collects every breach, and counts the cases that were met, so that one run tells all that is wrong.

use std::collections::BTreeMap;

use crate::fault::FAULTS;

const EXAMPLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    /// Sent before its yes, or after a no.
    Unapproved,
    /// By one call, or by a second one whose question did not warn of the first.
    AppliedTwice,
    /// A second request, other than after an expired token with the record seen unchanged.
    SentAgain,
    /// Sent while an earlier write might still land, with no yes past a warning of that.
    UnwarnedInDoubt,
    FalseVerified,
    FalseVerifiedInAudit,
    /// `failed`, but it took effect.
    FalseFailed,
    MismatchInSpelling,
    MaskWrittenBack,
    /// A merge put back a field that another write had changed.
    LostUpdate,
    PastRuleOnLaterPage,
    /// Any other status than the evidence calls for.
    WrongStatus,
    NeedlessQuestion,
    AuditDiffers,
    /// A case that the test is meant to cover did not come up.
    NeverMet,
    WorkerStopped,
}

#[derive(Default)]
pub struct Report {
    /// Calls that reached the backend.
    pub writes: usize,
    met: BTreeMap<String, usize>,
    breaches: BTreeMap<Breach, Vec<String>>,
}

impl Report {
    pub const ASKED_AGAIN: &str = "a yes was asked for again, with the warning";
    pub const SETTLED_LATER: &str = "a later read turned an audit row verified";
    pub const RACE: &str = "two processes raced for one record";

    pub fn meet(&mut self, case: impl Into<String>) {
        *self.met.entry(case.into()).or_default() += 1;
    }

    pub fn breach(&mut self, breach: Breach, example: String) {
        self.breaches.entry(breach).or_default().push(example);
    }

    pub fn absorb(&mut self, other: Self) {
        self.writes += other.writes;
        for (case, count) in other.met {
            *self.met.entry(case).or_default() += count;
        }
        for (breach, examples) in other.breaches {
            self.breaches.entry(breach).or_default().extend(examples);
        }
    }

    /// A fault counts as met only when it led to its right status.
    pub fn demand_coverage(&mut self, writes: usize) {
        let statuses = ["verified", "unverified", "mismatch", "unknown", "failed", "invalid", "declined"];
        let mut cases = Vec::from_iter(FAULTS.iter().map(|(_, fault)| fault.name()));
        cases.extend(statuses.map(|status| format!("status {status}")));
        cases.extend(["masked", "on_hold", "already_paid"].map(|rule| format!("rule {rule}")));
        cases.extend([Self::ASKED_AGAIN, Self::SETTLED_LATER, Self::RACE].map(String::from));
        for case in cases {
            if !self.met.contains_key(&case) {
                self.breach(Breach::NeverMet, case);
            }
        }
        if self.writes < writes {
            self.breach(Breach::NeverMet, format!("{writes} writes: only {} reached a backend", self.writes));
        }
    }

    pub fn is_clean(&self) -> bool {
        self.breaches.is_empty()
    }

    pub fn coverage(&self) -> String {
        let mut text = format!("{:6}  writes reached a backend\n", self.writes);
        for (case, count) in &self.met {
            text += &format!("{count:6}  {case}\n");
        }
        text
    }

    /// The counts come last, where a terminal still shows them.
    pub fn breaches(&self) -> String {
        let mut text = String::new();
        for (breach, examples) in &self.breaches {
            text += &format!("\n==== {breach:?}\n");
            // Spread out, so that they come from different workers.
            let step = if *breach == Breach::NeverMet { 1 } else { examples.len().div_ceil(EXAMPLES) };
            for example in examples.iter().step_by(step) {
                text += &format!("  {example}\n");
            }
        }
        text += &format!("\nBreaches in {} writes. FAULT_SEED=N runs one seed alone.\n", self.writes);
        for (breach, examples) in &self.breaches {
            text += &format!("{:6}  {breach:?}\n", examples.len());
        }
        text
    }
}
