//! Builds the HTTP request from the arguments, escaping each value for its place.

use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use bytes::Bytes;
use serde_json::Value;
use toolspec_model::{Encoding, Place};

use super::multipart::{self, Part};
use crate::contract::arguments::{Field, File};
use crate::contract::{Route, Tool};
use crate::value::json::{self, Object};
use crate::value::outcome::Violation;
use crate::value::text::{plain, url_encoded};

const BAD_MEDIA_TYPE: &str = "The request has a media type that is not valid.";

pub struct Request {
    pub(super) tool: &'static Tool,
    /// The percent-encoded path values, by parameter name.
    path_values: Vec<(&'static str, String)>,
    /// Encoded `name=value` pairs.
    pub(super) query: Vec<String>,
    pub(super) headers: HeaderMap,
    pub(super) body: Body,
    /// The address of a later page. It replaces the path and the query.
    pub link: Option<url::Url>,
}

pub(super) enum Body {
    None,
    Bytes { media_type: String, content: Bytes },
    Multipart(Vec<(String, Part)>),
}

impl Request {
    /// `values` are wire forms by parameter name, computed ones too. They go on top of `base` in the body.
    pub fn build(tool: &'static Tool, mut values: Object, base: Object) -> Result<Self, Vec<Violation>> {
        let (mut path_values, mut query, mut headers) = (Vec::new(), Vec::new(), HeaderMap::new());
        let (mut in_body, mut violations) = (Vec::new(), Vec::new());
        for field in fields(tool) {
            let Some(value) = values.swap_remove(field.name) else { continue };
            match field.place {
                Place::Path | Place::PathWithSlashes => match path_value(field, &value) {
                    Ok(text) => path_values.push((field.name, text)),
                    Err(violation) => violations.push(violation),
                },
                Place::Query => pairs(field.wire, Some(field), &value, url_encoded, &mut query),
                Place::Header if value.is_null() => {}
                Place::Header => match header(field, &value) {
                    Ok((name, value)) => _ = headers.insert(name, value),
                    Err(violation) => violations.push(violation),
                },
                Place::Body | Place::Upload | Place::WholeBody | Place::Nested => in_body.push((field, value)),
            }
        }
        if !violations.is_empty() {
            return Err(violations);
        }
        Ok(Self { tool, path_values, query, headers, body: Body::of(tool, in_body, base), link: None })
    }

    /// The method, and the path with its query, as in a spec: without the base URL and the prefix.
    pub fn line(&self) -> String {
        let mut line = format!("{} {}", self.tool.route.method, self.path(&self.tool.route));
        for pair in &self.query {
            line.extend([if line.contains('?') { "&" } else { "?" }, pair]);
        }
        line
    }

    /// The compiler has checked the name. A value that no header can hold is left out.
    pub fn set_header(&mut self, name: &str, value: &str) {
        self.headers.extend(HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok()));
    }

    /// One that a parameter gives.
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
    }

    /// JSON as its value, a multipart body as an object of its parts, and any other as text.
    pub fn shown_body(&self) -> Value {
        let shown = |part: &Part| match part {
            Part::Text(text, _) => text.as_str().into(),
            Part::File(file) => file.clone(),
        };
        match &self.body {
            Body::None => Value::Null,
            Body::Bytes { content, .. } if self.tool.encoding == Encoding::Json => {
                serde_json::from_slice(content).unwrap_or_default()
            }
            Body::Bytes { content, .. } => String::from_utf8_lossy(content).into(),
            Body::Multipart(parts) => parts.iter().map(|(name, part)| (name.clone(), shown(part))).collect(),
        }
    }

    pub(super) fn path(&self, route: &Route) -> String {
        let value = |name| self.path_values.iter().find(|(known, _)| *known == name).map_or("", |(_, text)| text);
        route.segments().flat_map(|(text, parameter)| [text, parameter.map_or("", value)]).collect()
    }
}

fn fields(tool: &'static Tool) -> impl Iterator<Item = &'static Field> {
    tool.params.iter().chain(tool.computed.iter().map(|computed| &computed.field))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn text_of(value: &Value) -> std::borrow::Cow<'_, str> {
    if value.is_null() { "".into() } else { plain(value) }
}

fn path_value(field: &Field, value: &Value) -> Result<String, Violation> {
    let encode = |text: &str| match field.place {
        Place::PathWithSlashes => text.split('/').map(url_encoded).collect::<Vec<_>>().join("/"),
        _ => url_encoded(text),
    };
    let text = items(value).iter().map(|item| encode(&text_of(item))).collect::<Vec<_>>().join(",");
    if text.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        let error =
            format!("{} is part of the URL, where an empty segment, . or .. would name another resource.", field.name);
        return Err(Violation::new("path", error, format!("Give the real {}.", field.name)).of(field.name));
    }
    Ok(text)
}

fn header(field: &Field, value: &Value) -> Result<(HeaderName, HeaderValue), Violation> {
    let text = items(value).iter().map(text_of).collect::<Vec<_>>().join(",");
    HeaderName::try_from(field.wire).ok().zip(HeaderValue::try_from(text).ok()).ok_or_else(|| {
        let error = format!("{} is a header, which cannot hold a line break or control character.", field.name);
        Violation::new("header", error, "Give it as one line of text.").of(field.name)
    })
}

fn is_json(field: &Field) -> bool {
    field.content_type.is_some_and(|media| media.ends_with("json"))
}

