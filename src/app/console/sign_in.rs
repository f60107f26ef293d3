//! Passwords, sessions, and the invitation that makes the first owner.

use std::time::Duration;

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;

use super::Console;
use crate::{
    app::{
        records::Records,
        users::{Users, password_fits},
    },
    domain::{
        credential::Issued,
        digest::Digest,
        name::{Principal, TenantName, UserName},
        session::{Guesses, INVITATION_LIFE, Session, Source, device_token, is_device_of},
        user::{Account, Human, Password, Role, User},
    },
    ports::{
        Unavailable,
        console::Setback,
        sessions::Sessions,
        sign_in_gate::{Browser, SignInGate, SignedIn},
    },
};

const TURN_PATIENCE: Duration = Duration::from_secs(10);
const INVITATION_CLOSED: &str = "this link has expired or has been used. Sign in, or if there is \
    no user yet, start the server again for a new link";

/// `None` once any user exists.
pub async fn invite_first_owner(
    records: &Records,
    sessions: &dyn Sessions,
) -> Result<Option<SecretString>, Unavailable> {
    if records.authority.has_user().await? {
        return Ok(None);
    }
    let (Issued { secret, digest }, now) =
        (Issued::invitation(rand::random()), records.clock.now());
    sessions.invite(&digest, now, now.plus(INVITATION_LIFE)).await?;
    Ok(Some(secret))
}

#[async_trait]
impl SignInGate for Console {
    async fn sign_in(
        &self,
        name: &str,
        password: SecretString,
        from: Browser,
    ) -> Result<SignedIn, Setback> {
        let user = self.check_password(name, password, Some(&from)).await?;
        Ok(self.open_session(&user).await?)
    }

    async fn admit(&self, session: &str) -> Result<Option<Human>, Unavailable> {
        let Some(session) = self.sessions.session(&Digest::of(session)).await? else {
            return Ok(None);
        };
        let account = self.account(&session.user).await?;
        Ok(account.and_then(|account| session.admit(account, self.records.clock.now())))
    }

    async fn sign_out(&self, session: &str) -> Result<(), Unavailable> {
        self.sessions.end(&Digest::of(session)).await
    }

    async fn confirm_password(&self, human: &Human, password: SecretString) -> Result<(), Setback> {
        let name = human.user().ok_or(Setback::WrongPassword)?;
        self.check_password(name.as_str(), password, None).await.map(drop)
    }

    async fn change_password(
        &self,
        human: &Human,
        current: SecretString,
        new: Password,
    ) -> Result<SignedIn, Setback> {
        self.confirm_password(human, current).await?;
        let name = human.user().ok_or(Setback::WrongPassword)?;
        let (by, basis) = (human.principal().clone(), human.basis());
        let users = Users { records: &self.records, tenant: human.tenant(), by, basis };
        Ok(self.open_session(&users.set_password(name, new).await?).await?)
    }

    async fn check_invitation(&self, invitation: &str) -> Result<(), Setback> {
        let (token, now) = (Digest::of(invitation), self.records.clock.now());
        if !self.sessions.is_invited(&token, now).await?
            || self.records.authority.has_user().await?
        {
            return Err(Setback::Outdated(INVITATION_CLOSED.into()));
        }
        Ok(())
    }

    async fn accept_invitation(
        &self,
        invitation: &str,
        name: &UserName,
        password: Password,
    ) -> Result<SignedIn, Setback> {
        let tenant = &TenantName::default();
        // Read before the check, so that of two who accept at once, one finds it stale.
        let basis = Some(self.records.authority.version(tenant).await?);
        self.check_invitation(invitation).await?;
        let users = Users { records: &self.records, tenant, by: Principal::of_user(name), basis };
        Ok(self.open_session(&users.create(name, Role::Owner, Some(password)).await?).await?)
    }
}

impl Console {
    /// The enabled user whose password this is. The guess is counted before it is tried. With no
    /// browser given, it comes from a session.
    async fn check_password(
        &self,
        name: &str,
        guess: SecretString,
        from: Option<&Browser>,
    ) -> Result<User, Setback> {
        let account = match name.trim().parse() {
            Ok(name) => self.account(&name).await?,
            Err(_) => None,
        };
        let user = account.map(|account| account.user).filter(|user| user.disabled_at.is_none());
        let key = &self.records.key;
        let source = from.map_or(Source::Session, |Browser { address, device }| {
            let token = device.as_ref().map(ExposeSecret::expose_secret);
            let known =
                token.filter(|token| user.as_ref().is_some_and(|it| is_device_of(it, token, key)));
            known.map_or(Source::Address(address), Source::Device)
        });
        let checks = match source {
            Source::Address(_) => &self.password_checks,
            Source::Device(_) | Source::Session => &self.known_password_checks,
        };
        let turn = timeout(TURN_PATIENCE, checks.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Setback::Crowded)?.map_err(Unavailable::new)?;
        let counts = Guesses::at(name, user.as_ref(), source, key);
        for guesses in &counts {
            if !self.sessions.take_guess(guesses, self.records.clock.now()).await? {
                return Err(Setback::Throttled);
            }
        }
        let stored = user.as_ref().and_then(|user| user.password_hash.clone());
        // The turn goes with the work, which a client that hangs up does not stop.
        let check = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            password_fits(&guess, stored.as_deref())
        });
        let fits = check.await.map_err(Unavailable::new)?;
        let user = user.filter(|_| fits).ok_or(Setback::WrongPassword)?;
        for guesses in &counts {
            self.sessions.forgive(guesses).await?;
        }
        Ok(user)
    }

    /// A user whose tenant has left the config has no account.
    async fn account(&self, name: &UserName) -> Result<Option<Account>, Unavailable> {
        let account = self.records.authority.user_named(name).await?;
        Ok(account.filter(|account| self.setup.load().tenants.contains_key(&account.tenant)))
    }

    async fn open_session(&self, user: &User) -> Result<SignedIn, Unavailable> {
        let (Issued { secret, digest }, now) =
            (Issued::session(rand::random()), self.records.clock.now());
        self.sessions.begin(&digest, &Session::open(user, now), now).await?;
        let device = device_token(user, &format!("{:x}", rand::random::<u64>()), &self.records.key);
        Ok(SignedIn { session: secret, device: device.into() })
    }
}
