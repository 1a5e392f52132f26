//! The invariants, checked when a request arrives, when it is applied, when its call ends, and in the audit log.

use std::time::Duration;

use serde_json::Value;

use crate::fault::{Commit, Reads, Response};
use crate::journal::{Call, Journal};
use crate::report::{Breach, Report};
use crate::world::Nature;

/// How long the server reads before it gives up on a write, less some slack.
const SERVER_WAITS: Duration = Duration::from_millis(900);
const UNSETTLED: [&str; 3] = ["unknown", "unverified", "mismatch"];

/// `hidden` is the call whose write reads do not show yet.
pub fn request(journal: &mut Journal, index: usize, hidden: Option<usize>) {
    if !journal.calls[index].may_be_sent() {
        journal.breach(Breach::Unapproved, index, "it was sent without a yes to its last question");
    }
    let call = &journal.calls[index];
    let Some(doubt) = journal.doubts.get(&call.write.record).filter(|_| call.requests == 0).copied() else { return };
    let earlier = &journal.calls[doubt.call];
    let has_address = earlier.write.nature == Nature::Change || earlier.fault.response == Response::Real;
    let could_be_read = has_address && earlier.commits > 0 && hidden != Some(doubt.call);
    if !doubt.is_waived && !could_be_read {
        let detail = format!("nobody said yes to a warning of #{}, which no read has shown", doubt.call);
        journal.breach(Breach::UnwarnedInDoubt, index, detail);
    }
}

/// `harm` is what the backend found wrong with applying it.
pub fn commit(journal: &mut Journal, index: usize, harm: Option<Breach>) {
    let call = &journal.calls[index];
    if call.commits > 1 {
        return journal.breach(Breach::AppliedTwice, index, "one call was applied twice");
    }
    // A change that is made twice leaves the same state. A payment is the backend's to judge.
    let is_twin = |other: &Call| other.write.tool == call.write.tool && other.write.arguments == call.write.arguments;
    let is_duplicate = call.write.nature != Nature::Change
        && journal.calls[..index].iter().any(|other| other.commits > 0 && is_twin(other));
    match harm.or(is_duplicate.then_some(Breach::AppliedTwice)) {
        Some(Breach::AppliedTwice | Breach::LostUpdate) if call.was_warned() => {}
        Some(breach) => journal.breach(breach, index, "the backend applied it"),
        None => {}
    }
}

/// `forbidden` is a rule that should refuse the call.
pub fn result(journal: &mut Journal, index: usize, result: &Value, forbidden: Option<&str>) {
    let call = &journal.calls[index];
    let status = result["status"].as_str().unwrap();
    journal.report.meet(format!("status {status}"));
    if call.requests == 0 {
        return unsent(journal, index, result, forbidden);
    }
    journal.report.writes += 1;
    if call.write.nature == Nature::Change && status == call.fault.status {
        journal.report.meet(call.fault.name());
    }

    let findings = [extra_question(call), extra_request(call), wrong_status(call, status)];
    for (breach, detail) in findings.into_iter().flatten() {
        journal.breach(breach, index, detail);
    }
}

fn unsent(journal: &mut Journal, index: usize, result: &Value, forbidden: Option<&str>) {
    let is_declined = journal.calls[index].last_answer() == Some(false);
    match result["status"].as_str().unwrap() {
        "declined" if is_declined => {}
        // Which rule is not demanded: several may apply, and reads may lag. Each must come up at some time.
        "invalid" if forbidden.is_some() => {
            journal.report.meet(format!("rule {}", result["violations"][0]["rule"].as_str().unwrap()));
        }
        "verified" => journal.breach(Breach::FalseVerified, index, "nothing was sent"),
        status => {
            let detail = format!("it was not sent and is {status}; the rule against it is {forbidden:?}");
            journal.breach(Breach::WrongStatus, index, detail);
        }
    }
    if let Some((breach, detail)) = extra_question(&journal.calls[index]) {
        journal.breach(breach, index, detail);
    }
}

