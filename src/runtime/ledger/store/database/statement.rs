//! A statement and its answer, in the same form for both engines.

use std::borrow::Cow;
use std::sync::Arc;

use crate::ledger::store::{Error, Result};

/// In SQL, the id of the row that the same transaction has last added to the audit log.
pub const NEW_ID: &str = "{new id}";

pub struct Statement {
    pub(super) text: Cow<'static, str>,
    /// For `$1`, `$2` and so on.
    pub(super) values: Vec<Value>,
    pub(super) must_change: bool,
    pub(super) gives_id: bool,
    #[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "SQLite locks the whole file"))]
    pub(super) lock: Option<Arc<str>>,
}

#[derive(Clone)]
pub enum Value {
    Null,
    Integer(i64),
    Text(String),
}

#[derive(Default)]
pub struct Answer {
    pub rows: Vec<Row>,
    /// How many rows a statement that returns none has changed.
    pub changed: u64,
}

/// Its columns are taken from left to right.
pub struct Row(pub(super) std::vec::IntoIter<Value>);

pub fn sql(text: impl Into<Cow<'static, str>>) -> Statement {
    Statement { text: text.into(), values: Vec::new(), must_change: false, gives_id: false, lock: None }
}

impl Statement {
    pub fn bind(self, value: impl Into<Value>) -> Self {
        self.bind_all([value])
    }

    pub fn bind_all(mut self, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        self.values.extend(values.into_iter().map(Into::into));
        self
    }

    /// If it changes no row, another process has got in first, and its whole transaction is taken back.
    pub fn must_change(self) -> Self {
        Self { must_change: true, ..self }
    }

    /// Its answer is the id of the row that it adds. For a `RETURNING`, SQLite would build a table.
    pub fn giving_id(self) -> Self {
        Self { gives_id: true, ..self }
    }

    /// Names the row that it locks, which other callers may want too.
    pub fn locking(self, key: &Arc<str>) -> Self {
        Self { lock: Some(key.clone()), ..self }
    }

    pub(super) fn is_read(&self) -> bool {
        self.text.starts_with("SELECT")
    }
}

impl Answer {
    pub fn all<T>(self, read: impl Fn(&mut Row) -> Result<T>) -> Result<Vec<T>> {
        self.rows.into_iter().map(|mut row| read(&mut row)).collect()
    }

    /// For a statement that always gives one row.
    pub fn row(mut self) -> Result<Row> {
        self.rows.pop().ok_or_else(|| Error::new("a query gave no row"))
    }
}

impl Row {
    pub fn take<T: Column>(&mut self) -> Result<T> {
        self.0.next().and_then(T::of).ok_or_else(|| Error::new("a column holds a value of the wrong type"))
    }
}

pub trait Column: Sized {
    fn of(value: Value) -> Option<Self>;
}

impl Column for i64 {
    fn of(value: Value) -> Option<Self> {
        if let Value::Integer(number) = value { Some(number) } else { None }
    }
}

impl Column for String {
    fn of(value: Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl<T: Column> Column for Option<T> {
    fn of(value: Value) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::of(value).map(Some) }
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Value {
    fn from(text: &T) -> Self {
        Self::Text(text.as_ref().into())
    }
}
