//! The requests that wait for a person, and the answers to them.

use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use maud::{Markup, html};
use serde::Deserialize;

use super::Console;
use super::layout::{Page, Trouble};
use crate::runtime::approval::life::Stage;
use crate::runtime::approval::words::fill;
use crate::runtime::store::moves::Verdict;
use crate::runtime::store::requests::Request;

/// The oldest ones. The rest move up as these are answered.
const SHOWN: usize = 100;

#[derive(Deserialize)]
pub struct Answer {
    #[serde(default)]
    csrf: String,
    id: String,
    verdict: Choice,
    #[serde(default)]
    picked: String,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    Approve,
    Reads,
    Decline,
}

pub async fn page(State(console): State<Arc<Console>>) -> Page {
    console.page("waiting", list(&console).await?).await
}

/// What the script asks for again and again.
pub async fn live(State(console): State<Arc<Console>>) -> Page {
    Ok(Html(list(&console).await?.into_string()))
}

pub async fn answer(State(console): State<Arc<Console>>, Form(form): Form<Answer>) -> Result<Redirect, Trouble> {
    console.check_csrf(&form.csrf)?;
    let reasons: Vec<_> = [form.picked.trim(), form.reason.trim()].into_iter().filter(|it| !it.is_empty()).collect();
    let verdict = match form.verdict {
        Choice::Approve => Verdict::Yes,
        Choice::Reads => Verdict::ReadsOnly,
        Choice::Decline => Verdict::No { reason: reasons.join("; ") },
    };
    match console
        .stored(console.server.store.answer(&form.id, &verdict, &console.approver).await)?
        .is_some_and(|moved| moved.is_made)
    {
        true => Ok(Redirect::to("waiting")),
        false => Err(console.notice(StatusCode::CONFLICT, console.words.too_late, Some("waiting"))),
    }
}

async fn list(console: &Console) -> Result<Markup, Trouble> {
    let (words, mut requests) = (console.words, console.stored(console.server.store.live_requests().await)?);
    requests.retain(|request| request.stage() == Stage::Open);
    Ok(html! {
        div #requests data-count=(requests.len()) data-gone=(words.gone) data-too-late=(words.too_late) {
            @for request in requests.iter().take(SHOWN) { (card(console, request)) }
        }
        div.empty #idle { h2 { (words.nothing_waits) } p { (words.nothing_waits_hint) } }
        p #more { @if requests.len() > SHOWN { (fill(words.more, &[&(requests.len() - SHOWN).to_string()])) } }
    })
}

fn card(console: &Console, request: &Request) -> Markup {
    let (words, question, seconds) = (console.words, &request.question, request.time_left().as_secs());
    html! {
        article.card id={ "request-" (request.id) } data-seconds=(seconds) {
            div.head {
                h2 { (question.heading) }
                span.clock title=(words.time_left) { (format!("{}:{:02}", seconds / 60, seconds % 60)) }
                p.source { (question.footer) }
            }
            @for warning in &question.warnings { p.warning { (warning) } }
            div.sections {
                @for (label, lines) in question.sections() {
                    section {
                        h3 { (label) }
                        dl {
                            @for line in lines {
                                dt { (line.title()) }
                                dd {
                                    @match &line.was {
                                        Some(was) => { del { (was) } " → " ins { (line.value) } }
                                        None => (line.value),
                                    }
                                }
                            }
                        }
                    }
                }
            }
            p.notes { (question.notes.join(" ")) }
            (buttons(console, request))
        }
    }
}

/// Two forms, so that Enter in the reason can only ever decline.
fn buttons(console: &Console, request: &Request) -> Markup {
    let (words, asked) = (console.words, console.server.api.language.words());
    let hidden = html! { (console.csrf_field()) input type="hidden" name="id" value=(request.id); };
    html! {
        div.answer {
            form.yes method="post" action="answer" {
                (hidden)
                button.primary name="verdict" value="approve" data-done=(words.approved) { (words.approve) }
                @if request.question.offers_reads_only {
                    button name="verdict" value="reads" data-done=(words.approved) { (asked.reads_only) }
                }
            }
            form.no method="post" action="answer" {
                (hidden)
                select name="picked" aria-label=(asked.pick_reason) {
                    option value="" { (asked.pick_reason) }
                    @for reason in asked.reasons { option { (reason) } }
                }
                input name="reason" maxlength="250" autocomplete="off" placeholder=(asked.reason) aria-label=(asked.reason);
                button.danger name="verdict" value="decline" data-done=(words.declined) { (words.decline) }
            }
            output {}
        }
    }
}
