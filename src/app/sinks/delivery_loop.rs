//! One route's walk along its ledger.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::delivery::{SinkDelivery, SinkRoute};
use crate::domain::ledger::Checkpoint;
use crate::domain::sinks::{AlertKind, SinkAudience, SinkHealth, SinkLine, SinkOutage};
use crate::ports::external::DeliveryError;
use crate::ports::store::Lease;
use crate::ports::{Result, Unavailable};

const ENTRIES_PER_BATCH: u32 = 256;
/// A message can stand for any number of entries, and few messages may be sent.
const ENTRIES_PER_MESSAGE: u32 = 4096;
const MAX_DEFERRED: usize = 16_384;
const RETRY_DEFERRED_EVERY: Duration = Duration::from_secs(30);
const CHECKPOINT_EVERY: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const DATABASE_PAUSE: Duration = Duration::from_secs(2);

/// What the dispatcher last saw of a route's tenant.
#[derive(Clone, Default)]
pub struct LedgerProgress {
    /// Zero until its first look.
    pub size: u64,
    /// Of the tenant's other sinks.
    pub outages: Vec<SinkOutage>,
}

struct SinkDeliveryLoop<'a> {
    delivery: &'a SinkDelivery,
    route: &'a SinkRoute,
    lease: &'a dyn Lease,
    /// The first entry that is not dealt with.
    next: u64,
    health: SinkHealth,
    /// Those two, as the database has them.
    stored: (u64, SinkHealth),
    checkpoint_due: Instant,
    /// Lines that nobody waits for, which go with the next message. The cursor stays before them.
    deferred: Vec<SinkLine>,
    last_accepted: Option<SinkLine>,
}

pub async fn follow(
    delivery: Arc<SinkDelivery>,
    route: Arc<SinkRoute>,
    lease: Arc<dyn Lease>,
    mut progress: watch::Receiver<LedgerProgress>,
) {
    let mut follower = loop {
        match SinkDeliveryLoop::resume(&delivery, &route, &*lease).await {
            Ok(follower) => break follower,
            Err(cause) => wait_out(&route, cause).await,
        }
    };
    loop {
        let seen = progress.borrow_and_update().clone();
        if let Err(cause) = follower.catch_up(seen).await {
            wait_out(&route, cause).await;
            continue;
        }
        tokio::select! {
            changed = progress.changed() => if changed.is_err() { return },
            () = sleep_until(follower.checkpoint_due), if follower.owes_checkpoint() => {}
            () = sleep(RETRY_DEFERRED_EVERY), if !follower.deferred.is_empty() => {}
        }
    }
}

async fn wait_out(route: &SinkRoute, cause: Unavailable) {
    tracing::debug!(tenant = %route.tenant, sink = %route.name, %cause, "a sink must wait");
    sleep(DATABASE_PAUSE).await;
}

impl<'a> SinkDeliveryLoop<'a> {
    async fn resume(
        delivery: &'a SinkDelivery,
        route: &'a SinkRoute,
        lease: &'a dyn Lease,
    ) -> Result<Self> {
        let cursor = delivery.stores.ledger.cursor(&route.tenant, &route.cursor()).await?;
        let health = delivery.health.health(&route.tenant, &route.name).await?;
        let next = cursor.unwrap_or(0);
        let stored = (next, health.clone());
        Ok(Self {
            delivery,
            route,
            lease,
            next,
            health,
            stored,
            checkpoint_due: Instant::now(),
            deferred: Vec::new(),
            last_accepted: None,
        })
    }

    async fn catch_up(&mut self, progress: LedgerProgress) -> Result<()> {
        self.store().await?;
        self.deliver_up_to(progress.size).await?;
        self.send_or_defer(Vec::new()).await?;
        if self.route.audience == SinkAudience::Human {
            self.announce(progress.outages).await?;
        }
        if self.owes_checkpoint() && self.checkpoint_due <= Instant::now() {
            self.deliver_checkpoint().await?;
        }
        // A new filter may have left nothing to send, and so nothing to end an earlier failure.
        if progress.size > 0 {
            self.health.failure = None;
        }
        self.store().await
    }

