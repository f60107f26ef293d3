//! The state of one upstream's connection: the supervisor writes it, and calls wait on it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::catalog::IndexedCatalog;
use super::change_notifications::ChangeNotifications;
use super::dialer::STDIO_TIMEOUT;
use super::session::UpstreamSession;
use super::transport::UpstreamOutage;
use crate::domain::primitives::UpstreamName;
use crate::ports::Unavailable;
use crate::ports::tools::UpstreamStatus;

/// How long a call waits for a connection to be made.
const CONNECT_WAIT: Duration = Duration::from_secs(5);

const FAILURES_TO_REPORT: u32 = 3;

/// A session, and what was last read through it.
pub struct SessionWithCatalog {
    pub session: Arc<UpstreamSession>,
    pub offer: IndexedCatalog,
}

enum UpstreamLinkState {
    Connecting,
    Up(Arc<SessionWithCatalog>),
    Down { cause: String },
}

pub struct UpstreamConnectionState {
    pub name: UpstreamName,
    pub changes: Arc<ChangeNotifications>,
    /// Notified when the catalog should be read again because of what a caller did, which may be a loop.
    pub asked: Notify,
    /// Notified when a call ran out of time.
    pub timed_out: Notify,
    /// Notified when a call is waiting for a connection.
    pub wanted: Notify,
    /// It was stopped on purpose, so only a call starts it again.
    pub is_idle: AtomicBool,
    /// It is to be started and no attempt has failed, so a call waits for as long as a start may take.
    pub is_starting: AtomicBool,
    pub last_call: Mutex<Instant>,
    calls: ArcSwap<TaskTracker>,
    failures_in_a_row: AtomicU32,
    state: watch::Sender<UpstreamLinkState>,
    status: watch::Sender<UpstreamStatus>,
}

impl UpstreamConnectionState {
    pub fn new(name: UpstreamName, is_starting: bool) -> Self {
        Self {
            name,
            changes: Arc::default(),
            is_idle: AtomicBool::new(false),
            is_starting: AtomicBool::new(is_starting),
            last_call: Mutex::new(Instant::now()),
            asked: Notify::new(),
            timed_out: Notify::new(),
            wanted: Notify::new(),
            calls: ArcSwap::default(),
            failures_in_a_row: AtomicU32::new(0),
            state: watch::Sender::new(UpstreamLinkState::Connecting),
            status: watch::Sender::default(),
        }
    }

    pub fn status(&self) -> watch::Receiver<UpstreamStatus> {
        self.status.subscribe()
    }

    /// The connection. If there is none, this asks for an attempt now and gives its result.
    /// It gives up well within `call_timeout`, past which a call would count as possibly run.
    pub async fn live(&self, call_timeout: Duration) -> Result<Arc<SessionWithCatalog>, String> {
        let mut state = self.state.subscribe();
        let waiting = async {
            let mut was_tried = false;
            loop {
                match &*state.borrow_and_update() {
                    UpstreamLinkState::Up(live) if !live.session.broken.is_cancelled() => {
                        return Some(Ok(live.clone()));
                    }
                    UpstreamLinkState::Down { cause } if was_tried => {
                        return Some(Err(cause.clone()));
                    }
                    _ => self.wanted.notify_one(),
                }
                state.changed().await.ok()?;
                was_tried = true;
            }
        };
        let wait = if self.is_starting.load(Relaxed) { STDIO_TIMEOUT } else { CONNECT_WAIT };
        let outcome =
            tokio::time::timeout(wait.min(call_timeout / 2), waiting).await.ok().flatten();
        outcome.unwrap_or_else(|| Err("is not connected yet".to_owned()))
    }

    /// To be held while a call is in flight.
    pub fn call_token(&self) -> TaskTrackerToken {
        self.calls.load().token()
    }

    /// Waits for the calls that are in flight now, and for no later one.
    pub async fn current_calls_ended(&self) {
        let calls = self.calls.swap(Arc::default());
        calls.close();
        let next = self.call_token();
        // The next to ask must wait for these too, even if this caller does not.
        let ended = tokio::spawn(async move {
            calls.wait().await;
            drop(next);
        });
        ended.await.ok();
    }

    /// An upstream that lists its tools, but fails call after call, is of no use either.
    pub fn count_call(&self, has_failed: bool) {
        if has_failed {
            if self.failures_in_a_row.fetch_add(1, Relaxed) + 1 == FAILURES_TO_REPORT {
                let cause = format!("has failed {FAILURES_TO_REPORT} calls in a row");
                self.report(&UpstreamOutage { cause, stderr_tail: None });
            }
        } else if self.failures_in_a_row.swap(0, Relaxed) >= FAILURES_TO_REPORT {
            self.status.send_modify(|status| status.fault = None);
        }
    }

    pub fn connecting(&self) {
        self.failures_in_a_row.store(0, Relaxed);
        self.state.send_replace(UpstreamLinkState::Connecting);
    }

    pub fn up(&self, live: SessionWithCatalog) {
        self.is_starting.store(false, Relaxed);
        let catalog = live.offer.catalog.clone();
        self.state.send_replace(UpstreamLinkState::Up(Arc::new(live)));
        self.status.send_if_modified(|status| {
            let is_failing = self.failures_in_a_row.load(Relaxed) >= FAILURES_TO_REPORT;
            let is_back =
                status.fault.take_if(|_| !is_failing).is_some() || status.catalog.is_none();
            if is_back {
                tracing::info!(upstream = %self.name, "upstream connected");
            }
            let differs = status.catalog.as_ref() != Some(&catalog);
            if differs {
                status.catalog = Some(catalog);
            }
            is_back || differs
        });
    }

    /// An attempt to connect has failed.
    pub fn down(&self, outage: &UpstreamOutage) {
        self.is_starting.store(false, Relaxed);
        self.report(outage);
        self.state.send_replace(UpstreamLinkState::Down { cause: outage.cause.clone() });
    }

    /// Tells the operator, once for each new cause.
    pub fn report(&self, outage: &UpstreamOutage) {
        let summary = self.says(&outage.cause);
        self.status.send_if_modified(|status| {
            if status.fault.as_ref().is_some_and(|known| known.0.starts_with(&summary)) {
                return false;
            }
            let fault = match outage.stderr_tail.as_deref() {
                None | Some("") => summary,
                Some(words) => format!("{summary}; it last wrote: {words}"),
            };
            tracing::warn!(upstream = %self.name, "{fault}");
            status.fault = Some(Unavailable(fault));
            true
        });
    }

    pub fn says(&self, cause: impl std::fmt::Display) -> String {
        format!("The upstream `{}` {cause}", self.name)
    }
}
