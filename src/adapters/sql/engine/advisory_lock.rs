//! Leases on Postgres. One connection holds all of a process's, so no number of busy tenants can use
//! the connections up. While it holds any it stays in a transaction, which Postgres ends, locks and
//! all, if the process falls silent.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep, timeout},
};

use super::{error::SqlError, pool::SqlPool, query::Query, session::SqlSession};
use crate::ports::Unavailable;
use crate::ports::store::Lease;

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Postgres ends a transaction that is silent for 5 s; its holder gives up before that.
const TRUSTED_FOR: Duration = Duration::from_secs(4);
const SHORTEST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct AdvisoryLocks {
    pub pool: SqlPool,
    commands: mpsc::UnboundedSender<AdvisoryLockRequest>,
}

enum AdvisoryLockRequest {
    Try(
        i64,
        mpsc::UnboundedSender<AdvisoryLockRequest>,
        oneshot::Sender<Result<Option<AdvisoryLock>, SqlError>>,
    ),
    Unlock(i64, Arc<LockExpiry>),
}

pub struct AdvisoryLock {
    key: i64,
    trust: Arc<LockExpiry>,
    commands: mpsc::UnboundedSender<AdvisoryLockRequest>,
}

/// Until when the locks of one session surely hold.
struct LockExpiry(Mutex<Instant>);

struct AdvisoryLockSession {
    session: SqlSession,
    trust: Arc<LockExpiry>,
    /// Postgres would give a session the same lock twice.
    keys: HashSet<i64>,
}

impl AdvisoryLocks {
    #[expect(
        clippy::disallowed_methods,
        reason = "a drop cannot wait, and a lease queues one command"
    )]
    pub fn new(pool: SqlPool) -> Self {
        let (commands, received) = mpsc::unbounded_channel();
        tokio::spawn(serve(pool.clone(), received));
        Self { pool, commands }
    }

    /// A waiter first takes a second lock, which its rival needs too before it can take the lease
    /// again. So a busy replica cannot starve another.
    pub async fn take(
        &self,
        key: i64,
        time_limit: Duration,
    ) -> Result<Option<AdvisoryLock>, SqlError> {
        let start = Instant::now();
        let next_in_line = match time_limit.is_zero() {
            true => None,
            false => self.poll(!key, start, time_limit).await?,
        };
        let lock = self.poll(key, start, time_limit).await;
        drop(next_in_line);
        lock
    }

    async fn poll(
        &self,
        key: i64,
        start: Instant,
        time_limit: Duration,
    ) -> Result<Option<AdvisoryLock>, SqlError> {
        loop {
            let (reply, answer) = oneshot::channel();
            self.commands.send(AdvisoryLockRequest::Try(key, self.commands.clone(), reply)).ok();
            let lock =
                answer.await.map_err(|_| Unavailable::new("leases are no longer given"))??;
            if lock.is_some() || start.elapsed() >= time_limit {
                return Ok(lock);
            }
            sleep((start.elapsed() / 4).clamp(SHORTEST_POLL, LONGEST_POLL)).await;
        }
    }
}

/// One task owns the connection, so that no caller that gives up leaves it in mid-statement.
async fn serve(pool: SqlPool, mut commands: mpsc::UnboundedReceiver<AdvisoryLockRequest>) {
    let mut holder = None::<AdvisoryLockSession>;
    loop {
        // A statement that fails drops the holder, and its session with it.
        holder = match (timeout(HEARTBEAT, commands.recv()).await, holder) {
            (Ok(None), _) => return,
            (Ok(Some(AdvisoryLockRequest::Try(key, commands, reply))), mut holder) => {
                let trust = AdvisoryLockSession::try_lock(&mut holder, &pool, key).await;
                let holder = holder.filter(|_| trust.is_ok());
                reply
                    .send(trust.map(|it| it.map(|trust| AdvisoryLock { key, trust, commands })))
                    .ok();
                holder
            }
            (Ok(Some(AdvisoryLockRequest::Unlock(key, trust))), Some(mut holder))
                if Arc::ptr_eq(&trust, &holder.trust) =>
            {
                holder.keys.remove(&key);
                holder
                    .ask(Query::new("SELECT pg_advisory_unlock($1)").bind(key))
                    .await
                    .ok()
                    .map(|_| holder)
            }
            (_, holder) => holder,
        };
        if let Some(mut idle) = holder.take_if(|holder| holder.keys.is_empty()) {
            idle.session.rollback().await.ok();
        }
        if let Some(mut due) =
            holder.take_if(|it| it.trust.until() + HEARTBEAT <= Instant::now() + TRUSTED_FOR)
        {
            holder = due.ask(Query::new("SELECT true")).await.ok().map(|_| due);
        }
    }
}

impl AdvisoryLockSession {
    async fn try_lock(
        holder: &mut Option<Self>,
        pool: &SqlPool,
        key: i64,
    ) -> Result<Option<Arc<LockExpiry>>, SqlError> {
        let holder = match holder {
            Some(holder) => holder,
            None => {
                let mut session = pool.session().await?;
                session.begin().await?;
                let trust = Arc::new(LockExpiry(Instant::now().into()));
                holder.insert(Self { session, trust, keys: HashSet::new() })
            }
        };
        let attempt = Query::new("SELECT pg_try_advisory_lock($1)").bind(key);
        let is_taken =
            !holder.keys.contains(&key) && holder.ask(attempt).await? && holder.keys.insert(key);
        Ok(is_taken.then(|| holder.trust.clone()))
    }

    async fn ask(&mut self, query: Query) -> Result<bool, SqlError> {
        let asked = Instant::now();
        let answer = self.session.first(query).await?;
        self.trust.set(asked + TRUSTED_FOR);
        Ok(answer == Some((true,)))
    }
}

impl Drop for AdvisoryLockSession {
    fn drop(&mut self) {
        self.trust.set(Instant::now());
    }
}

impl LockExpiry {
    fn until(&self) -> Instant {
        *self.0.lock()
    }

    fn set(&self, until: Instant) {
        *self.0.lock() = until;
    }
}

impl Lease for AdvisoryLock {
    fn is_held(&self) -> bool {
        Instant::now() < self.trust.until()
    }
}

impl Drop for AdvisoryLock {
    fn drop(&mut self) {
        self.commands.send(AdvisoryLockRequest::Unlock(self.key, self.trust.clone())).ok();
    }
}
