//! What holds for every page: it runs only our own files, is neither framed nor stored, and takes
//! forms only from itself.

use axum::{
    extract::{Request, State},
    http::{
        HeaderMap, HeaderName, HeaderValue, StatusCode,
        header::{
            CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY,
            X_CONTENT_TYPE_OPTIONS,
        },
    },
    middleware::Next,
    response::Response,
};
use url::Url;

use super::{page_layout, state::ConsoleState};
use crate::adapters::http::shared::header;

const FETCH_SITE: &str = "sec-fetch-site";
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (CONTENT_SECURITY_POLICY, POLICY),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, a browser would send our own forms with the origin `null`.
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

pub async fn guard(State(state): State<ConsoleState>, request: Request, next: Next) -> Response {
    let is_genuine = request.method().is_safe()
        || is_from_our_page(request.headers(), &state.settings.load().public_url);
    let mut response = if is_genuine {
        next.run(request).await
    } else {
        page_layout::error_page(
            StatusCode::FORBIDDEN,
            "another site sent this form, so nothing was done",
        )
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// For a page whose form leads to another site. A browser holds `form-action` against every redirect that follows a form,
/// and a client's callback may send it on to anywhere.
pub fn allow_form_redirects() -> [(HeaderName, String); 1] {
    [(CONTENT_SECURITY_POLICY, POLICY.replace(" form-action 'self';", ""))]
}

/// Stricter than the check on every route: another port, or one of `allowed_origins`, is foreign.
/// This is what guards the forms that come before a session. Only a browser sends these headers.
fn is_from_our_page(headers: &HeaderMap, public_url: &Url) -> bool {
    let is_ours = |origin: &str| {
        origin == public_url.origin().ascii_serialization()
            || origin.split_once("://").is_some_and(|(_, authority)| {
                header::single(headers, HOST).is_some_and(|host| host == authority)
            })
    };
    if headers.contains_key(FETCH_SITE) {
        return matches!(header::single(headers, FETCH_SITE), Some("same-origin" | "none"));
    }
    !headers.contains_key(ORIGIN) || header::single(headers, ORIGIN).is_some_and(is_ours)
}
