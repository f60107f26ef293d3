//! Keeping users of single sign-on as their provider describes them.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::person_names::remember_person;
use super::runtime_config::{CurrentConfig, SingleSignOn};
use super::users::UserAdmin;
use crate::app::approvals::close_moot_requests;
use crate::app::retry::{AuthorityChangeError, retry_on_conflict};
use crate::app::stores::AuthorityStores;
use crate::domain::identity::Person;
use crate::domain::identity::{SsoAccount, SsoIdentity, SsoPolicy, User, UserSnapshot};
use crate::domain::ledger::Event;
use crate::domain::primitives::{Digest, Invalid, Principal, TenantName, UserName};
use crate::ports::Result;
use crate::ports::external::{Sealer, SsoGrant};
use crate::ports::store::{LeaseProvider, SsoLogin};

const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const CHECKS_AT_ONCE: usize = 4;
/// After this no further check is begun, so that a provider which hangs delays no suspension for long.
const ROUND_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct SsoUsers {
    pub stores: AuthorityStores,
    pub sealer: Arc<dyn Sealer>,
    pub leases: Arc<dyn LeaseProvider>,
    pub config: CurrentConfig,
}

impl SsoUsers {
    /// Makes or updates the user who has just signed in at the provider.
    pub async fn sign_in(
        &self,
        tenant: &TenantName,
        policy: &SsoPolicy,
        identity: &SsoIdentity,
        refresh_token: Option<String>,
    ) -> Result<User, AuthorityChangeError> {
        let (person, now) = (identity.person.principal(), self.stores.clock.now());
        let who = identity.person.label();
        if self.stores.people.limits(tenant, &person).await?.revoked_at.is_some() {
            return Err(Invalid(format!(
                "you signed in as {who}, whom an owner has disabled here"
            ))
            .into());
        }
        let Some(roles) = policy.roles_of(&identity.groups) else {
            self.change(tenant, &person, |user| policy.follow(user, identity.groups.clone()))
                .await?;
            let why = match identity.groups.is_empty() {
                true => {
                    format!("for whom the provider sent no groups in `{}`", policy.groups_claim)
                }
                false => "who is in no group that has a role here".to_owned(),
            };
            return Err(Invalid(format!("you signed in as {who}, {why}; ask an owner")).into());
        };
        // First, so that there is no user whom the provider is never asked about again.
        let sealed = self.seal(tenant, &person, refresh_token).await?.unwrap_or_default();
        let login = SsoLogin { person: person.clone(), confirmed_at: now, checked_at: now, sealed };
        self.stores.sso_logins.save_sso_login(tenant, &login).await?;
        remember_person(&self.stores, tenant, identity.person.clone()).await?;
        retry_on_conflict(|| async {
            let version = self.stores.identity.version(tenant).await?;
            if let Some(user) = self
                .change(tenant, &person, |it| policy.follow(it, identity.groups.clone()))
                .await?
            {
                return Ok(user);
            }
            // Under this version, so that a revocation cannot come between.
            let disabled_at = self.stores.people.limits(tenant, &person).await?.revoked_at;
            let account = SsoAccount {
                subject: identity.person.subject.clone(),
                is_suspended: false,
                session_salt: Digest(rand::random()),
            };
            let user = User::new(self.free_name(tenant, &identity.person).await?, roles, now);
            let user =
                User { groups: identity.groups.clone(), sso: Some(account), disabled_at, ..user };
            self.users(tenant).record(version, user, Event::UserCreated, None).await
        })
        .await
    }

    /// Runs for as long as it is polled.
    pub async fn run_recheck_loop(self) {
        loop {
            let tenants = self.stores.sso_logins.tenants_with_sso_logins().await;
            let rechecks = stream::iter(tenants.unwrap_or_default()).for_each_concurrent(None, |tenant| {
                let this = &self;
                async move {
                    if let Err(cause) = this.recheck(&tenant).await {
                        tracing::warn!(%tenant, %cause, "users of single sign-on were not all checked");
                    }
                }
            });
            rechecks.await;
            let pause = self
                .config
                .load()
                .sso
                .values()
                .map(|it| it.policy.recheck)
                .fold(LONGEST_PAUSE, Duration::min);
            sleep(pause).await;
        }
    }

