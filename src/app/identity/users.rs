//! Making, changing and disabling a tenant's users. No agent's request leads here.

use secrecy::SecretString;

use super::passwords::hash;
use crate::app::approvals::close_moot_requests;
use crate::app::retry::{AuthorityChangeError, MAX_ATTEMPTS, require_version, retry_on_conflict};
use crate::app::stores::{AuthorityStores, Stores};
use crate::domain::access::{AuthorityVersion, Groups};
use crate::domain::identity::{
    Human, NewCredential, Passkey, PasskeyError, Password, Role, Roles, User, UserEdit,
    UserSnapshot,
};
use crate::domain::ledger::{Event, UserCredential, UserEntryFields};
use crate::domain::primitives::{Invalid, PasskeyId, Principal, TenantName, UnknownName, UserName};
use crate::ports::inbound::AdminError;
use crate::ports::store::{Change, Commit};

pub struct UserAdmin<'a> {
    pub stores: &'a AuthorityStores,
    /// Another tenant's users cannot be changed through this.
    pub tenant: &'a TenantName,
    /// Who is making the changes.
    pub by: Principal,
    /// The version at which they were admitted, if their leave depends on one.
    pub expected_version: Option<AuthorityVersion>,
}

impl<'a> UserAdmin<'a> {
    /// Those of the human's own tenant, as they may change them.
    pub fn of(stores: &'a AuthorityStores, human: &'a Human) -> Self {
        let (by, expected_version) = (human.principal().clone(), human.expected_version());
        Self { stores, tenant: human.tenant(), by, expected_version }
    }

    pub async fn create(
        &self,
        name: &UserName,
        roles: Roles,
        groups: Groups,
        password: Option<Password>,
    ) -> Result<User, AuthorityChangeError> {
        let mut user = User { groups, ..User::new(name.clone(), roles, self.stores.clock.now()) };
        let credential = password.as_ref().map(|_| UserCredential::Password);
        if let Some(password) = password {
            user.password_hash = Some(hash(password).await?);
        }
        retry_on_conflict(|| async {
            let version = self.stores.identity.version(self.tenant).await?;
            if self.stores.identity.user_named(self.tenant, name).await?.is_some() {
                return Err(Invalid(format!(
                    "the user `{name}` already exists; a name is never used twice in a tenant, in any letter case"
                ))
                .into());
            }
            self.record(version, user.clone(), Event::UserCreated, credential).await
        })
        .await
    }

    pub async fn set_password(
        &self,
        name: &UserName,
        password: Password,
    ) -> Result<User, AuthorityChangeError> {
        let hash = hash(password).await?;
        self.change(name, Event::UserChanged, Some(UserCredential::Password), |user| {
            user.require_local().map(|()| User { password_hash: Some(hash.clone()), ..user })
        })
        .await
    }

    /// Replaces any earlier token. The secret is returned this once, and stored nowhere.
    pub async fn issue_token(&self, name: &UserName) -> Result<SecretString, AuthorityChangeError> {
        let NewCredential { secret, digest } = NewCredential::human_token(rand::random());
        let holding = |user| Ok(User { token: Some(digest), ..user });
        self.change(name, Event::UserChanged, Some(UserCredential::Token), holding).await?;
        Ok(secret)
    }

    pub async fn add_passkey(
        &self,
        name: &UserName,
        make: impl Fn(&[Passkey]) -> Result<Passkey, PasskeyError>,
    ) -> Result<(), AuthorityChangeError> {
        self.change_passkeys(name, |passkeys, by, principal| {
            let added = make(passkeys).map_err(|why| Invalid(why.to_string()))?;
            passkeys.push(added.clone());
            Ok(Event::PasskeyEnrolled { by, principal, passkey: added.id, key: added.key })
        })
        .await
    }

    pub async fn remove_passkey(
        &self,
        name: &UserName,
        id: PasskeyId,
    ) -> Result<(), AuthorityChangeError> {
        self.change_passkeys(name, |passkeys, by, principal| {
            let removed = passkeys.extract_if(.., |passkey| passkey.id == id).next();
            removed.ok_or_else(|| Invalid(format!("`{name}` has no passkey with that id")))?;
            Ok(Event::PasskeyRemoved { by, principal, passkey: id })
        })
        .await
    }

