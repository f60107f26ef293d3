//! Asking an upstream who issues its tokens, and asking that server for them.

use std::collections::BTreeSet;

use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use super::logins::UpstreamLogins;
use crate::domain::oauth::upstream::{
    AuthorizationServer, ProtectedResource, TokenClient, UpstreamTokens, challenge_parameter,
};
use crate::ports::external::{AuthorizationClient, AuthorizationMessage, AuthorizationReply};
use crate::ports::{Result, Unavailable};

pub struct DiscoveredServer {
    pub server: AuthorizationServer,
    pub resource: String,
    pub scopes: BTreeSet<String>,
}

/// What an upstream says to a request with no token.
pub async fn probe(http: &dyn AuthorizationClient, upstream: &Url) -> Result<AuthorizationReply> {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let reply = http.send(upstream, upstream, AuthorizationMessage::Json(request)).await?;
    match reply.status {
        // The older transport takes only this at its address.
        404 | 405 => http.send(upstream, upstream, AuthorizationMessage::Get).await,
        _ => Ok(reply),
    }
}

impl UpstreamLogins {
    pub(super) async fn discover(&self) -> Result<DiscoveredServer> {
        let challenge = probe(&*self.http, &self.url).await?.challenge;
        let published =
            self.first_document(ProtectedResource::addresses(&self.url, &challenge)).await?;
        let is_assumed = published.is_none();
        let resource = published.unwrap_or_else(|| ProtectedResource::assumed(&self.url));
        resource.require_describes(&self.url).map_err(Unavailable::new)?;

        let named = resource.authorization_servers.first().map_or("", String::as_str);
        let issuer = named
            .parse()
            .map_err(|_| Unavailable::new("its metadata names no authorization server"))?;
        let server = self.first_document(AuthorizationServer::addresses(&issuer)).await?;
        let server = server.or_else(|| is_assumed.then(|| AuthorizationServer::assumed(&issuer)));
        let server = server
            .ok_or_else(|| Unavailable::new("its authorization server publishes no metadata"))?;
        if !is_assumed {
            server.require_issuer(named).map_err(Unavailable::new)?;
        }

        let challenged = challenge_parameter(&challenge, "scope")
            .map(|it| it.split_whitespace().map(str::to_owned).collect());
        let scopes = self.settings.scopes.clone().or(challenged).or(resource.scopes_supported);
        Ok(DiscoveredServer {
            server,
            resource: resource.resource,
            scopes: scopes.into_iter().flatten().collect(),
        })
    }

    pub(super) fn configured_client(&self, found: &DiscoveredServer) -> Option<TokenClient> {
        let secret = self.settings.client_secret.as_ref().map(|it| it.expose_secret().to_owned());
        Some(TokenClient::new(
            &found.server,
            found.resource.clone(),
            self.settings.client_id.clone()?,
            secret,
        ))
    }

    /// The inner error is the code with which the server turned the grant down for good.
    pub(super) async fn request_tokens(
        &self,
        client: &TokenClient,
        mut form: Vec<(&'static str, String)>,
    ) -> Result<Result<UpstreamTokens, String>> {
        form.push(("resource", client.resource.clone()));
        let basic = client.authenticate(&mut form);
        let reply = self
            .http
            .send(&self.url, &client.endpoint, AuthorizationMessage::Form(form, basic))
            .await?;
        match (serde_json::from_slice(&reply.body), reply.error_code()) {
            (Ok(tokens), _) if reply.status < 300 => Ok(Ok(tokens)),
            (_, Some(code)) if reply.status < 429 && code != "temporarily_unavailable" => {
                Ok(Err(code))
            }
            _ => Err(Unavailable(format!(
                "its token endpoint answered HTTP {} with no token",
                reply.status
            ))),
        }
    }

    async fn first_document<T: DeserializeOwned>(&self, addresses: Vec<Url>) -> Result<Option<T>> {
        for address in addresses {
            let reply = self.http.send(&self.url, &address, AuthorizationMessage::Get).await?;
            if let (200, Ok(document)) = (reply.status, serde_json::from_slice(&reply.body)) {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }
}
