//! What the steps of a change set see while it is planned: the backend as it is now, read once, with the changes that
//! the earlier steps expect to make on top.
//!
//! A forecast may be wrong. Each step is checked again on the real state before it is sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Facts, Gap, or_absent};
use crate::backend::{Failure, Reply};
use crate::contract::expression::Source;
use crate::contract::{FieldPath, History, Read, Tool};
use crate::value::json::{self, Object};
use crate::value::known::{self, Reading, Unknown};
use crate::value::text::plain;

type Answer = Result<Reply, Failure>;

pub struct Forecast {
    replies: Mutex<Replies>,
    predictions: Vec<Prediction>,
    /// The planned steps, as items of a history.
    writes: Vec<Value>,
}

struct Replies {
    by_address: HashMap<String, Arc<OnceCell<Answer>>>,
    /// How many more bytes are kept. Past that, a reply is read again by each step that needs it.
    room: usize,
}

/// What one step expects to do to one record.
pub struct Prediction {
    /// The step's position in its set.
    pub step: usize,
    /// The read that shows the record, and its arguments if they are known.
    pub read: &'static Read,
    pub address: Option<Object>,
    /// The record's key, by which other reads show it.
    pub key: Option<String>,
    pub effect: Effect,
}

pub enum Effect {
    Removes,
    /// Each field with its value, which is a mark if it cannot be told.
    Sets(Vec<(FieldPath, Value)>),
    Creates(Value),
}

impl Forecast {
    pub fn new(room: usize) -> Self {
        let replies = Replies { by_address: HashMap::new(), room }.into();
        Self { replies, predictions: Vec::new(), writes: Vec::new() }
    }

    /// Sends the request, unless another step has done so.
    pub(super) async fn reply(&self, address: String, sending: impl Future<Output = Answer>) -> Answer {
        let cell = self.replies.lock().unwrap().by_address.entry(address.clone()).or_default().clone();
        let send = async || {
            let answer = sending.await;
            let mut replies = self.replies.lock().unwrap();
            match replies.room.checked_sub(answer.as_ref().map_or(0, |reply| reply.data.len())) {
                Some(room) => replies.room = room,
                None => _ = replies.by_address.remove(&address),
            }
            answer
        };
        cell.get_or_init(send).await.clone()
    }

    /// For when a reply has turned out to be stale.
    pub fn forget_replies(&self) {
        self.replies.lock().unwrap().by_address.clear();
    }

    pub fn add(&mut self, predictions: Vec<Prediction>, write: Value) {
        self.predictions.extend(predictions);
        self.writes.push(write);
    }

    pub(super) fn writes_in(&self, history: &History) -> impl Iterator<Item = Value> {
        self.writes.iter().filter(|write| history.tools.iter().any(|tool| write["tool"] == *tool)).cloned()
    }

    /// Whether a step that was planned by itself may see anything else after the steps so far. `own` are its predictions.
    pub fn bears_on(&self, tool: &Tool, own: &[Prediction]) -> bool {
        let is_looked_up = |earlier: &Prediction| {
            tool.lookups.iter().any(|(_, read)| read.tool.record.kind == earlier.read.tool.record.kind)
        };
        let is_target = |earlier: &Prediction| {
            own.iter().any(|it| earlier.is_about(it.read, it.address.as_ref(), it.key.as_deref()))
        };
        tool.histories.iter().any(|history| self.writes_in(history).next().is_some())
            || self.predictions.iter().any(|earlier| is_looked_up(earlier) || is_target(earlier))
    }
}

