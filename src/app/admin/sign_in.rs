//! Passwords, sessions, and the invitation that makes the first owner.

use std::time::Duration;

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::Url;

use super::service::AdminService;
use crate::app::identity::{UserAdmin, verify_password};
use crate::app::stores::Stores;
use crate::domain::access::Groups;
use crate::domain::identity::{
    ConsoleSession, Human, INVITATION_LIFE, NewCredential, PasskeyCreation, PasskeyError,
    PasskeyResponse, Password, RelyingParty, Role, SignInAttemptLimit, SignInChallenge,
    SignInSource, SsoAttempt, User, UserSnapshot, device_token, is_device_of, read_sign_in_name,
};
use crate::domain::primitives::{Digest, Invalid, PasskeyId, Principal, TenantName, UserName};
use crate::ports::external::SsoResponse;
use crate::ports::inbound::{
    AdminError, PasskeyPrompt, SessionTokens, SignInApi, SignInClient, SignInOptions,
};
use crate::ports::store::SessionStore;
use crate::ports::{Result, Unavailable};

const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);
const INVITATION_CLOSED: &str = "this link has expired or has been used. Sign in, or if there is \
    no user yet, start the server again for a new link";

/// `None` once any user exists.
pub async fn invite_first_owner(
    stores: &Stores,
    sessions: &dyn SessionStore,
) -> Result<Option<SecretString>> {
    if stores.identity.has_user().await? {
        return Ok(None);
    }
    let (NewCredential { secret, digest }, now) =
        (NewCredential::invitation(rand::random()), stores.clock.now());
    sessions.invite(&digest, now, now.plus(INVITATION_LIFE)).await?;
    Ok(Some(secret))
}

#[async_trait]
impl SignInApi for AdminService {
    fn options(&self) -> SignInOptions {
        let config = self.config.load();
        SignInOptions { has_tenants: config.tenants.len() > 1, sso_tenants: config.sso.len() }
    }

    async fn begin_sso(
        &self,
        tenant: Option<TenantName>,
        is_confirmation: bool,
    ) -> Result<(SsoAttempt, Url), AdminError> {
        self.sso_page(tenant, is_confirmation).await
    }

    async fn finish_sso(
        &self,
        attempt: &SsoAttempt,
        response: &SsoResponse,
    ) -> Result<SessionTokens, AdminError> {
        self.sso_session(attempt, response).await
    }

    async fn sign_in(
        &self,
        name: &str,
        password: SecretString,
        from: SignInClient,
    ) -> Result<SessionTokens, AdminError> {
        let UserSnapshot { tenant, user, .. } =
            self.check_password(name, password, Some(&from)).await?;
        Ok(self.open_session(&tenant, &user, |session| session).await?)
    }

    fn relying_party(&self) -> Option<RelyingParty> {
        self.config.load().relying_party.clone()
    }

    async fn passkey_prompt(&self, human: Option<&Human>) -> Result<PasskeyPrompt, AdminError> {
        let issued =
            SignInChallenge { issued_at: self.stores.clock.now(), nonce: Digest(rand::random()) };
        let enrolled =
            human.and_then(Human::account).map(|it| it.passkeys.clone()).unwrap_or_default();
        Ok(PasskeyPrompt {
            rp_id: self.relying_party().ok_or(PasskeyError::NoRelyingParty)?.id,
            challenge: issued.digest(&self.stores.key),
            credentials: enrolled.into_iter().map(|passkey| passkey.credential).collect(),
            batch: Vec::new(),
            issued: Some(issued),
        })
    }

