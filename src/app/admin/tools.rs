use std::collections::BTreeMap;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::tenants::{MountedUpstream, PinTracker};
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::Digest;
use crate::ports::Unavailable;
use crate::ports::inbound::{AdminError, ToolOverview};

impl AuthorizedAdmin<'_> {
    pub(super) async fn tools(&self) -> Result<ToolOverview, Unavailable> {
        let registry = self.tenant.current_registry().await?;
        let (waiting, collisions) =
            (self.tenant.unpinned().await?, self.tenant.collisions().await?);
        let health = |MountedUpstream { mount, link, .. }: &MountedUpstream| {
            (mount.upstream.clone(), link.status().borrow().clone())
        };
        let upstreams = self.tenant.settings.upstreams.iter().map(health).collect();
        let sources = self.tenant.settings.built_in_sources.values();
        let open_flow = self.connections().flow_warning(&registry).await?;
        let warnings = sources.flat_map(|source| source.warnings()).chain(open_flow).collect();
        let mut logins = BTreeMap::new();
        for at in self.tenant.settings.upstreams.iter().filter_map(|it| it.logins.as_ref()) {
            if at.settings.mode != UpstreamAuthMode::ClientCredentials {
                logins.insert(at.place.upstream.clone(), at.has_login(self.human.user()).await?);
            }
        }
        Ok(ToolOverview {
            tools: registry.entries().cloned().collect(),
            waiting,
            upstreams,
            logins,
            collisions,
            warnings,
        })
    }

    pub(super) async fn accept_tool(&self, name: &str, shown: Digest) -> Result<(), AdminError> {
        let accepted = PinTracker { tenant: &self.tenant, journal: &*self.stores.journal }
            .accept(self.human, |governed, offer| {
                governed == name && offer.definition.digest == shown
            })
            .await?;
        if accepted.is_empty() {
            let why = "that definition is no longer the one that waits; look at the tool again";
            return Err(AdminError::Outdated(why.into()));
        }
        Ok(())
    }
}
