//! MCP over Streamable HTTP, in both protocol eras and with no session state.
//!
//! A body is read as an [`envelope`], placed in its [`era`] and dispatched by [`method`]. What comes
//! back is a [`result`] or an [`error`], which leaves as an [`outgoing`] message.

mod envelope;
mod era;
mod error;
mod method;
mod mirror;
mod outgoing;
mod result;

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::HeaderMap,
    response::{IntoResponse, Response},
};

use self::{
    envelope::{Envelope, Malformed},
    error::RpcError,
    outgoing::Outgoing,
};
use super::{
    Doors,
    bearer::Unauthenticated,
    visitor::{Visit, Visitor},
};
use crate::domain::json::Json;

const MAX_BATCH: usize = 100;

pub async fn door(
    State(doors): State<Arc<Doors>>,
    request: Request,
) -> Result<Response, Unauthenticated> {
    let Visit { visitor, headers, body } = Visit::admit(&doors, request).await?;
    let outgoing = match body {
        Ok(Json::Array(messages)) => batch(&visitor, &headers, messages).await,
        Ok(message) => single(&visitor, &headers, message).await,
        Err(fault) => reject(&visitor, &Json::Null, fault.into()).await,
    };
    outgoing.map(Outgoing::into_response)
}

async fn single(
    visitor: &Visitor<'_>,
    headers: &HeaderMap,
    message: Json,
) -> Result<Outgoing, Unauthenticated> {
    match Envelope::open(message) {
        Ok(Envelope::Request { id, method, params }) => {
            match era::check(headers, &method, params) {
                Ok(request) => method::dispatch(visitor, &id, request)
                    .await
                    .or_else(|denial| Outgoing::denied(&id, denial)),
                Err(error) => reject(visitor, &id, error).await,
            }
        }
        Ok(Envelope::OneWay) => match era::check_version_header(headers) {
            Ok(()) => confirmed(visitor, &Json::Null, Outgoing::accepted()).await,
            Err(error) => reject(visitor, &Json::Null, error).await,
        },
        Err(Malformed { id, why }) => reject(visitor, &id, RpcError::InvalidRequest(why)).await,
    }
}

/// The messages run in turn, each as if it had come alone.
async fn batch(
    visitor: &Visitor<'_>,
    headers: &HeaderMap,
    messages: Vec<Json>,
) -> Result<Outgoing, Unauthenticated> {
    if let Err(error) = check_batch(headers, &messages) {
        return reject(visitor, &Json::Null, error).await;
    }
    let mut answers = Vec::with_capacity(messages.len());
    for message in messages {
        answers.push(single(visitor, headers, message).await?);
    }
    Ok(Outgoing::batch(answers))
}

fn check_batch(headers: &HeaderMap, messages: &[Json]) -> Result<(), RpcError> {
    era::check_batching(headers)?;
    match messages.len() {
        1..=MAX_BATCH => Ok(()),
        _ => Err(RpcError::BatchLength(MAX_BATCH)),
    }
}

async fn reject(
    visitor: &Visitor<'_>,
    id: &Json,
    error: RpcError,
) -> Result<Outgoing, Unauthenticated> {
    confirmed(visitor, id, Outgoing::error(id, &error)).await
}

async fn confirmed(
    visitor: &Visitor<'_>,
    id: &Json,
    outgoing: Outgoing,
) -> Result<Outgoing, Unauthenticated> {
    visitor.confirm().await.map_or_else(|denial| Outgoing::denied(id, denial), |()| Ok(outgoing))
}
