//! What an OAuth client may ask.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use tokio::time::timeout;

use super::{service::OAuthService, token_endpoint::TokenEndpoint};
use crate::domain::identity::NewCredential;
use crate::domain::oauth::{
    ClientAuthMethod, ClientCredentials, ClientRegistration, MAX_UNUSED, OAuthClient,
    OAuthParameters, OAuthServerConfig, UNUSED_LIFE,
};
use crate::domain::primitives::{ClientId, Json};
use crate::ports::Unavailable;
use crate::ports::inbound::{IssuedTokens, OAuthApi, OAuthError, RegisteredClient};

const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);

#[async_trait]
impl OAuthApi for OAuthService {
    fn server_config(&self) -> Option<Arc<OAuthServerConfig>> {
        self.config.load().server_config.clone()
    }

    async fn register(&self, metadata: &Json) -> Result<RegisteredClient, OAuthError> {
        let expires_at = Some(self.stores.clock.now().plus(UNUSED_LIFE));
        let id = ClientId::new(rand::random());
        let mut client =
            OAuthClient::described(id, metadata, ClientRegistration::Dynamic { expires_at })?;
        let method = ClientAuthMethod::asked_in(metadata)?;
        let issued = (method != ClientAuthMethod::None)
            .then(|| NewCredential::client_secret(rand::random()));
        client.secret = issued.as_ref().map(|issued| issued.digest);

        let slot = timeout(QUEUE_TIMEOUT, self.registering.lock()).await;
        let _slot = slot.map_err(|_| Unavailable::new("too many clients are registering"))?;
        self.stores.oauth.register(&client, MAX_UNUSED).await?;
        Ok(RegisteredClient { client, method, secret: issued.map(|issued| issued.secret) })
    }

    async fn issue(
        &self,
        server_config: &OAuthServerConfig,
        client: &ClientCredentials,
        form: &OAuthParameters,
    ) -> Result<IssuedTokens, OAuthError> {
        TokenEndpoint { server: self, server_config, identity: client }.issue(form).await
    }

    async fn revoke(
        &self,
        server_config: &OAuthServerConfig,
        client: &ClientCredentials,
        token: &str,
    ) -> Result<(), OAuthError> {
        TokenEndpoint { server: self, server_config, identity: client }.revoke(token).await
    }
}
