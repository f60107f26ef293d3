use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::connection_bodies::{GrantBody, SettingsBody};
use super::paging::{Paged, SearchParameters};
use super::request::{AdminResult, JsonBody, Owner, PathParts, QueryParameters, named};
use crate::domain::access::Grants;
use crate::domain::identity::Person;
use crate::domain::identity::PersonLimits;
use crate::domain::primitives::{Folder, Time};
use crate::ports::inbound::PersonUpdate;

/// For `/admin/people` and `user people --json`.
#[derive(Serialize, ToSchema)]
#[schema(as = Person, description = "Someone whom an identity provider has vouched for")]
pub struct PersonBody {
    principal: String,
    issuer: String,
    subject: String,
    username: Option<String>,
    full_name: Option<String>,
    email: Option<String>,
    limits: LimitsBody,
}

/// What holds for a person under every client.
#[derive(Serialize, ToSchema)]
pub struct LimitsBody {
    #[schema(value_type = Option<String>, format = DateTime)]
    revoked_at: Option<Time>,
    trust: Option<i64>,
    write_floor: Option<String>,
    #[schema(value_type = Vec<String>)]
    read_folders: Vec<Folder>,
    #[schema(value_type = Vec<String>)]
    write_folders: Vec<Folder>,
    #[schema(value_type = Vec<GrantBody>)]
    grants: Grants,
}

/// List everyone whom an identity provider has vouched for
#[utoipa::path(
    get, path = "/admin/people", operation_id = "listPeople",
    params(SearchParameters),
    responses((status = 200, description = "A page of them", body = Paged<PersonBody>))
)]
pub async fn list(
    owner: Owner,
    QueryParameters(asked): QueryParameters<SearchParameters>,
) -> AdminResult<Json<Paged<PersonBody>>> {
    let (query, size) = asked.query()?;
    let people =
        owner.directory.people(&owner.human, &query).await?.into_iter().map(PersonBody::from);
    Ok(Json(Paged::of(people, size, |last| last.principal.clone())))
}

/// Restrict a person under every client
#[utoipa::path(
    patch, path = "/admin/people/{principal}/limits", operation_id = "limitPerson",
    params(("principal" = String, Path)),
    request_body = SettingsBody,
    responses((status = 200, description = "Their limits as they are now", body = LimitsBody))
)]
pub async fn limit(
    owner: Owner,
    PathParts([principal]): PathParts<1>,
    JsonBody(settings): JsonBody<SettingsBody>,
) -> AdminResult<Json<LimitsBody>> {
    change(owner, &principal, PersonUpdate::Edit(settings.into())).await
}

/// Lift all of a person's limits
#[utoipa::path(
    delete, path = "/admin/people/{principal}/limits", operation_id = "resetPerson",
    params(("principal" = String, Path)),
    responses((status = 200, description = "Their limits as they are now", body = LimitsBody))
)]
pub async fn reset(
    owner: Owner,
    PathParts([principal]): PathParts<1>,
) -> AdminResult<Json<LimitsBody>> {
    change(owner, &principal, PersonUpdate::Reset).await
}

/// Deny or limit tools for a person under every client
#[utoipa::path(
    post, path = "/admin/people/{principal}/grants", operation_id = "grantToPerson",
    params(("principal" = String, Path)),
    request_body = GrantBody,
    responses((status = 200, description = "Their limits as they are now", body = LimitsBody))
)]
pub async fn grant(
    owner: Owner,
    PathParts([principal]): PathParts<1>,
    JsonBody(grant): JsonBody<GrantBody>,
) -> AdminResult<Json<LimitsBody>> {
    let (glob, grant) = grant.change();
    change(owner, &principal, PersonUpdate::Grant(glob, grant)).await
}

/// Shut a person out under every client, now and later
#[utoipa::path(
    post, path = "/admin/people/{principal}/disable", operation_id = "disablePerson",
    params(("principal" = String, Path)),
    responses((status = 200, description = "Their limits as they are now", body = LimitsBody))
)]
pub async fn disable(
    owner: Owner,
    PathParts([principal]): PathParts<1>,
) -> AdminResult<Json<LimitsBody>> {
    change(owner, &principal, PersonUpdate::Disable).await
}

/// Let a person back in
#[utoipa::path(
    post, path = "/admin/people/{principal}/enable", operation_id = "enablePerson",
    params(("principal" = String, Path)),
    responses((status = 200, description = "Their limits as they are now", body = LimitsBody))
)]
pub async fn enable(
    owner: Owner,
    PathParts([principal]): PathParts<1>,
) -> AdminResult<Json<LimitsBody>> {
    change(owner, &principal, PersonUpdate::Enable).await
}

async fn change(
    owner: Owner,
    principal: &str,
    change: PersonUpdate,
) -> AdminResult<Json<LimitsBody>> {
    Ok(Json(owner.directory.change_person(&owner.human, &named(principal)?, change).await?.into()))
}

impl From<(Person, PersonLimits)> for PersonBody {
    fn from((person, limits): (Person, PersonLimits)) -> Self {
        Self {
            principal: person.principal().to_string(),
            issuer: person.subject.issuer,
            subject: person.subject.id,
            username: person.username,
            full_name: person.name,
            email: person.email,
            limits: limits.into(),
        }
    }
}

impl From<PersonLimits> for LimitsBody {
    fn from(
        PersonLimits { revoked_at, trust, write_floor, folders, grants }: PersonLimits,
    ) -> Self {
        let (trust, write_floor) = (trust.map(Into::into), write_floor.map(|it| it.to_string()));
        Self {
            revoked_at,
            trust,
            write_floor,
            read_folders: folders.read,
            write_folders: folders.write,
            grants,
        }
    }
}
