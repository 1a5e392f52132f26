//! Who holds which toolset, who was told no, and a person's changes to both.

use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;

use super::Console;
use super::layout::{Page, Trouble, time};
use crate::runtime::store::grants::{Access, Decision, Grant};

#[derive(Deserialize)]
pub struct Change {
    #[serde(default)]
    csrf: String,
    holder: String,
    toolset: String,
    change: Kind,
    #[serde(default)]
    note: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Grant,
    Revoke,
    Lift,
}

pub async fn page(State(console): State<Arc<Console>>) -> Page {
    let (words, grants) = (console.words, console.stored(console.server.store.grants().await)?);
    let content = html! {
        @for grant in &grants { (row(&console, grant)) }
        @if grants.is_empty() { div.empty { h2 { (words.no_grants) } p { (words.no_grants_hint) } } }
    };
    console.page("grants", content).await
}

pub async fn change(State(console): State<Arc<Console>>, Form(form): Form<Change>) -> Result<Redirect, Trouble> {
    console.check_csrf(&form.csrf)?;
    let (store, refuse) = (&console.server.store, |status, text| console.notice(status, text, Some("grants")));
    let decision = match form.change {
        Kind::Grant if form.note.trim().is_empty() => {
            return Err(refuse(StatusCode::UNPROCESSABLE_ENTITY, console.words.needs_note));
        }
        Kind::Grant => Decision::Grant(Access::All),
        Kind::Revoke => Decision::Revoke,
        Kind::Lift => Decision::Lift,
    };
    let grants = console.stored(store.grants().await)?;
    let grant = grants.iter().find(|grant| grant.actor.holder == form.holder && grant.toolset == form.toolset);
    let grant = grant.ok_or_else(|| refuse(StatusCode::CONFLICT, console.words.too_late))?;
    console.stored(store.overrule(grant, decision, &console.approver, &form.note).await)?;
    Ok(Redirect::to("grants"))
}

fn row(console: &Console, grant: &Grant) -> Markup {
    let (words, actor) = (console.words, &grant.actor);
    let (tone, standing, until) = match grant.access {
        Access::All => ("good", words.holds_all, Some(grant.expires)),
        Access::Reads => ("good", words.holds_reads, Some(grant.expires)),
        Access::None if grant.is_banned() => ("bad", words.banned, Some(grant.blocked_until)),
        Access::None if grant.is_blocked() => ("doubt", words.refused, Some(grant.blocked_until)),
        Access::None => ("plain", words.holds_nothing, None),
    };
    let hidden = html! {
        (console.csrf_field())
        input type="hidden" name="holder" value=(actor.holder);
        input type="hidden" name="toolset" value=(grant.toolset);
    };
    html! {
        article.card.grant {
            div {
                h2 { (grant.toolset) " " span.pill.(tone) { (standing) } }
                p { (actor.caller) span.source { " · " (actor.client) " · " (actor.backend) } }
                p.source {
                    @if let Some(until) = until { (words.until) " " (time(until)) " · " }
                    (words.decided_by) " " (grant.decided_by)
                    @if !grant.reason.is_empty() { " · " (grant.reason) }
                }
            }
            div.answer {
                @if grant.access != Access::All {
                    form method="post" action="grants" {
                        (hidden)
                        input name="note" required maxlength="250" autocomplete="off" placeholder=(words.note) aria-label=(words.note);
                        button.primary name="change" value="grant" { (words.grant) }
                    }
                }
                form method="post" action="grants" {
                    (hidden)
                    @if grant.is_blocked() { button name="change" value="lift" { (words.lift) } }
                    @if grant.access != Access::None { button.danger name="change" value="revoke" { (words.revoke) } }
                }
            }
        }
    }
}
