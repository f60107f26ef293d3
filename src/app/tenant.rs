//! One tenant's tools: its registry, and the sources that run what is in it.

use std::{collections::HashMap, sync::Arc};

use arc_swap::ArcSwapOption;
use tokio::sync::{Mutex, watch};

use super::{
    guardian::Guardian,
    held::Held,
    records::{ChangeError, Records},
    turns::Turns,
};
use crate::{
    domain::{
        action::{Action, Target},
        approval::ApprovalPolicy,
        caller::{Caller, Version},
        decision::{Case, Facts},
        digest::Digest,
        ledger::entry::Event,
        name::{TenantName, UpstreamName},
        policy::Policy,
        quota::Quota,
        registry::Registry,
        room::{Crowded, Room, Share},
        tool::{Kind, Source, Tool},
        upstream::{mount::Mount, resources::Resources},
    },
    ports::{
        Unavailable,
        journal::{Change, Commit},
        tool_source::ToolSource,
        upstream::Upstream,
    },
};

/// How many calls a connection may have running at one upstream, or in the brain.
const SEATS_FOR_EACH: usize = 512;

pub struct TenantParts {
    pub name: TenantName,
    pub policy: Policy,
    /// Names every setting that bears on a decision. Each call's first entry carries it.
    pub policy_hash: Digest,
    pub approvals: ApprovalPolicy,
    /// Where a human goes to approve.
    pub public_url: String,
    pub built_in: Vec<Arc<Tool>>,
    pub built_in_sources: HashMap<Source, Arc<dyn ToolSource>>,
    pub upstreams: Vec<Mounted>,
}

#[derive(Clone)]
pub struct Mounted {
    pub mount: Mount,
    pub link: Arc<dyn Upstream>,
}

pub struct Tenant {
    pub parts: TenantParts,
    pub records: Records,
    /// True once each upstream has been tried, or once that has taken too long.
    pub is_acquainted: watch::Sender<bool>,
    /// For deciding on calls whose cost is heavy: on the notes, which may hang, and on all else.
    turns: [Turns; 2],
    built: ArcSwapOption<Built>,
    building: Mutex<()>,
    /// Each source has its own, so that one that hangs takes no seats from the others.
    seats: HashMap<Source, Arc<Room>>,
}

/// The registry as of one version of the tenant's authority.
struct Built {
    version: Version,
    pins: HashMap<UpstreamName, Digest>,
    registry: Arc<Registry>,
}

impl Tenant {
    pub fn new(parts: TenantParts, records: Records) -> Self {
        let is_acquainted = watch::Sender::new(parts.upstreams.is_empty());
        let upstreams =
            parts.upstreams.iter().map(|up| Source::Upstream(up.mount.upstream.clone()));
        let sources = upstreams.chain(parts.built_in.iter().map(|tool| tool.source.clone()));
        Self {
            seats: sources.map(|source| (source, Room::giving_each(SEATS_FOR_EACH))).collect(),
            parts,
            records,
            is_acquainted,
            turns: Default::default(),
            built: ArcSwapOption::empty(),
            building: Mutex::new(()),
        }
    }

    /// The registry, at least as new as `version`. It is made from the pins in the database, so
    /// every replica has the same, and a dead upstream keeps its tools.
    pub async fn registry(&self, version: Version) -> Result<Arc<Registry>, Unavailable> {
        let current = || {
            let built = self.built.load();
            built
                .as_ref()
                .filter(|built| built.version >= version)
                .map(|built| built.registry.clone())
        };
        if let Some(registry) = current() {
            return Ok(registry);
        }
        let _building = self.building.lock().await;
        if let Some(registry) = current() {
            return Ok(registry);
        }
        let pins = self.records.authority.pin_digests(&self.parts.name).await?;
        let registry = match self.built.load_full().filter(|built| built.pins == pins) {
            Some(unchanged) => unchanged.registry.clone(),
            None => Arc::new(self.build().await?),
        };
        self.built.store(Some(Arc::new(Built { version, pins, registry: registry.clone() })));
        Ok(registry)
    }

