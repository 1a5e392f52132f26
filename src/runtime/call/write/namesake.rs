//! A creation whose caller names the new record. Some backends then answer with the record that has that name already,
//! which must not pass for a new one: its undo would delete it.

use serde_json::Value;
use toolspec_model::Place;

use super::Write;
use super::compare;
use crate::call::facts::{Facts, Gap};
use crate::contract::State;
use crate::contract::expression::Source;
use crate::value::json::{self, Object};
use crate::value::known::{self, Reading};
use crate::value::text::plain;

/// The place that the caller has named, as it was read before the write.
pub struct Namesake {
    /// The id that was given, and those parts of the address that otherwise come from the reply.
    names: Vec<Value>,
    address: Object,
    /// A reply that repeats the arguments.
    reply: Value,
    seen: Seen,
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Free,
    Taken,
    Unread,
}

impl Write<'_> {
    /// What it finds becomes `before`.
    pub(super) async fn look_for_namesake(&mut self, state: &'static State) {
        (self.before, self.namesake) = Default::default();
        let (mut facts, key) = (self.facts.clone(), key_of(state));
        let mut values = self.sent.clone();
        values.extend(facts.computed().await.unwrap_or_default());
        // An id further up in the path is a parent's.
        let path = facts.tool.route.path;
        values.retain(|name, _| !path.trim_end_matches('/').contains(&format!("{{{name}}}/")));
        let whole = facts.tool.params.iter().find(|param| param.place == Place::WholeBody);
        let given = |name: &str| {
            let in_body = || values.get(whole?.name)?.get(name);
            values.get(name).or_else(in_body).filter(|it| it.is_string() || it.is_number()).cloned()
        };
        let id = key.last().and_then(|name| given(name));
        let mut record = Value::from(Object::new());
        for goal in compare::goals(state, &self.sent, &mut facts).await.into_iter().flatten() {
            goal.value.iter().for_each(|value| json::put(&mut record, goal.field(), value.clone()));
        }
        id.iter().for_each(|id| json::put(&mut record, key, id.clone()));
        let mut reply = record.clone();
        json::put(&mut reply, state.read.at, record);
        facts.scope.set(Source::Reply, reply.clone());

        let (mut address, mut names) = (Object::new(), Vec::from_iter(id));
        for (name, entry) in state.read.args {
            if let Ok(value) = self.facts.clone().evaluate(*entry).await {
                address.extend(value.map(|value| ((*name).into(), value)));
                continue;
            }
            let Some(value) = facts.evaluate(*entry).await.ok().flatten().or_else(|| given(name)) else { return };
            names.push(value.clone());
            address.insert((*name).into(), value);
        }
        if names.is_empty() {
            return;
        }
        let reading = facts.fetch(state.read, address.clone()).await;
        let seen = match facts.foresee(state.read, &address, reading).0 {
            Ok(reading) if !reading.known.is_null() => {
                self.before = reading;
                Seen::Taken
            }
            // No record can be at an address that the read refuses.
            Ok(_) | Err(Gap::Missing | Gap::Invalid(_)) => Seen::Free,
            Err(_) => Seen::Unread,
        };
        self.namesake = Some(Namesake { names, address, reply, seen });
    }

    /// Forgets the record that was found, if the reply names another.
    pub(super) async fn settle_namesake(&mut self, state: &State) {
        let Some(namesake) = self.namesake.as_mut().filter(|it| it.seen == Seen::Taken) else { return };
        let Ok(answered) = self.facts.entries(state.read.args).await else { return };
        let is_there =
            |(name, value): (&String, &Value)| namesake.address.get(name).is_some_and(|it| resemble(it, value));
        if !answered.iter().all(is_there) || !finds(state, &self.before, &mut self.facts).await {
            (self.before, namesake.seen) = (Reading::default(), Seen::Unread);
        }
    }

    /// Whether the record has a name that the caller gave, and no read has shown that it was not there before.
    pub(super) async fn may_be_old(&self, state: &State, after: &Reading) -> bool {
        let Some(Namesake { names, address, reply, seen }) = &self.namesake else { return false };
        let mut facts = self.facts.clone();
        let answered = facts.entries(state.read.args).await.unwrap_or_default();
        let is_same = |(name, value): (&String, &Value)| address.get(name).is_some_and(|it| plain(it) == plain(value));
        facts.scope.set(Source::Reply, reply.clone());
        if *seen == Seen::Free && answered.iter().all(is_same) && finds(state, after, &mut facts).await {
            return false;
        }
        let mut its_names = answered.values().chain([known::at(&after.known, key_of(state))]);
        its_names.any(|its| names.iter().any(|given| resemble(given, its)))
    }

    pub(super) fn has_namesake(&self) -> bool {
        self.namesake.as_ref().is_some_and(|it| it.seen == Seen::Taken)
    }

    pub(super) fn has_unread_namesake(&self) -> bool {
        self.namesake.as_ref().is_some_and(|it| it.seen == Seen::Unread)
    }
}

fn key_of(state: &State) -> &'static [&'static str] {
    state.read.tool.record.key.unwrap_or(&["id"])
}

async fn finds(state: &State, row: &Reading, facts: &mut Facts<'_>) -> bool {
    let Some(find) = state.read.find else { return true };
    facts.scope.set(Source::Row, row.known.clone());
    facts.evaluate(find).await.unwrap_or(false)
}

fn resemble(this: &Value, that: &Value) -> bool {
    known::spelling_free(this) == known::spelling_free(that)
}
