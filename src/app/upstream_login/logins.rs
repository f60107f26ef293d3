//! One upstream's logins, as they are sealed and stored.

use std::sync::Arc;

use secrecy::SecretString;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Mutex;
use url::Url;

use crate::domain::identity::UserSnapshot;
use crate::domain::ledger::{Event, LoginEntryFields};
use crate::domain::oauth::upstream::{UpstreamAuthMode, UpstreamLogin};
use crate::domain::primitives::{Digest, Principal, UserName, to_text};
use crate::ports::Result;
use crate::ports::external::{AuthorizationClient, Clock, Sealer};
use crate::ports::store::{
    Change, Commit, IdentityReader, Journal, LeaseProvider, LoginChoice, LoginPlace, SealedLogin,
    UpstreamLoginStore, was_first,
};

#[derive(Debug, Clone)]
pub struct UpstreamAuthSettings {
    pub mode: UpstreamAuthMode,
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
    /// `None` leaves them to the upstream.
    pub scopes: Option<Vec<String>>,
}

#[derive(Clone)]
pub struct UpstreamLogins {
    pub place: LoginPlace,
    pub url: Url,
    pub settings: UpstreamAuthSettings,
    pub public_url: Url,
    pub store: Arc<dyn UpstreamLoginStore>,
    pub identity: Arc<dyn IdentityReader>,
    pub journal: Arc<dyn Journal>,
    pub leases: Arc<dyn LeaseProvider>,
    pub sealer: Arc<dyn Sealer>,
    pub http: Arc<dyn AuthorizationClient>,
    pub clock: Arc<dyn Clock>,
    /// With client credentials, each replica gets a token of its own and stores none.
    pub own_token: Arc<Mutex<Option<UpstreamLogin>>>,
}

impl UpstreamLogins {
    /// Whose login a user's connections use.
    pub fn account<'a>(&self, user: Option<&'a UserName>) -> Option<&'a UserName> {
        user.filter(|_| self.settings.mode == UpstreamAuthMode::OauthPerUser)
    }

    pub async fn has_login(&self, user: Option<&UserName>) -> Result<bool> {
        Ok(self.find(LoginChoice::Of(self.account(user))).await?.is_some())
    }

    /// False if there was none.
    pub async fn log_out(&self, user: Option<&UserName>, by: &Principal) -> Result<bool> {
        match self.store.login(&self.place, LoginChoice::Of(self.account(user))).await? {
            Some(stored) => self.remove(&stored, by).await,
            None => Ok(false),
        }
    }

    pub async fn log_out_all(&self, by: &Principal) -> Result<()> {
        while let Some(stored) = self.store.login(&self.place, LoginChoice::Any).await? {
            self.remove(&stored, by).await?;
        }
        Ok(())
    }

    pub(super) async fn remove(&self, stored: &SealedLogin, by: &Principal) -> Result<bool> {
        let commit =
            Commit::of(&self.place.tenant, Event::UpstreamLogout(self.entry(stored, by).await?));
        was_first(self.journal.commit(commit.with(Change::Logout(stored.id))).await)
    }

    pub(super) async fn add(
        &self,
        account: Option<UserName>,
        login: &UpstreamLogin,
        by: &Principal,
    ) -> Result<()> {
        let stored = self
            .sealed(SealedLogin { id: Digest(rand::random()), account, sealed: Vec::new() }, login)
            .await?;
        let commit =
            Commit::of(&self.place.tenant, Event::UpstreamLogin(self.entry(&stored, by).await?));
        was_first(self.journal.commit(commit.with(Change::Login(self.place.clone(), stored))).await)
            .map(drop)
    }

    pub(super) async fn update(&self, stored: SealedLogin, login: &UpstreamLogin) -> Result<()> {
        self.store.renew_login(&self.place, &self.sealed(stored, login).await?).await
    }

    /// A login that cannot be opened counts as none.
    pub(super) async fn find(
        &self,
        choice: LoginChoice<'_>,
    ) -> Result<Option<(SealedLogin, UpstreamLogin)>> {
        let Some(stored) = self.store.login(&self.place, choice).await? else { return Ok(None) };
        let login = self.open(&owner_of(&stored), stored.sealed.clone()).await?;
        Ok(login.map(|login| (stored, login)))
    }

    /// Bound to the upstream and to `owner`, so that a row that is copied to another opens nothing.
    pub(super) async fn seal(
        &self,
        owner: &str,
        record: &(impl Serialize + Sync),
    ) -> Result<Vec<u8>> {
        self.sealer.seal(&to_text(&(&self.place, owner)), to_text(record)).await
    }

    pub(super) async fn open<T: DeserializeOwned>(
        &self,
        owner: &str,
        sealed: Vec<u8>,
    ) -> Result<Option<T>> {
        let plain = self.sealer.open(&to_text(&(&self.place, owner)), sealed).await?;
        Ok(plain.and_then(|plain| serde_json::from_slice(&plain).ok()))
    }

    async fn sealed(&self, stored: SealedLogin, login: &UpstreamLogin) -> Result<SealedLogin> {
        Ok(SealedLogin { sealed: self.seal(&owner_of(&stored), login).await?, ..stored })
    }

    async fn entry(&self, login: &SealedLogin, by: &Principal) -> Result<LoginEntryFields> {
        let user = match &login.account {
            Some(name) => self.identity.user_named(&self.place.tenant, name).await?,
            None => None,
        };
        let account = user.map(|UserSnapshot { user, .. }| match user.sso {
            Some(_) => user.principal().to_string(),
            None => user.name.to_string(),
        });
        Ok(LoginEntryFields {
            by: by.clone(),
            upstream: self.place.upstream.clone(),
            account,
            login: login.id,
        })
    }
}

fn owner_of(login: &SealedLogin) -> String {
    format!("{} {}", login.id, login.account.as_ref().map(UserName::key).unwrap_or_default())
}
