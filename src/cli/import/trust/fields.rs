//! What a record shows of a write's body, and which of its fields change by themselves.

use std::collections::HashSet;

use indexmap::IndexMap;
use toolspec_build::syntax::{Encoding, Expect, ExpectWord, Expected, Place};
use toolspec_model::text::is_among;

use super::key;
use super::target::is_selector;
use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::Param;
use crate::import::schema::{Kind, Schema, Types, secrets};
use crate::import::tool::Draft;

pub const GONE: Expect = Expect::Word(ExpectWord::Gone);
const VERSIONS: &str = "version revision rev etag resourceversion lockversion rowversion generation managedfields";

/// How a body lines up with a record.
pub struct Match<'d, 'a> {
    /// The parameters that the record shows, each with its field. A whole body has the empty name, and a parameter
    /// that holds the whole record has `.`.
    pub shown: Vec<(&'d Param<'a>, &'a str)>,
    /// The parameters that the record shows within an object, each with that object's field and the one in it.
    pub references: Vec<(&'d Param<'a>, &'a str, &'a str)>,
    /// The other parameters of the body, apart from secrets and versions.
    pub unshown: Vec<&'d Param<'a>>,
    /// Whether the record has a field of a parameter's name that the parameter could not take back.
    pub has_false_friend: bool,
}

impl<'d, 'a> Match<'d, 'a> {
    pub fn of(write: &'d Draft<'a>, record: &Schema<'a>, types: &Types<'a>) -> Self {
        let fields = record.fields();
        let by_squashed = by_squashed(&fields);
        let mut found =
            Self { shown: Vec::new(), references: Vec::new(), unshown: Vec::new(), has_false_friend: false };
        for param in write.in_place(Place::Body).filter(|param| !param.details.secret && !is_version(&param.wire)) {
            let sent = types.view(&param.sources);
            if param.details.whole {
                let names = sent.properties();
                let overlaps = names.is_empty()
                    || names.keys().filter(|name| fields.contains_key(*name)).count() * 2 > names.len();
                let is_record = (sent.kind() == Some(Kind::Object) || sent.has_variants() && !names.is_empty())
                    && write.tool.encoding != Encoding::Raw
                    && (!fields.is_empty() || names.is_empty() && record.kind() == Some(Kind::Object));
                if is_record && overlaps {
                    found.shown.push((param, ""))
                } else {
                    found.unshown.push(param)
                }
                continue;
            }
            let name = fields.get_key_value(param.wire.as_str()).map(|(name, _)| *name);
            let name = name.or_else(|| by_squashed.get(&squashed(&param.wire)).copied().filter(|it| is_identifier(it)));
            match name.filter(|name| are_alike(&sent, &fields[name]) && comes_back(name, &fields[name])) {
                Some(name) => found.shown.push((param, name)),
                None => {
                    found.has_false_friend |=
                        name.is_some_and(|name| name == param.wire && !are_alike(&sent, &fields[name]));
                    found.unshown.push(param);
                }
            }
        }
        found
    }

    /// In `PUT /orders/{id}/note`, a lone `value` is the field that the path names.
    pub fn take_for_field(&mut self, segment: &str, record: &Schema<'a>, types: &Types<'a>) {
        let ([], [param]) = (&self.shown[..], &self.unshown[..]) else { return };
        if param.wire != "value" {
            return;
        }
        let is_it = |(name, field): &(&str, Schema<'a>)| {
            squashed(name) == squashed(segment)
                && is_identifier(name)
                && field.scalar().is_some_and(|kind| param.kind(types) == Some(kind))
                && !secrets::is_secret(name, field)
        };
        if let Some((name, _)) = record.fields().into_iter().find(is_it) {
            self.shown.push((self.unshown.remove(0), name));
        }
    }

    /// In a body such as `{"user": {…}}`, where the read has no such wrapper.
    pub fn take_wrapper(&mut self, record: &Schema<'a>, types: &Types<'a>) {
        let fields = record.fields();
        let is_it = |param: &&Param<'a>| {
            !param.details.whole
                && !fields.contains_key(param.wire.as_str())
                && is_shown_by(&types.view(&param.sources), &fields)
        };
        if let Some(position) = self.unshown.iter().position(is_it).filter(|_| self.shown.is_empty()) {
            self.shown.push((self.unshown.remove(position), "."));
        }
    }

    /// A body may have `"site": 7` or `"site_id": 7` for what the record shows as `"site": {"id": 7, …}`, and
    /// `"status": "active"` for `"status": {"value": "active", …}`.
    ///
    /// Only a required parameter is taken. Its object must be volatile, and so could be erased unnoticed if it were
    /// left out.
    pub fn take_references(&mut self, record: &Schema<'a>, types: &Types<'a>) {
        let fields = record.fields();
        let by_squashed = by_squashed(&fields);
        let reference = |param: &'d Param<'a>| {
            let (sent, wire) = (types.view(&param.sources), squashed(&param.wire));
            let kind = sent.scalar().filter(|_| param.is_required() && !param.details.whole)?;
            let stem = wire.strip_suffix("id").filter(|_| !by_squashed.contains_key(&wire));
            let name = *by_squashed.get(stem.unwrap_or(&wire)).filter(|name| is_identifier(name))?;
            // Other text might as well be the name of what it refers to.
            let is_an_id = stem.is_some() || kind == Kind::Integer || sent.format() == "uuid";
            let inner = if sent.is_enum() { "value" } else { Some("id").filter(|_| is_an_id)? };
            (fields[name].fields().get(inner)?.scalar() == Some(kind)).then_some((param, name, inner))
        };
        for param in std::mem::take(&mut self.unshown) {
            match reference(param) {
                Some(found) => self.references.push(found),
                None => self.unshown.push(param),
            }
        }
    }

