//! Builds tenants. Nothing is started here, so commands can use them too.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::backends::Backends;
use super::reloadable_components::ReloadableComponents;
use crate::adapters::notes::folder::FolderStore;
use crate::adapters::notes::gitea::GiteaStore;
use crate::adapters::notes::pdf::ChildPdfReader;
use crate::adapters::support::{APPROVAL_PAGES, create_private_folder};
use crate::app::calls::{guardian, held};
use crate::app::config::{BrainConfig, NoteStoreConfig, TenantConfig};
use crate::app::notes::{Brain, BrainBackends, MountCheckedStore};
use crate::app::tenants::{MountedUpstream, Tenant, TenantSettings};
use crate::domain::primitives::{Digest, DigestPurpose, TenantName, to_text};
use crate::domain::tools::{Tool, ToolSourceId};
use crate::ports::notes::NoteStore;
use crate::ports::tools::ToolSource;

/// Gathers `components` as it builds tenants, taking from `earlier` those whose settings are unchanged.
pub struct TenantBuilder<'a> {
    pub components: ReloadableComponents,
    pub brains: Vec<(TenantName, Arc<Brain>)>,
    /// Whether a tenant whose folder is missing is built all the same, and waits for it.
    pub may_lack_notes: bool,
    backends: &'a Backends,
    earlier: &'a ReloadableComponents,
}

impl<'a> TenantBuilder<'a> {
    pub fn new(backends: &'a Backends, earlier: &'a ReloadableComponents) -> Self {
        Self {
            components: ReloadableComponents::default(),
            brains: Vec::new(),
            may_lack_notes: false,
            backends,
            earlier,
        }
    }

    pub fn tenant(&mut self, name: &TenantName, config: &TenantConfig) -> anyhow::Result<Tenant> {
        let mut sources = HashMap::<_, Arc<dyn ToolSource>>::new();
        let mut note_changes = None;
        if let Some(brain) = &config.brain {
            let brain = self.brain(name, brain)?;
            self.brains.push((name.clone(), brain.clone()));
            note_changes = Some(brain.clone() as _);
            sources.insert(ToolSourceId::Brain, brain);
        }
        let settings = TenantSettings {
            name: name.clone(),
            policy: config.policy.clone(),
            policy_hash: self.policy_hash(config),
            approvals: config.approvals,
            approval_url: self.backends.public_url()?.join(APPROVAL_PAGES)?.into(),
            built_in: built_in_tools(config)?,
            built_in_sources: sources,
            note_changes,
            upstreams: self.upstreams(name, config)?,
        };
        Ok(Tenant::new(settings, self.backends.stores.others.clone()))
    }

    pub fn upstreams(
        &mut self,
        tenant: &TenantName,
        config: &TenantConfig,
    ) -> anyhow::Result<Vec<MountedUpstream>> {
        let (made, earlier) = (&mut self.components.upstreams, &self.earlier.upstreams);
        config
            .upstreams
            .iter()
            .map(|upstream| self.backends.upstream(tenant, upstream, made, earlier))
            .collect()
    }

    pub fn brain(
        &mut self,
        tenant: &TenantName,
        config: &BrainConfig,
    ) -> anyhow::Result<Arc<Brain>> {
        let Backends { database, stores, .. } = self.backends;
        let settings = (
            tenant,
            config.store.fingerprint(),
            &config.policy,
            config.search.fingerprint(),
            config.time_zone.iana_name(),
        );
        let embedding =
            self.components.embedding(self.earlier, self.backends, tenant, &config.search)?;
        let reranker = self.components.reranker(self.earlier, &config.search)?;
        self.components.brains.keep_or_make(&self.earlier.brains, &settings, || {
            let store = match (self.backends.open_store(tenant, config), &config.store) {
                (Err(cause), NoteStoreConfig::Folder { path, .. }) if self.may_lack_notes => {
                    tracing::error!(%tenant, "this tenant's notes are unavailable: {cause:#}");
                    Arc::new(FolderStore::awaiting(path, config.policy.note_bytes))
                }
                (store, _) => store?,
            };
            let configured = stores.key.digest(
                DigestPurpose::Settings,
                &[to_text(&config.store.fingerprint()).as_bytes()],
            );
            Ok(Brain::new(BrainBackends {
                tenant: tenant.clone(),
                configured: config.policy.clone(),
                guard: Default::default(),
                store: MountCheckedStore::new(store, database.note_archive(tenant), configured),
                index: database.note_index(tenant),
                index_changed: Default::default(),
                embedding,
                reranker,
                pdf_reader: Arc::new(ChildPdfReader),
                time_zone: config.time_zone.clone(),
                archive: database.note_archive(tenant),
                key: stores.key.clone(),
                leases: database.leases(),
                clock: stores.clock.clone(),
            }))
        })
    }

