//! One tenant's tools: its registry, and the sources that run what is in it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use hashlink::LruCache;
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use super::work_limiter::WorkLimiter;
use crate::app::retry::AuthorityChangeError;
use crate::app::stores::Stores;
use crate::app::upstream_login::UpstreamLogins;
use crate::domain::access::AuthorityVersion;
use crate::domain::approvals::ApprovalPolicy;
use crate::domain::decision::{PolicyFacts, PolicyInput};
use crate::domain::identity::Caller;
use crate::domain::ledger::Event;
use crate::domain::limits::{FairLimiter, LimiterReservation, Overloaded};
use crate::domain::primitives::{ConnectionId, Digest, TenantName, UpstreamName};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::upstream::{ResourceRouter, UnpinnedDefinition, UpstreamMount};
use crate::domain::tools::{
    Action, CallTarget, PredictedEffects, Quota, Registry, Tool, ToolKind, ToolSourceId,
};
use crate::ports::notes::NoteChangeReview;
use crate::ports::store::{Change, Commit, Journal};
use crate::ports::tools::{ChangePreview, ToolSource, Upstream};
use crate::ports::{Result, Unavailable};

/// How many calls a connection may have running at one upstream, or in the brain.
const SLOTS_PER_CONNECTION: usize = 512;
const REMEMBERED_LINKS: usize = 10_000;

pub struct TenantSettings {
    pub name: TenantName,
    pub policy: Policy,
    /// Names every setting that bears on a decision. Each call's first entry carries it.
    pub policy_hash: Digest,
    pub approvals: ApprovalPolicy,
    /// Followed by a request's id, this is where a human goes to decide on it.
    pub approval_url: String,
    pub built_in: Vec<Arc<Tool>>,
    pub built_in_sources: HashMap<ToolSourceId, Arc<dyn ToolSource>>,
    pub note_changes: Option<Arc<dyn NoteChangeReview>>,
    pub upstreams: Vec<MountedUpstream>,
}

#[derive(Clone)]
pub struct MountedUpstream {
    pub mount: UpstreamMount,
    pub link: Arc<dyn Upstream>,
    pub logins: Option<UpstreamLogins>,
}

pub struct Tenant {
    pub settings: TenantSettings,
    pub stores: Stores,
    /// True once each upstream has been tried, or once that has taken too long.
    pub discovery_done: watch::Sender<bool>,
    /// For deciding on calls whose cost is heavy: on the notes, which may hang, and on all else.
    work_limiter: [WorkLimiter; 2],
    built: ArcSwapOption<CachedRegistry>,
    building: Mutex<()>,
    /// Each source has its own, so that one that hangs takes no slots from the others.
    slots: HashMap<ToolSourceId, Arc<FairLimiter>>,
    /// Which upstream gave a connection a link, by a digest of the URI.
    links: parking_lot::Mutex<LruCache<(ConnectionId, Digest), ToolSourceId>>,
}

/// The registry as of one version of the tenant's authority.
struct CachedRegistry {
    version: AuthorityVersion,
    pins: HashMap<UpstreamName, Digest>,
    registry: Arc<Registry>,
}

impl Tenant {
    pub fn new(settings: TenantSettings, stores: Stores) -> Self {
        let discovery_done = watch::Sender::new(settings.upstreams.is_empty());
        let upstreams =
            settings.upstreams.iter().map(|up| ToolSourceId::Upstream(up.mount.upstream.clone()));
        let sources = upstreams.chain(settings.built_in.iter().map(|tool| tool.source.clone()));
        Self {
            slots: sources
                .map(|source| (source, FairLimiter::with_connection_limit(SLOTS_PER_CONNECTION)))
                .collect(),
            settings,
            stores,
            discovery_done,
            work_limiter: Default::default(),
            built: ArcSwapOption::empty(),
            building: Mutex::new(()),
            links: LruCache::new(REMEMBERED_LINKS).into(),
        }
    }

    /// The registry, at least as new as `version`. It is made from the pins in the database, so
    /// every replica has the same, and a dead upstream keeps its tools.
    pub async fn registry(&self, version: AuthorityVersion) -> Result<Arc<Registry>> {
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
        let pins = self.stores.identity.pin_digests(&self.settings.name).await?;
        let registry = match self.built.load_full().filter(|built| built.pins == pins) {
            Some(unchanged) => unchanged.registry.clone(),
            None => Arc::new(self.build().await?),
        };
        self.built.store(Some(Arc::new(CachedRegistry {
            version,
            pins,
            registry: registry.clone(),
        })));
        Ok(registry)
    }

    pub async fn current_registry(&self) -> Result<Arc<Registry>> {
        self.registry(self.stores.identity.version(&self.settings.name).await?).await
    }

    async fn build(&self) -> Result<Registry> {
        let TenantSettings { name, policy, built_in, upstreams, .. } = &self.settings;
        let mounts: Vec<_> = upstreams.iter().map(|upstream| upstream.mount.clone()).collect();
        let mut pins = HashMap::new();
        for UpstreamMount { upstream, .. } in &mounts {
            pins.extend(
                self.stores
                    .identity
                    .pins(name, upstream)
                    .await?
                    .map(|pins| (upstream.clone(), pins)),
            );
        }
        Ok(Registry::new(built_in, &mounts, &pins, policy))
    }

    pub fn resources(&self, registry: &Registry) -> ResourceRouter {
        let known =
            self.settings.upstreams.iter().filter_map(|MountedUpstream { mount, link, .. }| {
                let entry = registry.find(ToolKind::Resources, mount.upstream.as_str())?;
                Some((entry.clone(), link.status().borrow().catalog.clone()?))
            });
        ResourceRouter(known.collect())
    }

