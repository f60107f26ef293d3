use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::call::PipelineCall;
use crate::app::calls::expiry_and_recovery;
use crate::app::calls::refusal_limiter::RefusalLimiter;
use crate::app::identity::{AgentAuthenticator, RuntimeConfig};
use crate::app::stores::Stores;
use crate::app::tenants::Tenant;
use crate::domain::access::Scope;
use crate::domain::approvals::{ApprovalState, HoldNotice};
use crate::domain::identity::Caller;
use crate::domain::ledger::{NoReceipt, ParsedLedgerLine, Receipt};
use crate::domain::primitives::{ApprovalId, CallId};
use crate::domain::tools::upstream::{CatalogListAccessor, UpstreamCatalog};
use crate::domain::tools::{Registry, Tool, ToolKind, is_offered};
use crate::ports::inbound::{
    AgentApi, CallError, CallReply, CallRequest, CallResult, ListKind, ServerFeatures,
};
use crate::ports::store::was_first;

/// The decision may be made on another replica or at the command line, so a waiting call polls.
const DECISION_POLL: Duration = Duration::from_millis(200);
/// A second less than the listener waits, so that the callers are still told.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(24);

pub struct Pipeline {
    /// Once set, held calls stop waiting for a decision.
    stopping: CancellationToken,
    /// Once set, tools are no longer waited for.
    cut_off: CancellationToken,
    stores: Stores,
    current: ArcSwap<ConfigGeneration>,
    refusals: Arc<RefusalLimiter>,
    calls: TaskTracker,
}

/// One config, and the calls that began under it.
struct ConfigGeneration {
    authenticator: Arc<AgentAuthenticator>,
    calls: TaskTracker,
}

impl ConfigGeneration {
    fn new(stores: &Stores, config: RuntimeConfig) -> Arc<Self> {
        Arc::new(Self {
            authenticator: Arc::new(AgentAuthenticator::new(stores.clone(), config)),
            calls: TaskTracker::new(),
        })
    }
}

impl Pipeline {
    pub fn new(stores: Stores, config: RuntimeConfig, stopping: CancellationToken) -> Self {
        let (current, refusals) =
            (ConfigGeneration::new(&stores, config), RefusalLimiter::new(stores.clone()));
        Self {
            stopping,
            cut_off: CancellationToken::new(),
            stores,
            current: current.into(),
            refusals: refusals.into(),
            calls: TaskTracker::new(),
        }
    }

    /// New calls use `config` from now on. The future ends when the calls under the old one have.
    pub fn reload(&self, config: RuntimeConfig) -> impl Future<Output = ()> + use<> {
        let old = self.current.swap(ConfigGeneration::new(&self.stores, config)).calls.clone();
        old.close();
        async move { old.wait().await }
    }

    /// The pipeline's own background work, for as long as this is polled.
    pub async fn run_background(&self) {
        let cut_off = async {
            self.stopping.cancelled().await;
            tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
            self.cut_off.cancel();
        };
        tokio::join!(
            self.refusals.run_flush_loop(),
            expiry_and_recovery::run_maintenance_loop(self.stores.clone()),
            cut_off
        );
    }

    /// Waits until every call that has begun is recorded, whether or not its client stayed.
    pub async fn drain(&self) {
        self.calls.close();
        self.calls.wait().await;
        self.refusals.close(|_| true).await;
    }

    fn authenticator(&self) -> Arc<AgentAuthenticator> {
        self.current.load().authenticator.clone()
    }

    async fn execute(
        &self,
        caller: &Arc<Caller>,
        request: &Arc<CallRequest>,
        awaited: Option<ApprovalId>,
    ) -> Result<CallReply, CallError> {
        let generation = self.current.load_full();
        let call = PipelineCall {
            id: CallId::new(self.stores.clock.now(), rand::random()),
            request: request.clone(),
            awaited,
            authenticator: generation.authenticator.clone(),
            refusals: self.refusals.clone(),
            cut_off: self.cut_off.clone(),
            tasks: self.calls.clone(),
        };
        // In a task of its own, a call goes on to its outcome when its client hangs up.
        // Unboxed, its many kilobytes would be copied at each step of the spawn.
        let call = Box::pin(call.execute(caller.clone())).in_current_span();
        let call = self.calls.spawn(generation.calls.track_future(call));
        call.await.map_err(|_| CallError::Unavailable)?
    }

    /// Whether a human decided within `approvals.wait`. A client that hangs up first leaves its
    /// approval unspent.
    async fn await_decision(
        &self,
        caller: &Caller,
        request: &CallRequest,
        hold: &HoldNotice,
    ) -> bool {
        let wait = self
            .authenticator()
            .tenant(caller)
            .map(|tenant| tenant.settings.approvals.wait)
            .unwrap_or_default();
        if !wait.is_zero() {
            request.context.tell_progress(&format!(
                "Waiting for approval, since {}. Decide at {}",
                hold.reason, hold.url
            ));
        }
        let id = hold.approval_request_id;
        let decided = async {
            loop {
                tokio::time::sleep(DECISION_POLL).await;
                if let Ok(Some(approval)) =
                    self.stores.approvals.approval(caller.tenant(), id).await
                {
                    match approval.state_at(self.stores.clock.now()) {
                        ApprovalState::Pending => {}
                        state => return state != ApprovalState::Expired,
                    }
                }
            }
        };
        tokio::select! {
            biased;
            () = request.context.cancelled.cancelled() => false,
            () = request.context.left.cancelled() => false,
            () = self.stopping.cancelled() => false,
            decided = tokio::time::timeout(wait, decided) => decided.unwrap_or(false),
        }
    }

