//! What a record shows of a write's body, and which of its fields change by themselves.

use indexmap::IndexMap;
use toolspec_build::syntax::{Encoding, Expect, ExpectWord, Expected, Place};
use toolspec_model::text::is_among;

use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::Param;
use crate::import::schema::{Kind, Schema, Types, secrets};
use crate::import::tool::Draft;

pub const GONE: Expect = Expect::Word(ExpectWord::Gone);
const VERSIONS: &str = "version revision rev etag resourceversion lockversion rowversion generation managedfields";

/// How a body lines up with a record.
pub struct Match<'d, 'a> {
    /// The parameters that the record shows, each with its field. A whole body has the empty name.
    pub shown: Vec<(&'d Param<'a>, &'a str)>,
    /// The other parameters of the body, apart from secrets and versions.
    pub unshown: Vec<&'d Param<'a>>,
    /// Whether the record has a field of a parameter's name that the parameter could not take back.
    pub has_false_friend: bool,
}

impl<'d, 'a> Match<'d, 'a> {
    pub fn of(write: &'d Draft<'a>, record: &Schema<'a>, types: &Types<'a>) -> Self {
        let fields = record.fields();
        let by_squashed: IndexMap<_, _> = fields.keys().map(|name| (squashed(name), *name)).collect();
        let mut found = Self { shown: Vec::new(), unshown: Vec::new(), has_false_friend: false };
        for param in write.in_place(Place::Body).filter(|param| !param.details.secret && !is_version(&param.wire)) {
            let sent = types.view(&param.sources);
            if param.details.whole {
                let names = sent.properties();
                let overlaps = names.is_empty()
                    || names.keys().filter(|name| fields.contains_key(*name)).count() * 2 > names.len();
                let is_record = sent.kind() == Some(Kind::Object)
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
            let comes_back = |name: &&str| {
                let field = &fields[name];
                are_alike(&sent, field)
                    && !field.flag("writeOnly")
                    && !secrets::is_secret(name, field)
                    && !is_stamp(name, field)
            };
            match name.filter(comes_back) {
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

    pub fn is_most(&self) -> bool {
        self.shown.len() > self.unshown.len()
    }

    pub fn expect(&self) -> Expect {
        let is_respelt = |(param, name): &&(&Param, &str)| !name.is_empty() && *name != param.wire;
        let entry =
            |(param, name): &(&Param, &str)| (name.to_string(), Expected::Alike { alike: param.argument().into() });
        let mut entries: IndexMap<_, _> = self.shown.iter().filter(is_respelt).map(entry).collect();
        if entries.is_empty() {
            return Expect::Word(ExpectWord::Alike);
        }
        if self.shown.len() > entries.len() {
            entries.shift_insert(0, "alike".into(), Expected::Value("true".into()));
        }
        Expect::Fields(entries)
    }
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
