//! An owner manages users, people and registered clients.

use std::collections::HashMap;

use async_trait::async_trait;
use secrecy::SecretString;

use super::service::AdminService;
use crate::app::identity::{UserAdmin, people_called, while_unchanged};
use crate::app::oauth::OAuthClientAdmin;
use crate::app::retry::AuthorityChangeError;
use crate::app::stores::AuthorityStores;
use crate::domain::identity::Person;
use crate::domain::identity::{AdmissionRules, Human, PersonLimits, Role, User};
use crate::domain::oauth::{ManualRegistration, OAuthClient};
use crate::domain::primitives::{ClientId, ConnectionName, Principal, TenantName, UserName};
use crate::ports::Unavailable;
use crate::ports::inbound::{
    AdminError, DirectoryApi, NewOAuthClient, NewUser, PersonUpdate, SignInApi, UserSummary,
    UserUpdate,
};
use crate::ports::store::NameQuery;

#[async_trait]
impl DirectoryApi for AdminService {
    async fn admit_token(&self, bearer: &str) -> Result<Option<Human>, AdminError> {
        let config = self.config.load_full();
        Ok(self
            .holder(bearer, &config)
            .await?
            .filter(|it| config.tenants.contains_key(it.tenant())))
    }

    async fn users(
        &self,
        human: &Human,
        query: &NameQuery,
    ) -> Result<Vec<UserSummary>, AdminError> {
        let admin = self.authorize(human, Role::Owner)?;
        let users = self.stores.identity.find_users(human.tenant(), query).await?;
        Ok(summarize_users(&self.stores, &admin.config.admission, human.tenant(), users).await?)
    }

    async fn user(&self, human: &Human, name: &UserName) -> Result<UserSummary, AdminError> {
        let admin = self.authorize(human, Role::Owner)?;
        let user = self.stores.identity.user_named(human.tenant(), name).await?.map(|it| it.user);
        let summary = summarize_users(
            &self.stores,
            &admin.config.admission,
            human.tenant(),
            Vec::from_iter(user),
        );
        summary.await?.pop().ok_or(AdminError::NotFound)
    }

    async fn create_user(
        &self,
        human: &Human,
        user: NewUser,
        own_password: SecretString,
    ) -> Result<(), AdminError> {
        self.authorize(human, Role::Owner)?;
        self.confirm_password(human, own_password).await?;
        let NewUser { name, roles, groups, password } = &user;
        let work = |human| async move {
            let users = UserAdmin::of(&self.stores, &human);
            Ok(users.create(name, *roles, groups.clone(), password.clone()).await.map(drop)?)
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn change_user(
        &self,
        human: &Human,
        name: &UserName,
        change: UserUpdate,
        own_password: SecretString,
    ) -> Result<Option<SecretString>, AdminError> {
        self.user(human, name).await?;
        if !matches!(change, UserUpdate::RemovePasskey(_)) {
            self.confirm_password(human, own_password).await?;
        }
        let change = &change;
        let work = |human| async move {
            let users = UserAdmin::of(&self.stores, &human);
            Ok(match change.clone() {
                UserUpdate::Edit(edit) => users.edit(name, &edit).await.map(|_| None),
                UserUpdate::Password(password) => {
                    users.set_password(name, password).await.map(|_| None)
                }
                UserUpdate::IssueToken => users.issue_token(name).await.map(Some),
                UserUpdate::RemovePasskey(id) => {
                    users.remove_passkey(name, id).await.map(|()| None)
                }
            }?)
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn people(
        &self,
        human: &Human,
        query: &NameQuery,
    ) -> Result<Vec<(Person, PersonLimits)>, AdminError> {
        self.authorize(human, Role::Owner)?;
        Ok(self.stores.people.find_people(human.tenant(), query).await?)
    }

    async fn change_person(
        &self,
        human: &Human,
        person: &Principal,
        change: PersonUpdate,
    ) -> Result<PersonLimits, AdminError> {
        self.authorize(human, Role::Owner)?;
        let known = people_called(&self.stores, human.tenant(), person.as_str(), false).await?;
        let person =
            known.iter().find(|it| it.key() == person.key()).ok_or(AdminError::NotFound)?;
        let change = &change;
        let work = |human| async move {
            self.authorize(&human, Role::Owner)?.change_person(person, change).await
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn clients(
        &self,
        human: &Human,
    ) -> Result<Vec<(OAuthClient, ManualRegistration, bool)>, AdminError> {
        let admin = self.authorize(human, Role::Owner)?;
        Ok(OAuthClientAdmin { connections: admin.connections() }.list().await?.clients)
    }

    async fn create_client(
        &self,
        human: &Human,
        client: NewOAuthClient,
    ) -> Result<(ClientId, Option<SecretString>), AdminError> {
        let client = &client;
        let work = |human| async move {
            let admin = self.authorize(&human, Role::Owner)?;
            Ok(OAuthClientAdmin { connections: admin.connections() }.create(client.clone()).await?)
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn revoke_client(&self, human: &Human, name: &ConnectionName) -> Result<(), AdminError> {
        let work = |human| async move {
            let admin = self.authorize(&human, Role::Owner)?;
            match (OAuthClientAdmin { connections: admin.connections() }).revoke(name).await {
                Err(AuthorityChangeError::Unknown(_)) => Err(AdminError::NotFound),
                revoked => Ok(revoked.map(drop)?),
            }
        };
        while_unchanged(&self.stores, human, work).await
    }
}

pub async fn summarize_users(
    stores: &AuthorityStores,
    rules: &AdmissionRules,
    tenant: &TenantName,
    users: Vec<User>,
) -> Result<Vec<UserSummary>, Unavailable> {
    let people =
        stores.people.people(tenant, &Vec::from_iter(users.iter().map(User::principal))).await?;
    let mut people = HashMap::<_, _>::from_iter(people.into_iter().map(|it| (it.principal(), it)));
    let summary = |user: User| UserSummary {
        person: people.remove(&user.principal()),
        profile: rules.profiles.matching(tenant, &user.groups).and_then(|it| it.name.clone()),
        user,
    };
    Ok(users.into_iter().map(summary).collect())
}
