//! The one use case behind every door: decide, record, run, record.

mod call;
mod observe;
mod outcome;
mod run;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use serde_json::{Value, value::RawValue};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use self::call::Call;
use super::{
    callers::Callers, floods::Floods, receipts, records::Records, setup::Setup, tenant::Tenant,
    upkeep,
};
use crate::{
    domain::{
        approval::State,
        caller::Caller,
        decision::is_offered,
        id::{ApprovalId, CallId},
        ledger::receipt::Receipt,
        scope::Scope,
        tool::Kind,
    },
    ports::agent_gate::{AgentGate, Answer, CallRequest, Denied, Greeting, Listing, Reply},
};

/// The decision may be made on another replica or at the command line, so a waiting call polls.
const DECISION_POLL: Duration = Duration::from_millis(200);
/// A second less than the listener waits, so that the callers are still told.
const LAST_CHANCE: Duration = Duration::from_secs(24);

pub struct Pipeline {
    /// Once set, held calls stop waiting for a decision.
    stopping: CancellationToken,
    /// Once set, tools are no longer waited for.
    cut_off: CancellationToken,
    records: Records,
    current: ArcSwap<Generation>,
    floods: Arc<Floods>,
    calls: TaskTracker,
}

/// One setup, and the calls that began under it.
struct Generation {
    callers: Arc<Callers>,
    calls: TaskTracker,
}

impl Generation {
    fn new(records: &Records, setup: Setup) -> Arc<Self> {
        Arc::new(Self {
            callers: Arc::new(Callers::new(records.clone(), setup)),
            calls: TaskTracker::new(),
        })
    }
}

impl Pipeline {
    pub fn new(records: Records, setup: Setup, stopping: CancellationToken) -> Self {
        let (current, floods) = (Generation::new(&records, setup), Floods::new(records.clone()));
        Self {
            stopping,
            cut_off: CancellationToken::new(),
            records,
            current: current.into(),
            floods: floods.into(),
            calls: TaskTracker::new(),
        }
    }

    /// New calls use `setup` from now on. The future ends when the calls under the old one have.
    pub fn reload(&self, setup: Setup) -> impl Future<Output = ()> + use<> {
        let old = self.current.swap(Generation::new(&self.records, setup)).calls.clone();
        old.close();
        async move { old.wait().await }
    }

    /// The pipeline's own background work, for as long as this is polled.
    pub async fn tend(&self) {
        let cut_off = async {
            self.stopping.cancelled().await;
            tokio::time::sleep(LAST_CHANCE).await;
            self.cut_off.cancel();
        };
        tokio::join!(self.floods.keep_closing(), upkeep::keep_up(self.records.clone()), cut_off);
    }

    /// Waits until every call that has begun is recorded, whether or not its client stayed.
    pub async fn drain(&self) {
        self.calls.close();
        self.calls.wait().await;
        self.floods.close(|_| true).await;
    }

    fn callers(&self) -> Arc<Callers> {
        self.current.load().callers.clone()
    }

    async fn make(
        &self,
        caller: &Arc<Caller>,
        request: &Arc<CallRequest>,
        awaited: Option<ApprovalId>,
    ) -> Result<Reply, Denied> {
        let generation = self.current.load_full();
        let call = Call {
            id: CallId::new(self.records.clock.now(), rand::random()),
            request: request.clone(),
            awaited,
            callers: generation.callers.clone(),
            floods: self.floods.clone(),
            cut_off: self.cut_off.clone(),
            tasks: self.calls.clone(),
        };
        // In a task of its own, a call goes on to its outcome when its client hangs up.
        let call = call.make(caller.clone()).in_current_span();
        let call = self.calls.spawn(generation.calls.track_future(call));
        call.await.map_err(|_| Denied::Unavailable)?
    }

    /// Whether a human decided within `approvals.wait`. A client that hangs up first leaves its
    /// approval unspent.
    async fn await_decision(&self, caller: &Caller, request: &CallRequest, id: ApprovalId) -> bool {
        let wait = self
            .callers()
            .tenant(caller)
            .map(|tenant| tenant.parts.approvals.wait)
            .unwrap_or_default();
        let decided = async {
            loop {
                tokio::time::sleep(DECISION_POLL).await;
                if let Ok(Some(approval)) =
                    self.records.approvals.approval(caller.tenant(), id).await
                {
                    match approval.state_at(self.records.clock.now()) {
                        State::Pending => {}
                        state => return state != State::Expired,
                    }
                }
            }
        };
        tokio::select! {
            biased;
            () = request.exchange.cancelled.cancelled() => false,
            () = request.exchange.left.cancelled() => false,
            () = self.stopping.cancelled() => false,
            decided = tokio::time::timeout(wait, decided) => decided.unwrap_or(false),
        }
    }

