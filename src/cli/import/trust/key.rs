//! Which field of a record is the one that a parameter such as `{id}` or `{pool_name}` stands for.
//!
//! A wrong guess would read, and perhaps undo, another record, so a name must really point at the field.

use toolspec_model::sounds_secret;
use toolspec_model::text::is_among;

use crate::import::names::{is_identifier, squashed, words};
use crate::import::params::Param;
use crate::import::schema::{Kind, Schema, Types};

/// The fields that a parameter's name may end in.
const KEYS: &str = "id uuid uid guid sid gid iid pk key name slug number code handle alias";

pub struct Key {
    /// A dotted path. Empty if the record is a plain value.
    pub path: String,
    pub kind: Option<Kind>,
}

/// `collection` is the segment before the parameter.
pub fn of<'a>(record: &Schema<'a>, param: &Param<'a>, collection: &str, types: &Types<'a>) -> Option<Key> {
    if let Some(kind) = record.scalar() {
        return Some(Key { path: String::new(), kind: Some(kind) });
    }
    let (name, kind) = (words(&param.wire), param.kind(types)?);
    let (last, owner) = name.split_last()?;
    let (wanted, owner) = (name.concat(), owner.concat());
    let first_of = |names: &str| names.split(' ').find_map(|name| field(record, name));
    let nested = |outer: &str, inner: &str| {
        let (name, object) =
            record.fields().into_iter().find(|(name, _)| squashed(name) == outer && is_identifier(name))?;
        field(&object, inner).map(|key| Key { path: format!("{name}.{}", key.path), ..key })
    };
    let noun = squashed(collection);
    let own = |end: &str| singulars(&noun).into_iter().find_map(|noun| field(record, &format!("{noun}{end}")));
    if let Some(key) = field(record, &wanted) {
        return Some(key);
    }
    match (owner.as_str(), last.as_str()) {
        ("", "id" | "pk") => first_of("id")
            .or_else(|| own("id"))
            .or_else(|| first_of("entityid"))
            .or_else(|| first_of("uuid").filter(|_| kind == Kind::String)),
        ("", "name") => own("name").or_else(|| nested("metadata", "name")),
        ("", "index") => first_of("number"),
        ("", "username" | "login") | ("user", "name") => first_of("username login"),
        (_, last) if is_among(last, KEYS) && !owner.is_empty() => {
            // In `/members/{user_id}`, a member's own id is not the user's.
            let is_anothers = record.fields().keys().any(|name| squashed(name) == owner);
            if is_anothers { nested(&owner, last) } else { first_of(last) }
        }
        (_, last) if is_among(last, KEYS) => None,
        _ => {
            let about = words(param.details.description.as_deref().unwrap_or_default());
            let says = |list: &str| about.iter().take(8).any(|word| is_among(word, list));
            let id = || first_of("id").filter(|id| id.kind == Some(kind));
            match (says("id identifier"), says("name username slug")) {
                (true, _) => first_of("id"),
                (false, true) if kind == Kind::String => {
                    first_of(if says("username") { "username login name" } else { "slug name" })
                }
                _ if singulars(&noun).iter().any(|noun| noun.ends_with(&wanted) || wanted.ends_with(noun)) => {
                    id().or_else(|| first_of("slug name").filter(|_| kind == Kind::String))
                }
                _ => None,
            }
        }
    }
}

pub fn field(record: &Schema, wanted: &str) -> Option<Key> {
    let is_it =
        |name: &str| squashed(name) == wanted && is_identifier(name.trim_start_matches('$')) && !sounds_secret(name);
    let (name, schema) = record.fields().into_iter().find(|(name, _)| is_it(name))?;
    let kind = schema.scalar().filter(|kind| *kind != Kind::Boolean && !schema.is_enum())?;
    Some(Key { path: name.into(), kind: Some(kind) })
}

/// What the singular of a noun may be.
pub fn singulars(noun: &str) -> Vec<String> {
    let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y")];
    endings.iter().filter_map(|(plural, end)| Some(format!("{}{end}", noun.strip_suffix(plural)?))).collect()
}

impl Key {
    /// The expression for it in `variable`.
    pub fn within(&self, variable: &str) -> String {
        let step = |name: &str| if is_identifier(name) { format!(".{name}") } else { format!("['{name}']") };
        self.path.split('.').filter(|name| !name.is_empty()).fold(variable.into(), |path, name| path + &step(name))
    }
}
