//! An action such as `POST /users/{id}/disable`, where the record has a field that says whether it was done.

use toolspec_build::syntax::{Expect, Expected};
use toolspec_model::text::is_among;

use super::{Api, Trust, routes};
use crate::import::document::{items, text};
use crate::import::names::{is_identifier, squashed};
use crate::import::schema::{Kind, Schema};
use crate::import::tool::Draft;

/// A switch on a record: the verbs that turn it on and off, and the words for it being on and off.
struct Switch {
    verbs: [&'static str; 2],
    states: [&'static str; 2],
}

const fn switch(on: &'static str, off: &'static str, is_on: &'static str, is_off: &'static str) -> Switch {
    Switch { verbs: [on, off], states: [is_on, is_off] }
}

const SWITCHES: [Switch; 25] = [
    switch("enable", "disable", "enabled active", "disabled"),
    switch("activate", "deactivate", "active activated enabled", "inactive deactivated"),
    switch("archive", "unarchive", "archived", ""),
    switch("lock", "unlock", "locked", "unlocked"),
    switch("pause", "unpause resume", "paused", ""),
    switch("suspend", "unsuspend resume", "suspended", ""),
    switch("publish", "unpublish", "published", "unpublished"),
    switch("block", "unblock", "blocked", ""),
    switch("ban", "unban", "banned", ""),
    switch("close", "reopen", "closed", "open opened"),
    switch("pin", "unpin", "pinned", ""),
    switch("mute", "unmute", "muted", ""),
    switch("hide", "unhide", "hidden", ""),
    switch("protect", "unprotect", "protected", ""),
    switch("star", "unstar", "starred", ""),
    switch("favorite favourite", "unfavorite unfavourite", "favorite favourite favorited favourited", ""),
    switch("trash", "untrash", "trashed", ""),
    switch("resolve", "unresolve", "resolved", "unresolved"),
    switch("acknowledge", "unacknowledge", "acknowledged", ""),
    switch("dismiss", "undismiss", "dismissed", ""),
    switch("reject", "", "rejected", ""),
    switch("decline", "", "declined", ""),
    switch("revoke", "", "revoked", ""),
    switch("cancel", "", "cancelled canceled", ""),
    switch("void", "", "void voided", ""),
];

impl<'a> Api<'_, 'a> {
    pub(super) fn action(&self, write: &Draft<'a>) -> Option<Trust> {
        let base = routes::base(write);
        let (above, verb) = routes::parent(&base);
        let record = above.trim_end_matches("/actions").trim_end_matches("/action");
        let verb = squashed(verb);
        let mut named =
            SWITCHES.iter().filter_map(|it| Some((it, it.verbs.iter().position(|all| is_among(&verb, all))?)));
        named.clone().next().filter(|_| routes::is_item(record) && !verb.is_empty())?;
        let target = self.target_at(write, record).ok()?;
        // `DELETE /lock` unlocks.
        let side = |draft: &Draft, named: usize| named ^ usize::from(draft.operation.method == "delete");
        named.find_map(|(switch, named)| {
            let (path, value) = shown_as(&target.record, switch, side(write, named))?;
            let expect = Expect::Fields([(path, Expected::Alike { alike: value.into() })].into());
            let others = [0, 1].into_iter().flat_map(|it| switch.verbs[it].split(' ').map(move |verb| (verb, it)));
            let mut opposites = others.filter(|(verb, _)| !verb.is_empty()).flat_map(|(verb, it)| {
                self.routes
                    .writes(&format!("{above}/{verb}"))
                    .filter(move |other| side(other, it) != side(write, named))
            });
            let undo = opposites.find_map(|other| self.undo_by(write, other, |_| None));
            Some(Trust { undo, ..Trust::new(target.state.clone(), expect) })
        })
    }
}

/// The dotted path of the field that shows the switch, and the expression for its value on this side.
fn shown_as(record: &Schema, switch: &Switch, side: usize) -> Option<(String, String)> {
    let test = |path: String, name: &str, field: &Schema| {
        let name = squashed(name);
        let is_about = |states: &&str| !states.is_empty() && is_among(name.strip_prefix("is").unwrap_or(&name), states);
        if let Some(meant) = switch.states.iter().position(is_about).filter(|_| field.kind() == Some(Kind::Boolean)) {
            return Some((path, (meant == side).to_string()));
        }
        // With a value such as `cancelling`, the action takes its time.
        let members: Vec<_> = items(field.get("enum")).iter().map(text).filter(|it| is_identifier(it)).collect();
        let stem = switch.verbs[side].split(' ').next()?.trim_end_matches('e');
        let is_slow = members
            .iter()
            .map(|it| squashed(it))
            .any(|it| it.contains(stem) && (it.contains("ing") || it.contains("request")));
        let member = members.iter().find(|it| !it.is_empty() && is_among(&squashed(it), switch.states[side]))?;
        (is_among(&name, "status state") && !is_slow).then(|| (path, format!("'{member}'")))
    };
    let fields = || record.fields().into_iter().filter(|(name, _)| is_identifier(name));
    let in_state = || {
        let (outer, state) = fields().find(|(name, _)| is_among(&squashed(name), "state status"))?;
        let mut inner =
            state.fields().into_iter().filter(|(name, it)| is_identifier(name) && it.kind() == Some(Kind::Boolean));
        inner.find_map(|(name, field)| test(format!("{outer}.{name}"), name, &field))
    };
    fields().find_map(|(name, field)| test(name.into(), name, &field)).or_else(in_state)
}
