//! The rows of the audit log. The `search` module finds them.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::database::{Row, Statement, sql};
use super::requests::BY_THE_CALL;
use super::{Actor, Approver, Result, Store, Ties, now};
use crate::value::json;
use crate::value::mask::Masker;

pub const EVENTS: [&str; 7] = ["write", "set", "refusal", "request", "approval", "grant", "prune"];

/// The most of its arguments that is kept of a call that was not sent.
const BRIEF_BYTES: usize = 64 * 1024;

/// What [`Record::of`] reads.
pub(super) const COLUMNS: &str = "id, time, event, tool, status, arguments, caller, caller_id, client, process, backend, approval, detail, set_id, step, undoes";

/// How the store identifies a call.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The tool's name, or the toolset's name for a grant.
    pub tool: String,
    /// JSON text, masked.
    pub arguments: String,
    /// Equal for any two calls with the same backend, tool and arguments.
    pub digest: String,
}

pub struct Entry<'a> {
    pub event: &'static str,
    pub status: &'a str,
    pub actor: &'a Actor,
    pub subject: &'a Subject,
    pub approver: Option<&'a Approver>,
    /// JSON text, or empty.
    pub detail: &'a str,
}

#[derive(Serialize)]
pub struct Record {
    pub id: i64,
    #[serde(serialize_with = "as_time")]
    pub time: i64,
    pub event: String,
    pub tool: String,
    pub status: String,
    #[serde(serialize_with = "as_json")]
    pub arguments: String,
    pub caller: String,
    #[serde(rename = "callerId", skip_serializing_if = "String::is_empty")]
    pub caller_id: String,
    pub client: String,
    pub process: String,
    pub backend: String,
    #[serde(serialize_with = "as_json")]
    pub approval: String,
    #[serde(serialize_with = "as_json")]
    pub detail: String,
    #[serde(flatten)]
    pub ties: Ties,
}

impl Store {
    /// Logs a refusal. Nothing depends on this row, so the commit does not wait for the disk.
    pub async fn note(&self, entry: &Entry<'_>) -> Result<()> {
        self.run(entry.insertion()).await.map(drop)
    }
}

impl Subject {
    /// Masks the arguments again: some personal data is only recognised as such once the target has been read.
    pub fn masked(&self, personal: &Masker) -> Self {
        Self { arguments: personal.json(self.arguments.clone()), ..self.clone() }
    }

    /// The arguments, with only the size of each long one. A call that sends nothing must not be able to fill the store.
    pub(super) fn brief_arguments(&self) -> Cow<'_, str> {
        if self.arguments.len() <= BRIEF_BYTES {
            return self.arguments.as_str().into();
        }
        let (mut members, mut room) = (Vec::new(), BRIEF_BYTES);
        json::each_member(&self.arguments, |name, value| {
            let size = format!(r#""… ({} bytes)""#, value.len());
            let member = format!("{}:{}", json::to_text(name), if value.len() > room / 4 { &size } else { value });
            if let Some(left) = room.checked_sub(member.len()) {
                room = left;
                members.push(member);
            }
        });
        format!("{{{}}}", members.join(",")).into()
    }
}

impl Entry<'_> {
    pub(super) fn insertion(&self) -> Statement {
        let Self { event, status, actor, subject, approver, detail } = *self;
        let statement = sql(
            "INSERT INTO audit (time, event, status, target, detail, approval, tool, arguments, digest, caller, client,
                                process, backend, caller_id, set_id, step, undoes)
             VALUES ($1, $2, $3, '', $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
        );
        let approval = approver.map(json::to_text).unwrap_or_default();
        let (Subject { tool, digest, .. }, Actor { caller, client, process, backend, .. }) = (subject, actor);
        let arguments = &if matches!(event, "write" | "set") {
            subject.arguments.as_str().into()
        } else {
            subject.brief_arguments()
        };
        let texts = [event, status, detail, &approval, tool, arguments, digest, caller, client, process, backend];
        let Ties { set, step, undoes } = actor.ties;
        statement.bind(now()).bind_all(texts).bind(&actor.caller_id).bind_all([set, step, undoes])
    }
}

impl Record {
    /// The person or the policy that decided. `None` if the call itself, or the passing of time, made the row.
    pub fn approver(&self) -> Option<Approver> {
        let approver: Approver = serde_json::from_str(&self.approval).ok()?;
        (approver.via != BY_THE_CALL && approver.via != "silence").then_some(approver)
    }

    pub fn owner(&self) -> &str {
        super::owner(&self.caller, &self.caller_id)
    }

    pub(super) fn of(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            time: row.take()?,
            event: row.take()?,
            tool: row.take()?,
            status: row.take()?,
            arguments: row.take()?,
            caller: row.take()?,
            caller_id: row.take()?,
            client: row.take()?,
            process: row.take()?,
            backend: row.take()?,
            approval: row.take()?,
            detail: row.take()?,
            ties: Ties { set: row.take()?, step: row.take()?, undoes: row.take()? },
        })
    }
}

/// RFC 3339, in UTC.
pub fn format_time(time: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time).unwrap_or_default())
}

fn as_time<S: Serializer>(time: &i64, out: S) -> std::result::Result<S::Ok, S::Error> {
    out.serialize_str(&format_time(*time))
}

fn as_json<S: Serializer>(text: &str, out: S) -> std::result::Result<S::Ok, S::Error> {
    serde_json::from_str::<&RawValue>(text).ok().serialize(out)
}
