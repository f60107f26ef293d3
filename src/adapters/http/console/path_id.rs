use std::str::FromStr;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};

use super::state::ConsoleState;
use crate::ports::inbound::AdminError;

/// The id in the path. One that is malformed names nothing.
pub struct PathId<T>(pub T);

impl<T: FromStr> FromRequestParts<ConsoleState> for PathId<T> {
    type Rejection = AdminError;

    async fn from_request_parts(
        parts: &mut Parts,
        state: &ConsoleState,
    ) -> Result<Self, AdminError> {
        let text = Path::<String>::from_request_parts(parts, state).await.ok();
        text.and_then(|text| text.parse().ok()).map(Self).ok_or(AdminError::NotFound)
    }
}
