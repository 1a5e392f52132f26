//! Gives each write all the trust that its document supports: a read-back, `merge`, an undo, and the backend's own
//! guards. A guess that could make an honest write a mismatch, or a lost one verified, is not made.

mod action;
mod address;
mod creation;
mod deletion;
mod fields;
mod key;
mod list;
mod replied;
mod routes;
mod summary;
mod target;
mod update;
mod wording;

use std::collections::BTreeSet;

use toolspec_build::syntax::{Effect, Expect, Field, FieldDetails, Merge, Place, State, Tool, Undo, Watch};
use toolspec_model::text::is_among;

use self::routes::{Intent, Routes};
pub use self::summary::summary;
use super::names::{squashed, words};
use super::schema::{Types, details_of};
use super::tool::Draft;

const DRY_RUNS: &str = "dryrun validateonly checkmode";

/// Why a write cannot be read back.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    NoRead,
    Action,
    NoField,
    NoAddress,
    PartialList,
    Job,
    Part,
    Many,
}

/// What one write gets.
struct Trust {
    state: State,
    expect: Expect,
    undo: Option<Undo>,
    merges: bool,
    /// An optional parameter that says which record is meant, and so becomes required.
    demanded: Option<String>,
    /// The fields that change as a whole with an argument that is compared with one part of them.
    volatile: Vec<String>,
}

/// What is known of all the operations.
struct Api<'d, 'a> {
    routes: Routes<'d, 'a>,
    types: &'d Types<'a>,
}

/// Gives the fields that change by themselves, for `backend.volatile`.
pub fn add<'a>(drafts: &mut [Draft<'a>], types: &mut Types<'a>) -> Vec<String> {
    let (api, mut volatile) = (Api { routes: Routes::of(drafts), types }, BTreeSet::new());
    let writes = drafts.iter().filter(|draft| draft.tool.effect != Effect::Read);
    let mut found = Vec::new();
    for write in writes {
        let trust = api.trust(write);
        let target = trust.as_ref().ok().filter(|it| !it.is_deletion()).and_then(|it| api.target_of(&it.state));
        volatile.extend(target.iter().flat_map(|target| fields::volatile(&target.record)));
        let has_etag = trust.as_ref().is_ok_and(|trust| api.has_etag(&trust.state));
        found.push((trust, has_etag));
    }
    for (draft, (trust, has_etag)) in drafts.iter_mut().filter(|draft| draft.tool.effect != Effect::Read).zip(found) {
        draft.tool.idempotency_key = take_header(draft, |name| squashed(name).ends_with("idempotencykey"));
        match trust {
            Ok(trust) => {
                draft.tool.if_match = has_etag && take_header(draft, |name| squashed(name) == "ifmatch").is_some();
                trust.give_to(draft, types);
            }
            Err(reason) => remove(&mut draft.tool, reason),
        }
    }
    drop_taken_arguments(drafts);
    volatile.into_iter().collect()
}

pub fn remove(tool: &mut Tool, reason: Reason) {
    (tool.state, tool.expect, tool.watch, tool.if_match) = (None, None, Watch::All, false);
    tool.volatile.clear();
    tool.unverifiable = (tool.effect != Effect::Read).then(|| reason.text().into());
}

