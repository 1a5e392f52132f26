//! Runs one example through the rules, and builds its request.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;
use toolspec_model::Effect;

use super::{Example, ExpectedRequest, PastWrite};
use crate::backend::Request;
use crate::call::facts::history;
use crate::call::rules::Findings;
use crate::call::write::{merge, state_of};
use crate::contract::arguments::{Arguments, Form};
use crate::contract::expression::{Fault, Scope, Source};
use crate::contract::{Api, History, Read, Tool};
use crate::value::canonical::canonical;
use crate::value::json::Object;
use crate::value::known::{Masks, Reading};
use crate::value::outcome::Violation;

struct Trial<'a> {
    tool: &'static Tool,
    example: &'a Example,
    arguments: Arguments,
    before: Option<Reading>,
    scope: Scope,
}

/// Each completes "example 1 of a_tool …".
pub fn faults(api: &Api, tool: &'static Tool, example: &Example) -> Vec<String> {
    match Arguments::decode(tool, &example.args) {
        Ok(arguments) => Trial::new(api, tool, example, arguments).faults(),
        Err(violations) => vec![format!("has arguments that are refused: {}", violations[0].error)],
    }
}

impl<'a> Trial<'a> {
    fn new(api: &Api, tool: &'static Tool, example: &'a Example, arguments: Arguments) -> Self {
        let (mut scope, masks) = (Scope::new(&arguments), Masks::new(api.backend.masked));
        let given = example.env.iter().map(|(name, value)| (name.as_str(), Some(value.as_str())));
        scope.set(Source::Env, Value::from_iter(api.backend.env.iter().copied().chain(given)));
        scope.set(Source::Caller, example.caller.clone());
        scope.now = example.now.as_deref().map(time);

        let read = |read: &Read, value: &Value| Reading::new(value.clone(), read.shape(), masks);
        let before = example.before.as_ref().zip(state_of(tool)).map(|(before, state)| read(state.read, before));
        if let Some(before) = &before {
            merge::set_before(&mut scope, tool, before.known.clone());
        }
        for (name, lookup) in tool.lookups {
            let known = match example.lookups.get(*name) {
                Some(Value::Array(items)) if lookup.each.is_some() => {
                    Value::from_iter(items.iter().map(|it| Value::clone(&read(lookup, it).known))).into()
                }
                Some(value) => read(lookup, value).known,
                None => continue,
            };
            scope.set(Source::Lookup(name), known);
        }
        for history in tool.histories {
            let writes = recent_writes(history, example, scope.now.unwrap_or_else(Timestamp::now));
            scope.set(Source::Lookup(history.name), writes);
        }
        Self { tool, example, arguments, before, scope }
    }

    fn faults(&self) -> Vec<String> {
        let (example, mut findings) = (self.example, Findings::new(self.tool.rules));
        let needs = findings.apply(&self.scope);
        let all = || findings.errors.iter().chain(&findings.warnings);
        let is_unevaluable = |found: &&Violation| findings.unevaluable.contains(&&*found.rule);
        let mut faults: Vec<_> = all().filter(is_unevaluable).map(|found| format!("fails: {}", found.error)).collect();
        faults.extend(self.impossible_facts());
        // An example that gives only arguments is about the rules that need no more. To say `asks` it needs them all.
        let leaves_out_the_state = example.before.is_none() && example.lookups.is_empty() && example.asks.is_none();
        for (rule, source) in findings.pending().iter().zip(needs) {
            if !leaves_out_the_state || example.violates.contains(rule.id) {
                faults.push(format!("cannot evaluate the rule {}: {}", rule.id, lack(source)));
            }
        }
        if !faults.is_empty() {
            return faults;
        }

        let found: BTreeSet<String> = all().map(|violation| violation.rule.to_string()).collect();
        if found != example.violates {
            faults.push(format!("should violate {:?}, but violates {found:?}", example.violates));
        }
        let is_refused = !findings.errors.is_empty();
        let always_asks =
            self.tool.write.is_some_and(|it| it.approval.is_some() || self.tool.effect != Effect::Reversible);
        let asks = !is_refused && (findings.needs_yes || always_asks);
        match example.asks {
            Some(true) if !asks => faults.push("should ask a person, but does not".into()),
            Some(false) if asks => faults.push("should not ask a person, but does".into()),
            _ => {}
        }
        match (&example.request, self.request()) {
            (None, _) => {}
            (Some(_), _) if is_refused => faults.push("states a request, but the call is refused".into()),
            (Some(_), Err(why)) => faults.push(format!("cannot build its request: {why}")),
            (Some(expected), Ok(request)) => faults.extend(differences(expected, &request)),
        }
        faults
    }