    /// `edit` is given who makes the change and whose passkeys they are, for its entry.
    async fn change_passkeys(
        &self,
        name: &UserName,
        edit: impl Fn(&mut Vec<Passkey>, Principal, Principal) -> Result<Event, Invalid>,
    ) -> Result<(), AuthorityChangeError> {
        retry_on_conflict(|| async {
            let UserSnapshot { version, mut user, .. } = self.enabled(name).await?;
            require_version(self.expected_version, version)?;
            let principal = user.principal();
            let event = edit(&mut user.passkeys, self.by.clone(), principal)?;
            let commit = Commit::of(self.tenant, event).with(Change::User(Box::new(user)));
            Ok(self.stores.journal.commit(commit.at_version(version)).await?)
        })
        .await
    }

    /// It holds from their next request, for their connections too.
    pub async fn edit(
        &self,
        name: &UserName,
        change: &UserEdit,
    ) -> Result<User, AuthorityChangeError> {
        let edit = |user: User| {
            if user.principal() == self.by
                && change.roles.is_some_and(|roles| !roles.has(Role::Owner))
            {
                return Err(Invalid::new(
                    "you cannot give up your own role `owner`; ask another owner",
                ));
            }
            user.edited(change.clone())
        };
        let user = self.change(name, Event::UserChanged, None, edit).await?;
        close_moot_requests(self.stores, self.tenant, &[]).await;
        Ok(user)
    }

    pub async fn enabled(&self, name: &UserName) -> Result<UserSnapshot, AuthorityChangeError> {
        let account = Some(self.named(name).await?).filter(|it| it.user.disabled_at.is_none());
        Ok(account.ok_or_else(|| Invalid(format!("the user `{name}` is disabled")))?)
    }

    pub async fn named(&self, name: &UserName) -> Result<UserSnapshot, AuthorityChangeError> {
        let found = self.stores.identity.user_named(self.tenant, name).await?;
        let why = format!("there is no user `{name}` in the tenant `{}`", self.tenant);
        Ok(found.ok_or(UnknownName { kind: "user", why })?)
    }

    async fn change(
        &self,
        name: &UserName,
        event: fn(UserEntryFields) -> Event,
        credential: Option<UserCredential>,
        edit: impl Fn(User) -> Result<User, Invalid>,
    ) -> Result<User, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let UserSnapshot { version, user, .. } = self.enabled(name).await?;
            match edit(user.clone())? {
                edited if edited == user => Ok(user),
                edited => self.record(version, edited, event, credential).await,
            }
        })
        .await
    }

    pub(super) async fn record(
        &self,
        expected_version: AuthorityVersion,
        user: User,
        event: fn(UserEntryFields) -> Event,
        credential: Option<UserCredential>,
    ) -> Result<User, AuthorityChangeError> {
        require_version(self.expected_version, expected_version)?;
        let commit = self.saving(user.clone(), event, credential);
        self.stores.journal.commit(commit.at_version(expected_version)).await?;
        Ok(user)
    }

    pub(super) fn saving(
        &self,
        user: User,
        event: fn(UserEntryFields) -> Event,
        credential: Option<UserCredential>,
    ) -> Commit {
        let entry = event(UserEntryFields::new(&self.by, &user, credential));
        Commit::of(self.tenant, entry).with(Change::User(user.into()))
    }
}

/// In a busy tenant, authority changes all the time. This does the work again for as long as none of
/// those changes is to the human who asks.
pub async fn while_unchanged<T, F: Future<Output = Result<T, AdminError>>>(
    stores: &Stores,
    human: &Human,
    work: impl Fn(Human) -> F,
) -> Result<T, AdminError> {
    let mut human = human.clone();
    for _ in 1..MAX_ATTEMPTS {
        match work(human.clone()).await {
            Err(AdminError::Stale) => {}
            done => return done,
        }
        let now = stores.identity.user_of(human.tenant(), human.principal()).await?;
        human = now.and_then(|now| human.readmit(now)).ok_or(AdminError::Stale)?;
    }
    Err(AdminError::Stale)
}
