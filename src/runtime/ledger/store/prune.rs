//! Deletes old rows, and leaves nothing of them in the file.

use super::audit::{Entry, Subject, format_time};
use super::database::{Commit, sql};
use super::{Actor, Error, Result, Store, doubts, now};

/// The writes that rules still count: those of these tools, from this time on.
pub struct Counted {
    pub tools: Vec<&'static str>,
    pub from: i64,
}

impl Store {
    /// Deletes rows older than `time`. Writes that are unknown or in doubt stay, because repeating them needs approval.
    /// So do the steps of a change set that never ended.
    pub async fn prune(&self, time: i64, counted: &Counted, actor: &Actor) -> Result<u64> {
        let database = self.database().await?;
        if database.row(sql(database.dialect().may_vacuum)).await?.take::<i64>()? == 0 {
            return Err(Error::new("only the owner of its tables can prune it, since they must be rewritten"));
        }
        // One text, since the two engines have no list type in common.
        let counted_tools = format!(" {} ", counted.tools.join(" "));
        let mut deleted = 0;
        loop {
            // Delete in batches, so that writes are not blocked for long.
            let batch = sql("DELETE FROM audit WHERE id IN
                 (SELECT id FROM audit WHERE time < $1 AND status <> 'unknown'
                    AND (event <> 'write' OR time < $3 OR replace($4, ' ' || tool || ' ', '') = $4)
                    AND set_id NOT IN (SELECT id FROM audit WHERE event = 'set' AND status = 'unknown')
                    AND id NOT IN (SELECT write_id FROM doubts WHERE stage = 'sent' AND ends > $2)
                  ORDER BY id LIMIT 5000)");
            let batch = batch.bind(time).bind(now()).bind(counted.from).bind(&counted_tools);
            match database.commit(Commit::Lengthy, vec![batch]).await?[0].changed {
                0 => break,
                count => deleted += count,
            }
        }
        let arguments = serde_json::json!({ "before": format_time(time), "deleted": deleted }).to_string();
        let subject = Subject { tool: String::new(), arguments, digest: String::new() };
        let statements = vec![
            sql("DELETE FROM doubts WHERE NOT EXISTS (SELECT 1 FROM audit WHERE id = write_id)"),
            doubts::purge(),
            sql("DELETE FROM requests WHERE expires <= $1 AND status NOT IN ('open', 'approved')")
                .bind(time.min(now())),
            sql("DELETE FROM notices WHERE id NOT IN
                 (SELECT 'request-' || id FROM requests UNION ALL SELECT 'write-' || write_id FROM doubts)"),
            Entry { event: "prune", status: "ok", actor, subject: &subject, approver: None, detail: "" }.insertion(),
        ];
        database.commit(Commit::Lengthy, statements).await?;
        database.script(database.dialect().vacuum.into()).await?;
        Ok(deleted)
    }
}
