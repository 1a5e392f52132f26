//! A write of the spec: what it reads and checks before it is sent. `guard` orders the steps.

mod ask;
mod compare;
pub(super) mod merge;
mod preview;
mod send;
mod undo;

use serde_json::{Value, json};

pub use self::preview::{Preview, preview, rehearse_reads};
use self::undo::{Obstacle, Sides};
use super::api::{self, Effect, State, Tool, Undo, Verification};
use super::approval::question::Phraser;
use super::arguments::{Arguments, Form, Object};
use super::backend::{Backend, Request};
use super::call::{Call, Stop};
use super::facts::{Facts, Gap};
use super::guard::{self, Guard, Plan};
use super::mask::Masker;
use super::outcome::{Outcome, Violation};
use super::rules::Findings;
use super::scope::{Fault, Source};
use super::text::excerpt;

pub async fn run(call: &Call, backend: &Backend, tool: &'static Tool, given: &Value) -> Stop {
    let arguments = match Arguments::decode(tool, given) {
        Ok(arguments) => arguments,
        Err(violations) => {
            return refuse(call, tool.name, &loggable(tool, given), violations.into(), &backend.masker()).await;
        }
    };
    let mut write = Write::new(call, backend, tool, &arguments);
    match write.check_arguments().await {
        Ok(target) => {
            let secrets = if arguments.secrets.is_empty() { String::new() } else { write.secrets() };
            let subject = call.subject(tool.name, &write.shown, &write.facts.masker());
            Guard { call, target: target.unwrap_or_else(|| subject.digest.clone()), subject, secrets }
                .run(&mut write)
                .await
        }
        Err(outcome) => refuse(call, tool.name, &write.shown, outcome, &write.facts.masker()).await,
    }
}

pub async fn refuse(call: &Call, tool: &str, arguments: &Value, outcome: Outcome, masker: &Masker) -> Stop {
    let outcome = outcome.masked(masker);
    call.note_refusal(&call.subject(tool, arguments, masker), &outcome).await;
    Stop::Done(outcome)
}

/// Arguments that were not decoded may hold a secret anywhere, even under a misspelt name. Only what is plainly
/// none is kept.
pub fn loggable(tool: &Tool, given: &Value) -> Value {
    let keep = |(name, value): (&String, &Value)| {
        let is_open = tool.params.iter().any(|param| param.name == name && !param.secret);
        let value = match value {
            Value::String(text) if is_open && !text.contains(['{', '[']) => excerpt(text, 200).into(),
            Value::Number(_) | Value::Bool(_) | Value::Null if is_open => value.clone(),
            _ => "…".into(),
        };
        (excerpt(name, 80).into_owned(), value)
    };
    given.as_object().into_iter().flatten().take(64).map(keep).collect()
}

fn state_of(tool: &'static Tool) -> Option<&'static State> {
    match &tool.write?.verification {
        Verification::ReadBack(state) => Some(state),
        Verification::Impossible(_) => None,
    }
}

async fn read_before(state: &State, facts: &mut Facts<'_>) -> Result<Value, Gap> {
    let address = facts.entries(state.read.args).await?;
    match facts.fetch(&state.read, address).await {
        Err(Gap::Missing) if state.may_be_absent => Ok(Value::Null),
        found => found,
    }
}

struct Write<'a> {
    call: &'a Call,
    spec: &'static api::Write,
    state: Option<&'static State>,
    arguments: &'a Arguments,
    shown: Value,
    /// The wire form of each argument, by its name.
    sent: Object,
    facts: Facts<'a>,
    /// From the last `prepare`.
    before: Value,
    warnings: Vec<Violation>,
    request: Option<Request>,
}

impl<'a> Write<'a> {
    fn new(call: &'a Call, backend: &'a Backend, tool: &'static Tool, arguments: &'a Arguments) -> Self {
        Self {
            call,
            spec: tool.write.expect("only writes come here"),
            state: state_of(tool),
            arguments,
            shown: arguments.to(Form::Shown).into(),
            sent: arguments.to(Form::Wire),
            facts: Facts::new(backend, tool, arguments),
            before: Value::Null,
            warnings: Vec::new(),
            request: None,
        }
    }

    /// All that can be refused without the backend. Gives a name for the target, if there is one.
    async fn check_arguments(&mut self) -> Result<Option<String>, Outcome> {
        let mut findings = Findings::new(self.facts.tool.rules);
        findings.apply(&self.facts.scope);
        findings
            .errors
            .extend(Request::build(self.facts.tool, self.sent.clone(), Object::new()).err().unwrap_or_default());
        findings.errors.extend(guard::repeated_secret(&self.shown, &self.facts.secrets));
        if !findings.errors.is_empty() {
            return Err(Outcome::from(findings.errors).warn(&findings.warnings));
        }
        let Some(state) = self.state else { return Ok(None) };
        if state.creates {
            // What it creates has no name yet, and a reworded repeat would create a second one all the same.
            return Ok(Some(self.call.digest(self.facts.tool.name, &Value::Null)));
        }
        let address = Arguments::decode(state.read.tool, &self.facts.entries(state.read.args).await?.into())?;
        Ok(Some(self.call.digest(state.read.tool.name, &address.to(Form::Shown).into())))
    }

