//! Keeps one upstream connected, and its catalog current.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::FutureExt;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::catalog::IndexedCatalog;
use super::dialer::UpstreamDialer;
use super::link_state::{SessionWithCatalog, UpstreamConnectionState};
use super::session::UpstreamSession;
use super::transport::{TransportError, TransportTask, UpstreamOutage};
use crate::adapters::mcp::protocol::ProtocolEra;

const REREAD_EVERY: Duration = Duration::from_secs(30);
/// However many callers ask, the listings that they cause are this far apart.
const ASKED_PAUSE: Duration = Duration::from_secs(5);
/// However many calls wait, a failed attempt to connect is not repeated sooner.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How long a child that has nothing else to do may take to show that it is alive.
const PROBE_WAIT: Duration = Duration::from_secs(5);
/// However many notifications ask, attempts and listings are this far apart.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct UpstreamSupervisor<'a> {
    pub link: &'a UpstreamConnectionState,
    pub route: &'a UpstreamDialer,
    pub has_calls: &'a (dyn Fn() -> bool + Sync),
}

impl UpstreamSupervisor<'_> {
    pub async fn run(&self) {
        let (mut pauses, mut first) = (ReconnectBackoff::new(), ProtocolEra::Modern);
        loop {
            let least_pause = match self.connect(&mut first).await {
                Ok((live, driver)) => {
                    let outage = self.serve(live, driver).await;
                    self.link.is_starting.fetch_or(!self.route.is_http(), Relaxed);
                    self.link.connecting();
                    if self.link.is_idle.swap(false, Relaxed) {
                        self.link.wanted.notified().await;
                        *self.link.last_call.lock() = Instant::now();
                        continue;
                    }
                    match outage {
                        // By now, stderr may hold what callers sent.
                        Some(outage) => {
                            self.link.report(&UpstreamOutage { stderr_tail: None, ..outage })
                        }
                        None => self.link.wanted.notify_one(),
                    }
                    LEAST_PAUSE
                }
                Err(outage) => {
                    self.link.down(&outage);
                    PAUSE_AFTER_FAILURE
                }
            };
            let wanted = timeout(pauses.next(), self.link.wanted.notified());
            let _ = tokio::join!(sleep(least_pause), wanted);
            self.link.connecting();
        }
    }

    async fn connect(
        &self,
        first: &mut ProtocolEra,
    ) -> Result<(SessionWithCatalog, TransportTask), UpstreamOutage> {
        let (session, mut driver) = match self.handshake(*first, false).await {
            // Some older servers exit when their first request is not `initialize`.
            Err((UpstreamOutage { stderr_tail: Some(_), .. }, _))
                if *first == ProtocolEra::Modern =>
            {
                self.handshake(ProtocolEra::Legacy, false).await.map_err(|(outage, _)| outage)?
            }
            // A server of the older transport turns down a post to its address.
            Err((outage, true)) if self.route.is_http() => {
                self.handshake(ProtocolEra::Legacy, true).await.map_err(|_| outage)?
            }
            other => other.map_err(|(outage, _)| outage)?,
        };
        if !self.route.is_http() {
            *first = session.era;
        }
        let live = tokio::select! {
            biased;
            outage = &mut driver => return Err(UpstreamOutage { stderr_tail: None, ..outage }),
            live = self.read(&session) => live?,
        };
        Ok((live, driver))
    }

    /// With a failure comes whether the upstream turned the handshake down.
    async fn handshake(
        &self,
        first: ProtocolEra,
        as_sse: bool,
    ) -> Result<(Arc<UpstreamSession>, TransportTask), (UpstreamOutage, bool)> {
        let failed = |failure: TransportError| {
            let was_declined = matches!(failure, TransportError::Declined(_));
            (failure.into(), was_declined)
        };
        let (transport, mut driver) =
            self.route.open(self.link.changes.clone(), as_sse).await.map_err(failed)?;
        let opening =
            UpstreamSession::open(transport, first, &self.route.capabilities, self.route.is_http());
        let session = tokio::select! {
            biased;
            outage = &mut driver => return Err((outage, false)),
            session = self.route.with_timeout("its handshake", opening) => session.map_err(failed)?,
        };
        Ok((Arc::new(session), driver))
    }

    async fn read(
        &self,
        session: &Arc<UpstreamSession>,
    ) -> Result<SessionWithCatalog, TransportError> {
        let mirrors = self.route.is_http() && session.era == ProtocolEra::Modern;
        let reading = IndexedCatalog::read(session, mirrors, self.route.lists_resources());
        let offer = self.route.with_timeout("its lists", reading).await?;
        Ok(SessionWithCatalog { session: session.clone(), offer })
    }

    /// Returns when the session is over: with an outage, unless a new session may be all it takes.
    async fn serve(
        &self,
        live: SessionWithCatalog,
        driver: TransportTask,
    ) -> Option<UpstreamOutage> {
        let session = live.session.clone();
        self.link.up(live);
        tokio::select! {
            outage = driver => Some(outage),
            () = session.broken.cancelled() => None,
            failure = self.keep_current(&session) => (failure != TransportError::Stale).then(|| failure.into()),
            () = self.keep_listening(&session) => None,
            () = self.keep_subscribed(&session) => None,
            () = self.until_idle() => None,
            failure = self.until_hung(&session), if !self.route.is_http() => Some(failure.into()),
        }
    }

    async fn keep_current(&self, session: &Arc<UpstreamSession>) -> TransportError {
        let mut next_asked = Instant::now();
        loop {
            let asked = async {
                sleep_until(next_asked).await;
                self.link.asked.notified().await;
            };
            tokio::select! {
                _ = timeout(REREAD_EVERY, self.link.changes.changed.notified()) => {}
                () = asked => next_asked = Instant::now() + ASKED_PAUSE,
            }
            match self.read(session).await {
                Ok(live) => self.link.up(live),
                // A child that is busy with a call is not to be killed for it.
                Err(TransportError::Unanswered(_))
                    if !self.route.is_http() && (self.has_calls)() => {}
                Err(failure @ TransportError::Declined(_)) if !self.route.is_http() => {
                    self.link.report(&failure.into());
                }
                Err(failure) => return failure,
            }
            sleep(LEAST_PAUSE).await;
        }
    }

    /// After a call has timed out, a child must answer something. Many handle one request at a
    /// time, so it first gets to finish the calls that were sent before the question.
    async fn until_hung(&self, session: &UpstreamSession) -> TransportError {
        loop {
            self.link.timed_out.notified().await;
            let method = if session.declares("tools") { "tools/list" } else { "ping" };
            let time_limit = async {
                self.link.current_calls_ended().await;
                sleep(PROBE_WAIT).await;
            };
            tokio::select! {
                _ = session.ask(method, Value::Null) => {}
                () = time_limit => return TransportError::Unanswered("has hung, and is started again".to_owned()),
            }
        }
    }

    /// Returns once the session has been marked as stopped on purpose.
    async fn until_idle(&self) {
        let Some(idle) = self.route.idle else { return std::future::pending().await };
        *self.link.last_call.lock() = Instant::now();
        loop {
            let due = *self.link.last_call.lock() + idle;
            let is_used = (self.has_calls)() || !self.link.changes.wanted().is_empty();
            if !is_used && due <= Instant::now() {
                break;
            }
            sleep_until(due.max(Instant::now() + LEAST_PAUSE)).await;
        }
        self.link.is_idle.store(true, Relaxed);
        self.link.is_starting.store(true, Relaxed);
        // A wish for a connection from before this one was made must not start the next.
        self.link.wanted.notified().now_or_never();
        self.link.connecting();
        if (self.has_calls)() {
            self.link.wanted.notify_one();
        }
    }

    /// Never returns. A new session is told of the subscriptions that the last one had.
    async fn keep_subscribed(&self, session: &UpstreamSession) {
        let (changes, mut sent) = (&self.link.changes, BTreeSet::new());
        loop {
            let wanted = changes.wanted();
            let is_over = async {
                loop {
                    timeout(REREAD_EVERY, changes.subscribed.notified()).await.ok();
                    if changes.wanted() != wanted {
                        break;
                    }
                }
            };
            tokio::select! {
                biased;
                () = session.subscribe(&mut sent, &wanted) => sleep(PAUSE_AFTER_FAILURE).await,
                () = is_over => {}
            }
        }
    }

    /// Never returns.
    async fn keep_listening(&self, session: &UpstreamSession) {
        let mut pauses = ReconnectBackoff::new();
        while !matches!(session.listen().await, Err(TransportError::Declined(_))) {
            // The upstream may have restarted, and a change may go unheard until we are back.
            self.link.changes.changed.notify_one();
            sleep(pauses.next()).await;
        }
        std::future::pending().await
    }
}

/// Back-off that starts afresh once an attempt has lasted.
struct ReconnectBackoff {
    backoff: ExponentialBackoff,
    last: Instant,
}

impl ReconnectBackoff {
    fn new() -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_PAUSE)
            .without_max_times();
        Self { backoff: backoff.build(), last: Instant::now() }
    }

    fn next(&mut self) -> Duration {
        if self.last.elapsed() > 2 * LONGEST_PAUSE {
            *self = Self::new();
        }
        self.last = Instant::now();
        self.backoff.next().unwrap_or(LONGEST_PAUSE)
    }
}
