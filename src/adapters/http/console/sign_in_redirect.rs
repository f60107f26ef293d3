//! The way to the sign-in page and back.

use axum::{
    http::Uri,
    response::{IntoResponse, Redirect, Response},
};

use super::fields::FormFields;

pub const SIGN_IN_PATH: &str = "/console/sign-in";

pub fn redirect_to_sign_in(page: &Uri) -> Response {
    let next = page.path_and_query().map(|page| page.as_str()).filter(|page| is_return(page));
    let query =
        next.map(|next| format!("?{}", FormFields::default().with("next", next).to_query()));
    Redirect::to(&format!("{SIGN_IN_PATH}{}", query.unwrap_or_default())).into_response()
}

/// Only a page of the console, so that a link cannot lead through sign-in to another site.
pub fn is_return(page: &str) -> bool {
    page.starts_with("/console/")
        && page != "/console/sign-out"
        && page.bytes().all(|byte| byte.is_ascii_graphic())
}
