//! The one decoder of request bodies. It ignores `Content-Type`, since `curl -d` calls JSON a form.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    http::{HeaderMap, StatusCode, header::CONTENT_ENCODING},
};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::problem_response::Problem;
use super::{
    problem_response::OVERLOADED, request_limiter::RequestCapacityGuard, state::HttpSettings,
};
use crate::domain::limits::Overloaded;
use crate::domain::primitives::{Json, JsonError};
use crate::runtime::{LARGE_BYTES, blocking_if};

const BODY_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is larger than the limit request_bytes ({0})")]
    TooLarge(usize),
    #[error("the body did not arrive within {} seconds", BODY_WAIT.as_secs())]
    TooSlow,
    #[error("the body was cut short")]
    CutShort,
    #[error("the body has a Content-Encoding; send it uncompressed")]
    Compressed,
    #[error("{OVERLOADED}")]
    Overloaded,
    #[error(transparent)]
    Json(#[from] JsonError),
}

impl From<Overloaded> for BodyError {
    fn from(_: Overloaded) -> Self {
        Self::Overloaded
    }
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Compressed => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Overloaded => StatusCode::TOO_MANY_REQUESTS,
            Self::CutShort | Self::Json(_) => StatusCode::BAD_REQUEST,
        }
    }
}

pub async fn decode(
    headers: &HeaderMap,
    body: Body,
    settings: &HttpSettings,
    budget: &RequestCapacityGuard,
) -> Result<Json, BodyError> {
    let encoding = headers.get(CONTENT_ENCODING);
    if encoding.is_some_and(|name| !name.as_bytes().eq_ignore_ascii_case(b"identity")) {
        return Err(BodyError::Compressed);
    }
    let bytes = read_in_time(body, settings.request_bytes, budget).await?;
    let parsed = blocking_if(bytes.len() > LARGE_BYTES, || Json::parse(&bytes, settings.json))?;
    budget.add_parsed(&parsed)?;
    Ok(parsed)
}

/// For a form, whose limit is so small that it need not be counted.
pub async fn receive(body: Body, limit: usize) -> Result<Vec<u8>, BodyError> {
    read_in_time(body, limit, &RequestCapacityGuard::of_a_human()).await
}

async fn read_in_time(
    body: Body,
    limit: usize,
    budget: &RequestCapacityGuard,
) -> Result<Vec<u8>, BodyError> {
    timeout(BODY_WAIT, read(body, limit, budget)).await.map_err(|_| BodyError::TooSlow)?
}

async fn read(
    body: Body,
    limit: usize,
    budget: &RequestCapacityGuard,
) -> Result<Vec<u8>, BodyError> {
    let declared = body.size_hint().lower();
    if declared > limit as u64 {
        return Err(BodyError::TooLarge(limit));
    }
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.try_next().await.map_err(|_| BodyError::CutShort)? {
        if bytes.len() + chunk.len() > limit {
            return Err(BodyError::TooLarge(limit));
        }
        budget.add_body(chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// What a human's token sends.
pub async fn read_object<T: DeserializeOwned>(
    headers: &HeaderMap,
    body: Body,
    settings: &HttpSettings,
) -> Result<T, Problem> {
    let invalid = |why| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, why);
    match decode(headers, body, settings, &RequestCapacityGuard::of_a_human()).await {
        Ok(sent @ Json::Object(_)) => serde_path_to_error::deserialize(sent.to_value())
            .map_err(|fault| invalid(fault.to_string())),
        Ok(_) => Err(invalid("send a JSON object".to_owned())),
        Err(fault) => Err(Problem::new(fault.status(), fault.to_string())),
    }
}
