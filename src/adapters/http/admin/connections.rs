use std::collections::BTreeMap;

use axum::{Json, http::StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::connection_bodies::{ConnectionBody, GrantBody, NewKeyBody, SettingsBody};
use super::paging::{Paged, page_size};
use super::request::{AdminResult, JsonBody, Owner, PathParts, QueryParameters, named};
use crate::domain::primitives::{ConnectionId, ConnectionName};
use crate::ports::inbound::ConnectionUpdate;
use crate::ports::store::ConnectionQuery;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ConnectionParameters {
    /// A part of its name, or of its person's name or e-mail address.
    search: Option<String>,
    #[param(value_type = Option<String>)]
    name: Option<ConnectionName>,
    /// A person's principal.
    person: Option<String>,
    /// Whether the connection itself is revoked.
    revoked: Option<bool>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    cursor: Option<ConnectionId>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedKeyBody {
    /// It is not shown again.
    key: String,
    connection: ConnectionBody,
}

/// List the connections, newest first
#[utoipa::path(
    get, path = "/admin/connections", operation_id = "listConnections",
    params(ConnectionParameters),
    responses((status = 200, description = "A page of them", body = Paged<ConnectionBody>))
)]
pub async fn list(
    owner: Owner,
    QueryParameters(asked): QueryParameters<ConnectionParameters>,
) -> AdminResult<Json<Paged<ConnectionBody>>> {
    let size = page_size(asked.limit)?;
    let query = ConnectionQuery {
        name: asked.name,
        text: asked.search,
        person: asked.person.map(|it| it.parse()).transpose()?,
        zone: None,
        is_revoked: asked.revoked,
        before: asked.cursor,
        limit: Some(size + 1),
    };
    let found = owner.api.connections(&owner.human, query).await?;
    let people = found.iter().filter_map(|it| it.connection.person()).collect();
    let labels = owner.api.labels(&owner.human, people).await?;
    let bodies = found.into_iter().map(|it| ConnectionBody::new(it, &labels));
    Ok(Json(Paged::of(bodies, size, |last| last.id.clone())))
}

/// Make an API key
#[utoipa::path(
    post, path = "/admin/connections", operation_id = "createKey",
    request_body = NewKeyBody,
    responses((status = 201, description = "The key", body = CreatedKeyBody))
)]
pub async fn create(
    owner: Owner,
    JsonBody(key): JsonBody<NewKeyBody>,
) -> AdminResult<(StatusCode, Json<CreatedKeyBody>)> {
    let (made, secret) = owner.api.create_key(&owner.human, key.into()).await?;
    let Json(connection) = owner.connection(made.id).await?;
    Ok((
        StatusCode::CREATED,
        Json(CreatedKeyBody { key: secret.expose_secret().to_owned(), connection }),
    ))
}

/// Get a connection
#[utoipa::path(
    get, path = "/admin/connections/{id}", operation_id = "getConnection",
    params(("id" = String, Path)),
    responses((status = 200, description = "The connection as it is now", body = ConnectionBody))
)]
pub async fn show(
    owner: Owner,
    PathParts([id]): PathParts<1>,
) -> AdminResult<Json<ConnectionBody>> {
    owner.connection(named(&id)?).await
}

/// Change a connection, from its next request on
#[utoipa::path(
    patch, path = "/admin/connections/{id}", operation_id = "editConnection",
    params(("id" = String, Path)),
    request_body = SettingsBody,
    responses((status = 200, description = "The connection as it is now", body = ConnectionBody))
)]
pub async fn edit(
    owner: Owner,
    PathParts([id]): PathParts<1>,
    JsonBody(settings): JsonBody<SettingsBody>,
) -> AdminResult<Json<ConnectionBody>> {
    owner.change(&id, ConnectionUpdate::Edit(settings.into(), SecretString::default())).await
}

/// Revoke a connection for good
#[utoipa::path(
    delete, path = "/admin/connections/{id}", operation_id = "revokeConnection",
    params(("id" = String, Path)),
    responses((status = 200, description = "The connection as it is now", body = ConnectionBody))
)]
pub async fn revoke(
    owner: Owner,
    PathParts([id]): PathParts<1>,
) -> AdminResult<Json<ConnectionBody>> {
    owner.change(&id, ConnectionUpdate::Revoke).await
}

/// Set or clear a grant
#[utoipa::path(
    post, path = "/admin/connections/{id}/grants", operation_id = "grantToConnection",
    params(("id" = String, Path)),
    request_body = GrantBody,
    responses((status = 200, description = "The connection as it is now", body = ConnectionBody))
)]
pub async fn grant(
    owner: Owner,
    PathParts([id]): PathParts<1>,
    JsonBody(grant): JsonBody<GrantBody>,
) -> AdminResult<Json<ConnectionBody>> {
    let (glob, grant) = grant.change();
    owner.change(&id, ConnectionUpdate::Grant(glob, grant)).await
}

/// Lift a connection's marks
#[utoipa::path(
    delete, path = "/admin/connections/{id}/marks", operation_id = "liftMarks",
    params(("id" = String, Path)),
    responses((status = 200, description = "The connection as it is now", body = ConnectionBody))
)]
pub async fn lift_marks(
    owner: Owner,
    PathParts([id]): PathParts<1>,
) -> AdminResult<Json<ConnectionBody>> {
    owner.change(&id, ConnectionUpdate::LiftMarks(None)).await
}

/// Get the best verdict that a call of each tool can get
#[utoipa::path(
    get, path = "/admin/connections/{id}/tools", operation_id = "listVerdicts",
    params(("id" = String, Path)),
    responses((status = 200, description = "By name", body = BTreeMap<String, String>))
)]
pub async fn verdicts(
    owner: Owner,
    PathParts([id]): PathParts<1>,
) -> AdminResult<Json<BTreeMap<String, String>>> {
    let all = owner.api.connection(&owner.human, named(&id)?).await?.best_verdicts;
    Ok(Json(all.iter().map(|(tool, verdict)| (tool.name.clone(), verdict.to_string())).collect()))
}

impl Owner {
    async fn change(
        &self,
        id: &str,
        change: ConnectionUpdate,
    ) -> AdminResult<Json<ConnectionBody>> {
        let id = named(id)?;
        self.api.change_connection(&self.human, id, change).await?;
        self.connection(id).await
    }

    async fn connection(&self, id: ConnectionId) -> AdminResult<Json<ConnectionBody>> {
        let summary = self.api.connection(&self.human, id).await?.summary;
        let labels =
            self.api.labels(&self.human, Vec::from_iter(summary.connection.person())).await?;
        Ok(Json(ConnectionBody::new(summary, &labels)))
    }
}
