//! A write of the spec: what it reads and checks before it is sent. `guard` orders the steps.

mod ask;
pub(super) mod compare;
mod conditions;
pub(crate) mod evidence;
mod loose;
mod masked;
pub(crate) mod merge;
mod namesake;
mod predict;
mod preview;
mod read_back;
mod rehearse;
mod replied;
mod report;
pub(super) mod restored;
mod send;
pub(crate) mod step;
mod target;
mod undo;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::time::Instant;
use toolspec_model::Effect;

use self::ask::Situation;
use self::compare::{Asked, Goal};
use self::conditions::Conditions;
use self::namesake::Namesake;
pub use self::preview::{Preview, preview, rehearse_reads};
use self::read_back::Polls;
use self::send::Job;
use self::step::Receipt;
use self::undo::Obstacle;
use super::facts::history::HistoryReader;
use super::facts::{Facts, Gap};
use super::guard::{self, Delivery, Guard, Plan, Recorded, Targets};
use super::mandate::Mandate;
use super::past::Past;
use super::rules::Findings;
use super::{Call, Stop};
use crate::backend::{Backend, Request};
use crate::contract::arguments::{Arguments, Form, undecoded};
use crate::contract::{self, State, Tool, Undo, Verification};
use crate::ledger::quorum::Quorum;
use crate::ledger::store::doubts::Stage;
use crate::ledger::store::now;
use crate::value::json::Object;
use crate::value::known::Reading;
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Violation};
use crate::value::text::MASK;

/// How old `now` may be when the rules have passed.
const FRESH_FOR: SignedDuration = SignedDuration::from_millis(50);

pub async fn run(call: &Call, tool: &'static Tool, given: &Value) -> Stop {
    run_under(call, tool, given, None).await.0
}

/// `mandate` is for a step of a change set.
fn run_under<'f>(
    call: &'f Call,
    tool: &'static Tool,
    given: &'f Value,
    mandate: Option<&'f Mandate<'f>>,
) -> BoxFuture<'f, (Stop, Receipt)> {
    Box::pin(async move {
        let backend = match call.backend() {
            Ok(backend) => backend,
            Err(not_set_up) => return (not_set_up.into(), Receipt::default()),
        };
        let arguments = match Arguments::decode(tool, given) {
            Ok(arguments) => arguments,
            Err(violations) => {
                let private = undecoded::masker(tool, given);
                let loggable = undecoded::loggable(tool, given, &private);
                let masker = backend.masker().with(&private);
                return (refuse(call, tool.name, &loggable, violations.into(), &masker).await, Receipt::default());
            }
        };
        let history = &HistoryReader::new(call);
        let mut write = Write::new(call, backend, tool, &arguments, history);
        let checked = write.check_arguments().await;
        let subject = call.subject(tool.name, &write.kept, &write.facts.masker());
        let stop = match checked {
            Ok(targets) => {
                let (masker, secrets) = (write.facts.masker().with(&write.facts.personal), write.private_arguments());
                Guard { call, history, targets, subject, secrets, masker, mandate }.run(&mut write).await
            }
            Err(outcome) => {
                Stop::Done(call.turn_down(&subject, outcome.masked(&write.facts.masker()), &write.facts.personal).await)
            }
        };
        (stop, Receipt { personal: write.facts.personal, ..write.receipt })
    })
}

pub async fn refuse(call: &Call, tool: &str, arguments: &Value, outcome: Outcome, masker: &Masker) -> Stop {
    let outcome = outcome.masked(masker);
    call.note_refusal(&call.subject(tool, arguments, masker), &outcome).await;
    Stop::Done(outcome)
}

pub(super) fn state_of(tool: &'static Tool) -> Option<&'static State> {
    match &tool.write?.verification {
        Verification::ReadBack(state) => Some(state),
        Verification::Impossible(_) => None,
    }
}

async fn read_before(state: &State, facts: &mut Facts<'_>) -> Result<Reading, Gap> {
    let address = facts.entries(state.read.args).await?;
    facts.fetch(state.read, address).await
}

struct Write<'a> {
    call: &'a Call,
    spec: &'static contract::Write,
    state: Option<&'static State>,
    arguments: &'a Arguments,
    /// The arguments, with secrets masked.
    shown: Value,
    /// The arguments as they are stored: secrets masked, and personal values cut to their last characters.
    kept: Value,
    /// The wire form of each argument, by its name.
    sent: Object,
    facts: Facts<'a>,
    /// The values that say which record it is.
    ids: Vec<Value>,
    /// The target as the last `look` read it.
    before: Reading,
    namesake: Option<Namesake>,
    /// The warnings from the last `prepare`.
    warnings: Vec<Violation>,
    /// Who must approve, by the last `prepare`.
    quorum: Quorum,
    /// The values of the parameters that have a `value`.
    computed: Object,
    request: Option<Request>,
    conditions: Conditions,
    /// While a change set is planned: the last earlier step that changes the target.
    follows: Option<usize>,
    /// Set while the job that the write has started is still running.
    job: Option<Job>,
    receipt: Receipt,
}

