//! The stylesheet, the script and the icon.

use std::sync::LazyLock;

use axum::{
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::{IntoResponse, Response},
};

use super::path_id::PathId;
use crate::domain::primitives::Digest;
use crate::ports::inbound::AdminError;

const STYLE: &str = concat!(
    include_str!("assets/1-base.css"),
    include_str!("assets/2-frame.css"),
    include_str!("assets/3-forms.css"),
    include_str!("assets/4-parts.css"),
    include_str!("assets/5-pages.css"),
);
const SCRIPT: &str = concat!(include_str!("assets/console.js"), include_str!("assets/forms.js"));
const ICON: &str = include_str!("assets/icon.svg");

static VERSION: LazyLock<String> =
    LazyLock::new(|| Digest::of([STYLE, SCRIPT, ICON].concat()).short(6));

/// It changes with the files, so that a browser may keep them.
pub fn address(name: &str) -> String {
    format!("/console/assets/{name}?v={}", *VERSION)
}

pub async fn serve(PathId(name): PathId<String>) -> Result<Response, AdminError> {
    let (media_type, body) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", STYLE),
        "console.js" => ("text/javascript; charset=utf-8", SCRIPT),
        "icon.svg" => ("image/svg+xml", ICON),
        _ => return Err(AdminError::NotFound),
    };
    Ok(([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=86400")], body).into_response())
}
