//! Group commit. Each tenant has a queue and a writer, which commits whatever is queued at once:
//! there is no timer, so a lone call waits for nobody, and under load the batches grow by themselves.

mod append;
mod changes;
mod oauth;
mod writer;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};
use tracing::{Span, info_span};

use self::writer::Writer;
use super::{Database, session::Pool};
use crate::{
    domain::name::TenantName,
    ports::{
        Unavailable,
        clock::Clock,
        journal::{Commit, CommitError, Journal},
    },
};

const QUEUE_LENGTH: usize = 8192;
/// This much of a queue is kept for outcomes, so that new calls cannot crowd out those that ran.
const ROOM_FOR_OUTCOMES: usize = QUEUE_LENGTH * 3 / 4;
const MAX_BATCH: usize = 512;
const PATIENCE: Duration = Duration::from_secs(20);

/// With the time at which its caller stops waiting.
type Queued = (Commit, oneshot::Sender<Result<(), CommitError>>, Instant);

pub struct SqlJournal {
    pool: Pool,
    clock: Arc<dyn Clock>,
    queues: Mutex<HashMap<TenantName, mpsc::Sender<Queued>>>,
}

impl SqlJournal {
    pub fn new(database: &Database, clock: Arc<dyn Clock>) -> Self {
        Self { pool: database.writes.clone(), clock, queues: Mutex::default() }
    }

    fn enqueue(&self, queued: Queued) -> Result<(), Unavailable> {
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        let tenant = &queued.0.tenant;
        let queue = queues.entry(tenant.clone()).or_insert_with(|| {
            let (queue, waiting) = mpsc::channel(QUEUE_LENGTH);
            let writer = Writer::new(tenant.clone(), self.pool.clone(), self.clock.clone());
            tokio::spawn(drain(waiting, writer));
            queue
        });
        let has_room = queued.0.is_outcome() || queue.capacity() > ROOM_FOR_OUTCOMES;
        if has_room && queue.try_send(queued).is_ok() {
            return Ok(());
        }
        Err(Unavailable::new("the journal's queue is full"))
    }
}

#[async_trait]
impl Journal for SqlJournal {
    async fn commit(&self, commit: Commit) -> Result<(), CommitError> {
        // Background work is part of no request, and would start a trace with each commit.
        let _span = Span::current().id().map(|request| info_span!(parent: request, "commit"));
        let (answer, answered) = oneshot::channel();
        let deadline = Instant::now() + PATIENCE;
        self.enqueue((commit, answer, deadline))?;
        match tokio::time::timeout_at(deadline, answered).await {
            Ok(Ok(result)) => result,
            _ => Err(Unavailable::new("the journal did not answer in time").into()),
        }
    }
}

async fn drain(mut waiting: mpsc::Receiver<Queued>, mut writer: Writer) {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, MAX_BATCH).await > 0 {
        let now = Instant::now();
        let wanted = batch.drain(..).filter(|(commit, _, end)| now < *end || commit.is_outcome());
        let (commits, answers): (Vec<_>, Vec<_>) =
            wanted.map(|(commit, answer, _)| (commit, answer)).unzip();
        for (answer, result) in answers.into_iter().zip(writer.write(&commits).await) {
            let _ = answer.send(result);
        }
    }
}
