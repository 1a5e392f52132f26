//! A write that adds a record to a collection.

use toolspec_build::syntax::{Absent, Place, Undo};
use toolspec_model::text::is_among;

use super::address::Address;
use super::fields::Match;
use super::key::{self, Key};
use super::routes::{self, Intent};
use super::target::{Target, Value, is_aside, wrapped};
use super::{Api, Reason, Trust, wording};
use crate::import::document::is_true;
use crate::import::names::squashed;
use crate::import::params::{Param, converted};
use crate::import::schema::{Kind, Schema};
use crate::import::tool::Draft;

impl<'d, 'a> Api<'d, 'a> {
    pub(super) fn creation(&self, write: &Draft<'a>) -> Result<Trust, Reason> {
        let base = routes::base(write);
        if !routes::is_item(&base) && !self.comes_and_goes(&base) {
            return self.creation_below(write, &base);
        }
        // In `POST /flags/{project}`, the placeholder names a collection.
        let is_collection = wording::says_create(write) && self.record_reads(&routes::item_of(&base)).next().is_some();
        match self.creation_in_place(write, &base) {
            Err(_) if is_collection => self.creation_below(write, &base),
            found => found,
        }
    }

    fn creation_below(&self, write: &Draft<'a>, base: &str) -> Result<Trust, Reason> {
        let item = routes::item_of(base);
        let list = self.list_at(base);
        let mut reads: Vec<_> = self.record_reads(&item).collect();
        if routes::intent(write) == Intent::Create {
            reads.extend(self.record_reads(base));
        }
        if reads.is_empty() && !self.links_a_record(write, base) {
            reads = self.reads_elsewhere(write, base);
        }
        let mut reason = if reads.is_empty() && list.is_none() { Reason::Action } else { Reason::NoAddress };
        let mut found = reads.iter().find_map(|read| self.by_new_address(write, read));
        if let (None, Some(list)) = (&found, list) {
            found = self.in_list(write, list, &item).inspect_err(|why| reason = *why).ok();
        }
        let (target, address, home) = found.ok_or(reason)?;
        let shown = Match::of(write, &target.record, self.types);
        if shown.unshown.iter().any(|param| param.details.whole) && !target.record.properties().is_empty() {
            let is_many = |param: &&Param| self.types.view(&param.sources).kind() == Some(Kind::Array);
            return Err(if shown.unshown.iter().any(is_many) { Reason::Many } else { Reason::NoField });
        }
        let mut trust = Trust { demanded: address.demanded, ..Trust::new(target.state.clone(), shown.expect()) };
        trust.state.absent = address.is_chosen.then_some(Absent::Ok);
        // A deletion under the write's own path takes back no more than the write has done.
        let removals = self.routes.writes(&item).chain(self.routes.writes(&home));
        let removals = removals.filter(|other| routes::intent(other) == Intent::Delete);
        let removal = removals.min_by_key(|other| is_true(&other.operation.node["deprecated"]));
        trust.undo = removal.filter(|_| !address.may_be_old).and_then(|removal| {
            let noun = routes::parent(base).1;
            self.undo_by(write, removal, |wanted| {
                let is_the_same = |key: &Key| target.key.as_ref().is_some_and(|own| own.path == key.path);
                match key::of(&target.record, wanted, noun, self.types) {
                    Some(key) if !is_the_same(&key) => self.in_reply(write, &key),
                    None if wanted.place != Place::Path => None,
                    _ => address.answered.or(Some(address.value)),
                }
            })
        });
        Ok(trust)
    }

    /// Whether it takes the id of an existing record, as `POST /posts/{id}/labels` may a `label_id`. Reading that label
    /// would prove nothing, and deleting it would be no undo.
    fn links_a_record(&self, write: &Draft<'a>, base: &str) -> bool {
        let nouns = key::singulars(&squashed(routes::parent(base).1));
        let given = || write.in_place(Place::Body).chain(write.in_place(Place::Query));
        let names_one = |param: &Param| {
            let name = squashed(&param.wire);
            let mut ends = nouns.iter().filter_map(|noun| name.strip_prefix(noun.as_str()));
            ends.any(|end| is_among(end, "id ids uuid guid gid key"))
                || is_among(&name, "id ids uuid") && (param.is_required() || given().count() < 3)
        };
        given().any(names_one) || wording::mentions(write, "assign attach associate link existing")
    }

    /// A comment is added under its issue, but may be read at another path.
    fn reads_elsewhere(&self, write: &Draft<'a>, base: &str) -> Vec<&'d Draft<'a>> {
        let made = match self.list_at(base) {
            Some(list) if write.reply.is_empty() && wording::says_create(write) => self.row_of(list).name(),
            _ => self.record_in(write).name(),
        };
        let is_in_reach =
            |read: &Draft| base.starts_with(&format!("{}/", routes::parent(routes::parent(&routes::base(read)).0).0));
        let is_alike = |read: &&Draft<'a>| !made.is_empty() && self.record_in(read).name() == made && is_in_reach(read);
        let noun = routes::parent(base).1;
        // `POST /pipeline` makes one of `/pipelines`.
        let plural = if wording::says_create(write) { self.routes.reads_in(&format!("{noun}s")) } else { &[] };
        self.routes.reads_in(noun).iter().chain(plural).copied().filter(is_alike).collect()
    }

