//! The next page that a `Link` header, or a URL in the reply, names.

use axum::http::header::LINK;
use toolspec_model::Place;
use url::Url;

use super::Next;
use crate::backend::Reply;
use crate::contract::Tool;
use crate::contract::backend::Location;
use crate::value::json::Object;

/// `None` if the reply names no next page. Where possible, the link is converted to arguments of the tool. `place` is
/// `None` for the header.
pub fn next(tool: &Tool, given: &Object, reply: &Reply, place: Option<&Location>) -> Option<Next> {
    let target = place.map_or_else(|| target_of_next(reply), |place| reply.find(place))?;
    let Ok(link) = reply.url.join(&target) else { return Some(Next::Lost("its link is not a URL")) };
    let is_elsewhere = link.origin() == reply.url.origin() && !reply.url.path().ends_with(link.path());
    if place.is_some() && is_elsewhere && tool.route.method == "GET" {
        return Some(Next::Link(link));
    }
    let sent: Vec<_> = reply.url.query_pairs().collect();
    let (mut changes, mut is_new, mut fits_tool) = (Object::new(), false, true);
    for pair in link.query_pairs() {
        let field = tool.params.iter().find(|field| field.place == Place::Query && field.wire == pair.0);
        let is_list = |name| given.get(name).is_some_and(|value| value.is_array() || value.is_object());
        let was_sent = sent.contains(&pair);
        is_new |= !was_sent;
        match field {
            Some(field) if is_list(field.name) => {}
            Some(field) => _ = changes.insert(field.name.into(), pair.1.as_ref().into()),
            None => fits_tool &= was_sent,
        }
    }
    Some(match is_new {
        true if fits_tool => Next::Page(changes),
        // Behind a proxy, a link's host and path are often not the ones that we can reach.
        true => Next::Link(with_query_of(&link, reply.url.clone())),
        false if link.path() == reply.url.path() => Next::Lost("its link leads back to the same page"),
        false if link.origin() == reply.url.origin() && tool.route.method == "GET" => Next::Link(link),
        false => Next::Lost("its link leads away from the backend"),
    })
}

fn with_query_of(link: &Url, mut url: Url) -> Url {
    url.set_query(link.query());
    url
}

fn target_of_next(reply: &Reply) -> Option<String> {
    let is_next = |attributes: &str| {
        let pairs = attributes.split(';').filter_map(|attribute| attribute.split_once('='));
        let relations = pairs.filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
        relations
            .flat_map(|(_, names)| names.split([' ', '"', '\'', ',']))
            .any(|name| name.eq_ignore_ascii_case("next"))
    };
    reply.headers.get_all(LINK).iter().find_map(|header| {
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut links = header.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, attributes)| is_next(attributes)).map(|(target, _)| target.trim().to_owned())
    })
}
