//! A write of the spec: what it reads and checks before it is sent. `guard` orders the steps.

mod ask;
mod compare;
pub(super) mod evidence;
mod masked;
pub(super) mod merge;
mod preview;
mod read_back;
mod rehearse;
mod report;
mod send;
mod target;
mod undo;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use self::compare::{Asked, Goal};
pub use self::preview::{Preview, preview, rehearse_reads};
use self::read_back::Polls;
use self::undo::Obstacle;
use super::api::{self, Effect, State, Tool, Undo, Verification, Watch};
use super::approval::question::Phraser;
use super::approval::words::fill;
use super::arguments::{Arguments, Form, Object};
use super::backend::{Backend, Request};
use super::call::{Call, Stop};
use super::facts::{Facts, Gap};
use super::guard::{self, Delivery, Guard, Plan, Targets};
use super::known::Reading;
use super::mask::Masker;
use super::outcome::{Outcome, Violation};
use super::past::Past;
use super::rules::Findings;
use super::store::doubts::Stage;
use super::store::now;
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
        Ok(targets) => {
            let secrets = if arguments.secrets.is_empty() { String::new() } else { write.secrets() };
            let subject = call.subject(tool.name, &write.shown, &write.facts.masker());
            Guard { call, targets, subject, secrets }.run(&mut write).await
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

async fn read_before(state: &State, facts: &mut Facts<'_>) -> Result<Reading, Gap> {
    let address = facts.entries(state.read.args).await?;
    match facts.fetch(&state.read, address).await {
        Err(Gap::Missing) if state.may_be_absent => Ok(Reading::default()),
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
    /// The values that say which record it is.
    ids: Vec<Value>,
    /// From the last `look`.
    before: Reading,
    /// From the last `prepare`.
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
            ids: Vec::new(),
            before: Reading::default(),
            warnings: Vec::new(),
            request: None,
        }
    }

    /// All that can be refused without the backend. Gives what the arguments tell of the target.
    async fn check_arguments(&mut self) -> Result<Targets, Outcome> {
        let mut findings = Findings::new(self.facts.tool.rules);
        findings.apply(&self.facts.scope);
        findings
            .errors
            .extend(Request::build(self.facts.tool, self.sent.clone(), Object::new()).err().unwrap_or_default());
        findings.errors.extend(guard::repeated_secret(&self.shown, &self.facts.secrets));
        if !findings.errors.is_empty() {
            return Err(Outcome::from(findings.errors).warn(&findings.warnings));
        }
        let (targets, ids) = target::of_arguments(self.call, self.state, &self.shown, &mut self.facts).await?;
        self.ids = ids;
        Ok(targets)
    }

    /// `None` for a write that has no target to read beforehand.
    fn target_state(&self) -> Option<&'static State> {
        self.state.filter(|state| !state.creates)
    }

    fn asked(&self, state: &'static State) -> Asked<'_> {
        Asked { state, sent: &self.sent, before: &self.before, watch: state.watch }
    }

    fn secrets(&self) -> String {
        super::decimal::canonical(&self.sent.clone().into())
    }

    /// The target, and each record that the call refers to, such as the product of an application. A list is only
    /// searched, and what the search found is in the warnings.
    fn steady_records(&mut self, before: &Value) -> Vec<Value> {
        let Some(state) = self.state else { return Vec::new() };
        let mut target = compare::steady(before, state.volatile);
        // There the spec does not say which of the other fields move by themselves.
        if let Some(fields) = target.as_object_mut().filter(|_| state.watch == Watch::Erasure) {
            fields.retain(|name, _| state.remembered.contains(&name.as_str()));
        }
        let mut records = vec![target];
        let is_record = |read: &api::Read| read.find.is_some() || read.tool.rows.is_none();
        for (name, read) in self.facts.tool.lookups.iter().filter(|(_, read)| is_record(read)) {
            let record = self.facts.looked_up.iter().find(|(known, record)| known == name && record.is_object());
            if let Some((_, record)) = record.cloned() {
                records.push(compare::steady(&self.facts.shown(read, &record), state.volatile));
            }
        }
        records
    }

    async fn undo_obstacle(&self, goals: &[&Goal]) -> Option<Obstacle> {
        let (undo, state) = self.spec.undo.as_ref().zip(self.state)?;
        if let Undo::Call { tool, .. } = undo
            && !self.call.may_write_with(tool).await
        {
            return Some(Obstacle::Off(tool.name));
        }
        rehearse::obstacle(undo, &self.asked(state), goals, &self.facts).await
    }

    /// Applies the rules and builds the request. Gives whether a rule calls for a yes.
    async fn judge_and_build(&mut self) -> Result<bool, Outcome> {
        let tool = self.facts.tool;
        let base = match self.spec.merge.zip(self.target_state()) {
            Some((merge, state)) => merge::base(merge, tool, &self.asked(state))?,
            None => Object::new(),
        };
        let mut findings = Findings::new(tool.rules);
        self.facts.judge(&mut findings).await?;
        self.request = Some(self.facts.request(self.arguments, base).await?);
        self.warnings = findings.warnings;
        Ok(findings.needs_yes)
    }
}

