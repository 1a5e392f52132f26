//! Compares what a tool sends with what its operation takes.

use std::collections::HashSet;

use indexmap::IndexMap;
use toolspec_build::syntax::{Encoding, Field, Literal, Merge, Place, Spec, Tool};

use super::fields::Resolved;
use crate::import::Imported;

/// Fields that lie deeper are not compared.
const MAX_DEPTH: usize = 8;

type Fields<'a> = IndexMap<&'a str, (&'a str, Resolved<'a>)>;

#[derive(Default)]
pub struct Request {
    pub faults: Vec<String>,
    /// The parameters that the operation does not take.
    pub lost: Vec<String>,
    /// The pairs of named types that have been compared.
    seen: HashSet<(String, String)>,
}

/// How the fields of one object are compared.
#[derive(Clone, Copy)]
struct Terms<'t> {
    /// The path to the object, with a dot at its end.
    lead: &'t str,
    /// Whether the tool may send fields that it does not list, or fills in those that are left out.
    sends_more: bool,
    fills_in: bool,
    takes_more: bool,
}

/// `twin` is the tool that import makes of the operation, under that `name`.
pub fn compare(tool: &Tool, spec: &Spec, twin: &Tool, document: &Imported, name: &str) -> Request {
    let mut request = Request::default();
    let fixed =
        serde_json::to_string(&(&spec.backend, &tool.http, &tool.idempotency_key)).unwrap_or_default().to_lowercase();
    for place in [Place::Query, Place::Header, Place::Body] {
        let (own, is_open) = in_place(&tool.params, &tool.http, place, spec);
        let (mut its, takes_more) = in_place(&document.offered[name], &twin.http, place, &document.spec);
        if place == Place::Query {
            request.compare_fixed_query(tool, twin, &its);
        }
        // The backend's section, or a key of the tool, may set it.
        let is_set =
            |wire: &str| fixed.contains(&wire.to_lowercase()) || tool.if_match && wire.eq_ignore_ascii_case("if-match");
        its.retain(|wire, _| place == Place::Body || own.contains_key(wire) || !is_set(wire));
        let merge = tool.merge.filter(|_| place == Place::Body);
        let (sends_more, fills_in) = (is_open || merge == Some(Merge::Record), merge.is_some());
        let terms = Terms { lead: "", sends_more, fills_in, takes_more: takes_more || place == Place::Header };
        request.compare_fields(&own, &its, terms);
        // Import takes JSON wherever it is offered, unless a multipart body carries a file.
        let is_json_gone = tool.encoding == Encoding::Json && matches!(twin.encoding, Encoding::Form | Encoding::Raw);
        if place == Place::Body && is_json_gone && (is_open || !own.is_empty()) {
            request.faults.push("it sends JSON, which the document does not take".into());
        }
        let lost = own.iter().filter(|(wire, _)| !terms.takes_more && !its.contains_key(*wire));
        request.lost.extend(lost.map(|(_, (name, _))| name.to_string()).filter(|name| tool.params.contains_key(name)));
    }
    request
}

/// With whether there may be others, as in a whole body that lists none.
fn in_place<'a>(params: &'a IndexMap<String, Field>, http: &str, wanted: Place, spec: &'a Spec) -> (Fields<'a>, bool) {
    let has_no_body = ["GET ", "HEAD ", "DELETE "].iter().any(|method| http.to_uppercase().starts_with(method));
    let mut fields = Fields::new();
    for (name, field) in params.iter().map(|(name, field)| (name.as_str(), Resolved::of(field, spec))) {
        let is_whole = field.own.is_some_and(|it| it.whole);
        let usual = if has_no_body && !is_whole { Place::Query } else { Place::Body };
        if http.contains(&format!("{{{name}}}")) || field.own.and_then(|it| it.r#in).unwrap_or(usual) != wanted {
            continue;
        }
        if is_whole {
            return field.fields().map_or((Fields::new(), true), |fields| (fields, field.is_open()));
        }
        fields.insert(field.own.and_then(|it| it.wire.as_deref()).unwrap_or(name), (name, field));
    }
    (fields, false)
}

impl Request {
    fn compare_fixed_query(&mut self, tool: &Tool, twin: &Tool, its: &Fields) {
        let pairs = tool.http.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
        for pair in pairs.filter(|pair| !twin.http.contains(pair)) {
            let (wire, value) = pair.split_once('=').unwrap_or((pair, ""));
            match its.get(wire) {
                None => self.faults.push(format!("it sends `{wire}`, which the document does not take")),
                Some((_, taken)) if taken.kind() == Some("text") && !value.contains(['%', '+']) => {
                    self.compare_literals(&[value.into()], *taken, wire);
                }
                _ => {}
            }
        }
    }

    fn compare_literals(&mut self, sent: &[Literal], taken: Resolved, path: &str) {
        if let Some(refused) = sent.iter().find(|it| !taken.allows(it)) {
            let refused = serde_json::to_string(refused).unwrap_or_default();
            self.faults.push(format!("`{path}` may be {refused} here, which the document does not allow"));
        }
    }

    fn compare_fields(&mut self, own: &Fields, its: &Fields, terms: Terms) {
        let lead = terms.lead;
        for (wire, (_, field)) in its.iter().filter(|(_, (_, field))| !field.is_read_only()) {
            let is_required = !field.may_be_left_out() && field.own.is_none_or(|it| it.value.is_none());
            match own.get(wire) {
                None if is_required && !terms.sends_more => {
                    self.faults.push(format!("the document requires `{lead}{wire}`, which the tool does not send"));
                }
                Some((_, sent)) if is_required && sent.may_be_left_out() && !terms.fills_in => {
                    self.faults.push(format!("the document requires `{lead}{wire}`, which is optional here"));
                }
                _ => {}
            }
        }
        for (wire, (_, sent)) in own.iter().filter(|(_, (_, field))| !field.is_read_only()) {
            match its.get(wire) {
                Some((_, taken)) => self.compare_values(*sent, *taken, &format!("{lead}{wire}")),
                None if terms.takes_more => {}
                None => self.faults.push(format!("it sends `{lead}{wire}`, which the document does not take")),
            }
        }
    }

    fn compare_values(&mut self, sent: Resolved, taken: Resolved, path: &str) {
        if let Some((own, its)) = sent.type_name.zip(taken.type_name)
            && !self.seen.insert((own.into(), its.into()))
        {
            return;
        }
        if let Some((own, its)) = sent.kind().zip(taken.kind()).filter(|(own, its)| own != its) {
            return self.faults.push(format!("`{path}` is {own} here, and {its} in the document"));
        }
        self.compare_literals(&sent.literals(), taken, path);
        if let Some((own, its)) = sent.items().zip(taken.items()) {
            self.compare_values(own, its, path);
        } else if let Some((own, its)) = sent.fields().zip(taken.fields()) {
            let (lead, sends_more, takes_more) = (&format!("{path}."), sent.is_open(), taken.is_open());
            if path.matches('.').count() < MAX_DEPTH {
                self.compare_fields(&own, &its, Terms { lead, sends_more, fills_in: false, takes_more });
            }
        }
    }
}
