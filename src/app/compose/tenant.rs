use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, ensure};
use tokio::task::JoinSet;

use super::{Backends, create_private_folder};
use crate::{
    adapters::notes::FolderStore,
    app::{
        brain::{Brain, BrainParts},
        config::{BrainConfig, StoreConfig, TenantConfig},
        tenant::{Tenant, TenantParts},
    },
    domain::{digest::Purpose, json::to_text, name::TenantName, policy::Policy, tool::Source},
    ports::{note_store::NoteStore, tool_source::ToolSource},
};

/// Builds a tenant, and starts its background work in `tasks`.
pub fn start(
    backends: &Backends,
    name: &TenantName,
    config: &TenantConfig,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<Tenant> {
    let policy = Policy::default();
    let (mut tools, mut sources) = (Vec::new(), HashMap::new());
    if let Some(config) = &config.brain {
        let brain = Brain::new(BrainParts {
            tenant: name.clone(),
            policy: config.policy.clone(),
            store: open_store(config)?,
            index: backends.database.note_index(name),
            leases: backends.database.leases(),
            clock: backends.records.clock.clone(),
        });
        tasks.spawn(brain.clone().follow());
        tools.extend(Brain::tools(&policy)?.into_iter().map(Arc::new));
        sources.insert(Source::Brain, brain as Arc<dyn ToolSource>);
    }
    let settings =
        to_text(&(&backends.config.zones, config.brain.as_ref().map(|brain| &brain.policy)));
    let policy_hash = backends.records.key.digest(Purpose::Settings, &[settings.as_bytes()]);
    let parts = TenantParts {
        name: name.clone(),
        policy,
        policy_hash,
        built_in: tools,
        built_in_sources: sources,
        upstreams: Vec::new(),
    };
    Ok(Tenant::new(parts, backends.records.clone()))
}

pub fn open_store(brain: &BrainConfig) -> anyhow::Result<Arc<dyn NoteStore>> {
    let StoreConfig::Folder { path, is_default } = &brain.store;
    if *is_default {
        create_private_folder(path)?;
    }
    // A misspelt or unmounted vault must not pass for an empty one.
    ensure!(
        path.is_dir(),
        "`brain.path` is {}, which is not a folder; create it or correct the path",
        path.display()
    );
    let store = FolderStore::open(path, brain.policy.note_bytes)
        .with_context(|| format!("cannot open the notes in {}", path.display()))?;
    Ok(Arc::new(store))
}
