use axum::{
    Router,
    http::{HeaderValue, header::CACHE_CONTROL},
    middleware::map_response,
    response::Response,
    routing::{delete, get, patch, post, put},
};
use utoipa::openapi::{Content, Ref, ResponseBuilder, security::SecurityRequirement};
use utoipa::{OpenApi, openapi};

use super::request::AdminRoutesState;
use super::{clients, connections, ledger, notes, people, tools, users};

pub fn routes<S>(state: AdminRoutesState) -> Router<S> {
    Router::new()
        .route("/admin/connections", get(connections::list).post(connections::create))
        .route(
            "/admin/connections/{id}",
            get(connections::show).patch(connections::edit).delete(connections::revoke),
        )
        .route("/admin/connections/{id}/grants", post(connections::grant))
        .route("/admin/connections/{id}/marks", delete(connections::lift_marks))
        .route("/admin/connections/{id}/tools", get(connections::verdicts))
        .route("/admin/users", get(users::list).post(users::create))
        .route("/admin/users/{name}", get(users::show).patch(users::edit))
        .route("/admin/users/{name}/password", put(users::set_password))
        .route("/admin/users/{name}/token", post(users::issue_token))
        .route("/admin/users/{name}/passkeys/{id}", delete(users::remove_passkey))
        .route("/admin/users/{name}/disable", post(users::disable))
        .route("/admin/users/{name}/enable", post(users::enable))
        .route("/admin/people", get(people::list))
        .route("/admin/people/{principal}/limits", patch(people::limit).delete(people::reset))
        .route("/admin/people/{principal}/grants", post(people::grant))
        .route("/admin/people/{principal}/disable", post(people::disable))
        .route("/admin/people/{principal}/enable", post(people::enable))
        .route("/admin/clients", get(clients::list).post(clients::create))
        .route("/admin/clients/{name}", delete(clients::revoke))
        .route("/admin/tools", get(tools::list))
        .route("/admin/tools/accept", post(tools::accept))
        .route("/admin/upstreams", get(tools::upstreams))
        .route("/admin/ledger", get(ledger::list))
        .route("/admin/ledger/checkpoint", get(ledger::checkpoint))
        .route("/admin/ledger/chain", get(ledger::chain))
        .route("/admin/ledger/receipts/{id}", get(ledger::receipt))
        .route("/admin/sinks", get(ledger::sinks))
        .route("/admin/notes/label", post(notes::label))
        .route("/admin/connections/{id}/changes", get(notes::changes))
        .route("/admin/connections/{id}/undo", post(notes::undo))
        .layer(map_response(forbid_storing))
        .with_state(state)
}

async fn forbid_storing(mut response: Response) -> Response {
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

#[derive(OpenApi)]
#[openapi(paths(
    connections::list,
    connections::create,
    connections::show,
    connections::edit,
    connections::revoke,
    connections::grant,
    connections::lift_marks,
    connections::verdicts,
    users::list,
    users::create,
    users::show,
    users::edit,
    users::set_password,
    users::issue_token,
    users::remove_passkey,
    users::disable,
    users::enable,
    people::list,
    people::limit,
    people::reset,
    people::grant,
    people::disable,
    people::enable,
    clients::list,
    clients::create,
    clients::revoke,
    tools::list,
    tools::accept,
    tools::upstreams,
    ledger::list,
    ledger::checkpoint,
    ledger::chain,
    ledger::receipt,
    ledger::sinks,
    notes::label,
    notes::changes,
    notes::undo,
))]
struct AdminRoutes;

/// These routes' part of the OpenAPI document, with what holds for all of them.
pub fn description() -> openapi::OpenApi {
    let mut document = AdminRoutes::openapi();
    let paths = document.paths.paths.values_mut();
    let operations = paths
        .flat_map(|it| [&mut it.get, &mut it.post, &mut it.put, &mut it.patch, &mut it.delete]);
    for operation in operations.flatten() {
        operation.tags = Some(vec!["admin".to_owned()]);
        operation.security = Some(vec![SecurityRequirement::new("owner", [""; 0])]);
        let problem = ResponseBuilder::new()
            .description("403 for another role than `owner`; 404; 409; 422 for what cannot be done")
            .content(
                "application/problem+json",
                Content::new(Some(Ref::from_schema_name("Problem"))),
            );
        let responses = &mut operation.responses.responses;
        responses.insert("401".to_owned(), openapi::Response::new("No user's token").into());
        responses.insert("default".to_owned(), problem.build().into());
    }
    document
}
