//! A write as one step of a change set: planned on a forecast, and later run like any other write.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{Write, run_under};
use crate::backend::Backend;
use crate::call::approval::Consent;
use crate::call::facts::forecast::{Forecast, Prediction};
use crate::call::facts::history::{self, HistoryReader};
use crate::call::guard::{Plan, Targets, Write as _};
use crate::call::mandate::Mandate;
use crate::call::past::Past;
use crate::call::{Call, Stop};
use crate::contract::Tool;
use crate::contract::arguments::{Arguments, Form, undecoded};
use crate::ledger::basis::Basis;
use crate::ledger::life::RequestKind;
use crate::ledger::question::Question;
use crate::ledger::question::words::Words;
use crate::ledger::store::audit::Subject;
use crate::ledger::store::leases;
use crate::ledger::store::past::Sent;
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Status, Violation};

#[derive(Clone)]
pub struct Change {
    /// What results and questions call the step.
    pub number: usize,
    pub tool: &'static Tool,
    pub arguments: Value,
    /// The write that it takes back.
    pub undoes: Option<Sent>,
}

/// A step's arguments, as the set's own row and its approval need them.
pub struct Described {
    /// Their stored form.
    pub kept: Value,
    /// All of them as text, if the stored form hides anything.
    pub private: String,
    pub secrets: Masker,
    pub personal: Masker,
}

pub struct Planned {
    /// What the step would ask by itself.
    pub question: Question,
    pub basis: Basis,
    pub needs_yes: bool,
    pub needs_person: bool,
    pub can_undo: bool,
    /// See [`Past::last_writes`].
    pub last_writes: [Option<i64>; 2],
    /// The position of the last earlier step that changes the same target.
    pub follows: Option<usize>,
    /// Each computed value that only repeats a volatile field, such as a version, with the name of that field.
    pub echoes: Vec<(String, &'static str)>,
    pub predictions: Vec<Prediction>,
    /// The step as an item of a history.
    pub in_history: Value,
    /// The arguments with their defaults.
    pub arguments: Value,
    /// Those of its rules, with secrets masked.
    pub warnings: Vec<Violation>,
}

/// What a set needs to know of a step that it ran, besides the outcome.
#[derive(Default)]
pub struct Receipt {
    /// Its row in the audit log. `None` if it was not sent.
    pub write: Option<i64>,
    pub is_in_doubt: bool,
    /// The target as it was read back.
    pub after: Arc<Value>,
    pub personal: Masker,
}

impl Change {
    pub fn describe(&self, call: &Call, backend: &Backend) -> Described {
        let Ok(arguments) = Arguments::decode(self.tool, &self.arguments) else {
            let secrets = undecoded::masker(self.tool, &self.arguments);
            let kept = undecoded::loggable(self.tool, &self.arguments, &secrets);
            return Described { kept, private: String::new(), secrets, personal: Masker::default() };
        };
        let history = HistoryReader::new(call);
        let write = Write::new(call, backend, self.tool, &arguments, &history);
        let private = write.private_arguments();
        Described { kept: write.kept, private, secrets: write.facts.secrets, personal: write.facts.personal }
    }

    /// Checks the step as if those in `forecast` had run, and sends nothing. Also gives the personal data that it saw.
    pub async fn plan(
        &self,
        call: &Call,
        backend: &Backend,
        position: usize,
        forecast: &Forecast,
    ) -> (Result<Planned, Outcome>, Masker) {
        if let Err(refusal) = call.pass_gate(self.tool.name).await {
            return (Err(refusal), Masker::default());
        }
        let arguments = match Arguments::decode(self.tool, &self.arguments) {
            Ok(arguments) => arguments,
            Err(violations) => {
                let masker = backend.masker().with(&undecoded::masker(self.tool, &self.arguments));
                return (Err(Outcome::from(violations).masked(&masker)), Masker::default());
            }
        };
        let history = HistoryReader::new(call);
        let mut write = Write::new(call, backend, self.tool, &arguments, &history);
        write.facts.forecast = Some(forecast);
        let planned = write.plan(self, position).await.map_err(|refusal| refusal.masked(&write.masker()));
        (planned, write.facts.personal)
    }

