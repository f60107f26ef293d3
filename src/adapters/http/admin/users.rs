use axum::{Json, http::StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::paging::{Paged, SearchParameters};
use super::request::{AdminResult, JsonBody, Owner, PathParts, QueryParameters, named};
use crate::domain::access::Groups;
use crate::domain::identity::{Password, Role, UserEdit};
use crate::domain::primitives::{Time, UserName};
use crate::ports::inbound::{NewUser, PersonUpdate, UserSummary, UserUpdate};

/// For `/admin/users` and `user list --json`. No hash is in it.
#[derive(Serialize, ToSchema)]
#[schema(as = User, description = "Someone who can sign in, or hold a token")]
pub struct UserBody {
    name: String,
    principal: String,
    /// The highest of `roles`.
    role: String,
    #[schema(value_type = Vec<String>)]
    roles: Vec<Role>,
    #[schema(value_type = Vec<String>)]
    groups: Groups,
    profile: Option<String>,
    /// `enabled`, `disabled`, or `suspended` while their provider does not vouch for them.
    standing: String,
    /// These four are for a user of single sign-on.
    issuer: Option<String>,
    subject: Option<String>,
    full_name: Option<String>,
    email: Option<String>,
    has_password: bool,
    has_token: bool,
    /// Their ids.
    passkeys: Vec<String>,
    #[schema(value_type = String, format = DateTime)]
    created_at: Time,
    #[schema(value_type = Option<String>, format = DateTime)]
    disabled_at: Option<Time>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUserBody {
    #[schema(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$")]
    name: UserName,
    /// Several have commas between them.
    #[schema(example = "approver,member")]
    role: String,
    #[serde(default)]
    groups: Vec<String>,
    #[schema(value_type = Option<String>, min_length = 8)]
    password: Option<SecretString>,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserEditBody {
    #[schema(example = "member")]
    role: Option<String>,
    groups: Option<Vec<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordBody {
    #[schema(value_type = String, min_length = 8)]
    password: SecretString,
}

#[derive(Serialize, ToSchema)]
pub struct TokenBody {
    /// It is not shown again.
    token: Option<String>,
}

/// List the users, in order of name
#[utoipa::path(
    get, path = "/admin/users", operation_id = "listUsers",
    params(SearchParameters),
    responses((status = 200, description = "A page of them", body = Paged<UserBody>))
)]
pub async fn list(
    owner: Owner,
    QueryParameters(asked): QueryParameters<SearchParameters>,
) -> AdminResult<Json<Paged<UserBody>>> {
    let (query, size) = asked.query()?;
    let users = owner.directory.users(&owner.human, &query).await?.into_iter().map(UserBody::from);
    Ok(Json(Paged::of(users, size, |last| last.name.clone())))
}

/// Add a local user
#[utoipa::path(
    post, path = "/admin/users", operation_id = "createUser",
    request_body = NewUserBody,
    responses((status = 201, description = "The user as they are now", body = UserBody))
)]
pub async fn create(
    owner: Owner,
    JsonBody(user): JsonBody<NewUserBody>,
) -> AdminResult<(StatusCode, Json<UserBody>)> {
    let (roles, password) = (user.role.parse()?, user.password.map(Password::new).transpose()?);
    let new = NewUser {
        name: user.name.clone(),
        roles,
        groups: Groups::from_iter(user.groups),
        password,
    };
    owner.directory.create_user(&owner.human, new, SecretString::default()).await?;
    Ok((StatusCode::CREATED, owner.user(user.name.as_str()).await?))
}

/// Get a user
#[utoipa::path(
    get, path = "/admin/users/{name}", operation_id = "getUser",
    params(("name" = String, Path)),
    responses((status = 200, description = "The user as they are now", body = UserBody))
)]
pub async fn show(owner: Owner, PathParts([name]): PathParts<1>) -> AdminResult<Json<UserBody>> {
    owner.user(&name).await
}

/// Change a local user's roles or groups
#[utoipa::path(
    patch, path = "/admin/users/{name}", operation_id = "editUser",
    params(("name" = String, Path)),
    request_body = UserEditBody,
    responses((status = 200, description = "The user as they are now", body = UserBody))
)]
pub async fn edit(
    owner: Owner,
    PathParts([name]): PathParts<1>,
    JsonBody(edit): JsonBody<UserEditBody>,
) -> AdminResult<Json<UserBody>> {
    let (roles, groups) =
        (edit.role.map(|it| it.parse()).transpose()?, edit.groups.map(Groups::from_iter));
    owner.change_user(&name, UserUpdate::Edit(UserEdit { roles, groups })).await?;
    owner.user(&name).await
}