    async fn sign_in_by_passkey(
        &self,
        name: &str,
        response: &PasskeyResponse,
        issued: SignInChallenge,
    ) -> Result<SessionTokens, AdminError> {
        let relying_party = self.relying_party().ok_or(PasskeyError::NoRelyingParty)?;
        // For a user of single sign-on it would go round whatever their provider asks of them.
        let holds_it = |user: &User| {
            user.sso.is_none()
                && user.passkeys.iter().any(|it| it.credential == response.credential)
        };
        let mut accounts = self.accounts(name).await?.into_iter();
        let account = accounts.find(|it| it.user.disabled_at.is_none() && holds_it(&it.user));
        let UserSnapshot { tenant, user, .. } = account.ok_or(PasskeyError::Unknown)?;
        let passkey =
            relying_party.verify(&user.passkeys, response, &issued.digest(&self.stores.key))?;
        self.consume_challenge(issued).await?;
        Ok(self.open_session(&tenant, &user, |session| session.opened_by(Some(passkey.id))).await?)
    }

    async fn enroll_passkey(
        &self,
        human: &Human,
        password: SecretString,
        label: &str,
        created: &PasskeyCreation,
        issued: SignInChallenge,
    ) -> Result<(), AdminError> {
        self.confirm_password(human, password).await?;
        self.consume_challenge(issued).await?;
        let relying_party = self.relying_party().ok_or(PasskeyError::NoRelyingParty)?;
        let (challenge, now) = (issued.digest(&self.stores.key), self.stores.clock.now());
        let id = PasskeyId::new(now, rand::random());
        let make =
            |enrolled: &[_]| relying_party.enroll(enrolled, created, &challenge, label, (id, now));
        Ok(UserAdmin::of(&self.stores, human)
            .add_passkey(human.user().ok_or(AdminError::NotFound)?, make)
            .await?)
    }

    async fn remove_passkey(&self, human: &Human, id: PasskeyId) -> Result<(), AdminError> {
        Ok(UserAdmin::of(&self.stores, human)
            .remove_passkey(human.user().ok_or(AdminError::NotFound)?, id)
            .await?)
    }

    async fn admit(&self, session: &str) -> Result<Option<Human>> {
        let Some(session) = self.sessions.session(&Digest::of(session)).await? else {
            return Ok(None);
        };
        let account =
            self.accounts_of(session.tenant.as_ref(), &session.user).await?.into_iter().next();
        Ok(account.and_then(|account| session.admit(account, self.stores.clock.now())))
    }

    async fn sign_out(&self, session: &str) -> Result<()> {
        self.sessions.end(&Digest::of(session)).await
    }

    async fn confirm_password(
        &self,
        human: &Human,
        password: SecretString,
    ) -> Result<(), AdminError> {
        match human.user() {
            _ if human.is_confirmed() => Ok(()),
            Some(_) if human.uses_sso() => Err(Invalid::new(
                "this needs a fresh sign-in; choose “Confirm that it is you”, and do it again",
            )
            .into()),
            Some(name) => self
                .check_password(&format!("{}/{name}", human.tenant()), password, None)
                .await
                .map(drop)
                .map_err(|error| match error {
                    AdminError::WrongPassword => AdminError::WrongOwnPassword,
                    other => other,
                }),
            None => Err(AdminError::WrongPassword),
        }
    }

    async fn change_password(
        &self,
        human: &Human,
        current: SecretString,
        new: Password,
    ) -> Result<SessionTokens, AdminError> {
        self.confirm_password(human, current).await?;
        let name = human.user().ok_or(AdminError::WrongPassword)?;
        let user = UserAdmin::of(&self.stores, human).set_password(name, new).await?;
        Ok(self.open_session(human.tenant(), &user, |session| session).await?)
    }

    async fn check_invitation(&self, invitation: &str) -> Result<(), AdminError> {
        let (token, now) = (Digest::of(invitation), self.stores.clock.now());
        if !self.sessions.is_invited(&token, now).await? || self.stores.identity.has_user().await? {
            return Err(AdminError::Outdated(INVITATION_CLOSED.into()));
        }
        Ok(())
    }

    async fn accept_invitation(
        &self,
        invitation: &str,
        name: &UserName,
        password: Password,
    ) -> Result<SessionTokens, AdminError> {
        let tenant = &TenantName::default();
        // Read before the check, so that of two who accept at once, one finds it stale.
        let expected_version = Some(self.stores.identity.version(tenant).await?);
        self.check_invitation(invitation).await?;
        let users = UserAdmin {
            stores: &self.stores,
            tenant,
            by: Principal::of_user(name),
            expected_version,
        };
        let user =
            users.create(name, Role::Owner.into(), Groups::default(), Some(password)).await?;
        Ok(self.open_session(tenant, &user, |session| session).await?)
    }
}

