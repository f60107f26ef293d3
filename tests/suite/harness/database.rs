use std::{
    env,
    path::{Path, PathBuf},
    thread,
};

use sqlx::{
    AssertSqlSafe, Connection, PgConnection, SqliteConnection, sqlite::SqliteConnectOptions,
};
use url::Url;

use super::wait::{DEADLINE, block_on};

/// An install's database, reached behind the server's back to inspect it or to break it.
pub enum Database {
    Sqlite(PathBuf),
    /// `admin` is another database on the same server, from which this one is made and dropped.
    Postgres {
        url: Url,
        admin: Url,
    },
}

impl Database {
    /// A fresh database on the server that `scripts/test-services` started.
    pub async fn postgres() -> Self {
        let admin = env::var("TEST_POSTGRES_URL").expect("TEST_POSTGRES_URL names a server");
        Self::postgres_at(&admin).await
    }

    pub async fn postgres_at(admin: &str) -> Self {
        let admin = Url::parse(admin).unwrap();
        let name = format!("suite_{}", uuid::Uuid::new_v4().simple());
        execute_on_postgres(&admin, &format!("CREATE DATABASE {name}")).await;
        let url = {
            let mut url = admin.clone();
            url.set_path(&name);
            url
        };
        Self::Postgres { url, admin }
    }

    /// The value of `database_url`, which SQLite does without.
    pub fn url(&self) -> Option<&str> {
        match self {
            Self::Sqlite(_) => None,
            Self::Postgres { url, .. } => Some(url.as_str()),
        }
    }

    pub async fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(file) => {
                let mut connection = open_sqlite(file).await;
                sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
                connection.close().await.unwrap();
            }
            Self::Postgres { url, .. } => execute_on_postgres(url, sql).await,
        }
    }

    /// The rows of a query for one text column.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let sql = AssertSqlSafe(sql);
        match self {
            Self::Sqlite(file) => {
                let mut connection = open_sqlite(file).await;
                let rows = sqlx::query_scalar(sql).fetch_all(&mut connection).await.unwrap();
                connection.close().await.unwrap();
                rows
            }
            Self::Postgres { url, .. } => {
                let mut connection = PgConnection::connect(url.as_str()).await.unwrap();
                sqlx::query_scalar(sql).fetch_all(&mut connection).await.unwrap()
            }
        }
    }

    /// Makes the database refuse ledger entries whose event is `LIKE` the pattern.
    pub async fn fail_entries(&self, events: &str) {
        self.fail_entries_where(&format!("NEW.event LIKE '{events}'")).await;
    }

    pub async fn fail_entries_where(&self, condition: &str) {
        let when = format!("FOR EACH ROW WHEN ({condition})");
        let trigger = format!("CREATE TRIGGER fault BEFORE INSERT ON ledger {when}");
        let sql = match self {
            Self::Sqlite(_) => format!("{trigger} BEGIN SELECT RAISE(ABORT, 'disk full'); END"),
            Self::Postgres { .. } => format!(
                "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql
                     AS 'BEGIN RAISE disk_full; END';
                 {trigger} EXECUTE FUNCTION fault()"
            ),
        };
        self.execute(&sql).await;
    }

    pub async fn stop_failing(&self) {
        match self {
            Self::Sqlite(_) => self.execute("DROP TRIGGER fault").await,
            Self::Postgres { .. } => self.execute("DROP FUNCTION fault CASCADE").await,
        }
    }

    /// The Postgres tables that hold `text`. SQLite's files are searched as files.
    pub async fn tables_holding(&self, text: &str) -> Vec<String> {
        let mut holding = Vec::new();
        if let Self::Postgres { .. } = self {
            for table in self.tables().await {
                let rows = self.texts(&format!("SELECT t::text FROM {table} t")).await.concat();
                if rows.contains(text) || rows.contains(&hex::encode(text)) {
                    holding.push(table);
                }
            }
        }
        holding
    }

    pub async fn tenants_with_entries(&self) -> Vec<String> {
        if !self.tables().await.iter().any(|table| table == "ledger") {
            return Vec::new();
        }
        self.texts("SELECT DISTINCT tenant FROM ledger").await
    }

    async fn tables(&self) -> Vec<String> {
        match self {
            Self::Sqlite(file) if !file.exists() => Vec::new(),
            Self::Sqlite(_) => {
                self.texts("SELECT name FROM sqlite_schema WHERE type = 'table'").await
            }
            Self::Postgres { .. } => {
                self.texts("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'")
                    .await
            }
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A failed test may have left the server down, and its data is worth a look.
        if let (Self::Postgres { url, admin }, false) = (&*self, thread::panicking()) {
            let sql = format!("DROP DATABASE {} WITH (FORCE)", url.path().trim_start_matches('/'));
            block_on(async || execute_on_postgres(admin, &sql).await);
        }
    }
}

async fn open_sqlite(file: &Path) -> SqliteConnection {
    let options = SqliteConnectOptions::new().filename(file).busy_timeout(DEADLINE);
    SqliteConnection::connect_with(&options).await.unwrap()
}

async fn execute_on_postgres(url: &Url, sql: &str) {
    let mut connection = PgConnection::connect(url.as_str()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
}