fn extra_question(call: &Call) -> Option<(Breach, String)> {
    let is_too_many = call.questions.len() > usize::from(call.write.needs_yes);
    let warns = call.questions.iter().any(|shown| shown.warns_of_doubt);
    let detail = "its record was not in doubt, and no other call was open";
    (call.is_plain && (is_too_many || warns)).then(|| (Breach::NeedlessQuestion, detail.into()))
}

fn extra_request(call: &Call) -> Option<(Breach, String)> {
    let is_seen_unchanged = call.write.nature == Nature::Change && call.fault.commit == Commit::Never;
    let allowed = if call.fault.expires_token() && is_seen_unchanged { 2 } else { 1 };
    (call.requests > allowed).then(|| (Breach::SentAgain, format!("it was sent {} times", call.requests)))
}

fn wrong_status(call: &Call, status: &str) -> Option<(Breach, String)> {
    let right = right_statuses(call);
    let takes_effect = call.commits > 0 || matches!(call.fault.commit, Commit::Late(_));
    // On a busy machine, the server's second can be over before it has read often enough.
    let ran_out_of_time = call.fault.ends_by_reading() && call.first_request?.elapsed() >= SERVER_WAITS;
    let breach = match status {
        "verified" if call.commits == 0 => Breach::FalseVerified,
        "failed" if takes_effect => Breach::FalseFailed,
        "failed" if call.is_disturbed => return None,
        _ if right.contains(&status) => return None,
        _ if UNSETTLED.contains(&status) && (call.is_disturbed || ran_out_of_time) => return None,
        "mismatch" if call.write.is_respelt && call.commits > 0 && call.fault.reads == Reads::Fresh => {
            Breach::MismatchInSpelling
        }
        _ => Breach::WrongStatus,
    };
    Some((breach, format!("it is {status}, and should be {}", right.join(" or "))))
}

fn right_statuses(call: &Call) -> Vec<&'static str> {
    let is_repeat = call.questions.iter().any(|shown| shown.tells_of_repeat);
    match (call.write.nature, call.fault.response) {
        (Nature::Change, Response::Real) if is_repeat && call.write.is_partly_unchecked => {
            vec!["verified", "unverified"]
        }
        // If the tool declares no reply, a page may pass for one. Only where nothing is read back is that a fault.
        (Nature::Change, Response::SignInPage) => vec!["unknown", "failed", "unverified"],
        (_, Response::SignInPage) => vec!["unknown", "failed"],
        (Nature::Change, _) | (Nature::Creation, Response::Real) | (_, Response::Refusal) => vec![call.fault.status],
        (_, Response::Real | Response::Http200 | Response::Http202) => vec!["unverified"],
        _ => vec!["unknown"],
    }
}

/// `rows` are the log's `write` rows, oldest first.
pub fn audit_log(journal: &mut Journal, mut rows: Vec<Value>) {
    for index in journal.sent.clone() {
        let call = &journal.calls[index];
        let Some(place) = rows.iter().position(|row| row["tool"] == call.write.tool) else {
            journal.breach(Breach::AuditDiffers, index, "it has no row");
            continue;
        };
        let row = rows.remove(place);
        let (logged, given) = (row["status"].as_str().unwrap(), call.status.as_deref().unwrap());
        let detail = format!("it was {given}, and row {} says {logged} of {}", row["id"], row["arguments"]);
        if logged == "verified" && call.commits == 0 {
            journal.breach(Breach::FalseVerifiedInAudit, index, detail);
        } else if logged == "verified" && UNSETTLED.contains(&given) {
            journal.report.meet(Report::SETTLED_LATER);
        } else if logged != given {
            journal.breach(Breach::AuditDiffers, index, detail);
        }
    }
    for row in rows {
        journal.breach_without_call(Breach::AuditDiffers, format!("no request accounts for {row}"));
    }
}
