//! How a creation tells which record it has made.

use toolspec_build::syntax::Place;
use toolspec_model::text::is_among;

use super::key::{self, Key};
use super::target::{Value, wrapped};
use super::{Api, wording};
use crate::import::document::text;
use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::Param;
use crate::import::schema::{Kind, Schema};
use crate::import::tool::Draft;

/// The fields in which a record has its own URL. A plain `url` is more often that of something else.
const LINKS: &str = "self selfurl selflink selfuri href uri resourceuri";

/// What a receipt may call the id of a new record of any kind.
const NEW_IDS: [&str; 6] = ["itemid", "entityid", "recordid", "newid", "insertid", "insertedid"];

pub struct Address {
    pub value: Value,
    /// Whether the caller chooses it, so that the place can be read beforehand too.
    pub is_chosen: bool,
    /// The same in the reply, where the backend may have respelt a chosen name.
    pub answered: Option<Value>,
    /// The chosen parameter, if it must become required.
    pub demanded: Option<String>,
    /// Whether the write might hand back a record that was there already, with nothing to show it.
    pub may_be_old: bool,
}

impl<'a> Api<'_, 'a> {
    /// `read` shows the record, or its list. `wanted` is the parameter that names the record in a request.
    pub(super) fn address(
        &self,
        write: &Draft<'a>,
        key: Option<&Key>,
        wanted: Option<&Param<'a>>,
        read: &Draft<'a>,
    ) -> Option<Address> {
        let answered = key.and_then(|key| self.in_reply(write, key)).or_else(|| self.named_in_reply(write, wanted?));
        let names = [key.map(|key| squashed(&key.path)), wanted.map(|param| squashed(&param.wire))];
        let mut params = write.in_place(Place::Body).chain(write.in_place(Place::Query));
        let given = params.find(|param| names.contains(&Some(squashed(&param.wire))) && !param.details.secret);
        // Many documents use one type for the body and the record, though the backend ignores an id in the body.
        let given = given.filter(|param| squashed(&param.wire) != "id" || param.kind(self.types) == Some(Kind::String));
        let is_list = read.tool.rows.is_some();
        let can_read_first = is_list || read.operation.declares("404");
        // The end of a URL need not be what a list shows of the record.
        let in_path = wanted.filter(|it| it.place == Place::Path && !is_list);
        let in_url = in_path.and_then(|_| self.in_url(write, read));
        let is_sure = |param: &Param| param.is_required() && !param.details.nullable;
        let is_the_only_way =
            |param: &Param| answered.is_none() && in_url.is_none() && !squashed(&param.wire).ends_with("id");
        if let Some(chosen) =
            given.filter(|it| is_sure(it) && (can_read_first || answered.is_none()) || is_the_only_way(it))
        {
            let (value, demanded) =
                ((chosen.argument(), chosen.kind(self.types)), (!is_sure(chosen)).then(|| chosen.name.clone()));
            return Some(Address { value, is_chosen: true, answered, demanded, may_be_old: false });
        }
        let is_answered = answered.is_some();
        let value = answered.or(in_url).or_else(|| self.in_shapeless_reply(write, in_path?))?;
        // The server looks for a record with a given id beforehand, if the reply would hold that id under the same name.
        let is_looked_for = |it: &Param| squashed(&it.wire).ends_with("id") && it.place == Place::Body && is_answered;
        let may_be_old =
            self.is_upsert(write) || given.is_some_and(|it| !is_looked_for(it)) && !write.operation.declares("409");
        Some(Address { value, is_chosen: false, answered: None, demanded: None, may_be_old })
    }

    /// Whether the document says that it may answer with a record that was there already.
    fn is_upsert(&self, write: &Draft<'a>) -> bool {
        let is_old = |(status, reply): &(&str, &serde_json::Value)| {
            let about = words(text(&reply["description"]));
            *status == "200" && about.iter().any(|it| is_among(it, "already existed existing exists updated found"))
        };
        let is_of_updates = squashed(write.operation.noun()).contains("update");
        wording::mentions(write, "upsert save ensure")
            || wording::mentions(write, "update replace") && !is_of_updates
            || write.operation.declares("201") && write.operation.successes(self.types.document).iter().any(is_old)
    }

    pub(super) fn in_reply(&self, write: &Draft<'a>, key: &Key) -> Option<Value> {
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

    /// For a receipt such as `{"teamId": 7}`, where the record itself says `id`, and for a reply that is just `7`.
    fn named_in_reply(&self, write: &Draft<'a>, wanted: &Param<'a>) -> Option<Value> {
        if !key::is_an_id(&wanted.wire) {
            return None;
        }
        if self.replies_with_bare_id(write) && key::is_own_id(&wanted.wire, write.operation.noun()) {
            return Some(("reply".into(), self.types.view(&write.reply).scalar()));
        }
        // A reply may repeat an id that the caller gave for something else, such as the parent.
        let is_new = |name: &String| name != "id" && write.params.iter().all(|param| squashed(&param.wire) != *name);
        let is_receipt = self.record_in(write).fields().keys().filter(|name| key::is_an_id(name)).count() == 1;
        let of_any_kind = NEW_IDS.into_iter().filter(|_| is_receipt).map(String::from);
        let own = [squashed(&wanted.wire)].into_iter().chain(key::id_names(write.operation.noun()));
        let mut names = own.chain(of_any_kind).filter(is_new);
        names.find_map(|path| self.in_reply(write, &Key { path, kind: None }))
    }

    /// The end of the new record's URL, from `Location` or from a link in the reply.
    fn in_url(&self, write: &Draft<'a>, read: &Draft<'a>) -> Option<Value> {
        let (operation, reply) = (write.operation, self.types.view(&write.reply));
        if operation.reply_header(self.types.document, "location").is_some()
            || operation.declares("201") && operation.reply(self.types.document).is_none()
        {
            return Some(("lastSegment(replyHeaders.location)".into(), Some(Kind::String)));
        }
        let (fields, record) = (reply.fields(), self.record_in(read).properties());
        // Any other reply, such as a job or a page, may have a link to itself.
        let is_receipt = operation.declares("201") && fields.len() == 1;
        let is_record = fields.keys().all(|name| record.contains_key(name));
        let is_link = |name: &str| is_among(&squashed(name), LINKS) || name == "location" && is_receipt;
        let is_sent = |name: &str| write.params.iter().any(|it| it.wire == name || it.details.whole);
        let mut links = fields.iter().filter(|(name, _)| is_identifier(name) && is_link(name) && !is_sent(name));
        let (name, _) = links.find(|(_, field)| field.scalar() == Some(Kind::String))?;
        (is_receipt || is_record).then(|| (format!("lastSegment(reply.{name})"), Some(Kind::String)))
    }

    /// Where the reply lacks the id after all, the write is `unverified`.
    fn in_shapeless_reply(&self, write: &Draft<'a>, wanted: &Param<'a>) -> Option<Value> {
        let has_id = key::is_an_id(&wanted.wire) && self.may_reply_with(write, |key| key == "id");
        has_id.then(|| ("string(reply.id)".into(), Some(Kind::String)))
    }
}
