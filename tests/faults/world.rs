//! What the test needs to know of a backend and its spec.

use std::fmt;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::report::Breach;
use crate::support::{Backend, Reply, Request, Server};

pub struct Stage {
    pub backend: Backend,
    pub server: Server,
    pub world: Arc<dyn World>,
}

pub trait World: Send + Sync {
    fn style(&self) -> Style;

    fn pick_record(&self, random: &mut Rng) -> Record;

    /// `serial` makes the write differ from every other, and so from the state that it meets and from any undo.
    fn write(&self, record: Record, random: &mut Rng, serial: u64) -> Write;

    /// A call of a read tool: one that shows the record, if any does.
    fn read(&self, record: Record) -> (&'static str, Value);

    /// A rule that should refuse this write, going by what the backend holds now.
    fn forbids(&self, _write: &Write) -> Option<&'static str> {
        None
    }

    /// The damage that applying this request now would do.
    fn harm(&self, _write: &Write, _request: &Request) -> Option<Breach> {
        None
    }

    fn can_lag(&self) -> bool {
        false
    }

    /// While this is on, reads show the data as it was when it was turned on.
    fn set_lagging(&self, _lagging: bool) {}
}

/// One thing that can be in doubt. All creations by one tool are one record, as are all calls of an unverifiable one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub kind: &'static str,
    pub id: u64,
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.kind, self.id)
    }
}

#[derive(Clone, Debug)]
pub struct Write {
    pub record: Record,
    pub tool: &'static str,
    pub arguments: Value,
    /// The argument whose value no other write has. It tells which call a request belongs to.
    pub mark: &'static str,
    pub nature: Nature,
    pub needs_yes: bool,
    /// The backend shows one of the values in another spelling.
    pub is_respelt: bool,
    /// One of its arguments is not read back, so nothing shows that a repeat of it was made.
    pub is_partly_unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    /// Its record can be read before and after.
    Change,
    /// It can be read back only by the id in its reply.
    Creation,
    Unverifiable,
}

impl Write {
    pub fn reversible(record: Record, tool: &'static str, mark: &'static str, arguments: Value) -> Self {
        Self {
            record,
            tool,
            arguments,
            mark,
            nature: Nature::Change,
            needs_yes: false,
            is_respelt: false,
            is_partly_unchecked: false,
        }
    }

    pub fn irreversible(record: Record, tool: &'static str, mark: &'static str, arguments: Value) -> Self {
        Self { needs_yes: true, ..Self::reversible(record, tool, mark, arguments) }
    }

    pub fn is_carried_by(&self, request: &Request) -> bool {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let found = request.query(self.mark).map_or_else(|| body[self.mark].clone(), Value::from);
        match &self.arguments[self.mark] {
            Value::Number(wanted) => found.as_f64() == wanted.as_f64(),
            wanted => found == *wanted,
        }
    }
}

/// How a backend says whether a request succeeded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// `{code, data, message}`, mostly under HTTP 200.
    Envelope,
    /// By the HTTP status alone.
    Bare,
}

impl Style {
    pub const EXPIRED: u16 = 4001;

    pub fn success(self, data: Value) -> Reply {
        match self {
            Self::Envelope => Reply::envelope(200, data, "Done"),
            Self::Bare if data.is_null() => Reply::json(200, json!({})),
            Self::Bare => Reply::json(200, data),
        }
    }

    pub fn failure(self, code: u16, message: &str) -> Reply {
        match (self, code) {
            (Self::Envelope, 401 | 404) => Reply { status: Some(code), ..Reply::envelope(code, Value::Null, message) },
            (Self::Envelope, _) => Reply::envelope(code, Value::Null, message),
            (Self::Bare, Self::EXPIRED) => self.failure(401, message),
            (Self::Bare, _) => Reply::json(code, json!({ "message": message })),
        }
    }

    pub fn is_success(self, reply: &Reply) -> bool {
        reply.status == Some(200) && (self == Self::Bare || reply.value()["code"] == 200)
    }
}
