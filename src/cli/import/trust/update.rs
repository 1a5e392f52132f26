//! A write that changes a record, or puts one in a place that the caller names.

use toolspec_build::syntax::{Absent, Expect, ExpectWord, Place, State, Undo, UndoWord};

use super::fields::{Match, is_version, takes_back};
use super::routes::{self, Intent};
use super::target::Target;
use super::{Api, Reason, Trust, key, wording};
use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::{Param, converted};
use crate::import::tool::Draft;

impl<'a> Api<'_, 'a> {
    pub(super) fn update(&self, write: &Draft<'a>) -> Result<Trust, Reason> {
        let (base, method) = (routes::base(write), write.operation.method);
        let is_certain = routes::intent(write) == Intent::Change || wording::says_change(write);
        let (target, demanded, is_own) = match self.target_by_id(write, &base) {
            Some((target, demanded)) => (target, demanded, true),
            None => match self.target_at(write, &base) {
                Ok(target) => (target, None, true),
                Err(reason) => (self.record_above(write, &base).filter(|_| is_certain).ok_or(reason)?, None, false),
            },
        };
        let target = self.part_that_shows(write, target);
        let read = self.routes.named(&target.state.tool);
        let found = self.line_up(write, &target, is_own, is_certain);
        // An `id` that the read does not get may pick another record than the one that it shows.
        if !base.contains("{}") && write.params.iter().any(|param| param.wire == "id" && !target.is_found_by(param)) {
            return Err(Reason::NoRead);
        }
        let is_sent = |name: &str| write.in_place(Place::Body).any(|it| it.wire == name && !it.details.secret);
        let has_fields = write.in_place(Place::Body).any(|it| !it.details.whole && !it.details.secret);
        let is_plain_change = routes::intent(write) == Intent::Change || is_certain && routes::is_item(&base);
        if is_plain_change && is_own && has_fields && self.may_reply_with(read, is_sent) {
            // A field that the record turns out to lack is reported as unchecked.
            return Ok(Trust {
                demanded,
                undo: Some(Undo::Word(UndoWord::Restore)),
                ..Trust::new(target.state, found.expect())
            });
        }
        // The id that finds the record is always as it was sent.
        if found.compared().all(|param| target.is_found_by(param)) {
            return self.membership(write, &base, target).filter(|_| is_own).ok_or(Reason::NoField);
        }
        // A POST that creates something, or answers with another type, is an action that may not set these fields.
        let [answered, shown] = [write, read].map(|it| self.types.view(&it.reply).properties());
        let answers_alike = answered.keys().all(|name| shown.contains_key(name));
        let is_an_action = !is_certain && (write.operation.declares("201") || !answers_alike);
        if is_an_action || !(found.is_most() || is_certain && is_own) {
            return Err(Reason::Action);
        }

        let mut trust = Trust { demanded, ..Trust::new(target.state.clone(), found.expect()) };
        trust.state.absent = (is_own && method != "patch" && self.may_create(write, &base)).then_some(Absent::Ok);
        self.follow_rename(write, &target, &found, &mut trust);
        trust.volatile = found.references.iter().map(|(_, name, _)| name.to_string()).collect();
        self.add_restore(write, &target, &found, &mut trust);
        Ok(trust)
    }

    /// `is_own` says whether the write's path is that of the target, and not of a part of it.
    fn line_up<'w>(&self, write: &'w Draft<'a>, target: &Target<'a>, is_own: bool, is_certain: bool) -> Match<'w, 'a> {
        let (base, record) = (routes::base(write), &target.record);
        let part = routes::parent(&base).1;
        let mut found = Match::of(write, record, self.types);
        if !is_own {
            found.take_for_field(part, record, self.types);
        }
        if is_certain && has_body(write) {
            found.take_wrapper(record, self.types);
            found.take_references(record, self.types);
        } else if is_certain && (is_own || write.in_place(Place::Query).any(|param| param.wire == part)) {
            found.take_query(write, self.routes.named(&target.state.tool), record, self.types);
        }
        found
    }

    /// Adds `merge` and `undo: restore`, where they could work.
    fn add_restore(&self, write: &Draft<'a>, target: &Target<'a>, found: &Match<'_, 'a>, trust: &mut Trust) {
        let method = write.operation.method;
        let is_filled =
            |param: &Param| !param.is_required() || target.record.fields().contains_key(param.wire.as_str());
        let whole = found.shown.iter().find(|(_, name)| ["", "."].contains(name)).map(|(param, _)| *param);
        trust.merges = method == "put"
            && has_body(write)
            && whole.is_none()
            && !found.has_false_friend
            && write.in_place(Place::Body).all(|param| !param.details.whole && is_filled(param));
        // The undo would send such an argument again as it was: a version that is out of date, or the new value.
        let spoils_undo = |param: &Param| {
            param.is_required()
                && found.compared().all(|it| it.name != param.name)
                && !target.is_found_by(param)
                && (param.place == Place::Body || is_version(&param.wire))
        };
        // The undo of a PATCH holds only the keys that were sent. Any other holds the whole record.
        let fits =
            |param: &Param<'a>| method == "patch" || takes_back(&self.types.view(&param.sources), &target.record);
        let can_undo = (trust.merges || !write.params.iter().any(spoils_undo)) && whole.is_none_or(fits);
        trust.undo = can_undo.then_some(Undo::Word(UndoWord::Restore));
    }

    /// For `PUT /pet` and `POST /user/update`: the record that an id in the body or the query names. With the name of that
    /// parameter, if it is optional.
    pub(super) fn target_by_id(&self, write: &Draft<'a>, base: &str) -> Option<(Target<'a>, Option<String>)> {
        let item = routes::item_of(base);
        let is_certain = routes::intent(write) != Intent::Post || wording::says_change(write);
        if routes::is_item(base) || !is_certain {
            return None;
        }
        let by_read = self.record_reads(&item).chain(self.record_reads(base)).find_map(|read| {
            let mut given = None;
            let record = self.types.view(&read.reply);
            let target = self.by_read(write, read, |wanted| {
                let field = key::of(&record, wanted, routes::parent(base).1, self.types).map(|key| squashed(&key.path));
                let is_it = |name: String| name == squashed(&wanted.wire) || Some(name) == field;
                let mut params = write.in_place(Place::Body).chain(write.in_place(Place::Query));
                given = params.find(|param| is_it(squashed(&param.wire)) && !param.details.secret);
                given.map(|param| (param.argument(), param.kind(self.types)))
            })?;
            Some((
                target,
                given.map(|param| (param.details.optional || param.details.nullable).then(|| param.name.clone()))?,
            ))
        });
        by_read.or_else(|| Some((self.row_by_id(write, base)?, None)))
    }

    /// The same where only the list can be read.
    fn row_by_id(&self, write: &Draft<'a>, base: &str) -> Option<Target<'a>> {
        let (list, noun) = (self.list_at(base)?, routes::parent(base).1);
        let key = key::id_of(&self.row_of(list), noun)?;
        let mut names = key::id_names(noun);
        // `DELETE /users?user_id=7` may name what the row calls `id`.
        names.retain(|name| *name == squashed(&key.path) || name != "id");
        let mut params = write.in_place(Place::Body).chain(write.in_place(Place::Query));
        let is_sure = |param: &Param| param.is_required() && !param.details.nullable && !param.details.secret;
        let id = params.find(|param| names.contains(&squashed(&param.wire)) && is_sure(param))?;
        let target = self.by_list(write, list, key, (id.argument(), id.kind(self.types))).ok();
        target.filter(|_| !wording::mentions(write, "create creates add adds upsert"))
    }

    /// If the record shows none of the body, an object in it may: `Spec`, say, or `settings`.
    fn part_that_shows(&self, write: &Draft<'a>, target: Target<'a>) -> Target<'a> {
        let shows = |record| Some(Match::of(write, record, self.types)).filter(|it| !it.shown.is_empty());
        let mut fields = target.record.fields();
        fields.retain(|name, _| is_identifier(name));
        let is_open_to_it = target.state.find.is_none() && shows(&target.record).is_none_or(|it| !it.is_most());
        let mut parts = fields
            .iter()
            .filter(|(_, part)| is_open_to_it && shows(part).is_some_and(|it| it.is_most() && it.shown.len() > 1));
        match (parts.next().map(|(name, _)| *name), parts.next()) {
            (Some(name), None) => {
                let at = target.state.at.as_ref().map_or(name.into(), |outer| format!("{outer}.{name}"));
                let state = State { at: Some(at), ..target.state.clone() };
                self.target_of(&state).unwrap_or(target)
            }
            _ => target,
        }
    }

    /// For `PUT /orders/{id}/status`, which has no read of its own.
    fn record_above(&self, write: &Draft<'a>, base: &str) -> Option<Target<'a>> {
        let (above, part) = routes::parent(base);
        let is_a_part = !routes::is_item(base) && self.routes.reads(base).next().is_none();
        let target = self.target_at(write, above).ok().filter(|_| is_a_part)?;
        // A POST that is only described as a change may be an action, unless its path names what it changes.
        let is_named = || target.record.fields().keys().any(|name| squashed(name) == squashed(part));
        (routes::intent(write) == Intent::Change || is_named()).then_some(target)
    }

    /// For `PUT /teams/{id}/members/{name}`, whose whole effect is that its path comes to exist.
    fn membership(&self, write: &Draft<'a>, base: &str, target: Target<'a>) -> Option<Trust> {
        let removal = self.routes.writes(base).find(|other| routes::intent(other) == Intent::Delete)?;
        let has_body = has_body(write);
        if write.operation.method != "put" && (has_body || write.operation.method != "post" || !routes::is_item(base)) {
            return None;
        }
        // `POST /things/{id}/rename`, or a PUT whose body is not described, changes a record that is there already.
        let collection = routes::parent(base).0;
        let is_made_otherwise =
            routes::is_item(base) && self.routes.writes(collection).any(|it| it.operation.method == "post");
        let says_add = wording::mentions(write, "add adds assign create creates link attach associate");
        if routes::has_verb(write) || is_made_otherwise && !says_add && !self.is_flag(&target) {
            return None;
        }
        if !routes::is_item(base) && (has_body || !self.is_flag(&target)) {
            return None;
        }
        let mut trust = Trust::new(target.state, Expect::Word(ExpectWord::Alike));
        trust.state.absent = Some(Absent::Ok);
        trust.undo = self.undo_by(write, removal, |_| None);
        write.in_place(Place::Body).all(|param| !param.details.whole).then_some(trust)
    }

    /// Whether its read says no more than that it exists.
    pub(super) fn is_flag(&self, target: &Target) -> bool {
        let read = self.routes.named(&target.state.tool).operation;
        read.declares("204") && read.declares("404") && read.reply(self.types.document).is_none()
    }

    fn may_create(&self, write: &Draft<'a>, base: &str) -> bool {
        let has_other_way = self
            .routes
            .writes(routes::parent(base).0)
            .chain(self.routes.writes(base))
            .any(|other| other.operation.method == "post");
        let says_so = wording::mentions(write, "create creates upsert add set");
        says_so || write.operation.method == "put" && (!has_other_way || !routes::is_item(base))
    }

    /// If the body holds the field that says which record it is, the record may have another address afterwards.
    fn follow_rename(&self, write: &Draft<'a>, target: &Target<'a>, found: &Match<'_, 'a>, trust: &mut Trust) {
        let read = self.routes.named(&target.state.tool);
        let (Some(key), Some(id)) = (&target.key, read.in_place(Place::Path).last()) else { return };
        // As in `{id_or_name}`, or "the id or name of the container".
        let about = [words(&id.wire), words(id.details.description.as_deref().unwrap_or_default())].concat();
        let is_also_taken = |field: &str| {
            let field = squashed(field);
            about.windows(3).any(|it| it[1] == "or" && it.contains(&field) && it.contains(&"id".into()))
        };
        let is_new_key = |(param, field): &&(&Param, &str)| {
            *field == key.path || squashed(&param.wire) == squashed(&id.wire) || is_also_taken(field)
        };
        let renames = |param: &&Param| squashed(&param.wire) == format!("new{}", squashed(&key.path));
        let new = found.shown.iter().find(is_new_key).map(|(param, _)| *param);
        let Some(new) = write.in_place(Place::Body).find(renames).or(new) else { return };
        match converted(&new.argument(), new.kind(self.types), id.kind(self.types)) {
            Some(value) if value == new.argument() && target.state.find.is_none() => {
                _ = trust.state.after.insert(id.name.clone(), value.into())
            }
            _ => {}
        }
    }
}

fn has_body(write: &Draft) -> bool {
    write.in_place(Place::Body).next().is_some()
}