    fn policy_hash(&self, config: &TenantConfig) -> Digest {
        let notes = config.brain.as_ref().map(|brain| &brain.policy);
        let mounts: Vec<_> = config.upstreams.iter().map(|upstream| &upstream.mount).collect();
        let issuers: Vec<_> = config.issuers.iter().map(|it| (&it.trusted, &it.jwks_uri)).collect();
        let settings = to_text(&(
            &self.backends.config.zones,
            notes,
            mounts,
            &config.policy,
            config.approvals,
            issuers,
        ));
        // Left out where there are none, so that an upgrade does not change the hash.
        let team = (&config.profiles, config.sso.as_ref().map(|sso| &sso.policy));
        let has_team = !config.profiles.all.is_empty() || config.sso.is_some();
        let settings = if has_team { settings + &to_text(&team) } else { settings };
        self.backends.stores.key.digest(DigestPurpose::Settings, &[settings.as_bytes()])
    }
}

pub fn built_in_tools(config: &TenantConfig) -> anyhow::Result<Vec<Arc<Tool>>> {
    let tools = config
        .brain
        .as_ref()
        .map(|brain| Brain::tools(&config.policy, brain.policy.attachments))
        .transpose()?;
    let always = [held::tools(&config.policy)?, guardian::tools(&config.policy)?];
    Ok(tools.into_iter().chain(always).flatten().map(Arc::new).collect())
}

fn open_folder(path: &Path, is_default: bool, note_bytes: usize) -> anyhow::Result<FolderStore> {
    if is_default {
        create_private_folder(path)?;
    }
    // A misspelt or unmounted vault must not pass for an empty one.
    ensure!(
        path.is_dir(),
        "`brain.path` is {}, which is not a folder; create it or correct the path",
        path.display()
    );
    FolderStore::open(path, note_bytes)
        .with_context(|| format!("cannot open the notes in {}", path.display()))
}

impl Backends {
    fn open_store(
        &self,
        tenant: &TenantName,
        brain: &BrainConfig,
    ) -> anyhow::Result<Arc<dyn NoteStore>> {
        let note_bytes = brain.policy.note_bytes;
        Ok(match &brain.store {
            NoteStoreConfig::Folder { path, is_default } => {
                Arc::new(open_folder(path, *is_default, note_bytes)?)
            }
            NoteStoreConfig::Database => {
                self.database.note_store(tenant, note_bytes, self.stores.clock.clone())
            }
            NoteStoreConfig::Gitea(repository) => {
                Arc::new(GiteaStore::new(repository.clone(), note_bytes))
            }
        })
    }

    /// The tenant as the server would have it, with nothing started.
    pub fn tenant(&self, name: &TenantName) -> anyhow::Result<Tenant> {
        TenantBuilder::new(self, &ReloadableComponents::default())
            .tenant(name, self.config.tenant(name)?)
    }

    /// Only the tenant's brain, whose index follows nothing.
    pub fn brain(&self, name: &TenantName) -> anyhow::Result<Arc<Brain>> {
        let config = self.config.tenant(name)?.brain.as_ref().with_context(|| {
            format!("the tenant `{name}` has no brain, as its `brain.store` is \"none\"")
        })?;
        TenantBuilder::new(self, &ReloadableComponents::default()).brain(name, config)
    }

    /// Only the tenant's upstreams, with none started.
    pub fn upstreams(&self, name: &TenantName) -> anyhow::Result<Vec<MountedUpstream>> {
        TenantBuilder::new(self, &ReloadableComponents::default())
            .upstreams(name, self.config.tenant(name)?)
    }
}