    fn secrets(&self) -> String {
        super::decimal::canonical(&self.sent.clone().into())
    }

    /// The target, and each record that the call refers to, such as the product of an application. A list is only
    /// searched, and what the search found is in the warnings.
    fn steady_records(&mut self, before: &Value) -> Vec<Value> {
        let Some(state) = self.state else { return Vec::new() };
        let mut records = vec![compare::steady(before, state.volatile)];
        for (name, read) in
            self.facts.tool.lookups.iter().filter(|(_, read)| read.find.is_some() || read.tool.rows.is_none())
        {
            if let Ok(record @ Value::Object(_)) = self.facts.scope.get(Source::Lookup(name)).cloned() {
                records.push(compare::steady(&self.facts.shown(read, &record), state.volatile));
            }
        }
        records
    }

    /// What would keep the undo from working, as far as can be told beforehand.
    async fn undo_obstacle(&self, goals: &[&compare::Goal]) -> Option<Obstacle> {
        let (undo, state) = self.spec.undo.as_ref().zip(self.state)?;
        if let Undo::Call { tool, .. } = undo
            && !self.call.may_write_with(tool).await
        {
            return Some(Obstacle::Off(tool.name));
        }
        let (likely, certain) = undo::predict(&self.before, goals, &self.sent);
        let mut facts = self.facts.clone();
        if let Undo::Call { args, .. } = undo
            && args.iter().any(
                |(_, value)| matches!(value(&facts.scope), Err(Fault::Needs(source)) if source.comes_with_the_write()),
            )
        {
            return None;
        }
        match undo::call(undo, &Sides { state, before: &self.before, after: &likely }, &mut facts).await {
            Ok(call) => undo::rehearse(&call?, state, &certain, &facts).await.err(),
            Err(obstacle) => Some(obstacle),
        }
    }
}

impl guard::Write for Write<'_> {
    async fn prepare(&mut self, must_ask: bool) -> Result<Plan, Outcome> {
        let tool = self.facts.tool;
        self.facts = Facts::new(self.facts.backend, tool, self.arguments);
        let target = self.state.filter(|state| !state.creates);
        let (mut shown_before, mut base, mut goals) = (Value::Null, Object::new(), Vec::new());
        if let Some(state) = target {
            self.before = read_before(state, &mut self.facts).await?;
            shown_before = self.facts.shown(&state.read, &self.before);
            merge::set_before(&mut self.facts.scope, tool, self.before.clone());
            base = self.spec.merge.map(|merge| merge::base(merge, tool, state, &self.before)).unwrap_or_default();
        }
        let mut findings = Findings::new(tool.rules);
        self.facts.judge(&mut findings).await?;
        self.request = Some(self.facts.request(self.arguments, base).await?);
        self.warnings = findings.warnings;
        if let Some(state) = self.state {
            goals = compare::goals(state, &self.sent, &mut self.facts).await;
        }
        let goals: Vec<_> = goals.iter().flatten().collect();
        let obstacle = self.undo_obstacle(&goals).await;

        let needs_yes = tool.effect != Effect::Reversible || findings.needs_yes || obstacle.is_some() || must_ask;
        if !needs_yes {
            return Ok(Plan { question: None, state: String::new() });
        }
        let heading = match self.spec.summary {
            Some(summary) => self.facts.evaluate(summary).await?,
            None => tool.title.into(),
        };
        let masker = self.facts.masker();
        let phraser = Phraser { language: self.call.server.api.language, masker: &masker };
        let mut question = phraser.question(&heading, tool.name, &self.call.actor);
        question.warnings = self.warnings.iter().map(|warning| phraser.sentence(&warning.error)).collect();
        phraser.add_undo(&mut question, tool, obstacle.as_ref());
        let steady = self.steady_records(&shown_before);
        let state = self.call.digest("state", &json!([steady, question.heading, question.warnings, question.notes]));
        phraser.add_arguments(&mut question, &self.shown);
        if let Some(state) = target {
            phraser.add_target(&mut question, state, &shown_before, &goals);
        }
        Ok(Plan { question: Some(question), state })
    }

    async fn send(&mut self) -> Outcome {
        let request = self.request.take().expect("the guard prepares first");
        self.send_and_read_back(&request).await
    }

    fn masker(&self) -> Masker {
        self.facts.masker()
    }
}
