//! The page of open requests and unused approvals, and the answers to both.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use axum::Form;
use axum::extract::{Extension, Query};
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use maud::{Markup, html};
use serde::Deserialize;

use super::Console;
use super::card::card;
use super::layout::{Page, Trouble};
use crate::ledger::life::Stage;
use crate::ledger::question::words::{Words, fill};
use crate::ledger::store::moves::{Moved, Verdict};
use crate::ledger::store::requests::Request;
use crate::value::text::url_encoded;

/// The most open requests shown, and likewise the most approvals. A search finds the rest.
const SHOWN: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    find: String,
    caller: String,
    /// The ids of the cards already on the page. They are always updated, whatever the search, so that each shows how
    /// its request ended.
    shown: String,
}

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
    Withdraw,
}

pub async fn page(Extension(console): Extension<Arc<Console>>, Query(view): Query<View>) -> Page {
    let words = console.words;
    let content = html! {
        form.find role="search" action="waiting" {
            input type="search" name="find" value=(view.find) placeholder=(words.find_request) aria-label=(words.find_request);
            button { (words.find) }
        }
        (list(&console, &view).await?)
    };
    console.page("waiting", content).await
}

/// The endpoint that the script polls. It is a POST because the card ids would not fit in a URL.
pub async fn live(Extension(console): Extension<Arc<Console>>, Form(view): Form<View>) -> Page {
    Ok(Html(list(&console, &view).await?.into_string()))
}

pub async fn answer(
    Extension(console): Extension<Arc<Console>>,
    Form(form): Form<Answer>,
) -> Result<Redirect, Trouble> {
    console.check_csrf(&form.csrf)?;
    let (store, id, by) = (&console.server.pipeline.store, &form.id, &console.approver);
    let reasons: Vec<_> = [form.picked.trim(), form.reason.trim()].into_iter().filter(|it| !it.is_empty()).collect();
    let moved = match form.verdict {
        Choice::Approve => store.answer(id, &Verdict::Yes, by).await,
        Choice::Reads => store.answer(id, &Verdict::ReadsOnly, by).await,
        Choice::Decline => store.answer(id, &Verdict::No { reason: reasons.join("; ") }, by).await,
        Choice::Withdraw => store.withdraw(id, by, "").await,
    };
    let (asked, too_late) = (Words::of(console.server.pipeline.api.language), console.words.too_late);
    let why = match console.stored(moved)? {
        // Only a page without scripts follows this. It gets that one card, since the next would move under the pointer.
        Some(Moved { is_made: true, .. }) => {
            return Ok(Redirect::to(&format!("waiting?find={0}&shown={0}", url_encoded(id))));
        }
        Some(Moved { objection: Some(objection), .. }) => objection.explain(asked).into(),
        Some(Moved { request, .. }) => format!("{too_late} {}", request.story_line(asked)),
        None => format!("{too_late} {}", console.words.pruned),
    };
    Err(console.notice(StatusCode::CONFLICT, &why, Some("waiting")))
}

async fn list(console: &Console, view: &View) -> Result<Markup, Trouble> {
    let (words, store) = (console.words, &console.server.pipeline.store);
    // Record expiries here, since the process that opened a request may have exited.
    console.stored(store.expire_requests().await)?;
    let live = console.stored(store.live_requests().await)?;
    let (open, yeses): (Vec<_>, Vec<_>) = live.iter().partition(|request| request.life.stage == Stage::Open);
    let (mut listed, mut left_out) = (Vec::new(), 0);
    for group in [&open, &yeses] {
        let wanted = in_turns(group.iter().copied().filter(|request| view.admits(request)));
        left_out += wanted.len().saturating_sub(SHOWN);
        listed.extend(wanted.into_iter().take(SHOWN));
    }

    let mut others: BTreeSet<_> = view.shown.split_whitespace().collect();
    for request in &listed {
        others.remove(request.id.as_str());
    }
    let mut followed = Vec::new();
    for id in others {
        followed.extend(console.stored(store.request(id).await)?);
    }
    left_out = left_out.saturating_sub(followed.iter().filter(|request| request.stage().is_live()).count());

    let is_all = view.find.trim().is_empty() && view.caller.is_empty();
    Ok(html! {
        (callers(console, view, &open, yeses.len()))
        div #requests data-count=(open.len()) data-too-late=(words.too_late) data-pruned=(words.pruned)
            data-lost=(words.lost) data-maybe-lost=(words.maybe_lost) {
            @for request in listed.into_iter().chain(&followed) { (card(console, request)) }
        }
        div.empty #idle {
            h2 { (if is_all { words.nothing_waits } else { words.nothing_found }) }
            p { (words.nothing_waits_hint) }
        }
        p #more { @if left_out > 0 { (fill(words.more, &[&left_out.to_string()])) } }
    })
}

impl View {
    fn admits(&self, request: &Request) -> bool {
        (self.caller.is_empty() || self.caller == request.actor.caller)
            && (self.find.is_empty() || request.mentions(&self.find))
    }
}

/// Orders requests round-robin by caller, so that a caller in a loop cannot bury the others.
fn in_turns<'a>(oldest_first: impl Iterator<Item = &'a Request>) -> Vec<&'a Request> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let with_turn = |request: &'a Request| {
        let turn = counts.entry(&request.actor.caller).or_default();
        *turn += 1;
        (*turn, request)
    };
    let mut requests: Vec<_> = oldest_first.map(with_turn).collect();
    requests.sort_by_key(|(turn, _)| *turn);
    requests.into_iter().map(|(_, request)| request).collect()
}

/// Counts the requests of each caller. New cards go to the end of the list, so this line shows at once who is waiting.
fn callers(console: &Console, view: &View, open: &[&Request], yeses: usize) -> Markup {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for request in open {
        *counts.entry(&request.actor.caller).or_default() += 1;
    }
    html! {
        nav #callers {
            a href="waiting" aria-current=[(view.caller.is_empty() && view.find.is_empty()).then_some("true")] {
                (console.words.everybody) " " b { (open.len()) }
            }
            @for (caller, count) in counts {
                a href={ "waiting?caller=" (url_encoded(caller)) } aria-current=[(caller == view.caller).then_some("true")] {
                    (caller) " " b { (count) }
                }
            }
            @if yeses > 0 { span { (fill(console.words.unspent, &[&yeses.to_string()])) } }
        }
    }
}
