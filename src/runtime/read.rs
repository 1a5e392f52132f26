//! A read: decode, rules, send. It never touches the store, and the backend's data stays text from end to end.

use serde_json::Value;

use super::api::Tool;
use super::arguments::{self, Arguments, Object};
use super::backend::{Backend, Purpose, Reply};
use super::budget::Budget;
use super::budget::rows::List;
use super::budget::view::View;
use super::facts::Facts;
use super::outcome::{Outcome, Status};
use super::paging::Page;
use super::rules::Findings;
use super::scope::Source;

pub async fn run(backend: &Backend, tool: &'static Tool, mut given: Value, budget: Budget) -> Outcome {
    let view = tool.rows.and_then(|_| given.as_object_mut()?.shift_remove("view")).filter(|view| !view.is_null());
    let view = view.map_or(Ok(View::default()), |view| arguments::decode_one("view", &view));
    let (arguments, view) = match (Arguments::decode(tool, &given), view) {
        (Ok(arguments), Ok(view)) => (arguments, view),
        (arguments, view) => {
            let violations: Vec<_> = [arguments.err(), view.err()].into_iter().flatten().flatten().collect();
            return Outcome::from(violations).masked(&backend.masker());
        }
    };
    let mut facts = Facts::new(backend, tool, &arguments);
    let outcome = fetch(&mut facts, &arguments, view, budget).await.unwrap_or_else(|outcome| outcome);
    outcome.masked(&facts.masker())
}

async fn fetch(facts: &mut Facts<'_>, arguments: &Arguments, view: View, budget: Budget) -> Result<Outcome, Outcome> {
    let mut findings = Findings::new(facts.tool.rules);
    facts.judge(&mut findings).await?;
    let request = facts.request(arguments, Object::new()).await?;
    let reply = facts.backend.send(&request, Purpose::Read, &facts.secrets).await?;
    let outcome = Outcome::new(Status::Ok).warn(&findings.warnings);
    let (Some(path), Some(Value::Object(arguments))) = (facts.tool.rows, facts.scope.take(Source::Given)) else {
        return Ok(facts.with_reply(outcome, reply));
    };
    let page = Page::of(facts.tool, &arguments, &reply);
    Ok(List { path, view, page, arguments: &arguments }.show(facts.with_reply(outcome, reply), budget))
}

impl Facts<'_> {
    /// Makes the tool's reply the outcome's data, masked.
    pub(super) fn with_reply(&mut self, outcome: Outcome, Reply { mut data, attachment, .. }: Reply) -> Outcome {
        if let Some(shape) = self.tool.returns.filter(|_| self.tool.returns_secrets) {
            data = self.secrets.declared(shape, &data);
        }
        Outcome { data: Some(self.masker().json(data)), attachments: attachment.into_iter().collect(), ..outcome }
    }
}
