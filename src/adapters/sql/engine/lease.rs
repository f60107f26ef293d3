use std::{fs::File, path::PathBuf, time::Duration};

use async_trait::async_trait;

use super::{advisory_lock::AdvisoryLocks, file_lock};
use crate::domain::primitives::Digest;
use crate::ports::Unavailable;
use crate::ports::store::{Lease, LeaseProvider};

#[derive(Clone)]
pub enum SqlLeases {
    /// Locks on files in this folder.
    Files(PathBuf),
    AdvisoryLocks(AdvisoryLocks),
}

impl SqlLeases {
    pub async fn close(&self) {
        if let Self::AdvisoryLocks(locks) = self {
            locks.pool.close().await;
        }
    }
}

#[async_trait]
impl LeaseProvider for SqlLeases {
    async fn acquire(
        &self,
        name: &str,
        time_limit: Duration,
    ) -> Result<Option<Box<dyn Lease>>, Unavailable> {
        let key = Digest::of(name);
        match self {
            Self::Files(folder) => {
                let file = file_lock::open_private(&folder.join(key.short(16)))?;
                let is_ours = file_lock::lock(&file, time_limit).await?;
                Ok(is_ours.then(|| Box::new(LockedFile(file)) as _))
            }
            Self::AdvisoryLocks(locks) => {
                let key = i64::from_be_bytes(key.0.first_chunk().copied().unwrap_or_default());
                let lease = locks.take(key, time_limit).await?;
                Ok(lease.map(|lease| Box::new(lease) as _))
            }
        }
    }
}

struct LockedFile(File);

impl Lease for LockedFile {
    fn is_held(&self) -> bool {
        true
    }
}

impl Drop for LockedFile {
    /// Closing is not enough while a child process that is being started shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
