//! One route's walk along its ledger.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::{Delivery, Route};
use crate::{
    app::receipts,
    domain::{
        ledger::checkpoint::Checkpoint,
        sink::{
            Audience,
            health::{Health, Outage},
            line::Line,
            selection::Concern,
        },
    },
    ports::{Unavailable, lease::Lease, sink::Undelivered},
};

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
pub struct Outlook {
    /// Zero until its first look.
    pub size: u64,
    /// Of the tenant's other sinks.
    pub outages: Vec<Outage>,
}

struct Follower<'a> {
    delivery: &'a Delivery,
    route: &'a Route,
    lease: &'a dyn Lease,
    /// The first entry that is not dealt with.
    next: u64,
    health: Health,
    /// Those two, as the database has them.
    stored: (u64, Health),
    checkpoint_due: Instant,
    /// Lines that nobody waits for, which go with the next message. The cursor stays before them.
    deferred: Vec<Line>,
    last_accepted: Option<Line>,
}

pub async fn follow(
    delivery: Arc<Delivery>,
    route: Arc<Route>,
    lease: Arc<dyn Lease>,
    mut outlook: watch::Receiver<Outlook>,
) {
    let mut follower = loop {
        match Follower::resume(&delivery, &route, &*lease).await {
            Ok(follower) => break follower,
            Err(cause) => wait_out(&route, cause).await,
        }
    };
    loop {
        let seen = outlook.borrow_and_update().clone();
        if let Err(cause) = follower.catch_up(seen).await {
            wait_out(&route, cause).await;
            continue;
        }
        tokio::select! {
            changed = outlook.changed() => if changed.is_err() { return },
            () = sleep_until(follower.checkpoint_due), if follower.owes_checkpoint() => {}
            () = sleep(RETRY_DEFERRED_EVERY), if !follower.deferred.is_empty() => {}
        }
    }
}

async fn wait_out(route: &Route, cause: Unavailable) {
    tracing::debug!(tenant = %route.tenant, sink = %route.name, %cause, "a sink must wait");
    sleep(DATABASE_PAUSE).await;
}

