//! An upstream's question is a result like any other, and its answer is data that leaves.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use async_trait::async_trait;

use crate::app::identity::AgentAuthenticator;
use crate::app::stores::Stores;
use crate::domain::decision::why_answer_is_withheld;
use crate::domain::ledger::Event;
use crate::domain::primitives::{CallId, JsonObject, RawJsonObject};
use crate::domain::tools::{Action, InputKinds};
use crate::ports::store::Commit;
use crate::ports::tools::InputRelay;

/// One approval must not allow them without end.
const MAX_QUESTIONS: u32 = 32;

pub struct GovernedRelay {
    pub client: Arc<dyn InputRelay>,
    pub call: CallId,
    pub action: Action,
    /// Whether flow control held the call.
    pub was_held: bool,
    pub stores: Stores,
    pub authenticator: Arc<AgentAuthenticator>,
    pub asked: AtomicU32,
}

#[async_trait]
impl InputRelay for GovernedRelay {
    fn kinds(&self) -> InputKinds {
        self.client.kinds().shared_with(self.action.tool.exposure.relay.unwrap_or_default())
    }

    async fn ask(
        &self,
        method: &str,
        mut params: RawJsonObject,
    ) -> Result<JsonObject, &'static str> {
        let Action { caller, tool, .. } = &self.action;
        if !self.kinds().cover(method) || self.asked.fetch_add(1, Relaxed) >= MAX_QUESTIONS {
            return Err("this call may not ask its client that");
        }
        let asked = Event::UpstreamAsked {
            connection: caller.connection().id,
            principal: caller.connection().principal.clone(),
            by_call: self.call,
            tool: tool.name.clone(),
            method: method.to_owned(),
        };
        let recorded = self.stores.journal.commit(Commit::of(caller.tenant(), asked)).await;
        recorded.map_err(|_| "the request could not be recorded")?;
        if let Some(secrets) = &tool.policy.secrets {
            secrets.redact_members(&mut params);
        }
        let answer = self.client.ask(method, params).await?;

        // It may have been shut out, or handed something, while it was being asked.
        let caller = self
            .authenticator
            .reload(caller)
            .await
            .map_err(|_| "the caller is no longer admitted")?;
        let now = Action { caller, ..self.action.clone() };
        why_answer_is_withheld(&now, self.was_held, &answer, self.stores.clock.now())
            .map_or(Ok(answer), Err)
    }
}
