//! What was erased lives on in SQLite's log until that is emptied, which a backup or any other long
//! read prevents. No commit waits for that: the log is then emptied as soon as it can be.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::adapters::sql::engine::{LOCK_TIMEOUT, Query, SqlError, SqlPool, SqlSession};

/// Long enough for an ordinary read to end.
const TIMEOUT: Duration = Duration::from_millis(20);
const RETRY_EVERY: Duration = Duration::from_secs(1);

pub struct WalEraser {
    pool: SqlPool,
    /// It changes only while the pool's one connection is held, so no erasure is missed.
    is_retrying: AtomicBool,
}

impl WalEraser {
    pub fn new(pool: SqlPool) -> Arc<Self> {
        Arc::new(Self { pool, is_retrying: AtomicBool::new(false) })
    }

    pub async fn erase(self: &Arc<Self>, session: &mut SqlSession) {
        if self.pool.is_postgres() || self.is_retrying.load(Relaxed) {
            return;
        }
        if !empty_log(session).await.unwrap_or(false) {
            self.is_retrying.store(true, Relaxed);
            tokio::spawn(self.clone().retry());
        }
    }

    async fn retry(self: Arc<Self>) {
        loop {
            tokio::time::sleep(RETRY_EVERY).await;
            if let Ok(mut session) = self.pool.session().await
                && empty_log(&mut session).await.unwrap_or(false)
            {
                return self.is_retrying.store(false, Relaxed);
            }
        }
    }
}

async fn empty_log(session: &mut SqlSession) -> Result<bool, SqlError> {
    let wait =
        |time: Duration| Query::assembled(format!("PRAGMA busy_timeout = {}", time.as_millis()));
    session.execute(wait(TIMEOUT)).await?;
    let result =
        session.first::<(i64, i64, i64)>(Query::new("PRAGMA wal_checkpoint(TRUNCATE)")).await;
    session.execute(wait(LOCK_TIMEOUT)).await?;
    Ok(matches!(result?, Some((0, ..))))
}
