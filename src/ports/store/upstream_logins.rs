use async_trait::async_trait;

use crate::domain::primitives::{Digest, TenantName, Time, UpstreamName, UserName};
use crate::ports::unavailable::Result;

/// Logins at upstreams. Adding and removing one are changes in the journal, and renewing one is not.
#[async_trait]
pub trait UpstreamLoginStore: Send + Sync {
    async fn login(
        &self,
        place: &LoginPlace,
        choice: LoginChoice<'_>,
    ) -> Result<Option<SealedLogin>>;

    /// Does nothing if that login has been replaced or removed.
    async fn renew_login(&self, place: &LoginPlace, login: &SealedLogin) -> Result<()>;

    /// It may drop requests that have expired.
    async fn begin_login(&self, state: &Digest, request: &LoginRequest, now: Time) -> Result<()>;

    async fn login_request(&self, state: &Digest, now: Time) -> Result<Option<LoginRequest>>;

    /// True for the first to ask, who must then end it.
    async fn claim_login(&self, state: &Digest) -> Result<bool>;

    /// `fault` is `None` if it succeeded.
    async fn end_login(&self, state: &Digest, fault: Option<&str>) -> Result<()>;
}

/// An upstream, as long as its address and its `auth` stay the same.
#[derive(Debug, Clone, serde::Serialize)]
pub struct LoginPlace {
    pub tenant: TenantName,
    pub upstream: UpstreamName,
    pub binding: Digest,
}

#[derive(Clone, Copy)]
pub enum LoginChoice<'a> {
    /// A user's, or with `None` the one that all share.
    Of(Option<&'a UserName>),
    WithId(Digest),
    Any,
}

#[derive(Debug, Clone)]
pub struct SealedLogin {
    pub id: Digest,
    pub account: Option<UserName>,
    pub sealed: Vec<u8>,
}

pub struct LoginRequest {
    pub tenant: TenantName,
    pub upstream: UpstreamName,
    pub expires_at: Time,
    pub sealed: Vec<u8>,
    /// Once it has ended: that it succeeded, or why not.
    pub outcome: Option<Result<(), String>>,
}
