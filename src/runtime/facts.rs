//! Fetches what a call's expressions need from the backend: its state and its look-ups.

use serde_json::Value;

use super::api::{Entry, Expr, Read, Shape, Tool};
use super::arguments::{Arguments, Form, Object, Place};
use super::backend::{Backend, Failure, Kind, Purpose, Request};
use super::mask::Masker;
use super::outcome::{Outcome, Violation};
use super::paging::{self, Page};
use super::rules::Findings;
use super::scope::{Fault, Scope, Source};
use super::{json, text};

/// A backend that ignores its paging parameters must not keep us for ever.
const MAX_PAGES: usize = 2000;

#[derive(Clone)]
pub struct Facts<'a> {
    pub backend: &'a Backend,
    pub tool: &'static Tool,
    pub scope: Scope,
    /// The call's secret arguments, and the secrets that its reads turned up.
    pub secrets: Masker,
}

/// Why a value is not to be had.
pub enum Gap {
    Missing,
    Moved(Failure),
    Ambiguous(usize),
    Unreadable(Failure),
    Invalid(Vec<Violation>),
    /// An expression failed, or reads what does not exist at this step.
    Unevaluable(String),
    InLookup(&'static str, Box<Gap>),
}

impl<'a> Facts<'a> {
    pub fn new(backend: &'a Backend, tool: &'static Tool, arguments: &Arguments) -> Self {
        let (mut scope, mut secrets) = (Scope::default(), Masker::default());
        scope.set(Source::Given, arguments.to(Form::Model).into());
        if !backend.spec.env.is_empty() && (tool.write.is_some() || !tool.rules.is_empty() || !tool.computed.is_empty())
        {
            scope.set(Source::Env, backend.public_settings());
        }
        secrets.add(&arguments.secrets);
        Self { backend, tool, scope, secrets }
    }

    /// Knows the credentials as well.
    pub fn masker(&self) -> Masker {
        self.backend.masker_with(&self.secrets)
    }

    /// Applies the remaining rules, with the look-ups that they turn out to need.
    pub async fn judge(&mut self, findings: &mut Findings) -> Result<(), Outcome> {
        let mut gap = None;
        while let Some(source) = findings.apply(&self.scope).first().filter(|_| gap.is_none()) {
            gap = self.load(*source).await.err();
        }
        match gap {
            _ if !findings.errors.is_empty() => Err(Outcome::from(findings.errors.clone()).warn(&findings.warnings)),
            Some(gap) => Err(gap.into()),
            None => Ok(()),
        }
    }

