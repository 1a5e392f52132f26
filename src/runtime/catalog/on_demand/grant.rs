//! Decides a request for a toolset: by an earlier grant or refusal, by the policy, or by asking a person.

use serde_json::{Value, json};
use toolspec_model::Policy;

use super::REQUEST;
use super::request::Wish;
use super::statement::statement;
use crate::call::approval::Consent;
use crate::call::{Call, Stop};
use crate::catalog::gate::{CARRY_ON, declined, with_policy};
use crate::catalog::{Members, Toolset, mount};
use crate::ledger::basis::Basis;
use crate::ledger::life::{RequestKind, Stage};
use crate::ledger::question::words::{Words, fill};
use crate::ledger::question::{BRIEF, Phraser, Question, WHOLE};
use crate::ledger::store::audit::Subject;
use crate::ledger::store::grants::{Access, Decision, Grant};
use crate::ledger::store::requests::Request;
use crate::ledger::store::{Approver, leases, now};
use crate::value::mask::Masker;
use crate::value::outcome::{Outcome, Status};
use crate::value::shape::Caption;

struct Case<'a> {
    call: &'a Call,
    toolset: &'a Toolset,
    wish: &'a Wish,
    /// The model's reasons, cleaned so that they can be shown and stored.
    statement: Value,
    subject: Subject,
}

enum Step {
    Held(Access),
    GrantedByPolicy,
    MustAsk(Box<Request>),
}

pub async fn obtain(call: &Call, toolset: &Toolset, wish: &Wish) -> Result<Access, Stop> {
    let statement = statement(wish, toolset, call.masker());
    // The model's words are not in the digest, so rewording a request does not make it a new one.
    let digest = call.digest("grant", &json!([call.caller.holder, toolset.name]));
    let subject = Subject { tool: toolset.name.clone(), arguments: statement.to_string(), digest };
    Case { call, toolset, wish, statement, subject }.decide().await.map_err(|stop| match stop {
        Stop::Done(outcome) if outcome.status == Status::Declined => with_policy(outcome, toolset).into(),
        other => other,
    })
}

