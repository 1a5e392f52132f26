//! What the caller is told when a request is not approved.

use toolspec_model::Language;

use super::Consent;
use crate::ledger::life::{RequestKind, Stage};
use crate::ledger::question::words::Words;
use crate::ledger::store::moves::MAX_WAITING_BYTES;
use crate::ledger::store::requests::Request;
use crate::value::outcome::{Outcome, Status, Violation};

const CARRY_ON: &str = "Carry on without it, and tell the user.";
const ONLY_IF_ASKED: &str = "Call again only if the user asks.";

impl Consent<'_> {
    pub(super) async fn awaiting(&self, request: &Request) -> Outcome {
        let (pipeline, seconds) = (&self.call.pipeline, request.time_left().as_secs());
        let link = pipeline.store.console_url().await.ok().flatten().map(|console| request.link_in(&console));
        let needs = request.still_needs(Words::of(Language::English));
        let place = match (link, &needs) {
            (Some(link), _) => format!("at {link} ."),
            (None, Some(_)) => "in the team's console.".into(),
            (None, None) => format!("with `{}` in a terminal or in the console.", pipeline.approve_command()),
        };
        let (error, whom) = match needs {
            Some(needs) => (
                format!("Nothing was sent: this needs the approval of people other than the caller. {needs}"),
                format!("Tell the user that they must answer within {seconds} s, {place}"),
            ),
            None => (
                "Nothing was sent: this needs a person's approval.".into(),
                format!("Ask the user to answer within {seconds} s, {place}"),
            ),
        };
        let fix = format!("{whom} Then repeat this call unchanged.");
        Outcome::error(Status::AwaitingApproval, error, fix).warn(request.why_asked_again().as_slice())
    }

    /// The caller's result for a request that has ended.
    pub(super) fn refusal_by(&self, request: &Request) -> Outcome {
        let last = request.steps.last();
        let note = last.map_or("", |step| &step.note);
        match request.stage() {
            Stage::Declined => self.declined(note),
            Stage::Expired => self.refusal("nobody said yes in time (--ask-timeout, --approval-ttl).", ONLY_IF_ASKED),
            Stage::Withdrawn if last.is_some_and(|step| step.is_by_a_person()) => {
                self.refusal("a person took the yes back.", ONLY_IF_ASKED)
            }
            _ => self.refusal("the question was closed without a yes.", ONLY_IF_ASKED),
        }
    }

    pub(super) fn declined(&self, reason: &str) -> Outcome {
        let reason = if reason.is_empty() { String::new() } else { format!(" Their reason: {reason}") };
        let (cause, advice) = (format!("a person said no.{reason}"), "Do not ask again unless the user says so.");
        match self.kind {
            RequestKind::Write => {
                Outcome::error(Status::Declined, format!("Nothing was sent: {cause}"), format!("{CARRY_ON} {advice}"))
            }
            RequestKind::Grant => self.refusal(&cause, advice),
        }
    }

    pub(super) fn dismissed(&self) -> Outcome {
        let fix = "If the user saw no question, they can approve it there; then repeat this call unchanged.";
        self.refusal("the question was declined in the client.", fix)
    }

    fn refusal(&self, cause: &str, advice: &str) -> Outcome {
        let mut route = self.call.pipeline.approve_command();
        if self.kind == RequestKind::Grant {
            route += &format!(" --grant {}", self.subject.tool);
        }
        let fix = format!("{CARRY_ON} A person can also answer through `{route}`. {advice}");
        Outcome::error(Status::Declined, format!("Nothing was sent: {cause}"), fix)
    }
}

pub(super) fn not_for_this_call() -> Outcome {
    let fix = "Make the call afresh, without requestState.";
    Violation::new("approval", "Nothing was sent: the requestState belongs to no question about this call.", fix).into()
}

pub(super) fn too_much_waits() -> Outcome {
    let error = format!(
        "Nothing was sent: this caller's waiting requests have reached the limit of {MAX_WAITING_BYTES} bytes."
    );
    Outcome::error(Status::Declined, error, "Call again once a person has answered those, or they have expired.")
}
