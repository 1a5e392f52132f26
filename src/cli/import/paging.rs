//! `rows` and `paging`, where the document leaves no doubt about them.

use toolspec_build::syntax::{Location, Next, Paging, Place};
use toolspec_model::text::is_among;

use super::document::text;
use super::names::{squashed, words};
use super::params::Param;
use super::schema::{Kind, Schema, Types};
use super::tool::Draft;

// Names are compared in lower case and without separators.
const ROWS: &str = "items data results records rows entries list value values content elements";
const PAGES: &str = "page pagenumber pagenum pageno pageindex";
const OFFSETS: &str = "offset skip startat";
const SIZES: &str = "limit perpage pagesize size maxresults top";
const CURSORS: &str = "cursor pagetoken nexttoken nextpagetoken continuationtoken paginationtoken continue marker";
const NEXT: &str = "nextcursor nextpagetoken nexttoken nextcontinuationtoken continuationtoken continue nextmarker";
const NEXT_URLS: &str = "nextlink nexturl nextpageurl nextpageuri nextpagelink nextrecordsurl";
const TOTALS: &str = "total totalcount totalitems totalentries totalelements totalresults xtotalcount xtotal";
/// Objects in which a reply keeps its cursor or its total.
const WRAPPERS: &str = "meta metadata pagination paging responsemetadata";

/// In any case, and with any separators.
fn is_one_of(name: &str, list: &str) -> bool {
    is_among(&squashed(name), list)
}

pub fn add<'a>(draft: &mut Draft<'a>, types: &Types<'a>) {
    // A tool with `rows` gets a `view` argument, so skip tools that already have a parameter of that name.
    if draft.tool.returns.is_none() || draft.tool.params.contains_key("view") {
        return;
    }
    let reply = types.view(&draft.reply);
    let paging = paging(draft, &reply, types);
    draft.tool.rows = rows(draft, &reply, paging.is_some());
    draft.tool.paging = paging.filter(|_| draft.tool.rows.is_some());
}

/// The fields that a dotted path can name.
fn fields<'a>(schema: &Schema<'a>) -> Vec<(&'a str, Schema<'a>)> {
    let is_object = schema.kind() == Some(Kind::Object);
    schema.fields().into_iter().filter(|(name, _)| is_object && super::names::is_identifier(name)).collect()
}

/// An object with one list in it may be a record, so it needs a further sign of being a page.
fn rows(draft: &Draft, reply: &Schema, is_paged: bool) -> Option<String> {
    if reply.kind() == Some(Kind::Array) {
        return Some(".".into());
    }
    let mut lists = fields(reply);
    // In JSON:API, these are the records that the data refers to.
    lists.retain(|(name, _)| *name != "included");
    let is_record = lists.iter().any(|(name, _)| is_one_of(name, "id name"));
    let is_about_the_page =
        |name: &str| is_one_of(name, "links count") || is_one_of(name, TOTALS) || is_one_of(name, WRAPPERS);
    let (count, asides) = (lists.len(), lists.iter().filter(|(name, _)| is_about_the_page(name)).count());
    lists.retain(|(_, field)| field.kind() == Some(Kind::Array));
    let [(name, _)] = lists[..] else { return None };
    let is_page = asides > 0 && asides + 1 == count && !is_about_the_page(name) && !draft.operation.path.ends_with('}');
    let is_collection = !draft.operation.path.ends_with('}') && squashed(draft.operation.noun()) == squashed(name);
    let has_records = || lists[0].1.items().fields().keys().any(|name| is_one_of(name, "id"));
    let is_collection = is_collection || count == 1 && !draft.operation.path.ends_with('}') && has_records();
    (is_paged || !is_record && (is_collection || is_page || is_one_of(name, ROWS))).then(|| name.to_owned())
}

