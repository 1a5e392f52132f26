//! One connection, and the statements that are prepared on it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::pin::pin;

use futures::TryStreamExt;
use futures::future::{join_all, try_join_all};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::{DIALECT, pooler};
use crate::ledger::store::database::statement::Value;
use crate::ledger::store::database::{Answer, MAX_PREPARED, NEW_ID, Row, Statement};

/// Dropping it closes it.
pub struct Session {
    pub client: Client,
    driver: AbortOnDropHandle<()>,
    /// By their SQL. `None` behind a pooler, where the next transaction may run in another session.
    prepared: Option<HashMap<String, tokio_postgres::Statement>>,
}

pub struct Failure {
    pub error: Error,
    /// The place of the first statement that failed. `None` if none was sent.
    pub place: Option<usize>,
    /// It is certain that nothing was committed.
    pub is_rolled_back: bool,
}

impl Failure {
    fn at(place: Option<usize>, error: Error) -> Self {
        Self { error, place, is_rolled_back: false }
    }
}

impl Session {
    pub async fn open(config: &Config, tls: MakeRustlsConnect) -> Result<Self, Error> {
        let (client, driver) = config.connect(tls).await?;
        let driver = AbortOnDropHandle::new(tokio::spawn(async { drop(driver.await) }));
        let prepared = pooler::is_absent(&client).await?.then(HashMap::new);
        Ok(Self { client, driver, prepared })
    }

    /// Says goodbye, so that the server logs no broken connection.
    pub async fn close(self) {
        drop((self.client, self.prepared));
        let _ = self.driver.await;
    }

    /// Sends all the statements, and only then waits.
    pub async fn run(&mut self, statements: &[&Statement]) -> Result<Vec<Answer>, Failure> {
        let texts = Vec::from_iter(statements.iter().copied().map(text_of));
        if let Some(prepared) = &mut self.prepared {
            if prepared.len() >= MAX_PREPARED {
                prepared.clear();
            }
            let client = &self.client;
            let new: HashMap<_, _> =
                texts.iter().zip(statements).filter(|(text, _)| !prepared.contains_key(text.as_ref())).collect();
            let new = try_join_all(new.into_iter().map(|(text, statement)| async move {
                let types = Vec::from_iter(statement.values.iter().map(|value| typed(value).1));
                Ok::<_, Error>((text.to_string(), client.prepare_typed(text, &types).await?))
            }));
            let new = new.await.map_err(|error| Failure::at(None, error))?;
            prepared.extend(new);
        }
        // Each sends its statement when it is first polled, so they go out in order.
        let all = statements.iter().zip(&texts).map(|(statement, text)| self.run_one(text, &statement.values));
        let answers = join_all(all).await.into_iter().zip(0..);
        answers.map(|(answer, place)| answer.map_err(|error| Failure::at(Some(place), error))).collect()
    }

    async fn run_one(&self, text: &str, values: &[Value]) -> Result<Answer, Error> {
        let values = Vec::from_iter(values.iter().map(typed));
        let found = match &self.prepared {
            Some(prepared) => {
                self.client.query_raw(&prepared[text], Vec::from_iter(values.iter().map(|it| it.0))).await?
            }
            None => self.client.query_typed_raw(text, values).await?,
        };
        let (mut found, mut rows) = (pin!(found), Vec::new());
        while let Some(row) = found.try_next().await? {
            let values = row.columns().iter().enumerate().map(|(place, column)| {
                let value = match *column.type_() {
                    Type::INT8 => row.try_get::<_, Option<i64>>(place)?.map(Value::Integer),
                    Type::INT4 => row.try_get::<_, Option<i32>>(place)?.map(|number| Value::Integer(number.into())),
                    _ => row.try_get::<_, Option<String>>(place)?.map(Value::Text),
                };
                Ok(value.unwrap_or(Value::Null))
            });
            rows.push(Row(values.collect::<Result<Vec<_>, Error>>()?.into_iter()));
        }
        Ok(Answer { rows, changed: found.rows_affected().unwrap_or_default() })
    }
}

fn text_of(statement: &Statement) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(&*statement.text);
    if text.contains(NEW_ID) {
        text = text.replace(NEW_ID, DIALECT.new_id).into();
    }
    // The COMMIT is on its way already, so only an error can stop it.
    if statement.must_change {
        format!("WITH changed AS ({text} RETURNING 1) SELECT 1 / count(*) FROM changed").into()
    } else if statement.gives_id {
        text + " RETURNING id"
    } else {
        text
    }
}

fn typed(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Null => (&None::<&str>, Type::TEXT),
        Value::Integer(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
    }
}
