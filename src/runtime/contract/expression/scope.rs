//! What an expression can see.

use std::any::Any;
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::Timestamp;
use serde_json::Value;

use super::{Eval, Fault, Term};
use crate::contract::Tool;
use crate::contract::arguments::{self, Argument, Arguments, Form};
use crate::value::mask::Masker;
use crate::value::text::with_separators;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// Under `merge`: the arguments on top of the state's values.
    Merged,
    /// The target before the write. `null` if it is allowed to be absent, and is.
    Before,
    After,
    Reply,
    ReplyHeaders,
    Row,
    Env,
    Now,
    Caller,
    /// Of the list of a look-up with `each`.
    Item,
    /// A look-up, of the backend or of the history.
    Lookup(&'static str),
}

impl Source {
    pub fn comes_with_the_write(self) -> bool {
        matches!(self, Self::After | Self::Reply | Self::ReplyHeaders)
    }
}

type OnDemand = LazyLock<Value, Box<dyn FnOnce() -> Value + Send>>;

#[derive(Clone, Default)]
pub struct Scope {
    /// The typed arguments. `None` if they come from the audit log, which masked some that are needed.
    arguments: Option<Arc<dyn Argument>>,
    /// The arguments as JSON. Built on demand, since most reads never need them.
    given: OnceLock<Value>,
    /// Shared, so that a copy of the scope is cheap.
    values: Vec<(Source, Arc<Value>)>,
    /// The latest for a source counts, unless `values` has one.
    on_demand: Vec<(Source, Arc<OnDemand>)>,
    /// The same for a whole pass over the rules. `None` where the time of the call is not known.
    pub now: Option<Timestamp>,
    /// Masks the values that a message quotes. The words around them come from the spec, and are never masked.
    pub masker: Masker,
}

impl Scope {
    pub fn new(arguments: &Arguments) -> Self {
        Self { arguments: Some(arguments.typed.clone()), ..Self::default() }
    }

    /// The scope of a write in the audit log. `kept` are its stored arguments, with a mark for each masked value.
    pub fn recall(tool: &Tool, kept: Value, needed: &[&str]) -> Self {
        let arguments = arguments::recall(tool, &kept, needed);
        Self { arguments, given: kept.into(), ..Self::default() }
    }

    /// The arguments as JSON, as the caller gave them, with defaults.
    pub fn given_json(&self) -> &Value {
        self.given.get_or_init(|| self.arguments.as_ref().and_then(|it| it.encode(Form::Model)).unwrap_or_default())
    }

    pub fn set(&mut self, source: Source, value: impl Into<Arc<Value>>) {
        self.values.retain(|(known, _)| *known != source);
        self.values.push((source, value.into()));
    }

    /// For a value that takes work, and that few expressions read.
    pub fn set_on_demand(&mut self, source: Source, make: impl FnOnce() -> Value + Send + 'static) {
        self.take(source);
        self.on_demand.push((source, Arc::new(LazyLock::new(Box::new(make)))));
    }

    pub fn take(&mut self, source: Source) -> Option<Value> {
        let index = self.values.iter().position(|(known, _)| *known == source)?;
        Some(Arc::unwrap_or_clone(self.values.swap_remove(index).1))
    }

    pub(super) fn arguments<A: Any>(&self) -> Eval<&A> {
        let lost = || Fault::Unknown("the audit log did not keep the arguments whole".into());
        let arguments: &dyn Any = self.arguments.as_deref().ok_or_else(lost)?;
        Ok(arguments.downcast_ref().expect("an expression is evaluated with its own tool's arguments"))
    }

    pub fn get(&self, source: Source) -> Option<&Value> {
        let found = self.values.iter().find(|(known, _)| *known == source).map(|(_, value)| &**value);
        found.or_else(|| self.on_demand.iter().rfind(|(known, _)| *known == source).map(|(_, value)| &***value))
    }

    fn read(&self, source: Source) -> Term<'_> {
        Term::borrowed(self.get(source).ok_or(Fault::Needs(source)))
    }
}

/// What generated code calls.
impl Scope {
    /// The arguments as a `Term`. Generated code reads a secret or personal argument this way if the expression may
    /// later run on the audit log's masked copy.
    pub fn given(&self) -> Term<'_> {
        Term::borrowed(Ok(self.given_json()))
    }

    pub fn merged(&self) -> Term<'_> {
        self.read(Source::Merged)
    }

    pub fn before(&self) -> Term<'_> {
        self.read(Source::Before)
    }

    pub fn after(&self) -> Term<'_> {
        self.read(Source::After)
    }

    pub fn reply(&self) -> Term<'_> {
        self.read(Source::Reply)
    }

    pub fn reply_headers(&self) -> Term<'_> {
        self.read(Source::ReplyHeaders)
    }

    pub fn row(&self) -> Term<'_> {
        self.read(Source::Row)
    }

    pub fn env(&self) -> Term<'_> {
        self.read(Source::Env)
    }

    pub fn now(&self) -> Eval<Timestamp> {
        self.now.ok_or(Fault::Needs(Source::Now))
    }

    pub fn caller(&self) -> Term<'_> {
        self.read(Source::Caller)
    }

    pub fn item(&self) -> Term<'_> {
        self.read(Source::Item)
    }

    pub fn lookup(&self, name: &'static str) -> Term<'_> {
        self.read(Source::Lookup(name))
    }

    /// A value as it goes into a message, with its secrets masked.
    pub fn quote<'a>(&self, value: impl Into<Term<'a>>) -> Eval<String> {
        value.into().quoted(&self.masker)
    }

    /// Like [`Self::quote`], with the digits grouped.
    pub fn quote_amount<'a>(&self, value: impl Into<Term<'a>>) -> Eval<String> {
        let quoted = self.quote(value)?;
        Ok(with_separators(&quoted).unwrap_or(quoted))
    }
}
