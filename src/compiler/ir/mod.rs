//! A spec that has been checked: every name is resolved, every default spelt out and every expression typed.

mod expr;
mod types;

use std::time::Duration;

use indexmap::IndexSet;
use serde_json::Value;
pub use toolspec_model::ListRule;

pub use self::expr::*;
pub use self::types::*;
pub use crate::syntax::{Effect, Encoding, Language, Level, Merge, Policy, Watch};

/// Wire names that lead into a JSON value.
pub type FieldPath = Vec<String>;

pub struct Api {
    pub name: String,
    pub language: Language,
    pub instructions: Option<String>,
    pub change_sets: bool,
    pub backend: Backend,
    pub toolsets: Vec<Toolset>,
    pub types: Types,
    pub has_functions: bool,
    pub tools: Vec<Tool>,
}

impl Api {
    /// The declared type of what a read fetches, if that is an object.
    pub fn record_read_by(&self, read: &Read) -> Option<&Definition> {
        let object = |ty: &Type| if let Kind::Object(id) = ty.kind { Some(&self.types[id]) } else { None };
        let tool = &self.tools[read.tool];
        let mut ty = tool.returns.as_ref()?;
        for name in if read.find.is_some() { tool.rows.as_ref()? } else { &read.at } {
            ty = &object(ty)?.fields().find(|field| field.wire == *name)?.ty;
        }
        if read.find.is_some() {
            let Kind::Array(row) = &ty.kind else { return None };
            ty = row;
        }
        object(ty)
    }
}

pub struct Toolset {
    pub name: String,
    pub description: String,
    pub default: bool,
    pub policy: Policy,
}

#[derive(Default)]
pub struct Backend {
    pub base_url: Template,
    pub prefix: String,
    pub headers: Vec<(String, Template)>,
    pub query: Vec<(String, Template)>,
    pub basic: Option<Basic>,
    pub login: Option<Login>,
    pub exchange: Option<Exchange>,
    pub sign: Option<Sign>,
    pub envelope: Option<Envelope>,
    pub failure: Option<Failure>,
    pub not_found: Signal,
    pub not_found_in_any_body: bool,
    pub timezone: Option<String>,
    pub masked: Vec<String>,
    pub volatile: Vec<FieldPath>,
    /// The settings that expressions read, with their defaults.
    pub env: Vec<(String, Option<String>)>,
}

/// What takes the place of all the backend's credentials for a caller with a token.
pub struct Exchange {
    pub login: Login,
    /// How many of the backend's headers are its own. The rest come from `auth`.
    pub own_headers: usize,
    pub is_the_only_way: bool,
}

pub struct Sign {
    pub function: String,
    pub with: Vec<(String, Template)>,
}

pub struct Failure {
    pub when: Expr,
    pub message: Option<Entry>,
}

pub type Template = Vec<Piece>;

pub enum Piece {
    Text(String),
    Setting(Setting),
}

#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub default: Option<String>,
    pub secret: bool,
}

pub struct Basic {
    pub username: Template,
    pub password: Template,
    pub is_form_encoded: bool,
}

pub struct Login {
    pub method: String,
    pub address: Address,
    pub encoding: Encoding,
    pub body: Vec<(FieldPath, LoginValue)>,
    pub basic: Option<Basic>,
    pub enveloped: bool,
    pub token: Option<Location>,
    pub keeps_cookies: bool,
    pub csrf: Option<Csrf>,
    pub query: Option<String>,
    /// Where the reply holds it, and the setting that it replaces.
    pub refresh_token: Option<(Location, String)>,
    pub expires_in: Option<FieldPath>,
    pub header: String,
    pub prefix: String,
    pub refresh_after: Option<Duration>,
    pub expired: Signal,
}

impl Login {
    /// The headers that it sets on each request.
    pub fn headers(&self) -> impl Iterator<Item = &str> {
        let of_token = (self.token.is_some() && self.query.is_none()).then_some(self.header.as_str());
        of_token.into_iter().chain(self.keeps_cookies.then_some("Cookie")).chain(self.csrf.iter().map(|it| &*it.header))
    }
}

pub struct Csrf {
    pub header: String,
    pub source: CsrfSource,
    pub route: Option<Route>,
}

pub enum CsrfSource {
    Cookie(String),
    Reply(Location),
}

pub enum Address {
    Path { path: String, root: bool },
    Url(Template),
}

pub enum LoginValue {
    Text(Template),
    Json(String),
    CallersToken,
}

pub enum Location {
    Data(FieldPath),
    Header(String),
}

pub struct Envelope {
    pub code: FieldPath,
    pub success: Vec<String>,
    pub refused: Vec<String>,
    pub data: FieldPath,
    pub message: Option<FieldPath>,
}

#[derive(Default)]
pub struct Signal {
    pub statuses: Vec<u16>,
    pub codes: Vec<String>,
}

pub struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub toolset: String,
    pub effect: Effect,
    pub schema: Schema,
    pub route: Route,
    pub fallback: Option<Route>,
    pub encoding: Encoding,
    pub content_type: Option<String>,
    /// An object, whose fields are the parameters that a caller gives.
    pub arguments: TypeId,
    pub computed: Vec<(Field, Entry)>,
    pub rules: Vec<Rule>,
    pub lookups: Vec<(String, Read)>,
    pub histories: Vec<History>,
    /// `None` leaves it to the backend's.
    pub envelope: Option<Option<Envelope>>,
    /// Likewise.
    pub failure: Option<Option<Failure>>,
    pub returns: Option<Type>,
    /// Dotted paths of wire names.
    pub show: Option<Vec<String>>,
    pub timeout: Option<Duration>,
    pub rows: Option<FieldPath>,
    pub paging: Option<Paging>,
    pub write: Option<Write>,
    /// As the runtime reads them.
    pub examples: Vec<Value>,
    /// `None` for a read that no write depends on.
    pub record: Option<Record>,
}

