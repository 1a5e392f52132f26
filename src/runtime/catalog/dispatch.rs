//! Leads a call through the gate, and on to its tool.

use serde_json::Value;
use toolspec_model::Effect;

use super::{Catalog, Target, change_sets, mount, on_demand};
use crate::call::{Call, Stop, write};
use crate::contract::arguments::undecoded;
use crate::value::outcome::Outcome;
use crate::value::text;

impl Catalog {
    /// Runs any call except a plain read in a toolset that is on. `None` if there is no such tool.
    pub(crate) async fn dispatch(&self, call: &Call, name: &str, arguments: Value) -> Option<Stop> {
        match self.toolset_of(name) {
            Some(_) => self.run(call, name, arguments).await,
            None if change_sets::has(name, &call.pipeline) => {
                Some(Box::pin(change_sets::run(self, call, name, &arguments)).await)
            }
            None => Some(Box::pin(on_demand::run(self, call, name, &arguments)).await),
        }
    }

    /// Runs a tool of a toolset, whether it was called by name or through `use_tool`.
    pub(super) async fn run(&self, call: &Call, name: &str, arguments: Value) -> Option<Stop> {
        let target = match self.reach(call, name).await? {
            Ok(target) => target,
            Err(refusal) => return Some(self.refuse(call, name, &arguments, refusal).await),
        };
        if !target.is_read()
            && let Err(throttled) = call.admit().await
        {
            return Some(throttled.into());
        }
        Some(match target {
            Target::Spec(tool) if tool.effect == Effect::Read => {
                call.pipeline.read(&call.caller, tool, arguments).await.into()
            }
            Target::Spec(tool) => write::run(call, tool, &arguments).await,
            Target::Mounted(mounted, tool) => Box::pin(mount::run(call, mounted, &tool, arguments)).await,
        })
    }

    /// Refuses a call, and logs it if it may have been a write. For a mounted server, any argument could be secret.
    async fn refuse(&self, call: &Call, name: &str, arguments: &Value, refusal: Outcome) -> Stop {
        let tool = self.tool(name);
        if tool.is_some_and(|tool| tool.effect == Effect::Read) || call.admit().await.is_err() {
            return refusal.into();
        }
        let arguments = match tool {
            Some(tool) => undecoded::loggable(tool, arguments, &undecoded::masker(tool, arguments)),
            None => serde_json::json!({}),
        };
        write::refuse(call, &text::one_line(name), &arguments, refusal, &call.masker()).await
    }
}
