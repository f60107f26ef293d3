use sqlx::{
    SqlStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

use crate::ports::Unavailable;

/// The last migration of the state that this binary has.
pub const STATE_SCHEMA: i64 = 12;

macro_rules! embed {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/", $path))
    };
}

pub fn sqlite_state() -> Migrator {
    state(
        embed!("state/sqlite/0008_connection_columns.sql"),
        embed!("state/sqlite/0011_append_after_others.sql"),
    )
}

pub fn postgres_state() -> Migrator {
    state(
        embed!("state/postgres/0008_connection_columns.sql"),
        embed!("state/postgres/0011_append_after_others.sql"),
    )
}

fn state(connection_columns: &'static str, append_after_others: &'static str) -> Migrator {
    migrator(&[
        ("state", embed!("state/0001_state.sql")),
        ("fences", embed!("state/0002_fences.sql")),
        ("standing approvals", embed!("state/0003_standing_approvals.sql")),
        ("marks", embed!("state/0004_marks.sql")),
        ("upstreams", embed!("state/0005_upstreams.sql")),
        ("note changes", embed!("state/0006_note_changes.sql")),
        ("teams", embed!("state/0007_teams.sql")),
        ("connection columns", connection_columns),
        ("retention", embed!("state/0009_retention.sql")),
        ("quota totals", embed!("state/0010_quota_totals.sql")),
        ("append after others", append_after_others),
        ("pending approvals", embed!("state/0012_pending_approvals.sql")),
    ])
}

pub fn sqlite_index() -> Migrator {
    index(embed!("index/sqlite/0001_index.sql"))
}

pub fn postgres_index() -> Migrator {
    index(embed!("index/postgres/0001_index.sql"))
}

/// The index has a history of its own, as on Postgres it shares a database with the state.
fn index(sql: &'static str) -> Migrator {
    let mut migrator = migrator(&[
        ("index", sql),
        ("vectors", embed!("index/0002_vectors.sql")),
        ("summaries", embed!("index/0003_summaries.sql")),
    ]);
    migrator.dangerous_set_table_name("_index_migrations");
    migrator
}

/// Not `sqlx::migrate!`, which would compile sqlx, SQLite and TLS a second time for the macro.
fn migrator(steps: &[(&'static str, &'static str)]) -> Migrator {
    let migrations = steps.iter().zip(1..).map(|(&(name, sql), version)| {
        Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    Migrator::with_migrations(migrations.collect())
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
