//! Finds the way from one page of a list to the next.

use reqwest::header::LINK;
use serde_json::Value;

use super::api::{Location, Paging, Step, Tool};
use super::arguments::{Arguments, Field, Form, Limit, Object, Place};
use super::backend::Reply;

/// What a reply says about the pages around it. Taken before its data is masked or cut.
pub struct Page {
    tool: &'static Tool,
    paging: &'static Paging,
    /// Of all pages, if the backend says.
    pub total: Option<u64>,
    /// The size in force, if that is certain: backends cap the size that was asked for, in silence.
    size: Option<u64>,
    /// Arguments for the next page that the reply itself names.
    named: Option<Object>,
}

impl Page {
    pub fn of(tool: &'static Tool, arguments: &Object, reply: &Reply) -> Option<Self> {
        let paging = tool.paging.as_ref()?;
        let count = |location: &Location| reply.find(location)?.parse().ok();
        // Only a later page needs it, and looking costs a pass over the reply.
        let is_later = matches!(paging.step, Step::Page { param, .. } if arguments.contains_key(param));
        let size = size_param(tool).filter(|_| is_later || paging.total.is_none()).and_then(|field| {
            let asked = || largest(field).and(arguments.get(field.name)?.as_u64());
            count(&Location::Data(std::slice::from_ref(&field.wire))).or_else(asked)
        });
        let named = match &paging.step {
            Step::Cursor { param, next } => {
                reply.find(next).map(|cursor| Object::from_iter([((*param).into(), cursor.into())]))
            }
            Step::Link => linked_arguments(tool, arguments, reply),
            Step::Page { .. } | Step::Offset { .. } => None,
        };
        Some(Self { tool, paging, total: paging.total.as_ref().and_then(count), size, named })
    }

    /// The arguments of the next page, unless this one, with its `rows`, is certainly the last.
    pub fn next(&self, arguments: &Object, rows: u64) -> Option<Object> {
        let number = |param: &str| arguments.get(param).and_then(Value::as_u64);
        let is_short = self.total.is_none() && self.size.is_some_and(|size| rows < size);
        let reaches_total = |seen: u64| self.total.is_some_and(|total| seen >= total);
        let step = |param: &str, value: u64| Object::from_iter([(param.into(), value.into())]);
        let changes = match self.paging.step {
            Step::Cursor { .. } | Step::Link => self.named.clone()?,
            _ if rows == 0 || is_short => return None,
            Step::Page { param, first } => {
                let page = number(param).unwrap_or(first);
                // Earlier pages were full, so they held at least as many rows as this one.
                let before = page.saturating_sub(first).saturating_mul(self.size.unwrap_or(rows));
                (!reaches_total(before.saturating_add(rows))).then(|| step(param, page.saturating_add(1)))?
            }
            Step::Offset { param } => {
                let seen = number(param).unwrap_or(0).saturating_add(rows);
                (!reaches_total(seen)).then(|| step(param, seen))?
            }
        };
        let mut next = arguments.clone();
        next.extend(changes);
        // A link's values are text. Decoding gives them their types.
        let next = Arguments::decode(self.tool, &next.clone().into()).map_or(next, |typed| typed.to(Form::Model));
        (next != *arguments).then_some(next)
    }
}

/// The size parameter at the largest value that the spec allows, for a search through all pages.
pub fn largest_page(tool: &'static Tool) -> Option<(&'static str, u64)> {
    size_param(tool).and_then(|field| Some((field.name, largest(field)?.min(1000))))
}

fn size_param(tool: &'static Tool) -> Option<&'static Field> {
    let name = tool.paging.as_ref()?.size?;
    tool.params.iter().find(|field| field.name == name)
}

fn largest(field: &Field) -> Option<u64> {
    field.limits.iter().find_map(|limit| if let Limit::Maximum(text) = limit { text.parse().ok() } else { None })
}

/// The link is never fetched, so it cannot lead anywhere else. Only its query is taken, as arguments of the tool.
fn linked_arguments(tool: &Tool, given: &Object, reply: &Reply) -> Option<Object> {
    let links = reply.headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let is_next = |attributes: &str| {
        let relations = attributes.split(';').filter_map(|attribute| attribute.trim().strip_prefix("rel="));
        relations.flat_map(|names| names.split([' ', '"', ','])).any(|name| name.eq_ignore_ascii_case("next"))
    };
    let (url, _) = links
        .flat_map(|links| links.split('<'))
        .filter_map(|link| link.split_once('>'))
        .find(|link| is_next(link.1))?;
    let pairs: Vec<_> = url::form_urlencoded::parse(url.split_once('?')?.1.as_bytes()).collect();
    let mut arguments = Object::new();
    for field in tool.params.iter().filter(|field| field.place == Place::Query) {
        let is_list = given.get(field.name).is_some_and(|value| value.is_array() || value.is_object());
        if let Some((_, value)) = pairs.iter().find(|(name, _)| name == field.wire).filter(|_| !is_list) {
            arguments.insert(field.name.into(), value.as_ref().into());
        }
    }
    Some(arguments)
}