impl Tool {
    pub fn state(&self) -> Option<&State> {
        if let Verification::ReadBack(state) = &self.write.as_ref()?.verification { Some(state) } else { None }
    }

    /// The fields of the state or of a look-up that the tool reads by name before it sends, or expects to change.
    pub fn fields_used(&self, variable: &Variable) -> IndexSet<&str> {
        let expectations = match self.state() {
            Some(State { expect: Expect::Fields(expectations), .. }) => &expectations[..],
            _ => &[],
        };
        let mut expressions: Vec<&Expr> = self.rules.iter().flat_map(Rule::expressions).collect();
        expressions.extend(self.computed.iter().map(|(_, entry)| &entry.expr));
        expressions.extend(
            self.lookups.iter().flat_map(|(_, read)| read.args.iter().map(|(_, entry)| &entry.expr).chain(&read.each)),
        );
        expressions.extend(self.write.iter().flat_map(|write| &write.summary));
        expressions.extend(expectations.iter().filter_map(|expectation| expectation.wanted.expr()));
        let mut fields: IndexSet<_> = expressions.into_iter().flat_map(|expr| expr.fields_of(variable)).collect();
        if *variable == Variable::Before {
            fields.extend(expectations.iter().filter_map(|expectation| expectation.field.first()).map(String::as_str));
        }
        fields
    }
}

pub struct Record {
    pub kind: String,
    pub is_named: bool,
    pub key: Option<FieldPath>,
    pub secret_fields: Vec<String>,
}

pub struct Schema {
    pub json: String,
    /// Whether the schema leaves out some detail to stay within its size limit.
    pub is_abridged: bool,
}

#[derive(Clone, Default)]
pub struct Route {
    pub method: String,
    /// The path, with `{name}` for each parameter.
    pub path: String,
    pub placeholders: Vec<String>,
    pub root: bool,
}

pub struct Paging {
    pub step: Step,
    pub size: Option<String>,
    pub total: Option<Location>,
}

pub enum Step {
    Page { param: String, first: u64 },
    Offset { param: String },
    Cursor { param: String, next: Location },
    Link,
    Url(Location),
}

pub struct Rule {
    pub id: String,
    pub level: Level,
    pub is_shared: bool,
    pub approval: Option<Approval>,
    pub when: Option<Condition>,
    pub test: Test,
    pub error: Expr,
    pub fix: Expr,
}

impl Rule {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let check = if let Test::Check(check) = &self.test { Some(check) } else { None };
        self.when.iter().chain(check).map(|condition| &condition.expr).chain([&self.error, &self.fix])
    }
}

pub enum Test {
    List(ListRule, Vec<String>),
    Check(Condition),
}

#[derive(Default)]
pub struct Read {
    /// A position in `Api::tools`.
    pub tool: usize,
    pub args: Entries,
    pub find: Option<Expr>,
    pub at: FieldPath,
    pub deleted: Option<Expr>,
    pub each: Option<Expr>,
    pub may_be_absent: bool,
}

impl Read {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().map(|(_, entry)| &entry.expr).chain(&self.find).chain(&self.deleted).chain(&self.each)
    }
}

pub struct History {
    pub name: String,
    pub tools: Vec<String>,
    pub within: Duration,
    pub by_caller: bool,
}

pub struct Write {
    pub verification: Verification,
    pub undo: Option<Undo>,
    pub merge: Option<Merge>,
    pub summary: Option<Expr>,
    pub rotates: Vec<Rotation>,
    pub wait: Option<Wait>,
    pub if_match: bool,
    pub idempotency_key: Option<String>,
    pub approval: Option<Approval>,
}

pub struct Approval {
    pub count: u64,
    pub group: Option<String>,
}

pub struct Wait {
    pub until: Expr,
    pub failed: Option<Expr>,
    pub at_most: Duration,
}

pub enum Verification {
    ReadBack(Box<State>),
    Impossible(String),
}

pub struct State {
    pub read: Read,
    pub after: Option<Entries>,
    pub creates: bool,
    pub settle: Duration,
    pub watch: Watch,
    pub expect: Expect,
    pub volatile: Vec<FieldPath>,
    pub unchecked: Vec<String>,
}

pub enum Expect {
    Gone,
    Replied,
    Fields(Vec<Expectation>),
}

pub struct Expectation {
    pub field: FieldPath,
    pub wanted: Wanted,
    pub any_order: bool,
    pub is_loose: bool,
}

pub enum Wanted {
    Argument(String),
    Value(Entry),
    Check { condition: Condition, argument: Option<String> },
}

impl Wanted {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Argument(_) => None,
            Self::Value(entry) => Some(&entry.expr),
            Self::Check { condition, .. } => Some(&condition.expr),
        }
    }
}

pub enum Undo {
    Restore,
    Call { tool: usize, args: Entries },
}

pub struct Rotation {
    pub setting: String,
    pub when: Option<Expr>,
    pub value: Expr,
}
