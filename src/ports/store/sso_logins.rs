use async_trait::async_trait;

use crate::domain::primitives::{Principal, TenantName, Time};
use crate::ports::unavailable::Result;

/// When the provider last vouched for each user of single sign-on.
#[async_trait]
pub trait SsoLoginStore: Send + Sync {
    /// Takes the place of any that the person had.
    async fn save_sso_login(&self, tenant: &TenantName, login: &SsoLogin) -> Result<()>;

    /// Replaces or removes `old`, unless the person has signed in again since it was read.
    async fn replace_sso_login(
        &self,
        tenant: &TenantName,
        old: &SsoLogin,
        new: Option<&SsoLogin>,
    ) -> Result<()>;

    async fn tenants_with_sso_logins(&self) -> Result<Vec<TenantName>>;

    /// Those last checked by the first time or last confirmed by the second, the longest unchecked first.
    async fn due_sso_logins(
        &self,
        tenant: &TenantName,
        checked: Time,
        confirmed: Time,
    ) -> Result<Vec<SsoLogin>>;
}

#[derive(Clone)]
pub struct SsoLogin {
    pub person: Principal,
    pub confirmed_at: Time,
    pub checked_at: Time,
    /// The refresh token. It is empty if the provider gave none.
    pub sealed: Vec<u8>,
}