impl Facts<'_> {
    /// What `read` will give once the earlier steps have run, and the last of them that changes it.
    pub fn foresee(
        &self,
        read: &Read,
        address: &Object,
        reading: Result<Reading, Gap>,
    ) -> (Result<Reading, Gap>, Option<usize>) {
        let Some(Forecast { predictions, .. }) = self.forecast else { return (reading, None) };
        let mut record = match reading {
            Ok(reading) => reading,
            Err(Gap::Missing) => Reading::default(),
            Err(gap) => return (Err(gap), None),
        };
        let mut last = None;
        for prediction in predictions {
            let is_about_it = prediction.is_about(read, Some(address), key_of(read, &record.known).as_deref())
                || matches!(&prediction.effect, Effect::Creates(new) if record.raw.is_null()
                    && read.tool.record.kind == prediction.read.tool.record.kind
                    && self.is_found(read, new) == Some(true));
            match read.tool.rows.filter(|_| read.find.is_none()) {
                Some(rows) => prediction.apply_to_list(read, address, rows, &mut record),
                None if is_about_it => {
                    prediction.effect.apply(Arc::make_mut(&mut record.raw), Arc::make_mut(&mut record.known));
                    last = Some(prediction.step);
                }
                None => {}
            }
        }
        let is_gone = record.raw.is_null() || last.is_some() && self.is_found(read, &record.known) == Some(false);
        (if is_gone { or_absent(read, Err(Gap::Missing)) } else { Ok(record) }, last)
    }

    /// Whether the `find` of `read` picks this row. `None` if it has none, or cannot tell.
    fn is_found(&self, read: &Read, row: &Value) -> Option<bool> {
        let (find, mut scope) = (read.find?, self.scope.clone());
        scope.set(Source::Row, row.clone());
        find.evaluate(&scope).ok()
    }
}

/// The key of a record that `read` gives.
pub fn key_of(read: &Read, record: &Value) -> Option<String> {
    let key = known::at(record, read.tool.record.key?);
    (key.is_string() || key.is_number()).then(|| plain(key).into_owned())
}

impl Prediction {
    /// One tool names a record by its arguments. A key may be unique only under those, so it decides only between tools.
    fn is_about(&self, read: &Read, address: Option<&Object>, key: Option<&str>) -> bool {
        let has_same_key = key.is_some() && key == self.key.as_deref();
        if !std::ptr::eq(read.tool, self.read.tool) {
            return has_same_key && read.tool.record.kind == self.read.tool.record.kind;
        }
        let is_same = |(these, those): (&Object, &Object)| {
            let is_in_those = |(name, value)| those.get(name).is_some_and(|other| plain(other) == plain(value));
            these.len() == those.len() && these.iter().all(is_in_those)
        };
        address.zip(self.address.as_ref()).is_some_and(is_same) && (read.find.is_none() || has_same_key)
    }

    /// A new record joins only a list that is read with no arguments, since those may leave it out.
    fn apply_to_list(&self, read: &Read, address: &Object, path: FieldPath, list: &mut Reading) {
        fn rows_of(data: &mut Value, path: FieldPath) -> Option<&mut Vec<Value>> {
            path.iter().try_fold(data, |value, key| value.get_mut(key))?.as_array_mut()
        }
        if read.tool.record.kind != self.read.tool.record.kind {
            return;
        }
        let (raw, known) = (Arc::make_mut(&mut list.raw), Arc::make_mut(&mut list.known));
        let Some((raw, known)) = rows_of(raw, path).zip(rows_of(known, path)) else { return };
        let position = known.iter().position(|row| self.key.is_some() && key_of(read, row) == self.key);
        match (position, &self.effect) {
            (Some(position), Effect::Removes) => _ = (raw.remove(position), known.remove(position)),
            (Some(position), effect) => effect.apply(&mut raw[position], &mut known[position]),
            (None, Effect::Creates(record)) if address.is_empty() => {
                raw.push(as_shown(record));
                known.push(record.clone());
            }
            (None, _) => {}
        }
    }
}

impl Effect {
    pub fn apply(&self, raw: &mut Value, known: &mut Value) {
        match self {
            Self::Removes => (*raw, *known) = (Value::Null, Value::Null),
            Self::Creates(record) => (*raw, *known) = (as_shown(record), record.clone()),
            Self::Sets(_) if raw.is_null() => {}
            Self::Sets(fields) => {
                for (path, value) in fields {
                    json::put(raw, path, as_shown(value));
                    if Unknown::of(known).is_none() {
                        json::put(known, path, value.clone());
                    }
                }
            }
        }
    }
}

fn as_shown(known: &Value) -> Value {
    let mut shown = known.clone();
    known::unmark(&mut shown);
    shown
}
