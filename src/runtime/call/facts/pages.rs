//! Reads all pages of a reply that a decision depends on. The result is the whole reply, or a [`Gap`].

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use url::Url;

use super::{Facts, Gap};
use crate::backend::paging::{self, MAX_PAGES, NO_ROWS, Next, Page};
use crate::backend::{Failure, FailureKind, Purpose, Reply};
use crate::contract::arguments::Arguments;
use crate::contract::backend::Location;
use crate::contract::{FieldPath, Tool};
use crate::value::canonical::canonical;
use crate::value::json::{self, Object};
use crate::value::known::{Masks, spelling_free};
use crate::value::shape::Shape;

/// In a reply that is built into a tree.
const MAX_VALUES: usize = 1_000_000;

pub struct Pages {
    tool: &'static Tool,
    arguments: Object,
    next: Next,
    count: usize,
    max_pages: usize,
    purpose: Purpose,
    /// `None` if the read starts in the middle of the list.
    rows_seen: Option<u64>,
    /// A hash of each record on the earlier pages.
    records_seen: HashSet<u64>,
    previous: Previous,
    pub bytes: usize,
    /// That of the first page.
    pub etag: Option<String>,
    /// The masks that apply to the pages read so far.
    pub masks: Masks,
    /// Whether rows were added, removed or reordered between two pages, in which case other rows may have been missed.
    pub has_shifted: bool,
}

#[derive(Default)]
struct Previous {
    /// A hash of its rows.
    rows: Option<u64>,
    total: Option<u64>,
    is_short: bool,
    /// Whether the backend said that another page follows, or we only look whether one does.
    promised_more: bool,
}

impl Pages {
    pub fn new(tool: &'static Tool, mut arguments: Object, masks: Masks) -> Self {
        if let Some((name, size)) = paging::largest_page(tool) {
            arguments.insert(name.into(), size.into());
        }
        Self {
            tool,
            next: Next::Page(arguments.clone()),
            arguments,
            count: 0,
            max_pages: MAX_PAGES,
            purpose: Purpose::State,
            rows_seen: Some(0),
            records_seen: HashSet::new(),
            previous: Previous::default(),
            bytes: 0,
            etag: None,
            masks,
            has_shifted: false,
        }
    }

    /// For a read whose rows go to the caller, and are not kept.
    pub fn for_a_query(self, max_pages: usize) -> Self {
        Self { max_pages, purpose: Purpose::Read, ..self }
    }

    pub fn rows_path(&self) -> FieldPath {
        self.tool.rows.unwrap_or_default()
    }

    pub fn has_more(&self) -> bool {
        !matches!(self.next, Next::End)
    }

    /// Why the rest of the list cannot be read, if that is so.
    pub fn obstacle(&self) -> Option<String> {
        match self.next {
            Next::End => None,
            Next::Lost(why) => Some(format!("The list has more rows, but {why}.")),
            _ if self.count < self.max_pages => None,
            _ => Some(format!("The list goes on past the limit of {} pages.", self.max_pages)),
        }
    }

    /// The data of the next page. `None` only after the last.
    pub async fn next(&mut self, facts: &Facts<'_>) -> Result<Option<Value>, Gap> {
        self.advance(facts).await?.map(|(reply, whole)| whole.map_or_else(|| parse(&reply.data), Ok)).transpose()
    }

    /// The same as text. Its rows are never built into a tree.
    pub async fn next_reply(&mut self, facts: &Facts<'_>) -> Result<Option<Reply>, Gap> {
        Ok(self.advance(facts).await?.map(|(reply, _)| reply))
    }

