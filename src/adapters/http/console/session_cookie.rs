//! Where a browser keeps its session.

use std::time::Duration;

use axum::{
    http::{
        HeaderMap,
        header::{COOKIE, SET_COOKIE},
    },
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use secrecy::{ExposeSecret, SecretString};

use super::{Door, HOME};
use crate::domain::session::SESSION_LIFE;

pub fn read(door: &Door, headers: &HeaderMap) -> Option<SecretString> {
    // Lossy, because another program on this host may have set a cookie that is not ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name(door)).map(|cookie| cookie.value().into())
}

pub fn set_and_go(door: &Door, session: &SecretString, to: &str) -> Response {
    redirect_with(door, session.expose_secret(), SESSION_LIFE, to)
}

pub fn clear_and_go(door: &Door, to: &str) -> Response {
    redirect_with(door, "", Duration::ZERO, to)
}

fn redirect_with(door: &Door, value: &str, life: Duration, to: &str) -> Response {
    let cookie = Cookie::build((name(door), value))
        // A cookie goes to every port of its host, so under `/` a local OAuth client's callback
        // would get the session with its code. The `__Host-` prefix allows no other path.
        .path(if is_https(door) { "/" } else { HOME })
        .http_only(true)
        .secure(is_https(door))
        // Under `Strict`, a link to an approval from a chat would ask for the password each time.
        .same_site(SameSite::Lax)
        .max_age(life.try_into().unwrap_or_default());
    ([(SET_COOKIE, cookie.to_string())], Redirect::to(to)).into_response()
}

/// The prefix stops a sibling domain from planting one, and needs HTTPS.
fn name(door: &Door) -> &'static str {
    if is_https(door) { "__Host-doorward_session" } else { "doorward_session" }
}

fn is_https(door: &Door) -> bool {
    door.settings.load().public_url.scheme() == "https"
}
