//! `call`: one call from the command line.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tracing::Instrument;

use super::say;
use crate::call::Origin;
use crate::call::approval::Channel;
use crate::serve::mcp::parse::too_many_values;
use crate::serve::mcp::unknown_tool;
use crate::serve::options::Options;
use crate::serve::server::{Finished, Response, Server};
use crate::serve::terminal::Terminal;
use crate::serve::traces;
use crate::value::json;
use crate::value::outcome::Status;

pub async fn run(server: &Arc<Server>, tool: &str, arguments: Option<String>, options: &Options) -> Result<bool> {
    let limit = options.limits.max_request_bytes;
    let mut bytes = arguments.unwrap_or("{}".into()).into_bytes();
    if bytes == b"-" {
        bytes.clear();
        std::io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() <= limit, "the arguments are over the limit of {limit} bytes (--max-request-bytes)");
    if let Some(error) = too_many_values(&bytes, limit) {
        bail!(error);
    }
    let arguments = json::parse_file("input".as_ref(), &bytes).context("the arguments are not JSON")?;
    if server.catalog.tool(tool).is_none_or(|tool| tool.write.is_some()) {
        crate::serve::stop_on_signal(server)?;
    }
    let finished = once(server, tool, arguments, "call", &at_the_terminal).await?;
    let (is_error, is_declined) = (finished.status.is_error(), finished.status == Status::Declined);
    say(finished.with_attachments())?;
    // The result speaks to a model, which cannot pass a flag.
    if let Some(toolset) = server.catalog.toolset_of(tool).filter(|toolset| is_declined && !toolset.on) {
        eprintln!("To turn its toolset on, add --toolsets {}", toolset.name);
    }
    Ok(!is_error)
}

pub fn at_the_terminal() -> Channel {
    Terminal::attached().map_or(Channel::Store, |terminal| Channel::Direct(Box::new(terminal)))
}

pub async fn once(
    server: &Arc<Server>,
    tool: &str,
    arguments: Value,
    command: &str,
    channel: &(dyn Fn() -> Channel + Sync),
) -> Result<Finished> {
    let client = format!("{} {command}", server.pipeline.config.program);
    let origin = || Origin { patience: None, ..Origin::new(client.clone(), channel(), Default::default()) };
    let span = traces::of_call(server, tool, None, None);
    match server.call(&server.pipeline.local_caller(), tool, arguments, &origin).instrument(span).await {
        Response::Finished(finished) => Ok(finished),
        Response::UnknownTool { nearest } => bail!(unknown_tool(tool, nearest)),
        Response::Ask { .. } => unreachable!("only an MCP client is handed a question"),
    }
}