    pub async fn run(&self, call: &Call, mandate: &Mandate<'_>) -> (Outcome, Receipt) {
        match run_under(call, self.tool, &self.arguments, Some(mandate)).await {
            (Stop::Done(outcome), receipt) => (outcome, receipt),
            (Stop::Ask { .. }, _) => unreachable!("a step never asks"),
        }
    }
}

impl Write<'_> {
    async fn plan(&mut self, change: &Change, position: usize) -> Result<Planned, Outcome> {
        let (call, tool) = (self.call, self.facts.tool);
        let targets = self.check_arguments().await?;
        let subject = call.subject(tool.name, &self.kept, &self.facts.masker());
        let mut names = targets.names.clone();
        let mut past = settled_past(call, &subject, &mut names, &targets).await?;
        let further: Vec<_> = self.look(&past).await?.into_iter().filter(|name| !names.contains(name)).collect();
        if !further.is_empty() {
            names.extend(further);
            past = settled_past(call, &subject, &mut names, &targets).await?;
        }
        past.is_shown = true;
        past.undone = change.undoes.clone().or(past.undone);

        let Plan { needs_yes, question, needs_person, mut basis, can_undo, .. } = self.prepare(&past).await?;
        let mut question = question.expect("the step is shown");
        let secrets = self.private_arguments();
        past.add_to(&mut basis);
        past.warn(&mut question, !secrets.is_empty(), false);
        basis.add("call", &subject.digest.clone().into(), None);
        if needs_yes {
            warn_of_an_earlier_answer(call, &subject, &mut question).await?;
        }
        Ok(Planned {
            question,
            basis,
            needs_yes,
            needs_person: needs_person || past.needs_person(&targets),
            can_undo,
            last_writes: past.last_writes(),
            follows: self.follows,
            echoes: self.echoes(),
            predictions: self.predictions(position).await,
            in_history: history::item(tool.name, self.shown.clone(), &call.caller.name, Timestamp::now(), "verified"),
            arguments: self.arguments.to(Form::Model).into(),
            warnings: Outcome::new(Status::Ok).warn(&self.warnings).masked(&self.masker()).details.warnings,
        })
    }

    fn echoes(&self) -> Vec<(String, &'static str)> {
        let volatile = self.state.map_or(&[][..], |state| state.volatile);
        let fields = volatile.iter().filter_map(|path| path.first().copied());
        let field_with = |value| fields.clone().find(|field| self.before.known.get(field) == Some(value));
        self.computed.iter().filter_map(|(name, value)| Some((name.clone(), field_with(value)?))).collect()
    }
}

/// A plan holds no lease, so a doubt may just be another write on its way. Waiting for the lease tells them apart.
async fn settled_past(
    call: &Call,
    subject: &Subject,
    names: &mut Vec<String>,
    targets: &Targets,
) -> Result<Past, Outcome> {
    let history = call.pipeline.store.history(&targets.recall(subject, names)).await?;
    let past = Past::of(call, subject, history, false);
    if !past.is_in_doubt() && !past.repeats_unknown_call() {
        return Ok(past);
    }
    loop {
        let (leases, history) = call.lease_all(names, subject, targets).await?;
        let past = Past::of(call, subject, history, false);
        let has_changed = past.recheck(call).await;
        leases::release(leases).await;
        if !has_changed? {
            return Ok(past);
        }
    }
}

/// A call that a person has declined must not pass unnoticed among many others.
async fn warn_of_an_earlier_answer(call: &Call, subject: &Subject, question: &mut Question) -> Result<(), Outcome> {
    let masker = &Masker::default();
    let consent = Consent { call, kind: RequestKind::Write, subject, secrets: "", masker, needs_person: false };
    let refused = consent.earlier().await?.filter(|request| request.was_refused());
    if let Some(warning) = refused.and_then(|request| request.reason_to_ask_again(Words::of(question.language))) {
        question.warn(&warning);
    }
    Ok(())
}
