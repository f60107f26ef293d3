//! Doorward as a client of an OpenID provider: the code flow with PKCE, refreshing, and UserInfo.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use strum::VariantArray;
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::keys::jwks::{JwksCache, JwksSource, JwksVerifier};
use super::support::{HttpClientPool, fault_at};
use crate::domain::identity::Subject;
use crate::domain::identity::jwt::{JwtAlgorithm, JwtClaims};
use crate::domain::identity::{SsoAttempt, SsoIdentity, SsoPolicy};
use crate::domain::oauth::upstream::{AuthorizationServer, TokenClient};
use crate::domain::primitives::is_protected;
use crate::ports::external::{
    AuthorizationClient, AuthorizationMessage, AuthorizationReply, Clock, IdentityProvider,
    JwtError, SsoGrant, SsoResponse, TokenVerifier,
};
use crate::ports::{Result, Unavailable};

pub const SSO_CALLBACK: &str = "/console/sso/callback";
const METADATA_LIFE: Duration = Duration::from_secs(5 * 60);
const OFFLINE_ACCESS: &str = "offline_access";

#[derive(Debug, Clone)]
pub struct OidcClientSettings {
    pub client_id: String,
    pub client_secret: Option<SecretString>,
    /// `None` for the usual ones, as far as the provider offers them.
    pub scopes: Option<Vec<String>>,
    /// The standard wants `prompt=consent` with `offline_access`, and some providers do without.
    pub consent_prompt: bool,
}

pub struct OidcClient {
    issuer: String,
    groups_claim: String,
    settings: OidcClientSettings,
    callback: Url,
    http: Arc<HttpClientPool>,
    keys: Arc<JwksCache>,
    clock: Arc<dyn Clock>,
    metadata: Mutex<Option<(Arc<OidcMetadata>, Instant)>>,
}

#[derive(Deserialize)]
struct OidcMetadata {
    #[serde(flatten)]
    server: AuthorizationServer,
    userinfo_endpoint: Option<Url>,
}

#[derive(Deserialize)]
struct OidcTokens {
    access_token: String,
    id_token: Option<String>,
    refresh_token: Option<String>,
}

impl OidcClient {
    /// It asks nothing of the provider yet, so one that is down holds up no start.
    pub fn new(
        policy: &SsoPolicy,
        settings: OidcClientSettings,
        callback: Url,
        http: Arc<HttpClientPool>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        let (issuer, groups_claim) = (policy.issuer.clone(), policy.groups_claim.clone());
        let source = JwksSource { issuer: issuer.clone(), jwks_uri: None, pool: http.clone() };
        let keys = Arc::new(JwksCache::new(source));
        Self {
            issuer,
            groups_claim,
            settings,
            callback,
            http,
            keys,
            clock,
            metadata: Mutex::default(),
        }
    }

    async fn metadata(&self) -> Result<Arc<OidcMetadata>> {
        let known = self.metadata.lock().await.clone();
        if let Some((metadata, _)) = known.filter(|(_, at)| at.elapsed() < METADATA_LIFE) {
            return Ok(metadata);
        }
        let address =
            format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let address = address.parse().map_err(Unavailable::new)?;
        let reply = self.send(&address, AuthorizationMessage::Get).await?;
        let metadata: OidcMetadata = serde_json::from_slice(&reply.body).map_err(|_| {
            fault_at(
                &address,
                format!("answered HTTP {} with no OpenID configuration", reply.status),
            )
        })?;
        if metadata.server.issuer != self.issuer {
            let named = metadata.server.issuer;
            return Err(Unavailable(format!("it calls itself {named:.200?}; `issuer` must match")));
        }
        Ok(self.metadata.lock().await.insert((metadata.into(), Instant::now())).0.clone())
    }

    async fn send(&self, to: &Url, request: AuthorizationMessage) -> Result<AuthorizationReply> {
        self.http.send(&self.issuer.parse().map_err(Unavailable::new)?, to, request).await
    }

    fn scopes(&self, server: &AuthorizationServer) -> Vec<&str> {
        let offered = |scope: &&str| server.scopes_supported.iter().flatten().any(|it| it == scope);
        let mut scopes = match &self.settings.scopes {
            Some(chosen) => Vec::from_iter(chosen.iter().map(String::as_str)),
            None if server.scopes_supported.is_none() => vec!["profile", "email"],
            None => Vec::from_iter(
                ["profile", "email", "groups", OFFLINE_ACCESS].into_iter().filter(offered),
            ),
        };
        scopes.retain(|scope| *scope != "openid");
        [vec!["openid"], scopes].concat()
    }

