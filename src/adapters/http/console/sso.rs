//! The way to a tenant's identity provider, and back.

use axum::{
    extract::State,
    http::{HeaderMap, Uri},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use secrecy::ExposeSecret;

use super::form_fields::FormFields;
use super::sign_in_redirect::{SIGN_IN_PATH, is_return};
use super::state::{ConsoleState, HOME};
use super::{session_cookie, sign_in};
use crate::domain::identity::SsoAttempt;
use crate::domain::primitives::Invalid;
use crate::ports::external::SsoResponse;

/// A browser keeps no cookie over 4 KiB.
const MAX_COOKIE_BYTES: usize = 3900;

pub async fn begin(State(state): State<ConsoleState>, uri: Uri) -> Response {
    let query = FormFields::of_query(&uri);
    let begun = async {
        let tenant =
            query.clone().with("tenant", query.text("tenant").to_lowercase()).optional("tenant")?;
        state.sign_in.begin_sso(tenant, !query.text("confirm").is_empty()).await
    };
    let (attempt, page) = match begun.await {
        Ok(begun) => begun,
        Err(error) => return sign_in::page(&state, &query, &query, Some(error)),
    };
    let kept = FormFields::default().with("tenant", &attempt.tenant).with("secret", attempt.secret);
    let with_next = Some(kept.clone().with("next", query.text("next")).to_query());
    let kept = with_next.filter(|it| it.len() <= MAX_COOKIE_BYTES).unwrap_or(kept.to_query());
    (
        [session_cookie::sso_header(&state, &attempt.state(), Some(&kept))],
        Redirect::to(page.as_str()),
    )
        .into_response()
}

pub async fn callback(State(state): State<ConsoleState>, uri: Uri, headers: HeaderMap) -> Response {
    let query = FormFields::of_query(&uri);
    let kept = session_cookie::read_sso(&state, &headers, query.text("state")).unwrap_or_default();
    let kept = FormFields::decode(kept.expose_secret().as_bytes());
    let attempt = kept.required("tenant").ok().zip(kept.required("secret").ok());
    let attempt = attempt.map(|(tenant, secret)| SsoAttempt { tenant, secret });
    let Some(attempt) = attempt.filter(|it| it.state() == query.text("state")) else {
        // The Back button leads here again once the sign-in is done.
        let is_signed_in = session_cookie::read(&state, &headers).is_some();
        let again = format!("{SIGN_IN_PATH}?done={}", sign_in::SSO_LAPSED);
        return Redirect::to(if is_signed_in { HOME } else { &again }).into_response();
    };
    let session = async {
        let declined = || Invalid::new("the identity provider did not let you in");
        let response = SsoResponse {
            code: query.optional("code")?.ok_or_else(declined)?,
            issuer: query.optional("iss")?,
        };
        state.sign_in.finish_sso(&attempt, &response).await
    };
    let response = match session.await {
        Ok(session) => {
            let next = Some(kept.text("next")).filter(|next| is_return(next)).unwrap_or(HOME);
            session_cookie::set_and_go(&state, &session, next)
        }
        Err(error) => sign_in::page(&state, &kept, &kept, Some(error)),
    };
    (AppendHeaders([session_cookie::sso_header(&state, query.text("state"), None)]), response)
        .into_response()
}
