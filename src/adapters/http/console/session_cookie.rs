//! Where a browser keeps its session, and the token that shows it has signed in before.

use std::time::Duration;

use axum::{
    http::{
        HeaderMap, HeaderName,
        header::{COOKIE, SET_COOKIE},
    },
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use secrecy::{ExposeSecret, SecretString};

use super::{Door, HOME};
use crate::{
    domain::session::{DEVICE_LIFE, SESSION_LIFE},
    ports::sign_in_gate::SignedIn,
};

const SESSION: &str = "doorward_session";
const DEVICE: &str = "doorward_device";

pub fn read(door: &Door, headers: &HeaderMap) -> Option<SecretString> {
    find(&name(door, SESSION), headers)
}

pub fn read_device(door: &Door, headers: &HeaderMap) -> Option<SecretString> {
    find(&name(door, DEVICE), headers)
}

fn find(name: &str, headers: &HeaderMap) -> Option<SecretString> {
    // Lossy, because another program on this host may have set a cookie that is not ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}

pub fn set_and_go(door: &Door, SignedIn { session, device }: &SignedIn, to: &str) -> Response {
    let cookies = [
        header(door, SESSION, session.expose_secret(), SESSION_LIFE),
        header(door, DEVICE, device.expose_secret(), DEVICE_LIFE),
    ];
    (AppendHeaders(cookies), Redirect::to(to)).into_response()
}

pub fn clear_and_go(door: &Door, to: &str) -> Response {
    ([header(door, SESSION, "", Duration::ZERO)], Redirect::to(to)).into_response()
}

fn header(door: &Door, cookie: &str, value: &str, life: Duration) -> (HeaderName, String) {
    let cookie = Cookie::build((name(door, cookie), value))
        // A cookie goes to every port of its host, so under `/` a local OAuth client's callback
        // would get the session with its code. The `__Host-` prefix allows no other path.
        .path(if is_https(door) { "/" } else { HOME })
        .http_only(true)
        .secure(is_https(door))
        // Under `Strict`, a link to an approval from a chat would ask for the password each time.
        .same_site(SameSite::Lax)
        .max_age(life.try_into().unwrap_or_default());
    (SET_COOKIE, cookie.to_string())
}

/// The prefix stops a sibling domain from planting one, and needs HTTPS.
fn name(door: &Door, cookie: &str) -> String {
    format!("{}{cookie}", if is_https(door) { "__Host-" } else { "" })
}

fn is_https(door: &Door) -> bool {
    door.settings.load().public_url.scheme() == "https"
}
