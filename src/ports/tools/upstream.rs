use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::sync::watch;

use super::tool_source::ToolSource;
use crate::domain::identity::Caller;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::Digest;
use crate::domain::tools::upstream::UpstreamCatalog;
use crate::ports::unavailable::Unavailable;

/// Another MCP server. Making one does no I/O, and neither does [`ToolSource::predict_effects`].
///
/// [`ToolSource::run`] sends the action's canonical arguments, byte for byte and at most once:
/// - If the upstream surely did not get the call, the outcome is `error`; if it may have, and no
///   proper answer came, `unknown`.
/// - After every new connection the catalog is read before any call goes out. A call is not sent
///   unless that catalog still has the definition that was decided on ([`UpstreamCatalog::still_offers`]).
/// - Dropping the future, like a cancelled exchange, tells the upstream to cancel.
#[async_trait]
pub trait Upstream: ToolSource {
    /// Keeps the upstream connected and its catalog current, for ever and with back-off. Calls work
    /// only while this is polled. Dropping it ends any child process and all of its descendants.
    async fn supervise(&self);

    fn status(&self) -> watch::Receiver<UpstreamStatus>;

    /// Asks for the catalog to be read again soon. Requests within seconds count as one, and none
    /// cuts a back-off short.
    fn refresh(&self);

    /// The same for a human who has just logged in, which does cut a back-off short.
    fn reconnect(&self);
}

#[derive(Debug, Clone, Default)]
pub struct UpstreamStatus {
    /// The last complete catalog, kept through an outage. It is a new `Arc` only when it differs.
    pub catalog: Option<Arc<UpstreamCatalog>>,
    /// Why the upstream cannot be used now. With no catalog either, first contact is under way.
    pub fault: Option<Unavailable>,
}

impl UpstreamStatus {
    pub fn was_tried(&self) -> bool {
        self.catalog.is_some() || self.fault.is_some()
    }
}

/// The tokens for an upstream that signs in by OAuth.
#[async_trait]
pub trait UpstreamCredentials: Send + Sync {
    fn mode(&self) -> UpstreamAuthMode;

    /// As [`ToolSource::login_for`].
    async fn login_for(
        &self,
        caller: &Caller,
    ) -> Result<Result<Option<Digest>, String>, Unavailable>;

    /// That of `login`, or with `None` any that will do for a listing. It is renewed first if it is due,
    /// or is the one that was `rejected`. An error's text follows the upstream's name.
    async fn token(
        &self,
        login: Option<Digest>,
        rejected: Option<&str>,
    ) -> Result<SecretString, Unavailable>;

    /// Has the next login ask for `scope` too, and says so in a text that follows the upstream's name.
    async fn lacks_scope(&self, login: Option<Digest>, scope: &str) -> String;
}