impl AdminService {
    /// The enabled user whose password this is. The guess is counted before it is tried. With no
    /// browser given, it comes from a session.
    async fn check_password(
        &self,
        name: &str,
        guess: SecretString,
        from: Option<&SignInClient>,
    ) -> Result<UserSnapshot, AdminError> {
        let account = self.accounts(name).await?.into_iter().find(|it| it.user.sso.is_none());
        let account = account.filter(|it| it.user.disabled_at.is_none());
        let user = account.as_ref().map(|it| &it.user);
        let key = &self.stores.key;
        let source = from.map_or(SignInSource::Session, |SignInClient { address, device }| {
            let token = device.as_ref().map(ExposeSecret::expose_secret);
            let known = token.filter(|token| user.is_some_and(|it| is_device_of(it, token, key)));
            known.map_or(SignInSource::Address(address), SignInSource::Device)
        });
        let checks = match source {
            SignInSource::Address(_) => &self.password_checks,
            SignInSource::Device(_) | SignInSource::Session => &self.known_password_checks,
        };
        let slot = timeout(QUEUE_TIMEOUT, checks.clone().acquire_owned()).await;
        let slot = slot.map_err(|_| AdminError::Overloaded)?.map_err(Unavailable::new)?;
        let counts = SignInAttemptLimit::at(name, user, source, key);
        for attempts in &counts {
            if !self.sessions.take_attempt(attempts, self.stores.clock.now()).await? {
                return Err(AdminError::Throttled);
            }
        }
        let stored = user.and_then(|user| user.password_hash.clone());
        // The turn goes with the work, which a client that hangs up does not stop.
        let check = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            verify_password(&guess, stored.as_deref())
        });
        let fits = check.await.map_err(Unavailable::new)?;
        let account = account.filter(|_| fits).ok_or(AdminError::WrongPassword)?;
        for attempts in &counts {
            self.sessions.reset_attempts(attempts).await?;
        }
        Ok(account)
    }

    /// Oldest first. A user whose tenant has left the config has no account.
    async fn accounts_of(
        &self,
        tenant: Option<&TenantName>,
        name: &UserName,
    ) -> Result<Vec<UserSnapshot>> {
        let mut accounts = match tenant {
            Some(tenant) => Vec::from_iter(self.stores.identity.user_named(tenant, name).await?),
            None => self.stores.identity.users_named(name).await?,
        };
        accounts.retain(|account| self.config.load().tenants.contains_key(&account.tenant));
        Ok(accounts)
    }

    async fn accounts(&self, typed: &str) -> Result<Vec<UserSnapshot>> {
        let Some((tenant, name)) = read_sign_in_name(typed) else { return Ok(Vec::new()) };
        self.accounts_of(tenant.as_ref(), &name).await
    }

    async fn consume_challenge(&self, issued: SignInChallenge) -> Result<(), AdminError> {
        let now = self.stores.clock.now();
        match issued.single_use(&self.stores.key, now) {
            Some(count) if self.sessions.take_attempt(&count, now).await? => Ok(()),
            _ => Err(AdminError::Outdated("the passkey's answer is old or used; try again".into())),
        }
    }

    pub(super) async fn open_session(
        &self,
        tenant: &TenantName,
        user: &User,
        how: impl FnOnce(ConsoleSession) -> ConsoleSession,
    ) -> Result<SessionTokens> {
        let (NewCredential { secret, digest }, now) =
            (NewCredential::session(rand::random()), self.stores.clock.now());
        self.sessions.begin(&digest, &how(ConsoleSession::open(tenant, user, now)), now).await?;
        let device = device_token(user, &format!("{:x}", rand::random::<u64>()), &self.stores.key);
        Ok(SessionTokens { session: secret, device: device.into() })
    }
}
