//! The two ways to a session: a password, or the link that makes the first owner.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Redirect, Response},
};
use secrecy::ExposeSecret;

use super::{Door, HOME, fields::Fields, page::Page, session_cookie};
use crate::{
    adapters::http::peers::Peer,
    domain::{Invalid, user::Password},
    ports::{
        console::Setback,
        sign_in_gate::{Browser, SignedIn},
    },
};

pub const PATH: &str = "/console/sign-in";

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    form: &'a Fields,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct Welcome<'a> {
    form: &'a Fields,
}

pub fn and_back_to(page: &Uri) -> Response {
    let next = page.path_and_query().map(|page| page.as_str()).filter(|page| is_return(page));
    let query = next.map(|next| format!("?{}", Fields::default().with("next", next).to_query()));
    Redirect::to(&format!("{PATH}{}", query.unwrap_or_default())).into_response()
}

/// Only a page of the console, so that a link cannot lead through sign-in to another site.
fn is_return(page: &str) -> bool {
    page.starts_with("/console/")
        && page != "/console/sign-out"
        && page.bytes().all(|byte| byte.is_ascii_graphic())
}

pub async fn show() -> Response {
    Page::bare("Sign in").showing(&SignIn { form: &Fields::default() })
}

pub async fn enter(
    State(door): State<Door>,
    Extension(peer): Extension<Arc<Peer>>,
    uri: Uri,
    headers: HeaderMap,
    form: Fields,
) -> Response {
    let browser = Browser {
        address: peer.address.to_string(),
        device: session_cookie::read_device(&door, &headers),
    };
    let query = Fields::of_query(&uri);
    let next = Some(query.text("next")).filter(|next| is_return(next)).unwrap_or(HOME);
    match door.sign_in.sign_in(form.text("name"), form.secret("password"), browser).await {
        Ok(session) => session_cookie::set_and_go(&door, &session, next),
        Err(setback) => Page::bare("Sign in").after(Some(setback)).showing(&SignIn { form: &form }),
    }
}

pub async fn welcome(State(door): State<Door>, uri: Uri) -> Result<Response, Setback> {
    door.sign_in.check_invitation(Fields::of_query(&uri).text("invitation")).await?;
    Ok(Page::bare("Welcome").showing(&Welcome { form: &Fields::default() }))
}

pub async fn create_owner(State(door): State<Door>, uri: Uri, form: Fields) -> Response {
    match accept(&door, Fields::of_query(&uri).text("invitation"), &form).await {
        Ok(session) => session_cookie::set_and_go(&door, &session, HOME),
        Err(closed @ Setback::Outdated(_)) => closed.into_response(),
        Err(setback) => {
            Page::bare("Welcome").after(Some(setback)).showing(&Welcome { form: &form })
        }
    }
}

async fn accept(door: &Door, invitation: &str, form: &Fields) -> Result<SignedIn, Setback> {
    let (name, password) = (form.required("name")?, new_password(form)?);
    door.sign_in.accept_invitation(invitation, &name, password).await
}

pub fn new_password(form: &Fields) -> Result<Password, Invalid> {
    let password = form.secret("new_password");
    if password.expose_secret() != form.secret("repeated_password").expose_secret() {
        return Err(Invalid::new("the two passwords differ"));
    }
    Password::new(password)
}