impl<'a> Write<'a> {
    fn new(
        call: &'a Call,
        backend: &'a Backend,
        tool: &'static Tool,
        arguments: &'a Arguments,
        history: &'a HistoryReader,
    ) -> Self {
        let facts = Facts { history: Some(history), ..Facts::new(backend, tool, arguments, Some(&call.caller)) };
        let shown = arguments.to(Form::Shown).into();
        Self {
            call,
            spec: tool.write.expect("only writes come here"),
            state: state_of(tool),
            arguments,
            kept: facts.personal.masked(&shown),
            shown,
            sent: arguments.to(Form::Wire),
            facts,
            ids: Vec::new(),
            before: Reading::default(),
            namesake: None,
            warnings: Vec::new(),
            quorum: Quorum::default(),
            computed: Object::new(),
            request: None,
            conditions: Conditions::default(),
            follows: None,
            job: None,
            receipt: Receipt::default(),
        }
    }

    /// Makes the checks that need no backend. Returns the target names that follow from the arguments.
    async fn check_arguments(&mut self) -> Result<Targets, Outcome> {
        // Rules on the time wait for the guard. It answers a repeat of a call that was sent, and voids a yes that is late.
        self.facts.scope.now = None;
        let mut findings = Findings::new(self.facts.tool.rules);
        self.facts.apply(&mut findings);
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

    /// All the arguments as text if their stored form hides anything. An approval is bound to a hash of this text.
    fn private_arguments(&self) -> String {
        let is_private = self.facts.tool.takes_private && self.kept != Value::from(self.arguments.to(Form::Model));
        if is_private { crate::value::canonical::canonical(&self.sent.clone().into()) } else { String::new() }
    }

    fn shown_computed(&self) -> Object {
        let mut shown = self.computed.clone();
        for computed in self.facts.tool.computed.iter().filter(|it| it.field.secret || it.field.has_secret_part) {
            if let Some(value) = shown.get_mut(computed.field.name) {
                *value = MASK.into();
            }
        }
        shown
    }

    async fn undo_obstacle(&self, goals: &[&Goal]) -> Option<Obstacle> {
        let (undo, state) = self.spec.undo.as_ref().zip(self.state)?;
        if let Undo::Call { tool, .. } = undo
            && self.call.pass_gate(tool.name).await.is_err()
        {
            return Some(Obstacle::Off(tool.name));
        }
        if self.has_unread_namesake() {
            return Some(Obstacle::Refused("The target may exist already, and the undo would delete it.".into()));
        }
        let mut facts = self.facts.clone();
        // A caller cannot be handed an undo whose values it may not see.
        if self.call.caller.rights.hides_personal {
            facts.secrets.add_all_of(&self.facts.personal);
        }
        rehearse::obstacle(undo, &self.asked(state), goals, facts).await
    }

    /// Applies the rules and builds the request. Returns whether a rule or `approval` calls for a yes.
    async fn judge_and_build(&mut self) -> Result<bool, Outcome> {
        let tool = self.facts.tool;
        let base = match self.spec.merge.zip(self.target_state()).filter(|_| !self.before.raw.is_null()) {
            Some((merge, state)) => merge::base(merge, tool, state, &self.sent, &self.before)?,
            None => Object::new(),
        };
        let mut findings = Findings::new(tool.rules);
        self.facts.judge(&mut findings).await?;
        // A window may have closed while the call waited for its reads or its turn. Those are at hand now.
        if self.facts.scope.now.is_some_and(|began| Timestamp::now().duration_since(began) > FRESH_FOR) {
            (self.facts.scope.now, findings) = (Some(Timestamp::now()), Findings::new(tool.rules));
            self.facts.judge(&mut findings).await?;
        }
        self.computed = self.facts.computed().await?;
        let values = self.sent.clone().into_iter().chain(self.computed.clone()).collect();
        self.request = Some(Request::build(tool, values, base)?);
        self.warnings = findings.warnings;
        self.quorum = Quorum::new(self.spec.approval.into_iter().chain(findings.approvals), &self.call.caller.aliases);
        Ok(findings.needs_yes || !self.quorum.is_empty())
    }
}

impl guard::Write for Write<'_> {
    async fn look(&mut self, past: &Past) -> Result<Vec<String>, Outcome> {
        let tool = self.facts.tool;
        let Facts { backend, caller, history, forecast, .. } = self.facts;
        self.facts = Facts { history, forecast, ..Facts::new(backend, tool, self.arguments, caller) };
        if let Some(state) = self.state.filter(|state| state.creates) {
            Box::pin(self.look_for_namesake(state)).await;
        }
        let Some(state) = self.target_state() else { return Ok(Vec::new()) };
        // The last write was seen once, but the backend may still serve a stale read. Merging into that would restore
        // the old values, so wait for the lag to pass.
        let lag = past.at(Stage::Seen).map(|write| write.ends - now()).max().unwrap_or(0);
        let mut polls = Polls::new(Duration::from_millis(lag.max(0) as u64));
        let address = self.facts.entries(state.read.args).await?;
        let reading = loop {
            let began = Instant::now();
            let reading = self.facts.fetch(state.read, address.clone()).await;
            let lags =
                |it: &Reading| past.at(Stage::Seen).any(|write| evidence::lags_behind(&write.evidence, &it.known));
            if !reading.as_ref().is_ok_and(lags) || !polls.wait(began).await {
                break reading;
            }
            if let Some(forecast) = forecast {
                forecast.forget_replies();
            }
        };
        let (reading, follows) = self.facts.foresee(state.read, &address, reading);
        (self.before, self.follows) = (reading?, follows);
        merge::set_before(&mut self.facts.scope, tool, self.before.known.clone());
        Ok(target::of_record(self.call, tool, &self.before.known))
    }