    /// `None` if the grant is refused.
    async fn tokens(&self, mut form: Vec<(&'static str, String)>) -> Result<Option<OidcTokens>> {
        let OidcClientSettings { client_id, client_secret, .. } = &self.settings;
        let secret = client_secret.as_ref().map(|it| it.expose_secret().to_owned());
        let client = TokenClient::new(
            &self.metadata().await?.server,
            String::new(),
            client_id.clone(),
            secret,
        );
        let basic = client.authenticate(&mut form);
        let reply = self.send(&client.endpoint, AuthorizationMessage::Form(form, basic)).await?;
        match (serde_json::from_slice(&reply.body), reply.error_code()) {
            (Ok(tokens), _) if reply.status == 200 => Ok(Some(tokens)),
            (_, Some(code)) if code == "invalid_grant" => Ok(None),
            (_, code) => Err(fault_at(
                &client.endpoint,
                format!("answered HTTP {} {}", reply.status, code.unwrap_or_default()),
            )),
        }
    }

    async fn verified(&self, id_token: &str, nonce: Option<&str>) -> Result<JwtClaims> {
        let refused = |why: JwtError| Unavailable(format!("the ID token is not accepted: {why}"));
        let verifier = JwksVerifier([(self.issuer.clone(), self.keys.clone())].into());
        let claims = verifier.verify(id_token).await.map_err(refused)?;
        let checked = claims.require_id_token(&self.settings.client_id, nonce, self.clock.now());
        checked.map(|()| claims).map_err(|why| refused(why.into()))
    }

    /// Some providers put the groups in the ID token, and some only behind UserInfo.
    async fn identity(&self, mut claims: JwtClaims, access_token: String) -> Result<SsoIdentity> {
        let has_groups = claims.groups(&self.groups_claim).is_some();
        if let Some(endpoint) = &self.metadata().await?.userinfo_endpoint
            && !(has_groups && claims.person().email.is_some())
        {
            let added = async {
                let reply =
                    self.send(endpoint, AuthorizationMessage::GetWithBearer(access_token)).await?;
                let info = serde_json::from_slice(&reply.body).ok().filter(|_| reply.status == 200);
                let info = info.ok_or_else(|| {
                    fault_at(endpoint, format!("answered HTTP {} with no claims", reply.status))
                })?;
                claims.add_user_info(info).map_err(Unavailable::new)
            };
            added.await.or_else(|cause| if has_groups { Ok(()) } else { Err(cause) })?;
        }
        let groups = claims.groups(&self.groups_claim).unwrap_or_default();
        Ok(SsoIdentity {
            person: claims.person(),
            groups,
            authenticated_at: claims.authenticated_at(),
        })
    }
}

#[async_trait]
impl IdentityProvider for OidcClient {
    async fn sign_in_page(&self, attempt: &SsoAttempt, is_confirmation: bool) -> Result<Url> {
        let server = &self.metadata().await?.server;
        let page = server.authorization_endpoint.clone().filter(is_protected);
        let mut page =
            page.ok_or_else(|| Unavailable::new("it has no sign-in page with an https address"))?;
        let scopes = self.scopes(server);
        let asks_consent = self.settings.consent_prompt && scopes.contains(&OFFLINE_ACCESS);
        let prompts =
            is_confirmation.then_some("login").into_iter().chain(asks_consent.then_some("consent"));
        let parameters = [
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", self.callback.as_str()),
            ("scope", &scopes.join(" ")),
            ("state", &attempt.state()),
            ("nonce", &attempt.nonce()),
            ("code_challenge", &attempt.challenge()),
            ("code_challenge_method", "S256"),
            ("prompt", &Vec::from_iter(prompts).join(" ")),
            // This is what obliges a provider to say when they signed in.
            ("max_age", if is_confirmation { "60" } else { "" }),
        ];
        page.query_pairs_mut()
            .extend_pairs(parameters.into_iter().filter(|(_, value)| !value.is_empty()));
        Ok(page)
    }

    async fn redeem(
        &self,
        attempt: &SsoAttempt,
        response: &SsoResponse,
    ) -> Result<Option<SsoGrant>> {
        // RFC 9207. Every tenant's provider comes back to the one callback.
        let names_itself =
            self.metadata().await?.server.authorization_response_iss_parameter_supported;
        if response.issuer.as_ref().map_or(names_itself, |issuer| *issuer != self.issuer) {
            return Ok(None);
        }
        let form = vec![
            ("grant_type", "authorization_code".to_owned()),
            ("code", response.code.clone()),
            ("redirect_uri", self.callback.to_string()),
            ("code_verifier", attempt.verifier()),
        ];
        let Some(OidcTokens { access_token, id_token, refresh_token }) = self.tokens(form).await?
        else {
            return Ok(None);
        };
        let claims = self.verified(&id_token.unwrap_or_default(), Some(&attempt.nonce())).await?;
        Ok(Some(SsoGrant { refresh_token, identity: self.identity(claims, access_token).await }))
    }

    async fn refresh(&self, subject: &Subject, refresh_token: &str) -> Result<Option<SsoGrant>> {
        let form = vec![
            ("grant_type", "refresh_token".to_owned()),
            ("refresh_token", refresh_token.to_owned()),
        ];
        let Some(OidcTokens { access_token, id_token, refresh_token }) = self.tokens(form).await?
        else {
            return Ok(None);
        };
        let identity = async {
            let claims = match id_token {
                Some(id_token) => self.verified(&id_token, None).await?,
                None => JwtClaims::of_subject(subject, &self.settings.client_id)
                    .map_err(Unavailable::new)?,
            };
            if claims.identity.subject() != *subject {
                return Err(Unavailable::new("the new ID token is about someone else"));
            }
            self.identity(claims, access_token).await
        };
        Ok(Some(SsoGrant { refresh_token, identity: identity.await }))
    }

    async fn probe(&self) -> Result<String> {
        let scopes = self.scopes(&self.metadata().await?.server).join(" ");
        if self.keys.probe(JwtAlgorithm::VARIANTS).await? == 0 {
            return Err(Unavailable::new("it publishes no signing key"));
        }
        Ok(format!("asks for `{scopes}`; the provider must allow the redirect {}", self.callback))
    }
}
