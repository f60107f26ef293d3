//! What an owner may ask about their tenant's users, people and registered clients.

use async_trait::async_trait;
use secrecy::SecretString;

use super::admin_error::AdminError;
use crate::domain::access::{Grant, Groups, NamePattern};
use crate::domain::identity::Person;
use crate::domain::identity::{
    ConnectionEdit, Human, Password, PersonLimits, Roles, User, UserEdit,
};
use crate::domain::oauth::{ManualRegistration, OAuthClient, RedirectUri};
use crate::domain::primitives::{
    ClientId, ConnectionName, PasskeyId, Principal, ProfileName, UserName, ZoneName,
};
use crate::ports::store::NameQuery;

/// On the terms of `AdminApi`. Giving a credential or a role takes the owner's own password, unless
/// they are confirmed.
#[async_trait]
pub trait DirectoryApi: Send + Sync {
    /// Whoever holds this token for `/admin/*`, whatever their role.
    async fn admit_token(&self, bearer: &str) -> Result<Option<Human>, AdminError>;

    async fn users(&self, human: &Human, query: &NameQuery)
    -> Result<Vec<UserSummary>, AdminError>;

    async fn user(&self, human: &Human, name: &UserName) -> Result<UserSummary, AdminError>;

    async fn create_user(
        &self,
        human: &Human,
        user: NewUser,
        own_password: SecretString,
    ) -> Result<(), AdminError>;

    /// Returns the token, if one was asked for, this once.
    async fn change_user(
        &self,
        human: &Human,
        name: &UserName,
        change: UserUpdate,
        own_password: SecretString,
    ) -> Result<Option<SecretString>, AdminError>;

    /// Everyone whom an identity provider has vouched for, whether or not they are a user.
    async fn people(
        &self,
        human: &Human,
        query: &NameQuery,
    ) -> Result<Vec<(Person, PersonLimits)>, AdminError>;

    /// Returns their limits as they then are. To disable one who is disabled changes nothing, and is no error.
    async fn change_person(
        &self,
        human: &Human,
        person: &Principal,
        change: PersonUpdate,
    ) -> Result<PersonLimits, AdminError>;

    /// Oldest first, each with whether it is live.
    async fn clients(
        &self,
        human: &Human,
    ) -> Result<Vec<(OAuthClient, ManualRegistration, bool)>, AdminError>;

    async fn create_client(
        &self,
        human: &Human,
        client: NewOAuthClient,
    ) -> Result<(ClientId, Option<SecretString>), AdminError>;

    async fn revoke_client(&self, human: &Human, name: &ConnectionName) -> Result<(), AdminError>;
}

pub struct UserSummary {
    pub user: User,
    /// What their provider calls them.
    pub person: Option<Person>,
    pub profile: Option<ProfileName>,
}

#[derive(Clone)]
pub struct NewUser {
    pub name: UserName,
    pub roles: Roles,
    pub groups: Groups,
    pub password: Option<Password>,
}

#[derive(Clone)]
pub enum UserUpdate {
    Edit(UserEdit),
    Password(Password),
    IssueToken,
    RemovePasskey(PasskeyId),
}

#[derive(Clone)]
pub enum PersonUpdate {
    Edit(ConnectionEdit),
    /// `None` clears the grant for exactly that glob.
    Grant(NamePattern, Option<Grant>),
    /// Lifts all of their limits.
    Reset,
    Disable,
    Enable,
}

#[derive(Clone)]
pub struct NewOAuthClient {
    pub name: ConnectionName,
    /// With none, it uses client credentials.
    pub redirects: Vec<RedirectUri>,
    pub zone: ZoneName,
    pub has_secret: bool,
}
