//! Replicas must share each tenant's notes, and classify them alike. Nothing forces that, so each
//! says what it has, and they compare.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::app::notes::Brain;
use crate::domain::notes::{ReplicaMismatch, ReplicaReport, mismatches};
use crate::domain::primitives::TenantName;
use crate::ports::Result;
use crate::ports::store::{Lease, LeaseProvider, ReplicaStore};

const COMPARE_EVERY: Duration = Duration::from_secs(15);
/// For a mount that hangs.
const VIEW_TIMEOUT: Duration = Duration::from_secs(5);

/// This process, as one of the replicas.
pub struct ReplicaMonitor {
    pub brains: Vec<(TenantName, Arc<Brain>)>,
    pub replicas: Arc<dyn ReplicaStore>,
    pub leases: Arc<dyn LeaseProvider>,
}

struct ReplicaSlot {
    number: u32,
    lease: Box<dyn Lease>,
    published: Option<ReplicaReport>,
}

impl ReplicaMonitor {
    /// Logs each new disagreement, for as long as this is polled.
    pub async fn run_compare_loop(self: Arc<Self>) {
        let (mut slot, mut known) = (None, BTreeSet::new());
        loop {
            match self.compare(&mut slot).await {
                Ok(found) => {
                    found
                        .difference(&known)
                        .for_each(|it| tracing::error!("replicas disagree: {it}"));
                    known = found;
                }
                Err(cause) => tracing::debug!(%cause, "replicas cannot be compared now"),
            }
            sleep(COMPARE_EVERY).await;
        }
    }

    async fn compare(&self, slot: &mut Option<ReplicaSlot>) -> Result<BTreeSet<ReplicaMismatch>> {
        let ours = self.views().await;
        let slot = match slot.take().filter(|slot| slot.lease.is_held()) {
            Some(held) => slot.insert(held),
            None => slot.insert(self.free_slot().await?),
        };
        if slot.published.as_ref() != Some(&ours) {
            self.replicas.publish(slot.number, &ours).await?;
            slot.published = Some(ours.clone());
        }
        let others = self.running(Some(slot.number)).await?;
        Ok(others.iter().flat_map(|theirs| mismatches(&ours, theirs)).collect())
    }

    pub async fn views(&self) -> ReplicaReport {
        let views = self.brains.iter().map(|(tenant, brain)| async move {
            Some((tenant.clone(), timeout(VIEW_TIMEOUT, brain.view()).await.ok()?))
        });
        join_all(views).await.into_iter().flatten().collect()
    }

    /// What the servers that run now have published.
    pub async fn running(&self, except: Option<u32>) -> Result<Vec<ReplicaReport>> {
        let mut running = Vec::new();
        for (slot, views) in self.replicas.published().await? {
            if Some(slot) == except || views.is_empty() {
                continue;
            }
            match self.take(slot).await? {
                // Its server has stopped.
                Some(_lease) => self.replicas.publish(slot, &ReplicaReport::new()).await?,
                None => running.push(views),
            }
        }
        Ok(running)
    }

    async fn free_slot(&self) -> Result<ReplicaSlot> {
        let mut number = 0;
        loop {
            match self.take(number).await? {
                Some(lease) => return Ok(ReplicaSlot { number, lease, published: None }),
                None => number += 1,
            }
        }
    }

    async fn take(&self, slot: u32) -> Result<Option<Box<dyn Lease>>> {
        self.leases.acquire(&format!("replica-{slot}"), Duration::ZERO).await
    }
}
