//! Taking a snapshot, and going on from one.

use std::{path::Path, time::Duration};

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::Query;
use crate::ports::store::RestoreEpochStore;
use crate::ports::{Result, Unavailable};

const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(3600);
const FORGOTTEN: [&str; 6] = [
    "standing_approvals",
    "sessions",
    "invitations",
    "oauth_families",
    "oauth_tokens",
    "note_locations",
];

impl Database {
    /// Writes SQLite's state as of one instant to a new or empty file, while others go on writing.
    pub async fn snapshot(&self, file: &Path) -> Result<()> {
        let file = file.to_str().ok_or_else(|| Unavailable::new("the path is not UTF-8"))?;
        let mut session = self.reads.session().await?;
        session.time_limit = SNAPSHOT_TIMEOUT;
        session.execute(Query::new("VACUUM INTO $1").bind(file)).await?;
        Ok(())
    }
}

#[async_trait]
impl RestoreEpochStore for Database {
    async fn begin_epoch(&self, epoch: u64) -> Result<()> {
        let mut session = self.writes.session().await?;
        session.begin().await?;
        let begin = Query::new("UPDATE install SET epoch = $1, rolled_back_at = NULL");
        session.execute(begin.bind(epoch)).await?;
        for table in FORGOTTEN {
            session.execute(Query::assembled(format!("DELETE FROM {table}"))).await?;
        }
        Ok(session.commit().await?)
    }
}
