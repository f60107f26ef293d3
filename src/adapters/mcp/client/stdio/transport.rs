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

use super::child::ChildProcess;
use super::lines::StdoutLine;
use super::pending_requests::PendingRequests;
use super::{lines, pending_requests};
use crate::adapters::mcp::client::message;
use crate::adapters::mcp::client::message::{OutgoingRequest, UpstreamMessage, UpstreamResponse};
use crate::adapters::mcp::client::notifications::NotificationFilter;
use crate::adapters::mcp::client::transport::{
    Transport, TransportError, TransportTask, UpstreamOutage,
};

/// Room for every call in flight and its cancellation. Past this a call waits, and a message that
/// has no answer is dropped.
const QUEUED_LINES: usize = 2048;
const READ_BUFFER_BYTES: usize = 64 << 10;
/// How long to wait for each of the last things that a dying child has to say.
const LAST_WAIT: Duration = Duration::from_millis(500);

/// One task writes whole lines, so a call that is dropped cannot leave half of one.
enum StdinLine {
    /// Its line stays with its waiter, and so is freed if that gives up.
    Request(u64),
    OneWay(String),
}

#[derive(Clone)]
struct StdioTransport {
    outgoing: mpsc::Sender<StdinLine>,
    waiting: Arc<PendingRequests>,
}

/// The child lives as long as the driver, whoever still holds the transport.
pub fn attach(
    child: ChildProcess,
    reply_bytes: usize,
    changed: Arc<Notify>,
) -> (Box<dyn Transport>, TransportTask) {
    let (outgoing, lines) = mpsc::channel(QUEUED_LINES);
    let pipes = StdioTransport { outgoing, waiting: Arc::default() };
    let queue = StdinQueue { lines, waiting: pipes.waiting.clone() };
    (Box::new(pipes.clone()), pipes.drive(child, queue, reply_bytes, changed).boxed())
}

impl StdioTransport {
    async fn drive(
        self,
        child: ChildProcess,
        mut queue: StdinQueue,
        reply_bytes: usize,
        changed: Arc<Notify>,
    ) -> UpstreamOutage {
        let ChildProcess { mut group, stdin, stdout, stderr } = child;
        let stderr_tail = AbortOnDropHandle::new(tokio::spawn(stderr.stderr_tail()));
        let mut reading = pin!(maybe_done(self.read(stdout, reply_bytes, &changed)));
        tokio::select! {
            () = &mut reading => {}
            () = queue.write(stdin) => {}
            _ = group.leader_exit() => {}
        }
        let exit = timeout(LAST_WAIT, group.leader_exit()).await;
        drop(group);
        timeout(LAST_WAIT, reading).await.ok();
        let stderr_tail = timeout(LAST_WAIT, stderr_tail).await.ok().and_then(Result::ok);
        UpstreamOutage {
            cause: exit.unwrap_or_else(|_| "closed its pipes".to_owned()),
            stderr_tail: Some(stderr_tail.unwrap_or_default()),
        }
    }

    async fn read(&self, stdout: ChildStdout, limit: usize, changed: &Notify) {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, stdout);
        while let Some(line) = lines::next(&mut reader, limit).await {
            match line {
                StdoutLine::Whole(line) => self.receive(UpstreamMessage::read(&line), changed),
                StdoutLine::TooLong(Some(id)) => {
                    self.waiting.settle(id, Err(TransportError::too_large(limit)))
                }
                StdoutLine::TooLong(None) => {}
            }
        }
    }

    fn receive(&self, message: UpstreamMessage, changed: &Notify) {
        match message {
            UpstreamMessage::Answer { id: Some(id), answer } => self.waiting.settle(id, Ok(answer)),
            UpstreamMessage::Garbled { id } => {
                self.waiting.settle(id, Err(TransportError::garbled()))
            }
            UpstreamMessage::Question { reply } => self.tell(reply),
            UpstreamMessage::Progress(params) => self.waiting.progress(params),
            UpstreamMessage::Log(params) => self.waiting.log(params),
            UpstreamMessage::ListChanged => changed.notify_one(),
            UpstreamMessage::Answer { id: None, .. } | UpstreamMessage::Other => {}
        }
    }

    /// If the queue is full, the child is not reading, and would not see this either.
    fn tell(&self, line: String) {
        self.outgoing.try_send(StdinLine::OneWay(line)).ok();
    }
}

#[async_trait]
impl Transport for StdioTransport {
    async fn request(
        &self,
        request: OutgoingRequest,
        audience: Option<NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError> {
        let OutgoingRequest { id, body: line, .. } = request;
        let settled = self.waiting.add(id, line, audience);
        let _unfinished = CancelStdioOnDrop { pipes: self, id };
        let queued = self.outgoing.send(StdinLine::Request(id)).await;
        queued.map_err(|_| pending_requests::not_running())?;
        settled.await.unwrap_or_else(|_| Err(pending_requests::ended_midway()))
    }

    async fn initialized(&self, _: &'static str) -> Result<(), TransportError> {
        self.tell(message::INITIALIZED.to_owned());
        Ok(())
    }

    async fn listen(&self) -> Result<(), TransportError> {
        // Every message comes by the one pipe, which the driver reads.
        std::future::pending().await
    }
}

/// The far end of the queue. Dropping it fails every request, now and later.
struct StdinQueue {
    lines: mpsc::Receiver<StdinLine>,
    waiting: Arc<PendingRequests>,
}

impl StdinQueue {
    async fn write(&mut self, mut stdin: ChildStdin) {
        while let Some(outgoing) = self.lines.recv().await {
            let (request, line) = match outgoing {
                StdinLine::Request(id) => (Some(id), self.waiting.take_line(id)),
                StdinLine::OneWay(line) => (None, Some(line)),
            };
            let Some(mut line) = line else { continue };
            line.push('\n');
            if stdin.write_all(line.as_bytes()).await.is_err() {
                if let Some(id) = request {
                    self.waiting.settle(id, Err(pending_requests::not_running()));
                }
                return;
            }
        }
    }
}

impl Drop for StdinQueue {
    fn drop(&mut self) {
        self.lines.close();
        self.waiting.fail_all();
    }
}

/// Cancels the request `id` when it is dropped, unless it was answered.
struct CancelStdioOnDrop<'a> {
    pipes: &'a StdioTransport,
    id: u64,
}

impl Drop for CancelStdioOnDrop<'_> {
    fn drop(&mut self) {
        if self.pipes.waiting.abandon(self.id) {
            self.pipes.tell(message::cancellation(self.id));
        }
    }
}
