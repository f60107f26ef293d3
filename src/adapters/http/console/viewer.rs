//! What a handler starts from. Only the session cookie counts here: no bearer credential is read.

use std::str::FromStr;

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use secrecy::{ExposeSecret, SecretString};

use super::{Door, fields::Fields, page, session_cookie, sign_in, wording};
use crate::{
    domain::{
        digest::Digest,
        time::Time,
        user::{Human, Role},
    },
    ports::console::Setback,
};

const STALE_FORM: &str =
    "this form is not from your session, so nothing was done; open its page again";

/// A signed-in human. Anyone else is sent to sign in, and from there back.
pub struct Viewer {
    pub human: Human,
    pub door: Door,
    pub session: SecretString,
    pub query: Fields,
    /// How many requests wait for this human's decision.
    pub pending: u32,
    pub now: Time,
}

/// A form that came from a page shown to this very session.
pub struct Posted {
    pub viewer: Viewer,
    pub form: Fields,
}

/// The id in the path. One that is malformed names nothing.
pub struct Named<T>(pub T);

impl Viewer {
    /// It is derived from the session, so every replica knows it and no other site does.
    pub fn form_token(&self) -> Digest {
        Digest::salted(b"form token", self.session.expose_secret().as_bytes())
    }

    /// For leaving out links that would be refused. The gate is what refuses.
    pub fn decides(&self) -> bool {
        self.human.require(Role::Approver).is_ok()
    }

    pub fn manages(&self) -> bool {
        self.human.require(Role::Owner).is_ok()
    }

    pub fn since(&self, time: &Time) -> String {
        wording::ago(time.until(self.now))
    }

    pub fn until(&self, time: &Time) -> String {
        wording::span(self.now.until(*time))
    }

    async fn admit(parts: &Parts, door: &Door) -> Result<Option<Self>, Setback> {
        let Some(session) = session_cookie::read(door, &parts.headers) else { return Ok(None) };
        let Some(human) = door.sign_in.admit(session.expose_secret()).await? else {
            return Ok(None);
        };
        let pending = if_entitled(door.gate.pending(&human).await)?.unwrap_or(0);
        let (query, now) = (Fields::of_query(&parts.uri), door.gate.now());
        Ok(Some(Self { human, door: door.clone(), session, query, pending, now }))
    }
}

/// For a part of a page that a lesser role goes without.
pub fn if_entitled<T>(answer: Result<T, Setback>) -> Result<Option<T>, Setback> {
    match answer {
        Err(Setback::LacksRole(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

impl FromRequestParts<Door> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, door: &Door) -> Result<Self, Response> {
        let viewer = Self::admit(parts, door).await.map_err(IntoResponse::into_response)?;
        viewer.ok_or_else(|| sign_in::and_back_to(&parts.uri))
    }
}

impl FromRequest<Door> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, door: &Door) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let viewer = Viewer::from_request_parts(&mut parts, door).await?;
        let form = Fields::from_request(Request::from_parts(parts, body), door).await?;
        let token = form.required::<Digest>("form_token");
        if !token.is_ok_and(|token| token.equals_in_constant_time(&viewer.form_token())) {
            return Err(page::dead_end(StatusCode::FORBIDDEN, STALE_FORM));
        }
        Ok(Self { viewer, form })
    }
}

impl<T: FromStr> FromRequestParts<Door> for Named<T> {
    type Rejection = Setback;

    async fn from_request_parts(parts: &mut Parts, door: &Door) -> Result<Self, Setback> {
        let text = Path::<String>::from_request_parts(parts, door).await.ok();
        text.and_then(|text| text.parse().ok()).map(Self).ok_or(Setback::NotFound)
    }
}