    async fn deliver_up_to(&mut self, size: u64) -> Result<()> {
        let SinkRoute { tenant, audience, selection, sink, .. } = self.route;
        while self.next < size {
            sink.ready().await;
            let limit = match audience {
                SinkAudience::Machine => ENTRIES_PER_BATCH,
                SinkAudience::Human => ENTRIES_PER_MESSAGE,
            };
            let rows = self.delivery.stores.ledger.rows(tenant, self.next, limit).await?;
            let end = rows.last().ok_or_else(|| Unavailable::new("the ledger was cut"))?.index + 1;
            if let Some(first) = rows.first().filter(|first| first.index > self.next) {
                tracing::warn!(%tenant, sink = %self.route.name, from = first.index, "earlier entries were pruned before this sink was added");
            }
            let mut batch = Vec::new();
            for line in rows.into_iter().map(|row| SinkLine::new(row.line)) {
                if selection.takes(&line.summary) && !self.repeats_a_request(&line).await? {
                    batch.push(line);
                }
            }
            self.send_or_defer(batch).await?;
            self.next = end;
            self.store().await?;
        }
        Ok(())
    }

    async fn send_or_defer(&mut self, batch: Vec<SinkLine>) -> Result<()> {
        let is_urgent =
            batch.iter().any(|line| AlertKind::of(&line.summary) == Some(AlertKind::Held));
        if !is_urgent && !self.route.sink.has_spare_capacity() && self.deferred.len() < MAX_DEFERRED
        {
            // A message is made of summaries alone.
            self.deferred
                .extend(batch.into_iter().map(|line| SinkLine { bytes: Vec::new(), ..line }));
            return Ok(());
        }
        let mut lines = std::mem::take(&mut self.deferred);
        let earlier = lines.len();
        lines.extend(batch);
        self.send(&lines).await.inspect_err(|_| self.deferred.extend(lines.drain(..earlier)))
    }

    /// An agent that asks again while it waits is recorded each time, but is no news to a human.
    async fn repeats_a_request(&self, SinkLine { summary, .. }: &SinkLine) -> Result<bool> {
        let (SinkAudience::Human, Some(AlertKind::Held), Some(id)) =
            (self.route.audience, AlertKind::of(summary), summary.approval)
        else {
            return Ok(false);
        };
        let request = self.delivery.stores.approvals.approval(&self.route.tenant, id).await?;
        Ok(request.is_some_and(|request| Some(request.held_call) != summary.call))
    }

    async fn announce(&mut self, outages: Vec<SinkOutage>) -> Result<()> {
        let news = outages.iter().filter(|outage| !self.health.announced.contains(outage));
        let news: Vec<_> = news
            .map(SinkLine::outage)
            .filter(|line| self.route.selection.takes(&line.summary))
            .collect();
        if !news.is_empty() {
            self.send(&news).await?;
            self.health.announced = outages;
        }
        Ok(())
    }

    fn owes_checkpoint(&self) -> bool {
        self.route.audience == SinkAudience::Machine && self.health.checkpointed < self.next
    }

    /// A ledger that cannot be signed is still delivered.
    async fn deliver_checkpoint(&mut self) -> Result<()> {
        let tenant = &self.route.tenant;
        self.checkpoint_due = Instant::now() + CHECKPOINT_EVERY;
        let note = match self.delivery.stores.receipts.checkpoint(tenant).await {
            Ok(note) => note,
            Err(cause) => {
                tracing::warn!(%tenant, sink = %self.route.name, %cause, "a sink gets no checkpoint");
                return Ok(());
            }
        };
        let size = Checkpoint::unauthenticated(&note).map_err(Unavailable::new)?.head.size;
        self.deliver_up_to(size).await?;
        self.send(&[SinkLine::checkpoint(tenant, &note)]).await?;
        self.health.checkpointed = size;
        Ok(())
    }

