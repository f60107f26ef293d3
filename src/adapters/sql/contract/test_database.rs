//! A fresh database for one test.

use std::{sync::Arc, time::Duration};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use url::Url;

use crate::adapters::sql::clock::DatabaseClock;
use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::Query;
use crate::adapters::sql::journal::SqlJournal;
use crate::ports::Unavailable;

/// Longer than any wait that is expected to end.
pub const GENEROUS: Duration = Duration::from_secs(60);

pub enum TestDatabase {
    Sqlite(TempDir),
    Postgres { name: String },
}

impl TestDatabase {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub async fn postgres() -> Self {
        let name = format!("contract_{}", uuid::Uuid::new_v4().simple());
        administer(format!("CREATE DATABASE {name}")).await;
        Self::Postgres { name }
    }

    /// Handles share nothing but the database, so each stands for a process.
    pub async fn try_open(&self) -> Result<Database, Unavailable> {
        match self {
            Self::Sqlite(folder) => Database::sqlite(&folder.path().join("doorward.db")).await,
            Self::Postgres { name } => {
                let mut url = admin_url();
                url.set_path(name);
                Database::postgres(&url.as_str().into()).await
            }
        }
    }

    pub async fn open(&self) -> Database {
        self.try_open().await.unwrap()
    }

    pub async fn open_with_journal(&self) -> (Database, SqlJournal) {
        let database = self.open().await;
        let clock = Arc::new(DatabaseClock::new(&database).await.unwrap());
        // On the test's own thread, so that the test decides what makes one batch.
        let runtime = tokio::runtime::Handle::current();
        let journal = SqlJournal::on(&runtime, &database, database.writes.clone(), clock);
        (database, journal)
    }

    /// Changes the database behind the adapter's back.
    pub async fn tamper(&self, sql: &'static str) {
        let changed = self.open().await.writes.execute(Query::new(sql)).await.unwrap();
        assert!(changed > 0, "nothing was changed by: {sql}");
    }

    pub async fn remove(self) {
        if let Self::Postgres { name } = self {
            administer(format!("DROP DATABASE {name} WITH (FORCE)")).await;
        }
    }
}

fn admin_url() -> Url {
    let url = std::env::var("TEST_POSTGRES_URL");
    url.expect("TEST_POSTGRES_URL is not set; see scripts/services").parse().unwrap()
}

async fn administer(sql: String) {
    let mut admin = PgConnection::connect(admin_url().as_str()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut admin).await.unwrap();
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(
        tokio::time::timeout(GENEROUS, polling).await.is_ok(),
        "it never came true that {what}"
    );
}
