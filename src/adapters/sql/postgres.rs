//! Opening Postgres. TLS follows the URL's `sslmode` and `sslrootcert`.

use std::{sync::Arc, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use sqlx::{ConnectOptions, Connection, PgConnection, postgres::PgConnectOptions};

use super::database::Database;
use super::engine::{AdvisoryLocks, SqlConnector, SqlLeases, SqlPool, WriteFence, migrate};
use crate::ports::{Result, Unavailable};

const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const STATE_TIMEOUT: Duration = Duration::from_secs(5);
const INDEX_TIMEOUT: Duration = Duration::from_secs(60);

/// A commit is durable whatever the server's default, a replica that is cut off loses its locks, and
/// a statement that we gave up on does not go on waiting. A plan made while the ledger is short must
/// not scan it, as the plan is kept while the ledger grows.
const STATE_SETTINGS: &str = "
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '5s';
    SET lock_timeout = '6s';
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// The planner does not count the cost of unpacking every `tsvector`, and would scan them all.
const INDEX_SETTINGS: &str = "
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '10s';
    SET enable_seqscan = off;
    SET jit = off";

impl Database {
    pub async fn postgres(url: &SecretString) -> Result<Self> {
        let (options, mut connection) = first_contact(url).await?;

        // Each takes an advisory lock, so replicas that start together migrate in turn.
        for migrator in [migrate::postgres_state(), migrate::postgres_index()] {
            migrator.run(&mut connection).await.map_err(migrate::explain)?;
        }
        connection.close().await.map_err(Unavailable::new)?;

        let fence = Arc::<WriteFence>::default();
        let pool = |size, settings, time_limits| {
            let connector = SqlConnector::Postgres(Box::new(options.clone()), settings);
            SqlPool::new(connector, size, time_limits, &fence)
        };
        let state = |size| pool(size, STATE_SETTINGS, (CONNECT_TIMEOUT, STATE_TIMEOUT));
        let index = |size| pool(size, INDEX_SETTINGS, (STATE_TIMEOUT * 2, INDEX_TIMEOUT));
        Ok(Self {
            reads: state(6)?,
            writes: state(6)?,
            index: index(3)?,
            index_writes: index(3)?,
            leases: SqlLeases::AdvisoryLocks(AdvisoryLocks::new(state(1)?)),
        })
    }

    /// Looks without creating the tables, as opening would.
    pub async fn exists_on_postgres(url: &SecretString) -> Result<bool> {
        let (_, mut connection) = first_contact(url).await?;
        let query = sqlx::query_scalar("SELECT to_regclass('install') IS NOT NULL");
        let exists = query.fetch_one(&mut connection).await.map_err(Unavailable::new)?;
        connection.close().await.map_err(Unavailable::new)?;
        Ok(exists)
    }
}

async fn first_contact(url: &SecretString) -> Result<(PgConnectOptions, PgConnection)> {
    let options: PgConnectOptions = url.expose_secret().parse().map_err(|_| {
        Unavailable::new("the database URL is not of the form postgres://user:password@host/name")
    })?;
    // PgBouncer refuses `extra_float_digits`, and no column is a float.
    let options =
        options.application_name("doorward").extra_float_digits(None).disable_statement_logging();
    let unreachable = |cause: &dyn std::fmt::Display| {
        let (host, port) = (options.get_host(), options.get_port());
        Unavailable(format!("cannot connect to Postgres at {host}:{port}: {cause}"))
    };
    let connection = tokio::time::timeout(FIRST_CONTACT_TIMEOUT, options.connect())
        .await
        .map_err(|_| unreachable(&"no answer"))?
        .map_err(|error| unreachable(&error))?;
    Ok((options, connection))
}
