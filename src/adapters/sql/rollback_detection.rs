//! Notices that the database has lost commits or was migrated, and closes the fence.

use std::time::Duration;

use super::database::Database;
use super::engine::{
    Query, ROLLED_BACK, SEALED, STATE_SCHEMA, SqlError, SqlSession, WriteFence, over_rows,
};
use crate::ports::Unavailable;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const MIGRATED: &str = "a newer version of Doorward has migrated the database; upgrade this one";

/// A tenant, the index and hash in hex of the last entry of its ledger, and when it was last erased.
type LastLedgerEntry = (String, i64, String, i64);

impl WriteFence {
    /// Fails unless the database itself says that this process may write to it.
    pub async fn require_open(&self, session: &mut SqlSession) -> Result<(), SqlError> {
        let query = Query::new(
            "SELECT (SELECT max(version) FROM _sqlx_migrations), epoch, rolled_back_at, sealed_at
             FROM (SELECT 1) AS one LEFT JOIN install ON true",
        );
        let row = session.first::<(i64, Option<i64>, Option<i64>, Option<i64>)>(query).await?;
        let (schema, epoch, rolled_back_at, sealed_at) = row.unwrap_or_default();
        self.epoch.get_or_init(|| epoch.unwrap_or_default());
        match (rolled_back_at, sealed_at) {
            _ if schema > STATE_SCHEMA => Err(self.close(MIGRATED).into()),
            (Some(_), _) => Err(self.close(ROLLED_BACK).into()),
            (_, Some(_)) => Err(Unavailable::new(SEALED).into()),
            _ => Ok(()),
        }
    }

    /// Stores the loss, and commits the session's transaction. A process that has outlived a restore
    /// stops only itself, since the restore has dealt with that loss.
    pub async fn record_rollback(&self, session: &mut SqlSession) -> SqlError {
        let record = Query::either(
            "UPDATE install SET rolled_back_at = unixepoch() * 1000 WHERE epoch <= $1",
            "UPDATE install SET rolled_back_at = extract(epoch FROM now()) * 1000 WHERE epoch <= $1",
        );
        let stored = async {
            session.execute(record.bind(self.epoch.get().copied().unwrap_or(i64::MAX))).await?;
            session.commit().await
        };
        stored.await.err().unwrap_or_else(|| self.close(ROLLED_BACK).into())
    }
}

impl Database {
    /// Runs for as long as it is polled. A writer checks only the entries that it has seen, and only
    /// when it writes; this also notices the loss of what other processes wrote.
    pub async fn watch_for_rollback(self) {
        let (mut seen, mut is_suspect) = (Vec::new(), false);
        while self.reads.fence.check().is_ok() {
            let checked = match is_suspect {
                true => self.confirm_loss(&seen).await.map(|()| false),
                false => self.look_for_loss(&mut seen).await,
            };
            is_suspect = checked.unwrap_or(is_suspect);
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }

    /// Unless one of the entries in `seen` is gone, this moves them on to the newest.
    async fn look_for_loss(&self, seen: &mut Vec<LastLedgerEntry>) -> Result<bool, SqlError> {
        let mut session = self.reads.session().await?;
        self.reads.fence.require_open(&mut session).await?;
        // With a join, SQLite would walk every ledger from end to end, each second.
        let query = Query::new(
            "SELECT name, newest, (SELECT substr(hashes, 1, 32) FROM ledger WHERE tenant = name AND idx = newest), erased_at
             FROM (SELECT name, erased_at, (SELECT max(idx) FROM ledger WHERE tenant = name) AS newest FROM tenants) AS own
             WHERE newest IS NOT NULL",
        );
        let rows = session.all::<(String, i64, Vec<u8>, i64)>(query).await?.into_iter();
        let newest: Vec<_> =
            rows.map(|(name, at, hash, erased)| (name, at, hex::encode(hash), erased)).collect();
        if newest != *seen && is_any_lost(&mut session, seen).await? {
            return Ok(true);
        }
        *seen = newest;
        Ok(false)
    }

    /// A standby that lags also lacks entries, so only a database that takes writes is believed.
    async fn confirm_loss(&self, seen: &[LastLedgerEntry]) -> Result<(), SqlError> {
        let mut session = self.writes.session().await?;
        session.begin().await?;
        if is_any_lost(&mut session, seen).await? {
            return Err(self.writes.fence.record_rollback(&mut session).await);
        }
        session.rollback().await
    }
}

async fn is_any_lost(session: &mut SqlSession, seen: &[LastLedgerEntry]) -> Result<bool, SqlError> {
    let query = over_rows!(
        "SELECT value->>2, (SELECT substr(hashes, 1, 32) FROM ledger
                            WHERE tenant = value->>0 AND idx = CAST(value->>1 AS BIGINT)) FROM",
        "$1",
        "WHERE NOT EXISTS (SELECT 1 FROM tenants WHERE name = value->>0
                           AND (erased_at > CAST(value->>3 AS BIGINT) OR pruned_below > CAST(value->>1 AS BIGINT)))"
    );
    let rows: Vec<(String, Option<Vec<u8>>)> = session.all(query.bind_json(&seen)).await?;
    Ok(rows.into_iter().any(|(then, now)| now.map(hex::encode) != Some(then)))
}
