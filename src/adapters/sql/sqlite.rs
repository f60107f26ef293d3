//! Opening SQLite: the state in one file, and the note index, which can be rebuilt, in another.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use sqlx::{
    ConnectOptions, Connection,
    migrate::Migrator,
    sqlite::{SqliteConnectOptions, SqliteJournalMode},
};

use super::database::Database;
use super::engine::{
    LOCK_TIMEOUT, SqlConnector, SqlLeases, SqlPool, SqliteOptions, SqliteWriterLock, WriteFence,
    at, lock, migrate, open_private,
};
use crate::ports::{Result, Unavailable};

const STATE_TIMEOUT: Duration = Duration::from_secs(10);
const INDEX_TIMEOUT: Duration = Duration::from_secs(60);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);

impl Database {
    pub async fn sqlite(file: &Path) -> Result<Self> {
        let (index_file, locks) = (beside(file, "index"), beside(file, "locks"));
        std::fs::create_dir_all(&locks).map_err(|error| at(&locks, error))?;
        let migrating = open_private(&locks.join("migration"))?;
        if !lock(&migrating, MIGRATION_TIMEOUT).await? {
            return Err(Unavailable::new("another process is still migrating the database"));
        }

        let state = SqliteOptions {
            file: file.to_owned(),
            // With less than FULL, a power cut can bring back an approval that was spent.
            pragmas: "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON",
            busy_timeout: LOCK_TIMEOUT,
        };
        let index = SqliteOptions {
            file: index_file,
            pragmas: "PRAGMA synchronous = NORMAL",
            busy_timeout: INDEX_TIMEOUT / 2,
        };
        apply(migrate::sqlite_state(), &state).await?;
        apply(migrate::sqlite_index(), &index).await?;

        let fence = Arc::<WriteFence>::default();
        let pool = |options: &SqliteOptions, size, time_limit| {
            SqlPool::new(
                SqlConnector::Sqlite(options.clone()),
                size,
                (time_limit, time_limit),
                &fence,
            )
        };
        let mut writes = pool(&state, 1, STATE_TIMEOUT)?;
        writes.writer_lock = Some(Arc::new(SqliteWriterLock::open(&locks.join("turnstile"))?));
        Ok(Self {
            reads: pool(&state, 4, STATE_TIMEOUT)?,
            writes,
            index: pool(&index, 3, INDEX_TIMEOUT)?,
            index_writes: pool(&index, 1, INDEX_TIMEOUT)?,
            leases: SqlLeases::Files(locks),
        })
    }
}

/// Migrations go through sqlx, as on Postgres. The file stays in the WAL mode that is set here.
async fn apply(migrator: Migrator, options: &SqliteOptions) -> Result<()> {
    let SqliteOptions { file, pragmas, busy_timeout } = options;
    // SQLite would create the file readable by all. It must not be opened here if it exists:
    // closing any descriptor of a file drops the POSIX locks that the process has on it.
    if !file.exists() {
        open_private(file)?;
    }
    let options = SqliteConnectOptions::new().filename(file).journal_mode(SqliteJournalMode::Wal);
    let options = options.busy_timeout(*busy_timeout).disable_statement_logging();
    let failed = |error| at(file, error);
    let mut connection = options.connect().await.map_err(failed)?;
    sqlx::raw_sql(*pragmas).execute(&mut connection).await.map_err(failed)?;
    migrator.run(&mut connection).await.map_err(migrate::explain)?;
    connection.close().await.map_err(failed)
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    file.with_added_extension(suffix)
}
