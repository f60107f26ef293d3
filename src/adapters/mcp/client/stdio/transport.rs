use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::maybe_done;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::child::ChildProcess;
use super::lines;
use super::lines::StdoutLine;
use crate::adapters::mcp::client::change_notifications::ChangeNotifications;
use crate::adapters::mcp::client::message::{OutgoingRequest, UpstreamMessage, UpstreamResponse};
use crate::adapters::mcp::client::notifications::NotificationFilter;
use crate::adapters::mcp::client::pending_requests::{PendingRequests, QueuedMessage};
use crate::adapters::mcp::client::transport::{
    Transport, TransportError, TransportTask, UpstreamOutage,
};
use crate::adapters::mcp::client::{message, pending_requests};

const READ_BUFFER_BYTES: usize = 64 << 10;
/// How long to wait for each of the last things that a dying child has to say.
const LAST_WAIT: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct StdioTransport {
    waiting: Arc<PendingRequests>,
}

/// The child lives as long as the driver, whoever still holds the transport.
pub fn attach(
    child: ChildProcess,
    reply_bytes: usize,
    changes: Arc<ChangeNotifications>,
) -> (Box<dyn Transport>, TransportTask) {
    let (waiting, lines) = PendingRequests::new(changes);
    let pipes = StdioTransport { waiting };
    let queue = StdinQueue { lines, waiting: pipes.waiting.clone() };
    (Box::new(pipes.clone()), pipes.drive(child, queue, reply_bytes).boxed())
}

impl StdioTransport {
    async fn drive(
        self,
        child: ChildProcess,
        mut queue: StdinQueue,
        reply_bytes: usize,
    ) -> UpstreamOutage {
        let ChildProcess { mut group, stdin, stdout, stderr } = child;
        let stderr_tail = AbortOnDropHandle::new(tokio::spawn(stderr.stderr_tail()));
        let mut reading = pin!(maybe_done(self.read(stdout, reply_bytes)));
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

    async fn read(&self, stdout: ChildStdout, limit: usize) {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, stdout);
        while let Some(line) = lines::next(&mut reader, limit).await {
            match line {
                StdoutLine::Whole(line) => self.waiting.receive(UpstreamMessage::read(&line)),
                StdoutLine::TooLong(Some(id)) => {
                    self.waiting.settle(id, Err(TransportError::too_large(limit)))
                }
                StdoutLine::TooLong(None) => {}
            }
        }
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
        let (settled, _unfinished) = self.waiting.add(id, line, audience)?;
        let queued = self.waiting.outgoing.send(QueuedMessage::Request(id)).await;
        queued.map_err(|_| pending_requests::not_running())?;
        settled.await.unwrap_or_else(|_| Err(pending_requests::ended_midway()))
    }

    async fn initialized(&self, _: &'static str) -> Result<(), TransportError> {
        self.waiting.tell(message::INITIALIZED.to_owned());
        Ok(())
    }

    async fn listen(&self) -> Result<(), TransportError> {
        // Every message comes by the one pipe, which the driver reads.
        std::future::pending().await
    }
}

/// The far end of the queue. Dropping it fails every request, now and later.
struct StdinQueue {
    lines: mpsc::Receiver<QueuedMessage>,
    waiting: Arc<PendingRequests>,
}

impl StdinQueue {
    async fn write(&mut self, mut stdin: ChildStdin) {
        while let Some(outgoing) = self.lines.recv().await {
            let (request, line) = match outgoing {
                QueuedMessage::Request(id) => (Some(id), self.waiting.take_line(id)),
                QueuedMessage::OneWay(line) => (None, Some(line)),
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
