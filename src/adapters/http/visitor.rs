//! What both agent doors do first, and their only way to the gate.

use std::sync::Arc;

use axum::{extract::Request, http::HeaderMap};

use super::{
    Doors,
    bearer::{self, Unauthenticated},
    body::{self, BodyError},
};
use crate::{
    domain::{
        action::Target,
        action::{Arguments, Door},
        caller::Caller,
        id::CallId,
        json::Json,
        time::Time,
        verdict::Refusal,
    },
    ports::agent_gate::{AgentGate, Answer, CallRequest, Denied, Reply},
};

/// A request whose credential was not turned down.
pub struct Visit<'a> {
    pub visitor: Visitor<'a>,
    pub headers: HeaderMap,
    pub body: Result<Json, BodyError>,
}

impl<'a> Visit<'a> {
    /// Authenticates, and only then reads the body.
    pub async fn admit(doors: &'a Doors, request: Request) -> Result<Self, Unauthenticated> {
        let (head, body) = request.into_parts();
        let token = bearer::token(&head.headers).ok_or(Unauthenticated)?;
        let caller = match doors.agents.authenticate(token).await {
            Ok(caller) => Some(caller),
            // The body still has to be read: how to say "unavailable" depends on what was asked.
            Err(Denied::Unavailable) => None,
            Err(_) => return Err(Unauthenticated),
        };
        let body = body::decode(&head.headers, body, &doors.settings.load_full()).await;
        Ok(Self { visitor: Visitor { gate: &*doors.agents, caller }, headers: head.headers, body })
    }
}

pub struct Visitor<'a> {
    gate: &'a dyn AgentGate,
    /// `None` when the credential could not be checked. Then every question is `Unavailable`.
    caller: Option<Arc<Caller>>,
}

impl Visitor<'_> {
    /// Comes before any answer of the door's own making, so that a revoked key learns nothing.
    pub async fn confirm(&self) -> Result<(), Denied> {
        self.gate.confirm(self.caller()?).await.map(drop)
    }

    pub async fn tools(&self) -> Result<Vec<Arc<serde_json::value::RawValue>>, Denied> {
        self.gate.list(self.caller()?, crate::ports::agent_gate::Listing::Tools).await
    }

    /// A gate that is unavailable gives the verdict `ledger_unavailable`, never an error.
    pub async fn call(&self, door: Door, tool: String, arguments: Json) -> Result<Reply, Denied> {
        let Some(caller) = &self.caller else { return Ok(unrecorded()) };
        let request = CallRequest {
            door,
            target: Target::Tool(tool),
            exchange: Default::default(),
            arguments: Arc::new(Arguments::new(arguments)),
        };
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