    /// For a write with no body, whose new values are in its query. One that the read takes too picks the target.
    pub fn take_query(&mut self, write: &'d Draft<'a>, read: &Draft<'a>, record: &Schema<'a>, types: &Types<'a>) {
        let fields = record.fields();
        let by_squashed = by_squashed(&fields);
        let of_the_read: HashSet<_> = read.params.iter().map(|param| &param.wire).collect();
        let is_a_value = |param: &&Param<'a>| {
            !param.details.secret
                && !is_version(&param.wire)
                && !key::is_an_id(&param.wire)
                && !is_selector(param)
                && !of_the_read.contains(&param.wire)
        };
        for param in write.in_place(Place::Query).filter(is_a_value) {
            let shows_it = |name: &&str| {
                let field = &fields[name];
                let is_alike = field.scalar().is_some_and(|kind| param.kind(types) == Some(kind));
                is_identifier(name) && is_alike && comes_back(name, field)
            };
            match by_squashed.get(&squashed(&param.wire)).copied().filter(shows_it) {
                Some(name) => self.shown.push((param, name)),
                None => self.unshown.push(param),
            }
        }
        if !self.is_most() {
            self.shown.clear();
        }
    }

    pub fn compared(&self) -> impl Iterator<Item = &'d Param<'a>> {
        let referring = self.references.iter().map(|(param, ..)| *param);
        self.shown.iter().map(|(param, _)| *param).chain(referring)
    }

    pub fn is_most(&self) -> bool {
        self.shown.len() + self.references.len() > self.unshown.len()
    }

    pub fn expect(&self) -> Expect {
        let is_implied =
            |(param, name): &&(&Param, &str)| name.is_empty() || *name == param.wire && param.place == Place::Body;
        let alike = |param: &Param| Expected::Alike { alike: param.argument().into() };
        let respelt =
            self.shown.iter().filter(|it| !is_implied(it)).map(|(param, name)| (name.to_string(), alike(param)));
        let references = self.references.iter().map(|(param, name, inner)| (format!("{name}.{inner}"), alike(param)));
        let mut entries: IndexMap<_, _> = respelt.chain(references).collect();
        if entries.is_empty() {
            return Expect::Word(ExpectWord::Alike);
        }
        if self.shown.iter().any(|it| is_implied(&it)) {
            entries.shift_insert(0, "alike".into(), Expected::Value("true".into()));
        }
        Expect::Fields(entries)
    }
}

fn by_squashed<'a>(fields: &IndexMap<&'a str, Schema<'a>>) -> IndexMap<String, &'a str> {
    fields.keys().map(|name| (squashed(name), *name)).collect()
}

fn comes_back(name: &str, field: &Schema) -> bool {
    !field.flag("writeOnly") && !secrets::is_secret(name, field) && !is_stamp(name, field)
}

/// Whether the fields of a record include most of those of an object that is sent, and none of them in another form.
pub fn is_shown_by(sent: &Schema, shown: &IndexMap<&str, Schema>) -> bool {
    let sent = sent.fields();
    let shared = Vec::from_iter(sent.iter().filter_map(|(name, field)| Some((field, shown.get(name)?))));
    shared.len() * 2 > sent.len() && shared.iter().all(|(sent, shown)| are_alike(sent, shown))
}

/// Whether an object of the kind that is sent can hold the record as it was read, which an undo would send.
pub fn takes_back(sent: &Schema, record: &Schema) -> bool {
    let names = sent.properties();
    let is_dropped = |name: &str, field: &Schema| field.flag("readOnly") || is_version(name) || is_stamp(name, field);
    names.is_empty()
        || sent.is_open()
        || record.fields().iter().all(|(name, field)| names.contains_key(name) || is_dropped(name, field))
}

fn are_alike(sent: &Schema, shown: &Schema) -> bool {
    let is_number = |kind| matches!(kind, Kind::Integer | Kind::Number);
    match (sent.kind(), shown.kind()) {
        _ if sent.is_files() => false,
        (Some(Kind::Array), Some(Kind::Array)) => {
            let (sent, shown) = (sent.items().kind(), shown.items().kind());
            sent == shown || sent.is_none() || shown.is_none()
        }
        (Some(sent), Some(shown)) => sent == shown || is_number(sent) && is_number(shown),
        _ => true,
    }
}

pub fn is_version(name: &str) -> bool {
    is_among(&squashed(name), VERSIONS)
}

/// As `updated_at` and `closed_by` are.
fn is_stamp(name: &str, field: &Schema) -> bool {
    const EVENTS: &str = "updated modified edited changed closed resolved completed finished merged archived deleted \
        locked published suspended disabled canceled cancelled";
    let words = words(name);
    let says_when_or_who =
        words.last().is_some_and(|word| is_among(word, "at on by")) || field.format().contains("time");
    words.iter().any(|word| is_among(word, EVENTS)) && says_when_or_who
}

/// The dotted paths of the record's versions and stamps.
pub fn volatile(record: &Schema) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, field) in record.fields().into_iter().filter(|(name, _)| is_identifier(name)) {
        if is_version(name) || is_stamp(name, &field) {
            paths.push(name.into());
        } else if ["metadata", "meta"].contains(&name) {
            paths.extend(
                field.fields().into_keys().filter(|inner| is_version(inner)).map(|inner| format!("{name}.{inner}")),
            );
        }
    }
    paths
}
