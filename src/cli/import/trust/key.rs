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

/// The names that the id of a record may have.
const IDS: &str = "id uuid guid uid pk entityid";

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
    let noun = squashed(collection);
    let (name, kind) = (in_usual_order(&param.wire, &noun), param.kind(types)?);
    let (last, owner) = name.split_last()?;
    let (wanted, owner) = (name.concat(), owner.concat());
    let first_of = |names: &str| names.split(' ').find_map(|name| field(record, name));
    let nested = |outer: &str, inner: &str| {
        let (name, object) =
            record.fields().into_iter().find(|(name, _)| squashed(name) == outer && is_identifier(name))?;
        field(&object, inner).map(|key| Key { path: format!("{name}.{}", key.path), ..key })
    };
    let own = |end: &str| singulars(&noun).into_iter().find_map(|noun| field(record, &format!("{noun}{end}")));
    if let Some(key) = field(record, &squashed(&param.wire)).or_else(|| field(record, &wanted)) {
        return Some(key);
    }
    let is_own = owner.is_empty() || owner == "item" || singulars(&noun).contains(&owner);
    let about = words(param.details.description.as_deref().unwrap_or_default());
    // A record with no field of that name may have its one id under another, as `pk` for `{group_uuid}`.
    let other_id = || {
        let mut ids = IDS.split(' ').filter_map(|name| field(record, name));
        let only = ids.next().filter(|id| id.kind == Some(kind) && ids.next().is_none())?;
        let is_uuid = record.fields()[only.path.as_str()].format() == "uuid";
        let is_alike = is_among(last, "id pk") || is_among(last, IDS) && is_uuid;
        (is_own && is_alike && !about.iter().any(|word| word == "or")).then_some(only)
    };
    match (owner.as_str(), last.as_str()) {
        ("", "id" | "pk") => first_of("id")
            .or_else(|| own("id"))
            .or_else(|| first_of("entityid"))
            .or_else(|| first_of("uuid").filter(|_| kind == Kind::String))
            .or_else(other_id),
        ("", "name") => own("name").or_else(|| nested("metadata", "name")),
        ("", "index") => first_of("number"),
        ("", "username" | "login") | ("user", "name") => first_of("username login")
            .or_else(|| first_of("name").filter(|_| noun == "users" && first_of("id").is_none())),
        ("user", "email") => first_of("email"),
        (_, last) if is_among(last, KEYS) && !owner.is_empty() => {
            // In `/members/{user_id}`, a member's own id is not the user's.
            let is_anothers = record.fields().iter().any(|(name, field)| {
                squashed(name) == owner && !(is_own && field.scalar().is_some_and(|it| it != kind))
            });
            if is_anothers { nested(&owner, last) } else { first_of(last).or_else(other_id) }
        }
        (_, last) if is_among(last, KEYS) => other_id(),
        _ => {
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

/// The words of a name, with the field last: `idBoard`, `boardid` and `boardIdOrKey` all give `board id`.
fn in_usual_order(wire: &str, noun: &str) -> Vec<String> {
    let mut name = words(wire);
    if let Some(or) = name.iter().position(|word| word == "or").filter(|or| *or > 0) {
        let has_id = name[or - 1..].iter().any(|word| word == "id");
        name.truncate(or);
        if has_id {
            name[or - 1] = "id".into();
        }
    } else if name.len() > 1 && name[0] == "id" && !is_among(&name[name.len() - 1], KEYS) {
        name.rotate_left(1);
    } else if let [word] = &name[..] {
        let split = |noun: String| {
            let end = word.strip_prefix(&noun).filter(|end| is_among(end, KEYS) && !noun.is_empty())?;
            Some(vec![noun, end.into()])
        };
        return singulars(noun).into_iter().find_map(split).unwrap_or(name);
    }
    name
}

/// `id`, and the same with the name of a collection's records, as in `userid`.
pub fn id_names(collection: &str) -> Vec<String> {
    let by_noun = singulars(&squashed(collection)).into_iter().map(|noun| noun + "id");
    ["id".to_owned()].into_iter().chain(by_noun).collect()
}

pub fn id_of(record: &Schema, collection: &str) -> Option<Key> {
    id_names(collection).iter().find_map(|name| field(record, name))
}

/// Whether it is the id of a record in this collection, as `cartId` is in `/guest-carts`.
pub fn is_own_id(wire: &str, collection: &str) -> bool {
    let noun = squashed(collection);
    let name = in_usual_order(wire, &noun);
    let Some((last, owner)) = name.split_last() else { return false };
    is_among(last, IDS) && singulars(&noun).iter().any(|noun| noun.ends_with(&owner.concat()))
}

pub fn is_an_id(wire: &str) -> bool {
    squashed(wire).ends_with("id") || words(wire).iter().any(|word| word == "id")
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
