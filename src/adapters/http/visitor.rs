//! What both agent doors do first, and their only way to the gate.

use std::sync::Arc;

use axum::{extract::Request, http::HeaderMap};
use serde_json::{Value, value::RawValue};

use super::{
    Doors,
    bearer::{self, Unadmitted, Unauthenticated},
    body::{self, BodyError},
    capacity::Claim,
};
use crate::{
    domain::{
        caller::Caller,
        id::{CallId, ConnectionId},
        json::Json,
        time::Time,
        verdict::Refusal,
    },
    ports::agent_gate::{AgentGate, Answer, CallRequest, Denied, Greeting, Listing, Reply},
};

/// A request whose credential was not turned down.
pub struct Visit {
    pub visitor: Visitor,
    pub headers: HeaderMap,
    pub body: Result<Json, BodyError>,
}

impl Visit {
    /// Authenticates, and only then reads the body.
    pub async fn admit(doors: &Doors, request: Request) -> Result<Self, Unadmitted> {
        let (head, body) = request.into_parts();
        let token = bearer::token(&head.headers).ok_or(Unauthenticated)?;
        let caller = match doors.agents.authenticate(token).await {
            Ok(caller) => Some(caller),
            // The body still has to be read: how to say "unavailable" depends on what was asked.
            Err(Denied::Unavailable) => None,
            Err(Denied::Unverifiable) => return Err(Unadmitted::Unverifiable),
            Err(_) => return Err(Unadmitted::Unauthenticated),
        };
        let settings = doors.settings.load_full();
        let claim = |caller| settings.capacity.claim(caller, head.extensions.get());
        let claim = caller.as_ref().map(claim).transpose();
        let (claim, body) = match claim.map(Option::unwrap_or_default) {
            Ok(claim) => {
                (claim.clone(), body::decode(&head.headers, body, &settings, &claim).await)
            }
            Err(crowded) => (Claim::default(), Err(crowded.into())),
        };
        Ok(Self {
            visitor: Visitor { gate: doors.agents.clone(), caller, claim },
            headers: head.headers,
            body,
        })
    }
}

#[derive(Clone)]
pub struct Visitor {
    gate: Arc<dyn AgentGate>,
    /// `None` when the credential could not be checked. Then every question is `Unavailable`.
    caller: Option<Arc<Caller>>,
    pub claim: Claim,
}

impl Visitor {
    /// Comes before any answer of the door's own making, so that a revoked key learns nothing.
    pub async fn confirm(&self) -> Result<(), Denied> {
        self.gate.confirm(self.caller()?).await.map(drop)
    }

    /// Why a body found no room. Only a known caller has a share to be past.
    pub fn crowded(&self) -> Denied {
        self.caller().err().unwrap_or(Denied::Crowded)
    }

    pub async fn greet(&self) -> Result<Greeting, Denied> {
        self.gate.greet(self.caller()?).await
    }

    pub async fn list(&self, listing: Listing) -> Result<Vec<Arc<RawValue>>, Denied> {
        let definitions = self.gate.list(self.caller()?, listing).await?;
        self.claim.add(definitions.iter().map(|definition| definition.get().len()).sum())?;
        Ok(definitions)
    }

    pub async fn input_schema(&self, tool: &str) -> Option<Arc<Value>> {
        self.gate.input_schema(self.caller.as_deref()?, tool).await
    }

    pub fn connection(&self) -> Result<ConnectionId, Denied> {
        Ok(self.caller()?.connection().id)
    }

    /// A gate that is unavailable gives the verdict `ledger_unavailable`, never an error.
    pub async fn call(&self, mut request: CallRequest) -> Result<Reply, Denied> {
        let Some(caller) = &self.caller else { return Ok(unrecorded()) };
        request.exchange._claim = Some(Arc::new(self.claim.clone()));
        match self.gate.call(caller.clone(), request).await {
            Err(Denied::Unavailable) => Ok(unrecorded()),
            answered => answered,
        }
    }

    fn caller(&self) -> Result<&Caller, Denied> {
        self.caller.as_deref().ok_or(Denied::Unavailable)
    }
}

/// Every result carries an id, though no ledger holds this one.
fn unrecorded() -> Reply {
    Reply {
        call: CallId::new(Time::from_millis(0), rand::random()),
        recorded: false,
        answer: Answer::Refused(Refusal::ledger_unavailable()),
    }
}
