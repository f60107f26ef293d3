//! A pool of connections to either database. sqlx's own pool pings a connection after each use,
//! which doubles the round trips.

use std::{sync::Arc, time::Duration};

use deadpool::managed::{Metrics, Pool, PoolError, QueueMode, WeakPool};
use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::connector::{SqlConnection, SqlConnector};
use super::error::SqlError;
use super::file_lock::SqliteWriterLock;
use super::query::{Query, from_record};
use super::session::{Columns, SqlSession};
use super::write_fence::WriteFence;
use crate::ports::{Result, Unavailable};

const MAX_IDLE: Duration = Duration::from_secs(60);
const MAX_AGE: Duration = Duration::from_secs(1800);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct SqlPool {
    connections: Pool<SqlConnector>,
    /// How long a connection may take to come free or to open.
    connect_time_limit: Duration,
    /// How long one statement may take.
    pub time_limit: Duration,
    pub fence: Arc<WriteFence>,
    /// On the pool that the journal writes to SQLite through.
    pub writer_lock: Option<Arc<SqliteWriterLock>>,
    is_inline: bool,
}

impl SqlPool {
    pub fn new(
        connector: SqlConnector,
        size: usize,
        (connect_time_limit, time_limit): (Duration, Duration),
        fence: &Arc<WriteFence>,
    ) -> Result<Self> {
        let connections = Pool::builder(connector).max_size(size).queue_mode(QueueMode::Lifo);
        let connections = connections.build().map_err(Unavailable::new)?;
        tokio::spawn(close_unused(connections.weak()));
        let (fence, writer_lock) = (fence.clone(), None);
        Ok(Self {
            connections,
            connect_time_limit,
            time_limit,
            fence,
            writer_lock,
            is_inline: false,
        })
    }

    /// The same pool, with SQLite's statements run on the caller's thread. That is for a thread of
    /// its own, and for look-ups by key, which take less time than a trip to another thread.
    pub fn inline(&self) -> Self {
        Self { is_inline: true, ..self.clone() }
    }

    pub async fn session(&self) -> Result<SqlSession, SqlError> {
        self.fence.check()?;
        match timeout(self.connect_time_limit, self.connections.get()).await {
            Ok(Ok(connection)) => Ok(SqlSession::new(
                connection,
                self.time_limit,
                self.writer_lock.clone(),
                self.is_inline,
            )),
            Ok(Err(PoolError::Backend(cause))) => Err(cause),
            _ => Err(Unavailable::new("the database cannot be reached").into()),
        }
    }

    pub async fn execute(&self, query: Query) -> Result<u64, SqlError> {
        self.session().await?.execute(query).await
    }

    pub async fn all<T: Columns>(&self, query: Query) -> Result<Vec<T>, SqlError> {
        self.session().await?.all(query).await
    }

    pub async fn first<T: Columns>(&self, query: Query) -> Result<Option<T>, SqlError> {
        self.session().await?.first(query).await
    }

    /// The rows' one column, which is a `record`.
    pub async fn records<T: DeserializeOwned>(&self, query: Query) -> Result<Vec<T>> {
        self.all::<(String,)>(query).await?.iter().map(|(record,)| from_record(record)).collect()
    }

    pub async fn record<T: DeserializeOwned>(&self, query: Query) -> Result<Option<T>> {
        Ok(self.records(query).await?.into_iter().next())
    }

    pub async fn count(&self, query: Query) -> Result<u32> {
        let counted: Option<(i64,)> = self.first(query).await?;
        Ok(counted.map_or(0, |(count,)| u32::try_from(count).unwrap_or(u32::MAX)))
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.connections.manager(), SqlConnector::Postgres(..))
    }

    pub async fn close(&self) {
        close_idle(&self.connections, |_| true).await;
        self.connections.close();
    }
}

async fn close_unused(pool: WeakPool<SqlConnector>) {
    loop {
        tokio::time::sleep(MAX_IDLE / 2).await;
        let Some(pool) = pool.upgrade() else { return };
        close_idle(&pool, |it| it.last_used() > MAX_IDLE || it.age() > MAX_AGE).await;
    }
}

async fn close_idle(pool: &Pool<SqlConnector>, is_due: impl Fn(Metrics) -> bool) {
    let due = pool.retain(|_, metrics| !is_due(metrics)).removed;
    timeout(CLOSE_TIMEOUT, join_all(due.into_iter().map(SqlConnection::close))).await.ok();
}
