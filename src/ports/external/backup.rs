use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::domain::primitives::{TenantName, Time};

#[derive(Serialize, Deserialize)]
pub struct BackupManifest {
    pub format: u32,
    pub install: String,
    pub time: Time,
    /// False for an install on Postgres, whose database is for `pg_dump` to save.
    pub has_database: bool,
    pub notes_of: Vec<TenantName>,
}

pub const BACKUP_FORMAT: u32 = 1;

/// Copies between an install and one backup of it. What it must leave out, it tells `warn`.
#[async_trait]
pub trait Backup: Send + Sync {
    /// Starts an empty backup, with the signing key in it.
    fn create(&self) -> anyhow::Result<()>;

    /// Saves the database as of one instant. False if that is for another program to do.
    async fn save_database(&self) -> anyhow::Result<bool>;

    /// Returns the tenants whose notes it saved.
    fn save_notes(&self, warn: fn(String)) -> anyhow::Result<Vec<TenantName>>;

    /// Makes the backup durable. Until then, it cannot pass for a whole one.
    fn seal(&self, manifest: &BackupManifest) -> anyhow::Result<()>;

    /// A key that is already there stays. Returns where the backup has its copy.
    fn restore_key(&self) -> anyhow::Result<String>;

    /// It replaces no note.
    fn restore_notes(&self, tenant: &TenantName, warn: fn(String)) -> anyhow::Result<()>;
}
