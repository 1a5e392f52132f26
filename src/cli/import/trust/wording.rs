//! What the document's own words and examples say of an operation, where its method and schemas leave that open.

use serde_json::Value;
use toolspec_model::text::is_among;

use super::Api;
use crate::import::body;
use crate::import::document::{members, text};
use crate::import::names::words;
use crate::import::schema::Kind;
use crate::import::tool::Draft;

const CREATES: &str = "create insert";
const CHANGES: &str = "update edit modify change rename set replace configure patch";

pub fn says_create(write: &Draft) -> bool {
    begins_with(write, CREATES)
}

pub fn says_change(write: &Draft) -> bool {
    begins_with(write, CHANGES)
}

pub fn begins_with(write: &Draft, verbs: &str) -> bool {
    is_among(&verb(write), verbs)
}

/// Whether its id or its summary has one of these words.
pub fn mentions(write: &Draft, list: &str) -> bool {
    let mut all = ["operationId", "summary"].into_iter().flat_map(|key| words(text(&write.operation.node[key])));
    all.any(|word| is_among(&word, list))
}

/// The first word of its summary. With no more than a name to go by, the verb may also be last, as in `things_update`.
fn verb(write: &Draft) -> String {
    let summary = text(&write.operation.node["summary"]).trim();
    let all = words(if summary.contains(' ') { summary } else { write.operation.id() });
    // Generators end the id of every POST in `create`, and that of a "data set" may end in `set`.
    let last = all.last().filter(|word| !summary.contains(' ') && *word == "update");
    last.or(all.first()).map_or("", |word| word.trim_end_matches('s')).into()
}

impl<'a> Api<'_, 'a> {
    /// Whether its reply is JSON that no schema describes, and may hold a key that `is_wanted`. An example decides
    /// that. With none, a reply may hold anything if the document is silent about it altogether.
    pub(super) fn may_reply_with(&self, draft: &Draft<'a>, is_wanted: impl Fn(&str) -> bool) -> bool {
        let (operation, reply) = (draft.operation, self.types.view(&draft.reply));
        let mut media = self.successes(draft).flat_map(|reply| members(&reply["content"]));
        let is_silent = draft.tool.returns.is_none();
        let is_shapeless = reply.kind() == Some(Kind::Object) && reply.properties().is_empty();
        if !is_silent && !is_shapeless || operation.declares("204") || !media.all(|(name, _)| body::is_json(name)) {
            return false;
        }
        match self.example_reply(draft) {
            Some(example) => members(example).any(|(key, _)| is_wanted(key)),
            None => is_silent,
        }
    }

    /// Whether its reply is a plain value that the document calls an id. Otherwise it may be a count of rows.
    pub(super) fn replies_with_bare_id(&self, draft: &Draft<'a>) -> bool {
        let reply = self.types.view(&draft.reply);
        let about = self.successes(draft).map(|it| &it["description"]).chain(reply.all("description"));
        let mut about = about.flat_map(|it| words(text(it)));
        matches!(reply.scalar(), Some(Kind::String | Kind::Integer))
            && (reply.format() == "uuid" || about.any(|word| is_among(&word, "id identifier uuid")))
    }

    fn successes(&self, draft: &Draft<'a>) -> impl Iterator<Item = &'a Value> + use<'a> {
        draft.operation.successes(self.types.document).into_iter().map(|(_, reply)| reply)
    }

    fn example_reply(&self, draft: &Draft<'a>) -> Option<&'a Value> {
        let document = self.types.document;
        let mut examples = Vec::new();
        for reply in self.successes(draft) {
            // Swagger 2.0 has its examples in the reply, by media type.
            examples.extend(members(&reply["examples"]).map(|(_, example)| example));
            for (_, media) in document.entries(&reply["content"]) {
                examples.push(&media["example"]);
                examples.extend(document.entries(&media["examples"]).map(|(_, example)| &example["value"]));
            }
        }
        examples.extend(self.types.view(&draft.reply).samples());
        examples.into_iter().find(|example| example.is_object() || example.is_array())
    }
}