    async fn prepare(&mut self, past: &Past) -> Result<Plan, Outcome> {
        let (tool, target) = (self.facts.tool, self.target_state());
        let shown_before = target.map(|state| self.facts.shown(state.read, &self.before.raw)).unwrap_or_default();
        let suspects = masked::in_arguments(&self.sent, &self.before, self.facts.masks())?;
        let rule_asks = self.judge_and_build().await?;
        self.add_conditions(past)?;
        let goals = match self.state {
            Some(state) => compare::goals(state, &self.sent, &mut self.facts).await,
            None => Vec::new(),
        };
        let goals: Vec<_> = goals.iter().flatten().collect();
        let obstacle = self.undo_obstacle(&goals).await;
        let evidence = target
            .map(|state| evidence::of_intent(&self.asked(state), &self.ids, &self.kept, &shown_before, &self.facts))
            .unwrap_or_default();
        let moves = match past.undone.as_ref().zip(target) {
            Some((undone, state)) => self.moves_since(undone, state, &shown_before, &goals),
            None => Vec::new(),
        };

        let needs_person = !suspects.is_empty() || !moves.is_empty();
        let is_plain = obstacle.is_none() && !needs_person;
        let needs_yes = tool.effect != Effect::Reversible || !is_plain || rule_asks || past.calls_for_a_yes();
        if !needs_yes && !past.is_shown {
            return Ok(Plan { evidence, ..Plan::default() });
        }
        let can_undo = tool.effect != Effect::Irreversible && obstacle.is_none();
        let before = Arc::unwrap_or_clone(shown_before);
        let situation = Situation { before, goals, computed: self.shown_computed(), obstacle, suspects, moves };
        let (question, basis) = self.question(&situation).await?;
        let (question, target) = (Some(question), situation.before);
        Ok(Plan { needs_yes, question, needs_person, basis, evidence, target, can_undo })
    }

    async fn send(&mut self, recorded: Recorded) -> Delivery {
        self.receipt.write = Some(recorded.id);
        let request = self.request.take().expect("the guard prepares first");
        self.send_and_read_back(&request).await
    }

    async fn follow(&mut self) -> Option<Delivery> {
        let job = self.job.take()?;
        Some(Box::pin(self.wait_for(job)).await)
    }

    fn was_overtaken(&self) -> bool {
        self.conditions.was_overtaken
    }

    fn idempotency_key(&self) -> &str {
        &self.conditions.idempotency_key
    }

    fn masker(&self) -> Masker {
        self.facts.masker_for_results()
    }

    fn personal(&self) -> Masker {
        self.facts.personal.clone()
    }
}
