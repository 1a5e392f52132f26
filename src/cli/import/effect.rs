//! Tells reads from writes. An unclear operation counts as a write, since that mistake only costs a question.

use serde_json::Value;
use toolspec_build::syntax::Effect;
use toolspec_model::text::is_among;

use super::document::{is_true, items, text};
use super::names::{squashed, words};
use super::operation::Operation;
use super::params::schema_of;
use super::schema::{Kind, Types};

/// Words that are actions wherever they stand.
const ACTIONS: &str = "exec execute connect disconnect attach detach revoke delete remove destroy purge kill terminate \
    reboot restart shutdown cancel reset login logout logoff signin signout unsubscribe invalidate erase wipe del";
/// Actions that are also nouns, or that stand in the names of things: `start_time`, `get_run`.
const VERBS: &str = "create update set add put edit modify change save send submit start stop run trigger enable \
    disable activate deactivate approve reject accept confirm clear flush drop refresh reload rotate regenerate \
    restore rollback install uninstall upgrade move rename lock unlock suspend resume pause subscribe publish \
    toggle mark invoke apply assign";
/// Verbs that are just as often nouns, even alone at the end of a path.
const NOUNS: &str = "run lock set";
const READS: &str =
    "get list read fetch find search show describe retrieve inspect query view watch check count download";

pub fn of<'a>(operation: &Operation<'a>, types: &Types<'a>) -> Effect {
    let may_be_a_command =
        |parameter: &&Value| is_true(&parameter["required"]) || !lists_what_happened(operation, types);
    let mut parameters = operation.parameters(types.document).into_iter().filter(may_be_a_command);
    let is_read = operation.method == "query"
        || matches!(operation.method, "get" | "head")
            && !is_action(operation.id(), operation.path)
            && !parameters.any(|parameter| chooses_action(parameter, types));
    if is_read { Effect::Read } else { Effect::Irreversible }
}

/// On a log or any other list, an optional `action` is a filter.
fn lists_what_happened<'a>(operation: &Operation<'a>, types: &Types<'a>) -> bool {
    const LOGS: &str =
        "log logs changelog changelogs changes audit audits auditlog auditlogs events history activity activities";
    let is_list = |reply| {
        let reply = types.view(&[reply]);
        let rows = reply.properties().into_iter().filter(|(name, _)| is_among(name, "results items data records rows"));
        let mut rows = rows.flat_map(|(_, property)| property.alternatives).map(|sources| types.view(&sources).kind());
        reply.kind() == Some(Kind::Array) || rows.any(|kind| kind == Some(Kind::Array))
    };
    words(operation.noun()).iter().any(|word| is_among(word, LOGS))
        || operation.reply(types.document).is_some_and(is_list)
}

pub fn is_verb(word: &str) -> bool {
    acts(word) || is_among(word, READS) || is_among(word, "json detail info page")
}

fn acts(word: &str) -> bool {
    is_among(word, ACTIONS) || is_among(word, VERBS)
}

/// As in `?action=delete`. An optional parameter of another name is a filter: `?event=delete`.
fn chooses_action<'a>(parameter: &'a Value, types: &Types<'a>) -> bool {
    let is_command = is_among(&squashed(text(&parameter["name"])), "action act op operation cmd command do method");
    let schema = types.view(&[schema_of(parameter)]);
    let members = items(schema.get("enum")).iter().chain(schema.all("const"));
    let mut verbs = members.filter_map(|member| words(text(member)).into_iter().next());
    parameter["in"] == "query"
        && verbs.any(|verb| is_command && acts(&verb) || is_true(&parameter["required"]) && is_among(&verb, ACTIONS))
}

/// `StreamSet_GetPlot` names a group of operations, and then a read. A word such as `set` in the group is no action.
fn without_group(id: &str) -> &str {
    let is_read = |method: &&str| matches!(&words(method)[..], [verb, _, ..] if is_among(verb, "get list"));
    let method = id.split_once('_').map(|(_, method)| method).filter(|method| !method.contains('_')).filter(is_read);
    method.filter(|_| !words(id).iter().any(|word| is_among(word, ACTIONS))).unwrap_or(id)
}

fn is_action(id: &str, path: &str) -> bool {
    let id = words(&without_group(id).replace("ogOut", "ogout").replace("ignOut", "ignout"));
    let first = id.iter().find(|word| acts(word) || is_among(word, READS));
    // `ExecInspect` and `StopPoint_Search` are reads. A trailing `get` proves less, since it is often just the HTTP
    // method.
    let overrules = |last: &&String| {
        *last == "inspect"
            || *last != "get"
                && *last != "list"
                && is_among(last, READS)
                && !id.iter().any(|word| is_among(word, ACTIONS))
    };
    let verb = id.last().filter(overrules).or(first);
    if verb.is_some_and(|verb| acts(verb)) {
        return true;
    }
    // Generated ids start with `get` whatever the path says: `getUsersIdDelete`.
    let (path, query) = path.split_once(['?', '#']).unwrap_or((path, ""));
    let segments: Vec<_> = path.split(['/', ':']).filter(|segment| !segment.is_empty()).collect();
    let Some(last) = segments.iter().rposition(|segment| !segment.contains('{')) else { return false };
    let named = words(segments[last].trim_end_matches(".json"));
    let is_final = last + 1 == segments.len();
    let destroys = |word: &str| ["delete", "del", "remove", "revoke", "destroy", "purge", "logout"].contains(&word);
    let in_path = match &named[..] {
        [word] => destroys(word) || is_final && acts(word) && (verb.is_none() || !is_among(word, NOUNS)),
        [first, .., last] if !is_among(first, READS) => {
            destroys(first) || destroys(last) || verb.is_none() && (acts(first) || is_among(last, ACTIONS))
        }
        _ => false,
    };
    let signs_out = segments.iter().any(|segment| is_among(&squashed(segment), "logout logoff signout"));
    in_path || signs_out || words(query).iter().any(|word| is_among(word, ACTIONS))
}
