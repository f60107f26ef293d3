//! The requests that a child has yet to answer.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::oneshot;

use crate::{
    adapters::upstream::{
        message::Answer,
        notices::{self, Audience},
        transport::Failure,
    },
    domain::json::RawObject,
};

type Settled = Result<Answer, Failure>;

struct Waiter {
    settled: oneshot::Sender<Settled>,
    audience: Option<Audience>,
    is_written: bool,
}

#[derive(Default)]
pub struct Waiting(Mutex<HashMap<u64, Waiter>>);

impl Waiting {
    pub fn add(&self, id: u64, audience: Option<Audience>) -> oneshot::Receiver<Settled> {
        let (settled, receiver) = oneshot::channel();
        self.lock().insert(id, Waiter { settled, audience, is_written: false });
        receiver
    }

    /// Notes whether the child may have the request, and says whether anyone still waits for it.
    pub fn set_written(&self, id: u64, is_written: bool) -> bool {
        self.lock().get_mut(&id).map(|waiter| waiter.is_written = is_written).is_some()
    }

    pub fn settle(&self, id: u64, settled: Settled) {
        if let Some(waiter) = self.lock().remove(&id) {
            waiter.settled.send(settled).ok();
        }
    }

    /// Stops waiting, and says whether that leaves the child working on a call.
    pub fn abandon(&self, id: u64) -> bool {
        self.lock().remove(&id).is_some_and(|waiter| waiter.is_written && waiter.audience.is_some())
    }

    pub fn progress(&self, params: RawObject) {
        let waiters = self.lock();
        let waiter = notices::subject(&params).and_then(|id| waiters.get(&id));
        if let Some(audience) = waiter.and_then(|waiter| waiter.audience.as_ref()) {
            audience.progress(params);
        }
    }

    /// A log message names no request, so among several calls it could reach the wrong caller.
    pub fn log(&self, params: RawObject) {
        let waiters = self.lock();
        let mut audiences = waiters.values().filter_map(|waiter| waiter.audience.as_ref());
        if let (Some(only), None) = (audiences.next(), audiences.next()) {
            only.log(params);
        }
    }

    pub fn fail_all(&self) {
        for (_, waiter) in self.lock().drain() {
            let failure = if waiter.is_written { ended_midway() } else { not_running() };
            waiter.settled.send(Err(failure)).ok();
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Waiter>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn ended_midway() -> Failure {
    Failure::Unanswered("ended before it answered".to_owned())
}

pub fn not_running() -> Failure {
    Failure::Declined("is not running".to_owned())
}
