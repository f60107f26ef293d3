//! What each handler starts from, and how it fails.

use std::{str::FromStr, sync::Arc};

use arc_swap::ArcSwap;
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde::de::DeserializeOwned;

use crate::adapters::http::shared::{
    HttpSettings, Problem, Unauthenticated, bearer, body, explained,
};
use crate::domain::identity::{Human, Role};
use crate::domain::primitives::Invalid;
use crate::ports::inbound::{AdminApi, AdminError, DirectoryApi};

/// These routes have a state of their own, so that no agent's door can reach their APIs.
#[derive(Clone)]
pub struct AdminRoutesState {
    pub api: Arc<dyn AdminApi>,
    pub directory: Arc<dyn DirectoryApi>,
    pub settings: Arc<ArcSwap<HttpSettings>>,
}

/// The holder of an owner's token. It comes first, so that nothing else is read for anyone else.
pub struct Owner {
    pub human: Human,
    pub api: Arc<dyn AdminApi>,
    pub directory: Arc<dyn DirectoryApi>,
}

pub struct JsonBody<T>(pub T);

pub struct QueryParameters<T>(pub T);

pub type AdminResult<T> = Result<T, Problem>;

/// A part of the path. One that is malformed names nothing.
pub fn named<T: FromStr>(text: &str) -> AdminResult<T> {
    text.parse().map_err(|_| AdminError::NotFound.into())
}

impl FromRequestParts<AdminRoutesState> for Owner {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        state: &AdminRoutesState,
    ) -> Result<Self, Response> {
        let refused = |error: AdminError| Problem::from(error).into_response();
        let token = bearer::token(&parts.headers).unwrap_or_default();
        let human = state.directory.admit_token(token).await.map_err(refused)?;
        let human = human.ok_or_else(|| Unauthenticated.into_response())?;
        human.require(Role::Owner).map_err(|lack| refused(lack.into()))?;
        Ok(Self { human, api: state.api.clone(), directory: state.directory.clone() })
    }
}

impl<T: DeserializeOwned> FromRequest<AdminRoutesState> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AdminRoutesState) -> AdminResult<Self> {
        let (parts, sent) = request.into_parts();
        body::read_object(&parts.headers, sent, &state.settings.load_full()).await.map(Self)
    }
}

impl<T: DeserializeOwned> FromRequestParts<AdminRoutesState> for QueryParameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &AdminRoutesState) -> AdminResult<Self> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let read = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        read.map(Self)
            .map_err(|fault| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, fault.to_string()))
    }
}

/// The parameters of the path, in order.
pub struct PathParts<const N: usize>(pub [String; N]);

impl<const N: usize> FromRequestParts<AdminRoutesState> for PathParts<N> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AdminRoutesState) -> AdminResult<Self> {
        let all = axum::extract::Path::<Vec<String>>::from_request_parts(parts, state).await.ok();
        Ok(all.and_then(|all| all.0.try_into().ok()).map(Self).ok_or(AdminError::NotFound)?)
    }
}

impl From<AdminError> for Problem {
    fn from(error: AdminError) -> Self {
        let (status, why) = explained(error);
        Self::new(status, why)
    }
}

impl From<Invalid> for Problem {
    fn from(why: Invalid) -> Self {
        AdminError::from(why).into()
    }
}
