use axum::response::Redirect;
use axum::routing::{any, get, post};
use axum::{Router, middleware};

use super::sign_in_redirect::SSO_PATH;
use super::state::{ConsoleState, HOME};
use super::{
    account, approval_queue, approvals, assets, connection_detail, connection_list, consent,
    ledger, ledger_export, not_allowed, note_changes, overview, security_headers, sign_in, sso,
    tools, upstream_login, users,
};
use crate::adapters::http::oauth::server::AUTHORIZE;
use crate::adapters::oidc::SSO_CALLBACK;
use crate::domain::oauth::upstream::{CLIENT_DOCUMENT, LOGIN_CALLBACK};
use crate::ports::inbound::AdminError;

/// A form is posted to its own page, which can then show it again with what was wrong.
pub fn routes<S>(state: ConsoleState) -> Router<S> {
    Router::new()
        .route(HOME, get(overview::show))
        .route("/console/", get(async || Redirect::to(HOME)))
        .route("/console/assets/{name}", get(assets::serve))
        .route("/console/welcome", get(sign_in::welcome).post(sign_in::create_owner))
        .route("/console/sign-in", get(sign_in::show).post(sign_in::enter))
        .route("/console/sign-out", post(account::sign_out))
        .route(SSO_PATH, get(sso::begin))
        .route(SSO_CALLBACK, get(sso::callback))
        .route("/console/users", get(users::list).post(users::create))
        .route("/console/users/{name}", get(users::show).post(users::change))
        .route("/console/account", get(account::show).post(account::change_password))
        .route("/console/account/passkeys", get(account::show).post(account::change_passkeys))
        .route("/console/approvals", get(approval_queue::show).post(approval_queue::decide))
        .route("/console/approvals/{id}/version", get(approvals::version))
        .route("/console/approvals/{id}", get(approvals::show).post(approvals::decide))
        .route("/console/approvals/{id}/arguments", get(approvals::arguments))
        .route("/console/connections", get(connection_list::list))
        .route(
            "/console/connections/new",
            get(connection_list::new_key).post(connection_list::create_key),
        )
        .route(
            "/console/connections/{id}",
            get(connection_detail::show).post(connection_detail::change),
        )
        .route(
            "/console/connections/{id}/changes",
            get(note_changes::show).post(note_changes::undo),
        )
        .route(AUTHORIZE, get(consent::authorize))
        .route(consent::PATH, get(consent::show).post(consent::decide))
        .route("/console/tools", get(tools::list).post(upstream_login::change))
        .route(LOGIN_CALLBACK, get(upstream_login::callback))
        .route(CLIENT_DOCUMENT, get(upstream_login::client_document))
        .route("/console/tools/definition", get(tools::show).post(tools::accept))
        .route("/console/ledger", get(ledger::feed))
        .route("/console/ledger/export", get(ledger_export::download))
        .route("/console/ledger/entries/{index}", get(ledger::entry))
        .route("/console/ledger/chain", get(ledger::chain))
        .route("/console/ledger/checkpoint", get(ledger::checkpoint))
        .route("/console/calls/{id}", get(ledger::call))
        .route("/console/calls/{id}/receipt", get(ledger::receipt))
        .route("/console/{*unknown}", any(async || AdminError::NotFound))
        .layer(middleware::from_fn_with_state(state.clone(), not_allowed::name_the_account))
        .layer(middleware::from_fn_with_state(state.clone(), security_headers::guard))
        .with_state(state)
}