/// Set a local user's password, which ends their sessions
#[utoipa::path(
    put, path = "/admin/users/{name}/password", operation_id = "setPassword",
    params(("name" = String, Path)),
    request_body = PasswordBody,
    responses((status = 200, description = "The user as they are now", body = UserBody))
)]
pub async fn set_password(
    owner: Owner,
    PathParts([name]): PathParts<1>,
    JsonBody(sent): JsonBody<PasswordBody>,
) -> AdminResult<Json<UserBody>> {
    owner.change_user(&name, UserUpdate::Password(Password::new(sent.password)?)).await?;
    owner.user(&name).await
}

/// Give a user a token, in place of any earlier one
#[utoipa::path(
    post, path = "/admin/users/{name}/token", operation_id = "issueToken",
    params(("name" = String, Path)),
    responses((status = 200, description = "The token", body = TokenBody))
)]
pub async fn issue_token(
    owner: Owner,
    PathParts([name]): PathParts<1>,
) -> AdminResult<Json<TokenBody>> {
    let token = owner.change_user(&name, UserUpdate::IssueToken).await?;
    Ok(Json(TokenBody { token: token.map(|it| it.expose_secret().to_owned()) }))
}

/// Remove a passkey
#[utoipa::path(
    delete, path = "/admin/users/{name}/passkeys/{id}", operation_id = "removePasskey",
    params(("name" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "The user as they are now", body = UserBody))
)]
pub async fn remove_passkey(
    owner: Owner,
    PathParts([name, id]): PathParts<2>,
) -> AdminResult<Json<UserBody>> {
    owner.change_user(&name, UserUpdate::RemovePasskey(named(&id)?)).await?;
    owner.user(&name).await
}

/// Shut a user out, with all of their clients
#[utoipa::path(
    post, path = "/admin/users/{name}/disable", operation_id = "disableUser",
    params(("name" = String, Path)),
    responses((status = 200, description = "The user as they are now", body = UserBody))
)]
pub async fn disable(owner: Owner, PathParts([name]): PathParts<1>) -> AdminResult<Json<UserBody>> {
    owner.change_standing(&name, PersonUpdate::Disable).await
}

/// Let a disabled user back in, with no password, token or passkey
#[utoipa::path(
    post, path = "/admin/users/{name}/enable", operation_id = "enableUser",
    params(("name" = String, Path)),
    responses((status = 200, description = "The user as they are now", body = UserBody))
)]
pub async fn enable(owner: Owner, PathParts([name]): PathParts<1>) -> AdminResult<Json<UserBody>> {
    owner.change_standing(&name, PersonUpdate::Enable).await
}

impl Owner {
    async fn user(&self, name: &str) -> AdminResult<Json<UserBody>> {
        Ok(Json(self.directory.user(&self.human, &named(name)?).await?.into()))
    }

    async fn change_user(
        &self,
        name: &str,
        change: UserUpdate,
    ) -> AdminResult<Option<SecretString>> {
        Ok(self
            .directory
            .change_user(&self.human, &named(name)?, change, SecretString::default())
            .await?)
    }

    async fn change_standing(
        &self,
        name: &str,
        change: PersonUpdate,
    ) -> AdminResult<Json<UserBody>> {
        let person = self.directory.user(&self.human, &named(name)?).await?.user.principal();
        self.directory.change_person(&self.human, &person, change).await?;
        self.user(name).await
    }
}

impl From<UserSummary> for UserBody {
    fn from(UserSummary { user, person, profile }: UserSummary) -> Self {
        let (issuer, subject) =
            user.sso.clone().map(|it| (it.subject.issuer, it.subject.id)).unzip();
        let (full_name, email) = person.map(|it| (it.name, it.email)).unwrap_or_default();
        Self {
            name: user.name.to_string(),
            principal: user.principal().to_string(),
            role: user.roles.highest.to_string(),
            roles: user.roles.list(),
            standing: user.status().to_string(),
            groups: user.groups,
            profile: profile.map(|it| it.to_string()),
            issuer,
            subject,
            full_name,
            email,
            has_password: user.password_hash.is_some(),
            has_token: user.token.is_some(),
            passkeys: user.passkeys.iter().map(|it| it.id.to_string()).collect(),
            created_at: user.created_at,
            disabled_at: user.disabled_at,
        }
    }
}
