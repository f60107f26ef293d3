use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::{Duration, Instant},
};

use super::database::Database;
use super::engine::{Query, SqlPool};
use crate::domain::primitives::Time;
use crate::ports::Result;
use crate::ports::external::Clock;

const RESYNC_EVERY: Duration = Duration::from_secs(30);

/// The database's time, without a query for each reading. SQLite's time is this machine's.
pub struct DatabaseClock(Option<PostgresClock>);

struct PostgresClock {
    pool: SqlPool,
    started: Instant,
    /// What the database's clock said at `started`.
    started_millis: AtomicI64,
}

impl DatabaseClock {
    pub async fn new(database: &Database) -> Result<Self> {
        if !database.reads.is_postgres() {
            return Ok(Self(None));
        }
        let (pool, started) = (database.reads.clone(), Instant::now());
        let remote = PostgresClock { pool, started, started_millis: AtomicI64::new(0) };
        remote.resync().await?;
        Ok(Self(Some(remote)))
    }

    /// Corrects drift for as long as it is polled. Through an outage the last reading serves.
    pub async fn run_sync_loop(&self) {
        while let Some(remote) = &self.0 {
            tokio::time::sleep(RESYNC_EVERY).await;
            let _ = remote.resync().await;
        }
    }
}

impl PostgresClock {
    async fn resync(&self) -> Result<()> {
        let query = Query::new("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
        if let Some((millis,)) = self.pool.first::<(i64,)>(query).await? {
            let elapsed = i64::try_from(self.started.elapsed().as_millis()).unwrap_or(0);
            self.started_millis.store(millis - elapsed, Ordering::Relaxed);
        }
        Ok(())
    }
}

impl Clock for DatabaseClock {
    fn now(&self) -> Time {
        match &self.0 {
            Some(remote) => Time::from_millis(remote.started_millis.load(Ordering::Relaxed))
                .plus(remote.started.elapsed()),
            None => Time::from_millis(jiff::Timestamp::now().as_millisecond()),
        }
    }
}
