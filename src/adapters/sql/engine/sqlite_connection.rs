//! One connection to SQLite, with a thread for the statements that must not block their caller.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{SyncSender, sync_channel},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{
    Connection, OpenFlags, Result, Row,
    config::DbConfig,
    types::{FromSql, FromSqlResult, ValueRef},
};
use tokio::sync::oneshot;

use super::{error::SqlError, query::Query};
use crate::ports::Unavailable;

const CACHED_STATEMENTS: usize = 100;

#[derive(Clone)]
pub struct SqliteOptions {
    pub file: PathBuf,
    pub pragmas: &'static str,
    pub busy_timeout: Duration,
}

pub struct SqliteConnection {
    connection: Arc<Mutex<Connection>>,
    /// A thread keeps the memory of the rows that it has read, so few threads should read any.
    thread: SyncSender<Box<dyn FnOnce() + Send>>,
}

impl SqliteConnection {
    /// Blocks.
    pub fn open(options: &SqliteOptions) -> Result<Self, SqlError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&options.file, flags)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // Otherwise SQLite plans some statements anew whenever their values change.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(options.busy_timeout)?;
        connection.execute_batch(options.pragmas)?;
        let (thread, jobs) = sync_channel::<Box<dyn FnOnce() + Send>>(1);
        let work = move || jobs.into_iter().for_each(|job| job());
        thread::Builder::new().name("sqlite".into()).spawn(work).map_err(Unavailable::new)?;
        Ok(Self { connection: Arc::new(connection.into()), thread })
    }

    pub fn run_inline<T: FromSqliteRow>(&self, query: &Query) -> Result<(Vec<T>, u64), SqlError> {
        Ok(run(&self.connection.lock(), query)?)
    }

    pub async fn run<T: FromSqliteRow + Send + 'static>(
        &self,
        query: Query,
    ) -> Result<(Vec<T>, u64), SqlError> {
        let (connection, (answer, answered)) = (self.connection.clone(), oneshot::channel());
        let job = move || {
            let result = run(&connection.lock(), &query);
            // Whoever is answered may close the database next.
            drop(connection);
            answer.send(result).ok();
        };
        self.thread.try_send(Box::new(job)).map_err(Unavailable::new)?;
        Ok(answered.await.map_err(Unavailable::new)??)
    }
}

/// Returns the rows, and how many rows the statement changed.
fn run<T: FromSqliteRow>(connection: &Connection, query: &Query) -> Result<(Vec<T>, u64)> {
    let mut statement = connection.prepare_cached(&query.sqlite)?;
    // SQLite takes `$2` for a name, and numbers the names in the order in which they appear.
    for place in 1..=statement.parameter_count() {
        let name = statement.parameter_name(place).unwrap_or_default();
        let value = query.value_named(name);
        let value = value.ok_or_else(|| rusqlite::Error::InvalidParameterName(name.into()))?;
        statement.raw_bind_parameter(place, value)?;
    }
    let rows = statement.raw_query().mapped(T::from_sqlite).collect::<Result<_>>()?;
    Ok((rows, connection.changes()))
}

pub trait FromSqliteRow: Sized {
    fn from_sqlite(row: &Row) -> Result<Self>;
}

/// As [`FromSql`], but bytes may be stored as text. A ledger line that was edited by hand is, and
/// must be reported as changed, not as unreadable.
struct Lenient<T>(T);

impl FromSql for Lenient<Vec<u8>> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Ok(Self(value.as_bytes()?.to_vec()))
    }
}

impl FromSql for Lenient<Option<Vec<u8>>> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Ok(Self(value.as_bytes_or_null()?.map(<[u8]>::to_vec)))
    }
}

macro_rules! strict_columns {
    ($($column:ty),*) => {$(
        impl FromSql for Lenient<$column> {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                FromSql::column_result(value).map(Self)
            }
        }
    )*};
}

strict_columns!(bool, i64, String, Option<i64>, Option<String>);

macro_rules! tuples {
    ($(($($column:ident $place:literal),*))*) => {$(
        impl<$($column),*> FromSqliteRow for ($($column,)*)
        where
            $(Lenient<$column>: FromSql),*
        {
            fn from_sqlite(_row: &Row) -> Result<Self> {
                Ok(($(_row.get::<_, Lenient<$column>>($place)?.0,)*))
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;

    #[test]
    fn a_statement_is_planned_once_and_takes_its_values_by_number() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let pragmas = "CREATE TABLE t (a); INSERT INTO t VALUES (1), (2), (3)";
        let options =
            SqliteOptions { file: file.path().into(), pragmas, busy_timeout: Duration::ZERO };
        let (sqlite, sql) =
            (SqliteConnection::open(&options).unwrap(), "SELECT a FROM t WHERE a > $2 LIMIT $1");
        for above in [0_i64, 1, 2] {
            let (rows, _) =
                sqlite.run_inline::<(i64,)>(&Query::new(sql).bind(1_i64).bind(above)).unwrap();
            assert_eq!(rows, [(above + 1,)]);
        }
        let connection = sqlite.connection.lock();
        assert_eq!(
            connection.prepare_cached(sql).unwrap().get_status(StatementStatus::RePrepare),
            0
        );
    }
}
