//! SQLite has one writer for all tenants, so their appends share a transaction and its sync. On
//! Postgres they stay apart, or one tenant's lock would hold up the rest.

use tokio::sync::{mpsc, oneshot};

use super::append::LedgerAppend;
use crate::adapters::sql::engine::{SqlError, SqlPool};
use crate::ports::Unavailable;

const MAX_GROUP: usize = 64;

type WasAppended = Result<bool, SqlError>;
type GroupMember = (LedgerAppend, oneshot::Sender<WasAppended>);

#[derive(Clone)]
pub struct GroupCommit {
    pub pool: SqlPool,
    queue: mpsc::Sender<GroupMember>,
}

impl GroupCommit {
    pub fn new(pool: SqlPool) -> Self {
        let (queue, waiting) = mpsc::channel(MAX_GROUP);
        tokio::spawn(drain(pool.clone(), waiting));
        Self { pool, queue }
    }

    /// Returns once the rows are durable, or refused.
    pub async fn append(&self, append: LedgerAppend) -> WasAppended {
        if self.pool.is_postgres() {
            return append.run(&mut self.pool.session().await?).await;
        }
        let (answer, answered) = oneshot::channel();
        self.queue.send((append, answer)).await.map_err(Unavailable::new)?;
        answered.await.map_err(Unavailable::new)?
    }
}

async fn drain(pool: SqlPool, mut waiting: mpsc::Receiver<GroupMember>) {
    let mut group = Vec::new();
    while waiting.recv_many(&mut group, MAX_GROUP).await > 0 {
        // The other tenants' writers share this thread, and may have a batch ready.
        tokio::task::yield_now().await;
        group.extend(std::iter::from_fn(|| waiting.try_recv().ok()));
        let (appends, answers): (Vec<_>, Vec<_>) = group.drain(..).unzip();
        let results = together(&pool, appends).await;
        for (place, answer) in answers.into_iter().enumerate() {
            let result = results.as_ref().map(|all| all.get(place) == Some(&true));
            let _ = answer.send(result.map_err(|cause| cause.clone().into()));
        }
    }
}

/// If one of them fails, all are refused, and each writer tries again by itself.
async fn together(pool: &SqlPool, appends: Vec<LedgerAppend>) -> Result<Vec<bool>, Unavailable> {
    let (mut session, mut results) = (pool.session().await?, Vec::new());
    session.begin().await?;
    for append in appends {
        let Ok(was_appended) = append.run(&mut session).await else {
            // If this fails too, dropping the session rolls back.
            session.rollback().await.ok();
            return Ok(Vec::new());
        };
        results.push(was_appended);
    }
    session.commit().await?;
    Ok(results)
}
