//! The requests that an upstream has yet to answer, where all its messages come by one stream.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};

use super::message::{UpstreamMessage, UpstreamQuestion, UpstreamResponse};
use super::news::UpstreamNews;
use super::notifications::NotificationFilter;
use super::transport::TransportError;
use super::{message, notifications};
use crate::domain::primitives::{ConnectionId, RawJsonObject};

/// Room for every call in flight and its cancellation. Past this a call waits, and a message that
/// has no answer is dropped.
const QUEUED_MESSAGES: usize = 2048;
const MAX_QUESTIONS_PER_CALL: usize = 64;

type RequestResult = Result<UpstreamResponse, TransportError>;

/// One task writes whole messages, so a call that is dropped cannot leave half of one.
pub enum QueuedMessage {
    /// Its line stays with its waiter, and so is freed if that gives up.
    Request(u64),
    OneWay(String),
}

struct PendingRequest {
    settled: oneshot::Sender<RequestResult>,
    audience: Option<NotificationFilter>,
    /// Until the upstream may have it.
    unwritten: Option<String>,
    questions: JoinSet<()>,
}

pub struct PendingRequests {
    pub outgoing: mpsc::Sender<QueuedMessage>,
    news: Arc<UpstreamNews>,
    waiters: Mutex<BTreeMap<u64, PendingRequest>>,
    first_caller: OnceLock<ConnectionId>,
    /// Whether another connection than the first has ever called this upstream.
    is_shared: AtomicBool,
    /// Whether it may still be working on a call that nobody waits for.
    has_abandoned: AtomicBool,
}

impl PendingRequests {
    pub fn new(news: Arc<UpstreamNews>) -> (Arc<Self>, mpsc::Receiver<QueuedMessage>) {
        let (outgoing, queue) = mpsc::channel(QUEUED_MESSAGES);
        let (waiters, first_caller, is_shared, has_abandoned) = Default::default();
        (Arc::new(Self { outgoing, news, waiters, first_caller, is_shared, has_abandoned }), queue)
    }

    pub fn add(
        &self,
        id: u64,
        line: String,
        audience: Option<NotificationFilter>,
    ) -> Result<(oneshot::Receiver<RequestResult>, CancelOnDrop<'_>), TransportError> {
        if let Some(NotificationFilter { connection, .. }) = audience
            && *self.first_caller.get_or_init(|| connection) != connection
        {
            self.is_shared.store(true, SeqCst);
        }
        let (settled, receiver) = oneshot::channel();
        self.waiters.lock().insert(
            id,
            PendingRequest { settled, audience, unwritten: Some(line), questions: JoinSet::new() },
        );
        let unfinished = CancelOnDrop { waiting: self, id };
        if self.outgoing.is_closed() { Err(not_running()) } else { Ok((receiver, unfinished)) }
    }

    /// The request to write, if anyone still waits for it.
    pub fn take_line(&self, id: u64) -> Option<String> {
        self.waiters.lock().get_mut(&id)?.unwritten.take()
    }

    pub fn settle(&self, id: u64, settled: RequestResult) {
        if let Some(waiter) = self.waiters.lock().remove(&id) {
            waiter.settled.send(settled).ok();
        }
    }

    pub fn receive(&self, message: UpstreamMessage) {
        match message {
            UpstreamMessage::Answer { id: Some(id), answer } => self.settle(id, Ok(answer)),
            UpstreamMessage::Garbled { id } => self.settle(id, Err(TransportError::garbled())),
            UpstreamMessage::Question(question) => self.ask(question),
            UpstreamMessage::Progress(params) => self.progress(params),
            UpstreamMessage::Log(params) => self.log(params),
            UpstreamMessage::ListChanged => self.news.changed.notify_one(),
            UpstreamMessage::ResourceUpdated(uri) => self.news.resource_updated(&uri),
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

    fn progress(&self, params: RawJsonObject) {
        let waiters = self.waiters.lock();
        let waiter = notifications::subject(&params).and_then(|id| waiters.get(&id));
        if let Some(audience) = waiter.and_then(|waiter| waiter.audience.as_ref()) {
            audience.progress(params);
        }
    }

    /// A log message names no request, and may be about one that is long over. So it is passed on
    /// only if it cannot be about another connection's.
    fn log(&self, params: RawJsonObject) {
        let waiters = self.waiters.lock();
        let mut audiences = waiters.values().filter_map(|waiter| waiter.audience.as_ref());
        if let (Some(only), None) = (audiences.next(), audiences.next())
            && !self.is_shared.load(SeqCst)
        {
            only.log(params);
        }
    }

    /// A question names no request either. It goes to the newest call, if every call that it could
    /// be about is of one connection.
    fn ask(&self, question: UpstreamQuestion) {
        let mut waiters = self.waiters.lock();
        let mut calls = waiters
            .values_mut()
            .rev()
            .filter_map(|it| Some((it.audience.as_ref()?, &mut it.questions)));
        let is_doubtful = self.is_shared.load(SeqCst) && self.has_abandoned.load(SeqCst);
        match calls.next() {
            Some((newest, questions))
                if question.is_for_a_client()
                    && !is_doubtful
                    && questions.len() < MAX_QUESTIONS_PER_CALL
                    && calls.all(|(other, _)| other.connection == newest.connection) =>
            {
                let (relay, outgoing) = (newest.relay.clone(), self.outgoing.clone());
                questions.spawn(async move {
                    outgoing.send(QueuedMessage::OneWay(question.answer(relay).await)).await.ok();
                });
            }
            _ => self.tell(question.answer_alone()),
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
        let mut waiters = self.waiting.waiters.lock();
        if waiters
            .remove(&self.id)
            .is_some_and(|it| it.unwritten.is_none() && it.audience.is_some())
        {
            self.waiting.has_abandoned.store(true, SeqCst);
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
