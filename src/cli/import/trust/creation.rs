//! A write that adds a record to a collection.

use toolspec_build::syntax::{Absent, Place, Undo};
use toolspec_model::text::is_among;

use super::fields::Match;
use super::key::{self, Key};
use super::routes::{self, Intent};
use super::target::{Target, Value, wrapped};
use super::{Api, Reason, Trust};
use crate::import::document::text;
use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::{Param, converted};
use crate::import::schema::{Kind, Schema};
use crate::import::tool::Draft;

/// How the write tells which record it has made.
struct Address {
    value: Value,
    /// Whether the caller chooses it, so that the place can be read beforehand too.
    is_chosen: bool,
    /// The same in the reply, where the backend may have respelt a chosen name.
    answered: Option<Value>,
    /// The chosen parameter, if it must become required.
    demanded: Option<String>,
    /// Whether the write might hand back a record that was there already, with nothing to show it.
    may_be_old: bool,
}

impl<'d, 'a> Api<'d, 'a> {
    pub(super) fn creation(&self, write: &Draft<'a>) -> Result<Trust, Reason> {
        let base = routes::base(write);
        if routes::is_item(&base) || self.comes_and_goes(&base) {
            return self.creation_in_place(write, &base);
        }
        let item = routes::item_of(&base);
        let list = self.list_at(&base);
        let mut reads: Vec<_> = self.record_reads(&item).collect();
        if routes::intent(write) == Intent::Create {
            reads.extend(self.record_reads(&base));
        }
        // A comment is added under its issue, but may be read at another path.
        if reads.is_empty() {
            let made = self.record_in(write).name();
            let is_in_reach = |read: &Draft| {
                base.starts_with(&format!("{}/", routes::parent(routes::parent(&routes::base(read)).0).0))
            };
            let is_alike =
                |read: &&&Draft<'a>| !made.is_empty() && self.record_in(read).name() == made && is_in_reach(read);
            reads.extend(self.routes.reads_in(routes::parent(&base).1).iter().filter(is_alike));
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
        let removal = self
            .routes
            .writes(&home)
            .chain(self.routes.writes(&item))
            .find(|other| routes::intent(other) == Intent::Delete);
        trust.undo = removal.filter(|_| !address.may_be_old).and_then(|removal| {
            let noun = routes::parent(&base).1;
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
        let shows_it = |read: &Draft<'a>| {
            let record = self.record_in(read);
            let (fields, shows) = (record.fields(), |it| Match::of(it, &record, self.types).is_most());
            read.operation.declares("404")
                && (fields.len() > 2 || fields.values().all(|field| field.kind() != Some(Kind::Array)))
                && self.routes.writes(base).any(|it| routes::intent(it) == Intent::Post && shows(it))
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
            let address = self.address(write, key.as_ref(), Some(wanted), read.operation.declares("404"))?;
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
        let named = self
            .routes
            .writes(item)
            .find_map(|other| key::of(&row, other.in_place(Place::Path).last()?, noun, self.types));
        let key = named.or_else(|| id_of(&row)).ok_or(Reason::NoAddress)?;
        let address = self.address(write, Some(&key), None, true).ok_or(Reason::NoAddress)?;
        // A reply of another kind, such as a receipt, has an id of its own.
        let reply = self.record_in(write).properties();
        let shared = reply.keys().filter(|name| row.properties().contains_key(*name)).count();
        // A link between two records of one type may be answered with either.
        let owner = self.record_reads(routes::parent(routes::parent(item).0).0).next();
        let may_be_the_owner =
            owner.is_some_and(|it| !row.name().is_empty() && self.record_in(it).name() == row.name());
        if !address.is_chosen && (shared * 2 <= reply.len() || may_be_the_owner) {
            return Err(Reason::NoAddress);
        }
        Ok((self.by_list(write, list, key, address.value.clone())?, address, item.into()))
    }

    /// `wanted` is the read's parameter. `can_read_first` says whether the read is known to tell of a missing record.
    fn address(
        &self,
        write: &Draft<'a>,
        key: Option<&Key>,
        wanted: Option<&Param<'a>>,
        can_read_first: bool,
    ) -> Option<Address> {
        let answered = key.and_then(|key| self.in_reply(write, key));
        let names = [key.map(|key| squashed(&key.path)), wanted.map(|param| squashed(&param.wire))];
        let mut params = write.in_place(Place::Body).chain(write.in_place(Place::Query));
        let given = params.find(|param| names.contains(&Some(squashed(&param.wire))) && !param.details.secret);
        // Many documents use one type for the body and the record, though the backend ignores an id in the body.
        let given = given.filter(|param| squashed(&param.wire) != "id" || param.kind(self.types) == Some(Kind::String));
        let has_location = write.operation.reply_header(self.types.document, "location").is_some()
            || write.operation.declares("201") && write.operation.reply(self.types.document).is_none();
        let in_location = (has_location && wanted.is_some_and(|it| it.place == Place::Path))
            .then(|| ("lastSegment(replyHeaders.location)".into(), Some(Kind::String)));
        let is_sure = |param: &Param| param.is_required() && !param.details.nullable;
        let is_the_only_way =
            |param: &Param| answered.is_none() && in_location.is_none() && !squashed(&param.wire).ends_with("id");
        if let Some(chosen) =
            given.filter(|it| is_sure(it) && (can_read_first || answered.is_none()) || is_the_only_way(it))
        {
            let (value, demanded) =
                ((chosen.argument(), chosen.kind(self.types)), (!is_sure(chosen)).then(|| chosen.name.clone()));
            return Some(Address { value, is_chosen: true, answered, demanded, may_be_old: false });
        }
        // Where the reply lacks it after all, the write is `unverified`.
        let in_undescribed = wanted.filter(|it| it.place == Place::Path && squashed(&it.wire).ends_with("id"));
        let in_undescribed = in_undescribed.filter(|_| self.has_undescribed_reply(write));
        let value =
            answered.or(in_location).or(in_undescribed.map(|_| ("string(reply.id)".into(), Some(Kind::String))))?;
        let may_be_old = self.is_upsert(write)
            || given.is_some_and(|it| !squashed(&it.wire).ends_with("id")) && !write.operation.declares("409");
        Some(Address { value, is_chosen: false, answered: None, demanded: None, may_be_old })
    }

    /// Whether the document says that it may answer with a record that was there already.
    fn is_upsert(&self, Draft { operation, .. }: &Draft<'a>) -> bool {
        let says = |node: &serde_json::Value, list: &str| words(text(node)).iter().any(|word| is_among(word, list));
        let is_old = |(status, reply): &(&str, &serde_json::Value)| {
            *status == "200" && says(&reply["description"], "already existed existing exists updated found")
        };
        ["operationId", "summary"].iter().any(|key| says(&operation.node[key], "upsert save ensure"))
            || operation.declares("201") && operation.successes(self.types.document).iter().any(is_old)
    }

    fn record_in(&self, draft: &Draft<'a>) -> Schema<'a> {
        let reply = self.types.view(&draft.reply);
        wrapped(&reply).map_or(reply, |(_, record)| record)
    }

    fn in_reply(&self, write: &Draft<'a>, key: &Key) -> Option<Value> {
        let find_in = |record: Schema<'a>| match key.path.split_once('.') {
            Some((outer, name)) => {
                let inner = key::field(record.fields().get(outer)?, &squashed(name))?;
                Some(Key { path: format!("{outer}.{}", inner.path), ..inner })
            }
            None => key::field(&record, &squashed(&key.path)),
        };
        let reply = self.types.view(&write.reply);
        // A reply may hold more than the new record, which is then named after its collection.
        let is_named_so = |name: &str| {
            is_identifier(name) && key::singulars(&squashed(write.operation.noun())).contains(&squashed(name))
        };
        let inner = wrapped(&reply).or_else(|| reply.fields().into_iter().find(|(name, _)| is_named_so(name)));
        let (variable, found) = match find_in(reply) {
            Some(found) => ("reply".into(), found),
            None => inner.and_then(|(name, record)| Some((format!("reply.{name}"), find_in(record)?)))?,
        };
        Some((found.within(&variable), found.kind))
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

fn id_of(row: &Schema) -> Option<Key> {
    Some(Key { path: "id".into(), kind: Some(row.fields().get("id")?.scalar()?) })
}
