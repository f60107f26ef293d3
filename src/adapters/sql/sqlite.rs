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

use super::{
    Database,
    fence::Fence,
    file_lock::{LOCK_PATIENCE, Turnstile, at, lock, open_private},
    lease::LeaseKeeper,
    migrate,
    session::{Backend, Pool},
};
use crate::ports::Unavailable;

const STATE_PATIENCE: Duration = Duration::from_secs(10);
const INDEX_PATIENCE: Duration = Duration::from_secs(60);
/// Each connection is a thread, which is put to sleep whenever this many rows wait to be taken.
const ROW_BUFFER: usize = 1024;
const MIGRATION_PATIENCE: Duration = Duration::from_secs(600);

impl Database {
    pub async fn sqlite(file: &Path) -> Result<Self, Unavailable> {
        let (index_file, locks) = (beside(file, "index"), beside(file, "locks"));
        std::fs::create_dir_all(&locks).map_err(|error| at(&locks, error))?;
        let migrating = open_private(&locks.join("migration"))?;
        if !lock(&migrating, MIGRATION_PATIENCE).await? {
            return Err(Unavailable::new("another process is still migrating the database"));
        }

        // With less than FULL, a power cut can bring back an approval that was spent.
        let state = options(file)?
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .busy_timeout(LOCK_PATIENCE);
        let index = options(&index_file)?
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(INDEX_PATIENCE / 2);
        apply(migrate::state(), &state).await?;
        apply(migrate::index(sqlx::migrate!("migrations/index/sqlite")), &index).await?;

        let turnstile = Arc::new(Turnstile::open(&locks.join("turnstile"))?);
        let fence = Arc::<Fence>::default();
        let on = |pool, turnstile, patience| Pool {
            backend: Backend::Sqlite(pool, turnstile),
            patience,
            fence: fence.clone(),
        };
        Ok(Self {
            reads: on(pool(&state, 4, STATE_PATIENCE), None, STATE_PATIENCE),
            writes: on(pool(&state, 1, STATE_PATIENCE), Some(turnstile), STATE_PATIENCE),
            index: on(pool(&index, 3, INDEX_PATIENCE), None, INDEX_PATIENCE),
            index_writes: on(pool(&index, 1, INDEX_PATIENCE), None, INDEX_PATIENCE),
            leases: LeaseKeeper::Files(locks),
        })
    }
}

fn options(file: &Path) -> Result<SqliteConnectOptions, Unavailable> {
    // SQLite would create the file readable by all. It must not be opened here if it exists:
    // closing any descriptor of a file drops the POSIX locks that the process has on it.
    if !file.exists() {
        open_private(file)?;
    }
    let options = SqliteConnectOptions::new().filename(file).journal_mode(SqliteJournalMode::Wal);
    Ok(options.row_buffer_size(ROW_BUFFER).disable_statement_logging())
}

async fn apply(migrator: Migrator, options: &SqliteConnectOptions) -> Result<(), Unavailable> {
    let failed = |error| at(options.get_filename(), error);
    let mut connection = options.connect().await.map_err(failed)?;
    migrator.run(&mut connection).await.map_err(migrate::explain)?;
    connection.close().await.map_err(failed)
}

fn pool(options: &SqliteConnectOptions, size: u32, patience: Duration) -> SqlitePool {
    SqlitePoolOptions::new()
        .max_connections(size)
        .acquire_timeout(patience)
        .test_before_acquire(false)
        .connect_lazy_with(options.clone())
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    file.with_added_extension(suffix)
}