    pub async fn evaluate<T>(&mut self, expression: Expr<T>) -> Result<T, Gap> {
        loop {
            match expression(&self.scope) {
                Ok(value) => return Ok(value),
                Err(Fault::Error(cause)) => return Err(Gap::Unevaluable(cause)),
                Err(Fault::Needs(source)) => self.load(source).await?,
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

    pub async fn request(&mut self, arguments: &Arguments, base: Object) -> Result<Request, Gap> {
        let mut values = arguments.to(Form::Wire);
        for computed in self.tool.computed {
            // Left out of a path, it would leave the address of the whole collection. As null it is refused.
            let in_path = matches!(computed.field.place, Place::Path | Place::PathWithSlashes);
            let value = self.evaluate(computed.value).await?.or(in_path.then_some(Value::Null));
            values.extend(value.map(|value| (computed.field.name.into(), value)));
        }
        Request::build(self.tool, values, base).map_err(Gap::Invalid)
    }

    /// Boxed, because a look-up's arguments may need another look-up.
    pub fn load(&mut self, source: Source) -> futures::future::BoxFuture<'_, Result<(), Gap>> {
        Box::pin(async move {
            let lookup = self.tool.lookups.iter().find(|(name, _)| source == Source::Lookup(name));
            let Some((name, read)) = lookup else {
                return Err(Gap::Unevaluable(format!("{} is not known", format!("{source:?}").to_lowercase())));
            };
            let arguments = self.entries(read.args).await?;
            let value = self.fetch(read, arguments).await.map_err(|gap| Gap::InLookup(name, gap.into()))?;
            self.shown(read, &value);
            self.scope.set(source, value);
            Ok(())
        })
    }

    /// The reply of a read, or the one row of it that `find` picks.
    pub async fn fetch(&mut self, read: &Read, mut arguments: Object) -> Result<Value, Gap> {
        let Some(find) = read.find else {
            return match self.fetch_page(read.tool, &arguments).await?.0 {
                // Some backends say "not found" as a success with no data. Others say "it exists" as an empty 204.
                Value::Null if read.tool.returns.is_some() || self.backend.spec.envelope.is_some() => Err(Gap::Missing),
                Value::Null => Ok(Object::new().into()),
                value => Ok(value),
            };
        };
        if let Some((name, size)) = paging::largest_page(read.tool) {
            arguments.entry(name).or_insert(size.into());
        }
        let (mut matches, mut doubt, mut previous, mut seen) = (Vec::new(), None, Value::Null, 0);
        for _ in 0..MAX_PAGES {
            let (data, page) = self.fetch_page(read.tool, &arguments).await?;
            let rows = match json::at(&data, read.tool.rows.unwrap_or_default()) {
                Value::Array(rows) if data != previous => &rows[..],
                Value::Array(_) => {
                    return Err(unreadable("The backend sent the same page twice, so not all rows were seen."));
                }
                Value::Null if says_no_rows(read.tool, &data, page.as_ref()) => &[],
                _ => return Err(unreadable("The reply has no list where the spec's `rows` says.")),
            };
            for row in rows {
                self.scope.set(Source::Row, row.clone());
                match self.evaluate(find).await {
                    // A row that moved to the next page while we read is still one row.
                    Ok(true) if !matches.contains(row) => matches.push(row.clone()),
                    Ok(_) => {}
                    Err(gap @ Gap::Unevaluable(_)) => doubt = Some(gap),
                    Err(gap) => return Err(gap),
                }
            }
            seen += rows.len() as u64;
            let page = page.filter(|page| page.total.is_none_or(|total| seen < total));
            match page.and_then(|page| page.next(&arguments, rows.len() as u64)).filter(|_| matches.len() < 2) {
                Some(next) => (arguments, previous) = (next, data),
                None if matches.len() > 1 => return Err(Gap::Ambiguous(matches.len())),
                None => return matches.pop().ok_or(doubt.unwrap_or(Gap::Missing)),
            }
        }
        Err(unreadable(&format!("The list goes on past the limit of {MAX_PAGES} pages.")))
    }

    async fn fetch_page(&mut self, tool: &'static Tool, arguments: &Object) -> Result<(Value, Option<Page>), Gap> {
        let typed = Arguments::decode(tool, &arguments.clone().into()).map_err(Gap::Invalid)?;
        let request = Facts::new(self.backend, tool, &typed).request(&typed, Object::new()).await?;
        match self.backend.send(&request, Purpose::State, &self.secrets).await {
            Ok(reply) => {
                let data =
                    serde_json::from_str(&reply.data).map_err(|error| unreadable(&format!("The reply: {error}.")))?;
                // A notice in plain text is no record. Merged into, it would erase the real one.
                if tool.returns.is_some_and(|shape| !shape.may_be(&data) || reply.attachment.is_some()) {
                    return Err(unreadable("The reply is not the kind of value that the spec's `returns` says."));
                }
                Ok((data, Page::of(tool, arguments, &reply)))
            }
            Err(failure) if failure.is(&self.backend.spec.not_found) => Err(Gap::Missing),
            Err(failure) if failure.is_redirect() => Err(Gap::Moved(failure)),
            Err(failure) => Err(Gap::Unreadable(failure)),
        }
    }

    /// What `fetch` gave, with the fields that the spec declares secret masked. From now on so are their values.
    pub fn shown(&mut self, read: &Read, value: &Value) -> Value {
        match read.shape().filter(|_| read.tool.returns_secrets) {
            Some(shape) => serde_json::from_str(&self.secrets.declared(shape, &value.to_string())).unwrap_or_default(),
            None => value.clone(),
        }
    }
}

/// Some backends give an empty list as null, or leave it out. Any other reply without a list proves no absence.
fn says_no_rows(tool: &Tool, data: &Value, page: Option<&Page>) -> bool {
    let Some((list, parents)) = tool.rows.and_then(<[_]>::split_last) else { return true };
    let parent = tool.returns.and_then(|shape| shape.at(parents));
    json::at(data, parents).get(list).is_some()
        || page.is_some_and(|page| page.total == Some(0))
        || data.is_object() && parent.and_then(|shape| shape.member(list)).is_some_and(|member| member.optional)
}

fn unreadable(error: &str) -> Gap {
    Gap::Unreadable(Failure::new(Kind::Unclear, error, "Ask a person to check the spec against the backend."))
}

impl Read {
    /// The declared form of what it fetches.
    pub fn shape(&self) -> Option<&'static Shape> {
        if self.find.is_none() {
            return self.tool.returns;
        }
        match self.tool.returns?.at(self.tool.rows?)? {
            Shape::Array(row) => Some(row),
            _ => None,
        }
    }
}

impl Shape {
    fn at(&'static self, path: &[&str]) -> Option<&'static Self> {
        path.iter().try_fold(self, |shape, key| shape.member(key).map(|member| member.shape))
    }

    /// Only the outermost kind counts: a field that differs stops just the expression that reads it.
    fn may_be(&self, value: &Value) -> bool {
        match self {
            Self::Object(_) | Self::Map(_) => value.is_object() || value.is_null(),
            Self::Array(_) => value.is_array() || value.is_null(),
            _ => true,
        }
    }

    pub fn member(&self, name: &str) -> Option<&'static super::api::Member> {
        if let Self::Object(members) = self { members.iter().find(|member| member.name == name) } else { None }
    }
}

impl Gap {
    /// One sentence.
    pub fn describe(&self, what: &str) -> String {
        match self {
            Self::Missing => format!("{what} was not found."),
            Self::Moved(failure) => format!("{what} has moved. {}", failure.error),
            Self::Ambiguous(count) => format!("{what} is ambiguous: at least {count} rows match."),
            Self::Unreadable(failure) => format!("{what} could not be read. {}", failure.error),
            Self::Invalid(violations) => format!("{what} cannot be read. {}", violations[0].error),
            Self::Unevaluable(cause) => format!("An expression of the spec failed: {}.", text::one_line(cause)),
            Self::InLookup(name, gap) => gap.describe(&format!("The {name} that this call refers to")),
        }
    }
}

/// For a gap before the request is sent.
impl From<Gap> for Outcome {
    fn from(mut gap: Gap) -> Self {
        let error = gap.describe("The target");
        while let Gap::InLookup(_, inner) = gap {
            gap = *inner;
        }
        let (rule, fix) = match gap {
            Gap::Invalid(violations) => return violations.into(),
            Gap::Unreadable(failure) if failure.kind == Kind::Unsent => return failure.into(),
            Gap::Unreadable(failure) => return Failure { kind: Kind::Unsent, error, ..failure }.into(),
            Gap::Missing => ("target_missing", "Check the id, for example with a list tool."),
            Gap::Moved(_) => ("target_moved", "Find out its new name, and make sure that it is the one meant."),
            Gap::Ambiguous(_) => ("target_ambiguous", "Name exactly one."),
            Gap::Unevaluable(_) | Gap::InLookup(..) => ("expression", "Ask a person to check the record and the spec."),
        };
        Violation::new(rule, error, fix).into()
    }
}
