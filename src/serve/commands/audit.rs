//! `audit`: prints the log, oldest first, or prunes it.

use std::io::{BufWriter, Write};

use anyhow::Result;
use clap::Args;

use super::say;
use crate::runtime::json;
use crate::runtime::server::Server;
use crate::runtime::store::audit::{EVENTS, Filter, Record, Start, format_time};
use crate::runtime::text::{excerpt, printable};

const PAGE: i64 = 500;

#[derive(Args)]
pub struct Options {
    /// One JSON object a line, with every detail
    #[arg(long)]
    json: bool,
    #[arg(long, value_parser = EVENTS)]
    event: Option<String>,
    #[arg(long)]
    tool: Option<String>,
    #[arg(long)]
    status: Option<String>,
    #[arg(long)]
    caller: Option<String>,
    /// Only the newest N rows
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..=100_000))]
    last: Option<i64>,
    /// Delete the rows from before this day (UTC), but for writes whose outcome is unknown
    #[arg(long, value_name = "YYYY-MM-DD", conflicts_with_all = ["json", "event", "tool", "status", "caller", "last"])]
    prune_before: Option<jiff::civil::Date>,
}

pub async fn run(server: &Server, options: Options) -> Result<bool> {
    let (store, Options { json, event, tool, status, caller, last, prune_before }) = (&server.store, options);
    if let Some(day) = prune_before {
        let time = day.to_zoned_datetime(jiff::tz::TimeZone::UTC)?.timestamp().as_millisecond();
        let deleted = store.prune(time, &server.actor(&server.local_caller(), "toolspec-server audit")).await?;
        say(format!("Deleted {deleted} rows."))?;
        return Ok(true);
    }
    let filter = Filter { event, tool, status, caller };
    let (mut after, mut out) = (0, BufWriter::with_capacity(64 * 1024, std::io::stdout()));
    if let Some(count) = last {
        after =
            store.audit(&filter, Start::NewestBefore(i64::MAX), count).await?.last().map_or(0, |oldest| oldest.id - 1);
    }
    // A page at a time, so that memory stays flat and a slow reader holds no lock.
    loop {
        let records = store.audit(&filter, Start::OldestAfter(after), PAGE).await?;
        let Some(newest) = records.last() else { break };
        after = newest.id;
        for record in &records {
            writeln!(out, "{}", printable(&if json { json::to_text(record) } else { line(record) }))?;
        }
    }
    out.flush()?;
    Ok(true)
}

fn line(record: &Record) -> String {
    let Record { event, status, tool, caller, .. } = record;
    let part = |key| json::text_at(&record.approval, &[key]).and_then(json::scalar);
    let approval =
        part("by").zip(part("via")).map(|(by, via)| format!("  decided by {by} via {via}")).unwrap_or_default();
    format!(
        "{}  {event:8}  {status:10}  {tool} {}  for {caller}{approval}",
        format_time(record.time),
        excerpt(&record.arguments, 200)
    )
}
