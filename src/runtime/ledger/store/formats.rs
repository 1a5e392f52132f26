//! Brings the store's tables up to date.

use super::database::{Database, sql};
use super::{Error, Result, now};

/// The first migration leads to format 1, the second to format 2, and so on. Never change one that has been released.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
];

/// A store that is up to date is only read, so a role that may not create tables can use it.
pub(super) async fn migrate(database: &Database) -> Result<()> {
    let mut failed = None;
    loop {
        let (table, applied) = applied(database).await?;
        let Some(pending) = MIGRATIONS.get(applied..) else {
            let known = MIGRATIONS.len();
            return Err(Error::new(format!(
                "it has format {applied}, and this release knows up to {known}; upgrade toolspec"
            )));
        };
        if pending.is_empty() {
            return Ok(());
        }
        // If the format has moved on, the failure only means that another process was quicker.
        if let Some((_, error)) = failed.take_if(|(format, _)| *format == applied) {
            return Err(Error::new(format!("its tables could not be made or upgraded: {error}")));
        }
        let dialect = database.dialect();
        let mut script =
            format!("{}; CREATE TABLE IF NOT EXISTS {table} (version BIGINT PRIMARY KEY);", dialect.begin_alone);
        for (migration, version) in pending.iter().zip(applied + 1..) {
            let statements = migration.replace("{serial}", dialect.serial).replace("{now}", &now().to_string());
            script += &format!("INSERT INTO {table} VALUES ({version});\n{statements}");
        }
        failed = database.script(script + "COMMIT").await.err().map(|error| (applied, error.into_cause()));
    }
}

/// The name of the table that lists the migrations, and how many it lists.
async fn applied(database: &Database) -> Result<(String, usize)> {
    let mut found = database.row(sql(database.dialect().find_formats)).await?;
    let (table, exists): (String, i64) = (found.take()?, found.take()?);
    if exists == 0 {
        return Ok((table, 0));
    }
    let count: i64 = database.row(sql(format!("SELECT count(*) FROM {table}"))).await?.take()?;
    Ok((table, count as usize))
}