    /// What the example gives, and no real call could see.
    fn impossible_facts(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (name, lookup) in self.tool.lookups {
            let wanted = lookup.each.and_then(|each| each.evaluate(&self.scope).ok()).map(|items| items.len());
            let given = self.example.lookups.get(*name).and_then(Value::as_array).map(Vec::len);
            if let Some((wanted, given)) = wanted.zip(given).filter(|(wanted, given)| wanted != given) {
                faults.push(format!("gives {given} results for `{name}`, whose list has {wanted} items"));
            }
        }
        if self.example.history.iter().any(|write| write.time.as_deref().map(time) > self.scope.now) {
            faults.push("has a write in its history that is later than its `now`".into());
        }
        faults
    }

    fn request(&self) -> Result<Request, String> {
        let (tool, mut values) = (self.tool, self.arguments.to(Form::Wire));
        let first_error = |violations: Vec<Violation>| violations[0].error.clone();
        let base = match tool.write.and_then(|write| write.merge).zip(state_of(tool)) {
            Some((merge, state)) => {
                let before = self.before.as_ref().ok_or_else(|| lack(Source::Before))?;
                merge::base(merge, tool, state, &values, before).map_err(first_error)?
            }
            None => Object::new(),
        };
        for computed in tool.computed {
            match computed.value.evaluate(&self.scope) {
                Ok(Some(value)) => _ = values.insert(computed.field.name.into(), value),
                Ok(None) => {}
                Err(Fault::Needs(source)) => return Err(lack(source)),
                Err(Fault::Error(cause) | Fault::Unknown(cause)) => return Err(cause),
            }
        }
        Request::build(tool, values, base).map_err(first_error)
    }
}

fn recent_writes(history: &History, example: &Example, now: Timestamp) -> Value {
    let mut items = Vec::new();
    for PastWrite { tool, args, caller, time: written, status } in &example.history {
        let written = written.as_deref().map_or(now, time);
        let counts = history.tools.contains(&tool.as_str())
            && written > history::start(history, now)
            && status != "failed"
            && (!history.by_caller || example.caller["name"] == **caller);
        if counts {
            items.push((written, history::item(tool, args.clone(), caller, written, status)));
        }
    }
    items.sort_by_key(|(written, _)| *written);
    items.into_iter().map(|(_, item)| item).collect()
}

fn differences(expected: &ExpectedRequest, request: &Request) -> Vec<String> {
    let mut differences = Vec::new();
    let decoded = |line: &str| percent_encoding::percent_decode_str(line).decode_utf8_lossy().into_owned();
    let line = request.line();
    if let Some(http) = expected.http.as_ref().filter(|http| **http != line && **http != decoded(&line)) {
        differences.push(format!("should send {http}, but sends {line}"));
    }
    for (name, value) in &expected.headers {
        let sent = request.header(name);
        if sent.as_ref() != Some(value) {
            differences.push(format!("should send the header {name}: {value}, but sends {}", Value::from(sent)));
        }
    }
    let sent = request.shown_body();
    if let Some(body) = expected.body.as_ref().filter(|body| canonical(body) != canonical(&sent)) {
        differences.push(format!("should send the body {body}, but sends {sent}"));
    }
    differences
}

fn lack(source: Source) -> String {
    match source {
        Source::Lookup(name) => format!("it needs `{name}` under `lookups`"),
        Source::Now => "it needs `now`".into(),
        _ => "it needs `before`".into(),
    }
}

fn time(text: &str) -> Timestamp {
    text.parse().expect("the compiler wrote it")
}
