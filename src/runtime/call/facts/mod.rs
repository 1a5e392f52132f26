//! Fetches what a call's expressions need from the backend: its state and its look-ups.
//!
//! No decision is based on a partial read.

pub mod forecast;
mod gap;
pub mod history;
mod lookups;
pub mod pages;

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::Value;
use toolspec_model::{Place, sounds_secret};

use self::forecast::Forecast;
pub use self::gap::Gap;
use self::history::HistoryReader;
use self::pages::Pages;
use super::rules::Findings;
use crate::backend::{Backend, Request};
use crate::call::Caller;
use crate::contract::arguments::{Arguments, Form};
use crate::contract::expression::{Fault, Scope, Source};
use crate::contract::{Entry, Expr, Read, Tool};
use crate::value::json::{self, Object};
use crate::value::known::{Masks, Reading};
use crate::value::mask::Masker;
use crate::value::outcome::Outcome;
use crate::value::shape::{Reach, Shape};
use crate::value::text::{MASK, collect_scalars};

/// How many times in all a list is read if it keeps changing between pages.
pub const ATTEMPTS: usize = 3;
/// How many reads one look-up or one plan has under way. It is below the 15 connections of a common database pool,
/// past which Airflow stops answering.
pub const MAX_CONCURRENT: usize = 12;

#[derive(Clone)]
pub struct Facts<'a> {
    pub backend: &'a Backend,
    pub tool: &'static Tool,
    pub scope: Scope,
    /// `None` for a write that is checked again later, from the audit log.
    pub caller: Option<&'a Caller>,
    /// `None` unless the call is a write that may really be sent.
    pub history: Option<&'a HistoryReader<'a>>,
    /// Set while a change set is planned.
    pub forecast: Option<&'a Forecast>,
    /// The call's secret arguments, and the secrets that its reads turned up.
    pub secrets: Masker,
    /// The personal data among its arguments and its reads.
    pub personal: Masker,
    /// The look-ups that were made, as the backend spelt them.
    pub looked_up: Vec<(&'static str, Arc<Value>)>,
}

impl<'a> Facts<'a> {
    pub fn new(backend: &'a Backend, tool: &'static Tool, arguments: &Arguments, caller: Option<&'a Caller>) -> Self {
        let mut facts = Self::of_scope(backend, tool, Scope::new(arguments));
        facts.caller = caller;
        if has_expressions(tool) {
            facts.scope.now = Some(Timestamp::now());
            if let Some(caller) = caller {
                facts.scope.set_on_demand(Source::Caller, caller.in_expressions());
            }
        }
        if tool.write.is_some() {
            facts.secrets = Masker::beside(&arguments.to(Form::Shown).into());
        }
        facts.secrets.add(&arguments.secrets);
        facts.personal = arguments.personal_masker();
        facts
    }

    /// Starts from a scope whose arguments were decoded earlier and hold no secret.
    pub fn of_scope(backend: &'a Backend, tool: &'static Tool, mut scope: Scope) -> Self {
        if !backend.spec.env.is_empty() && has_expressions(tool) {
            scope.set(Source::Env, backend.public_settings());
        }
        Self {
            backend,
            tool,
            scope,
            caller: None,
            history: None,
            forecast: None,
            secrets: Masker::default(),
            personal: Masker::default(),
            looked_up: Vec::new(),
        }
    }

    pub fn masks(&self) -> Masks {
        Masks::new(self.backend.spec.masked)
    }

    /// Masks the call's secrets and the backend's credentials.
    pub fn masker(&self) -> Masker {
        self.backend.masker_with(&self.secrets)
    }

    /// Also masks the secrets of earlier writes. Never use it for a question: a caller could send some text as a secret
    /// in order to hide that text in a later question.
    pub fn masker_for_results(&self) -> Masker {
        self.masker().with(&self.backend.secrets_sent())
    }

    /// Applies the rules that need no further reads. Returns the sources that the remaining rules are waiting for.
    pub fn apply(&mut self, findings: &mut Findings) -> Vec<Source> {
        if !self.tool.rules.is_empty() {
            self.scope.masker = self.masker();
        }
        findings.apply(&self.scope)
    }

    /// Applies the remaining rules, with the look-ups that they turn out to need.
    pub async fn judge(&mut self, findings: &mut Findings) -> Result<(), Outcome> {
        let mut gap = None;
        // A history is read as late as possible, since other calls wait from then on.
        let histories = self.tool.histories;
        let is_history = |source: &Source| histories.iter().any(|it| *source == Source::Lookup(it.name));
        while let Some(source) = self.apply(findings).into_iter().min_by_key(is_history).filter(|_| gap.is_none()) {
            gap = self.load(source).await.err();
        }
        match gap {
            _ if !findings.errors.is_empty() => Err(Outcome::from(findings.errors.clone()).warn(&findings.warnings)),
            Some(gap) => Err(gap.into()),
            None => Ok(()),
        }
    }

