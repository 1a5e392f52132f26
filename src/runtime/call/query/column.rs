//! The fields of a row that a query reads, each by its declared type.

use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::Value;
use toolspec_model::Decimal;

use super::refusal;
use super::time::Clock;
use crate::call::budget::view::leads_through;
use crate::call::facts::Facts;
use crate::contract::Tool;
use crate::value::json;
use crate::value::known::{self, Masks};
use crate::value::outcome::Violation;
use crate::value::shape::Shape;
use crate::value::text::{excerpt, nearest};

const MAX_COLUMNS: usize = 50;
/// How many of the rows' own field names are remembered, for a hint.
const MAX_NAMES: usize = 200;

pub struct Columns {
    tool: &'static Tool,
    hides_personal: bool,
    pub masks: Masks,
    pub clock: Clock,
    all: Vec<Column>,
    names_seen: IndexSet<String>,
}

struct Column {
    /// A dotted path, which may pass through lists. `.` is the row itself.
    name: String,
    /// The key of `view` that first named it.
    key: &'static str,
    declared: Declared,
    /// Whether the spec declares it, or a row had it.
    exists: bool,
}

/// The type of one value, also where the row has a list of them.
#[derive(Clone, Copy)]
pub struct Declared {
    pub shape: &'static Shape,
    pub is_time: bool,
}

impl Columns {
    pub fn new(facts: &Facts) -> Self {
        let hides_personal = facts.caller.is_some_and(|caller| caller.rights.hides_personal);
        let clock = Clock(facts.backend.spec.timezone.and_then(toolspec_model::time::zone));
        Self {
            tool: facts.tool,
            hides_personal,
            masks: facts.masks(),
            clock,
            all: Vec::new(),
            names_seen: IndexSet::new(),
        }
    }

    /// Gives the position of the field among the values of a row, and its declared type.
    pub fn add(&mut self, key: &'static str, name: &str) -> Result<(usize, Declared), Violation> {
        let position = self.all.iter().position(|column| column.name == name).unwrap_or(self.all.len());
        if position == MAX_COLUMNS {
            return Err(refusal(key, format!("A view can read at most {MAX_COLUMNS} fields."), "Name fewer."));
        }
        if position == self.all.len() {
            let hidden = || refusal(key, format!("The field {} is hidden.", excerpt(name, 80)), self.hint_for(name));
            let (declared, exists) = self.declared(name).filter(|_| self.is_shown(name)).ok_or_else(hidden)?;
            self.all.push(Column { name: name.into(), key, declared, exists });
        }
        Ok((position, self.all[position].declared))
    }

    fn row_shape(&self) -> &'static Shape {
        item_of(self.tool.returns.and_then(|shape| shape.at(self.tool.rows?)).unwrap_or(&Shape::Json))
    }

    /// The field's type, and whether it is declared. `None` if it is secret, or personal and hidden.
    fn declared(&self, name: &str) -> Option<(Declared, bool)> {
        let (mut shape, mut rest, mut is_time) = (self.row_shape(), path(name), false);
        let undeclared = |shape| Some((Declared { shape, is_time: false }, false));
        while !rest.is_empty() {
            let members = if let Shape::Object(members) = shape { *members } else { &[] };
            let found = members.iter().find_map(|member| Some((member, leads_through(rest, member.name)?)));
            (shape, rest, is_time) = match (found, shape) {
                (Some((member, _)), _) if member.secret || member.personal && self.hides_personal => return None,
                (Some((member, rest)), _) => (item_of(member.shape), rest, member.time),
                (None, Shape::Map(value)) => {
                    return undeclared(if rest.contains('.') { &Shape::Json } else { item_of(value) });
                }
                (None, _) => return undeclared(&Shape::Json),
            };
        }
        Some((Declared { shape, is_time }, true))
    }

    fn is_shown(&self, name: &str) -> bool {
        let keys = self.tool.rows.unwrap_or_default().iter().copied().chain([path(name)]);
        let whole = keys.filter(|key| !key.is_empty()).collect::<Vec<_>>().join(".");
        let is_related = |shown: &&str| {
            shown.is_empty() || leads_through(&whole, shown).is_some() || leads_through(shown, &whole).is_some()
        };
        self.tool.show.is_none_or(|paths| paths.iter().any(is_related))
    }

    /// The known form of each field. A path through a list gives a list, and an absent field is null.
    pub fn values_in(&mut self, row: &str) -> Vec<Value> {
        let mut values = Vec::with_capacity(self.all.len());
        for column in &mut self.all {
            let value = value_at(row, path(&column.name), column.declared.shape, self.masks);
            column.exists |= value.is_some();
            values.push(value.unwrap_or_default());
        }
        if self.names_seen.len() < MAX_NAMES && self.all.iter().any(|column| !column.exists) {
            json::each_member(row, |name, _| {
                if !self.names_seen.contains(name) {
                    self.names_seen.insert(name.into());
                }
            });
        }
        values
    }

    /// A misspelt field would otherwise pass for one that is empty in every row.
    pub fn check_spelling(&self) -> Result<(), Violation> {
        let Some(Column { name, key, .. }) = self.all.iter().find(|column| !column.exists) else { return Ok(()) };
        Err(refusal(key, format!("No row has the field {}.", excerpt(name, 80)), self.hint_for(name)))
    }

    fn hint_for(&self, name: &str) -> String {
        let mut names = self.names_seen.clone();
        add_names("", self.row_shape(), &mut names);
        let is_usable = |name: &&str| self.declared(name).is_some() && self.is_shown(name);
        let names: Vec<&str> = names.iter().map(String::as_str).filter(is_usable).collect();
        match nearest(name, &names) {
            Some(near) => format!("Did you mean {}?", excerpt(near, 80)),
            None => format!("The fields are: {}.", excerpt(&names.join(", "), 400)),
        }
    }
}

