//! Signing in at a tenant's identity provider.

use url::Url;

use super::service::AdminService;
use crate::app::identity::SingleSignOn;
use crate::domain::identity::SsoAttempt;
use crate::domain::primitives::{Digest, Invalid, TenantName};
use crate::ports::Unavailable;
use crate::ports::external::SsoResponse;
use crate::ports::inbound::{AdminError, SessionTokens};

impl AdminService {
    pub(super) async fn sso_page(
        &self,
        tenant: Option<TenantName>,
        is_confirmation: bool,
    ) -> Result<(SsoAttempt, Url), AdminError> {
        let config = self.config.load_full();
        let only = config.sso.keys().next().filter(|_| config.sso.len() == 1).cloned();
        let attempt = SsoAttempt {
            tenant: tenant.or(only).unwrap_or_default(),
            secret: Digest(rand::random()),
        };
        let page =
            self.sso_of(&attempt.tenant)?.provider.sign_in_page(&attempt, is_confirmation).await;
        let page = page.map_err(|cause| provider_failure(&attempt.tenant, &cause))?;
        Ok((attempt, page))
    }

    pub(super) async fn sso_session(
        &self,
        attempt: &SsoAttempt,
        response: &SsoResponse,
    ) -> Result<SessionTokens, AdminError> {
        let (tenant, sso) = (&attempt.tenant, self.sso_of(&attempt.tenant)?);
        let failed = |cause| provider_failure(tenant, &cause);
        let grant = sso.provider.redeem(attempt, response).await.map_err(failed)?;
        let grant = grant.ok_or_else(|| {
            AdminError::Outdated("that sign-in is old or was used; sign in again".into())
        })?;
        let identity = grant.identity.map_err(failed)?;
        let user =
            self.sso_users.sign_in(tenant, &sso.policy, &identity, grant.refresh_token).await?;
        Ok(self
            .open_session(tenant, &user, |it| it.authenticated_at(identity.authenticated_at))
            .await?)
    }

    fn sso_of(&self, tenant: &TenantName) -> Result<SingleSignOn, Invalid> {
        let sso = self.config.load().sso.get(tenant).cloned();
        sso.ok_or_else(|| {
            Invalid::new("no tenant of that name has single sign-on; check the tenant's name")
        })
    }
}

/// Anyone can get this far, so the cause is only for the log.
fn provider_failure(tenant: &TenantName, cause: &Unavailable) -> AdminError {
    tracing::warn!(%tenant, %cause, "single sign-on failed");
    AdminError::ProviderFailed
}
