//! The lease, the store's commit and the index update are each costly, so one task per brain takes
//! whatever writes are waiting, plans them in turn in one transaction, and pays for them once.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::plan_write::{NoteWriteRequest, NoteWriteResult};
use super::transaction::NoteWriteTransaction;
use crate::app::notes::backends::BrainBackends;
use crate::app::notes::error::BrainError;
use crate::app::notes::indexer::Indexer;
use crate::app::retry::retry;
use crate::domain::primitives::NotePath;
use crate::ports::Unavailable;
use crate::ports::store::Lease;

const QUEUE_LENGTH: usize = 1024;
const WRITES_PER_LEASE: usize = 64;
/// A commit takes no further write once it has read and replaced this much text.
const BYTES_PER_COMMIT: usize = 16 << 20;
/// How often writes are planned when an outside edit keeps coming between plan and commit.
const ATTEMPTS: usize = 4;
const LEASE_TIMEOUT: Duration = Duration::from_secs(20);
const INDEX_TIMEOUT: Duration = Duration::from_secs(15);

pub struct NoteWriter {
    worker: NoteWriteWorker,
    /// The task starts with the first write, and ends once this is dropped and its queue is empty.
    queue: OnceLock<mpsc::Sender<NoteWriteJob>>,
}

#[derive(Clone)]
struct NoteWriteWorker {
    backends: Arc<BrainBackends>,
    indexer: Arc<Indexer>,
}

struct NoteWriteJob {
    request: NoteWriteRequest,
    reply: oneshot::Sender<NoteWriteReply>,
}

type NoteWriteReply = Result<NoteWriteResult, BrainError>;

impl NoteWriter {
    pub fn new(backends: Arc<BrainBackends>, indexer: Arc<Indexer>) -> Self {
        Self { worker: NoteWriteWorker { backends, indexer }, queue: OnceLock::new() }
    }

    /// For the owner's own changes, which do not go through the queue.
    pub async fn lease(&self) -> Result<Box<dyn Lease>, Unavailable> {
        self.worker.lease().await
    }

    pub async fn index(&self, paths: Vec<NotePath>) {
        self.worker.index(paths).await
    }

    /// `Ok` means that the change is durable and, unless the index is failing, can be found.
    pub async fn write(&self, request: NoteWriteRequest) -> NoteWriteReply {
        let queue = self.queue.get_or_init(|| {
            let (queue, jobs) = mpsc::channel(QUEUE_LENGTH);
            tokio::spawn(self.worker.clone().run(jobs));
            queue
        });
        let (reply, written) = oneshot::channel();
        let queued = queue.try_send(NoteWriteJob { request, reply });
        queued.map_err(|_| Unavailable::new("too many writes are waiting"))?;
        written.await.map_err(|_| BrainError::Uncertain(Unavailable::new("the writer stopped")))?
    }
}

impl NoteWriteWorker {
    async fn run(self, mut queue: mpsc::Receiver<NoteWriteJob>) {
        while let Some(first) = queue.recv().await {
            let lease = self.lease().await;
            let waiting =
                std::iter::once(first).chain(std::iter::from_fn(|| queue.try_recv().ok()));
            let jobs: Vec<_> = waiting.take(WRITES_PER_LEASE).collect();
            let outcomes = match lease {
                Ok(lease) => {
                    // A panic costs these writes their answer, and the task goes on with the next.
                    let written = AssertUnwindSafe(self.write_all(&jobs, &*lease)).catch_unwind();
                    written.await.unwrap_or_default()
                }
                Err(cause) => vec![Err(cause.into()); jobs.len()],
            };
            for (job, outcome) in jobs.into_iter().zip(outcomes) {
                job.reply.send(outcome).ok();
            }
        }
    }

    async fn lease(&self) -> Result<Box<dyn Lease>, Unavailable> {
        let name = format!("notes-{}", self.backends.tenant);
        let lease = self.backends.leases.acquire(&name, LEASE_TIMEOUT).await?;
        lease.ok_or_else(|| Unavailable::new("another process kept the lease on the notes"))
    }

    /// Writes the jobs in as few commits as it can. If one surely wrote nothing, each job is tried
    /// alone, so that the one at fault fails alone.
    async fn write_all(&self, jobs: &[NoteWriteJob], lease: &dyn Lease) -> Vec<NoteWriteReply> {
        let (mut outcomes, mut together) = (Vec::new(), jobs.len());
        while let Some(group) =
            jobs.get(outcomes.len()..).and_then(|rest| rest.chunks(together).next())
        {
            let is_conflict = |it: &_| matches!(it, Err(BrainError::Conflict));
            match retry(ATTEMPTS, is_conflict, || self.write(group, lease)).await {
                Ok(done) => outcomes.extend(done),
                Err(BrainError::NotWritten(_) | BrainError::Conflict) if group.len() > 1 => {
                    together = 1
                }
                Err(failure) => outcomes.extend(vec![Err(failure); group.len()]),
            }
        }
        outcomes
    }

    /// One commit, for the first of the jobs and as many more as fit.
    async fn write(
        &self,
        jobs: &[NoteWriteJob],
        lease: &dyn Lease,
    ) -> Result<Vec<NoteWriteReply>, BrainError> {
        let mut transaction = NoteWriteTransaction::new(&self.backends, &self.indexer);
        let (mut outcomes, mut authors) = (Vec::new(), Vec::new());
        for NoteWriteJob { request, reply } in jobs {
            // A call that timed out is already on record, and must not take effect long after.
            let outcome = match reply.is_closed() {
                true => Err(Unavailable::new("the caller is gone").into()),
                false => transaction.take(request).await,
            };
            authors.extend(outcome.is_ok().then(|| request.caller.connection().principal.clone()));
            outcomes.push(outcome);
            if transaction.bytes() >= BYTES_PER_COMMIT {
                break;
            }
        }
        let changed = transaction.changed().cloned().collect();
        match transaction.commit(&authors, lease).await {
            Ok(()) => {}
            Err(unsure @ BrainError::Uncertain(_)) => {
                let done = outcomes.iter_mut().filter(|outcome| outcome.is_ok());
                done.for_each(|outcome| *outcome = Err(unsure.clone()));
            }
            Err(failure) => return Err(failure),
        }
        // The caller of an uncertain write is told to look for its effect, so that is indexed too.
        self.index(changed).await;
        Ok(outcomes)
    }

    /// It is done under the lease, as the next write finds links and taken paths by the index.
    /// A failure here is made good when the store reports the change to the indexer.
    async fn index(&self, mut paths: Vec<NotePath>) {
        paths.retain(NotePath::is_note);
        // In a task of its own, so that slow work goes on past the wait and is not done twice.
        let Self { backends, indexer } = self.clone();
        let indexing = tokio::spawn(async move {
            if let Err(cause) = indexer.add_written(&paths).await {
                tracing::warn!(tenant = %backends.tenant, %cause, "written notes are not indexed yet");
            }
        });
        timeout(INDEX_TIMEOUT, indexing).await.ok();
    }
}