    async fn recheck(&self, tenant: &TenantName) -> Result<(), AuthorityChangeError> {
        let config = self.config.load_full();
        // A refresh token may work only once, so one replica asks.
        let lease = self.leases.acquire(&format!("sso-{tenant}"), Duration::ZERO).await?;
        let Some(_lease) = lease.filter(|_| config.tenants.contains_key(tenant)) else {
            return Ok(());
        };
        let (sso, now, start) = (config.sso.get(tenant), self.stores.clock.now(), Instant::now());
        let [checked, confirmed] = sso.map_or([now; 2], |it| {
            [it.policy.recheck, it.policy.max_unconfirmed].map(|span| now.minus(span))
        });
        let mut due = self.stores.sso_logins.due_sso_logins(tenant, checked, confirmed).await?;
        for login in due.iter().filter(|login| login.confirmed_at <= confirmed) {
            self.change(tenant, &login.person, |user| user.suspended(true)).await?;
            if login.sealed.is_empty() || sso.is_none() {
                self.stores.sso_logins.replace_sso_login(tenant, login, None).await?;
            }
        }
        let Some(sso) = sso else { return Ok(()) };
        due.retain(|login| login.checked_at <= checked && !login.sealed.is_empty());
        let in_time = due.into_iter().take_while(move |_| start.elapsed() < ROUND_TIME);
        let checks = stream::iter(in_time).map(|login| self.ask_about(tenant, sso, login));
        checks.buffer_unordered(CHECKS_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
    }

    async fn ask_about(
        &self,
        tenant: &TenantName,
        sso: &SingleSignOn,
        old: SsoLogin,
    ) -> Result<(), AuthorityChangeError> {
        let (logins, person, now) = (&self.stores.sso_logins, &old.person, self.stores.clock.now());
        let mut new = SsoLogin { checked_at: now, ..old.clone() };
        logins.replace_sso_login(tenant, &old, Some(&new)).await?;
        let user = self.stores.identity.user_of(tenant, person).await?;
        let Some(UserSnapshot { user: User { sso: Some(account), disabled_at, .. }, .. }) = user
        else {
            return Ok(());
        };
        let token = self.sealer.open(&sealing_context(tenant, person), old.sealed.clone()).await?;
        // No token goes to another provider than the one that issued it.
        let grant = match token
            .filter(|_| account.subject.issuer == sso.policy.issuer && disabled_at.is_none())
        {
            Some(token) => {
                sso.provider.refresh(&account.subject, &String::from_utf8_lossy(&token)).await?
            }
            None => None,
        };
        let Some(SsoGrant { refresh_token, identity }) = grant else {
            self.change(tenant, person, |user| user.suspended(true)).await?;
            return Ok(logins.replace_sso_login(tenant, &old, None).await?);
        };
        new.sealed = self.seal(tenant, person, refresh_token).await?.unwrap_or(new.sealed);
        new.confirmed_at = if identity.is_ok() { now } else { old.confirmed_at };
        logins.replace_sso_login(tenant, &old, Some(&new)).await?;
        let SsoIdentity { person: said, groups, .. } = identity?;
        self.change(tenant, person, |user| sso.policy.follow(user, groups.clone())).await?;
        Ok(remember_person(&self.stores, tenant, said).await?)
    }

    /// It commits only a difference, as each commit has all of the tenant's callers read again.
    async fn change(
        &self,
        tenant: &TenantName,
        person: &Principal,
        edit: impl Fn(User) -> User,
    ) -> Result<Option<User>, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let Some(UserSnapshot { version, user, .. }) =
                self.stores.identity.user_of(tenant, person).await?
            else {
                return Ok(None);
            };
            let edited = edit(user.clone());
            if edited != user {
                self.users(tenant)
                    .record(version, edited.clone(), Event::UserChanged, None)
                    .await?;
                close_moot_requests(&self.stores, tenant, &[]).await;
            }
            Ok(Some(edited))
        })
        .await
    }

    async fn free_name(
        &self,
        tenant: &TenantName,
        person: &Person,
    ) -> Result<UserName, AuthorityChangeError> {
        for name in UserName::candidates(
            person.nickname(),
            person.email.as_deref(),
            person.principal().as_str(),
        ) {
            if self.stores.identity.user_named(tenant, &name).await?.is_none() {
                return Ok(name);
            }
        }
        Err(Invalid::new("every name that you could have here is taken; ask an owner").into())
    }

    async fn seal(
        &self,
        tenant: &TenantName,
        person: &Principal,
        token: Option<String>,
    ) -> Result<Option<Vec<u8>>> {
        let Some(token) = token else { return Ok(None) };
        self.sealer.seal(&sealing_context(tenant, person), token).await.map(Some)
    }

    fn users<'a>(&'a self, tenant: &'a TenantName) -> UserAdmin<'a> {
        UserAdmin { stores: &self.stores, tenant, by: Principal::server(), expected_version: None }
    }
}

fn sealing_context(tenant: &TenantName, person: &Principal) -> String {
    format!("sso {tenant} {person}")
}
