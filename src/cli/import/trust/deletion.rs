//! A write that deletes a record.

use toolspec_build::syntax::{Place, Undo};
use toolspec_model::text::is_among;

use super::fields::{GONE, Match, is_version};
use super::routes::{self, Intent};
use super::target::Target;
use super::{Api, Reason, Trust};
use crate::import::document::{items, text};
use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::Param;
use crate::import::schema::{Kind, Schema};
use crate::import::tool::Draft;

/// What a DELETE may demand without narrowing what it deletes.
const FORMALITIES: &str = "sha force confirm reason message ifmatch timestamp checksum";
/// A DELETE that is described so may well keep its record.
const KEEPS: &str = "cancel archive deactivate disable close stop abort reset clear end expire suspend revoke void";
const DELETED: &str =
    "deleted isdeleted trashed deletedat deletedon datedeleted deletiontimestamp deletetime deletedtime";

impl<'a> Api<'_, 'a> {
    pub(super) fn deletion(&self, write: &Draft<'a>) -> Result<Trust, Reason> {
        let base = routes::base(write);
        let (target, demanded) = match self.target_by_id(write, &base) {
            Some(found) => found,
            None if !routes::is_item(&base) && self.list_at(&base).is_some() => return Err(Reason::Many),
            None => (self.target_at(write, &base)?, None),
        };
        let is_address = |param: &Param| target.is_found_by(param);
        let names_one =
            routes::is_item(&base) || write.params.iter().any(|it| it.place != Place::Path && is_address(it));
        let addition = self.routes.writes(&base).find(|other| other.operation.method == "put");
        let is_formality = |param: &Param| is_version(&param.wire) || is_among(&squashed(&param.wire), FORMALITIES);
        let lists_parts = |param: &Param<'a>| {
            param.place == Place::Body
                && param.wire != "dryRun"
                && self.types.view(&param.sources).kind() == Some(Kind::Array)
        };
        let takes_more = |param: &Param<'a>| {
            !is_address(param) && (param.is_required() && !is_formality(param) || lists_parts(param))
        };
        // After `DELETE /settings`, a read may well show the defaults.
        let can_go = names_one || self.is_flag(&target) && addition.is_some() || self.comes_and_goes(&base);
        if !can_go || write.params.iter().any(takes_more) {
            return Err(Reason::Part);
        }
        let verb = words(text(&write.operation.node["summary"])).into_iter().next().unwrap_or_default();
        let verb = verb.trim_end_matches('s');
        let deleted = marks_deletion(&target.record, Some(verb).filter(|verb| is_among(verb, KEEPS)));
        if deleted.is_none() && is_among(verb, KEEPS) && !target.record.properties().is_empty() {
            return Err(Reason::Part);
        }
        let mut trust = Trust { demanded, ..Trust::new(target.state.clone(), GONE) };
        trust.undo = match addition.filter(|it| it.in_place(Place::Body).next().is_none()) {
            Some(addition) => self.undo_by(write, addition, |_| None),
            None => self.recreation(write, &base, &target).filter(|_| deleted.is_none()),
        };
        trust.state.deleted = deleted.map(Into::into);
        Ok(trust)
    }

    /// Makes the record again, if that gives the same one: it has a name that the caller chooses, nothing lives below it,
    /// and it shows all that its creation takes.
    fn recreation(&self, write: &Draft<'a>, base: &str, target: &Target<'a>) -> Option<Undo> {
        let key = target.key.as_ref().filter(|_| routes::is_item(base) && !self.routes.has_children(base))?;
        let is_creation = |other: &&Draft| matches!(routes::intent(other), Intent::Create | Intent::Post);
        let creation = self.routes.writes(routes::parent(base).0).find(is_creation)?;
        let found = Match::of(creation, &target.record, self.types);
        let is_plain = |(param, field): &(&Param<'a>, &str)| param.kind(self.types).is_some() && is_identifier(field);
        let is_whole = found.shown.len() == creation.in_place(Place::Body).count() && found.shown.iter().all(is_plain);
        if !is_whole || !found.shown.iter().any(|(param, field)| *field == key.path && param.is_required()) {
            return None;
        }
        let in_path: Vec<_> = write.in_place(Place::Path).zip(creation.in_place(Place::Path)).collect();
        let address = in_path.into_iter().map(|(own, its)| (its.name.clone(), own.argument().into()));
        let fields = found.shown.iter().map(|(param, field)| {
            let old = format!("before.{field}");
            (param.name.clone(), if param.is_required() { old } else { format!("has({old}) ? {old} : null") }.into())
        });
        Some(Undo::Call { tool: creation.operation.name.clone(), args: address.chain(fields).collect() })
    }
}

/// The condition under which a record that is still shown counts as deleted. `verb` is how the DELETE is described, if
/// that is not as a deletion.
fn marks_deletion(record: &Schema, verb: Option<&str>) -> Option<String> {
    let says_so = |word: &str| {
        verb.is_some_and(|verb| {
            word.trim_start_matches("is").starts_with(verb.trim_end_matches('e')) && word.ends_with("ed")
        })
    };
    let test = |path: &str, name: &str, field: &Schema| {
        let name = squashed(name);
        if is_among(&name, "status state") {
            let is_gone = |it: &&str| is_among(&squashed(it), "deleted deleting trashed") || says_so(&squashed(it));
            let gone = items(field.get("enum")).iter().map(text).filter(is_gone).filter(|it| is_identifier(it));
            let gone = Vec::from_iter(gone.map(|it| format!("'{it}'")));
            return (!gone.is_empty()).then(|| format!("has({path}) && {path} in [{}]", gone.join(", ")));
        }
        match field.kind().filter(|_| is_among(&name, DELETED) || says_so(&name))? {
            Kind::Boolean => Some(format!("has({path}) && {path} == true")),
            Kind::String if !field.is_enum() => {
                Some(format!("has({path}) && {path} != '' && !{path}.startsWith('000')"))
            }
            Kind::Integer if !field.is_enum() => Some(format!("has({path}) && {path} != 0")),
            _ => None,
        }
    };
    let mut tests = Vec::new();
    for (name, field) in record.fields().into_iter().filter(|(name, _)| is_identifier(name)) {
        tests.extend(test(&format!("row.{name}"), name, &field));
        if name == "metadata" {
            let inner = field.fields().into_iter().filter(|(name, _)| is_identifier(name));
            tests.extend(inner.filter_map(|(name, field)| test(&format!("row.metadata.{name}"), name, &field)));
        }
    }
    (!tests.is_empty()).then(|| tests.join(" || "))
}