    /// Their names are data, so the caller is marked before it gets them.
    async fn resources(
        &self,
        tenant: &Tenant,
        caller: Arc<Caller>,
        registry: &Registry,
        section: CatalogListAccessor,
    ) -> Result<Vec<Arc<RawValue>>, CallError> {
        let router = tenant.resources(registry);
        let marks = tenant.marks_for(router.hands_over(section, &caller));
        if !marks.is_empty() {
            let caller = tenant.with_current_marks(&self.authenticator(), caller.clone()).await?;
            for mark in caller.marks().lacking(marks) {
                let commit = tenant.mark_commit(&caller, &mark, (None, "resources/list"));
                was_first(self.stores.journal.commit(commit).await)?;
            }
        }
        Ok(router.list(section, &caller))
    }

    async fn admit(&self, caller: &Caller) -> Result<(Arc<Caller>, Arc<Tenant>), CallError> {
        let authenticator = self.authenticator();
        let caller = authenticator.reload(caller).await?;
        if !caller.connection().scopes.cover(Scope::Service) {
            return Err(CallError::InsufficientScope(Scope::Service));
        }
        let tenant = authenticator.tenant(&caller)?.clone();
        Ok((caller, tenant))
    }
}

#[async_trait]
impl AgentApi for Pipeline {
    async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, CallError> {
        self.authenticator().authenticate(bearer).await
    }

    async fn confirm(&self, caller: &Caller) -> Result<Arc<Caller>, CallError> {
        Ok(self.admit(caller).await?.0)
    }

    async fn initialize(&self, caller: &Caller) -> Result<ServerFeatures, CallError> {
        let (caller, tenant) = self.admit(caller).await?;
        let upstreams = &tenant.settings.upstreams;
        if !*tenant.discovery_done.borrow() {
            let pinned = self.stores.identity.pin_digests(&tenant.settings.name).await?;
            if upstreams.iter().any(|upstream| !pinned.contains_key(&upstream.mount.upstream)) {
                tenant.wait_for_discovery().await;
            }
        }
        let registry =
            tenant.registry(self.stores.identity.version(caller.tenant()).await?).await?;
        let subscribable = |(entry, catalog): &(Arc<Tool>, Arc<UpstreamCatalog>)| {
            catalog.takes_subscriptions && is_offered(&caller, entry)
        };
        Ok(ServerFeatures {
            has_upstreams: !upstreams.is_empty(),
            has_subscriptions: tenant.resources(&registry).0.iter().any(subscribable),
            instructions: upstreams
                .iter()
                .filter_map(|it| {
                    it.mount.instructions_for(
                        &caller,
                        registry.find(ToolKind::Instructions, it.mount.upstream.as_str())?,
                    )
                })
                .collect(),
        })
    }

    async fn list(
        &self,
        caller: &Caller,
        listing: ListKind,
    ) -> Result<Vec<Arc<RawValue>>, CallError> {
        let (caller, tenant) = self.admit(caller).await?;
        // An upstream's resources are data, so even their list needs the scope to use them.
        if listing != ListKind::Tools && !caller.connection().scopes.cover(Scope::Resources) {
            return Err(CallError::InsufficientScope(Scope::Resources));
        }
        // Resources have no pins, so only their upstream can list them.
        if matches!(listing, ListKind::Resources | ListKind::ResourceTemplates) {
            tenant.wait_for_discovery().await;
        }
        tenant.settings.upstreams.iter().for_each(|upstream| upstream.link.refresh());
        let registry = tenant.registry(caller.version()).await?;
        let of_kind = |kind| {
            let offered =
                registry.entries().filter(|tool| tool.kind == kind && is_offered(&caller, tool));
            offered.map(|tool| tool.listing.clone()).collect()
        };
        let mut listed = match listing {
            ListKind::Tools => of_kind(ToolKind::Tool),
            ListKind::Prompts => of_kind(ToolKind::Prompt),
            ListKind::Resources => {
                self.resources(&tenant, caller, &registry, |all| &all.resources).await?
            }
            ListKind::ResourceTemplates => {
                self.resources(&tenant, caller, &registry, |all| &all.templates).await?
            }
        };
        if let Some(secrets) = &tenant.settings.policy.secrets {
            for definition in &mut listed {
                if let Some(clean) = secrets.redact_json(definition) {
                    *definition = clean.into();
                }
            }
        }
        Ok(listed)
    }

    async fn input_schema(&self, caller: &Caller, tool: &str) -> Option<Arc<Value>> {
        let registry =
            self.authenticator().tenant(caller).ok()?.registry(caller.version()).await.ok()?;
        let tool = registry.find(ToolKind::Tool, tool).filter(|tool| is_offered(caller, tool))?;
        Some(tool.schema.source.clone())
    }

    async fn call(
        &self,
        caller: Arc<Caller>,
        request: CallRequest,
    ) -> Result<CallReply, CallError> {
        let request = Arc::new(request);
        let reply = self.execute(&caller, &request, None).await?;
        match &reply.answer {
            CallResult::Held(hold) if self.await_decision(&caller, &request, hold).await => {
                self.execute(&caller, &request, Some(hold.approval_request_id)).await
            }
            _ => Ok(reply),
        }
    }

    async fn receipt(
        &self,
        caller: &Caller,
        call: CallId,
    ) -> Result<Result<Receipt, NoReceipt>, CallError> {
        let (caller, _) = self.admit(caller).await?;
        let is_own = |start: &ParsedLedgerLine| start.connection == Some(caller.connection().id);
        let receipt = self.stores.receipts.of_call(caller.tenant(), call, is_own);
        Ok(receipt.await.inspect_err(|cause| tracing::error!(%cause, "cannot make a receipt"))?)
    }

    fn stopping(&self) -> CancellationToken {
        self.stopping.clone()
    }

    async fn is_ready(&self) -> bool {
        self.stores.journal.probe().await.is_ok()
    }
}
