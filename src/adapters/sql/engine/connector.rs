//! Opening a pool's connections, and checking one before it is used again.

use std::{io::ErrorKind, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use deadpool::managed::{Manager, Metrics, RecycleResult};
use sqlx::{ConnectOptions, Connection, PgConnection, postgres::PgConnectOptions};

use super::error::SqlError;
use super::sqlite_connection::{SqliteConnection, SqliteOptions};
use crate::ports::Unavailable;

const TRUSTED_WHILE_IDLE: Duration = Duration::from_secs(1);
/// The pool's own time limit ends it.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(10))
    .with_max_delay(Duration::from_millis(400))
    .without_max_times();

pub enum SqlConnector {
    Sqlite(SqliteOptions),
    /// With the statements that set up each connection.
    Postgres(Box<PgConnectOptions>, &'static str),
}

pub enum SqlConnection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Manager for SqlConnector {
    type Type = SqlConnection;
    type Error = SqlError;

    async fn create(&self) -> Result<SqlConnection, SqlError> {
        match self {
            Self::Sqlite(options) => {
                let options = options.clone();
                let opened = tokio::task::spawn_blocking(move || SqliteConnection::open(&options));
                Ok(SqlConnection::Sqlite(opened.await.map_err(Unavailable::new)??))
            }
            Self::Postgres(options, settings) => {
                let mut connection = (|| options.connect()).retry(BACK_OFF).when(may_pass).await?;
                sqlx::raw_sql(*settings).execute(&mut connection).await?;
                Ok(SqlConnection::Postgres(connection))
            }
        }
    }

    async fn recycle(
        &self,
        idle: &mut SqlConnection,
        metrics: &Metrics,
    ) -> RecycleResult<SqlError> {
        if let SqlConnection::Postgres(connection) = idle
            && metrics.last_used() >= TRUSTED_WHILE_IDLE
        {
            connection.ping().await.map_err(SqlError::from)?;
        }
        Ok(())
    }
}

impl SqlConnection {
    pub async fn close(self) {
        if let Self::Postgres(connection) = self {
            connection.close().await.ok();
        }
    }
}

/// As while Postgres restarts, or has no connection to spare.
fn may_pass(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(error) => error.kind() == ErrorKind::ConnectionRefused,
        sqlx::Error::Database(error) => error.is_transient_in_connect_phase(),
        _ => false,
    }
}
