//! `where`: the conditions that a row must meet.

use std::cmp::Ordering;

use serde_json::Value;

use super::column::{Columns, Declared};
use super::refusal;
use super::time::Clock;
use crate::call::budget::view::View;
use crate::value::known::{self, Cause, Likeness, Masks, Unknown};
use crate::value::outcome::Violation;
use crate::value::shape::Shape;
use crate::value::text::{excerpt, nearest, plain};

/// Each row is compared with each of them.
const MAX_CHOICES: usize = 1000;

const TESTS: [(&str, Test); 8] = [
    ("eq", Test::Is),
    ("in", Test::Is),
    ("ne", Test::IsNot),
    ("gt", Test::Order(Ordering::is_gt)),
    ("gte", Test::Order(Ordering::is_ge)),
    ("lt", Test::Order(Ordering::is_lt)),
    ("lte", Test::Order(Ordering::is_le)),
    ("contains", Test::Contains),
];

pub struct Filter {
    conditions: Vec<Condition>,
    clock: Clock,
}

/// What one value must meet. Of a list, one item is enough, so `ne` holds if no item is equal.
struct Condition {
    column: usize,
    is_negated: bool,
    /// One test, or the bounds of a range. Each has one operand, or those of `in`.
    tests: Vec<(Test, Vec<Value>)>,
}

#[derive(Clone, Copy)]
enum Test {
    Is,
    IsNot,
    Order(fn(Ordering) -> bool),
    Contains,
}

impl Filter {
    pub fn new(view: &View, columns: &mut Columns, warnings: &mut Vec<Violation>) -> Result<Self, Violation> {
        let mut conditions = Vec::new();
        for (field, wanted) in view.r#where.iter().flat_map(|all| &all.0) {
            let (column, declared) = columns.add("where", field)?;
            let (field, mut bounds) = (&excerpt(field, 80), Vec::new());
            let tests = match wanted {
                Value::Object(tests) if !tests.is_empty() => {
                    tests.iter().map(|(name, it)| (name.as_str(), it)).collect()
                }
                _ => vec![("eq", wanted)],
            };
            for (name, operand) in tests {
                let test = test_called(name)?;
                let operands = match (name, operand) {
                    ("in", Value::Array(choices)) if choices.len() <= MAX_CHOICES => choices,
                    ("in", _) => {
                        return Err(refusal(
                            "where",
                            format!("`in` takes a list of up to {MAX_CHOICES} values."),
                            "Give one.",
                        ));
                    }
                    _ => std::slice::from_ref(operand),
                };
                let operands = operands
                    .iter()
                    .map(|it| typed(it, test, field, declared, &columns.clock))
                    .collect::<Result<Vec<_>, _>>()?;
                if matches!(test, Test::Is | Test::IsNot) {
                    warnings.extend(operands.iter().find_map(|operand| outside_enum(operand, field, declared.shape)));
                }
                if matches!(test, Test::Order(_)) {
                    bounds.push((test, operands));
                } else {
                    let is_negated = matches!(test, Test::IsNot);
                    conditions.push(Condition { column, is_negated, tests: vec![(test, operands)] });
                }
            }
            if !bounds.is_empty() {
                conditions.push(Condition { column, is_negated: false, tests: bounds });
            }
        }
        Ok(Self { conditions, clock: columns.clock.clone() })
    }

    /// `None` if that depends on a value that is not known.
    pub fn admits(&self, values: &[Value]) -> Option<bool> {
        all(self.conditions.iter().map(|condition| condition.holds(&values[condition.column], &self.clock)))
    }
}

fn test_called(name: &str) -> Result<Test, Violation> {
    let found = TESTS.iter().find(|(known, _)| *known == name);
    let fix = format!("Use one of: {}. Name an inner field with a dot.", TESTS.map(|(name, _)| name).join(", "));
    found
        .map(|(_, test)| *test)
        .ok_or_else(|| refusal("where", format!("There is no test {}.", excerpt(name, 80)), fix))
}

/// The operand as a value of the field's type.
fn typed(operand: &Value, test: Test, field: &str, declared: Declared, clock: &Clock) -> Result<Value, Violation> {
    let is_a_time = operand.as_str().and_then(|text| clock.instant(text)).is_some();
    if declared.is_time && !is_a_time && !operand.is_null() && !matches!(test, Test::Contains) {
        let error = format!("{field} is a time, and {} is not.", excerpt(&operand.to_string(), 80));
        return Err(refusal("where", error, "Write it like 2030-01-31 or 2030-01-31T09:30:00+08:00."));
    }
    let mut known = known::of(operand.clone(), Some(declared.shape), Masks::new(&[]));
    let is_misfit = Unknown::of(&known).is_some_and(|unknown| unknown.cause == Cause::Misfit);
    known::unmark(&mut known);
    let fits = match test {
        _ if is_misfit || known.is_array() || known.is_object() => false,
        Test::Order(_) => known.is_number() || known.is_string(),
        Test::Contains => !known.is_null(),
        Test::Is | Test::IsNot => true,
    };
    let error = || format!("{field} cannot be compared with {} in this way.", excerpt(&operand.to_string(), 80));
    if fits {
        Ok(known)
    } else {
        Err(refusal("where", error(), "Give one value of the field's type, or several under `in`."))
    }
}

/// Not a refusal, since the backend may have values that the spec does not list.
fn outside_enum(operand: &Value, field: &str, shape: &Shape) -> Option<Violation> {
    let (Shape::Enum(members), value) = (shape, plain(operand)) else { return None };
    if operand.is_null() || members.contains(&&*value) {
        return None;
    }
    let fix = match nearest(&value, members) {
        Some(near) => format!("Did you mean {near}?"),
        None => format!("Its values are: {}.", excerpt(&members.join(", "), 400)),
    };
    Some(Violation::new("view", format!("{} is not a known value of {field}.", excerpt(&value, 80)), fix))
}

impl Condition {
    fn holds(&self, value: &Value, clock: &Clock) -> Option<bool> {
        let passes = |item: &Value, test: Test, operand: &Value| match (test, item) {
            (Test::Order(_) | Test::Contains, Value::Null) => Some(false),
            (Test::Order(holds), _) => clock.order(item, operand).or_else(|| known::order(item, operand)).map(holds),
            (Test::Contains, Value::String(text)) if !value.is_array() => Some(text.contains(&*plain(operand))),
            _ => clock.order(item, operand).map(Ordering::is_eq).or_else(|| match known::equal(item, operand) {
                Likeness::Unknown => None,
                likeness => Some(likeness == Likeness::Same),
            }),
        };
        let passes_all = |item| {
            all(self.tests.iter().map(|(test, operands)| any(operands.iter().map(|it| passes(item, *test, it)))))
        };
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        any(items.iter().map(passes_all)).map(|found| found != self.is_negated)
    }
}

/// False if one is, else not known if one is not.
fn all(truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    any(truths.map(|truth| truth.map(|truth| !truth))).map(|fails| !fails)
}

/// True if one is, else not known if one is not.
fn any(truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for truth in truths {
        match truth {
            Some(true) => return truth,
            Some(false) => {}
            None => result = None,
        }
    }
    result
}