    pub async fn evaluate<T>(&mut self, expression: Expr<T>) -> Result<T, Gap> {
        loop {
            match expression.evaluate(&self.scope) {
                Ok(value) => return Ok(value),
                Err(Fault::Needs(source)) => self.load(source).await?,
                Err(fault) => return Err(fault.into()),
            }
        }
    }

    pub async fn entries(&mut self, entries: &[Entry]) -> Result<Object, Gap> {
        let mut object = Object::new();
        for (name, expression) in entries {
            object.extend(self.evaluate(*expression).await?.map(|value| ((*name).into(), value)));
        }
        Ok(object)
    }

    pub async fn request(&mut self, arguments: &Arguments) -> Result<Request, Gap> {
        let mut values = arguments.to(Form::Wire);
        values.extend(self.computed().await?);
        Request::build(self.tool, values, Object::new()).map_err(Gap::Invalid)
    }

    /// The values of the parameters that have a `value`, by their names.
    pub async fn computed(&mut self) -> Result<Object, Gap> {
        let mut values = Object::new();
        for computed in self.tool.computed {
            // Omitting a path value would address the whole collection, so pass null, which is refused.
            let in_path = matches!(computed.field.place, Place::Path | Place::PathWithSlashes);
            let value = self.evaluate(computed.value).await?.or(in_path.then_some(Value::Null));
            let Some(value) = value else { continue };
            if computed.field.secret {
                let mut secrets = Vec::new();
                collect_scalars(&value, &mut secrets);
                self.secrets.add(secrets);
            }
            if computed.field.personal {
                self.personal.add_personal([(computed.field.name, &value)]);
            }
            values.insert(computed.field.name.into(), value);
        }
        Ok(values)
    }

    /// The reply of a read with the rows of all its pages, or the one row of it that `find` picks.
    pub fn fetch<'f>(&'f mut self, read: &'f Read, arguments: Object) -> BoxFuture<'f, Result<Reading, Gap>> {
        Box::pin(async move {
            let reading = self.fetch_any(read, arguments).await?;
            let Some(deleted) = read.deleted.filter(|_| !reading.raw.is_null()) else { return Ok(reading) };
            self.scope.set(Source::Row, reading.known.clone());
            if self.evaluate(deleted).await? { or_absent(read, Err(Gap::Missing)) } else { Ok(reading) }
        })
    }

    /// Whether or not it is marked as deleted.
    async fn fetch_any(&mut self, read: &Read, arguments: Object) -> Result<Reading, Gap> {
        let Some(find) = read.find else { return Ok(self.fetch_whole(read, arguments).await?.0) };
        for _ in 0..ATTEMPTS {
            let mut pages = Pages::new(read.tool, arguments.clone(), self.masks());
            let reading = self.find(read, find, &mut pages).await;
            if !pages.has_shifted {
                return or_absent(read, reading);
            }
        }
        Err(kept_changing())
    }

    /// With its size in bytes.
    async fn fetch_whole(&self, read: &Read, arguments: Object) -> Result<(Reading, usize), Gap> {
        for _ in 0..ATTEMPTS {
            let mut pages = Pages::new(read.tool, arguments.clone(), self.masks());
            let reading = self.join(read, &mut pages).await;
            if !pages.has_shifted {
                return Ok((or_absent(read, reading)?, pages.bytes));
            }
        }
        Err(kept_changing())
    }

    fn within_reply_limit(&self, bytes: usize) -> Result<(), Gap> {
        let limit = self.backend.max_reply_bytes();
        if bytes > limit {
            return Err(Gap::unreadable(format!("The list is over the limit of {limit} bytes (--max-reply-bytes).")));
        }
        Ok(())
    }

    async fn join(&self, read: &Read, pages: &mut Pages) -> Result<Reading, Gap> {
        let mut whole = match pages.next(self).await?.unwrap_or_default() {
            // Some backends say "not found" as a success with no data. Others say "it exists" as an empty 204.
            Value::Null if read.tool.returns.is_some() || read.tool.envelope_in(self.backend.spec).is_some() => {
                return Err(Gap::Missing);
            }
            Value::Null => Object::new().into(),
            data => data,
        };
        while let Some(mut data) = pages.next(self).await? {
            self.within_reply_limit(pages.bytes)?;
            let mut rows = take_rows(&mut whole, pages.rows_path());
            rows.append(&mut take_rows(&mut data, pages.rows_path()));
            json::put(&mut whole, pages.rows_path(), rows.into());
        }
        let shape = read.tool.returns.and_then(|shape| shape.at(read.at));
        match read.at.iter().try_fold(&mut whole, |value, key| value.get_mut(key)).map(Value::take) {
            None => Err(Gap::unreadable("The reply has no record where the spec's `at` says.")),
            Some(Value::Null) => Err(Gap::Missing),
            Some(record) => Ok(Reading { etag: pages.etag.take(), ..Reading::new(record, shape, pages.masks) }),
        }
    }

