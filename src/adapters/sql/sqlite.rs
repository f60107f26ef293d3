//! Opening SQLite: the state in one file, and the note index, which can be rebuilt, in another.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use sqlx::{
    ConnectOptions, Connection, SqlitePool,
    migrate::Migrator,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::database::Database;
use super::engine::{
    LOCK_TIMEOUT, SqlBackend, SqlLeases, SqlPool, SqliteWriterLock, WriteFence, at, lock, migrate,
    open_private,
};
use crate::ports::{Result, Unavailable};

const STATE_TIMEOUT: Duration = Duration::from_secs(10);
const INDEX_TIMEOUT: Duration = Duration::from_secs(60);
/// Each connection is a thread, which is put to sleep whenever this many rows wait to be taken.
const ROW_BUFFER: usize = 1024;
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);

impl Database {
    pub async fn sqlite(file: &Path) -> Result<Self> {
        let (index_file, locks) = (beside(file, "index"), beside(file, "locks"));
        std::fs::create_dir_all(&locks).map_err(|error| at(&locks, error))?;
        let migrating = open_private(&locks.join("migration"))?;
        if !lock(&migrating, MIGRATION_TIMEOUT).await? {
            return Err(Unavailable::new("another process is still migrating the database"));
        }

        // With less than FULL, a power cut can bring back an approval that was spent.
        let state = options(file)?
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .busy_timeout(LOCK_TIMEOUT);
        let index = options(&index_file)?
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(INDEX_TIMEOUT / 2);
        apply(migrate::sqlite_state(), &state).await?;
        apply(migrate::sqlite_index(), &index).await?;

        let write_queue = Arc::new(SqliteWriterLock::open(&locks.join("turnstile"))?);
        let fence = Arc::<WriteFence>::default();
        let on = |pool, write_queue, time_limit| SqlPool {
            backend: SqlBackend::Sqlite(pool, write_queue),
            time_limit,
            fence: fence.clone(),
        };
        Ok(Self {
            reads: on(pool(&state, 4, STATE_TIMEOUT), None, STATE_TIMEOUT),
            writes: on(pool(&state, 1, STATE_TIMEOUT), Some(write_queue), STATE_TIMEOUT),
            index: on(pool(&index, 3, INDEX_TIMEOUT), None, INDEX_TIMEOUT),
            index_writes: on(pool(&index, 1, INDEX_TIMEOUT), None, INDEX_TIMEOUT),
            leases: SqlLeases::Files(locks),
        })
    }
}

fn options(file: &Path) -> Result<SqliteConnectOptions> {
    // SQLite would create the file readable by all. It must not be opened here if it exists:
    // closing any descriptor of a file drops the POSIX locks that the process has on it.
    if !file.exists() {
        open_private(file)?;
    }
    let options = SqliteConnectOptions::new().filename(file).journal_mode(SqliteJournalMode::Wal);
    Ok(options.row_buffer_size(ROW_BUFFER).disable_statement_logging())
}

async fn apply(migrator: Migrator, options: &SqliteConnectOptions) -> Result<()> {
    let failed = |error| at(options.get_filename(), error);
    let mut connection = options.connect().await.map_err(failed)?;
    migrator.run(&mut connection).await.map_err(migrate::explain)?;
    connection.close().await.map_err(failed)
}

fn pool(options: &SqliteConnectOptions, size: u32, time_limit: Duration) -> SqlitePool {
    SqlitePoolOptions::new()
        .max_connections(size)
        .acquire_timeout(time_limit)
        .test_before_acquire(false)
        .connect_lazy_with(options.clone())
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    file.with_added_extension(suffix)
}
