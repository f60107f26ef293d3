use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, LazyLock},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::{mpsc, oneshot},
    time::Instant,
};
use tracing::{Span, info_span};

use super::group_commit::GroupCommit;
use super::{wal_eraser::WalEraser, writer::JournalWriter};
use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, SqlPool};
use crate::domain::primitives::TenantName;
use crate::ports::external::Clock;
use crate::ports::store::{Commit, CommitError, Journal};
use crate::ports::{Result, Unavailable};

const QUEUE_LENGTH: usize = 8192;
/// This much of a queue is kept for outcomes, so that new calls cannot crowd out those that ran.
const RESERVED_FOR_OUTCOMES: usize = QUEUE_LENGTH * 3 / 4;
const MAX_BATCH: usize = 512;
const TIMEOUT: Duration = Duration::from_secs(20);

/// With the time at which its caller stops waiting.
type JournalQueueItem = (Commit, oneshot::Sender<Result<(), CommitError>>, Instant);

/// The thread on which SQLite is written. With none, each statement would be a trip to another.
static SQLITE_WRITER: LazyLock<Option<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("journal").enable_time().build().ok()
});

pub struct SqlJournal {
    /// Where its writers run.
    runtime: Handle,
    appends: GroupCommit,
    /// Anyone may ask for a probe, so probes do not take the writers' connections.
    probes: SqlPool,
    clock: Arc<dyn Clock>,
    eraser: Arc<WalEraser>,
    queues: Mutex<HashMap<TenantName, mpsc::Sender<JournalQueueItem>>>,
}

impl SqlJournal {
    pub fn new(database: &Database, clock: Arc<dyn Clock>) -> Self {
        let own_thread = (!database.writes.is_postgres()).then(|| SQLITE_WRITER.as_ref());
        match own_thread.flatten() {
            Some(thread) => Self::on(thread.handle(), database, database.writes.inline(), clock),
            None => Self::on(&Handle::current(), database, database.writes.clone(), clock),
        }
    }

    pub fn on(runtime: &Handle, database: &Database, pool: SqlPool, clock: Arc<dyn Clock>) -> Self {
        let _spawning_there = runtime.enter();
        Self {
            runtime: runtime.clone(),
            probes: database.reads.clone(),
            eraser: WalEraser::new(pool.clone()),
            appends: GroupCommit::new(pool),
            clock,
            queues: Mutex::default(),
        }
    }

    fn enqueue(&self, queued: JournalQueueItem) -> Result<()> {
        let mut queues = self.queues.lock();
        let tenant = &queued.0.tenant;
        let queue = queues.entry(tenant.clone()).or_insert_with(|| {
            let (queue, waiting) = mpsc::channel(QUEUE_LENGTH);
            let writer = JournalWriter::new(
                tenant.clone(),
                self.appends.clone(),
                self.clock.clone(),
                self.eraser.clone(),
            );
            self.runtime.spawn(drain(waiting, writer));
            queue
        });
        let fits = queued.0.is_outcome() || queue.capacity() > RESERVED_FOR_OUTCOMES;
        if fits && queue.try_send(queued).is_ok() {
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
        let deadline = Instant::now() + TIMEOUT;
        self.enqueue((commit, answer, deadline))?;
        match tokio::time::timeout_at(deadline, answered).await {
            Ok(Ok(result)) => result,
            _ => Err(Unavailable::new("the journal did not answer in time").into()),
        }
    }

    /// A standby, or a server that was set to be read-only, refuses even an update of no rows.
    async fn probe(&self) -> Result<()> {
        let query = Query::either(
            "SELECT authority_version FROM tenants LIMIT 1",
            "UPDATE tenants SET authority_version = 0 WHERE false",
        );
        Ok(self.probes.execute(query).await.map(drop)?)
    }
}

async fn drain(mut waiting: mpsc::Receiver<JournalQueueItem>, mut writer: JournalWriter) {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, MAX_BATCH).await > 0 {
        let now = Instant::now();
        let wanted = batch.drain(..).filter(|(commit, _, end)| now < *end || commit.is_outcome());
        let (commits, answers): (Vec<_>, Vec<_>) =
            wanted.map(|(commit, answer, _)| (commit, answer)).unzip();
        // A panic costs this batch its answers. The writer checks what it remembers at each commit.
        let written = AssertUnwindSafe(writer.write(&commits)).catch_unwind().await;
        for (answer, result) in answers.into_iter().zip(written.unwrap_or_default()) {
            let _ = answer.send(result);
        }
        // A write to SQLite never suspends, and other tenants' writers share this thread.
        tokio::task::yield_now().await;
    }
}
