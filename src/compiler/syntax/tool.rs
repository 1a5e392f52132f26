//! One entry of `tools`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Approval, Effect, Encoding, Envelope, Example, Expression, Failure, Field, Location, Lookup, Merge, Rule, Watch,
    is_default,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Tool {
    /// A short name for people.
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    /// What the model is told. The rules and the effect are added to it.
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub toolset: Option<String>,
    /// The method and path, such as `GET /products/{id}`.
    pub http: String,
    /// Leaves the backend's `prefix` off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub root: bool,
    /// A second method and path, tried if the backend lacks the first.
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: Option<String>,
    /// What a call does, and so whether a person is asked first.
    pub effect: Effect,
    /// How the body is written.
    #[serde(default, skip_serializing_if = "is_default")]
    pub encoding: Encoding,
    /// Replaces the media type that `encoding` implies.
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub params: IndexMap<String, Field>,
    /// Replaces the backend's.
    #[serde(skip_serializing_if = "is_default")]
    pub envelope: Option<OwnOrNone<Envelope>>,
    /// Replaces the backend's.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<OwnOrNone<Failure>>,
    /// The form of the reply's data.
    #[serde(skip_serializing_if = "is_default")]
    pub returns: Option<Field>,
    /// The fields of the reply's data that the caller gets, as dotted paths. An empty list drops the data.
    #[serde(skip_serializing_if = "is_default")]
    pub show: Option<Vec<String>>,
    /// How long one request of this tool may take, such as `2m`. It replaces `--timeout`.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<String>,
    /// The dotted path of the rows in the reply, or `.` if the reply is the list.
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub paging: Option<Paging>,
    /// The read that shows the target of a write, before and after.
    #[serde(skip_serializing_if = "is_default")]
    pub state: Option<State>,
    /// Sends the state's `ETag` as `If-Match`, so that no other program's change is overwritten.
    #[serde(default, skip_serializing_if = "is_default")]
    pub if_match: bool,
    /// The header in which the backend takes a key, by which it makes a repeated request only once.
    #[serde(skip_serializing_if = "is_default")]
    pub idempotency_key: Option<String>,
    /// Further reads, which expressions see under these names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lookups: IndexMap<String, Lookup>,
    /// Names for values that expressions share. Each sees the look-ups, and the names before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub r#let: IndexMap<String, Expression>,
    /// Fills in what the caller leaves out from the state.
    #[serde(skip_serializing_if = "is_default")]
    pub merge: Option<Merge>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    /// Who must approve each call.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<Approval>,
    /// The line that a person is shown. `{expression}` is replaced by its value.
    #[serde(skip_serializing_if = "is_default")]
    pub summary: Option<Summary>,
    /// What the state must be after the write.
    #[serde(skip_serializing_if = "is_default")]
    pub expect: Option<Expect>,
    /// For a write that starts a job: reads the state until the job has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub wait: Option<Wait>,
    /// Fields of the state, as dotted paths, that may change with this write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub volatile: Vec<String>,
    /// Which changes that nobody asked for are a mismatch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub watch: Watch,
    #[serde(skip_serializing_if = "is_default")]
    pub undo: Option<Undo>,
    /// Why the write cannot be read back.
    #[serde(skip_serializing_if = "is_default")]
    pub unverifiable: Option<String>,
    /// Settings that this write gives a new value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rotates: IndexMap<String, Rotation>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum OwnOrNone<T> {
    /// `false` means none.
    Switch(bool),
    Own(T),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Next {
    Data(String),
    Header { header: String },
    Url { url: Location },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Paging {
    /// The parameter that holds the page's number.
    #[serde(skip_serializing_if = "is_default")]
    pub page: Option<String>,
    /// The number of the first page. 1 if left out.
    #[serde(skip_serializing_if = "is_default")]
    pub first: Option<u64>,
    /// The parameter that holds the number of rows to skip.
    #[serde(skip_serializing_if = "is_default")]
    pub offset: Option<String>,
    /// The parameter that holds the cursor.
    #[serde(skip_serializing_if = "is_default")]
    pub cursor: Option<String>,
    /// Where the reply holds the next cursor or the next `url`, or `link` for the `Link` header.
    #[serde(skip_serializing_if = "is_default")]
    pub next: Option<Next>,
    /// The parameter that holds the page's size.
    #[serde(skip_serializing_if = "is_default")]
    pub size: Option<String>,
    /// Where the reply holds the number of all rows.
    #[serde(skip_serializing_if = "is_default")]
    pub total: Option<Location>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct State {
    pub tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: IndexMap<String, Expression>,
    /// Picks exactly one `row`, on any page.
    #[serde(skip_serializing_if = "is_default")]
    pub find: Option<Expression>,
    /// The dotted path of the record in the reply, if the reply is not the record itself.
    #[serde(skip_serializing_if = "is_default")]
    pub at: Option<String>,
    /// A condition under which the record, as `row`, counts as not existing.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted: Option<Expression>,
    /// Arguments that differ for the read-back, as after a rename.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: IndexMap<String, Expression>,
    /// Allows a target that is not there yet.
    #[serde(skip_serializing_if = "is_default")]
    pub absent: Option<Absent>,
    /// How long the backend may lag, such as `3s`. One second if left out.
    #[serde(skip_serializing_if = "is_default")]
    pub settle: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Holds of `after` once the job is done.
    pub until: Expression,
    /// Holds of `after` once the job has failed.
    #[serde(skip_serializing_if = "is_default")]
    pub failed: Option<Expression>,
    /// How long a call waits before it answers `pending`. 45 seconds if left out.
    #[serde(skip_serializing_if = "is_default")]
    pub r#for: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Absent {
    Ok,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Summary {
    Text(String),
    /// The first case whose `when` holds is used. The last case has no `when`.
    Cases(Vec<SummaryCase>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SummaryCase {
    #[serde(skip_serializing_if = "is_default")]
    pub when: Option<Expression>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Expect {
    Word(ExpectWord),
    /// From a dotted path in the state to its value. `same: true` or `alike: true` adds the other body arguments.
    Fields(IndexMap<String, Expected>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExpectWord {
    Same,
    Alike,
    Gone,
    Replied,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Expected {
    Value(Expression),
    Check {
        check: Expression,
    },
    /// A list whose order does not count.
    Set {
        #[serde(rename = "sameSet")]
        same_set: Expression,
    },
    /// A value that the backend may store in its own spelling.
    Alike {
        alike: Expression,
    },
    /// `[]` needs no quotes. A list with items does, since they are expressions.
    EmptyList([bool; 0]),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Undo {
    Word(UndoWord),
    Call {
        tool: String,
        #[serde(default, skip_serializing_if = "is_default")]
        args: IndexMap<String, Expression>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UndoWord {
    Restore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Rotation {
    Always(String),
    Sometimes {
        value: Expression,
        #[serde(skip_serializing_if = "is_default")]
        when: Option<Expression>,
    },
}