/// An array repeats its name and an object goes as `name[key]`, unless `field` says otherwise.
fn pairs(name: &str, field: Option<&Field>, value: &Value, encode: fn(&str) -> String, out: &mut Vec<String>) {
    let mut joined = |texts: Vec<String>, separator: &str| {
        let separator = if separator == "," { separator.into() } else { encode(separator) };
        out.push(format!("{}={}", encode(name), texts.join(&separator)));
    };
    match (value, field.and_then(|field| field.separator)) {
        _ if field.is_some_and(is_json) => joined(vec![encode(&value.to_string())], ","),
        (Value::Array(items), Some(separator)) => {
            joined(items.iter().map(|item| encode(&text_of(item))).collect(), separator);
        }
        (Value::Object(fields), Some(separator)) => {
            joined(fields.iter().flat_map(|(key, value)| [encode(key), encode(&text_of(value))]).collect(), separator);
        }
        (Value::Object(fields), None) if field.is_some_and(|field| field.is_spread) => {
            fields.iter().for_each(|(key, value)| pairs(key, None, value, encode, out));
        }
        (Value::Array(items), None) => {
            for (index, item) in items.iter().enumerate() {
                let name = if item.is_object() || item.is_array() { format!("{name}[{index}]") } else { name.into() };
                pairs(&name, None, item, encode, out);
            }
        }
        (Value::Object(fields), _) => {
            fields.iter().for_each(|(key, field)| pairs(&format!("{name}[{key}]"), None, field, encode, out));
        }
        _ => out.push(format!("{}={}", encode(name), encode(&text_of(value)))),
    }
}

impl Body {
    fn of(tool: &'static Tool, given: Vec<(&Field, Value)>, mut record: Object) -> Self {
        let mut whole = None;
        for (field, value) in given {
            match field.place {
                Place::WholeBody => whole = Some(value),
                _ => _ = record.insert(field.wire.into(), value),
            }
        }
        let declared = |wire: &str| {
            fields(tool).find(|field| matches!(field.place, Place::Body | Place::Upload) && field.wire == wire)
        };
        let has_fields =
            !record.is_empty() || fields(tool).any(|field| matches!(field.place, Place::Body | Place::Upload));
        match whole.or(has_fields.then_some(record.into())) {
            Some(value) => Self::encode(tool.encoding, tool.content_type, value, &declared),
            None => Self::None,
        }
    }

    pub(super) fn encode(
        encoding: Encoding,
        media_type: Option<&str>,
        value: Value,
        declared: &dyn Fn(&str) -> Option<&'static Field>,
    ) -> Self {
        let bytes = |usual: &str, content: Vec<u8>| Self::Bytes {
            media_type: media_type.unwrap_or(usual).into(),
            content: content.into(),
        };
        let members = value.as_object().into_iter().flatten();
        match encoding {
            Encoding::Json => bytes("application/json", json::to_text(&value).into()),
            Encoding::Raw if value.is_object() => {
                bytes(value["mediaType"].as_str().unwrap_or("application/octet-stream"), File::bytes(&value))
            }
            Encoding::Raw => bytes("text/plain; charset=utf-8", text_of(&value).into_owned().into()),
            Encoding::Form => {
                let encode = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
                let mut out = Vec::new();
                for (name, value) in members {
                    pairs(name, declared(name), value, encode, &mut out);
                }
                bytes("application/x-www-form-urlencoded", out.join("&").into())
            }
            Encoding::Multipart => {
                Self::Multipart(members.flat_map(|(name, value)| parts(name, declared(name), value)).collect())
            }
        }
    }

    /// Adds the headers that describe it, and gives its bytes.
    pub(super) fn attach(&self, headers: &mut HeaderMap, method: &str) -> Result<Bytes, &'static str> {
        let (media_type, content) = match self {
            Self::None => (None, Bytes::new()),
            Self::Bytes { media_type, content } => (Some(media_type.clone()), content.clone()),
            Self::Multipart(parts) => {
                let (media_type, content) = multipart::encode(parts).ok_or(BAD_MEDIA_TYPE)?;
                (Some(media_type), content.into())
            }
        };
        if let Some(media_type) = media_type {
            headers.insert(CONTENT_TYPE, media_type.try_into().map_err(|_| BAD_MEDIA_TYPE)?);
        }
        // Some proxies answer 411 to a POST that states no length.
        if content.is_empty() && matches!(method, "POST" | "PUT" | "PATCH") {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        Ok(content)
    }
}

fn parts(name: &str, field: Option<&Field>, value: &Value) -> Vec<(String, Part)> {
    let (all, media_type) = (items(value).iter(), field.and_then(|field| field.content_type));
    let text = |item: &Value| {
        let is_nested = item.is_object() || item.is_array();
        Part::Text(text_of(item).into_owned(), media_type.or(is_nested.then_some("application/json")))
    };
    let file = |file: &Value| {
        let mut file = file.clone();
        if let Some(media_type) = media_type.filter(|_| file["mediaType"].is_null()) {
            file["mediaType"] = media_type.into();
        }
        Part::File(file)
    };
    let parts = match (field, value) {
        (Some(Field { place: Place::Upload, .. }), _) => all.filter(|it| !it.is_null()).map(file).collect(),
        (Some(field), _) if is_json(field) => vec![Part::Text(value.to_string(), media_type)],
        (Some(Field { is_spread: true, .. }), Value::Object(fields)) => {
            return fields.iter().flat_map(|(key, value)| parts(key, None, value)).collect();
        }
        (Some(Field { separator: Some(separator), .. }), _) => {
            vec![Part::Text(all.map(text_of).collect::<Vec<_>>().join(separator), media_type)]
        }
        _ => all.map(text).collect(),
    };
    parts.into_iter().map(|part| (name.to_owned(), part)).collect()
}
