//! Helpers for JSON, as text and as values.

mod walk;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::Index;

pub use self::walk::{each_item, each_member, has_more_values_than, range_in, string_length, text_at};

pub type Object = serde_json::Map<String, Value>;

pub fn is_well_formed(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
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

/// Roughly the memory that it takes.
pub fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + weight(field)).sum(),
            _ => 0,
        }
}

/// The value at `path`, or null if there is none.
pub fn at<'a>(value: &'a Value, path: &[impl AsRef<str>]) -> &'a Value {
    path.iter().fold(value, |value, key| &value[key.as_ref()])
}

/// Sets the value at `path`, replacing anything along the path that is not an object.
pub fn put(mut target: &mut Value, path: &[&str], value: Value) {
    for key in path {
        if !target.is_object() {
            *target = Value::Object(Default::default());
        }
        target = &mut target[key];
    }
    *target = value;
}

/// A copy of `whole` with these parts replaced. `None` if there are none.
pub fn with_parts(whole: &Value, parts: impl Iterator<Item = (impl Index, Value)>) -> Option<Value> {
    let mut copy = None;
    for (place, part) in parts {
        copy.get_or_insert_with(|| whole.clone())[place] = part;
    }
    copy
}

/// Parses a file that a person wrote. The error starts with the line and column.
pub fn parse_file<T: serde::de::DeserializeOwned>(path: &std::path::Path, bytes: &[u8]) -> anyhow::Result<T> {
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    if is_garbled {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        anyhow::bail!("{}:{line}: this is not UTF-8. Save it as UTF-8", path.display());
    }
    serde_json::from_str(&text).map_err(|error| {
        let (line, column, message) = (error.line(), error.column(), error.to_string());
        let message = message.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&message);
        anyhow::anyhow!("{}:{line}:{column}: {message}", path.display())
    })
}
