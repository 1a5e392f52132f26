//! Keeps a result within its byte budget. What is left is valid JSON, and says what was cut.

pub mod rows;
mod shrink;
mod summary;
pub mod view;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::shrink::{Cut, shrink};
use crate::value::details::{Details, Truncated};
use crate::value::json::{self, Object};
use crate::value::outcome::{Attachment, Outcome, Status, result_text};

/// The smallest budget, which leaves room for the status and for saying what was cut.
pub const SMALLEST: usize = 1000;
/// Clients show an image or keep a file apart from the text, so these get a multiple of the budget.
const ATTACHMENT_FACTOR: usize = 50;

/// A result as it goes to the caller.
#[derive(Clone)]
pub struct Finished {
    pub status: Status,
    /// One compact JSON object, masked and within the budget.
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// Seconds to wait, if a rate limit declined the call.
    pub retry_after: Option<u64>,
}

impl Finished {
    /// The result for a transport without content blocks, such as REST. Attachments go inside the JSON object.
    pub fn with_attachments(mut self) -> String {
        if !self.attachments.is_empty() {
            self.text.pop();
            self.text.extend([r#","attachments":"#, &json::to_text(&self.attachments), "}"]);
        }
        self.text
    }
}

#[derive(Clone, Copy)]
pub struct Budget(usize);

impl Budget {
    /// A budget of 0 means no limit.
    pub fn new(bytes: usize) -> Self {
        Self(if bytes == 0 { usize::MAX } else { bytes.max(SMALLEST) })
    }

    pub fn bytes(self) -> usize {
        self.0
    }

    /// JSON text, cut down to the budget.
    pub fn excerpt(self, text: &str) -> String {
        shrink(text, self.0, "", &mut Vec::new())
    }

    /// The bytes left for `data`, given an outcome that has no data yet.
    pub fn room_beside(self, outcome: &Outcome) -> usize {
        self.0.saturating_sub(size(outcome.status, &outcome.details))
    }

    /// Cuts the data first, then long values in the rest. The status is never touched.
    pub fn fit(self, mut outcome: Outcome) -> Finished {
        let mut truncated = Truncated::default();
        let attached: usize = outcome.attachments.iter().map(|attachment| attachment.base64.len()).sum();
        if attached > self.0.saturating_mul(ATTACHMENT_FACTOR) {
            outcome.attachments.clear();
            truncated.attachment = Some("left out: it is over the limit that --max-result-bytes sets".into());
        }
        let Outcome { status, details, data, attachments } = outcome;
        let retry_after = details.retry_after;
        let members = serde_json::value::to_raw_value(&details).expect("every key is a string");
        let text = if truncated.attachment.is_none()
            && size(status, &members) + data.as_ref().map_or(0, String::len) <= self.0
        {
            result_text(status, &members, data)
        } else {
            self.cut(status, *details, data, truncated)
        };
        Finished { status, text, attachments, retry_after }
    }

    fn cut(self, status: Status, details: Details, data: Option<String>, mut truncated: Truncated) -> String {
        // Reserve part of the budget for saying what was cut.
        let room = self.0 - self.0.min(4000) / 2 + 100;
        let mut cuts = Vec::new();
        // As JSON from here on: a member that is cut away must stay absent, and not come back as a default.
        let mut members = match size(status, &details) > room {
            true => shortened(details, room, &mut cuts, &mut truncated),
            false => to_object(&details),
        };
        let data = data.map(|data| shrink(&data, room.saturating_sub(size(status, &members)), "data", &mut cuts));
        if let Some(earlier) = members.shift_remove("truncated").and_then(|it| Truncated::deserialize(&it).ok()) {
            truncated = Truncated { attachment: truncated.attachment, undo: truncated.undo, ..earlier };
        }
        let used = size(status, &members) + data.as_ref().map_or(0, String::len) + r#","truncated":"#.len();
        describe(&cuts, self.0.saturating_sub(used), &mut truncated);
        members.insert("truncated".into(), to_object(&truncated).into());
        result_text(status, &members, data)
    }
}

/// The size of a result without its data.
fn size(status: Status, details: &impl Serialize) -> usize {
    result_text(status, details, Some(String::new())).len()
}

fn to_object(members: &impl Serialize) -> Object {
    if let Ok(Value::Object(members)) = serde_json::to_value(members) { members } else { Object::new() }
}

fn shortened(mut details: Details, room: usize, cuts: &mut Vec<Cut>, truncated: &mut Truncated) -> Object {
    // The undo is kept whole or dropped, because a truncated undo would write a truncated value.
    let undo = details.undo.take();
    let undo_size = undo.as_ref().map_or(0, |undo| json::to_text(undo).len() + r#","undo":"#.len());
    let keeps_undo = undo_size <= room / 2;
    let room = room - 60 - if keeps_undo { undo_size } else { 0 };
    let mismatched = details.mismatches.iter_mut().flat_map(|it| [&mut it.wanted, &mut it.found]);
    let changed = details.changes.iter_mut().flatten().flat_map(|it| [&mut it.before, &mut it.after]);
    for (name, value) in mismatched.map(|it| ("mismatches", it)).chain(changed.map(|it| ("changes", it))) {
        let short = shrink(&value.to_string(), (room / 16).max(60), name, cuts);
        *value = serde_json::from_str(&short).unwrap_or_default();
    }
    let mut members: Object =
        serde_json::from_str(&shrink(&json::to_text(&details), room, "", cuts)).unwrap_or_default();
    match undo {
        Some(undo) if keeps_undo => _ = members.insert("undo".into(), to_object(&undo).into()),
        Some(_) => truncated.undo = Some("too long to show; the audit log has it whole".into()),
        None => {}
    }
    members
}

/// Describes the cuts in `truncated`, largest first, as far as `room` allows. Existing entries are kept.
fn describe(cuts: &[Cut], room: usize, truncated: &mut Truncated) {
    const FIX: &str = "The result was cut to fit. Narrow the request to see the rest.";
    let Some(largest) = cuts.iter().max_by_key(|cut| cut.bytes) else { return };
    let others: IndexSet<_> = cuts.iter().map(|cut| &cut.path).filter(|path| **path != largest.path).collect();
    let notes: [&dyn Fn(&mut Truncated); 7] = [
        &|it| _ = it.shown.get_or_insert(largest.shown),
        &|it| _ = it.total.get_or_insert(largest.total as u64),
        &|it| it.unit = Some(largest.unit.into()),
        &|it| it.at = Some(largest.path.clone()),
        &|it| _ = it.fix.get_or_insert(FIX.into()),
        &|it| it.also_cut = others.iter().take(8).map(|path| path.to_string()).collect(),
        &|it| it.summary = it.summary.take().or(largest.summary.clone()),
    ];
    for add_note in notes {
        let mut longer = truncated.clone();
        add_note(&mut longer);
        if json::to_text(&longer).len() <= room {
            *truncated = longer;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;
    use crate::value::details::{Mismatch, ToolCall};

    fn any_json() -> impl Strategy<Value = Value> {
        let text = (r#"[a上"\\\n😀]{1,3}"#, 0..900_usize).prop_map(|(unit, times)| unit.repeat(times));
        let leaf = prop_oneof![any::<i64>().prop_map(Value::from), text.prop_map(Value::from), Just(Value::Null)];
        leaf.prop_recursive(5, 150, 30, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..30).prop_map(Value::from),
                prop::collection::vec(("[a-z上\"]{1,90}", inner), 0..30).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_result_fits_stays_json_and_keeps_its_verdict(data in any_json(), old in any_json(), bytes in 1000..9000_usize) {
            let undo = json!({ "tool": "t", "arguments": { "a": old } });
            let mut whole = Outcome::new(Status::Mismatch);
            whole.details.mismatches.push(Mismatch { field: "a".into(), wanted: data.clone(), found: old });
            whole.details.undo = Some(ToolCall { tool: "t".into(), arguments: undo["arguments"].clone() });
            whole.data = Some(data.to_string());
            let text = Budget::new(bytes).fit(whole.clone()).text;
            prop_assert!(text.len() <= bytes, "{} bytes", text.len());
            let result: Value = serde_json::from_str(&text).unwrap();
            prop_assert_eq!(&result["status"], "mismatch");
            prop_assert_eq!(&result["mismatches"][0]["field"], "a");
            prop_assert!(result["undo"] == undo || result["undo"].is_null() && result["truncated"]["undo"].is_string());
            prop_assert_eq!(result["truncated"].is_null(), text == whole.to_text());
        }
    }
}