    /// For `POST /variables/{name}`, where another method changes what exists.
    fn creation_in_place(&self, write: &Draft<'a>, base: &str) -> Result<Trust, Reason> {
        let others = || self.routes.writes(base);
        let is_one = write.operation.declares("201") && others().any(|other| routes::intent(other) == Intent::Change)
            || self.comes_and_goes(base);
        let read = self.record_reads(base).find_map(|read| self.by_read(write, read, |_| None));
        let target = read.filter(|_| is_one).ok_or(Reason::Action)?;
        let mut trust = Trust::new(target.state.clone(), Match::of(write, &target.record, self.types).expect());
        trust.state.absent = Some(Absent::Ok);
        let removal = others().find(|other| routes::intent(other) == Intent::Delete);
        trust.undo = removal.and_then(|removal| self.undo_by(write, removal, |_| None));
        Ok(trust)
    }

    /// Whether this is the place of one record, such as `/sites/{id}/config`, that is made, deleted and may be missing.
    pub(super) fn comes_and_goes(&self, base: &str) -> bool {
        let is_singular = !base.ends_with('s');
        let shows_it = |read: &Draft<'a>| {
            let record = self.record_in(read);
            let (fields, shows) = (record.fields(), |it| Match::of(it, &record, self.types).is_most());
            let may_be_missing = read.operation.declares("404");
            let makes_it = |it: &Draft| match routes::intent(it) {
                Intent::Post if may_be_missing => true,
                Intent::Post | Intent::Change => {
                    is_singular && wording::says_create(it) && (may_be_missing || fields.contains_key("id"))
                }
                _ => false,
            };
            (fields.len() > 2 || fields.values().all(|field| field.kind() != Some(Kind::Array)))
                && self.routes.writes(base).any(|it| makes_it(it) && shows(it))
        };
        !routes::is_item(base)
            && self.routes.reads(&routes::item_of(base)).next().is_none()
            && self.routes.writes(base).any(|other| routes::intent(other) == Intent::Delete)
            && self.record_reads(base).any(shows_it)
    }

    /// With the base at which the record lives.
    fn by_new_address(&self, write: &Draft<'a>, read: &Draft<'a>) -> Option<(Target<'a>, Address, String)> {
        let (home, mut found) = (routes::base(read), None);
        let noun = routes::parent(if routes::is_item(&home) { routes::parent(&home).0 } else { &home }).1;
        let mut target = self.by_read(write, read, |wanted| {
            let key = [read, write].into_iter().find_map(|it| key::of(&self.record_in(it), wanted, noun, self.types));
            let address = self.address(write, key.as_ref(), Some(wanted), read)?;
            let after = address.answered.as_ref().filter(|_| address.is_chosen);
            let after = after.and_then(|(value, kind)| converted(value, *kind, wanted.kind(self.types)));
            let value = address.value.clone();
            found = Some((address, key, after.map(|value| (wanted.name.clone(), value.into()))));
            Some(value)
        })?;
        let (address, key, after) = found?;
        target.key = key;
        target.state.after.extend(after);
        Some((target, address, home))
    }

    fn in_list(
        &self,
        write: &Draft<'a>,
        list: &Draft<'a>,
        item: &str,
    ) -> Result<(Target<'a>, Address, String), Reason> {
        let (row, noun) = (self.row_of(list), routes::parent(routes::parent(item).0).1);
        let named = self.routes.writes(item).find_map(|other| {
            let param = other.in_place(Place::Path).last()?;
            Some((key::of(&row, param, noun, self.types)?, param))
        });
        // In a list of memberships, a row's own `id` is not the `user_id` that the caller gives.
        let is_certain = |(key, param): &&(Key, &Param)| {
            let is_own_id = [noun, row.name()].iter().any(|owner| key::is_own_id(&param.wire, owner));
            squashed(&key.path) != "id" || is_own_id
        };
        let wanted = named.as_ref().filter(is_certain).map(|(_, param)| *param);
        let key = named.map(|(key, _)| key).or_else(|| key::id_of(&row, noun)).ok_or(Reason::NoAddress)?;
        // Someone who is invited is not listed yet.
        let wanted = wanted.filter(|_| !wording::mentions(write, "invite invites request"));
        let address = self.address(write, Some(&key), wanted, list).ok_or(Reason::NoAddress)?;
        // A reply of another kind, such as a receipt, has an id of its own.
        let mut reply = self.record_in(write).properties();
        reply.retain(|name, _| !is_aside(name) || row.properties().contains_key(name));
        let shared = reply.keys().filter(|name| row.properties().contains_key(*name)).count();
        let is_named = self.replies_with_bare_id(write);
        // A link between two records of one type may be answered with either.
        let owner = self.record_reads(routes::parent(routes::parent(item).0).0).next();
        let may_be_the_owner =
            owner.is_some_and(|it| !row.name().is_empty() && self.record_in(it).name() == row.name());
        if !address.is_chosen && (shared * 2 <= reply.len() && !is_named || may_be_the_owner) {
            return Err(Reason::NoAddress);
        }
        Ok((self.by_list(write, list, key, address.value.clone())?, address, item.into()))
    }

    pub(super) fn record_in(&self, draft: &Draft<'a>) -> Schema<'a> {
        let reply = self.types.view(&draft.reply);
        wrapped(&reply).map_or(reply, |(_, record)| record)
    }

    pub(super) fn undo_by(
        &self,
        write: &Draft<'a>,
        other: &Draft<'a>,
        missing: impl FnOnce(&Param<'a>) -> Option<Value>,
    ) -> Option<Undo> {
        Some(Undo::Call { tool: other.operation.name.clone(), args: self.call(write, other, missing)? })
    }
}