impl<'a> Api<'_, 'a> {
    fn trust(&self, write: &Draft<'a>) -> Result<Trust, Reason> {
        let is_job = |word: &String| is_among(word, "operation job task action");
        let reply = words(self.types.view(&write.reply).name());
        if reply.last().filter(|word| is_job(word)).is_some_and(|job| !squashed(&write.address).contains(job.as_str()))
        {
            return Err(Reason::Job);
        }
        if let Some(trust) = self.action(write) {
            return Ok(trust);
        }
        let found = match routes::intent(write) {
            Intent::Delete => self.deletion(write),
            Intent::Change => self.update(write).or_else(|reason| self.other_put(write).ok_or(reason)),
            Intent::Create => self.creation(write),
            Intent::Post => self.creation(write).or_else(|reason| self.update(write).map_err(|_| reason)),
            Intent::Other => Err(Reason::Action),
        };
        found.or_else(|reason| self.by_reply(write).filter(|_| reason != Reason::Many).ok_or(reason))
    }

    /// A PUT on a collection may replace the list, or add one record to it.
    fn other_put(&self, write: &Draft<'a>) -> Option<Trust> {
        if write.operation.method != "put" || routes::is_item(&routes::base(write)) {
            return None;
        }
        if wording::says_create(write) { self.creation(write).ok() } else { self.list_replacement(write) }
    }

    /// Whether the state is the record itself, read beforehand, with a version.
    fn has_etag(&self, state: &State) -> bool {
        let is_direct = state.find.is_none() && !state.args.values().any(|value| value.0.contains("reply"));
        is_direct && self.routes.named(&state.tool).operation.reply_header(self.types.document, "etag").is_some()
    }
}

impl Trust {
    fn new(state: State, expect: Expect) -> Self {
        Self { state, expect, undo: None, merges: false, demanded: None, volatile: Vec::new() }
    }

    fn is_deletion(&self) -> bool {
        self.expect == fields::GONE
    }

    fn give_to(self, draft: &mut Draft, types: &mut Types) {
        let tool = &mut draft.tool;
        // Nobody says which other fields change as a side effect, so any may change, but not be erased.
        tool.watch = if self.is_deletion() { Watch::All } else { Watch::Erasure };
        tool.effect = if self.undo.is_some() { Effect::Compensable } else { Effect::Irreversible };
        if self.state.args.values().any(|value| value.0.contains("string(reply.id)")) {
            tool.returns.get_or_insert_with(|| Field::Name("json".into()));
        }
        (tool.state, tool.expect, tool.undo) = (Some(self.state), Some(self.expect), self.undo);
        tool.volatile = self.volatile;
        tool.merge = self.merges.then_some(Merge::Params);
        if let Some(field) = self.demanded.and_then(|name| tool.params.get_mut(&name)) {
            *field = FieldDetails { optional: false, nullable: false, ..details_of(field) }.into();
        }
        for param in draft.params.iter().filter(|it| it.details.optional && is_among(&squashed(&it.wire), DRY_RUNS)) {
            tool.params.shift_remove(&param.name);
            types.notes.add(&draft.site.child(&param.wire), "not offered: a dry run would be read back as a mismatch");
        }
    }
}

/// Takes a header from the arguments, for the server to set. Gives its name.
fn take_header(draft: &mut Draft, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let param = draft.params.iter().find(|param| param.place == Place::Header && is_wanted(&param.wire))?;
    draft.tool.params.shift_remove(&param.name);
    Some(param.wire.clone())
}

/// An undo must not pass what its tool no longer takes.
fn drop_taken_arguments(drafts: &mut [Draft]) {
    let params: std::collections::HashMap<_, Vec<_>> = drafts
        .iter()
        .map(|draft| (draft.operation.name.as_str(), draft.tool.params.keys().cloned().collect()))
        .collect();
    for draft in drafts {
        if let Some(Undo::Call { tool, args }) = &mut draft.tool.undo {
            args.retain(|name, _| params[tool.as_str()].contains(name));
        }
    }
}

impl Reason {
    fn text(self) -> &'static str {
        match self {
            Self::NoRead => "No read is known to show the result.",
            Self::Action => "It is an action, and the document does not say what it changes.",
            Self::NoField => "The read of its target shows none of what it sends.",
            Self::NoAddress => "Nothing says where the new record can be read.",
            Self::PartialList => "The list that shows its target may leave records out.",
            Self::Job => "It starts a job that ends later.",
            Self::Part => "It may leave its target in place.",
            Self::Many => "It acts on many records at once.",
        }
    }
}
