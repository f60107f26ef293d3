//! Keeps one upstream connected, and its catalog current.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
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
                    self.link.connecting();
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
        let (session, mut driver) = match self.handshake(*first).await {
            // Some older servers exit when their first request is not `initialize`.
            Err(UpstreamOutage { stderr_tail: Some(_), .. }) if *first == ProtocolEra::Modern => {
                self.handshake(ProtocolEra::Legacy).await?
            }
            other => other?,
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

    async fn handshake(
        &self,
        first: ProtocolEra,
    ) -> Result<(Arc<UpstreamSession>, TransportTask), UpstreamOutage> {
        let (transport, mut driver) = self.route.open(self.link.changed.clone()).await?;
        let session = tokio::select! {
            biased;
            outage = &mut driver => return Err(outage),
            session = self.route.with_timeout("its handshake", UpstreamSession::open(transport, first)) => session?,
        };
        Ok((Arc::new(session), driver))
    }

    async fn read(
        &self,
        session: &Arc<UpstreamSession>,
    ) -> Result<SessionWithCatalog, TransportError> {
        let mirrors = self.route.is_http() && session.era == ProtocolEra::Modern;
        let offer =
            self.route.with_timeout("its lists", IndexedCatalog::read(session, mirrors)).await?;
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
                _ = timeout(REREAD_EVERY, self.link.changed.notified()) => {}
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

    /// Never returns.
    async fn keep_listening(&self, session: &UpstreamSession) {
        let mut pauses = ReconnectBackoff::new();
        while !matches!(session.listen().await, Err(TransportError::Declined(_))) {
            // The upstream may have restarted, and a change may go unheard until we are back.
            self.link.changed.notify_one();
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
