//! Builds tenants. Nothing is started here, so commands can use them too.

use std::{collections::HashMap, path::Path, sync::Arc};

use anyhow::{Context, ensure};

use super::{Backends, create_private_folder, parts::Parts};
use crate::{
    adapters::{
        notes::{FolderStore, gitea::GiteaStore},
        upstream::Endpoint,
    },
    app::{
        brain::{Brain, BrainParts, MountGuard},
        config::{Address, BrainConfig, StoreConfig, TenantConfig, UpstreamConfig},
        guardian, held,
        tenant::{Mounted, Tenant, TenantParts},
    },
    domain::{
        digest::{Digest, Purpose},
        json::to_text,
        name::TenantName,
        tool::{Source, Tool},
    },
    ports::{note_store::NoteStore, tool_source::ToolSource},
};

/// Gathers `parts` as it builds tenants, taking from `earlier` those whose settings are unchanged.
pub struct Assembler<'a> {
    pub parts: Parts,
    pub brains: Vec<(TenantName, Arc<Brain>)>,
    /// Whether a tenant whose folder is missing is built all the same, and waits for it.
    pub may_lack_notes: bool,
    backends: &'a Backends,
    earlier: &'a Parts,
}

impl<'a> Assembler<'a> {
    pub fn new(backends: &'a Backends, earlier: &'a Parts) -> Self {
        Self {
            parts: Parts::default(),
            brains: Vec::new(),
            may_lack_notes: false,
            backends,
            earlier,
        }
    }

    pub fn tenant(&mut self, name: &TenantName, config: &TenantConfig) -> anyhow::Result<Tenant> {
        let mut sources = HashMap::<_, Arc<dyn ToolSource>>::new();
        if let Some(brain) = &config.brain {
            let brain = self.brain(name, brain)?;
            self.brains.push((name.clone(), brain.clone()));
            sources.insert(Source::Brain, brain);
        }
        let parts = TenantParts {
            name: name.clone(),
            policy: config.policy.clone(),
            policy_hash: self.policy_hash(config),
            approvals: config.approvals,
            public_url: self.backends.public_url()?.into(),
            built_in: built_in_tools(config)?,
            built_in_sources: sources,
            upstreams: self.upstreams(name, config)?,
        };
        Ok(Tenant::new(parts, self.backends.records.clone()))
    }

    pub fn upstreams(
        &mut self,
        tenant: &TenantName,
        config: &TenantConfig,
    ) -> anyhow::Result<Vec<Mounted>> {
        config.upstreams.iter().map(|upstream| self.upstream(tenant, upstream)).collect()
    }

    /// The mount is no part of the link, so a new prefix or timeout restarts no child.
    fn upstream(
        &mut self,
        tenant: &TenantName,
        UpstreamConfig { mount, address }: &UpstreamConfig,
    ) -> anyhow::Result<Mounted> {
        let Backends { config, connector, .. } = self.backends;
        let reply_bytes = config.limits.upstream_reply_bytes;
        let settings = (tenant, &mount.upstream, address.fingerprint(), reply_bytes);
        let link = self.parts.upstreams.keep_or_make(&self.earlier.upstreams, &settings, || {
            Ok(connector.upstream(&mount.upstream, endpoint(address), reply_bytes))
        })?;
        Ok(Mounted { mount: mount.clone(), link })
    }

    pub fn brain(
        &mut self,
        tenant: &TenantName,
        config: &BrainConfig,
    ) -> anyhow::Result<Arc<Brain>> {
        let Backends { database, records, .. } = self.backends;
        let settings = (tenant, config.store.fingerprint(), &config.policy);
        self.parts.brains.keep_or_make(&self.earlier.brains, &settings, || {
            let store = match (open_store(config), &config.store) {
                (Err(cause), StoreConfig::Folder { path, .. }) if self.may_lack_notes => {
                    tracing::error!(%tenant, "this tenant's notes are unavailable: {cause:#}");
                    Arc::new(FolderStore::awaiting(path, config.policy.note_bytes))
                }
                (store, _) => store?,
            };
            let configured = records
                .key
                .digest(Purpose::Settings, &[to_text(&config.store.fingerprint()).as_bytes()]);
            Ok(Brain::new(BrainParts {
                tenant: tenant.clone(),
                configured: config.policy.clone(),
                guard: Default::default(),
                store: MountGuard::new(store, database.note_archive(tenant), configured),
                index: database.note_index(tenant),
                archive: database.note_archive(tenant),
                key: records.key.clone(),
                leases: database.leases(),
                clock: records.clock.clone(),
            }))
        })
    }

    fn policy_hash(&self, config: &TenantConfig) -> Digest {
        let notes = config.brain.as_ref().map(|brain| &brain.policy);
        let mounts: Vec<_> = config.upstreams.iter().map(|upstream| &upstream.mount).collect();
        let issuers: Vec<_> = config.issuers.iter().map(|it| (&it.terms, &it.jwks_uri)).collect();
        let settings = to_text(&(
            &self.backends.config.zones,
            notes,
            mounts,
            &config.policy,
            config.approvals,
            issuers,
        ));
        self.backends.records.key.digest(Purpose::Settings, &[settings.as_bytes()])
    }
}

pub fn built_in_tools(config: &TenantConfig) -> anyhow::Result<Vec<Arc<Tool>>> {
    let tools = config.brain.as_ref().map(|_| Brain::tools(&config.policy)).transpose()?;
    let always = [held::tools(&config.policy)?, guardian::tools(&config.policy)?];
    Ok(tools.into_iter().chain(always).flatten().map(Arc::new).collect())
}

fn endpoint(address: &Address) -> Endpoint {
    match address.clone() {
        Address::Http { url, headers } => Endpoint::Http { url, headers: Vec::from_iter(headers) },
        Address::Stdio { command, env, folder } => {
            Endpoint::Stdio { command, env: Vec::from_iter(env), folder }
        }
    }
}

pub fn open_store(brain: &BrainConfig) -> anyhow::Result<Arc<dyn NoteStore>> {
    let note_bytes = brain.policy.note_bytes;
    Ok(match &brain.store {
        StoreConfig::Folder { path, is_default } => {
            Arc::new(open_folder(path, *is_default, note_bytes)?)
        }
        StoreConfig::Gitea(repository) => Arc::new(GiteaStore::new(repository.clone(), note_bytes)),
    })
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
