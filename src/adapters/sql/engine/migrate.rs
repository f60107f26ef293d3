use sqlx::migrate::{MigrateError, Migrator};

use crate::ports::Unavailable;

/// The last migration of the state that this binary has.
pub const STATE_SCHEMA: i64 = 2;

pub fn state() -> Migrator {
    sqlx::migrate!("migrations/state")
}

/// The index has a history of its own, as on Postgres it shares a database with the state.
pub fn index(mut migrator: Migrator) -> Migrator {
    migrator.dangerous_set_table_name("_index_migrations");
    migrator
}

pub fn explain(error: MigrateError) -> Unavailable {
    Unavailable(match error {
        MigrateError::VersionMissing(version) => format!(
            "the database was made by a newer version of Doorward (it has migration {version}); \
             upgrade this binary, or restore a backup made with it"
        ),
        MigrateError::VersionMismatch(version) => format!(
            "the database was made by another build of Doorward (migration {version} differs)"
        ),
        other => format!("cannot migrate the database: {other}"),
    })
}
