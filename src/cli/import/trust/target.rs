//! The read that shows a write's target, and the arguments with which one tool calls another.

use indexmap::IndexMap;
use toolspec_build::syntax::{Expression, Place, State};
use toolspec_model::text::is_among;

use super::key::{self, Key};
use super::{Api, Reason, routes};
use crate::import::document::text;
use crate::import::names::{is_identifier, squashed, words};
use crate::import::paging;
use crate::import::params::{Param, converted};
use crate::import::schema::{Kind, Schema};
use crate::import::tool::Draft;

/// Parameters that pick another copy of a record.
const SELECTORS: &str = "ref branch environment env locale lang language namespace tenant workspace region";

const ASIDES: &str = "meta links included status success ok code message msg time usage errors warnings requestid \
    action nextactions responsestatus";
const PAYLOADS: &str = "data result item";
const ABOUT_CALL: &str =
    "status error messages warning info paging pagination duration trace operation resource service";

pub type Arguments = IndexMap<String, Expression>;

/// An expression, with the kind of its value.
pub type Value = (String, Option<Kind>);

pub struct Target<'a> {
    pub state: State,
    pub record: Schema<'a>,
    /// The field that says which record it is, if that is known.
    pub key: Option<Key>,
}

impl Target<'_> {
    pub fn is_found_by(&self, param: &Param) -> bool {
        let argument = param.argument();
        // `args.name` is not in `args.name_or_id`.
        let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        let mut values = self.state.args.values().chain(&self.state.find);
        values.any(|value| value.0.split(&argument).skip(1).any(|rest| !goes_on(rest)))
    }
}

impl<'d, 'a> Api<'d, 'a> {
    /// The reads of one record at `base`.
    pub(super) fn record_reads(&self, base: &str) -> impl Iterator<Item = &'d Draft<'a>> {
        self.routes
            .reads(base)
            .filter(|read| read.tool.rows.is_none() && self.types.view(&read.reply).kind() != Some(Kind::Array))
    }

    pub(super) fn list_at(&self, base: &str) -> Option<&'d Draft<'a>> {
        self.routes.reads(base).find(|read| read.tool.rows.is_some())
    }

    /// The record that a write's own path names: from a read of that path, or else from the list above it.
    pub(super) fn target_at(&self, write: &Draft<'a>, base: &str) -> Result<Target<'a>, Reason> {
        let (collection, _) = routes::parent(base);
        let id = write.in_place(Place::Path).last().filter(|_| routes::is_item(base));
        if let Some(mut target) = self.record_reads(base).find_map(|read| self.by_read(write, read, |_| None)) {
            target.key = id.and_then(|id| key::of(&target.record, id, routes::parent(collection).1, self.types));
            return Ok(target);
        }
        // A PUT may replace a list that its record holds, as that of `/topics` does.
        let holds_list = |read: &&Draft<'a>| {
            write.operation.method == "put"
                && id.is_none()
                && !paging::may_be_cut(read, self.types)
                && write.in_place(Place::Body).any(|param| read.tool.rows.as_ref() == Some(&param.wire))
        };
        if let Some(target) =
            self.routes.reads(base).filter(holds_list).find_map(|read| self.by_read(write, read, |_| None))
        {
            return Ok(target);
        }
        let (id, list) = id.zip(self.list_at(collection)).ok_or(Reason::NoRead)?;
        let key = key::of(&self.row_of(list), id, routes::parent(collection).1, self.types);
        self.by_list(
            write,
            list,
            key.filter(|_| !id.details.secret).ok_or(Reason::NoRead)?,
            (id.argument(), id.kind(self.types)),
        )
    }

    /// `missing` gives the value for the one parameter of `read` that the write lacks.
    pub(super) fn by_read(
        &self,
        write: &Draft<'a>,
        read: &Draft<'a>,
        missing: impl FnOnce(&Param<'a>) -> Option<Value>,
    ) -> Option<Target<'a>> {
        let args = self.call(write, read, missing)?;
        let is_passed_on = |param: &Param| args.values().any(|value| value.0 == param.argument());
        let may_differ = read.params.iter().any(|param| is_selector(param) && !args.contains_key(&param.name))
            && write.params.iter().any(|param| is_selector(param) && !is_passed_on(param));
        let reply = self.types.view(&read.reply);
        // If the body is wrapped alike, the two are compared as they are.
        let is_in_body = |name: &str| {
            let has_it =
                |body: &Param<'a>| body.details.whole && self.types.view(&body.sources).fields().contains_key(name);
            write.in_place(Place::Body).any(|param| param.wire == name && !param.details.whole || has_it(param))
        };
        let inner = wrapped(&reply).filter(|(name, _)| !is_in_body(name));
        let (at, record) = inner.map_or((None, reply), |(name, record)| (Some(name.into()), record));
        let state = State { tool: read.operation.name.clone(), args, at, ..Default::default() };
        (!may_differ).then_some(Target { state, record, key: None })
    }

