//! What the audit log knows of a change set, so that a later process can undo it.

use super::audit::{COLUMNS, Record};
use super::database::sql;
use super::writes::MAY_BE_MADE;
use super::{Result, Store};

impl Store {
    /// A write or a change set, with the digest of its call.
    pub async fn write_or_set(&self, id: i64) -> Result<Option<(Record, String)>> {
        let query = sql(format!("SELECT {COLUMNS}, digest FROM audit WHERE id = $1 AND event IN ('write', 'set')"));
        Ok(self.run(query.bind(id)).await?.all(|row| Ok((Record::of(row)?, row.take()?)))?.pop())
    }

    /// The writes of a set's steps in their order, without those that rolled them back.
    pub async fn steps_of(&self, set: i64) -> Result<Vec<Record>> {
        let query = sql(format!("SELECT {COLUMNS} FROM audit WHERE set_id = $1 AND set_id <> 0 ORDER BY id"));
        let mut records = self.run(query.bind(set)).await?.all(Record::of)?;
        records.retain(|record| record.event == "write" && record.ties.undoes < set);
        Ok(records)
    }

    /// The last undo of this write, unless that has been undone in its turn.
    pub async fn undo_of(&self, write: i64) -> Result<Option<Record>> {
        // The `||` keeps SQLite from choosing the index of events, which holds every write.
        let text = format!(
            "SELECT {COLUMNS} FROM audit WHERE undoes = $1 AND undoes <> 0 AND event || '' = 'write'
               AND {MAY_BE_MADE} ORDER BY id DESC LIMIT 1"
        );
        let mut chain: Vec<Record> = Vec::new();
        loop {
            let query = sql(text.clone()).bind(chain.last().map_or(write, |undo| undo.id));
            match self.run(query).await?.all(Record::of)?.pop() {
                Some(undo) => chain.push(undo),
                None if chain.len().is_multiple_of(2) => return Ok(None),
                None => return Ok(chain.pop()),
            }
        }
    }
}
