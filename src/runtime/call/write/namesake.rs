//! A creation whose caller names the new record. Some backends then answer with the record that has that name already,
//! which must not pass for a new one: its undo would delete it.

use serde_json::Value;

use super::Write;
use super::compare;
use crate::call::facts::Gap;
use crate::contract::State;
use crate::contract::expression::Source;
use crate::value::json::{self, Object};
use crate::value::known::{self, Likeness, Reading};

/// A place that the caller has named, and that is not known to be free.
pub struct Namesake {
    address: Object,
    pub is_unread: bool,
}

impl Write<'_> {
    /// Reads the place that the record would have if the reply repeated the arguments. What is there becomes `before`.
    pub(super) async fn look_for_namesake(&mut self, state: &'static State) {
        (self.before, self.namesake) = Default::default();
        let mut facts = self.facts.clone();
        let mut record = Value::from(Object::new());
        for goal in compare::goals(state, &self.sent, &mut facts).await.into_iter().flatten() {
            goal.value.iter().for_each(|value| json::put(&mut record, goal.field(), value.clone()));
        }
        let key = state.read.tool.record.key.unwrap_or(&["id"]);
        if state.read.find.is_some() && json::at(&record, key).is_null() {
            return;
        }
        let mut reply = record.clone();
        json::put(&mut reply, state.read.at, record);
        facts.scope.set(Source::Reply, reply);
        let Ok(address) = facts.entries(state.read.args).await else { return };
        let reading = facts.fetch(state.read, address.clone()).await;
        match facts.foresee(state.read, &address, reading).0 {
            Ok(reading) if reading.known.is_null() => {}
            Ok(reading) => (self.before, self.namesake) = (reading, Some(Namesake { address, is_unread: false })),
            // No record can be at an address that the read refuses, or that only the true reply gives.
            Err(Gap::Missing | Gap::SeemsMissing(_) | Gap::Invalid(_) | Gap::Unevaluable(_)) => {}
            Err(_) => self.namesake = Some(Namesake { address, is_unread: true }),
        }
    }

    /// Forgets the namesake if the reply shows that the backend has put the new record elsewhere.
    pub(super) async fn settle_namesake(&mut self, state: &State) {
        let Some(Namesake { address, is_unread }) = &self.namesake else { return };
        let Ok(answered) = self.facts.entries(state.read.args).await else { return };
        let mut is_elsewhere = known::equal(&answered.into(), &address.clone().into()) == Likeness::Different;
        if let Some(find) = state.read.find.filter(|_| !is_unread) {
            self.facts.scope.set(Source::Row, self.before.known.clone());
            is_elsewhere |= matches!(self.facts.evaluate(find).await, Ok(false));
        }
        if is_elsewhere {
            (self.before, self.namesake) = (Reading::default(), None);
        }
    }

    pub(super) fn may_have_namesake(&self) -> bool {
        self.namesake.as_ref().is_some_and(|it| it.is_unread)
    }
}