    /// A page that has no list has been parsed whole, and comes with its value.
    async fn advance(&mut self, facts: &Facts<'_>) -> Result<Option<(Reply, Option<Value>)>, Gap> {
        if let Some(obstacle) = self.obstacle() {
            return Err(Gap::unreadable(obstacle));
        }
        let link = match std::mem::replace(&mut self.next, Next::End) {
            Next::End | Next::Lost(_) => return Ok(None),
            Next::Page(arguments) => {
                self.arguments = arguments;
                None
            }
            Next::Link(url) => Some(url),
        };
        let reply = match self.send(link, facts).await? {
            Ok(reply) => reply,
            Err(failure) if self.count == 0 && self.purpose == Purpose::State => return Err(facts.gap_of(failure)),
            Err(failure) if self.count > 0 && self.is_past_the_end(&failure, facts) => return Ok(None),
            Err(failure) => return Err(Gap::Unreadable(failure)),
        };
        let list = json::text_at(&reply.data, self.rows_path()).filter(|list| list.starts_with('['));
        let frame = self.frame(&reply, list)?;
        let is_list = self.tool.rows.is_some() || frame.is_array();
        let page = Page::of(self.tool, &self.arguments, &reply);
        if page.is_some() && !is_list && paging::holds_list(&reply.data) {
            return Err(Gap::unreadable(format!("The list has more rows, but {NO_ROWS}.")));
        }
        let page = page.filter(|_| is_list);
        match json::at(&frame, self.rows_path()) {
            Value::Array(_) => {}
            Value::Null if says_no_rows(self.tool, &frame, page.as_ref()) => {}
            _ if self.tool.rows.is_none() && self.count == 0 => {}
            _ => return Err(Gap::unreadable("The reply has no list where the spec's `rows` says.")),
        }
        self.masks.has_bad_bytes |= reply.has_bad_bytes;
        self.bytes += reply.data.len();
        if self.count == 0 && is_conditional(facts) {
            self.etag = reply.find(&Location::Header("etag"));
        }
        if let Some(page) = page {
            let list = list.unwrap_or("[]");
            let (rows, repeats) = self.count_rows(list);
            match rows > 0 && self.previous.rows == Some(hash(list)) {
                // Some backends give the last page for any that lies beyond it.
                true if self.previous.is_short => return Ok(None),
                true => {
                    return Err(Gap::unreadable("The backend sent the same page twice, so not all rows were seen."));
                }
                false => self.previous.rows = Some(hash(list)),
            }
            self.turn(&page, rows, repeats);
        }
        self.count += 1;
        let whole = list.is_none().then_some(frame);
        Ok(Some((reply, whole)))
    }

    async fn send(&self, link: Option<Url>, facts: &Facts<'_>) -> Result<Result<Reply, Failure>, Gap> {
        let arguments = Value::from(self.arguments.clone());
        let typed = Arguments::decode(self.tool, &arguments).map_err(Gap::Invalid)?;
        let mut request = Facts::new(facts.backend, self.tool, &typed, facts.caller).request(&typed).await?;
        request.link = link;
        if is_conditional(facts) {
            // A proxy that compresses a reply changes its ETag to one that the backend does not know.
            request.set_header("accept-encoding", "identity");
        }
        let sending = facts.backend.send(&request, self.purpose, &facts.secrets);
        let Some(forecast) = facts.forecast else { return Ok(sending.await) };
        let address =
            format!("{} {} {:?}", self.tool.name, canonical(&arguments), request.link.as_ref().map(Url::as_str));
        Ok(Box::pin(forecast.reply(address, sending)).await)
    }

    /// The reply's data, with `list` emptied.
    fn frame(&self, reply: &Reply, list: Option<&str>) -> Result<Value, Gap> {
        let frame = match list.map(|list| json::range_in(&reply.data, list)) {
            Some(range) => parse(&[&reply.data[..range.start], "[]", &reply.data[range.end..]].concat())?,
            None => parse(&reply.data)?,
        };
        // Refuse a reply of the wrong kind, such as a notice. Merging into it would erase the real record.
        if self.tool.returns.is_some_and(|shape| !may_be(shape, &frame, &self.arguments) || reply.attachment.is_some())
        {
            let error = "The reply is not the kind of value that the spec's `returns` says.";
            let fix = "Ask a person to check the spec against the backend.";
            return Err(Gap::Unreadable(Failure::new(FailureKind::Unclear, error, fix)));
        }
        Ok(frame)
    }

    /// The number of rows, and of the records among them that were on an earlier page. Plain values may occur twice.
    fn count_rows(&mut self, list: &str) -> (u64, u64) {
        let (mut rows, mut records) = (0, Vec::new());
        json::each_item(list, |row| {
            rows += 1;
            if row.starts_with('{') {
                records.push(hash(row));
            }
        });
        let repeats = records.iter().filter(|record| self.records_seen.contains(record)).count();
        self.records_seen.extend(records);
        (rows, repeats as u64)
    }

