//! Walks JSON as text, so that a large reply is never built into a tree, and compares JSON values.

use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::decimal::Decimal;

/// Visits the text of each item. Returns whether `text` is a well-formed array.
pub fn each_item<'a>(text: &'a str, visit: impl FnMut(&'a str)) -> bool {
    struct Items<F>(F);
    impl<'a, F: FnMut(&'a str)> Visitor<'a> for Items<F> {
        type Value = ();
        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an array")
        }
        fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
            while let Some(item) = items.next_element::<&RawValue>()? {
                self.0(item.get());
            }
            Ok(())
        }
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_seq(Items(visit)).and_then(|()| parser.end()).is_ok()
}

/// Visits each key with the text of its value. Returns whether `text` is a well-formed object.
pub fn each_member<'a>(text: &'a str, visit: impl FnMut(&str, &'a str)) -> bool {
    #[derive(Deserialize)]
    struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
    struct Members<F>(F);
    impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
        type Value = ();
        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an object")
        }
        fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
            while let Some((key, value)) = members.next_entry::<Key, &RawValue>()? {
                self.0(&key.0, value.get());
            }
            Ok(())
        }
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(Members(visit)).and_then(|()| parser.end()).is_ok()
}

pub fn is_well_formed(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

/// The text of the value at `path`.
pub fn text_at<'a>(text: &'a str, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(text, |object, wanted| {
        let mut found = None;
        each_member(object, |key, value| found = found.or((key == *wanted).then_some(value)));
        found
    })
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn range_in(whole: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// A string's content or a number's digits. `None` for null, an object or an array.
pub fn scalar(text: &str) -> Option<String> {
    match text.as_bytes().first()? {
        b'"' => serde_json::from_str(text).ok(),
        b'{' | b'[' | b'n' => None,
        _ => Some(text.into()),
    }
}

pub fn to_text(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

/// Null where the path leads nowhere.
pub fn at<'a>(value: &'a Value, path: &[impl AsRef<str>]) -> &'a Value {
    path.iter().fold(value, |value, key| &value[key.as_ref()])
}

/// Makes the objects on the way, in place of whatever else is there.
pub fn put(mut target: &mut Value, path: &[&str], value: Value) {
    for key in path {
        if !target.is_object() {
            *target = Value::Object(Default::default());
        }
        target = &mut target[key];
    }
    *target = value;
}

/// Numbers compare by value, and null equals absent.
pub fn equal(left: &Value, right: &Value) -> bool {
    holds(left, right) && holds(right, left)
}

/// Whether `found` has all that `wanted` has. Its objects may have further fields, which a backend fills in.
pub fn holds(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Number(found), Value::Number(wanted)) => found == wanted || Decimal::of(found) == Decimal::of(wanted),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| holds(found, wanted))
        }
        (Value::Object(fields), Value::Object(wanted)) if wanted.is_empty() => fields.values().all(Value::is_null),
        (Value::Object(_), Value::Object(wanted)) => wanted.iter().all(|(key, wanted)| holds(&found[key], wanted)),
        _ => found == wanted,
    }
}

/// A file that a person wrote. The error starts with the line and column.
pub fn parse_file<T: serde::de::DeserializeOwned>(path: &std::path::Path, bytes: &[u8]) -> anyhow::Result<T> {
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| {
        let (line, column, message) = (error.line(), error.column(), error.to_string());
        let message = message.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&message);
        anyhow::anyhow!("{}:{line}:{column}: {message}", path.display())
    })
}
