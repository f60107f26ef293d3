//! SQLite has one writer for all tenants, so their appends share a transaction and its sync. On
//! Postgres they stay apart, or one tenant's lock would hold up the rest.

use tokio::sync::{mpsc, oneshot};

use crate::adapters::sql::engine::{Query, SqlError, SqlPool};
use crate::ports::Unavailable;

const MAX_GROUP: usize = 64;

type RowsChanged = Result<u64, SqlError>;
type GroupMember = (Query, oneshot::Sender<RowsChanged>);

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

    /// Returns once the statement is durable.
    pub async fn execute(&self, query: Query) -> RowsChanged {
        if self.pool.is_postgres() {
            return alone(&self.pool, query).await;
        }
        let (answer, answered) = oneshot::channel();
        self.queue.send((query, answer)).await.map_err(Unavailable::new)?;
        answered.await.map_err(Unavailable::new)?
    }
}

async fn drain(pool: SqlPool, mut waiting: mpsc::Receiver<GroupMember>) {
    let mut group = Vec::new();
    while waiting.recv_many(&mut group, MAX_GROUP).await > 0 {
        let shared = if group.len() > 1 { together(&pool, &group).await } else { Ok(None) };
        for (place, (query, answer)) in group.drain(..).enumerate() {
            let result = match &shared {
                Ok(Some(changed)) => Ok(changed.get(place).copied().unwrap_or_default()),
                Ok(None) => alone(&pool, query).await,
                Err(cause) => Err(cause.clone().into()),
            };
            let _ = answer.send(result);
        }
    }
}

async fn alone(pool: &SqlPool, query: Query) -> RowsChanged {
    pool.session().await?.execute_queued(query).await
}

/// `None` if one of them failed, and nothing was written.
async fn together(pool: &SqlPool, group: &[GroupMember]) -> Result<Option<Vec<u64>>, Unavailable> {
    let (mut session, mut changed) = (pool.session().await?, Vec::new());
    session.begin().await?;
    for (query, _) in group {
        let Ok(rows) = session.execute(query.clone()).await else {
            // If this fails too, dropping the session rolls back.
            session.rollback().await.ok();
            return Ok(None);
        };
        changed.push(rows);
    }
    session.commit().await?;
    Ok(Some(changed))
}
