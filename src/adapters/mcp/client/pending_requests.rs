//! The requests that an upstream has yet to answer, where all its messages come by one stream.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::calls_in_flight::CallsInFlight;
use super::change_notifications::ChangeNotifications;
use super::message::{UpstreamMessage, UpstreamQuestion, UpstreamResponse};
use super::notifications::NotificationFilter;
use super::transport::TransportError;
use super::{message, notifications};

/// Room for every call in flight and its cancellation. Past this a call waits, and a message that
/// has no answer is dropped.
const QUEUED_MESSAGES: usize = 2048;

type RequestResult = Result<UpstreamResponse, TransportError>;

/// One task writes whole messages, so a call that is dropped cannot leave half of one.
pub enum QueuedMessage {
    /// Its line stays with its waiter, and so is freed if that gives up.
    Request(u64),
    OneWay(String),
}

struct PendingRequest {
    settled: oneshot::Sender<RequestResult>,
    /// Until the upstream may have it.
    unwritten: Option<String>,
}

pub struct PendingRequests {
    pub outgoing: mpsc::Sender<QueuedMessage>,
    changes: Arc<ChangeNotifications>,
    waiters: Mutex<BTreeMap<u64, PendingRequest>>,
    calls: CallsInFlight,
}

impl PendingRequests {
    pub fn new(changes: Arc<ChangeNotifications>) -> (Arc<Self>, mpsc::Receiver<QueuedMessage>) {
        let (outgoing, queue) = mpsc::channel(QUEUED_MESSAGES);
        let (waiters, calls) = Default::default();
        (Arc::new(Self { outgoing, changes, waiters, calls }), queue)
    }

    pub fn add(
        &self,
        id: u64,
        line: String,
        audience: Option<NotificationFilter>,
    ) -> Result<(oneshot::Receiver<RequestResult>, CancelOnDrop<'_>), TransportError> {
        if let Some(audience) = audience {
            self.calls.begin(id, audience);
        }
        let (settled, receiver) = oneshot::channel();
        self.waiters.lock().insert(id, PendingRequest { settled, unwritten: Some(line) });
        let unfinished = CancelOnDrop { waiting: self, id };
        if self.outgoing.is_closed() { Err(not_running()) } else { Ok((receiver, unfinished)) }
    }

    /// The request to write, if anyone still waits for it.
    pub fn take_line(&self, id: u64) -> Option<String> {
        self.waiters.lock().get_mut(&id)?.unwritten.take()
    }

    pub fn settle(&self, id: u64, settled: RequestResult) {
        self.calls.end(id, false);
        if let Some(waiter) = self.waiters.lock().remove(&id) {
            waiter.settled.send(settled).ok();
        }
    }

    pub fn receive(&self, message: UpstreamMessage) {
        match message {
            UpstreamMessage::Answer { id: Some(id), answer } => self.settle(id, Ok(answer)),
            UpstreamMessage::Garbled { id } => self.settle(id, Err(TransportError::garbled())),
            UpstreamMessage::Question(question) => self.ask(question),
            UpstreamMessage::Progress(params) => {
                if let Some(id) = notifications::subject(&params) {
                    self.calls.progress(id, params);
                }
            }
            UpstreamMessage::Log(params) => self.calls.log(params),
            UpstreamMessage::ListChanged => self.changes.changed.notify_one(),
            UpstreamMessage::ResourceUpdated(uri) => self.changes.resource_updated(&uri),
            UpstreamMessage::Answer { id: None, .. } | UpstreamMessage::Other => {}
        }
    }

    /// If the queue is full, the upstream is not reading, and would not see this either.
    pub fn tell(&self, line: String) {
        self.outgoing.try_send(QueuedMessage::OneWay(line)).ok();
    }

    pub fn failing_all_on_drop(&self) -> FailAllOnDrop<'_> {
        FailAllOnDrop(self)
    }

    pub fn fail_all(&self) {
        for waiter in std::mem::take(&mut *self.waiters.lock()).into_values() {
            let failure = if waiter.unwritten.is_none() { ended_midway() } else { not_running() };
            waiter.settled.send(Err(failure)).ok();
        }
    }

    fn ask(&self, question: UpstreamQuestion) {
        match self.calls.ask(question) {
            Ok(answer) => {
                let outgoing = self.outgoing.clone();
                tokio::spawn(async move {
                    outgoing.send(QueuedMessage::OneWay(answer.await)).await.ok()
                });
            }
            Err(answer) => self.tell(answer),
        }
    }
}

/// Cancels the request `id` when it is dropped, if that leaves the upstream working on a call.
pub struct CancelOnDrop<'a> {
    waiting: &'a PendingRequests,
    id: u64,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let waiter = self.waiting.waiters.lock().remove(&self.id);
        let is_abandoned = waiter.is_some_and(|it| it.unwritten.is_none());
        if self.waiting.calls.end(self.id, is_abandoned) && is_abandoned {
            self.waiting.tell(message::cancellation(self.id));
        }
    }
}

pub struct FailAllOnDrop<'a>(&'a PendingRequests);

impl Drop for FailAllOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fail_all();
    }
}

pub fn ended_midway() -> TransportError {
    TransportError::Unanswered("ended before it answered".to_owned())
}

pub fn not_running() -> TransportError {
    TransportError::Declined("is not running".to_owned())
}
