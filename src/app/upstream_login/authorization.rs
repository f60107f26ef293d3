//! A human's login: sending them to the authorization server, and taking what they bring back.

use serde::Deserialize;
use url::Url;

use super::discovery::DiscoveredServer;
use super::logins::UpstreamLogins;
use crate::domain::oauth::upstream::{
    CLIENT_DOCUMENT, LOGIN_CALLBACK, LOGIN_TIME, LoginResponse, PendingLogin, TokenClient,
    UpstreamAuthMode, UpstreamLogin, client_metadata,
};
use crate::domain::primitives::{Digest, Principal, UserName};
use crate::ports::external::AuthorizationMessage;
use crate::ports::store::{LoginChoice, LoginRequest};
use crate::ports::{Result, Unavailable};

const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];

#[derive(Deserialize)]
struct RegistrationReply {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

impl UpstreamLogins {
    /// Returns the address to open, and the key of its request.
    pub async fn begin(
        &self,
        user: Option<&UserName>,
        by: &Principal,
        browser: Option<Digest>,
    ) -> Result<(Url, Digest)> {
        let account = self.account(user);
        match (self.settings.mode, account) {
            (UpstreamAuthMode::ClientCredentials, _) => {
                return Err(Unavailable::new("it uses client credentials, and needs no login"));
            }
            (UpstreamAuthMode::OauthPerUser, None) => {
                return Err(Unavailable::new(
                    "each user has their own login there, and none was named",
                ));
            }
            _ => {}
        }
        let (found, callback) = (self.discover().await?, self.address(LOGIN_CALLBACK)?);
        let page = found.server.login_page(&self.url).map_err(Unavailable::new)?;
        let client = match self.configured_client(&found) {
            Some(client) => client,
            None => self.register(&found, &callback).await?,
        };
        let DiscoveredServer { server, mut scopes, .. } = found;
        scopes.extend(
            self.find(LoginChoice::Of(account))
                .await?
                .into_iter()
                .flat_map(|(_, earlier)| earlier.scopes),
        );
        if server.offers_offline_access() && !scopes.is_empty() {
            scopes.insert("offline_access".to_owned());
        }
        let [state, verifier] = [(); 2].map(|()| Digest(rand::random()).to_string());
        let pending = PendingLogin {
            by: by.clone(),
            account: account.cloned(),
            client,
            scopes,
            verifier,
            callback,
            issuer: server.issuer,
            expects_issuer: server.authorization_response_iss_parameter_supported,
            browser,
        };
        let (key, now) = (Digest::of(&state), self.clock.now());
        let request = LoginRequest {
            tenant: self.place.tenant.clone(),
            upstream: self.place.upstream.clone(),
            expires_at: now.plus(LOGIN_TIME),
            sealed: self.seal(&key.to_string(), &pending).await?,
            outcome: None,
        };
        self.store.begin_login(&key, &request, now).await?;
        Ok((pending.address(page, &state), key))
    }

    /// Ends the request, unless another visit to the callback is doing so.
    pub async fn finish(&self, request: LoginRequest, response: LoginResponse) -> Result<()> {
        let key = Digest::of(&response.state);
        if self.store.claim_login(&key).await? {
            let fault = self.redeem(&key, request, response).await.err();
            self.store.end_login(&key, fault.as_ref().map(|fault| &*fault.0)).await?;
        }
        Ok(())
    }

    /// Waits until the request has ended, at any replica. The inner error says why it failed.
    pub async fn outcome(&self, key: &Digest) -> Result<Result<(), String>> {
        while let Some(request) = self.store.login_request(key, self.clock.now()).await? {
            match request.outcome {
                Some(outcome) => return Ok(outcome),
                None => tokio::time::sleep(std::time::Duration::from_millis(200)).await,
            }
        }
        Ok(Err("nobody came back from the authorization server within ten minutes".to_owned()))
    }

    async fn redeem(
        &self,
        key: &Digest,
        request: LoginRequest,
        response: LoginResponse,
    ) -> Result<()> {
        let pending: Option<PendingLogin> = self.open(&key.to_string(), request.sealed).await?;
        let pending = pending.ok_or_else(|| {
            Unavailable::new(
                "the server has another `url` or `auth` for this upstream; reload its config",
            )
        })?;
        let form = vec![
            ("grant_type", "authorization_code".to_owned()),
            ("code", pending.code_in(response).map_err(Unavailable::new)?),
            ("redirect_uri", pending.callback.into()),
            ("code_verifier", pending.verifier),
        ];
        let tokens = self.request_tokens(&pending.client, form).await?;
        let tokens = tokens.map_err(|code| {
            Unavailable(format!("its authorization server refused the code: {code}"))
        })?;
        let login = UpstreamLogin::new(pending.client, pending.scopes, tokens, self.clock.now());
        self.add(pending.account, &login, &pending.by).await
    }

    /// Registration comes before a metadata document, as the server may be unable to reach ours.
    async fn register(
        &self,
        DiscoveredServer { server, resource, .. }: &DiscoveredServer,
        callback: &Url,
    ) -> Result<TokenClient> {
        let Some(endpoint) = &server.registration_endpoint else {
            if server.client_id_metadata_document_supported && callback.scheme() == "https" {
                return Ok(TokenClient::new(
                    server,
                    resource.clone(),
                    self.address(CLIENT_DOCUMENT)?.into(),
                    None,
                ));
            }
            return Err(Unavailable(format!(
                "its authorization server takes no registration; make a client there with the redirect {callback}, and set `client_id`"
            )));
        };
        let method = AUTH_METHODS.into_iter().find(|method| server.takes(method)).unwrap_or("none");
        let request = AuthorizationMessage::Json(client_metadata(callback, method).into());
        let reply = self.http.send(&self.url, endpoint, request).await?;
        let registered: RegistrationReply = serde_json::from_slice(&reply.body).map_err(|_| {
            let code = reply.error_code().unwrap_or_else(|| format!("HTTP {}", reply.status));
            Unavailable(format!(
                "its authorization server refused to register the redirect {callback}: {code}"
            ))
        })?;
        let method = registered.token_endpoint_auth_method.as_deref().unwrap_or(method);
        let secret = registered.client_secret.filter(|_| method != "none");
        let client = TokenClient::new(server, resource.clone(), registered.client_id, secret);
        Ok(TokenClient { posts_secret: method == "client_secret_post", ..client })
    }

    pub(super) fn address(&self, path: &str) -> Result<Url> {
        self.public_url.join(path).map_err(Unavailable::new)
    }
}
