//! Bearer credentials and their challenges (RFC 6750).

use axum::{
    http::{
        HeaderMap, StatusCode,
        header::{AUTHORIZATION, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};

use super::{header, problem_response::Problem, state::SERVER_NAME};
use crate::domain::access::Scope;

pub fn token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header::single(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

/// The one answer to a credential that is missing, unknown, expired or revoked.
pub struct Unauthenticated;

impl IntoResponse for Unauthenticated {
    fn into_response(self) -> Response {
        metrics::counter!("doorward_authentication_failures_total").increment(1);
        let challenge = format!(r#"Bearer realm="{SERVER_NAME}""#);
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)]).into_response()
    }
}

/// Why a request's body was not even read.
pub enum AuthenticationError {
    Unauthenticated,
    /// Not a 401, on which a client would throw away a token that may be good.
    Unverifiable,
}

impl From<Unauthenticated> for AuthenticationError {
    fn from(_: Unauthenticated) -> Self {
        Self::Unauthenticated
    }
}

impl IntoResponse for AuthenticationError {
    fn into_response(self) -> Response {
        match self {
            Self::Unauthenticated => Unauthenticated.into_response(),
            Self::Unverifiable => Problem::unavailable(
                "the keys of this token's issuer cannot be fetched; try again shortly",
            )
            .into_response(),
        }
    }
}

/// Makes `answer` a 403 that names the scope to ask for.
pub fn demand_scope(needed: Scope, answer: impl IntoResponse) -> Response {
    let challenge =
        format!(r#"Bearer realm="{SERVER_NAME}", error="insufficient_scope", scope="{needed}""#);
    (StatusCode::FORBIDDEN, [(WWW_AUTHENTICATE, challenge)], answer).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token_of(values: &[&str]) -> Option<String> {
        let headers = values.iter().map(|value| (AUTHORIZATION, value.parse().unwrap())).collect();
        token(&headers).map(str::to_owned)
    }

    #[test]
    fn the_scheme_may_have_any_letter_case_and_spacing() {
        assert_eq!(token_of(&["bEARER   secret "]).as_deref(), Some("secret"));
    }

    #[test]
    fn anything_but_one_bearer_credential_is_none() {
        for values in [&[][..], &["Bearer "], &["secret"], &["Basic a"], &["Bearer a", "Bearer a"]]
        {
            assert_eq!(token_of(values), None, "{values:?}");
        }
    }
}
