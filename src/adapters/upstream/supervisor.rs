//! Keeps one upstream connected, and its catalog current.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    catalog::Offer,
    link::{Link, Live},
    session::{Era, Session},
    transport::{Driver, Failure, Outage, Route},
};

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

pub struct Supervisor<'a> {
    pub link: &'a Link,
    pub route: &'a Route,
    pub has_calls: &'a (dyn Fn() -> bool + Sync),
}

impl Supervisor<'_> {
    pub async fn run(&self) {
        let (mut pauses, mut first) = (Pauses::new(), Era::Modern);
        loop {
            let least_pause = match self.connect(&mut first).await {
                Ok((live, driver)) => {
                    let outage = self.serve(live, driver).await;
                    self.link.connecting();
                    match outage {
                        // By now, stderr may hold what callers sent.
                        Some(outage) => self.link.report(&Outage { last_words: None, ..outage }),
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

    async fn connect(&self, first: &mut Era) -> Result<(Live, Driver), Outage> {
        let (session, mut driver) = match self.shake_hands(*first).await {
            // Some older servers exit when their first request is not `initialize`.
            Err(Outage { last_words: Some(_), .. }) if *first == Era::Modern => {
                self.shake_hands(Era::Legacy).await?
            }
            other => other?,
        };
        if !self.route.is_http() {
            *first = session.era;
        }
        let live = tokio::select! {
            biased;
            outage = &mut driver => return Err(Outage { last_words: None, ..outage }),
            live = self.read(&session) => live?,
        };
        Ok((live, driver))
    }

    async fn shake_hands(&self, first: Era) -> Result<(Arc<Session>, Driver), Outage> {
        let (transport, mut driver) = self.route.open(self.link.changed.clone()).await?;
        let session = tokio::select! {
            biased;
            outage = &mut driver => return Err(outage),
            session = self.route.patiently("its handshake", Session::open(transport, first)) => session?,
        };
        Ok((Arc::new(session), driver))
    }

    async fn read(&self, session: &Arc<Session>) -> Result<Live, Failure> {
        let mirrors = self.route.is_http() && session.era == Era::Modern;
        let offer = self.route.patiently("its lists", Offer::read(session, mirrors)).await?;
        Ok(Live { session: session.clone(), offer })
    }

    /// Returns when the session is over: with an outage, unless a new session may be all it takes.
    async fn serve(&self, live: Live, driver: Driver) -> Option<Outage> {
        let session = live.session.clone();
        self.link.up(live);
        tokio::select! {
            outage = driver => Some(outage),
            () = session.broken.cancelled() => None,
            failure = self.keep_current(&session) => (failure != Failure::Stale).then(|| failure.into()),
            () = self.keep_listening(&session) => None,
            failure = self.until_hung(&session), if !self.route.is_http() => Some(failure.into()),
        }
    }

    async fn keep_current(&self, session: &Arc<Session>) -> Failure {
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
                Err(Failure::Unanswered(_)) if !self.route.is_http() && (self.has_calls)() => {}
                Err(failure @ Failure::Declined(_)) if !self.route.is_http() => {
                    self.link.report(&failure.into());
                }
                Err(failure) => return failure,
            }
            sleep(LEAST_PAUSE).await;
        }
    }

    /// After a call has timed out, a child must answer something. Many handle one request at a
    /// time, so it first gets to finish the calls that were sent before the question.
    async fn until_hung(&self, session: &Session) -> Failure {
        loop {
            self.link.timed_out.notified().await;
            let method = if session.declares("tools") { "tools/list" } else { "ping" };
            let patience = async {
                self.link.current_calls_ended().await;
                sleep(PROBE_WAIT).await;
            };
            tokio::select! {
                _ = session.ask(method, Value::Null) => {}
                () = patience => return Failure::Unanswered("has hung, and is started again".to_owned()),
            }
        }
    }

    /// Never returns.
    async fn keep_listening(&self, session: &Session) {
        let mut pauses = Pauses::new();
        while !matches!(session.listen().await, Err(Failure::Declined(_))) {
            // The upstream may have restarted, and a change may go unheard until we are back.
            self.link.changed.notify_one();
            sleep(pauses.next()).await;
        }
        std::future::pending().await
    }
}

/// Back-off that starts afresh once an attempt has lasted.
struct Pauses {
    backoff: ExponentialBackoff,
    last: Instant,
}

impl Pauses {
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
