//! A connection to either database, with every wait bounded.

use std::{sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
use sqlx::{
    AssertSqlSafe, FromRow, PgPool, Postgres, Sqlite, SqlitePool, pool::PoolConnection,
    postgres::PgRow, sqlite::SqliteRow,
};

use super::file_lock::SqliteWriterLock;
use super::query::{Query, from_record};
use super::write_fence::WriteFence;
use crate::ports::store::{CommitError, Conflict};
use crate::ports::{Result, Unavailable};

#[derive(Debug, thiserror::Error)]
pub enum SqlError {
    #[error("a row with that key exists")]
    Duplicate,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<sqlx::Error> for SqlError {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Database(error) if error.is_unique_violation() => Self::Duplicate,
            sqlx::Error::PoolTimedOut => Unavailable::new("the database cannot be reached").into(),
            other => Unavailable::new(other).into(),
        }
    }
}

fn is_read_only(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == "25006")
}

impl From<SqlError> for Unavailable {
    fn from(error: SqlError) -> Self {
        Self::new(error)
    }
}

impl From<SqlError> for CommitError {
    fn from(error: SqlError) -> Self {
        match error {
            SqlError::Duplicate => Conflict::RecordChanged.into(),
            SqlError::Unavailable(cause) => Self::Unavailable(cause),
        }
    }
}

/// A tuple of columns that both databases can produce.
pub trait Columns:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin
{
}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin> Columns for T {}

#[derive(Clone)]
pub struct SqlPool {
    pub backend: SqlBackend,
    /// How long one statement may take.
    pub time_limit: Duration,
    pub fence: Arc<WriteFence>,
}

#[derive(Clone)]
pub enum SqlBackend {
    /// The turnstile is on the pool that the journal writes through.
    Sqlite(SqlitePool, Option<Arc<SqliteWriterLock>>),
    Postgres(PgPool),
}

impl SqlPool {
    pub async fn session(&self) -> Result<SqlSession, SqlError> {
        self.fence.check()?;
        let link = match &self.backend {
            SqlBackend::Sqlite(pool, write_queue) => {
                let connection = pool.acquire().await?;
                if let Some(write_queue) = write_queue {
                    drop(write_queue.enter().await?);
                }
                SqlConnection::Sqlite(connection, write_queue.clone())
            }
            SqlBackend::Postgres(pool) => SqlConnection::Postgres(pool.acquire().await?),
        };
        Ok(SqlSession {
            link,
            time_limit: self.time_limit,
            in_transaction: false,
            in_statement: false,
        })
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
        matches!(self.backend, SqlBackend::Postgres(_))
    }

    pub async fn close(&self) {
        let closed = async {
            match &self.backend {
                SqlBackend::Sqlite(pool, _) => pool.close().await,
                SqlBackend::Postgres(pool) => pool.close().await,
            }
        };
        let _ = tokio::time::timeout(Duration::from_secs(2), closed).await;
    }
}

enum SqlConnection {
    Sqlite(PoolConnection<Sqlite>, Option<Arc<SqliteWriterLock>>),
    Postgres(PoolConnection<Postgres>),
}

/// Dropping a session inside a statement or a transaction closes its connection, which rolls back.
pub struct SqlSession {
    link: SqlConnection,
    pub time_limit: Duration,
    in_transaction: bool,
    in_statement: bool,
}

/// Expands to the same code for each database, as sqlx has a type for each.
macro_rules! run {
    ($session:ident, $query:ident, |$sql:ident, $arguments:ident, $connection:ident| $run:expr) => {{
        $session.in_statement = true;
        let work = async {
            match &mut $session.link {
                SqlConnection::Sqlite(connection, _) => {
                    let $arguments = $query.take_arguments::<Sqlite>()?;
                    let ($sql, $connection) = (AssertSqlSafe($query.sqlite), &mut **connection);
                    $run
                }
                SqlConnection::Postgres(connection) => {
                    let $arguments = $query.take_arguments::<Postgres>()?;
                    let ($sql, $connection) = (AssertSqlSafe($query.postgres), &mut **connection);
                    $run
                }
            }
        };
        let result: sqlx::Result<_> = tokio::time::timeout($session.time_limit, work)
            .await
            .map_err(|_| Unavailable::new("the database did not answer in time"))?;
        // After a failover, a new connection may reach the server that can write.
        $session.in_statement = result.as_ref().is_err_and(is_read_only);
        Ok(result?)
    }};
}

impl SqlSession {
    /// Returns the number of rows changed.
    pub async fn execute(&mut self, mut query: Query) -> Result<u64, SqlError> {
        run!(self, query, |sql, arguments, connection| {
            Ok(sqlx::query_with(sql, arguments).execute(connection).await?.rows_affected())
        })
    }

    pub async fn all<T: Columns>(&mut self, mut query: Query) -> Result<Vec<T>, SqlError> {
        run!(self, query, |sql, arguments, connection| {
            sqlx::query_as_with(sql, arguments).fetch_all(connection).await
        })
    }

    pub async fn first<T: Columns>(&mut self, query: Query) -> Result<Option<T>, SqlError> {
        Ok(self.all(query).await?.into_iter().next())
    }

    /// On SQLite this takes the write lock at once, so that what is read stays true until the commit.
    pub async fn begin(&mut self) -> Result<(), SqlError> {
        self.in_transaction = true;
        self.execute_queued(Query::either("BEGIN IMMEDIATE", "BEGIN")).await.map(drop)
    }

    /// For a statement that may have to wait for SQLite's write lock.
    pub async fn execute_queued(&mut self, query: Query) -> Result<u64, SqlError> {
        match &self.link {
            SqlConnection::Sqlite(_, Some(write_queue)) => {
                write_queue.clone().waiting_for(self.execute(query)).await
            }
            _ => self.execute(query).await,
        }
    }

    pub async fn commit(&mut self) -> Result<(), SqlError> {
        self.end("COMMIT").await
    }

    pub async fn rollback(&mut self) -> Result<(), SqlError> {
        self.end("ROLLBACK").await
    }

    async fn end(&mut self, statement: &'static str) -> Result<(), SqlError> {
        self.execute(Query::new(statement)).await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for SqlSession {
    fn drop(&mut self) {
        if self.in_transaction || self.in_statement {
            match &mut self.link {
                SqlConnection::Sqlite(connection, _) => connection.close_on_drop(),
                SqlConnection::Postgres(connection) => connection.close_on_drop(),
            }
        }
    }
}