    pub async fn resolve(&self, caller: &Caller, target: &CallTarget) -> Result<Option<Arc<Tool>>> {
        let registry = self.registry(caller.version()).await?;
        Ok(match target {
            CallTarget::Tool(name) => registry.find(ToolKind::Tool, name).cloned(),
            CallTarget::Prompt(name) | CallTarget::PromptCompletion(name) => {
                registry.find(ToolKind::Prompt, name).cloned()
            }
            CallTarget::Resource(uri) | CallTarget::ResourceCompletion(uri) => {
                let linked_by =
                    self.links.lock().get(&(caller.connection().id, Digest::of(uri))).cloned();
                self.resources(&registry).owner(uri, caller, linked_by.as_ref()).cloned()
            }
        })
    }

    pub fn remember_links(&self, Action { caller, tool, .. }: &Action, uris: Vec<String>) {
        for uri in uris {
            self.links
                .lock()
                .insert((caller.connection().id, Digest::of(uri)), tool.source.clone());
        }
    }

    /// The action with the login that it would act as, or with what to say if there is none.
    pub async fn with_login(&self, action: Action) -> Result<(Action, Option<String>)> {
        let Some(source) = self.source(&action.tool) else { return Ok((action, None)) };
        Ok(match source.login_for(&action.caller).await? {
            Ok(login) => (Action { login, ..action }, None),
            Err(missing) => (action, Some(missing)),
        })
    }

    pub fn upstream(&self, name: &UpstreamName) -> Option<&MountedUpstream> {
        self.settings.upstreams.iter().find(|upstream| upstream.mount.upstream == *name)
    }

    /// Gathers the facts. A real call and `explain` both decide on what this returns.
    pub async fn policy_input(&self, action: Action) -> Result<PolicyInput> {
        let (action, missing_login) = self.with_login(action).await?;
        let quota_used = match Quota::on(&action.caller, &action.tool) {
            Some(quota) => self.stores.identity.quota_used(&quota, self.stores.clock.now()).await?,
            None => 0,
        };
        let late = |_| Unavailable(format!("`{}` could not be assessed in time", action.tool.name));
        let effects = match self.source(&action.tool) {
            Some(source) => {
                timeout(action.tool.timeout, source.predict_effects(&action)).await.map_err(late)?
            }
            None => Ok(PredictedEffects::default()),
        };
        Ok(PolicyInput::new(
            action,
            PolicyFacts { effects, quota_used, now: self.stores.clock.now(), missing_login },
        ))
    }

    /// `None` for the `held_*` and `guardian_*` tools, which touch nothing themselves.
    pub fn source(&self, tool: &Tool) -> Option<&dyn ToolSource> {
        match &tool.source {
            ToolSourceId::Upstream(name) => {
                self.upstream(name).map(|upstream| &*upstream.link as _)
            }
            built_in => self.settings.built_in_sources.get(built_in).map(|source| &**source),
        }
    }

    /// What the action would change if it ran now, as far as can be told within its timeout.
    pub async fn preview(&self, action: &Action) -> ChangePreview {
        let Some(source) = self.source(&action.tool) else { return ChangePreview::default() };
        timeout(action.tool.timeout, source.preview(action))
            .await
            .unwrap_or_else(|_| ChangePreview::unavailable())
    }

    pub fn work_limiter(&self, tool: &Tool) -> &WorkLimiter {
        let [notes, others] = &self.work_limiter;
        if tool.source == ToolSourceId::Brain { notes } else { others }
    }

    /// To be held while the action runs.
    pub fn reserve_slot(&self, action: &Action) -> Result<LimiterReservation, Overloaded> {
        self.slots.get(&action.tool.source).ok_or(Overloaded)?.take(&action.caller, 1)
    }

    pub async fn wait_for_discovery(&self) {
        let _ = self.discovery_done.subscribe().wait_for(|discovery_done| *discovery_done).await;
    }

    /// The definitions that wait for a human, by governed name.
    /// In a collision, a name has several.
    pub async fn unpinned(&self) -> Result<BTreeMap<String, Vec<UnpinnedDefinition>>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for MountedUpstream { mount, .. } in &self.settings.upstreams {
            let pins = self.stores.identity.pins(&self.settings.name, &mount.upstream).await?;
            for offer in pins.unwrap_or_default().waiting() {
                let (pinned, offered) = (offer.pinned.cloned(), offer.definition.clone());
                let name = mount.governed_name(offer.kind, offer.name);
                all.entry(name).or_default().push(UnpinnedDefinition { pinned, offered });
            }
        }
        Ok(all)
    }

    /// All that an upstream offers and that cannot be served.
    pub async fn collisions(&self) -> Result<Vec<String>> {
        let registry = self.current_registry().await?;
        let mut all = [registry.collisions(), &self.resources(&registry).collisions()].concat();
        for MountedUpstream { mount, link, .. } in &self.settings.upstreams {
            let catalog = link.status().borrow().catalog.clone().unwrap_or_default();
            all.extend(catalog.faults.iter().map(|fault| format!("`{}`: {fault}", mount.upstream)));
        }
        Ok(all)
    }

    /// Puts this policy in the ledger, unless it is the one that was last put there.
    pub async fn record_policy(&self, journal: &dyn Journal) -> Result<(), AuthorityChangeError> {
        let TenantSettings { name, policy_hash, .. } = &self.settings;
        if self.stores.identity.policy(name).await? != Some(*policy_hash) {
            let changed = Commit::of(name, Event::ConfigChanged { policy_hash: *policy_hash });
            journal.commit(changed.with(Change::Policy(*policy_hash))).await?;
        }
        Ok(())
    }
}