fn path(name: &str) -> &str {
    if name == "." { "" } else { name }
}

fn item_of(shape: &'static Shape) -> &'static Shape {
    if let Shape::Array(item) = shape { item } else { shape }
}

/// The declared names, to two levels.
fn add_names(prefix: &str, shape: &'static Shape, names: &mut IndexSet<String>) {
    for member in if let Shape::Object(members) = shape { *members } else { &[] } {
        names.insert(format!("{prefix}{}", member.name));
        if prefix.is_empty() {
            add_names(&format!("{}.", member.name), item_of(member.shape), names);
        }
    }
}

/// `None` if the path leads nowhere.
fn value_at(text: &str, path: &str, shape: &'static Shape, masks: Masks) -> Option<Value> {
    let mut found = None;
    if path.is_empty() {
        let typed = |value| known::of(value, Some(shape), masks);
        return Some(match serde_json::from_str(text).ok()? {
            Value::Array(items) => items.into_iter().map(typed).collect(),
            value => typed(value),
        });
    } else if text.starts_with('[') {
        let mut items = Vec::new();
        json::each_item(text, |item| {
            match item.starts_with('{').then(|| value_at(item, path, shape, masks)).flatten() {
                Some(Value::Array(inner)) => items.extend(inner),
                value => items.extend(value),
            }
        });
        found = Some(items).filter(|items| !items.is_empty()).map(Value::Array);
    } else {
        json::each_member(text, |key, value| {
            if let Some(rest) = leads_through(path, key).filter(|_| found.is_none()) {
                found = value_at(value, rest, shape, masks);
            }
        });
    }
    found
}

/// A value as it is sorted. Values of different kinds keep the order of these variants.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Flag(bool),
    Number(Decimal),
    Instant(Timestamp),
    Text(String),
}

impl Rank {
    /// `None` for what has no place in an order: null, a list, an object, and a value that is not known.
    pub fn of(value: &Value, clock: &Clock) -> Option<Self> {
        Some(match value {
            Value::Bool(flag) => Self::Flag(*flag),
            Value::Number(number) => Self::Number(Decimal::of(number)),
            Value::String(text) => clock.instant(text).map_or_else(|| Self::Text(text.clone()), Self::Instant),
            _ => return None,
        })
    }

    /// What has no rank comes last, in either direction.
    pub fn compare(left: &Option<Self>, right: &Option<Self>, is_descending: bool) -> std::cmp::Ordering {
        match (left, right) {
            (Some(left), Some(right)) if is_descending => right.cmp(left),
            (Some(left), Some(right)) => left.cmp(right),
            _ => left.is_none().cmp(&right.is_none()),
        }
    }
}

/// The field that `sort` names, and whether it descends.
pub fn direction(sort: &str) -> (&str, bool) {
    sort.strip_prefix('-').map_or((sort, false), |name| (name, true))
}
