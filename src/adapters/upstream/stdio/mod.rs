//! MCP over the pipes of one child process, which all callers share.

mod child;
pub mod lines;
mod waiting;

use std::{pin::pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{FutureExt, future::maybe_done};
use tokio::{
    io::{AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::{Notify, mpsc},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

pub use self::child::Child;
use self::{lines::Line, waiting::Waiting};
use super::{
    message::{self, Answer, Incoming, Request},
    notices::Audience,
    transport::{Driver, Failure, Outage, Transport},
};

/// Room for every call in flight and its cancellation. Past this a call waits, and a message that
/// has no answer is dropped.
const QUEUED_LINES: usize = 2048;
const READ_BUFFER_BYTES: usize = 64 << 10;
/// How long to wait for each of the last things that a dying child has to say.
const LAST_WAIT: Duration = Duration::from_millis(500);

/// One task writes whole lines, so a call that is dropped cannot leave half of one.
enum Outgoing {
    /// Its line stays with its waiter, and so is freed if that gives up.
    Request(u64),
    OneWay(String),
}

#[derive(Clone)]
struct Pipes {
    outgoing: mpsc::Sender<Outgoing>,
    waiting: Arc<Waiting>,
}

/// The child lives as long as the driver, whoever still holds the transport.
pub fn attach(
    child: Child,
    reply_bytes: usize,
    changed: Arc<Notify>,
) -> (Box<dyn Transport>, Driver) {
    let (outgoing, lines) = mpsc::channel(QUEUED_LINES);
    let pipes = Pipes { outgoing, waiting: Arc::default() };
    let queue = Queue { lines, waiting: pipes.waiting.clone() };
    (Box::new(pipes.clone()), pipes.drive(child, queue, reply_bytes, changed).boxed())
}

impl Pipes {
    async fn drive(
        self,
        child: Child,
        mut queue: Queue,
        reply_bytes: usize,
        changed: Arc<Notify>,
    ) -> Outage {
        let Child { mut group, stdin, stdout, stderr } = child;
        let last_words = AbortOnDropHandle::new(tokio::spawn(stderr.last_words()));
        let mut reading = pin!(maybe_done(self.read(stdout, reply_bytes, &changed)));
        tokio::select! {
            () = &mut reading => {}
            () = queue.write(stdin) => {}
            _ = group.leader_exit() => {}
        }
        let exit = timeout(LAST_WAIT, group.leader_exit()).await;
        drop(group);
        timeout(LAST_WAIT, reading).await.ok();
        let last_words = timeout(LAST_WAIT, last_words).await.ok().and_then(Result::ok);
        Outage {
            cause: exit.unwrap_or_else(|_| "closed its pipes".to_owned()),
            last_words: Some(last_words.unwrap_or_default()),
        }
    }

    async fn read(&self, stdout: ChildStdout, limit: usize, changed: &Notify) {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, stdout);
        while let Some(line) = lines::next(&mut reader, limit).await {
            match line {
                Line::Whole(line) => self.receive(Incoming::read(&line), changed),
                Line::TooLong(Some(id)) => self.waiting.settle(id, Err(Failure::too_large(limit))),
                Line::TooLong(None) => {}
            }
        }
    }

    fn receive(&self, message: Incoming, changed: &Notify) {
        match message {
            Incoming::Answer { id: Some(id), answer } => self.waiting.settle(id, Ok(answer)),
            Incoming::Garbled { id } => self.waiting.settle(id, Err(Failure::garbled())),
            Incoming::Question { reply } => self.tell(reply),
            Incoming::Progress(params) => self.waiting.progress(params),
            Incoming::Log(params) => self.waiting.log(params),
            Incoming::ListChanged => changed.notify_one(),
            Incoming::Answer { id: None, .. } | Incoming::Other => {}
        }
    }

    /// If the queue is full, the child is not reading, and would not see this either.
    fn tell(&self, line: String) {
        self.outgoing.try_send(Outgoing::OneWay(line)).ok();
    }
}

#[async_trait]
impl Transport for Pipes {
    async fn request(
        &self,
        request: Request,
        audience: Option<Audience>,
    ) -> Result<Answer, Failure> {
        let Request { id, body: line, .. } = request;
        let settled = self.waiting.add(id, line, audience);
        let _unfinished = Unfinished { pipes: self, id };
        let queued = self.outgoing.send(Outgoing::Request(id)).await;
        queued.map_err(|_| waiting::not_running())?;
        settled.await.unwrap_or_else(|_| Err(waiting::ended_midway()))
    }

    async fn initialized(&self, _: &'static str) -> Result<(), Failure> {
        self.tell(message::INITIALIZED.to_owned());
        Ok(())
    }

    async fn listen(&self) -> Result<(), Failure> {
        // Every message comes by the one pipe, which the driver reads.
        std::future::pending().await
    }
}

/// The far end of the queue. Dropping it fails every request, now and later.
struct Queue {
    lines: mpsc::Receiver<Outgoing>,
    waiting: Arc<Waiting>,
}

impl Queue {
    async fn write(&mut self, mut stdin: ChildStdin) {
        while let Some(outgoing) = self.lines.recv().await {
            let (request, line) = match outgoing {
                Outgoing::Request(id) => (Some(id), self.waiting.take_line(id)),
                Outgoing::OneWay(line) => (None, Some(line)),
            };
            let Some(mut line) = line else { continue };
            line.push('\n');
            if stdin.write_all(line.as_bytes()).await.is_err() {
                if let Some(id) = request {
                    self.waiting.settle(id, Err(waiting::not_running()));
                }
                return;
            }
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.lines.close();
        self.waiting.fail_all();
    }
}

/// Cancels the request `id` when it is dropped, unless it was answered.
struct Unfinished<'a> {
    pipes: &'a Pipes,
    id: u64,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if self.pipes.waiting.abandon(self.id) {
            self.pipes.tell(message::cancellation(self.id));
        }
    }
}
