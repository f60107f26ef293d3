//! The way to the sign-in page and back.

use axum::{
    http::{Method, Uri},
    response::{IntoResponse, Redirect, Response},
};

use super::form_fields::FormFields;

pub const SIGN_IN_PATH: &str = "/console/sign-in";
pub const SSO_PATH: &str = "/console/sso";

/// In the place of a success message, for a form that came with no session.
pub const NOTHING_DONE: &str = "nothing";

pub fn redirect_to_sign_in(method: &Method, page: &Uri) -> Response {
    let mut next = page.path_and_query().map(ToString::to_string).unwrap_or_default();
    let mut query = FormFields::default();
    if !method.is_safe() && is_return(&next) {
        next = format!(
            "{}?{}",
            page.path(),
            FormFields::of_query(page).with("done", NOTHING_DONE).to_query()
        );
        query = query.with("done", NOTHING_DONE);
    }
    let query = is_return(&next).then(|| format!("?{}", query.with("next", next).to_query()));
    Redirect::to(&format!("{SIGN_IN_PATH}{}", query.unwrap_or_default())).into_response()
}

/// Only a page of the console, so that a link cannot lead through sign-in to another site.
pub fn is_return(page: &str) -> bool {
    page.starts_with("/console/")
        && page != "/console/sign-out"
        && !page.starts_with(SSO_PATH)
        && page.bytes().all(|byte| byte.is_ascii_graphic())
}

/// It leads on to `next`, if that is a page to return to.
pub fn sign_in_address(next: &str) -> String {
    match is_return(next) {
        true => format!("{SIGN_IN_PATH}?{}", FormFields::default().with("next", next).to_query()),
        false => SIGN_IN_PATH.to_owned(),
    }
}
