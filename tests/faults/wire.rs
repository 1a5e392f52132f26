//! Stands between the server and the backend: plays each call's fault, and notes what was applied.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use crate::fault::{self, Commit, Reads, Response, Until};
use crate::journal::Journal;
use crate::judge;
use crate::report::Breach;
use crate::support::backend::Handler;
use crate::support::{Backend, Reply, Request};
use crate::world::{Record, Style, World};

pub struct Wire {
    pub journal: Journal,
    world: Arc<dyn World>,
    /// The record that the script is working on. Reads go into its history.
    pub record: Option<Record>,
    hidden: Option<Hidden>,
    reads: Reads,
    /// The `Authorization` that is refused until the next login.
    expired_token: Option<String>,
}

/// A write that reads do not show yet.
struct Hidden {
    call: usize,
    /// `None` if it has been applied, and reads lag.
    held: Option<Request>,
    until: Until,
}

impl Wire {
    pub fn install(backend: &Backend, world: Arc<dyn World>, journal: Journal) -> Arc<Mutex<Self>> {
        let wire = Self { journal, world, record: None, hidden: None, reads: Reads::Fresh, expired_token: None };
        let wire = Arc::new(Mutex::new(wire));
        let shared = wire.clone();
        backend.intercept(move |request, origin| pass(&shared, request, origin));
        wire
    }

    /// Whether the next read would miss a write.
    pub fn hides_a_write(&self) -> bool {
        self.hidden.as_ref().is_some_and(|hidden| hidden.until != Until::Reads(0))
    }

    /// The hidden write shows from the next request on.
    pub fn release(&mut self) {
        if let Some(hidden) = &mut self.hidden {
            hidden.until = Until::Reads(0);
        }
    }

    pub fn end_outage(&mut self) {
        self.reads = Reads::Fresh;
        self.expired_token = None;
    }

    fn reveal(&mut self, origin: &Handler) {
        match self.hidden.take() {
            Some(Hidden { call, held: Some(request), .. }) => drop(self.commit(call, &request, origin)),
            Some(Hidden { call, .. }) => {
                self.world.set_lagging(false);
                self.journal.note(call, "reads catch up");
            }
            None => {}
        }
    }

    fn read(&mut self, request: &Request, origin: &Handler) -> Reply {
        let (reply, remark) = match self.reads {
            _ if self.bears_expired_token(request) => (self.world.style().failure(401, "Sign in"), ": 401"),
            Reads::Http500 => (Reply::empty(500), ": 500"),
            Reads::Html404 => (page(404, "404 Not Found"), ": a gateway's 404"),
            Reads::SignInPage => (page(200, "Sign in"), ": a sign-in page"),
            _ if self.hides_a_write() => (origin(request), ": without the last write"),
            _ => (origin(request), ""),
        };
        if let Some(Hidden { until: Until::Reads(left), .. }) = &mut self.hidden {
            *left -= 1;
        }
        if let Some(record) = self.record {
            self.journal.note_on(record, format!("   {}{remark}", request.line()));
        }
        reply
    }

    fn bears_expired_token(&self, request: &Request) -> bool {
        self.expired_token.is_some() && self.expired_token.as_deref() == request.header("authorization")
    }

    /// Gives the call that made the request.
    fn receive(&mut self, request: &Request) -> Option<usize> {
        let calls = self.journal.calls.iter().enumerate();
        let candidates = calls.filter(|(_, call)| call.status.is_none() && call.write.is_carried_by(request));
        // A merge also carries the mark of a rival that got there first.
        let Some((index, _)) = candidates.min_by_key(|(_, call)| call.requests) else {
            let detail = format!("no open call accounts for {} {}", request.line(), request.text());
            self.journal.breach_without_call(Breach::Unapproved, detail);
            return None;
        };
        self.journal.note(index, format!("sends {} {}", request.line(), request.text()));
        let hidden = self.hidden.as_ref().map(|hidden| hidden.call);
        judge::request(&mut self.journal, index, hidden);

        let call = &mut self.journal.calls[index];
        call.requests += 1;
        if call.requests == 1 {
            call.first_request = Some(Instant::now());
            self.journal.sent.push(index);
        }
        // With two writes unsettled at once, no read could tell which of them it shows.
        if call.is_disturbed {
            call.fault = fault::NONE;
        }
        Some(index)
    }

    fn write(&mut self, index: usize, request: &Request, origin: &Handler) -> Reply {
        // Writes land in the order in which they were sent.
        self.reveal(origin);
        if self.bears_expired_token(request) {
            return self.world.style().failure(401, "Sign in");
        }
        let call = &self.journal.calls[index];
        let fault = if call.requests == 1 { call.fault } else { fault::NONE };
        self.reads = fault.reads;
        if fault.expires_token() {
            self.expired_token = request.header("authorization").map(String::from);
        }
        if let Reads::Lag(until) = fault.reads {
            self.world.set_lagging(true);
            self.hidden = Some(Hidden { call: index, held: None, until });
        }
        let real = match fault.commit {
            Commit::Now | Commit::Slow(_) => Some(self.commit(index, request, origin)),
            Commit::Late(until) => {
                self.hidden = Some(Hidden { call: index, held: Some(request.clone()), until });
                None
            }
            Commit::Never => None,
        };
        respond(fault.response, real, self.world.style())
    }

    fn commit(&mut self, index: usize, request: &Request, origin: &Handler) -> Reply {
        let harm = self.world.harm(&self.journal.calls[index].write, request);
        let reply = origin(request);
        if self.world.style().is_success(&reply) {
            self.journal.calls[index].commits += 1;
            self.journal.note(index, "APPLIED");
            judge::commit(&mut self.journal, index, harm);
        } else {
            self.journal.note(index, format!("the backend refuses: {}", reply.value()));
        }
        reply
    }
}

fn pass(shared: &Mutex<Wire>, request: &Request, origin: &Handler) -> Reply {
    let mut wire = shared.lock().unwrap();
    if !wire.hides_a_write() {
        wire.reveal(origin);
    }
    if request.is_login() {
        wire.expired_token = None;
        return origin(request);
    }
    if !request.is_write() {
        return wire.read(request, origin);
    }
    let Some(index) = wire.receive(request) else { return origin(request) };
    if let Commit::Slow(delay) = wire.journal.calls[index].fault.commit {
        drop(wire);
        std::thread::sleep(delay);
        wire = shared.lock().unwrap();
    }
    wire.write(index, request, origin)
}

fn respond(response: Response, real: Option<Reply>, style: Style) -> Reply {
    match response {
        Response::Real => real.expect("only a write that is applied at once has a reply of its own"),
        Response::Http200 => style.success(Value::Null),
        Response::Http202 => Reply { status: Some(202), ..style.success(Value::Null) },
        Response::Refusal => style.failure(400, "Not allowed"),
        Response::HangUp => Reply::hang_up(),
        Response::Http502 => page(502, "502 Bad Gateway"),
        Response::Code500 => style.failure(500, "Internal error"),
        Response::Http401 => style.failure(401, "Sign in"),
        Response::CodeExpired => style.failure(Style::EXPIRED, "The session has expired"),
        Response::SignInPage => page(200, "Sign in"),
    }
}

fn page(status: u16, title: &str) -> Reply {
    let html = format!("<!DOCTYPE html><html><head><title>{title}</title></head><body>{title}</body></html>");
    Reply::bytes(status, "text/html", html)
}
