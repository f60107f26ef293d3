//! Keeping the pins in step with what upstreams offer, and accepting what has changed.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use futures_util::future::join_all;
use tokio::sync::Notify;

use super::{
    closing::close_moot_requests,
    records::{ChangeError, require_basis, until_uncontested},
    tenant::{Mounted, Tenant},
};
use crate::{
    domain::{
        caller::Version,
        ledger::entry::{Event, PinState},
        name::Principal,
        upstream::{
            catalog::Catalog,
            mount::Mount,
            pins::{Notice, Offer, Pins, Waiting},
        },
        user::Human,
    },
    ports::{
        Unavailable,
        journal::{Change, Commit},
    },
};

/// How long after a start a client's opening request may wait for upstreams.
const ACQUAINTANCE_PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);

pub struct Pinning<'a>(pub &'a Tenant);

impl Pinning<'_> {
    /// Records each catalog that the tenant's upstreams show, for as long as this is polled.
    pub async fn follow(&self) {
        let (upstreams, sighted) = (&self.0.parts.upstreams, Notify::new());
        let acquaint = async {
            let all = join_all(upstreams.iter().map(|upstream| self.first_contact(upstream)));
            let _ = tokio::time::timeout(ACQUAINTANCE_PATIENCE, all).await;
            self.0.is_acquainted.send_replace(true);
        };
        let followers =
            join_all(upstreams.iter().map(|upstream| self.follow_one(upstream, &sighted)));
        tokio::join!(acquaint, followers, self.report_collisions(&sighted));
    }

    /// Waits until the upstream has been tried, and records what it showed.
    pub async fn first_contact(
        &self,
        Mounted { mount, link }: &Mounted,
    ) -> Result<(), ChangeError> {
        let mut status = link.status();
        let status =
            status.wait_for(|status| status.was_tried()).await.map_err(Unavailable::new)?.clone();
        match (status.catalog, status.fault) {
            (Some(catalog), _) => self.record(mount, &catalog).await,
            (None, fault) => fault.map_or(Ok(()), |fault| Err(fault.into())),
        }
    }

    /// By governed name. In a collision, a name has several.
    pub async fn waiting(&self) -> Result<BTreeMap<String, Vec<Waiting>>, Unavailable> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for Mounted { mount, .. } in &self.0.parts.upstreams {
            let pins = self.0.records.authority.pins(&self.0.parts.name, &mount.upstream).await?;
            for offer in pins.unwrap_or_default().waiting() {
                let (pinned, offered) = (offer.pinned.cloned(), offer.definition.clone());
                let name = mount.governed_name(offer.kind, offer.name);
                all.entry(name).or_default().push(Waiting { pinned, offered });
            }
        }
        Ok(all)
    }

    /// Pins the waiting definitions that are `chosen` by governed name, and returns those names.
    pub async fn accept(
        &self,
        by: &Human,
        chosen: impl Fn(&str, &Offer) -> bool,
    ) -> Result<Vec<String>, ChangeError> {
        let mut accepted = Vec::new();
        for Mounted { mount, .. } in &self.0.parts.upstreams {
            let edit = |before: Option<&Pins>| {
                let mut pins = before?.clone();
                let notices = pins
                    .accept(|offer| chosen(&mount.governed_name(offer.kind, offer.name), offer));
                Some((pins, notices))
            };
            let notices = self.change(mount, by.principal(), by.basis(), edit).await?;
            accepted.extend(
                notices.iter().map(|notice| mount.governed_name(notice.kind, &notice.name)),
            );
        }
        Ok(accepted)
    }

    async fn follow_one(&self, Mounted { mount, link }: &Mounted, sighted: &Notify) {
        let mut status = link.status();
        loop {
            let catalog = status.borrow_and_update().catalog.clone();
            if let Some(catalog) = catalog {
                if let Err(cause) = self.record(mount, &catalog).await {
                    tracing::warn!(upstream = %mount.upstream, %cause, "cannot record an upstream's tools");
                    tokio::time::sleep(RETRY).await;
                    continue;
                }
                sighted.notify_one();
            }
            if status.changed().await.is_err() {
                return;
            }
        }
    }

    async fn record(&self, mount: &Mount, catalog: &Catalog) -> Result<(), ChangeError> {
        let edit =
            |before: Option<&Pins>| Some(Pins::after_sighting(before, catalog, mount.pinning));
        for notice in self.change(mount, &Principal::server(), None, edit).await? {
            if !notice.is_pinned {
                let (tenant, tool) =
                    (&self.0.parts.name, mount.governed_name(notice.kind, &notice.name));
                tracing::warn!(%tenant, %tool, "new or changed, and hidden until `doorward tool accept`");
            }
        }
        Ok(())
    }

    async fn change(
        &self,
        mount: &Mount,
        by: &Principal,
        basis: Option<Version>,
        edit: impl Fn(Option<&Pins>) -> Option<(Pins, Vec<Notice>)>,
    ) -> Result<Vec<Notice>, ChangeError> {
        let (records, tenant) = (&self.0.records, &self.0.parts.name);
        until_uncontested(|| async {
            let version = records.authority.version(tenant).await?;
            let before = records.authority.pins(tenant, &mount.upstream).await?;
            let changed = edit(before.as_ref()).filter(|(after, _)| before.as_ref() != Some(after));
            let Some((after, notices)) = changed else { return Ok(Vec::new()) };
            require_basis(basis, version)?;
            let commit = Commit {
                tenant: tenant.clone(),
                basis: Some(version),
                changes: vec![Change::Pins(mount.upstream.clone(), after)],
                events: notices.iter().map(|notice| event(mount, by, notice)).collect(),
            };
            records.journal.commit(commit).await?;
            let repinned = notices.iter().filter(|it| it.is_pinned && it.previous.is_some());
            let tools: Vec<_> = repinned.map(|it| mount.governed_name(it.kind, &it.name)).collect();
            if !tools.is_empty() {
                close_moot_requests(records, tenant, &tools).await;
            }
            Ok(notices)
        })
        .await
    }

    /// Also builds the registry ahead of the next request.
    async fn report_collisions(&self, sighted: &Notify) {
        let mut reported = HashSet::new();
        loop {
            sighted.notified().await;
            // Upstreams come up together, and one build can serve for all of them.
            tokio::time::sleep(Duration::from_millis(100)).await;
            let Ok(standing) = self.collisions().await else { continue };
            for collision in standing.iter().filter(|collision| !reported.contains(*collision)) {
                tracing::warn!(tenant = %self.0.parts.name, "{collision}");
            }
            reported = standing.into_iter().collect();
        }
    }

    /// All that an upstream offers and that cannot be served.
    pub async fn collisions(&self) -> Result<Vec<String>, Unavailable> {
        let registry = self.0.current_registry().await?;
        let mut all = [registry.collisions(), &self.0.resources(&registry).collisions()].concat();
        for Mounted { mount, link } in &self.0.parts.upstreams {
            let catalog = link.status().borrow().catalog.clone().unwrap_or_default();
            all.extend(catalog.faults.iter().map(|fault| format!("`{}`: {fault}", mount.upstream)));
        }
        Ok(all)
    }
}

fn event(mount: &Mount, by: &Principal, notice: &Notice) -> Event {
    let state = PinState {
        by: by.clone(),
        upstream: mount.upstream.clone(),
        tool: mount.governed_name(notice.kind, &notice.name),
        tool_hash: notice.digest,
        previous_hash: notice.previous,
    };
    if notice.is_pinned { Event::ToolPinned(state) } else { Event::ToolChanged(state) }
}
