//! Shows the part of a list that the caller's `view` and the budget allow, with the arguments that fetch the rest.

use serde_json::{Value, json};

use super::Budget;
use super::shrink::shrink;
use super::summary::summarize;
use crate::runtime::api::FieldPath;
use crate::runtime::arguments::{Argument, Field, Form, Input, Limit, Object};
use crate::runtime::json;
use crate::runtime::outcome::{Outcome, Violation};
use crate::runtime::paging::Page;
use crate::runtime::text::nearest;

/// For the keys and counts of `truncated`.
const NOTE_BYTES: usize = 200;

#[derive(Default)]
pub struct View {
    offset: Option<i128>,
    limit: Option<i128>,
    fields: Option<Vec<String>>,
}

static VIEW: &[Field] = &[
    Field { optional: true, limits: &[Limit::Minimum("0")], ..Field::new("offset") },
    Field { optional: true, limits: &[Limit::Minimum("1")], ..Field::new("limit") },
    Field { optional: true, limits: &[Limit::MaxItems(200)], ..Field::new("fields") },
];

impl Argument for View {
    fn decode(input: Input) -> Self {
        let mut fields = input.fields(VIEW);
        Self { offset: fields.read(), limit: fields.read(), fields: fields.read() }
    }

    fn encode(&self, form: Form) -> Option<Value> {
        form.object(VIEW, &[&self.offset, &self.limit, &self.fields]).filter(|view| *view != json!({}))
    }
}

/// One reply of a tool that declares `rows`.
pub struct List<'a> {
    pub path: FieldPath,
    pub view: View,
    pub page: Option<Page>,
    pub arguments: &'a Object,
}

