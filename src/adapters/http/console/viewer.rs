//! What a handler starts from. Only the session cookie counts here: no bearer credential is read.

use axum::{
    extract::FromRequestParts,
    http::request::Parts,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::sign_in_redirect::SSO_PATH;
use super::{
    form_fields::FormFields, human_format, session_cookie, sign_in_redirect::redirect_to_sign_in,
    state::ConsoleState,
};
use crate::domain::identity::{Human, PersonLabels, Role};
use crate::domain::ledger::{NoteRef, ParsedLedgerLine};
use crate::domain::primitives::{Digest, NotePath, Principal, Time};
use crate::ports::inbound::AdminError;
use crate::ports::notes::KnownPaths;

/// A signed-in human. Anyone else is sent to sign in, and from there back.
pub struct Viewer {
    pub human: Human,
    pub state: ConsoleState,
    pub session: SecretString,
    pub query: FormFields,
    /// How many requests wait for this human's decision.
    pub pending: u32,
    pub now: Time,
    /// This page, to come back to.
    pub address: String,
    labels: Mutex<PersonLabels>,
    note_paths: Mutex<KnownPaths>,
}

impl Viewer {
    /// It is derived from the session, so every replica knows it and no other site does.
    pub fn form_token(&self) -> Digest {
        Digest::salted(b"form token", self.session.expose_secret().as_bytes())
    }

    /// For leaving out links that would be refused. The API is what refuses.
    pub fn decides(&self) -> bool {
        self.human.reach(Role::Approver).is_ok()
    }

    pub fn audits(&self) -> bool {
        self.human.require(Role::Auditor).is_ok()
    }

    pub fn connects(&self) -> bool {
        self.human.require(Role::Member).is_ok()
    }

    /// Looks up what the people on this page are called, for [`Self::name_of`].
    pub async fn meet(&self, principals: Vec<Principal>) -> Result<(), AdminError> {
        let found = self.state.api.labels(&self.human, principals).await?;
        self.labels.lock().0.extend(found.0);
        Ok(())
    }

    /// The same for these entries, and for an auditor the paths of their notes, for [`Self::path_of`].
    pub async fn look_up(&self, entries: &[ParsedLedgerLine]) -> Result<(), AdminError> {
        let notes = entries.iter().flat_map(|it| it.notes.iter().chain(&it.held_notes));
        let notes = Vec::from_iter(notes.map(|note| note.path_hash));
        if self.audits() && !notes.is_empty() {
            let found = self.state.api.note_paths(&self.human, notes).await?;
            self.note_paths.lock().extend(found);
        }
        self.meet(entries.iter().flat_map(ParsedLedgerLine::principals).collect()).await
    }

    pub fn path_of(&self, note: &NoteRef) -> Option<NotePath> {
        self.note_paths.lock().get(&note.path_hash).cloned()
    }

    pub fn name_of(&self, principal: &Principal) -> String {
        self.labels.lock().of(principal)
    }

    /// Leads through the provider's sign-in and back here.
    pub fn confirmation_address(&self) -> String {
        let query =
            FormFields::default().with("tenant", self.human.tenant()).with("confirm", "yes");
        format!("{SSO_PATH}?{}", query.with("next", &self.address).to_query())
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

    pub(super) async fn admit(
        parts: &Parts,
        state: &ConsoleState,
    ) -> Result<Option<Self>, AdminError> {
        let Some(session) = session_cookie::read(state, &parts.headers) else { return Ok(None) };
        let Some(human) = state.sign_in.admit(session.expose_secret()).await? else {
            return Ok(None);
        };
        let pending = if_entitled(state.api.pending(&human).await)?.unwrap_or(0);
        let (query, now) = (FormFields::of_query(&parts.uri), state.api.now());
        Ok(Some(Self {
            human,
            state: state.clone(),
            session,
            query,
            pending,
            now,
            address: parts.uri.to_string(),
            labels: Mutex::default(),
            note_paths: Mutex::default(),
        }))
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