impl guard::Write for Write<'_> {
    async fn look(&mut self, past: &Past) -> Result<Vec<String>, Outcome> {
        let tool = self.facts.tool;
        self.facts = Facts::new(self.facts.backend, tool, self.arguments);
        let Some(state) = self.target_state() else { return Ok(Vec::new()) };
        // One read has shown the last write, but another may still lag. A merge would then put the old values back.
        let lag = past.at(Stage::Seen).map(|write| write.ends - now()).max().unwrap_or(0);
        let mut polls = Polls::new(Duration::from_millis(lag.max(0) as u64));
        loop {
            let began = Instant::now();
            self.before = read_before(state, &mut self.facts).await?;
            let lags = past.at(Stage::Seen).any(|write| evidence::lags_behind(&write.evidence, &self.before.known));
            if !lags || !polls.wait(began).await {
                break;
            }
        }
        merge::set_before(&mut self.facts.scope, tool, self.before.known.clone());
        Ok(target::of_record(self.call, tool, &self.before.known))
    }

    async fn prepare(&mut self, past: &Past) -> Result<Plan, Outcome> {
        let (tool, target) = (self.facts.tool, self.target_state());
        let shown_before = target.map(|state| self.facts.shown(&state.read, &self.before.raw)).unwrap_or_default();
        let suspects = masked::in_arguments(&self.sent, &self.before, self.facts.masks())?;
        let rule_asks = self.judge_and_build().await?;
        let goals = match self.state {
            Some(state) => compare::goals(state, &self.sent, &mut self.facts).await,
            None => Vec::new(),
        };
        let goals: Vec<_> = goals.iter().flatten().collect();
        let obstacle = self.undo_obstacle(&goals).await;
        let evidence = target
            .map(|state| evidence::of_intent(&self.asked(state), &self.ids, &self.shown, &shown_before, &self.facts))
            .unwrap_or_default();

        let masker = self.facts.masker();
        let phraser = Phraser { language: self.call.server.api.language, masker: &masker };
        let mut cautions: Vec<_> =
            suspects.iter().map(|name| fill(phraser.language.words().holds_mask, &[name])).collect();
        if let Some((undone, state)) = past.undone.as_ref().zip(target) {
            cautions.extend(phraser.moved_since(undone, &self.asked(state), &shown_before, &goals));
        }
        let runs_at_once = tool.effect == Effect::Reversible && obstacle.is_none() && cautions.is_empty();
        if runs_at_once && !rule_asks && !past.calls_for_a_yes() {
            return Ok(Plan { question: None, state: String::new(), evidence });
        }

        let heading = match self.spec.summary {
            Some(summary) => self.facts.evaluate(summary).await?,
            None => tool.title.into(),
        };
        // The summary may have made a look-up that turned up more secrets.
        let masker = self.facts.masker();
        let phraser = Phraser { masker: &masker, ..phraser };
        let mut question = phraser.question(&heading, tool.name, &self.call.actor);
        question.warnings =
            self.warnings.iter().map(|warning| phraser.sentence(&warning.error)).chain(cautions).collect();
        phraser.add_undo(&mut question, tool, obstacle.as_ref());
        let steady = self.steady_records(&shown_before);
        let state = self.call.digest("state", &json!([steady, question.heading, question.warnings, question.notes]));
        phraser.add_arguments(&mut question, &self.shown);
        if let Some(state) = target {
            phraser.add_target(&mut question, &self.asked(state), &shown_before, &goals);
        }
        Ok(Plan { question: Some(question), state, evidence })
    }

    async fn send(&mut self) -> Delivery {
        let request = self.request.take().expect("the guard prepares first");
        self.send_and_read_back(&request).await
    }

    fn masker(&self) -> Masker {
        self.facts.masker()
    }
}
