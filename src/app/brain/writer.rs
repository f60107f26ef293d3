//! The lease, the store's commit and the index update are each costly, so one task per brain takes
//! whatever writes are waiting and pays for them once.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{BrainParts, Failure, indexer::Indexer};
use crate::{
    domain::{Invalid, name::Principal},
    ports::{
        Unavailable,
        lease::Lease,
        note_store::{NoteChange, WriteError},
    },
};

const QUEUE_LENGTH: usize = 1024;
const WRITES_PER_LEASE: usize = 64;
const LEASE_PATIENCE: Duration = Duration::from_secs(20);
const INDEX_PATIENCE: Duration = Duration::from_secs(15);
const CONFLICT: &str = "the note's path was taken meanwhile, and nothing was changed; call again";

pub struct Writer {
    worker: Worker,
    /// The task starts with the first write, and ends once this is dropped and its queue is empty.
    queue: OnceLock<mpsc::Sender<Job>>,
}

#[derive(Clone)]
struct Worker {
    parts: Arc<BrainParts>,
    indexer: Arc<Indexer>,
}

struct Job {
    change: NoteChange,
    author: Principal,
    reply: oneshot::Sender<Written>,
}

type Written = Result<(), Failure>;

impl Writer {
    pub fn new(parts: Arc<BrainParts>, indexer: Arc<Indexer>) -> Self {
        Self { worker: Worker { parts, indexer }, queue: OnceLock::new() }
    }

    /// `Ok` means that the change is durable and, unless the index is failing, can be found.
    pub(super) async fn write(&self, change: NoteChange, author: Principal) -> Written {
        let queue = self.queue.get_or_init(|| {
            let (queue, jobs) = mpsc::channel(QUEUE_LENGTH);
            tokio::spawn(self.worker.clone().run(jobs));
            queue
        });
        let (reply, written) = oneshot::channel();
        let queued = queue.try_send(Job { change, author, reply });
        queued.map_err(|_| Unavailable::new("too many writes are waiting"))?;
        written.await.map_err(|_| Failure::Uncertain(Unavailable::new("the writer stopped")))?
    }
}

impl Worker {
    async fn run(self, mut queue: mpsc::Receiver<Job>) {
        while let Some(first) = queue.recv().await {
            let lease = self.lease().await;
            let waiting =
                std::iter::once(first).chain(std::iter::from_fn(|| queue.try_recv().ok()));
            // A call that timed out is already on record, and must not take effect long after.
            let live = waiting.filter(|job| !job.reply.is_closed());
            let jobs: Vec<_> = live.take(WRITES_PER_LEASE).collect();
            let results = match lease {
                Ok(lease) => self.write_each(&jobs, &*lease).await,
                Err(cause) => vec![Err(cause.into()); jobs.len()],
            };
            self.index(&jobs, &results).await;
            for (job, result) in jobs.into_iter().zip(results) {
                job.reply.send(result).ok();
            }
        }
    }

    async fn lease(&self) -> Result<Box<dyn Lease>, Unavailable> {
        let name = format!("notes-{}", self.parts.tenant);
        let lease = self.parts.leases.acquire(&name, LEASE_PATIENCE).await?;
        lease.ok_or_else(|| Unavailable::new("another process kept the lease on the notes"))
    }

    /// Writes the jobs as one. If that surely wrote nothing, each is tried alone, so that the one
    /// at fault fails alone.
    async fn write_each(&self, jobs: &[Job], lease: &dyn Lease) -> Vec<Written> {
        if jobs.len() > 1
            && let together @ (Ok(()) | Err(Failure::Uncertain(_))) = self.write(jobs, lease).await
        {
            return vec![together; jobs.len()];
        }
        let mut results = Vec::new();
        for job in jobs.chunks(1) {
            results.push(self.write(job, lease).await);
        }
        results
    }

    async fn write(&self, jobs: &[Job], lease: &dyn Lease) -> Written {
        let (changes, authors): (Vec<_>, Vec<_>) =
            jobs.iter().map(|job| (job.change.clone(), job.author.clone())).unzip();
        if !lease.is_held() {
            return Err(Unavailable::new("the lease on the notes was lost").into());
        }
        self.parts.store.write(&changes, &authors).await.map_err(|fault| match fault {
            WriteError::Conflict => Invalid::new(CONFLICT).into(),
            WriteError::Failed(cause) => Failure::NotWritten(cause),
            WriteError::Uncertain(cause) => Failure::Uncertain(cause),
        })
    }

    /// A failure here is made good when the store reports the change to the indexer.
    async fn index(&self, jobs: &[Job], results: &[Written]) {
        // The caller of an uncertain write is told to look for its effect.
        let done = jobs.iter().zip(results);
        let touched =
            done.filter(|(_, result)| matches!(result, Ok(()) | Err(Failure::Uncertain(_))));
        let paths: Vec<_> = touched.map(|(job, _)| job.change.path.clone()).collect();
        let indexed = timeout(INDEX_PATIENCE, self.indexer.add_written(&paths)).await;
        if let Err(cause) = indexed.unwrap_or_else(|late| Err(Unavailable::new(late))) {
            tracing::warn!(tenant = %self.parts.tenant, %cause, "written notes are not indexed yet");
        }
    }
}
