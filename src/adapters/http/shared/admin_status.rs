use axum::http::StatusCode;

use crate::ports::Unavailable;
use crate::ports::inbound::AdminError;

const UNAVAILABLE: &str = "the server cannot answer this now, and its log says why; try again";

/// The status and the words for what a human did not get.
pub fn explained(error: AdminError) -> (StatusCode, String) {
    let status = match &error {
        AdminError::LacksRole(_) | AdminError::WrongPassword | AdminError::WrongOwnPassword => {
            StatusCode::FORBIDDEN
        }
        AdminError::NotFound => StatusCode::NOT_FOUND,
        AdminError::Pruned => StatusCode::GONE,
        AdminError::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        AdminError::Outdated(_) | AdminError::Stale => StatusCode::CONFLICT,
        AdminError::Throttled | AdminError::Overloaded => StatusCode::TOO_MANY_REQUESTS,
        AdminError::ProviderFailed => StatusCode::SERVICE_UNAVAILABLE,
        AdminError::Unavailable(Unavailable(cause)) => {
            tracing::warn!(%cause, "a human's request cannot be answered");
            return (StatusCode::SERVICE_UNAVAILABLE, UNAVAILABLE.to_owned());
        }
    };
    (status, error.to_string())
}