impl<'a> Follower<'a> {
    async fn resume(
        delivery: &'a Delivery,
        route: &'a Route,
        lease: &'a dyn Lease,
    ) -> Result<Self, Unavailable> {
        let cursor = delivery.records.cursors.position(&route.tenant, &route.cursor()).await?;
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

    async fn catch_up(&mut self, outlook: Outlook) -> Result<(), Unavailable> {
        self.store().await?;
        self.deliver_up_to(outlook.size).await?;
        self.send_or_defer(Vec::new()).await?;
        if self.route.audience == Audience::Human {
            self.announce(outlook.outages).await?;
        }
        if self.owes_checkpoint() && self.checkpoint_due <= Instant::now() {
            self.deliver_checkpoint().await?;
        }
        // A new filter may have left nothing to send, and so nothing to end an earlier failure.
        if outlook.size > 0 {
            self.health.failure = None;
        }
        self.store().await
    }

    async fn deliver_up_to(&mut self, size: u64) -> Result<(), Unavailable> {
        let Route { tenant, audience, selection, sink, .. } = self.route;
        while self.next < size {
            sink.ready().await;
            let limit = match audience {
                Audience::Machine => ENTRIES_PER_BATCH,
                Audience::Human => ENTRIES_PER_MESSAGE,
            };
            let rows = self.delivery.records.ledger.rows(tenant, self.next, limit).await?;
            let end = rows.last().ok_or_else(|| Unavailable::new("the ledger was cut"))?.index + 1;
            let mut batch = Vec::new();
            for line in rows.into_iter().map(|row| Line::new(row.line)) {
                if selection.takes(&line.gist) && !self.repeats_a_request(&line).await? {
                    batch.push(line);
                }
            }
            self.send_or_defer(batch).await?;
            self.next = end;
            self.store().await?;
        }
        Ok(())
    }

    async fn send_or_defer(&mut self, batch: Vec<Line>) -> Result<(), Unavailable> {
        let is_urgent = batch.iter().any(|line| Concern::of(&line.gist) == Some(Concern::Held));
        if !is_urgent && !self.route.sink.has_spare_room() && self.deferred.len() < MAX_DEFERRED {
            // A message is made of gists alone.
            self.deferred.extend(batch.into_iter().map(|line| Line { bytes: Vec::new(), ..line }));
            return Ok(());
        }
        let mut lines = std::mem::take(&mut self.deferred);
        let earlier = lines.len();
        lines.extend(batch);
        self.send(&lines).await.inspect_err(|_| self.deferred.extend(lines.drain(..earlier)))
    }

    /// An agent that asks again while it waits is recorded each time, but is no news to a human.
    async fn repeats_a_request(&self, Line { gist, .. }: &Line) -> Result<bool, Unavailable> {
        let (Audience::Human, Some(Concern::Held), Some(id)) =
            (self.route.audience, Concern::of(gist), gist.approval)
        else {
            return Ok(false);
        };
        let request = self.delivery.records.approvals.approval(&self.route.tenant, id).await?;
        Ok(request.is_some_and(|request| Some(request.held_call) != gist.call))
    }

    async fn announce(&mut self, outages: Vec<Outage>) -> Result<(), Unavailable> {
        let news = outages.iter().filter(|outage| !self.health.announced.contains(outage));
        let news: Vec<_> =
            news.map(Line::outage).filter(|line| self.route.selection.takes(&line.gist)).collect();
        if !news.is_empty() {
            self.send(&news).await?;
            self.health.announced = outages;
        }
        Ok(())
    }

    fn owes_checkpoint(&self) -> bool {
        self.route.audience == Audience::Machine && self.health.checkpointed < self.next
    }

    /// A ledger that cannot be signed is still delivered.
    async fn deliver_checkpoint(&mut self) -> Result<(), Unavailable> {
        let tenant = &self.route.tenant;
        self.checkpoint_due = Instant::now() + CHECKPOINT_EVERY;
        let note = match receipts::checkpoint(&self.delivery.records, tenant).await {
            Ok(note) => note,
            Err(cause) => {
                tracing::warn!(%tenant, sink = %self.route.name, %cause, "a sink gets no checkpoint");
                return Ok(());
            }
        };
        let size = Checkpoint::unauthenticated(&note).map_err(Unavailable::new)?.head.size;
        self.deliver_up_to(size).await?;
        self.send(&[Line::checkpoint(tenant, &note)]).await?;
        self.health.checkpointed = size;
        Ok(())
    }

    /// Returns once each line is delivered or counted as rejected, unless the lease is lost first.
    async fn send(&mut self, lines: &[Line]) -> Result<(), Unavailable> {
        let Route { tenant, name, .. } = self.route;
        let (mut parts, mut pause) = (vec![lines], FIRST_PAUSE);
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            if !self.lease.is_held() {
                return Err(Unavailable::new("another replica may have taken over"));
            }
            match (self.attempt(part).await, part) {
                (Ok(()), _) => {
                    let entry = part.iter().rfind(|line| line.gist.index.is_some());
                    self.last_accepted = entry.cloned().or(self.last_accepted.take());
                    if self.health.accept().is_some() {
                        tracing::info!(%tenant, sink = %name, "a sink works again");
                    }
                }
                (Err(Undelivered::Never(cause)), [line]) => {
                    tracing::warn!(%tenant, sink = %name, index = line.gist.index, %cause, "a sink rejected a line");
                    self.health.reject(line, &cause.0);
                }
                (Err(Undelivered::Never(_)), _) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                (Err(Undelivered::Later(cause)), _) => {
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
    async fn attempt(&mut self, lines: &[Line]) -> Result<(), Undelivered> {
        let result = self.route.sink.deliver(lines).await;
        if let Err(Undelivered::Never(cause)) = &result {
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
        let Route { tenant, sink, audience, .. } = self.route;
        let line = match (&self.last_accepted, audience) {
            (Some(line), _) => Some(line.clone()),
            (None, Audience::Machine) => {
                let note = receipts::checkpoint(&self.delivery.records, tenant).await;
                note.ok().map(|note| Line::checkpoint(tenant, &note))
            }
            (None, Audience::Human) => None,
        };
        let Some(line) = line else { return false };
        sink.deliver(&[line]).await.is_ok()
    }

    async fn note_failure(&mut self, cause: Unavailable) {
        let Route { tenant, name, .. } = self.route;
        if self.health.failure.as_ref().is_none_or(|known| known.cause != cause.0) {
            tracing::warn!(%tenant, sink = %name, %cause, "a sink is failing");
        }
        self.health.fail(cause.0, self.delivery.records.clock.now());
        if let Err(cause) = self.store().await {
            tracing::debug!(%tenant, sink = %name, %cause, "a sink's failure is not stored yet");
        }
    }

    async fn store(&mut self) -> Result<(), Unavailable> {
        let (Delivery { records, health, .. }, route) = (self.delivery, self.route);
        if self.stored.1 != self.health {
            health.store_health(&route.tenant, &route.name, &self.health).await?;
            self.stored.1 = self.health.clone();
        }
        let next = self.deferred.first().and_then(|line| line.gist.index).unwrap_or(self.next);
        if self.stored.0 != next {
            records.cursors.advance(&route.tenant, &route.cursor(), next).await?;
            self.stored.0 = next;
        }
        Ok(())
    }
}
