//! Handing out an upstream's tokens, and renewing them.

use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;

use super::logins::UpstreamLogins;
use crate::domain::identity::Caller;
use crate::domain::oauth::upstream::{UpstreamAuthMode, UpstreamLogin};
use crate::domain::primitives::{Digest, Principal};
use crate::ports::store::LoginChoice;
use crate::ports::tools::UpstreamCredentials;
use crate::ports::{Result, Unavailable};

/// Longer than a request to the token endpoint may take.
const LEASE_WAIT: Duration = Duration::from_secs(15);
const MAX_SCOPES: usize = 100;

#[async_trait]
impl UpstreamCredentials for UpstreamLogins {
    fn mode(&self) -> UpstreamAuthMode {
        self.settings.mode
    }

    async fn login_for(&self, caller: &Caller) -> Result<Result<Option<Digest>, String>> {
        let (name, account) = (&self.place.upstream, self.account(caller.user()));
        let who = match (self.settings.mode, account) {
            (UpstreamAuthMode::ClientCredentials, _) => return Ok(Ok(None)),
            (UpstreamAuthMode::OauthPerUser, None) => {
                return Ok(Err(format!(
                    "`{name}` is used with the login of a connection's owner, and this connection has none; \
                     tell the user, who can make a key of their own and log in at {}",
                    self.page()
                )));
            }
            (_, Some(user)) => user.as_str(),
            (_, None) => "an owner",
        };
        let login = self.current(LoginChoice::Of(account), None).await?;
        let missing = || {
            format!(
                "{who} must log in to `{name}` first; show the user the link {} and then call again",
                self.page()
            )
        };
        Ok(login.map(|(id, _)| Some(id)).ok_or_else(missing))
    }

    async fn token(&self, login: Option<Digest>, rejected: Option<&str>) -> Result<SecretString> {
        let failed = |Unavailable(cause)| Unavailable(format!("has no token: {cause}"));
        let login = match self.settings.mode {
            UpstreamAuthMode::ClientCredentials => {
                Some(self.own_token(rejected).await.map_err(failed)?)
            }
            _ => {
                let choice = self.choice(login).await.map_err(failed)?;
                self.current(choice, rejected).await.map_err(failed)?.map(|(_, login)| login)
            }
        };
        let missing = || {
            Unavailable(format!(
                "needs a login, at {} or by `doorward upstream login {}`",
                self.page(),
                self.place.upstream
            ))
        };
        Ok(login.ok_or_else(missing)?.access_token.into())
    }

    async fn lacks_scope(&self, login: Option<Digest>, scope: &str) -> String {
        if self.settings.mode == UpstreamAuthMode::ClientCredentials {
            return "wants a scope that its token lacks; set its `scopes`".to_owned();
        }
        let remember = async {
            let Some((stored, _)) = self.find(self.choice(login).await?).await? else {
                return Ok(());
            };
            let _lease = self.lease(stored.id).await?;
            let Some((stored, mut login)) = self.find(LoginChoice::WithId(stored.id)).await? else {
                return Ok(());
            };
            let room = MAX_SCOPES.saturating_sub(login.scopes.len());
            login.scopes.extend(scope.split_whitespace().take(room).map(str::to_owned));
            self.update(stored, &login).await
        };
        if let Err(cause) = remember.await {
            tracing::warn!(upstream = %self.place.upstream, %cause, "cannot note the scope that a login lacks");
        }
        format!("wants more access than was granted, which a new login at {} asks for", self.page())
    }
}

impl UpstreamLogins {
    pub async fn can_list_tools(&self) -> Result<bool> {
        Ok(self.find(self.choice(None).await?).await?.is_some())
    }

    /// Listing tools is nobody's call, so it borrows a login, but none of a user who is shut out.
    async fn choice(&self, login: Option<Digest>) -> Result<LoginChoice<'static>> {
        if let Some(id) = login {
            return Ok(LoginChoice::WithId(id));
        }
        if self.settings.mode == UpstreamAuthMode::OauthPerUser {
            let users = self.identity.users(&self.place.tenant).await?;
            for user in users.iter().filter(|it| it.may_own_connections()) {
                if let Some((stored, _)) = self.find(LoginChoice::Of(Some(&user.name))).await? {
                    return Ok(LoginChoice::WithId(stored.id));
                }
            }
        }
        Ok(LoginChoice::Of(None))
    }

    async fn current(
        &self,
        choice: LoginChoice<'_>,
        rejected: Option<&str>,
    ) -> Result<Option<(Digest, UpstreamLogin)>> {
        let Some((stored, login)) = self.find(choice).await? else { return Ok(None) };
        if !login.is_due(rejected, self.clock.now()) {
            return Ok(Some((stored.id, login)));
        }
        // A refresh token may work only once, so its successor must be stored even if the caller leaves.
        let (logins, old) = (self.clone(), login.access_token.clone());
        match tokio::spawn(async move { logins.renew(stored.id, &old).await })
            .await
            .map_err(Unavailable::new)?
        {
            Ok(renewed) => Ok(renewed.map(|login| (stored.id, login))),
            Err(cause) if rejected.is_some() => Err(cause),
            // It is renewed early, so it may still work.
            Err(_) => Ok(Some((stored.id, login))),
        }
    }

    /// One replica renews, and the others then find its token. `None` if the login is over.
    async fn renew(&self, id: Digest, old: &str) -> Result<Option<UpstreamLogin>> {
        let _lease = self.lease(id).await?;
        let Some((stored, login)) = self.find(LoginChoice::WithId(id)).await? else {
            return Ok(None);
        };
        if !login.is_due(Some(old), self.clock.now()) {
            return Ok(Some(login));
        }
        if let Some(refresh_token) = login.refresh_token.clone() {
            let form =
                vec![("grant_type", "refresh_token".to_owned()), ("refresh_token", refresh_token)];
            if let Ok(tokens) = self.request_tokens(&login.client, form).await? {
                let login = login.with(tokens, self.clock.now());
                return self.update(stored, &login).await.map(|()| Some(login));
            }
        }
        self.remove(&stored, &Principal::server()).await.map(|_| None)
    }

    async fn own_token(&self, rejected: Option<&str>) -> Result<UpstreamLogin> {
        let mut own = self.own_token.lock().await;
        if let Some(login) = own.clone().filter(|login| !login.is_due(rejected, self.clock.now())) {
            return Ok(login);
        }
        let found = self.discover().await?;
        let client = self
            .configured_client(&found)
            .ok_or_else(|| Unavailable::new("`client_id` is not set"))?;
        let scope = Vec::from_iter(found.scopes.iter().cloned()).join(" ");
        let form = [("grant_type", "client_credentials".to_owned()), ("scope", scope)];
        let tokens = self
            .request_tokens(&client, form.into_iter().filter(|(_, it)| !it.is_empty()).collect())
            .await?;
        let tokens = tokens.map_err(|code| {
            Unavailable(format!("its authorization server refused the client: {code}"))
        })?;
        Ok(own.insert(UpstreamLogin::new(client, found.scopes, tokens, self.clock.now())).clone())
    }

    async fn lease(&self, login: Digest) -> Result<impl Send> {
        let lease = self.leases.acquire(&format!("login-{}", login.short(8)), LEASE_WAIT).await?;
        lease.ok_or_else(|| Unavailable::new("another process is still renewing it"))
    }

    fn page(&self) -> String {
        format!("{}console/tools#upstreams", self.public_url)
    }
}
