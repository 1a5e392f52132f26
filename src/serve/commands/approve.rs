//! `approve`: a person answers what is waiting, or changes a grant.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::say;
use crate::runtime::server::{Server, local_user};
use crate::runtime::store::Approver;
use crate::runtime::store::grants::{Access, Decision, Grant};
use crate::runtime::store::requests::Verdict;
use crate::runtime::text::printable;
use crate::serve::terminal::Terminal;

#[derive(Args)]
pub struct Options {
    /// Turn a toolset on for an agent that was refused it
    #[arg(long, value_name = "TOOLSET", group = "change")]
    grant: Option<String>,
    /// Take a grant back
    #[arg(long, value_name = "TOOLSET", group = "change")]
    revoke: Option<String>,
    /// Let an agent that was told no ask again
    #[arg(long, value_name = "TOOLSET", group = "change")]
    lift: Option<String>,
    /// Why, for the audit log
    #[arg(long, requires = "change")]
    note: Option<String>,
}

pub async fn run(server: &Server, options: Options) -> Result<bool> {
    let terminal = Terminal::attached().context("approve needs a terminal, so that only a person can answer")?;
    let approver = Approver { by: local_user(), via: "approve".into() };
    let changes = [
        (options.grant, Decision::Grant(Access::All)),
        (options.revoke, Decision::Revoke),
        (options.lift, Decision::Lift),
    ];
    match changes.into_iter().find_map(|(toolset, decision)| Some((toolset?, decision))) {
        Some((toolset, decision)) => change(server, &terminal, &approver, &toolset, decision, options.note).await?,
        None => answer_all(server, &terminal, &approver).await?,
    }
    Ok(true)
}

async fn answer_all(server: &Server, terminal: &Terminal, approver: &Approver) -> Result<()> {
    let store = &server.store;
    let requests = store.unanswered().await?;
    if requests.is_empty() {
        say(format!("Nothing is waiting in {}.", store.location()))?;
    }
    for request in requests.iter().filter(|request| !request.is_expired()) {
        let Some(verdict) = terminal.decide(&request.question).await else { return Ok(()) };
        say(match (store.answer(&request.id, &verdict, approver).await?, verdict) {
            (false, _) => "Too late: it has expired, or was answered or withdrawn. Nothing changed.",
            (true, Verdict::No { .. }) => "Declined.",
            (true, _) => "Approved. The agent can now repeat its call.",
        })?;
    }
    for grant in store.grants().await? {
        let flag = if grant.access == Access::None { "--grant" } else { "--revoke" };
        say(format!("{}. To change that: approve {flag} {}", describe(&grant), grant.toolset))?;
    }
    Ok(())
}

async fn change(
    server: &Server,
    terminal: &Terminal,
    approver: &Approver,
    toolset: &str,
    decision: Decision,
    note: Option<String>,
) -> Result<()> {
    let (verb, applies): (_, fn(&Grant) -> bool) = match decision {
        Decision::Revoke => ("Revoke", |grant| grant.access != Access::None),
        Decision::Lift => ("Lift", Grant::is_blocked),
        _ => ("Grant", |grant| grant.access != Access::All),
    };
    let mut grants = server.store.grants().await?;
    grants.retain(|grant| grant.toolset == toolset && applies(grant));
    ensure!(
        !grants.is_empty(),
        "there is nothing to {} for {toolset}. A grant goes to an agent that has asked with request_toolset, and \
         `approve` lists those",
        verb.to_lowercase()
    );
    for grant in grants {
        if terminal.agrees(&printable(&format!("{}. {verb} it?", describe(&grant)))).await {
            let mut note = note.clone().unwrap_or_default();
            while note.trim().is_empty() && verb == "Grant" {
                note = terminal.line("A note for the audit log:").await.context("a grant needs a note")?;
            }
            server.store.overrule(&grant, decision, approver, &note).await?;
            say("Done.")?;
        }
    }
    Ok(())
}

fn describe(grant: &Grant) -> String {
    let standing = match grant.access {
        Access::All => "holds",
        Access::Reads => "holds the reads of",
        Access::None if grant.is_banned() => "is banned from",
        Access::None => "was refused",
    };
    format!(
        "{} ({}, process {}) {standing} {}",
        grant.actor.caller, grant.actor.client, grant.actor.process, grant.toolset
    )
}
