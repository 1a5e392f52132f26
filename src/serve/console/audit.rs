//! The audit log, newest first. A page starts at an id and not at an offset, so the last is as quick as the first.

use std::sync::Arc;

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::Console;
use super::layout::{Page, time};
use super::words::Words;
use crate::runtime::json;
use crate::runtime::store::audit::{EVENTS, Filter, Record, Start};
use crate::runtime::text::{excerpt, one_line, printable, url_encoded};

const ROWS: usize = 50;
const DETAIL_CHARACTERS: usize = 8000;

/// Each status that a row can have, with its colour.
const STATUSES: [(&str, &str); 13] = [
    ("verified", "good"),
    ("unverified", "doubt"),
    ("mismatch", "bad"),
    ("unknown", "bad"),
    ("failed", "bad"),
    ("invalid", "doubt"),
    ("approved", "good"),
    ("declined", "doubt"),
    ("granted", "good"),
    ("refused", "doubt"),
    ("revoked", "plain"),
    ("lifted", "plain"),
    ("ok", "plain"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    event: String,
    status: String,
    tool: String,
    caller: String,
    before: Option<i64>,
}

pub async fn page(State(console): State<Arc<Console>>, Query(search): Query<Search>) -> Page {
    let words = console.words;
    let wanted = |text: &str| Some(one_line(text)).filter(|text| !text.is_empty());
    let [event, status, tool, caller] = search.fields().map(|(_, text)| wanted(text));
    let (filter, start) =
        (Filter { event, tool, status, caller }, Start::NewestBefore(search.before.unwrap_or(i64::MAX)));
    let mut records = console.stored(console.server.store.audit(&filter, start, ROWS as i64 + 1).await)?;
    let older = (records.len() > ROWS).then(|| records[ROWS - 1].id);
    records.truncate(ROWS);
    let content = html! {
        (filters(&console, &search))
        @if records.is_empty() {
            div.empty { h2 { (words.no_rows) } }
        } @else {
            div.card.log {
                div.columns {
                    @for label in [words.time, words.event, words.status, words.tool, words.caller, words.decided_by] {
                        span { (label) }
                    }
                }
                @for record in &records { (row(words, console.server.api.language.words(), record)) }
            }
        }
        nav.pages {
            @if search.before.is_some() { a href=(search.link()) { (words.newest) } }
            @if let Some(id) = older { a rel="next" href={ (search.link()) "&before=" (id) } { (words.older) } }
        }
    };
    console.page("audit", content).await
}

impl Search {
    fn fields(&self) -> [(&'static str, &str); 4] {
        [("event", &self.event), ("status", &self.status), ("tool", &self.tool), ("caller", &self.caller)]
    }

    fn link(&self) -> String {
        format!("audit?{}", self.fields().map(|(name, text)| format!("{name}={}", url_encoded(text))).join("&"))
    }
}

fn filters(console: &Console, search: &Search) -> Markup {
    let (words, terms) = (console.words, console.server.api.language.words());
    let choice = |name: &str, label: &str, values: &[&'static str], chosen: &str| {
        html! {
            label {
                (label)
                select name=(name) {
                    option value="" { (words.any) }
                    @for value in values { option value=(value) selected[*value == chosen] { (terms.term(value)) } }
                }
            }
        }
    };
    html! {
        form.filters action="audit" {
            (choice("event", words.event, &EVENTS, &search.event))
            (choice("status", words.status, &STATUSES.map(|(status, _)| status), &search.status))
            label { (words.tool) input name="tool" list="tools" value=(search.tool); }
            label { (words.caller) input name="caller" value=(search.caller); }
            button { (words.filter) }
            datalist #tools {
                @for tool in console.server.api.tools.iter().filter(|tool| tool.write.is_some()) { option value=(tool.name) {} }
            }
        }
    }
}

fn row(words: &Words, terms: &crate::runtime::approval::words::Words, record: &Record) -> Markup {
    let tone = STATUSES.iter().find(|(status, _)| *status == record.status).map_or("plain", |(_, tone)| tone);
    let approval = |key| json::text_at(&record.approval, &[key]).and_then(json::scalar).unwrap_or_default();
    let source = [&record.client, &record.process, &record.backend].map(String::as_str).join(" · ");
    let details = [
        (words.arguments, &record.arguments),
        (words.result, &record.detail),
        (words.via, &approval("via")),
        (words.source, &source),
    ];
    html! {
        details id={ "row-" (record.id) } {
            summary.columns {
                (time(record.time))
                span { (terms.term(&record.event)) }
                span { span.pill.(tone) { (terms.term(&record.status)) } }
                span { b { (printable(&record.tool)) } " " code { (printable(&excerpt(&record.arguments, 120))) } }
                span { (record.caller) }
                span { (approval("by")) }
            }
            dl {
                @for (label, text) in details.into_iter().filter(|(_, text)| !text.is_empty()) {
                    dt { (label) }
                    dd { code { (printable(&excerpt(text, DETAIL_CHARACTERS))) } }
                }
            }
        }
    }
}
