//! Opens the store and brings its tables up to date. All that differs between the two engines is here.

use std::fmt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyPool, AssertSqlSafe, ConnectOptions, Executor};

use super::{Error, Pools, Result};
use crate::runtime::text::url_encoded;

/// The position of each is the format version that it leads to. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(url::Url),
}

struct Dialect {
    /// Starts a transaction that no other migration runs beside.
    begin_alone: &'static str,
    serial: &'static str,
}

const SQLITE: Dialect = Dialect { begin_alone: "BEGIN IMMEDIATE", serial: "INTEGER PRIMARY KEY AUTOINCREMENT" };
const POSTGRES: Dialect = Dialect {
    begin_alone: "BEGIN; SELECT 1 FROM pg_advisory_xact_lock(hashtext('toolspec migrations'))",
    serial: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
};

impl Location {
    /// `--store`, or else a file for this server in the user's state folder.
    pub fn new(flag: Option<&str>, server: &str) -> anyhow::Result<Self> {
        let Some(text) = flag.filter(|text| !text.is_empty()) else {
            let folder = dirs::state_dir().or_else(dirs::data_local_dir).unwrap_or_default();
            return Ok(Self::Sqlite(folder.join("toolspec").join(format!("{}.db", url_encoded(server)))));
        };
        if !text.contains("://") {
            return Ok(Self::Sqlite(std::path::absolute(text)?));
        }
        let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
        url.map(Self::Postgres).ok_or_else(|| anyhow::anyhow!("--store takes a file's path or a postgres:// URL"))
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub(super) async fn open(&self) -> Result<Pools> {
        sqlx::any::install_default_drivers();
        match self {
            Self::Sqlite(path) => {
                create_private(path)?;
                let options = options(&format!("sqlite:{}", url_encoded(&path.to_string_lossy())))?;
                let pools = Pools { durable: sqlite_pool(&options, "FULL"), quick: sqlite_pool(&options, "NORMAL") };
                use_write_ahead_log(&pools.durable).await?;
                migrate(&pools.durable, &SQLITE).await?;
                Ok(pools)
            }
            Self::Postgres(url) => {
                let pool = AnyPoolOptions::new().max_connections(16).acquire_timeout(Duration::from_secs(3));
                let pool = pool.connect_lazy_with(options(url.as_str())?);
                migrate(&pool, &POSTGRES).await?;
                Ok(Pools { durable: pool.clone(), quick: pool })
            }
        }
    }
}

fn options(url: &str) -> Result<AnyConnectOptions> {
    Ok(url.parse::<AnyConnectOptions>()?.disable_statement_logging())
}

/// SQLite gives its side files the mode of the main one.
fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor of a database file drops the locks that this process holds on it.
    if !path.exists() {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        std::fs::File::options().append(true).create(true).mode(0o600).open(path)?;
    }
    Ok(())
}

/// One connection, since SQLite has one writer: waiting in the pool is fair, and waiting in SQLite is polling.
fn sqlite_pool(options: &AnyConnectOptions, synchronous: &'static str) -> AnyPool {
    AnyPoolOptions::new()
        .max_connections(1)
        .test_before_acquire(false)
        .after_connect(move |connection, _| {
            let pragmas = format!("PRAGMA synchronous = {synchronous}; PRAGMA secure_delete = FAST");
            Box::pin(async move {
                // The pool would take a failure here for a hiccup, and retry until its time-out. The first query
                // reports the same fault at once.
                let _ = connection.execute(AssertSqlSafe(pragmas)).await;
                Ok(())
            })
        })
        .connect_lazy_with(options.clone())
}

/// The switch does not wait for a lock as other statements do, so two processes that start together must take turns.
async fn use_write_ahead_log(pool: &AnyPool) -> Result<()> {
    let mut attempts_left = 200;
    loop {
        match pool.execute("PRAGMA journal_mode = WAL").await {
            Err(sqlx::Error::Database(error)) if error.message().contains("locked") && attempts_left > 0 => {
                attempts_left -= 1;
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            result => return Ok(result.map(drop)?),
        }
    }
}

async fn migrate(pool: &AnyPool, dialect: &Dialect) -> Result<()> {
    let mut transaction = pool.begin_with(dialect.begin_alone).await?;
    transaction.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)").await?;
    let applied: i64 = sqlx::query_scalar("SELECT count(*) FROM migrations").fetch_one(&mut *transaction).await?;
    let Some(pending) = MIGRATIONS.get(applied as usize..) else {
        let known = MIGRATIONS.len();
        return Err(Error(format!("it has format {applied}, and this release knows up to {known}; upgrade toolspec")));
    };
    for (migration, version) in pending.iter().zip(applied + 1..) {
        transaction.execute(AssertSqlSafe(migration.replace("{serial}", dialect.serial))).await?;
        sqlx::query("INSERT INTO migrations VALUES ($1)").bind(version).execute(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}

impl fmt::Display for Location {
    /// Without the password, wherever the URL has it.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(out),
            Self::Postgres(url) => {
                write!(out, "postgres://{}", &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
        }
    }
}
