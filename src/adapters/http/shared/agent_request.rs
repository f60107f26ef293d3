//! What both agent doors do first, and their only way to the API.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::HeaderMap;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use super::bearer::{AuthenticationError, Unauthenticated};
use super::body::BodyError;
use super::request_limiter::RequestCapacityGuard;
use super::state::AgentRoutesState;
use super::{bearer, body};
use crate::domain::identity::Caller;
use crate::domain::primitives::{CallId, ConnectionId, Json, Time};
use crate::domain::tools::Refusal;
use crate::ports::inbound::{
    AgentApi, CallError, CallReply, CallRequest, CallResult, ListKind, ServerFeatures,
};

/// A request whose credential was not turned down.
pub struct AgentRequest {
    pub agent: CallerBoundApi,
    pub headers: HeaderMap,
    pub body: Result<Json, BodyError>,
}

impl AgentRequest {
    /// Authenticates, and only then reads the body.
    pub async fn admit(
        state: &AgentRoutesState,
        request: Request,
    ) -> Result<Self, AuthenticationError> {
        let (head, body) = request.into_parts();
        let token = bearer::token(&head.headers).ok_or(Unauthenticated)?;
        let caller = match state.agents.authenticate(token).await {
            Ok(caller) => Some(caller),
            // The body still has to be read: how to say "unavailable" depends on what was asked.
            Err(CallError::Unavailable) => None,
            Err(CallError::Unverifiable) => return Err(AuthenticationError::Unverifiable),
            Err(_) => return Err(AuthenticationError::Unauthenticated),
        };
        let settings = state.settings.load_full();
        let budget = |caller| settings.capacity.budget(caller, head.extensions.get());
        let budget = caller.as_ref().map(budget).transpose();
        let (budget, body) = match budget.map(Option::unwrap_or_default) {
            Ok(budget) => {
                (budget.clone(), body::decode(&head.headers, body, &settings, &budget).await)
            }
            Err(overloaded) => (RequestCapacityGuard::default(), Err(overloaded.into())),
        };
        Ok(Self {
            agent: CallerBoundApi { api: state.agents.clone(), caller, budget },
            headers: head.headers,
            body,
        })
    }
}

#[derive(Clone)]
pub struct CallerBoundApi {
    api: Arc<dyn AgentApi>,
    /// `None` when the credential could not be checked. Then every question is `Unavailable`.
    caller: Option<Arc<Caller>>,
    pub budget: RequestCapacityGuard,
}

impl CallerBoundApi {
    /// Comes before any answer of the door's own making, so that a revoked key learns nothing.
    pub async fn confirm(&self) -> Result<(), CallError> {
        self.api.confirm(self.caller()?).await.map(drop)
    }

    /// Why a body found no room. Only a known caller has a share to be past.
    pub fn overloaded(&self) -> CallError {
        self.caller().err().unwrap_or(CallError::Overloaded)
    }

    pub async fn initialize(&self) -> Result<ServerFeatures, CallError> {
        self.api.initialize(self.caller()?).await
    }

    pub async fn list(&self, listing: ListKind) -> Result<Vec<Arc<RawValue>>, CallError> {
        let definitions = self.api.list(self.caller()?, listing).await?;
        self.budget.add(definitions.iter().map(|definition| definition.get().len()).sum())?;
        Ok(definitions)
    }

    pub async fn input_schema(&self, tool: &str) -> Option<Arc<Value>> {
        self.api.input_schema(self.caller.as_deref()?, tool).await
    }

    pub fn stopping(&self) -> CancellationToken {
        self.api.stopping()
    }

    pub fn connection(&self) -> Result<ConnectionId, CallError> {
        Ok(self.caller()?.connection().id)
    }

    /// An API that is unavailable gives the verdict `ledger_unavailable`, never an error.
    pub async fn call(&self, mut request: CallRequest) -> Result<CallReply, CallError> {
        let Some(caller) = &self.caller else { return Ok(unrecorded()) };
        request.context._budget = Some(Arc::new(self.budget.clone()));
        match self.api.call(caller.clone(), request).await {
            Err(CallError::Unavailable) => Ok(unrecorded()),
            answered => answered,
        }
    }

    fn caller(&self) -> Result<&Caller, CallError> {
        self.caller.as_deref().ok_or(CallError::Unavailable)
    }
}

/// Every result carries an id, though no ledger holds this one.
fn unrecorded() -> CallReply {
    CallReply {
        call: CallId::new(Time::from_millis(0), rand::random()),
        recorded: false,
        notice: None,
        answer: CallResult::Refused(Refusal::ledger_unavailable()),
    }
}