impl Case<'_> {
    async fn decide(&self) -> Result<Access, Stop> {
        let mut was_answered = self.noting_silence(self.consent().returned().await).await?.is_some();
        loop {
            // Two requests at once must not make two questions.
            let lease = self.call.lease(&self.subject.digest).await?;
            let step = self.step(was_answered).await;
            leases::release(vec![lease]).await;
            match step? {
                Step::Held(access) => return Ok(access),
                // Start a mounted server now: only its tool list can tell whether the request names a write.
                Step::GrantedByPolicy => drop(self.toolset.tools().await.map_err(|cause| mount::not_started(&cause))?),
                Step::MustAsk(request) => {
                    self.noting_silence(self.consent().ask(*request).await).await?;
                    was_answered = true;
                }
            }
        }
    }

    async fn step(&self, was_answered: bool) -> Result<Step, Stop> {
        let Self { call, toolset, .. } = self;
        let grant = self.grant().await?;
        let access = grant.as_ref().map_or(Access::None, |grant| grant.access);
        let wants_writes =
            self.wish.needs_writes(toolset) && !call.pipeline.is_read_only_in(&call.caller, &toolset.name);
        if access == Access::All || access == Access::Reads && (was_answered || !wants_writes) {
            return Ok(Step::Held(access));
        }
        call.admit().await?;
        if let Some(grant) = grant.filter(Grant::is_blocked) {
            let refusal = remembered(&grant);
            call.note_refusal(&self.subject, &refusal).await;
            return Err(refusal.into());
        }
        match toolset.policy {
            Policy::Deny => {
                self.record(Decision::Refuse, "policy", "deny").await?;
                let error =
                    format!("The policy of {} is deny: it is never turned on at a model's request.", toolset.name);
                let route = format!("{} --grant {}", call.pipeline.approve_command(), toolset.name);
                let fix = format!("{CARRY_ON} A person can turn it on at launch, or now with `{route}`.");
                Err(declined(error, &fix).into())
            }
            Policy::Allow if access == Access::None => {
                self.record(Decision::Grant(Access::Reads), "policy", "allow").await?;
                Ok(Step::GrantedByPolicy)
            }
            _ => Ok(Step::MustAsk(self.open_question().await?.into())),
        }
    }

    async fn open_question(&self) -> Result<Request, Stop> {
        let (consent, question, mut basis) = (self.consent(), self.question(), Basis::default());
        basis.add("wording", &json!(question.grants_reads_only), None);
        // Do not mention a superseded request. A decision on the grant superseded it, and may since have been reversed.
        let earlier = consent.earlier().await?.filter(|request| request.stage() != Stage::Superseded);
        consent.open(question, basis, earlier.as_ref()).await
    }

    /// A time-out does not count as a refusal. It is still recorded, so that `approve --grant` can find who asked.
    async fn noting_silence<T>(&self, asked: Result<T, Stop>) -> Result<T, Stop> {
        let is_declined = matches!(&asked, Err(Stop::Done(outcome)) if outcome.status == Status::Declined);
        if is_declined && !self.grant().await?.is_some_and(|grant| grant.is_blocked()) {
            self.record(Decision::Refuse, "nobody", "silence").await?;
        }
        asked
    }

    async fn grant(&self) -> Result<Option<Grant>, Stop> {
        Ok(self.call.pipeline.store.grant(&self.call.caller.holder, &self.toolset.name).await?)
    }

    async fn record(&self, decision: Decision, by: &str, via: &str) -> Result<(), Stop> {
        let approver = Approver::new(by, via);
        Ok(self.call.pipeline.store.decide(&self.call.actor, &self.subject, decision, &approver, "").await?)
    }

    fn consent(&self) -> Consent<'_> {
        static NOTHING: Masker = Masker::NOTHING;
        let (call, subject) = (self.call, &self.subject);
        Consent { call, kind: RequestKind::Grant, subject, secrets: "", masker: &NOTHING, needs_person: false }
    }

    fn question(&self) -> Question {
        let Self { call, toolset, statement, .. } = self;
        let (language, masker) = (call.pipeline.api.language, call.masker());
        let (phraser, words) = (Phraser { language, masker: &masker }, Words::of(language));
        let is_read_only = call.pipeline.is_read_only_in(&call.caller, &toolset.name);
        let (contents, has_writes) = match &toolset.members {
            Members::Mounted(_) => (words.grant_server.into(), !is_read_only),
            Members::Spec(tools) => {
                let reads = tools.iter().filter(|tool| tool.write.is_none()).count();
                let writes = if is_read_only { 0 } else { tools.len() - reads };
                (fill(words.grant_counts, &[&reads.to_string(), &writes.to_string()]), writes > 0)
            }
        };
        let heading = if has_writes { words.grant_heading } else { words.grant_heading_reads };
        let heading = fill(heading, &[&toolset.name, &toolset.description]);
        let mut question = phraser.question(heading.trim_end_matches(words.colon), REQUEST, &call.actor);
        let labels = [
            (words.grant_tools, "tools"),
            (words.grant_reason, "reason"),
            (words.grant_preview, "callPreview"),
            (words.grant_risk, "riskHint"),
        ];
        let given = || labels.into_iter().filter(|(_, key)| !statement[key].is_null());
        let lines =
            |limit| given().map(|(label, key)| phraser.line(label, Caption::NONE, &statement[key], limit)).collect();
        (question.request, question.essentials) = (lines(WHOLE), lines(BRIEF));
        if !self.wish.tools.is_empty() {
            question.notes.push(words.grant_is_for_all.into());
        }
        let terms = if call.actor.holder == call.actor.process { words.grant_terms } else { words.grant_terms_of_key };
        question.notes.extend([contents, terms.into()]);
        // Limit the grant to reads if no write is shown here, since another replica may offer writes that this one
        // lacks.
        (question.offers_reads_only, question.grants_reads_only) = (has_writes, !has_writes);
        question
    }
}

fn remembered(grant: &Grant) -> Outcome {
    let reason =
        if grant.last_reason.is_empty() { String::new() } else { format!(" Their reason: {}", grant.last_reason) };
    let what = match grant.access {
        _ if grant.last_status == "revoked" => "took back the grant of",
        Access::Reads => "said no to the writes of",
        _ => "said no to",
    };
    let until = if grant.is_banned() {
        "until they lift the ban".into()
    } else {
        format!("for {} more minutes", (grant.blocked_until - now() - 1) / 60_000 + 1)
    };
    declined(format!("A person {what} {}, and is not asked again {until}.{reason}", grant.toolset), CARRY_ON)
}