    /// Returns once each line is delivered or counted as rejected, unless the lease is lost first.
    async fn send(&mut self, lines: &[SinkLine]) -> Result<()> {
        let SinkRoute { tenant, name, .. } = self.route;
        let (mut parts, mut pause) = (vec![lines], FIRST_PAUSE);
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            if !self.lease.is_held() {
                return Err(Unavailable::new("another replica may have taken over"));
            }
            match (self.attempt(part).await, part) {
                (Ok(()), _) => {
                    let entry = part.iter().rfind(|line| line.index().is_some());
                    self.last_accepted = entry.cloned().or(self.last_accepted.take());
                    if self.health.accept().is_some() {
                        tracing::info!(%tenant, sink = %name, "a sink works again");
                    }
                }
                (Err(DeliveryError::Never(cause)), [line]) => {
                    tracing::warn!(%tenant, sink = %name, index = line.index(), %cause, "a sink rejected a line");
                    self.health.reject(line, &cause.0);
                }
                (Err(DeliveryError::Never(_)), _) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                (Err(DeliveryError::Later(cause)), _) => {
                    self.note_failure(cause).await;
                    parts.push(part);
                    sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
            }
        }
        Ok(())
    }

    /// A sink that refuses a probe too is at fault itself, say by answering 400 to a wrong secret,
    /// and nothing is skipped for that. So is one that refuses line after line, and a good one too.
    async fn attempt(&mut self, lines: &[SinkLine]) -> Result<(), DeliveryError> {
        let result = self.route.sink.deliver(lines).await;
        if let Err(DeliveryError::Never(cause)) = &result {
            self.route.sink.probe().await?;
            if lines.len() == 1 && !self.health.may_reject() {
                if !self.accepts_a_good_line().await {
                    let why = format!("{} to line after line, so no more are skipped", cause.0);
                    return Err(Unavailable(why).into());
                }
                self.health.accept();
            }
        }
        result
    }

    /// The last that it accepted or, if there was none, a checkpoint.
    async fn accepts_a_good_line(&self) -> bool {
        let SinkRoute { tenant, sink, audience, .. } = self.route;
        let line = match (&self.last_accepted, audience) {
            (Some(line), _) => Some(line.clone()),
            (None, SinkAudience::Machine) => {
                let note = self.delivery.stores.receipts.checkpoint(tenant).await;
                note.ok().map(|note| SinkLine::checkpoint(tenant, &note))
            }
            (None, SinkAudience::Human) => None,
        };
        let Some(line) = line else { return false };
        sink.deliver(&[line]).await.is_ok()
    }

    async fn note_failure(&mut self, cause: Unavailable) {
        let SinkRoute { tenant, name, .. } = self.route;
        if self.health.failure.as_ref().is_none_or(|known| known.cause != cause.0) {
            tracing::warn!(%tenant, sink = %name, %cause, "a sink is failing");
        }
        self.health.fail(cause.0, self.delivery.stores.clock.now());
        if let Err(cause) = self.store().await {
            tracing::debug!(%tenant, sink = %name, %cause, "a sink's failure is not stored yet");
        }
    }

    async fn store(&mut self) -> Result<()> {
        let (SinkDelivery { stores, health, .. }, route) = (self.delivery, self.route);
        if self.stored.1 != self.health {
            health.store_health(&route.tenant, &route.name, &self.health).await?;
            self.stored.1 = self.health.clone();
        }
        let next = self.deferred.first().and_then(|line| line.index()).unwrap_or(self.next);
        if self.stored.0 != next {
            stores.ledger.advance_cursor(&route.tenant, &route.cursor(), next).await?;
            self.stored.0 = next;
        }
        Ok(())
    }
}
