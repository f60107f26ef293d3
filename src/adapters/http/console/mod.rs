//! `/console`: pages for humans, rendered here and complete without their script. A handler that
//! takes a [`viewer::Viewer`] has a session, and one that takes a [`viewer::Posted`] a genuine form.

mod account;
mod approvals;
mod arguments;
mod assets;
mod chart;
mod connection;
mod connections;
mod consent;
mod diff;
mod entries;
mod escaper;
mod fields;
mod ledger;
mod overview;
mod page;
mod session_cookie;
mod shield;
mod sign_in;
mod tools;
mod viewer;
mod wording;

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::{
    Router, middleware,
    response::Redirect,
    routing::{any, get, post},
};

use super::{Settings, oauth::server::AUTHORIZE};
use crate::ports::{
    authorization_gate::ConsentGate,
    console::{ConsoleGate, Setback},
    sign_in_gate::SignInGate,
};

pub const HOME: &str = "/console";

/// These routes have a state of their own, so that no agent's door can reach their gates.
#[derive(Clone)]
pub struct Door {
    pub gate: Arc<dyn ConsoleGate>,
    pub sign_in: Arc<dyn SignInGate>,
    pub consent: Arc<dyn ConsentGate>,
    pub settings: Arc<ArcSwap<Settings>>,
}

/// A form is posted to its own page, which can then show it again with what was wrong.
pub fn routes<S>(door: Door) -> Router<S> {
    Router::new()
        .route(HOME, get(overview::show))
        .route("/console/", get(async || Redirect::to(HOME)))
        .route("/console/assets/{name}", get(assets::serve))
        .route("/console/welcome", get(sign_in::welcome).post(sign_in::create_owner))
        .route("/console/sign-in", get(sign_in::show).post(sign_in::enter))
        .route("/console/sign-out", post(account::sign_out))
        .route("/console/account", get(account::show).post(account::change_password))
        .route("/console/approvals", get(approvals::list))
        .route("/console/approvals/{id}", get(approvals::show).post(approvals::decide))
        .route("/console/approvals/{id}/arguments", get(approvals::arguments))
        .route("/console/connections", get(connections::list))
        .route("/console/connections/new", get(connections::offer).post(connections::create_key))
        .route("/console/connections/{id}", get(connection::show).post(connection::change))
        .route(AUTHORIZE, get(consent::authorize))
        .route(consent::PATH, get(consent::show).post(consent::decide))
        .route("/console/tools", get(tools::list))
        .route("/console/tools/definition", get(tools::show).post(tools::accept))
        .route("/console/ledger", get(ledger::feed))
        .route("/console/ledger/chain", get(ledger::chain))
        .route("/console/ledger/checkpoint", get(ledger::checkpoint))
        .route("/console/calls/{id}", get(ledger::call))
        .route("/console/calls/{id}/receipt", get(ledger::receipt))
        .route("/console/{*unknown}", any(async || Setback::NotFound))
        .layer(middleware::from_fn_with_state(door.clone(), shield::guard))
        .with_state(door)
}
