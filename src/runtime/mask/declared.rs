//! The parts of a reply that the spec marks as secret or personal.

use serde_json::Value;

use super::{Masker, last_four};
use crate::runtime::api::{Member, Reach, Shape};
use crate::runtime::json;
use crate::runtime::text::{self, MASK, plain};

/// As deep as serde_json parses.
const MAX_DEPTH: usize = 128;

impl Masker {
    /// JSON text with its declared secrets masked. Their values join those to look for.
    pub fn hide_declared_secrets(&mut self, shape: &Shape, reach: Reach, text: &str) -> String {
        let mut found = Vec::new();
        let masked = replace(text, places(shape, reach, text, |member| member.secret), |value| {
            text::collect_scalars(&value, &mut found);
            MASK.into()
        });
        self.add(found);
        masked
    }

    /// The declared personal values of JSON text join those to look for.
    pub fn note_declared_personal(&mut self, shape: &Shape, reach: Reach, text: &str) {
        let places = places(shape, reach, text, |member| member.personal);
        self.add_personal(&Vec::from_iter(places.into_iter().filter_map(|place| serde_json::from_str(place).ok())));
    }

    /// JSON text with the end of each declared personal value. The long ones join those to look for elsewhere in it.
    pub fn hide_declared_personal(&mut self, shape: &Shape, reach: Reach, text: &str) -> String {
        fn hide(value: &mut Value, found: &mut Vec<Value>) {
            match value {
                Value::Array(items) => items.iter_mut().for_each(|item| hide(item, found)),
                Value::Object(fields) => fields.values_mut().for_each(|field| hide(field, found)),
                Value::Null => {}
                _ => {
                    let shown = last_four(&plain(value));
                    found.push(std::mem::replace(value, shown.into()));
                }
            }
        }
        let mut found = Vec::new();
        let masked = replace(text, places(shape, reach, text, |member| member.personal), |mut value| {
            hide(&mut value, &mut found);
            value
        });
        found.retain(|value| super::is_distinctive_personal(&plain(value)));
        self.add_personal(&found);
        masked
    }
}

fn replace(text: &str, places: Vec<&str>, mut change: impl FnMut(Value) -> Value) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for place in places {
        let range = json::range_in(text, place);
        let value = serde_json::from_str(place).unwrap_or_else(|_| place.into());
        out.extend([&text[copied..range.start], &change(value).to_string()]);
        copied = range.end;
    }
    out + &text[copied..]
}

fn places<'a>(shape: &Shape, reach: Reach, text: &'a str, is_marked: fn(&Member) -> bool) -> Vec<&'a str> {
    fn walk<'a>(shape: &Shape, text: &'a str, depth: usize, is_marked: fn(&Member) -> bool, out: &mut Vec<&'a str>) {
        match shape {
            _ if depth > MAX_DEPTH => out.push(text),
            Shape::Array(item) => _ = json::each_item(text, |text| walk(item, text, depth + 1, is_marked, out)),
            Shape::Map(value) => _ = json::each_member(text, |_, text| walk(value, text, depth + 1, is_marked, out)),
            Shape::Object(_) => {
                json::each_member(text, |key, text| match shape.member(key) {
                    Some(member) if is_marked(member) && text != "null" => out.push(text),
                    Some(member) => walk(member.shape, text, depth + 1, is_marked, out),
                    None => {}
                });
            }
            _ => {}
        }
    }
    let mut out = Vec::new();
    match reach {
        Reach::Whole if text != "null" => out.push(text),
        Reach::Parts => walk(shape, text, 0, is_marked, &mut out),
        Reach::Whole | Reach::Nothing => {}
    }
    out
}