impl List<'_> {
    pub fn show(self, mut outcome: Outcome, budget: Budget) -> Outcome {
        let Some(data) = outcome.data.take() else { return outcome };
        let room = budget.0.saturating_sub(outcome.to_text().len() + NOTE_BYTES);
        let is_plain = self.view.encode(Form::Model).is_none() && data.len() <= room;
        let rows = (!is_plain || self.page.is_some()).then(|| json::text_at(&data, self.path)).flatten();
        let Some(rows) = rows.filter(|rows| rows.starts_with('[')) else {
            return Outcome { data: Some(data), ..outcome };
        };

        let mut count = 0;
        json::each_item(rows, |_| count += 1);
        let next_page = self.page.as_ref().and_then(|page| page.next(self.arguments, count as u64));
        let total = self.page.as_ref().and_then(|page| page.total).or(next_page.is_none().then_some(count as u64));
        let room = room.saturating_sub(json::to_text(next_page.as_ref().unwrap_or(self.arguments)).len());
        if is_plain && data.len() <= room {
            let truncated = next_page.map(|next| note(count, total, None, Some(next)));
            return Outcome { data: Some(data), ..outcome.with("truncated", truncated) };
        }

        let room = room.saturating_sub(json::to_text(&self.view.encode(Form::Model)).len());
        let range = json::range_in(&data, rows);
        let (mut frame, mut cuts) = ([&data[..range.start], "[]", &data[range.end..]].concat(), Vec::new());
        if frame.len() > room / 2 {
            frame = self.small_frame(&frame, room / 2, &mut cuts);
        }
        let room = room.saturating_sub(frame.len());
        let mut chosen = self.choose(rows, room);
        let summary = chosen.overflowed.then(|| summarize(rows, (room / 5).min(2000))).flatten();
        if let Some(summary) = &summary {
            chosen = self.choose(rows, room - summary.to_string().len());
        }
        let end = self.offset().saturating_add(chosen.count);
        let next = if end < count {
            Some(self.arguments_with_view(self.arguments.clone(), Some(end)))
        } else {
            next_page.map(|next| self.arguments_with_view(next, None))
        };
        if next.is_some() || chosen.cut_inside || !cuts.is_empty() {
            let mut truncated = note(chosen.count, total.or(Some(count as u64)), summary, next);
            if chosen.cut_inside || !cuts.is_empty() {
                truncated["fix"] = "Long values were cut. Pick fewer with view.fields.".into();
            }
            outcome = outcome.with("truncated", truncated);
        }
        let hole = json::range_in(&frame, json::text_at(&frame, self.path).expect("the frame keeps the list's place"));
        frame.replace_range(hole, &format!("[{}]", chosen.text));
        Outcome { data: Some(frame), ..outcome.warn(&self.unknown_fields(rows)) }
    }

    fn offset(&self) -> usize {
        self.view.offset.map_or(0, |offset| offset.try_into().unwrap_or(usize::MAX))
    }

    /// The rows in view, for as long as they fit. The first is always shown, if need be cut, so that `next` moves on.
    fn choose(&self, rows: &str, room: usize) -> Chosen {
        let (mut chosen, mut skip) = (Chosen::default(), self.offset());
        json::each_item(rows, |row| {
            if skip > 0 {
                skip -= 1;
            } else if !chosen.overflowed && self.view.limit.is_none_or(|limit| (chosen.count as i128) < limit) {
                let row = self
                    .view
                    .fields
                    .as_deref()
                    .filter(|fields| !fields.is_empty())
                    .map_or(row.into(), |fields| project(row, fields));
                chosen.overflowed = chosen.text.len() + row.len() + 1 > room;
                if chosen.count == 0 {
                    (chosen.text, chosen.count) = (shrink(&row, room, "", &mut Vec::new()), 1);
                    chosen.cut_inside = chosen.text.len() < row.len();
                } else if !chosen.overflowed {
                    chosen.text.extend([",", &row]);
                    chosen.count += 1;
                }
            }
        });
        chosen
    }

    /// What surrounds the list, cut down, with the list's place still in it.
    fn small_frame(&self, frame: &str, room: usize, cuts: &mut Vec<super::Cut>) -> String {
        let mut frame = serde_json::from_str(&shrink(frame, room, "", cuts)).unwrap_or_default();
        json::put(&mut frame, self.path, json!([]));
        frame.to_string()
    }

    fn arguments_with_view(&self, mut arguments: Object, offset: Option<usize>) -> Object {
        let view = View {
            offset: offset.map(|offset| offset as i128),
            limit: self.view.limit,
            fields: self.view.fields.clone(),
        };
        arguments.extend(view.encode(Form::Model).map(|view| ("view".into(), view)));
        arguments
    }

    /// A misspelt field would otherwise look like one that no row has.
    fn unknown_fields(&self, rows: &str) -> Vec<Violation> {
        let Some(wanted) = &self.view.fields else { return Vec::new() };
        let mut known = indexmap::IndexSet::new();
        json::each_item(rows, |row| {
            json::each_member(row, |key, _| {
                if known.len() < 1000 && !known.contains(key) {
                    known.insert(key.to_owned());
                }
            });
        });
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        let unknown =
            wanted.iter().filter(|name| !known.is_empty() && !known.iter().any(|key| selects(name, key).is_some()));
        let warn = |name: &String| {
            let fix = nearest(name, &known)
                .map_or("Look at a whole row first.".into(), |near| format!("Did you mean {near}?"));
            Violation::new(
                "view",
                format!("No row here has the field {}.", crate::runtime::text::excerpt(name, 40)),
                fix,
            )
        };
        unknown.take(1).map(warn).collect()
    }
}

#[derive(Default)]
struct Chosen {
    text: String,
    count: usize,
    overflowed: bool,
    cut_inside: bool,
}

fn note(shown: usize, total: Option<u64>, summary: Option<Value>, next: Option<Object>) -> Value {
    let parts = [
        ("shown", Some(shown.into())),
        ("total", total.map(Into::into)),
        ("summary", summary),
        ("next", next.map(Into::into)),
    ];
    parts.into_iter().filter_map(|(name, part): (_, Option<Value>)| Some((name, part?))).collect()
}

/// If the dotted `name` leads through `key`, the rest of it.
fn selects<'a>(name: &'a str, key: &str) -> Option<&'a str> {
    name.strip_prefix(key).and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
}

fn project<'a>(row: &'a str, names: &[impl AsRef<str>]) -> std::borrow::Cow<'a, str> {
    let mut kept = Vec::new();
    let is_object = json::each_member(row, |key, value| {
        let inner: Vec<&str> = names.iter().filter_map(|name| selects(name.as_ref(), key)).collect();
        if !inner.is_empty() {
            let value = if inner.contains(&"") { value.into() } else { project(value, &inner) };
            kept.push(format!("{}:{value}", json::to_text(key)));
        }
    });
    if is_object { format!("{{{}}}", kept.join(",")).into() } else { row.into() }
}
