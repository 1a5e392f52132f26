//! What a step of a change set expects to leave behind, for the steps after it.

use serde_json::Value;

use super::Write;
use super::compare::{self, Goal, dotted};
use crate::call::facts::forecast::{Effect, Prediction, key_of};
use crate::contract::expression::Source;
use crate::contract::{Expect, FieldPath, State};
use crate::value::json::{self, Object};
use crate::value::known::{self, Cause};
use crate::value::shape::Shape;

impl Write<'_> {
    /// Call it after `prepare`.
    pub(super) async fn predictions(&mut self, step: usize) -> Vec<Prediction> {
        let Some(state) = self.state else { return Vec::new() };
        let (read, before) = (state.read, self.before.known.clone());
        let predict = |address, key, effect| Prediction { step, read, address, key, effect };
        let goals = compare::goals(state, &self.sent, &mut self.facts).await;
        let fields: Vec<_> = goals.iter().flatten().map(|goal| (goal.field(), self.foreseen_value(goal))).collect();
        if state.creates {
            // The reply will hold the new record, whose id the caller may have chosen.
            self.facts.scope.set(Source::Reply, new_record(state, &Object::new(), &fields));
        }
        let address = self.facts.entries(read.args).await.ok();
        if matches!(state.expect, Expect::Gone) {
            return vec![predict(address, key_of(read, &before), Effect::Removes)];
        }
        if before.is_null() {
            let record = new_record(state, &address.clone().unwrap_or_default(), &fields);
            return vec![predict(address, key_of(read, &record), Effect::Creates(record))];
        }
        let (effect, mut after) = (Effect::Sets(fields), Value::clone(&before));
        effect.apply(&mut Value::clone(&before), &mut after);
        let mut predictions = vec![predict(address.clone(), key_of(read, &before), effect)];
        let renamed = match state.after {
            Some(entries) => self.facts.entries(entries).await.ok(),
            None => None,
        };
        if renamed.is_some() && renamed != address {
            predictions.push(predict(address, None, Effect::Removes));
            predictions.push(predict(renamed, key_of(read, &after), Effect::Creates(after)));
        }
        predictions
    }

    /// A secret is left out, since the later steps would not know to mask it.
    fn foreseen_value(&self, goal: &Goal) -> Value {
        let value = goal.value.clone().filter(|value| !self.facts.masker().finds(value));
        value.unwrap_or_else(|| unforeseen(&dotted(goal.field())))
    }
}

/// The backend fills in the fields that the write does not set, so those are not known.
fn new_record(state: &State, address: &Object, fields: &[(FieldPath, Value)]) -> Value {
    let members = if let Some(Shape::Object(members)) = state.read.shape() { *members } else { &[] };
    let value_of = |name: &str| address.get(name).cloned().unwrap_or_else(|| unforeseen(name));
    let mut record = members.iter().map(|member| (member.name, value_of(member.name))).collect();
    for (path, value) in fields {
        let Some((first, rest)) = path.split_first() else { return value.clone() };
        if !rest.is_empty() && known::Unknown::of(json::at(&record, &[first])).is_some() {
            json::put(&mut record, &[first], Object::new().into());
        }
        json::put(&mut record, path, value.clone());
    }
    record
}

fn unforeseen(name: &str) -> Value {
    known::mark(Cause::Withheld, name, "…".into())
}