    async fn find(&mut self, read: &Read, find: Expr<bool>, pages: &mut Pages) -> Result<Reading, Gap> {
        let mut found = Err(Gap::Missing);
        while let Some(mut data) = pages.next(self).await? {
            self.pick(read, find, take_rows(&mut data, pages.rows_path()), pages.masks, &mut found).await?;
        }
        found
    }

    /// Tests more rows. `found` is the one row that has matched so far, or the reason why none has.
    async fn pick(
        &mut self,
        read: &Read,
        find: Expr<bool>,
        rows: Vec<Value>,
        masks: Masks,
        found: &mut Result<Reading, Gap>,
    ) -> Result<(), Gap> {
        for row in rows {
            let reading = Reading::new(row, read.shape(), masks);
            self.scope.set(Source::Row, reading.known.clone());
            match (self.evaluate(find).await, &*found) {
                // A row that moved to the next page while we read is still one row.
                (Ok(true), Ok(first)) if first.raw != reading.raw => return Err(Gap::Ambiguous(2)),
                (Ok(true), _) => *found = Ok(reading),
                (Ok(false), _) | (Err(Gap::Unevaluable(_) | Gap::Unknown(_)), Ok(_)) => {}
                (Err(gap @ (Gap::Unevaluable(_) | Gap::Unknown(_))), Err(_)) => *found = Err(gap),
                (Err(gap), _) => return Err(gap),
            }
        }
        Ok(())
    }

    /// Returns a fetched value with its secrets masked, and remembers its secrets and personal data for later masking.
    pub fn shown(&mut self, read: &Read, value: &Arc<Value>) -> Arc<Value> {
        let (tool, shape) = (read.tool, read.shape().unwrap_or(&Shape::Json));
        let mut shown = value.clone();
        if tool.returns_secrets != Reach::Nothing {
            let masked = self.secrets.hide_declared_secrets(shape, tool.returns_secrets, &value.to_string());
            shown = Arc::new(serde_json::from_str(&masked).unwrap_or_default());
        }
        let mut found = Vec::new();
        let shown = hidden_by_name(&shown, shape, tool.record.secret_fields, &mut found).map_or(shown, Arc::new);
        // A field's name only hints at a secret, so a short value such as `none` is not masked elsewhere.
        self.secrets.add(found.iter().filter(|secret| secret.len() >= 8));
        if tool.returns_personal != Reach::Nothing {
            self.personal.note_declared_personal(shape, tool.returns_personal, &shown.to_string());
        }
        shown
    }
}

/// Masks fields whose names suggest a secret. The audit log stores every changed field of a record, including those
/// that `returns` does not declare or mark. `None` if there is nothing to mask.
fn hidden_by_name(value: &Value, shape: &Shape, secret_fields: &[&str], found: &mut Vec<String>) -> Option<Value> {
    match value {
        Value::Array(items) => {
            let shape = if let Shape::Array(item) = shape { item } else { &Shape::Json };
            let hidden = items.iter().map(|item| hidden_by_name(item, shape, &[], found));
            json::with_parts(value, hidden.enumerate().filter_map(|(place, item)| Some((place, item?))))
        }
        Value::Object(fields) => {
            let mut hidden = |name: &str, field: &Value| {
                let is_secret = secret_fields.contains(&name)
                    || field.as_str().is_some_and(|text| !text.is_empty())
                        && shape.member(name).is_none()
                        && sounds_secret(name);
                if is_secret && !field.is_null() {
                    collect_scalars(field, found);
                    return Some(MASK.into());
                }
                hidden_by_name(field, shape.of_field(name), &[], found)
            };
            json::with_parts(value, fields.iter().filter_map(|(name, field)| Some((name, hidden(name, field)?))))
        }
        _ => None,
    }
}

/// Most reads have none, and need no scope to be filled.
fn has_expressions(tool: &Tool) -> bool {
    tool.write.is_some() || !tool.rules.is_empty() || !tool.computed.is_empty()
}

/// Null for what does not exist, if the spec allows for that.
fn or_absent(read: &Read, reading: Result<Reading, Gap>) -> Result<Reading, Gap> {
    match reading {
        Err(Gap::Missing) if read.may_be_absent => Ok(Reading::default()),
        reading => reading,
    }
}

fn kept_changing() -> Gap {
    Gap::unreadable("The list kept changing while its pages were read, so not all rows were seen.")
}

fn take_rows(data: &mut Value, path: &[&str]) -> Vec<Value> {
    let list = path.iter().try_fold(data, |value, key| value.get_mut(key));
    list.and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}
