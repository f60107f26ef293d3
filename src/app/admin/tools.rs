use std::collections::BTreeMap;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::tenants::{MountedUpstream, PinTracker};
use crate::app::upstream_login::UpstreamLogins;
use crate::domain::identity::Reach;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::{Digest, UpstreamName};
use crate::ports::Unavailable;
use crate::ports::inbound::{AdminError, ToolOverview};

impl AuthorizedAdmin<'_> {
    pub(super) async fn tools(&self) -> Result<ToolOverview, Unavailable> {
        let mut logins = BTreeMap::new();
        for at in self.logins() {
            logins.insert(at.place.upstream.clone(), at.has_login(self.human.user()).await?);
        }
        if let Reach::Only(_) = self.reach {
            return Ok(ToolOverview { logins, ..ToolOverview::default() });
        }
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
        Ok(ToolOverview {
            tools: registry.entries().cloned().collect(),
            waiting,
            upstreams,
            logins,
            collisions,
            warnings,
        })
    }

    pub(super) fn logins_at(&self, upstream: &UpstreamName) -> Result<&UpstreamLogins, AdminError> {
        self.logins().find(|at| at.place.upstream == *upstream).ok_or(AdminError::NotFound)
    }

    /// A login that all share is an owner's to change.
    fn logins(&self) -> impl Iterator<Item = &UpstreamLogins> {
        let all = self.tenant.settings.upstreams.iter().filter_map(|it| it.logins.as_ref());
        all.filter(|at| match at.settings.mode {
            UpstreamAuthMode::OauthPerUser => true,
            UpstreamAuthMode::Oauth => matches!(self.reach, Reach::Everyone),
            UpstreamAuthMode::ClientCredentials => false,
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