    pub(super) fn by_list(
        &self,
        write: &Draft<'a>,
        list: &Draft<'a>,
        key: Key,
        value: Value,
    ) -> Result<Target<'a>, Reason> {
        if paging::may_be_cut(list, self.types) || list.params.iter().any(|param| self.filters_by_default(param)) {
            return Err(Reason::PartialList);
        }
        let (row, (value, kind)) = (key.within("row"), value);
        let find = match (key.kind, kind) {
            // Many backends store a name in one case.
            (Some(Kind::String), Some(Kind::String)) if !squashed(&key.path).ends_with("id") => {
                format!("{row}.lowerAscii() == {value}.lowerAscii()")
            }
            (this, that) if this == that => format!("{row} == {value}"),
            (Some(Kind::String), Some(_)) => format!("{row} == string({value})"),
            (Some(_), Some(Kind::String)) => format!("string({row}) == {value}"),
            (Some(_), Some(_)) => format!("{row} == {value}"),
            _ => return Err(Reason::NoRead),
        };
        let args = self.call(write, list, |_| None).ok_or(Reason::NoRead)?;
        let state = State { tool: list.operation.name.clone(), args, find: Some(find.into()), ..Default::default() };
        Ok(Target { state, record: self.row_of(list), key: Some(key) })
    }

    pub(super) fn row_of(&self, list: &Draft<'a>) -> Schema<'a> {
        let reply = self.types.view(&list.reply);
        reply.fields().shift_remove(list.tool.rows.as_deref().unwrap_or_default()).unwrap_or(reply).items()
    }

    pub(super) fn target_of(&self, state: &State) -> Option<Target<'a>> {
        let read = self.routes.named(&state.tool);
        let record = match (&state.find, &state.at) {
            (Some(_), _) => self.row_of(read),
            (_, Some(at)) => {
                at.split('.').try_fold(self.types.view(&read.reply), |outer, name| outer.fields().shift_remove(name))?
            }
            _ => self.types.view(&read.reply),
        };
        Some(Target { state: state.clone(), record, key: None })
    }

    /// The arguments with which `write` calls `callee`. `None` unless it has all that are needed, with `missing` for one.
    pub(super) fn call(
        &self,
        write: &Draft<'a>,
        callee: &Draft<'a>,
        missing: impl FnOnce(&Param<'a>) -> Option<Value>,
    ) -> Option<Arguments> {
        // Documents name one placeholder in several ways, so they are matched by position while the paths agree.
        let (own_base, its_base) = (routes::base(write), routes::base(callee));
        let shared = own_base.split("{}").zip(its_base.split("{}")).take_while(|(this, that)| this == that).count();
        let mut in_path = write.in_place(Place::Path).take(shared);
        let last_in_path = callee.in_place(Place::Path).last().map(|param| &param.name);
        let (mut args, mut missing) = (Arguments::new(), Some(missing));
        for param in callee.params.iter().filter(|param| param.details.value.is_none()) {
            let namesake = |place| write.in_place(place).find(|own| own.wire == param.wire && may_choose_target(own));
            let own = match param.place {
                Place::Path => {
                    in_path.next().or_else(|| namesake(Place::Path).filter(|_| last_in_path != Some(&param.name)))
                }
                Place::Body => None,
                place => namesake(place).filter(|own| param.details.optional || !own.details.optional),
            };
            let (value, kind) = match own {
                Some(own) if own.details.secret => return None,
                Some(own) if own.details.optional && own.kind(self.types) != param.kind(self.types) => continue,
                Some(own) => (own.argument(), own.kind(self.types)),
                None if param.is_required() => missing.take()?(param)?,
                None => continue,
            };
            match converted(&value, kind, param.kind(self.types)) {
                Some(value) => _ = args.insert(param.name.clone(), value.into()),
                None if param.is_required() => return None,
                None => {}
            }
        }
        Some(args)
    }

    /// As a list of issues does, which shows only the open ones unless it is told otherwise.
    fn filters_by_default(&self, param: &Param<'a>) -> bool {
        let about = param.details.description.as_deref().unwrap_or_default().to_lowercase();
        let default = text(self.types.view(&param.sources).get("default"));
        let has_default = !["", "all", "any"].contains(&default) || about.contains("default") && default.is_empty();
        let is_hiding = |word: &String| is_among(word, "deleted archived inactive disabled hidden expired");
        has_default
            && is_among(&squashed(&param.wire), "state status all active type visibility filter scope since fromdate")
            || words(&param.wire).iter().any(is_hiding) && words(&param.wire).len() > 1
    }
}

pub fn is_selector(param: &Param) -> bool {
    words(&param.wire).iter().any(|word| is_among(word, SELECTORS))
}

/// Whether a parameter may select the target, as a tenant or a version does. Parameters that shape the reply or belong
/// to one request must not be passed on.
fn may_choose_target(param: &Param) -> bool {
    const OTHERS: &str = "fields select expand include embed pretty format prefer range if idempotency request \
        correlation nonce digest signature dry limit page timeout force";
    !words(&param.wire).iter().any(|word| is_among(word, OTHERS))
}

/// The record in a reply such as `{"user": {…}}`, with the name of that field.
pub fn wrapped<'a>(reply: &Schema<'a>) -> Option<(&'a str, Schema<'a>)> {
    let mut fields = reply.fields();
    // Beside a field with a name such as `data`, more names can be taken for those of an envelope.
    let has_payload = fields.keys().any(|name| is_among(&squashed(name), PAYLOADS));
    let is_about_the_call = |name: &str| has_payload && words(name).iter().any(|word| is_among(word, ABOUT_CALL));
    fields.retain(|name, _| !is_aside(name) && !is_about_the_call(name));
    fields.pop().filter(|(name, inner)| fields.is_empty() && is_identifier(name) && !inner.properties().is_empty())
}

/// Whether a field of a reply tells of the call, and not of the record.
pub fn is_aside(name: &str) -> bool {
    is_among(&squashed(name), ASIDES)
}
