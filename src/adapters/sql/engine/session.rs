//! A connection that is in use, with every wait bounded.

use std::{sync::Arc, time::Duration};

use deadpool::managed::Object;
use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Either, Executor, FromRow, PgConnection, postgres::PgRow};
use tokio::time::timeout;

use super::connector::{SqlConnection, SqlConnector};
use super::error::SqlError;
use super::file_lock::SqliteWriterLock;
use super::query::Query;
use super::sqlite_connection::FromSqliteRow;
use crate::ports::Unavailable;

/// A tuple of columns that both databases can produce.
pub trait Columns: FromSqliteRow + for<'r> FromRow<'r, PgRow> + Send + 'static {}
impl<T: FromSqliteRow + for<'r> FromRow<'r, PgRow> + Send + 'static> Columns for T {}

/// Dropping a session inside a statement or a transaction closes its connection, which rolls back.
pub struct SqlSession {
    /// `None` only while it is dropped.
    connection: Option<Object<SqlConnector>>,
    pub time_limit: Duration,
    writer_lock: Option<Arc<SqliteWriterLock>>,
    is_inline: bool,
    in_transaction: bool,
    /// Its last statement did not end, or failed in a way that may be the connection's fault.
    is_suspect: bool,
}

impl SqlSession {
    pub(super) fn new(
        connection: Object<SqlConnector>,
        time_limit: Duration,
        writer_lock: Option<Arc<SqliteWriterLock>>,
        is_inline: bool,
    ) -> Self {
        let connection = Some(connection);
        Self {
            connection,
            time_limit,
            writer_lock,
            is_inline,
            in_transaction: false,
            is_suspect: false,
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.connection.as_deref(), Some(SqlConnection::Postgres(_)))
    }

    /// Returns the number of rows changed.
    pub async fn execute(&mut self, query: Query) -> Result<u64, SqlError> {
        Ok(self.run::<()>(query).await?.1)
    }

    pub async fn all<T: Columns>(&mut self, query: Query) -> Result<Vec<T>, SqlError> {
        Ok(self.run(query).await?.0)
    }

    pub async fn first<T: Columns>(&mut self, query: Query) -> Result<Option<T>, SqlError> {
        Ok(self.all(query).await?.into_iter().next())
    }

    /// On SQLite this takes the write lock at once, so that what is read stays true until the commit.
    pub async fn begin(&mut self) -> Result<(), SqlError> {
        self.execute(Query::either("BEGIN IMMEDIATE", "BEGIN")).await?;
        self.in_transaction = true;
        Ok(())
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

    async fn run<T: Columns>(&mut self, query: Query) -> Result<(Vec<T>, u64), SqlError> {
        let late = |_| Unavailable::new("the database did not answer in time");
        let _next_in_line = match &self.writer_lock {
            Some(lock) if !self.in_transaction => Some(lock.enter().await?),
            _ => None,
        };
        self.is_suspect = true;
        let result = match self.connection.as_deref_mut() {
            Some(SqlConnection::Sqlite(connection)) if self.is_inline => {
                connection.run_inline(&query)
            }
            Some(SqlConnection::Sqlite(connection)) => {
                timeout(self.time_limit, connection.run(query)).await.map_err(late)?
            }
            Some(SqlConnection::Postgres(connection)) => {
                let work = timeout(self.time_limit, Box::pin(on_postgres(connection, query)));
                work.await.map_err(late)?.map_err(SqlError::from)
            }
            None => Err(Unavailable::new("the session is closed").into()),
        };
        // After a failover, for one, a new connection may reach the server that can write.
        self.is_suspect = matches!(result, Err(SqlError::Unavailable(_)));
        result
    }
}

async fn on_postgres<T: Columns>(
    connection: &mut PgConnection,
    mut query: Query,
) -> sqlx::Result<(Vec<T>, u64)> {
    let (arguments, mut rows, mut changed) = (query.take_arguments()?, Vec::new(), 0);
    let mut steps =
        connection.fetch_many(sqlx::query_with(AssertSqlSafe(query.postgres), arguments));
    while let Some(step) = steps.try_next().await? {
        match step {
            Either::Left(done) => changed += done.rows_affected(),
            Either::Right(row) => rows.push(T::from_row(&row)?),
        }
    }
    Ok((rows, changed))
}

impl Drop for SqlSession {
    fn drop(&mut self) {
        if self.in_transaction || self.is_suspect {
            drop(self.connection.take().map(Object::take));
        }
    }
}