    async fn admit(&self, caller: &Caller) -> Result<(Arc<Caller>, Arc<Tenant>), Denied> {
        let callers = self.callers();
        let caller = callers.refresh(caller).await?;
        if !caller.connection().scopes.cover(Scope::Service) {
            return Err(Denied::InsufficientScope(Scope::Service));
        }
        let tenant = callers.tenant(&caller)?.clone();
        Ok((caller, tenant))
    }
}

#[async_trait]
impl AgentGate for Pipeline {
    async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, Denied> {
        self.callers().find(bearer).await
    }

    async fn confirm(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        Ok(self.admit(caller).await?.0)
    }

    async fn greet(&self, caller: &Caller) -> Result<Greeting, Denied> {
        let (_, tenant) = self.admit(caller).await?;
        let upstreams = &tenant.parts.upstreams;
        if !*tenant.is_acquainted.borrow() {
            let pinned = self.records.authority.pin_digests(&tenant.parts.name).await?;
            if upstreams.iter().any(|upstream| !pinned.contains_key(&upstream.mount.upstream)) {
                tenant.acquainted().await;
            }
        }
        Ok(Greeting { has_upstreams: !upstreams.is_empty() })
    }

    async fn list(&self, caller: &Caller, listing: Listing) -> Result<Vec<Arc<RawValue>>, Denied> {
        let (caller, tenant) = self.admit(caller).await?;
        // An upstream's resources are data, so even their list needs the scope to use them.
        if listing != Listing::Tools && !caller.connection().scopes.cover(Scope::Resources) {
            return Err(Denied::InsufficientScope(Scope::Resources));
        }
        // Resources have no pins, so only their upstream can list them.
        if matches!(listing, Listing::Resources | Listing::ResourceTemplates) {
            tenant.acquainted().await;
        }
        tenant.parts.upstreams.iter().for_each(|upstream| upstream.link.refresh());
        let registry = tenant.registry(caller.version()).await?;
        let of_kind = |kind| {
            let offered =
                registry.entries().filter(|tool| tool.kind == kind && is_offered(&caller, tool));
            offered.map(|tool| tool.listing.clone()).collect()
        };
        Ok(match listing {
            Listing::Tools => of_kind(Kind::Tool),
            Listing::Prompts => of_kind(Kind::Prompt),
            Listing::Resources => tenant.resources(&registry).list(|all| &all.resources, &caller),
            Listing::ResourceTemplates => {
                tenant.resources(&registry).list(|all| &all.templates, &caller)
            }
        })
    }

    async fn input_schema(&self, caller: &Caller, tool: &str) -> Option<Arc<Value>> {
        let registry = self.callers().tenant(caller).ok()?.registry(caller.version()).await.ok()?;
        let tool = registry.find(Kind::Tool, tool).filter(|tool| is_offered(caller, tool))?;
        Some(tool.schema.source.clone())
    }

    async fn call(&self, caller: Arc<Caller>, request: CallRequest) -> Result<Reply, Denied> {
        let request = Arc::new(request);
        let reply = self.make(&caller, &request, None).await?;
        match &reply.answer {
            Answer::Held(hold)
                if self.await_decision(&caller, &request, hold.approval_request_id).await =>
            {
                self.make(&caller, &request, Some(hold.approval_request_id)).await
            }
            _ => Ok(reply),
        }
    }

    async fn receipt(&self, caller: &Caller, call: CallId) -> Result<Option<Receipt>, Denied> {
        let (caller, _) = self.admit(caller).await?;
        let connection = caller.connection().id;
        let receipt = receipts::of_own_call(&self.records, caller.tenant(), connection, call);
        Ok(receipt.await.inspect_err(|cause| tracing::error!(%cause, "cannot make a receipt"))?)
    }

    async fn is_ready(&self) -> bool {
        self.records.journal.probe().await.is_ok()
    }
}
