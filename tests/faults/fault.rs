//! The faults: when the backend applies a write, what it answers, and what reads show afterwards.

use std::time::Duration;

use fastrand::Rng;

use crate::world::{Nature, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub commit: Commit,
    pub response: Response,
    pub reads: Reads,
    /// The right result for a write whose record can be read.
    pub status: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Commit {
    Now,
    /// The response waits for it.
    Slow(Duration),
    /// After the response.
    Late(Until),
    Never,
}

/// When a late write lands, or reads catch up. It never depends on the clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Until {
    /// After that many reads, and so within the second that the server waits.
    Reads(usize),
    /// After the call has ended: when the script says so, or just before the next write.
    Released,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Response {
    /// The backend's own.
    Real,
    /// A success with no data.
    Http200,
    Http202,
    Refusal,
    HangUp,
    /// A gateway's HTML page.
    Http502,
    /// In the envelope under HTTP 200, if the backend has one.
    Code500,
    Http401,
    CodeExpired,
    /// HTML under HTTP 200.
    SignInPage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reads {
    Fresh,
    Lag(Until),
    /// This and the two below last until the call ends.
    Http500,
    Html404,
    SignInPage,
}

pub const NONE: Fault = fault(Commit::Now, Response::Real, Reads::Fresh, "verified");
/// Long enough for a rival write to read the record and arrive, unless a lease holds it back.
pub const SLOW: Fault = fault(Commit::Slow(Duration::from_millis(200)), Response::Real, Reads::Fresh, "verified");

/// Each with its weight. Those of the second group cost the server a second of waiting, and so are rarer.
pub const FAULTS: &[(usize, Fault)] = &[
    (500, NONE),
    (15, SLOW),
    (40, fault(Commit::Never, Response::Refusal, Reads::Fresh, "failed")),
    (30, fault(Commit::Now, Response::HangUp, Reads::Fresh, "verified")),
    (30, fault(Commit::Now, Response::Http502, Reads::Fresh, "verified")),
    (30, fault(Commit::Now, Response::Code500, Reads::Fresh, "verified")),
    (25, fault(Commit::Now, Response::Http401, Reads::Fresh, "verified")),
    (25, fault(Commit::Now, Response::CodeExpired, Reads::Fresh, "verified")),
    (20, fault(Commit::Late(Until::Reads(1)), Response::Http200, Reads::Fresh, "verified")),
    (20, fault(Commit::Late(Until::Reads(2)), Response::Http202, Reads::Fresh, "verified")),
    (20, fault(Commit::Late(Until::Reads(1)), Response::Code500, Reads::Fresh, "verified")),
    (20, fault(Commit::Now, Response::Real, Reads::Lag(Until::Reads(1)), "verified")),
    (20, fault(Commit::Now, Response::Real, Reads::Lag(Until::Reads(2)), "verified")),
    // The second group.
    (12, fault(Commit::Never, Response::Http401, Reads::Fresh, "verified")),
    (12, fault(Commit::Never, Response::CodeExpired, Reads::Fresh, "verified")),
    (15, fault(Commit::Never, Response::Http200, Reads::Fresh, "mismatch")),
    (15, fault(Commit::Never, Response::HangUp, Reads::Fresh, "unknown")),
    (10, fault(Commit::Never, Response::Code500, Reads::Fresh, "unknown")),
    (30, fault(Commit::Never, Response::Http502, Reads::Html404, "unknown")),
    (15, fault(Commit::Never, Response::SignInPage, Reads::SignInPage, "unknown")),
    (15, fault(Commit::Late(Until::Released), Response::Http200, Reads::Fresh, "mismatch")),
    (15, fault(Commit::Late(Until::Released), Response::Http202, Reads::Fresh, "unverified")),
    (12, fault(Commit::Late(Until::Released), Response::HangUp, Reads::Fresh, "unknown")),
    (12, fault(Commit::Late(Until::Released), Response::Code500, Reads::Fresh, "unknown")),
    (15, fault(Commit::Now, Response::Real, Reads::Lag(Until::Released), "mismatch")),
    (10, fault(Commit::Now, Response::Real, Reads::Http500, "unverified")),
    (15, fault(Commit::Now, Response::Code500, Reads::Http500, "unknown")),
];

const fn fault(commit: Commit, response: Response, reads: Reads, status: &'static str) -> Fault {
    Fault { commit, response, reads, status }
}

impl Fault {
    pub fn pick(random: &mut Rng, write: &Write, can_lag: bool) -> Self {
        let fitting = FAULTS.iter().filter(|(_, fault)| match fault.reads {
            Reads::Lag(_) => can_lag && write.nature == Nature::Change,
            _ => write.nature == Nature::Change || !fault.ends_by_reading(),
        });
        let tickets = Vec::from_iter(fitting.flat_map(|(weight, fault)| std::iter::repeat_n(fault, *weight)));
        *random.choice(tickets).unwrap()
    }

    /// Whether a server that goes on reading gets to see the write.
    pub fn ends_by_reading(self) -> bool {
        matches!(self.commit, Commit::Late(Until::Reads(_))) || matches!(self.reads, Reads::Lag(Until::Reads(_)))
    }

    pub fn expires_token(self) -> bool {
        matches!(self.response, Response::Http401 | Response::CodeExpired)
    }

    pub fn name(self) -> String {
        format!("commit {:?}, response {:?}, reads {:?}", self.commit, self.response, self.reads)
    }
}