    pub async fn current_registry(&self) -> Result<Arc<Registry>, Unavailable> {
        self.registry(self.records.authority.version(&self.parts.name).await?).await
    }

    async fn build(&self) -> Result<Registry, Unavailable> {
        let TenantParts { name, policy, built_in, upstreams, .. } = &self.parts;
        let mounts: Vec<_> = upstreams.iter().map(|upstream| upstream.mount.clone()).collect();
        let mut pins = HashMap::new();
        for Mount { upstream, .. } in &mounts {
            pins.extend(
                self.records
                    .authority
                    .pins(name, upstream)
                    .await?
                    .map(|pins| (upstream.clone(), pins)),
            );
        }
        Ok(Registry::new(built_in, &mounts, &pins, policy))
    }

    pub fn resources(&self, registry: &Registry) -> Resources {
        let known = self.parts.upstreams.iter().filter_map(|Mounted { mount, link }| {
            let entry = registry.find(Kind::Resources, mount.upstream.as_str())?;
            Some((entry.clone(), link.status().borrow().catalog.clone()?))
        });
        Resources(known.collect())
    }

    pub async fn resolve(
        &self,
        caller: &Caller,
        target: &Target,
    ) -> Result<Option<Arc<Tool>>, Unavailable> {
        let registry = self.registry(caller.version()).await?;
        Ok(match target {
            Target::Tool(name) => registry.find(Kind::Tool, name).cloned(),
            Target::Prompt(name) | Target::PromptCompletion(name) => {
                registry.find(Kind::Prompt, name).cloned()
            }
            Target::Resource(uri) | Target::ResourceCompletion(uri) => {
                self.resources(&registry).owner(uri, caller).cloned()
            }
        })
    }

    /// Gathers the facts. A real call and `explain` both decide on what this returns.
    pub async fn case(&self, action: Action) -> Result<Case, Unavailable> {
        let quota_used = match Quota::on(&action.caller, &action.tool) {
            Some(quota) => {
                self.records.authority.quota_used(&quota, self.records.clock.now()).await?
            }
            None => 0,
        };
        let source = self.source(&action.tool)?;
        let footprint =
            tokio::time::timeout(action.tool.timeout, source.assess(&action)).await.map_err(
                |_| Unavailable(format!("`{}` could not be assessed in time", action.tool.name)),
            )?;
        Ok(Case::new(action, Facts { footprint, quota_used }))
    }

    pub fn source(&self, tool: &Tool) -> Result<Arc<dyn ToolSource + '_>, Unavailable> {
        let source: Option<Arc<dyn ToolSource>> = match &tool.source {
            Source::Held => Some(Arc::new(Held(self))),
            Source::Guardian => Some(Arc::new(Guardian(self))),
            Source::Upstream(name) => (self.parts.upstreams.iter())
                .find(|upstream| upstream.mount.upstream == *name)
                .map(|upstream| upstream.link.clone() as _),
            built_in => self.parts.built_in_sources.get(built_in).map(|source| source.clone() as _),
        };
        source.ok_or_else(|| Unavailable(format!("`{}` has no source", tool.name)))
    }

    pub fn turns(&self, tool: &Tool) -> &Turns {
        let [notes, others] = &self.turns;
        if tool.source == Source::Brain { notes } else { others }
    }

    /// To be held while the action runs.
    pub fn seat(&self, action: &Action) -> Result<Share, Crowded> {
        self.seats.get(&action.tool.source).ok_or(Crowded)?.take(&action.caller, 1)
    }

    pub async fn acquainted(&self) {
        let _ = self.is_acquainted.subscribe().wait_for(|is_acquainted| *is_acquainted).await;
    }

    /// Puts this policy in the ledger, unless it is the one that was last put there.
    pub async fn record_policy(&self) -> Result<(), ChangeError> {
        let TenantParts { name, policy_hash, .. } = &self.parts;
        if self.records.authority.policy(name).await? != Some(*policy_hash) {
            let changed = Commit::of(name, Event::ConfigChanged { policy_hash: *policy_hash });
            self.records.journal.commit(changed.with(Change::Policy(*policy_hash))).await?;
        }
        Ok(())
    }
}