    /// Some backends refuse a page that lies beyond the last.
    fn is_past_the_end(&self, failure: &Failure, facts: &Facts<'_>) -> bool {
        let is_refusal = failure.is_own && matches!(failure.status, Some(400 | 416 | 422));
        let is_missing = matches!(facts.gap_of(failure.clone()), Gap::Missing);
        !self.previous.promised_more && (is_missing || self.previous.is_short && is_refusal)
    }

    /// Works out which page comes next. A short page does not end the list, since the backend may have capped its size.
    fn turn(&mut self, page: &Page, rows: u64, repeats: u64) {
        if self.count == 0 && !page.is_first(&self.arguments) {
            self.rows_seen = None;
        }
        self.rows_seen = self.rows_seen.map(|seen| seen + rows - repeats);
        self.has_shifted |= repeats > 0 && page.is_counted();
        self.has_shifted |= page.total.zip(self.previous.total).is_some_and(|(now, earlier)| now != earlier);
        let total = page.total.or(self.previous.total);
        let lacks_rows = self.rows_seen.zip(total).map(|(seen, total)| seen < total);
        self.next = match page.step(&self.arguments, rows) {
            Next::End if lacks_rows == Some(true) => Next::Lost("the backend gave fewer than its own total"),
            Next::Lost(_) if lacks_rows == Some(false) => Next::End,
            _ if lacks_rows == Some(false) && page.named.is_none() => Next::End,
            next => next,
        };
        self.previous.total = total;
        self.previous.is_short = page.is_short(rows) || lacks_rows == Some(false);
        self.previous.promised_more = lacks_rows.unwrap_or(page.named.is_some());
    }
}

impl Facts<'_> {
    fn gap_of(&self, failure: Failure) -> Gap {
        let spec = self.backend.spec;
        match failure.is(&spec.not_found) {
            true if failure.is_own || spec.not_found_in_any_body => Gap::Missing,
            true if !failure.is_page => Gap::SeemsMissing(failure),
            false if failure.is_redirect() => Gap::Moved(failure),
            _ => Gap::Unreadable(failure),
        }
    }
}

fn is_conditional(facts: &Facts) -> bool {
    facts.tool.write.is_some_and(|write| write.if_match)
}

pub fn parse(text: &str) -> Result<Value, Gap> {
    if json::has_more_values_than(MAX_VALUES, text.as_bytes()) {
        return Err(Gap::unreadable(format!("The reply has more than the limit of {MAX_VALUES} values.")));
    }
    serde_json::from_str(text).map_err(|error| Gap::unreadable(format!("The reply: {error}.")))
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// Whether a reply without a list means that the list is empty. Some backends send null or omit the list, but other
/// replies prove nothing.
fn says_no_rows(tool: &Tool, data: &Value, page: Option<&Page>) -> bool {
    let Some((list, parents)) = tool.rows.and_then(<[_]>::split_last) else { return true };
    let (parent, declared) = (json::at(data, parents), tool.returns.and_then(|shape| shape.at(parents)));
    let is_declared = |key: &String| declared.is_some_and(|shape| shape.member(key).is_some());
    // `{"error": …}` must not count as an empty list, even if every declared field is optional.
    let is_the_frame = parent.as_object().is_some_and(|fields| fields.is_empty() || fields.keys().any(is_declared));
    parent.get(list).is_some()
        || page.is_some_and(|page| page.total == Some(0))
        || is_the_frame && declared.and_then(|shape| shape.member(list)).is_some_and(|member| member.optional)
}

/// Whether `value` can be of this shape. Only the top level is checked, since a field of the wrong type fails only the
/// expressions that read it.
fn may_be(shape: &Shape, value: &Value, arguments: &Object) -> bool {
    match (shape, value) {
        (_, Value::Null) => true,
        (Shape::Object(members), Value::Object(fields)) => {
            let is_address = |field: &Value| arguments.values().any(|it| spelling_free(it) == spelling_free(field));
            let is_bare_record = || fields.is_empty() || fields.contains_key("id") || fields.values().any(is_address);
            members.is_empty()
                || fields.keys().any(|key| shape.member(key).is_some())
                || members.iter().all(|member| member.optional) && is_bare_record()
        }
        (Shape::Object(_) | Shape::Map(_), _) => value.is_object(),
        (Shape::Array(_), _) => value.is_array(),
        _ => true,
    }
}
