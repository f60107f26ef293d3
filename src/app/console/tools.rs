use super::Desk;
use crate::{
    app::{pinning::Pinning, tenant::Mounted},
    domain::digest::Digest,
    ports::{
        Unavailable,
        console::{Setback, Toolbox},
    },
};

impl Desk<'_> {
    pub(super) async fn tools(&self) -> Result<Toolbox, Unavailable> {
        let pinning = Pinning(&self.tenant);
        let registry = self.tenant.current_registry().await?;
        let (waiting, collisions) = (pinning.waiting().await?, pinning.collisions().await?);
        let health = |Mounted { mount, link }: &Mounted| {
            (mount.upstream.clone(), link.status().borrow().clone())
        };
        let upstreams = self.tenant.parts.upstreams.iter().map(health).collect();
        let sources = self.tenant.parts.built_in_sources.values();
        let warnings = sources.flat_map(|source| source.warnings()).collect();
        Ok(Toolbox {
            tools: registry.entries().cloned().collect(),
            waiting,
            upstreams,
            collisions,
            warnings,
        })
    }

    pub(super) async fn accept_tool(&self, name: &str, shown: Digest) -> Result<(), Setback> {
        let accepted = Pinning(&self.tenant)
            .accept(self.human, |governed, offer| {
                governed == name && offer.definition.digest == shown
            })
            .await?;
        if accepted.is_empty() {
            let why = "that definition is no longer the one that waits; look at the tool again";
            return Err(Setback::Outdated(why.into()));
        }
        Ok(())
    }
}
