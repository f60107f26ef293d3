//! The requests that a child has yet to answer.

use std::{
    collections::HashMap,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::adapters::mcp::client::message::UpstreamResponse;
use crate::adapters::mcp::client::notifications;
use crate::adapters::mcp::client::notifications::NotificationFilter;
use crate::adapters::mcp::client::transport::TransportError;
use crate::domain::primitives::{ConnectionId, RawJsonObject};

type RequestResult = Result<UpstreamResponse, TransportError>;

struct PendingRequest {
    settled: oneshot::Sender<RequestResult>,
    audience: Option<NotificationFilter>,
    /// Until the child may have it.
    unwritten: Option<String>,
}

#[derive(Default)]
pub struct PendingRequests {
    waiters: Mutex<HashMap<u64, PendingRequest>>,
    first_caller: OnceLock<ConnectionId>,
    /// Whether another connection than the first has ever called this child.
    is_shared: AtomicBool,
}

impl PendingRequests {
    pub fn add(
        &self,
        id: u64,
        line: String,
        audience: Option<NotificationFilter>,
    ) -> oneshot::Receiver<RequestResult> {
        if let Some(NotificationFilter { connection, .. }) = audience
            && *self.first_caller.get_or_init(|| connection) != connection
        {
            self.is_shared.store(true, Ordering::SeqCst);
        }
        let (settled, receiver) = oneshot::channel();
        self.waiters.lock().insert(id, PendingRequest { settled, audience, unwritten: Some(line) });
        receiver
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

    /// Stops waiting, and says whether that leaves the child working on a call.
    pub fn abandon(&self, id: u64) -> bool {
        self.waiters
            .lock()
            .remove(&id)
            .is_some_and(|waiter| waiter.unwritten.is_none() && waiter.audience.is_some())
    }

    pub fn progress(&self, params: RawJsonObject) {
        let waiters = self.waiters.lock();
        let waiter = notifications::subject(&params).and_then(|id| waiters.get(&id));
        if let Some(audience) = waiter.and_then(|waiter| waiter.audience.as_ref()) {
            audience.progress(params);
        }
    }

    /// A log message names no request, and may be about one that is long over. So it is passed on
    /// only if it cannot be about another connection's.
    pub fn log(&self, params: RawJsonObject) {
        let waiters = self.waiters.lock();
        let mut audiences = waiters.values().filter_map(|waiter| waiter.audience.as_ref());
        if let (Some(only), None) = (audiences.next(), audiences.next())
            && !self.is_shared.load(Ordering::SeqCst)
        {
            only.log(params);
        }
    }

    pub fn fail_all(&self) {
        for (_, waiter) in self.waiters.lock().drain() {
            let failure = if waiter.unwritten.is_none() { ended_midway() } else { not_running() };
            waiter.settled.send(Err(failure)).ok();
        }
    }
}

pub fn ended_midway() -> TransportError {
    TransportError::Unanswered("ended before it answered".to_owned())
}

pub fn not_running() -> TransportError {
    TransportError::Declined("is not running".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_is_given_up_before_it_is_written_leaves_nothing_behind() {
        let waiting = PendingRequests::default();
        let _settled = [1, 2].map(|id| waiting.add(id, format!("line {id}"), None));
        assert!(!waiting.abandon(1));
        assert_eq!([1, 2].map(|id| waiting.take_line(id)), [None, Some("line 2".to_owned())]);
    }
}