fn paging<'a>(draft: &Draft<'a>, reply: &Schema<'a>, types: &Types<'a>) -> Option<Paging> {
    let param = |list, kind| {
        draft
            .in_place(Place::Query)
            .find(|param| is_one_of(&param.wire, list) && types.view(&param.sources).kind() == Some(kind))
    };
    let name = |param: &Param| Some(param.name.clone());
    let header = |list| draft.operation.reply_header(types.document, list);
    let cursor = || param(CURSORS, Kind::String).zip(path_in(reply, NEXT, Kind::String));
    // A backend that takes both may give a cursor only to a caller who has asked for one.
    let step = if let Some((cursor, next)) = cursor().filter(|_| param(OFFSETS, Kind::Integer).is_none()) {
        Paging { cursor: name(cursor), next: Some(Next::Data(next)), ..Default::default() }
    } else if let Some(url) = next_url(reply) {
        Paging { next: Some(Next::Url { url: Location::Data(url) }), ..Default::default() }
    } else if param(CURSORS, Kind::String).is_some()
        && param(OFFSETS, Kind::Integer).is_none()
        && header("link").is_none()
    {
        return None;
    } else if header("link").is_some() && draft.in_place(Place::Query).next().is_some() {
        Paging { next: Some(Next::Data("link".into())), ..Default::default() }
    } else if let Some(page) = param(PAGES, Kind::Integer) {
        let first = first_page(page, &types.view(&page.sources))?;
        Paging { page: name(page), first: (first == 0).then_some(0), ..Default::default() }
    } else {
        let first = || param("first", Kind::Integer).filter(|_| param("max", Kind::Integer).is_some());
        // A `start` may as well be a time, or count from one.
        let is_offset =
            |it: &&Param| words(it.details.description.as_deref().unwrap_or_default()).contains(&"offset".into());
        let start = || param("start", Kind::Integer).filter(is_offset);
        Paging { offset: name(param(OFFSETS, Kind::Integer).or_else(first).or_else(start)?), ..Default::default() }
    };
    let in_header = || header(TOTALS).map(|name| Location::Header { header: name.to_owned() });
    let total = path_in(reply, TOTALS, Kind::Integer).map(Location::Data).or_else(in_header);
    Some(Paging { size: param(SIZES, Kind::Integer).and_then(name), total, ..step })
}

/// The number of the first page, only if the document states it. A wrong guess would skip or repeat a page.
fn first_page(page: &Param, schema: &Schema) -> Option<u64> {
    let stated = ["default", "minimum"].into_iter().find_map(|keyword| text(schema.get(keyword)).parse().ok());
    let description = page.details.description.as_deref().unwrap_or_default().to_lowercase();
    let told = [(0, "zero"), (1, "one")].into_iter().find(|(number, word)| {
        let signs = [
            format!("{number}-based"),
            format!("{word}-based"),
            format!("starts at {number}"),
            format!("starting at {number}"),
        ];
        signs.iter().any(|sign| description.contains(sign))
    });
    stated.filter(|first| *first <= 1).or(told.map(|(number, _)| number))
}

/// A bare `next` may as well be a cursor, unless its format or its place says that it is a URL.
fn next_url<'a>(reply: &Schema<'a>) -> Option<String> {
    let is_url = |(name, field): &(&str, Schema)| *name == "next" && field.format().starts_with("ur");
    let in_links = |(name, links): (&str, Schema<'a>)| {
        path_in(&links, "next", Kind::String).filter(|_| name == "links").map(|next| format!("links.{next}"))
    };
    path_in(reply, NEXT_URLS, Kind::String)
        .or_else(|| fields(reply).iter().find(|field| is_url(field)).map(|_| "next".into()))
        .or_else(|| fields(reply).into_iter().find_map(in_links))
}

/// Whether a list may go on in a way that `paging` does not follow.
pub fn may_be_cut<'a>(draft: &Draft<'a>, types: &Types<'a>) -> bool {
    let pages = |name: &str| {
        [PAGES, OFFSETS, SIZES, CURSORS, NEXT, NEXT_URLS, WRAPPERS].iter().any(|list| is_one_of(name, list))
            || words(name).iter().any(|word| is_among(word, "page next after before more count first start max cursor"))
    };
    let mut names = draft.in_place(Place::Query).map(|param| param.wire.as_str());
    draft.tool.paging.is_none() && (names.any(pages) || types.view(&draft.reply).properties().into_keys().any(pages))
}

fn path_in<'a>(reply: &Schema<'a>, names: &str, kind: Kind) -> Option<String> {
    let within = |schema: &Schema<'a>| {
        let mut fields = fields(schema).into_iter();
        fields
            .find(|(name, field)| is_one_of(name, names) && field.kind() == Some(kind))
            .map(|(name, _)| name.to_owned())
    };
    let mut wrappers = fields(reply).into_iter().filter(|(name, _)| is_one_of(name, WRAPPERS));
    let wrapped = || wrappers.find_map(|(name, wrapper)| Some(format!("{name}.{}", within(&wrapper)?)));
    within(reply).or_else(wrapped)
}
