//! Keeping the pins in step with what upstreams offer, and accepting what has changed.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use tokio::sync::Notify;

use super::tenant::{MountedUpstream, Tenant};
use crate::app::approvals::close_moot_requests;
use crate::app::retry::{AuthorityChangeError, require_version, retry_on_conflict};
use crate::domain::access::AuthorityVersion;
use crate::domain::identity::Human;
use crate::domain::ledger::{Event, PinEntryFields};
use crate::domain::primitives::Principal;
use crate::domain::tools::upstream::{
    OfferedDefinition, PinChange, Pins, UpstreamCatalog, UpstreamMount,
};
use crate::ports::Unavailable;
use crate::ports::store::{Change, Commit, Journal};

/// How long after a start a client's opening request may wait for upstreams.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);

pub struct PinTracker<'a> {
    pub tenant: &'a Tenant,
    pub journal: &'a dyn Journal,
}

impl PinTracker<'_> {
    /// Records each catalog that the tenant's upstreams show, for as long as this is polled.
    pub async fn follow(&self) {
        let (upstreams, catalog_changed) = (&self.tenant.settings.upstreams, Notify::new());
        let discovery = async {
            let all = join_all(upstreams.iter().map(|upstream| self.first_contact(upstream)));
            let _ = tokio::time::timeout(DISCOVERY_TIMEOUT, all).await;
            self.tenant.discovery_done.send_replace(true);
        };
        let followers =
            join_all(upstreams.iter().map(|upstream| self.follow_one(upstream, &catalog_changed)));
        tokio::join!(discovery, followers, self.report_collisions(&catalog_changed));
    }

    /// Waits until the upstream has been tried, and records what it showed.
    pub async fn first_contact(
        &self,
        MountedUpstream { mount, link, .. }: &MountedUpstream,
    ) -> Result<(), AuthorityChangeError> {
        let mut status = link.status();
        let status =
            status.wait_for(|status| status.was_tried()).await.map_err(Unavailable::new)?.clone();
        match (status.catalog, status.fault) {
            (Some(catalog), _) => self.record(mount, &catalog).await,
            (None, fault) => fault.map_or(Ok(()), |fault| Err(fault.into())),
        }
    }

    /// Pins the waiting definitions that are `chosen` by governed name, and returns those names.
    pub async fn accept(
        &self,
        by: &Human,
        chosen: impl Fn(&str, &OfferedDefinition) -> bool,
    ) -> Result<Vec<String>, AuthorityChangeError> {
        let mut accepted = Vec::new();
        for MountedUpstream { mount, .. } in &self.tenant.settings.upstreams {
            let edit = |before: Option<&Pins>| {
                let mut pins = before?.clone();
                let changes = pins
                    .accept(|offer| chosen(&mount.governed_name(offer.kind, offer.name), offer));
                Some((pins, changes))
            };
            let changes = self.change(mount, by.principal(), by.expected_version(), edit).await?;
            accepted.extend(
                changes.iter().map(|change| mount.governed_name(change.kind, &change.name)),
            );
        }
        Ok(accepted)
    }

    async fn follow_one(
        &self,
        MountedUpstream { mount, link, .. }: &MountedUpstream,
        catalog_changed: &Notify,
    ) {
        let mut status = link.status();
        loop {
            let catalog = status.borrow_and_update().catalog.clone();
            if let Some(catalog) = catalog {
                if let Err(cause) = self.record(mount, &catalog).await {
                    tracing::warn!(upstream = %mount.upstream, %cause, "cannot record an upstream's tools");
                    tokio::time::sleep(RETRY).await;
                    continue;
                }
                catalog_changed.notify_one();
            }
            if status.changed().await.is_err() {
                return;
            }
        }
    }

    async fn record(
        &self,
        mount: &UpstreamMount,
        catalog: &UpstreamCatalog,
    ) -> Result<(), AuthorityChangeError> {
        let edit = |before: Option<&Pins>| Some(Pins::reconcile(before, catalog, mount.pinning));
        for change in self.change(mount, &Principal::server(), None, edit).await? {
            if !change.is_pinned {
                let (tenant, tool) =
                    (&self.tenant.settings.name, mount.governed_name(change.kind, &change.name));
                tracing::warn!(%tenant, %tool, "new or changed, and hidden until `doorward tool accept`");
            }
        }
        Ok(())
    }

    async fn change(
        &self,
        mount: &UpstreamMount,
        by: &Principal,
        expected_version: Option<AuthorityVersion>,
        edit: impl Fn(Option<&Pins>) -> Option<(Pins, Vec<PinChange>)>,
    ) -> Result<Vec<PinChange>, AuthorityChangeError> {
        let (stores, tenant) = (&self.tenant.stores, &self.tenant.settings.name);
        retry_on_conflict(|| async {
            let version = stores.identity.version(tenant).await?;
            let before = stores.identity.pins(tenant, &mount.upstream).await?;
            let changed = edit(before.as_ref()).filter(|(after, _)| before.as_ref() != Some(after));
            let Some((after, changes)) = changed else { return Ok(Vec::new()) };
            require_version(expected_version, version)?;
            let withdrawn = before.iter().flat_map(|before| before.withdrawn_in(&after));
            let mut events = Vec::from_iter(
                withdrawn.map(|gone| Event::ToolWithdrawn(fields(mount, by, &gone))),
            );
            events.extend(changes.iter().map(|change| {
                let event = if change.is_pinned { Event::ToolPinned } else { Event::ToolChanged };
                event(fields(mount, by, change))
            }));
            let commit = Commit {
                tenant: tenant.clone(),
                expected_version: Some(version),
                changes: vec![Change::Pins(mount.upstream.clone(), after)],
                events,
            };
            self.journal.commit(commit).await?;
            let repinned = changes.iter().filter(|it| it.is_pinned && it.previous.is_some());
            let tools: Vec<_> = repinned.map(|it| mount.governed_name(it.kind, &it.name)).collect();
            if !tools.is_empty() {
                close_moot_requests(stores, tenant, &tools).await;
            }
            Ok(changes)
        })
        .await
    }

    /// Also builds the registry ahead of the next request.
    async fn report_collisions(&self, catalog_changed: &Notify) {
        let mut reported = HashSet::new();
        loop {
            catalog_changed.notified().await;
            // Upstreams come up together, and one build can serve for all of them.
            tokio::time::sleep(Duration::from_millis(100)).await;
            let Ok(current) = self.tenant.collisions().await else { continue };
            for collision in current.iter().filter(|collision| !reported.contains(*collision)) {
                tracing::warn!(tenant = %self.tenant.settings.name, "{collision}");
            }
            reported = current.into_iter().collect();
        }
    }
}

fn fields(mount: &UpstreamMount, by: &Principal, change: &PinChange) -> PinEntryFields {
    PinEntryFields {
        by: by.clone(),
        upstream: mount.upstream.clone(),
        tool: mount.governed_name(change.kind, &change.name),
        tool_hash: change.digest,
        previous_hash: change.previous,
    }
}
