//! What all the rows of a list hold, in a few bytes: the range of each number, and counts of repeated values.

use indexmap::IndexMap;
use serde_json::{Value, json};
use toolspec_model::Decimal;

use crate::value::json::{self, Object};

const MAX_COLUMNS: usize = 64;
const MAX_DISTINCT: usize = 12;
const MAX_VALUE_BYTES: usize = 64;

#[derive(Default)]
struct Column<'a> {
    range: Option<[Bound<'a>; 2]>,
    counts: Vec<(&'a str, usize)>,
    too_varied: bool,
    has_long_number: bool,
}

#[derive(Clone, Copy)]
struct Bound<'a> {
    text: &'a str,
    roughly: f64,
}

#[derive(Default)]
pub struct Summary<'a>(IndexMap<String, Column<'a>>);

impl<'a> Summary<'a> {
    pub fn add(&mut self, row: &'a str) {
        let (columns, mut position) = (&mut self.0, 0);
        let mut add = |key: &str, value| {
            // Rows nearly always list their fields in one order, which saves hashing the key.
            let known = columns.get_index(position).filter(|(name, _)| *name == key).map(|_| position);
            let index = known.or_else(|| columns.get_index_of(key));
            let index = index.or_else(|| {
                (columns.len() < MAX_COLUMNS).then(|| columns.insert_full(key.into(), Column::default()).0)
            });
            if let Some(index) = index {
                columns[index].add(value);
                position = index + 1;
            }
        };
        if row.starts_with('{') {
            json::each_member(row, add);
        } else {
            add("value", row);
        }
    }

    /// Summarises as many columns as fit in `room` bytes.
    pub fn describe(self, room: usize) -> Option<Value> {
        let (mut summary, mut used) = (Object::new(), 2);
        for (name, entry) in self.0.into_iter().filter_map(|(name, column)| Some((name, column.describe()?))) {
            let size = json::to_text(&name).len() + entry.to_string().len() + 2;
            if used + size <= room {
                used += size;
                summary.insert(name, entry);
            }
        }
        (!summary.is_empty()).then(|| summary.into())
    }
}

impl<'a> Column<'a> {
    fn add(&mut self, text: &'a str) {
        match text.as_bytes()[0] {
            b'{' | b'[' | b'n' => {}
            // A range that left it out would be false.
            b'-' | b'0'..=b'9' if self.has_long_number || text.len() > MAX_VALUE_BYTES => self.has_long_number = true,
            b'-' | b'0'..=b'9' => {
                let new = Bound { text, roughly: text.parse().unwrap_or_default() };
                let [low, high] = self.range.get_or_insert([new, new]);
                if new.is_below(*low) {
                    *low = new;
                } else if high.is_below(new) {
                    *high = new;
                }
            }
            _ if self.too_varied => {}
            _ => match self.counts.iter_mut().find(|(known, _)| *known == text) {
                Some((_, count)) => *count += 1,
                None => {
                    self.counts.push((text, 1));
                    self.too_varied = self.counts.len() > MAX_DISTINCT || text.len() > MAX_VALUE_BYTES;
                }
            },
        }
    }

    fn describe(self) -> Option<Value> {
        if self.has_long_number {
            return None;
        }
        if let Some(range) = self.range {
            let [min, max] = range.map(|bound| serde_json::from_str::<Value>(bound.text).ok());
            return Some(json!({ "min": min, "max": max }));
        }
        let repeats = !self.too_varied && self.counts.iter().any(|(_, count)| *count > 1);
        repeats
            .then(|| self.counts.into_iter().filter_map(|(text, count)| Some((json::scalar(text)?, count))).collect())
    }
}

impl Bound<'_> {
    fn is_below(self, other: Self) -> bool {
        let too_close = self.roughly == other.roughly && self.text != other.text;
        self.roughly < other.roughly || too_close && Decimal::parse(self.text) < Decimal::parse(other.text)
    }
}
