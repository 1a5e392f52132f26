//! What approvers have yet to be told. It is found from the requests and the doubts themselves, so a call does no work
//! for it, and any process can send the notices of one that has died.

use super::audit::{COLUMNS, Record};
use super::database::{Row, sql};
use super::doubts::NEVER;
use super::requests::{self, Request};
use super::{Result, Store, now};

/// The most questions, and likewise the most writes, that one look finds.
const BATCH: usize = 50;
/// Nobody is told of an older write in doubt.
const NEWS_FOR_MS: i64 = 24 * 3600 * 1000;

pub enum News {
    Question(Box<Request>),
    WriteInDoubt(Box<Record>),
}

/// The right to send one notice, for a limited time.
pub struct Claim<'a> {
    id: String,
    destination: &'a str,
    /// This try included.
    pub tries: i64,
}

impl News {
    /// The same in every try, so that a receiver can drop a repeat.
    pub fn id(&self) -> String {
        match self {
            Self::Question(request) => format!("request-{}", request.id),
            Self::WriteInDoubt(write) => format!("write-{}", write.id),
        }
    }
}

/// The condition that the notice with this id is neither sent, nor being sent, nor waiting for its next try.
fn is_due(id: &str) -> String {
    format!("NOT EXISTS (SELECT 1 FROM notices WHERE notices.id = {id} AND destination = $2 AND due > $1)")
}

impl Store {
    /// The writes in doubt, and then the questions that wait for `approve` or the console. An empty `backend` means any.
    pub async fn news(&self, destination: &str, backend: &str) -> Result<Vec<News>> {
        // A write is in doubt while it is being sent too. Then its target is leased.
        let writes = sql(format!(
            "SELECT {COLUMNS} FROM audit WHERE id IN (
                 SELECT write_id FROM doubts WHERE kept_until > $1 AND ends > $1 AND stage = 'sent'
                   AND target NOT IN (SELECT target FROM leases WHERE expires > $1))
               AND event || '' = 'write' AND status || '' IN ('unknown', 'unverified', 'mismatch') AND time > $4
               AND $3 IN ('', backend) AND {}
             ORDER BY id + 0 LIMIT {BATCH}",
            is_due("'write-' || audit.id")
        ));
        let writes = writes.bind(now()).bind(destination).bind(backend).bind(now() - NEWS_FOR_MS);
        let writes = self.run(writes).await?.all(Record::of)?;
        // An agent that asks in a loop must not keep another caller's one question waiting.
        let questions = requests::select(&format!(
            "status = 'open' AND expires > $1 AND in_client = 0 AND $3 IN ('', backend) AND {}
             ORDER BY count(*) OVER (PARTITION BY caller), created LIMIT {BATCH}",
            is_due("'request-' || requests.id")
        ));
        let questions = questions.bind(now()).bind(destination).bind(backend);
        let questions = self.run(questions).await?.all(Request::of)?;
        let writes = writes.into_iter().map(|write| News::WriteInDoubt(write.into()));
        Ok(writes.chain(questions.into_iter().map(|request| News::Question(request.into()))).collect())
    }

    /// `None` if another process has the notice. If this one dies, it is free again at `until`.
    pub async fn claim_notice<'a>(&self, id: &str, destination: &'a str, until: i64) -> Result<Option<Claim<'a>>> {
        let query = sql("INSERT INTO notices (id, destination, tries, due) VALUES ($1, $2, 1, $3)
             ON CONFLICT (id, destination) DO UPDATE SET tries = notices.tries + 1, due = $3 WHERE notices.due <= $4
             RETURNING tries");
        let query = query.bind(id).bind(destination).bind(until).bind(now());
        let tries = self.run(query).await?.all(Row::take)?.pop();
        Ok(tries.map(|tries| Claim { id: id.into(), destination, tries }))
    }

    /// `again_at` is `None` once the notice has arrived.
    pub async fn end_claim(&self, claim: Claim<'_>, again_at: Option<i64>) -> Result<()> {
        let query = sql("UPDATE notices SET due = $1 WHERE id = $2 AND destination = $3");
        let query = query.bind(again_at.unwrap_or(NEVER)).bind(claim.id).bind(claim.destination);
        self.run(query).await.map(drop)
    }

    pub async fn announce_console(&self, url: &str) -> Result<()> {
        // A console that someone starts on their own machine does not displace the team's.
        let query = sql(
            "INSERT INTO console (id, url) VALUES (1, $1)
             ON CONFLICT (id) DO UPDATE SET url = $1 WHERE excluded.url LIKE 'https:%' OR console.url NOT LIKE 'https:%'",
        );
        self.run(query.bind(url)).await.map(drop)
    }

    pub async fn console_url(&self) -> Result<Option<String>> {
        Ok(self.run(sql("SELECT url FROM console")).await?.all(Row::take)?.pop())
    }
}
