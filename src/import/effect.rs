//! Tells reads from writes. A doubt makes a write, since that only costs a question.

use super::names::words;
use super::operation::Operation;
use crate::compiler::syntax::Effect;

/// Words that are actions wherever they stand.
const ACTIONS: &str = "exec execute connect disconnect attach detach revoke delete remove destroy purge kill terminate \
    reboot restart shutdown cancel reset login logout logoff signin signout unsubscribe invalidate erase wipe";
/// Actions that are also nouns, or that stand in the names of things: `start_time`, `get_run`.
const VERBS: &str = "create update set add put edit modify change save send submit start stop run trigger enable \
    disable activate deactivate approve reject accept confirm clear flush drop refresh reload rotate regenerate \
    restore rollback install uninstall upgrade move rename lock unlock suspend resume pause subscribe publish \
    toggle mark invoke apply assign";
const READS: &str =
    "get list read fetch find search show describe retrieve inspect query view watch check count download";

pub fn of(operation: &Operation) -> Effect {
    let is_read = matches!(operation.method, "get" | "head") && !is_action(operation.id(), operation.path);
    if is_read { Effect::Read } else { Effect::Irreversible }
}

fn is_action(id: &str, path: &str) -> bool {
    let among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let acts = |word: &str| among(ACTIONS, word) || among(VERBS, word);
    let id = words(&id.replace("ogOut", "ogout").replace("ignOut", "ignout"));
    let first = id.iter().find(|word| acts(word) || among(READS, word));
    // `ExecInspect` and `StopPoint_Search` are reads. A last `get` is often just the method.
    let overrules = |last: &&String| {
        *last == "inspect"
            || *last != "get" && *last != "list" && among(READS, last) && !id.iter().any(|word| among(ACTIONS, word))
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
    let destroys = |word: &str| ["delete", "remove", "revoke", "destroy", "purge", "logout"].contains(&word);
    let in_path = match &named[..] {
        [word] => destroys(word) || is_final && (among(ACTIONS, word) || verb.is_none() && acts(word)),
        [first, .., last] if !among(READS, first) => {
            destroys(first) || destroys(last) || verb.is_none() && (acts(first) || among(ACTIONS, last))
        }
        _ => false,
    };
    in_path || words(query).iter().any(|word| among(ACTIONS, word))
}
