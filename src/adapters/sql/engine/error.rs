use rusqlite::ffi::{SQLITE_CONSTRAINT_PRIMARYKEY, SQLITE_CONSTRAINT_UNIQUE};

use crate::ports::Unavailable;
use crate::ports::store::{CommitError, Conflict};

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
            other => Unavailable::new(other).into(),
        }
    }
}

impl From<rusqlite::Error> for SqlError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| error.extended_code) {
            Some(SQLITE_CONSTRAINT_PRIMARYKEY | SQLITE_CONSTRAINT_UNIQUE) => Self::Duplicate,
            _ => Unavailable(format!("error returned from database: {error}")).into(),
        }
    }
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
