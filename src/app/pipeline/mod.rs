//! The one use case behind every door: decide, record, run, record.

mod call;

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::task::TaskTracker;

use self::call::Call;
use super::{
    callers::Callers,
    records::Records,
    setup::{Setup, Tenant},
};
use crate::{
    domain::{caller::Caller, decision::is_offered, name::TenantName, scope::Scope, tool::Tool},
    ports::agent_gate::{AgentGate, CallRequest, Denied, Reply},
};

#[derive(Clone)]
pub struct Pipeline(Arc<Parts>);

struct Parts {
    records: Records,
    setup: Setup,
    callers: Callers,
    calls: TaskTracker,
}

impl Pipeline {
    pub fn new(records: Records, setup: Setup) -> Self {
        let callers = Callers::new(records.clone());
        Self(Arc::new(Parts { records, setup, callers, calls: TaskTracker::new() }))
    }

    /// Waits until every call that has begun is recorded, whether or not its client stayed.
    pub async fn drain(&self) {
        self.0.calls.close();
        self.0.calls.wait().await;
    }
}

impl Parts {
    fn tenant(&self, caller: &Caller) -> Result<&Arc<Tenant>, Denied> {
        self.setup.tenants.get(caller.tenant()).ok_or(Denied::Unauthenticated)
    }
}

#[async_trait]
impl AgentGate for Pipeline {
    async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, Denied> {
        self.0.callers.find(&self.0.setup, bearer).await
    }

    async fn confirm(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        self.0.callers.refresh(&self.0.setup, caller).await
    }

    async fn tools(&self, caller: &Caller) -> Result<Vec<Arc<Tool>>, Denied> {
        let caller = self.confirm(caller).await?;
        if !caller.connection().scopes.cover(Scope::Service) {
            return Err(Denied::InsufficientScope(Scope::Service));
        }
        let tools = self.0.tenant(&caller)?.registry.tools();
        Ok(tools.filter(|tool| is_offered(&caller, tool)).cloned().collect())
    }

    async fn call(&self, caller: Arc<Caller>, request: CallRequest) -> Result<Reply, Denied> {
        // In a task of its own, a call goes on to its outcome when its client hangs up.
        let call = Call::new(self.0.clone(), request).make(caller);
        self.0.calls.spawn(call).await.map_err(|_| Denied::Unavailable)?
    }

    async fn is_ready(&self) -> bool {
        self.0.records.authority.version(&TenantName::default()).await.is_ok()
    }
}
