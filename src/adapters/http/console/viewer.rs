//! What a handler starts from. Only the session cookie counts here: no bearer credential is read.

use axum::{
    extract::FromRequestParts,
    http::request::Parts,
    response::{IntoResponse, Response},
};
use secrecy::{ExposeSecret, SecretString};

use super::{
    form_fields::FormFields, human_format, session_cookie, sign_in_redirect::redirect_to_sign_in,
    state::ConsoleState,
};
use crate::domain::identity::{Human, Role};
use crate::domain::primitives::{Digest, Time};
use crate::ports::inbound::AdminError;

/// A signed-in human. Anyone else is sent to sign in, and from there back.
pub struct Viewer {
    pub human: Human,
    pub state: ConsoleState,
    pub session: SecretString,
    pub query: FormFields,
    /// How many requests wait for this human's decision.
    pub pending: u32,
    pub now: Time,
}

impl Viewer {
    /// It is derived from the session, so every replica knows it and no other site does.
    pub fn form_token(&self) -> Digest {
        Digest::salted(b"form token", self.session.expose_secret().as_bytes())
    }

    /// For leaving out links that would be refused. The API is what refuses.
    pub fn decides(&self) -> bool {
        self.human.require(Role::Approver).is_ok()
    }

    pub fn manages(&self) -> bool {
        self.human.require(Role::Owner).is_ok()
    }

    pub fn since(&self, time: &Time) -> String {
        human_format::ago(time.until(self.now))
    }

    pub fn until(&self, time: &Time) -> String {
        human_format::span(self.now.until(*time))
    }

    async fn admit(parts: &Parts, state: &ConsoleState) -> Result<Option<Self>, AdminError> {
        let Some(session) = session_cookie::read(state, &parts.headers) else { return Ok(None) };
        let Some(human) = state.sign_in.admit(session.expose_secret()).await? else {
            return Ok(None);
        };
        let pending = if_entitled(state.api.pending(&human).await)?.unwrap_or(0);
        let (query, now) = (FormFields::of_query(&parts.uri), state.api.now());
        Ok(Some(Self { human, state: state.clone(), session, query, pending, now }))
    }
}

/// For a part of a page that a lesser role goes without.
pub fn if_entitled<T>(answer: Result<T, AdminError>) -> Result<Option<T>, AdminError> {
    match answer {
        Err(AdminError::LacksRole(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

impl FromRequestParts<ConsoleState> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &ConsoleState) -> Result<Self, Response> {
        let viewer = Self::admit(parts, state).await.map_err(IntoResponse::into_response)?;
        viewer.ok_or_else(|| redirect_to_sign_in(&parts.method, &parts.uri))
    }
}
