//! Where a browser keeps its session, and the token that shows it has signed in before.

use std::time::Duration;

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use secrecy::{ExposeSecret, SecretString};

use super::state::{ConsoleState, HOME};
use crate::domain::identity::{DEVICE_LIFE, SESSION_LIFE, SSO_ATTEMPT_LIFE};
use crate::domain::oauth::upstream::{LOGIN_CALLBACK, LOGIN_TIME};
use crate::domain::primitives::Digest;
use crate::ports::inbound::SessionTokens;

const SESSION: &str = "doorward_session";
const DEVICE: &str = "doorward_device";
/// Shows that this browser began a login at an upstream.
const LOGIN: &str = "doorward_upstream_login";
/// With a digest of its `state`, so that each tab has its own.
const SSO: &str = "doorward_sso_";

pub fn read(state: &ConsoleState, headers: &HeaderMap) -> Option<SecretString> {
    find(&name(state, SESSION), headers)
}

pub fn read_device(state: &ConsoleState, headers: &HeaderMap) -> Option<SecretString> {
    find(&name(state, DEVICE), headers)
}

pub fn read_login(state: &ConsoleState, headers: &HeaderMap) -> Option<SecretString> {
    find(&name(state, LOGIN), headers)
}

pub fn login_header(state: &ConsoleState, value: &str) -> (HeaderName, String) {
    header(state, LOGIN, value, LOGIN_TIME)
}

pub fn read_sso(
    state: &ConsoleState,
    headers: &HeaderMap,
    sso_state: &str,
) -> Option<SecretString> {
    find(&name(state, &sso_cookie(sso_state)), headers)
}

/// `None` removes it.
pub fn sso_header(
    state: &ConsoleState,
    sso_state: &str,
    value: Option<&str>,
) -> (HeaderName, String) {
    let life = value.map_or(Duration::ZERO, |_| SSO_ATTEMPT_LIFE);
    header(state, &sso_cookie(sso_state), value.unwrap_or_default(), life)
}

fn sso_cookie(sso_state: &str) -> String {
    format!("{SSO}{}", Digest::of(sso_state).short(4))
}

fn find(name: &str, headers: &HeaderMap) -> Option<SecretString> {
    // Lossy, because another program on this host may have set a cookie that is not ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}

pub fn set_and_go(
    state: &ConsoleState,
    SessionTokens { session, device }: &SessionTokens,
    to: &str,
) -> Response {
    let cookies = [
        header(state, SESSION, session.expose_secret(), SESSION_LIFE),
        header(state, DEVICE, device.expose_secret(), DEVICE_LIFE),
    ];
    (AppendHeaders(cookies), Redirect::to(to)).into_response()
}

pub fn clear_and_go(state: &ConsoleState, to: &str) -> Response {
    ([header(state, SESSION, "", Duration::ZERO)], Redirect::to(to)).into_response()
}

fn header(state: &ConsoleState, cookie: &str, value: &str, life: Duration) -> (HeaderName, String) {
    let cookie = Cookie::build((name(state, cookie), value))
        // A cookie goes to every port of its host, so under `/` a local OAuth client's callback
        // would get the session with its code. The `__Host-` prefix allows no other path.
        .path(if is_https(state) {
            "/"
        } else if cookie == LOGIN {
            LOGIN_CALLBACK
        } else {
            HOME
        })
        .http_only(true)
        .secure(is_https(state))
        // Under `Strict`, a link to an approval from a chat would ask for the password each time.
        .same_site(SameSite::Lax)
        .max_age(life.try_into().unwrap_or_default());
    (SET_COOKIE, cookie.to_string())
}

/// The prefix stops a sibling domain from planting one, and needs HTTPS.
fn name(state: &ConsoleState, cookie: &str) -> String {
    format!("{}{cookie}", if is_https(state) { "__Host-" } else { "" })
}

fn is_https(state: &ConsoleState) -> bool {
    state.settings.load().public_url.scheme() == "https"
}
