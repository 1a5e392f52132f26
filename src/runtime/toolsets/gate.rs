//! Whether a call may reach its tool. By name, through `use_tool` or as an undo, it is this same test.

use super::{Target, Toolset};
use crate::runtime::api::{Policy, Tool};
use crate::runtime::call::Call;
use crate::runtime::outcome::{Outcome, Status};
use crate::runtime::store::grants::Access;

pub const CARRY_ON: &str = "Carry on without it, and tell the user what you could not do.";

impl Call {
    /// `None` if there is no such tool.
    pub(in crate::runtime) async fn pass_gate(&self, name: &str) -> Option<Result<Target<'_>, Outcome>> {
        let toolset = self.server.catalog.toolset_of(name)?;
        if !self.caller.may_use(toolset) {
            return Some(Err(declined(format!("This key may not use the toolset {}.", toolset.name), CARRY_ON)));
        }
        let access = match self.access(toolset).await {
            Ok(Access::None) => return Some(Err(is_off(name, toolset).with("policy", toolset.policy))),
            Ok(access) => access,
            Err(outcome) => return Some(Err(outcome)),
        };
        let target = match self.server.catalog.tool(name) {
            Some(tool) => Target::Spec(tool),
            None => match toolset.tools().await {
                Ok(tools) => tools.into_iter().find(|tool| tool.name() == name)?,
                Err(cause) => return Some(Err(crate::runtime::mount::not_started(&cause))),
            },
        };
        Some(if target.is_read() {
            Ok(target)
        } else if self.server.is_read_only_for(&self.caller) {
            Err(declined(format!("{name} is a write, and this server or key is read-only."), CARRY_ON))
        } else if access == Access::Reads {
            let fix = format!("Ask for it by naming it in request_toolset's `tools`. Otherwise: {CARRY_ON}");
            Err(declined(format!("Only the reads of {} are granted.", toolset.name), &fix))
        } else {
            Ok(target)
        })
    }

    pub(in crate::runtime) async fn may_write_with(&self, tool: &Tool) -> bool {
        matches!(self.pass_gate(tool.name).await, Some(Ok(_)))
    }

    /// The store is asked each time, so that a revocation holds at once, on every replica.
    async fn access(&self, toolset: &Toolset) -> Result<Access, Outcome> {
        if toolset.on {
            return Ok(Access::All);
        }
        Ok(self
            .server
            .store
            .grant(&self.caller.holder, &toolset.name)
            .await?
            .map_or(Access::None, |grant| grant.access))
    }
}

fn is_off(name: &str, toolset: &Toolset) -> Outcome {
    let error = format!("{} is in the toolset {}, which is off.", crate::runtime::text::one_line(name), toolset.name);
    match toolset.policy {
        Policy::Deny => {
            let fix = format!("{CARRY_ON} If the user wants to turn it on, request_toolset says how.");
            declined(error + " Its policy is deny: only a person can turn it on.", &fix)
        }
        _ => declined(error, &format!("If the task needs it, ask with request_toolset. Otherwise: {CARRY_ON}")),
    }
}

pub fn declined(error: String, fix: &str) -> Outcome {
    Outcome::error(Status::Declined, error, fix)
}
