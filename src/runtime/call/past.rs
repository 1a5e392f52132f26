//! The earlier writes that bear on a new one, and what a person is told of them.

use serde_json::json;

use super::Call;
use super::doubt::MAX_RECHECKS;
use super::guard::Targets;
use crate::contract::Tool;
use crate::ledger::basis::Basis;
use crate::ledger::life::CLIENT_PROMPT;
use crate::ledger::question::Question;
use crate::ledger::question::words::{Words, fill};
use crate::ledger::store::audit::Subject;
use crate::ledger::store::doubts::{Doubt, Stage};
use crate::ledger::store::past::{History, Sent};
use crate::ledger::store::{self, Approver, now};
use crate::value::text::local_time;

const LATELY_MS: i64 = 24 * 3600 * 1000;
const MAX_DOUBTS_SHOWN: usize = 5;

pub struct Past {
    same_call: Option<Sent>,
    /// The write whose undo this call is.
    pub undone: Option<Sent>,
    /// Whether this call has already asked. If so it still needs approval, even if the reason has gone: the person may
    /// be about to decline.
    has_asked: bool,
    /// Whether the call is a step of a change set that a person is shown, so that it needs its question in any case.
    pub is_shown: bool,
    /// The doubts about the write's targets, oldest first.
    doubts: Vec<Doubt>,
}

impl Past {
    /// `history` is that of the call `subject`.
    pub fn of(call: &Call, subject: &Subject, history: History, has_asked: bool) -> Self {
        let (api, History { same_call, undone, mut doubts }) = (call.pipeline.api, history);
        // A target's name comes from its id alone, so a product and a user with the same id must be told apart here.
        let is_related = |other: &str| match (api.tool(&subject.tool), api.tool(other)) {
            (Some(this), Some(other)) => may_share_records(this, other),
            _ => true,
        };
        doubts.retain(|doubt| is_related(&doubt.tool));
        Self { same_call, undone: undone.filter(|write| is_related(&write.tool)), has_asked, is_shown: false, doubts }
    }

    /// Reads the targets of the latest writes in doubt again. Returns whether that ended a doubt.
    pub async fn recheck(&self, call: &Call) -> store::Result<bool> {
        let readable = self.at(Stage::Open).rev().filter(|doubt| !doubt.evidence.is_empty());
        for doubt in Vec::from_iter(readable.take(MAX_RECHECKS)) {
            if call.pipeline.recheck(&call.caller, doubt).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn at(&self, stage: Stage) -> impl DoubleEndedIterator<Item = &Doubt> {
        self.doubts.iter().filter(move |doubt| doubt.stage == stage)
    }

    pub fn is_in_doubt(&self) -> bool {
        self.at(Stage::Open).next().is_some()
    }

    pub fn repeats_unknown_call(&self) -> bool {
        self.same_call.as_ref().is_some_and(Sent::is_unsettled)
    }

    /// The key of the same call, if that may or may not have been made.
    pub fn unsettled_key(&self) -> Option<&str> {
        let sent = self.same_call.as_ref().filter(|sent| sent.is_unsettled() && !sent.idempotency_key.is_empty())?;
        Some(&sent.idempotency_key)
    }

    pub fn calls_for_a_yes(&self) -> bool {
        self.has_asked || self.is_in_doubt() || self.repeats_unknown_call()
    }

    /// The client's own prompt shows no warning, so it cannot answer for a write that may be made twice.
    pub fn needs_person(&self, targets: &Targets) -> bool {
        self.repeats_unknown_call() || targets.is_one_record && self.is_in_doubt()
    }

    /// The audit ids of the last write made by the same call, and of the last write in doubt.
    pub fn last_writes(&self) -> [Option<i64>; 2] {
        let doubt = self.doubts.iter().rfind(|doubt| doubt.stage != Stage::Seen);
        [self.same_call.as_ref().map(|sent| sent.id), doubt.map(|doubt| doubt.write)]
    }

    /// Adds the history to the basis. This voids an approval given before the same call was last sent, or before a
    /// doubt arose, even if that doubt has since ended.
    pub fn add_to(&self, basis: &mut Basis) {
        basis.add("history", &json!(self.last_writes()), None);
        if let Some(whole) = &mut basis.whole {
            whole.history = self.last_writes().map(Option::unwrap_or_default);
        }
    }

    /// The doubts that the new write ends. Approval at the client's own prompt ends no open doubt, since that prompt
    /// shows no warning.
    pub fn passed(&self, approver: Option<&Approver>) -> Vec<&Doubt> {
        let saw_warning = approver.is_some_and(|approver| approver.via != CLIENT_PROMPT);
        self.at(Stage::Seen).chain(self.at(Stage::Open).filter(|_| saw_warning)).collect()
    }

    /// Adds warnings about earlier writes. Writes that may still take effect are the gravest, so they come first.
    pub fn warn(&self, question: &mut Question, has_secrets: bool, is_asked_again: bool) {
        let (words, mut warnings) = (Words::of(question.language), Vec::new());
        let caveat = if has_secrets { words.secrets_aside } else { "" };
        let unsettled = self.same_call.as_ref().filter(|sent| sent.is_unsettled());
        if let Some(sent) = unsettled {
            warnings.push(fill(words.never_settled, &[&local_time(sent.time)]) + caveat);
        }
        // Someone who approved before a doubt arose has not seen its warning, even if another person has ended the
        // doubt.
        let is_news = |doubt: &&Doubt| doubt.stage == Stage::Open || doubt.stage == Stage::Ended && is_asked_again;
        let others = self.doubts.iter().rev().filter(|doubt| unsettled.is_none_or(|same| same.id != doubt.write));
        for doubt in others.filter(is_news).take(MAX_DOUBTS_SHOWN) {
            warnings.push(fill(words.target_in_doubt, &[&doubt.tool, &local_time(doubt.time)]));
        }
        let lately = self.same_call.as_ref().filter(|sent| !sent.is_unsettled() && now() - sent.time < LATELY_MS);
        let repeat =
            lately.map(|sent| fill(words.sent_before, &[&local_time(sent.time), words.term(&sent.status)]) + caveat);
        question.amend(|question| drop(question.warnings.splice(..0, warnings.clone())));
        if let Some(warning) = &repeat {
            question.warn(warning);
        }
    }
}

/// False only if the spec shows that two writes act on different kinds of record.
fn may_share_records(this: &Tool, other: &Tool) -> bool {
    let (these, those) = (collection(this), collection(other));
    this.record.kind == other.record.kind
        || !this.record.is_named
        || !other.record.is_named
        || !these.is_empty() && these == those
}

/// The text of a path up to its last placeholder, such as `/orders/` of `/orders/{id}/refund`.
fn collection(tool: &Tool) -> Vec<&'static str> {
    tool.route.segments().filter(|(_, parameter)| parameter.is_some()).map(|(text, _)| text).collect()
}
