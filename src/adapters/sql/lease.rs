use std::{
    fs::File,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    file_lock,
    query::Query,
    session::{Pool, Session, SqlError},
};
use crate::{
    domain::digest::Digest,
    ports::{
        Unavailable,
        lease::{Lease, Leases},
    },
};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Postgres ends a transaction that is silent for 5 s; its holder gives up before that.
const TRUSTED_FOR: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub enum LeaseKeeper {
    /// Locks on files in this folder.
    Files(PathBuf),
    /// Each lease is an open transaction that holds a lock.
    AdvisoryLocks(Pool),
}

impl LeaseKeeper {
    pub async fn close(&self) {
        if let Self::AdvisoryLocks(pool) = self {
            pool.close().await;
        }
    }
}

#[async_trait]
impl Leases for LeaseKeeper {
    async fn acquire(
        &self,
        name: &str,
        patience: Duration,
    ) -> Result<Option<Box<dyn Lease>>, Unavailable> {
        let key = Digest::of(name);
        match self {
            Self::Files(folder) => {
                let file = file_lock::open_private(&folder.join(key.short(16)))?;
                let is_ours = file_lock::lock(&file, patience).await?;
                Ok(is_ours.then(|| Box::new(LockedFile(file)) as _))
            }
            Self::AdvisoryLocks(pool) => {
                let key = i64::from_be_bytes(key.0.first_chunk().copied().unwrap_or_default());
                let lease = AdvisoryLock::take(pool.session().await?, key, patience).await?;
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

struct AdvisoryLock {
    trusted_until: Arc<Mutex<Instant>>,
    _release: DropGuard,
}

impl AdvisoryLock {
    async fn take(
        mut session: Session,
        key: i64,
        patience: Duration,
    ) -> Result<Option<Self>, SqlError> {
        session.begin().await?;
        let attempt = Query::new("SELECT pg_try_advisory_xact_lock($1)").bind(key);
        if session.first(attempt).await? != Some((true,)) {
            if patience.is_zero() {
                return session.rollback().await.map(|()| None);
            }
            // Postgres does not notice that a waiter has hung up, so it is given a limit of its own.
            let limit = patience.saturating_add(HEARTBEAT).as_millis().min(i32::MAX as u128);
            let set_limit = Query::new("SELECT set_config('lock_timeout', $1, true)");
            session.execute(set_limit.bind(limit.to_string())).await?;
            // Postgres queues the waiters, so a busy replica cannot starve another.
            let usual = std::mem::replace(&mut session.patience, Duration::MAX);
            let queued = session.execute(Query::new("SELECT pg_advisory_xact_lock($1)").bind(key));
            let Ok(taken) = tokio::time::timeout(patience, queued).await else { return Ok(None) };
            taken?;
            session.patience = usual;
        }
        let trusted_until = Arc::new(Mutex::new(Instant::now() + TRUSTED_FOR));
        let released = CancellationToken::new();
        tokio::spawn(keep(session, trusted_until.clone(), released.clone()));
        Ok(Some(Self { trusted_until, _release: released.drop_guard() }))
    }
}

async fn keep(
    mut session: Session,
    trusted_until: Arc<Mutex<Instant>>,
    released: CancellationToken,
) {
    let trust = |until| *trusted_until.lock().unwrap_or_else(PoisonError::into_inner) = until;
    while tokio::time::timeout(HEARTBEAT, released.cancelled()).await.is_err() {
        let asked = Instant::now();
        if session.execute(Query::new("SELECT 1")).await.is_err() {
            return trust(asked);
        }
        trust(asked + TRUSTED_FOR);
    }
    let _ = session.rollback().await;
}

impl Lease for AdvisoryLock {
    fn is_held(&self) -> bool {
        Instant::now() < *self.trusted_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
