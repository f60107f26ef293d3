//! Opening SQLite: the state in one file, and the note index, which can be rebuilt, in another.

use std::{
    fs::{File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use sqlx::{
    ConnectOptions, Connection, SqlitePool,
    migrate::Migrator,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use tokio::time::Instant;

use super::{
    Database,
    lease::LeaseKeeper,
    migrate,
    session::{Backend, Pool},
};
use crate::ports::Unavailable;

const LOCK_PATIENCE: Duration = Duration::from_secs(3);
const UNHINDERED: Duration = Duration::from_millis(5);
const STATE_PATIENCE: Duration = Duration::from_secs(10);
const INDEX_PATIENCE: Duration = Duration::from_secs(60);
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

        let turnstile = Arc::new(Turnstile(open_private(&locks.join("turnstile"))?));
        let on = |pool, turnstile, patience| Pool {
            backend: Backend::Sqlite(pool, turnstile),
            patience,
        };
        Ok(Self {
            reads: on(pool(&state, 4, STATE_PATIENCE), None, STATE_PATIENCE),
            writes: on(pool(&state, 1, STATE_PATIENCE), Some(turnstile), STATE_PATIENCE),
            index: on(pool(&index, 3, INDEX_PATIENCE), None, INDEX_PATIENCE),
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
    Ok(options.disable_statement_logging())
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

fn at(path: &Path, error: impl std::fmt::Display) -> Unavailable {
    Unavailable(format!("{}: {error}", path.display()))
}

pub fn open_private(path: &Path) -> Result<File, Unavailable> {
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .map_err(|error| at(path, error))
}

/// Takes the file's lock, which the system frees when its holder dies. False if it stayed taken.
pub async fn lock(file: &File, patience: Duration) -> Result<bool, Unavailable> {
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(Unavailable::new(error)),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(2)).await,
        }
    }
}

/// SQLite's write lock has no queue, so a busy server could starve a command for ever. A process
/// that waits for that lock stands in the turnstile, and every other writer must pass through it.
pub struct Turnstile(File);

pub struct Turn<'a>(&'a File);

impl Turnstile {
    pub async fn enter(&self) -> Result<Turn<'_>, Unavailable> {
        if lock(&self.0, LOCK_PATIENCE).await? {
            return Ok(Turn(&self.0));
        }
        Err(Unavailable::new("the database is locked by another process"))
    }

    /// Stands in the turnstile once `write` has taken long enough to be waiting for the lock.
    pub async fn waiting_for<T>(&self, write: impl Future<Output = T>) -> T {
        let standing = async {
            tokio::time::sleep(UNHINDERED).await;
            let _turn = self.enter().await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            written = write => written,
            never = standing => never,
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
