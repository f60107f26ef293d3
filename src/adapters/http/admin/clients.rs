use axum::{Json, http::StatusCode};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::paging::{Paged, SearchParameters};
use super::request::{AdminResult, JsonBody, Owner, PathParts, QueryParameters, named};
use crate::domain::oauth::{ManualRegistration, OAuthClient, RedirectUri};
use crate::domain::primitives::{ConnectionName, Time, ZoneName};
use crate::ports::inbound::NewOAuthClient;

/// For `/admin/clients` and `client list --json`. The secret's digest is not in it.
#[derive(Serialize, ToSchema)]
#[schema(as = Client, description = "An OAuth client that was registered by hand")]
pub struct ClientBody {
    name: String,
    client_id: String,
    #[schema(value_type = Vec<String>)]
    redirects: Vec<RedirectUri>,
    has_secret: bool,
    /// `live` or `revoked`.
    standing: &'static str,
    #[schema(value_type = String, format = DateTime)]
    created_at: Time,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewClientBody {
    #[schema(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$")]
    name: ConnectionName,
    /// With none, it uses client credentials.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    redirects: Vec<RedirectUri>,
    #[schema(value_type = Option<String>, example = "us-nexus")]
    zone: Option<ZoneName>,
    /// It gets no secret, and so needs a redirect.
    #[serde(default)]
    public: bool,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedClientBody {
    client_id: String,
    /// It is not shown again.
    client_secret: Option<String>,
}

/// List the clients that were registered by hand
#[utoipa::path(
    get, path = "/admin/clients", operation_id = "listClients",
    params(SearchParameters),
    responses((status = 200, description = "A page of them", body = Paged<ClientBody>))
)]
pub async fn list(
    owner: Owner,
    QueryParameters(asked): QueryParameters<SearchParameters>,
) -> AdminResult<Json<Paged<ClientBody>>> {
    let all = owner.directory.clients(&owner.human).await?.into_iter().map(ClientBody::from);
    Ok(Json(Paged::within(all, asked, |it| format!("{} {}", it.name, it.client_id))?))
}

/// Register a client
#[utoipa::path(
    post, path = "/admin/clients", operation_id = "createClient",
    request_body = NewClientBody,
    responses((status = 201, description = "Its credentials", body = CreatedClientBody))
)]
pub async fn create(
    owner: Owner,
    JsonBody(sent): JsonBody<NewClientBody>,
) -> AdminResult<(StatusCode, Json<CreatedClientBody>)> {
    let NewClientBody { name, redirects, zone, public } = sent;
    let client = NewOAuthClient {
        name,
        redirects,
        zone: zone.unwrap_or_else(ZoneName::us_nexus),
        has_secret: !public,
    };
    let (id, secret) = owner.directory.create_client(&owner.human, client).await?;
    let client_secret = secret.map(|it| it.expose_secret().to_owned());
    Ok((StatusCode::CREATED, Json(CreatedClientBody { client_id: id.to_string(), client_secret })))
}

/// Revoke a client and its connections
#[utoipa::path(
    delete, path = "/admin/clients/{name}", operation_id = "revokeClient",
    params(("name" = String, Path)),
    responses((status = 204, description = "It is revoked"))
)]
pub async fn revoke(owner: Owner, PathParts([name]): PathParts<1>) -> AdminResult<StatusCode> {
    owner.directory.revoke_client(&owner.human, &named(&name)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl From<(OAuthClient, ManualRegistration, bool)> for ClientBody {
    fn from((client, registration, is_live): (OAuthClient, ManualRegistration, bool)) -> Self {
        Self {
            name: registration.name.to_string(),
            client_id: client.id.to_string(),
            redirects: client.redirects,
            has_secret: client.secret.is_some(),
            standing: if is_live { "live" } else { "revoked" },
            created_at: registration.created_at,
        }
    }
}
