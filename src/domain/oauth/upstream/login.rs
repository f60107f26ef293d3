//! What is kept of a login at an upstream. All of it is sealed, and none of it has `Debug`.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use serde_with::{As, DisplayFromStr, PickFirst, Same};
use url::Url;

use super::discovery::AuthorizationServer;
use crate::domain::primitives::{Base64Url, Digest, Invalid, Principal, Time, UserName};

pub const LOGIN_CALLBACK: &str = "/oauth/upstream/callback";
pub const CLIENT_DOCUMENT: &str = "/oauth/upstream/client.json";
/// How long a human has to finish a login.
pub const LOGIN_TIME: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum UpstreamAuthMode {
    /// One login for all.
    Oauth,
    /// That of the connection's owner.
    OauthPerUser,
    ClientCredentials,
}

/// Doorward, as an authorization server's token endpoint knows it.
#[derive(Clone, Serialize, Deserialize)]
pub struct TokenClient {
    pub endpoint: Url,
    pub resource: String,
    pub id: String,
    pub secret: Option<String>,
    /// Whether the secret goes in the form, and not in a header.
    pub posts_secret: bool,
}

#[derive(Deserialize)]
pub struct UpstreamTokens {
    pub access_token: String,
    refresh_token: Option<String>,
    /// Some servers write it as text.
    #[serde(default, with = "As::<Option<PickFirst<(Same, DisplayFromStr)>>>")]
    expires_in: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UpstreamLogin {
    pub client: TokenClient,
    pub access_token: String,
    pub refresh_token: Option<String>,
    renew_at: Option<Time>,
    /// What the next login asks for: those of this one, and any that a call was found to lack.
    pub scopes: BTreeSet<String>,
}

/// A login whose human has been sent to the authorization server.
#[derive(Serialize, Deserialize)]
pub struct PendingLogin {
    pub by: Principal,
    pub account: Option<UserName>,
    pub client: TokenClient,
    pub scopes: BTreeSet<String>,
    pub verifier: String,
    pub callback: Url,
    pub issuer: String,
    pub expects_issuer: bool,
    /// Of a cookie of the browser that began it. `None` if it was begun at the command line.
    pub browser: Option<Digest>,
}

/// What a browser brings back.
pub struct LoginResponse {
    pub state: String,
    pub code: Option<String>,
    pub issuer: Option<String>,
    pub browser: Option<Digest>,
}

impl TokenClient {
    pub fn new(
        server: &AuthorizationServer,
        resource: String,
        id: String,
        secret: Option<String>,
    ) -> Self {
        let posts_secret =
            server.takes("client_secret_post") && !server.takes("client_secret_basic");
        Self { endpoint: server.token_endpoint.clone(), resource, id, secret, posts_secret }
    }

    /// Adds its id and secret to the form, or else returns them for the header.
    pub fn authenticate(&self, form: &mut Vec<(&'static str, String)>) -> Option<(String, String)> {
        let basic =
            self.secret.clone().filter(|_| !self.posts_secret).map(|it| (self.id.clone(), it));
        if basic.is_none() {
            form.push(("client_id", self.id.clone()));
            form.extend(self.secret.clone().map(|secret| ("client_secret", secret)));
        }
        basic
    }
}

impl UpstreamLogin {
    pub fn new(
        client: TokenClient,
        scopes: BTreeSet<String>,
        tokens: UpstreamTokens,
        now: Time,
    ) -> Self {
        let unused = Self {
            client,
            access_token: String::new(),
            refresh_token: None,
            renew_at: None,
            scopes,
        };
        unused.with(tokens, now)
    }

    /// A token that can be renewed is renewed early, so that none runs out on its way.
    pub fn with(self, tokens: UpstreamTokens, now: Time) -> Self {
        let refresh_token = tokens.refresh_token.or(self.refresh_token);
        let life = tokens
            .expires_in
            .filter(|seconds| *seconds > 0)
            .map(|it| Duration::from_secs(it.into()));
        let used = life.map(|life| if refresh_token.is_some() { life * 4 / 5 } else { life });
        Self {
            access_token: tokens.access_token,
            refresh_token,
            renew_at: used.map(|it| now.plus(it)),
            ..self
        }
    }

    /// `rejected` is a token that the upstream has just turned down.
    pub fn is_due(&self, rejected: Option<&str>, now: Time) -> bool {
        rejected == Some(&self.access_token) || self.renew_at.is_some_and(|at| at <= now)
    }
}

impl PendingLogin {
    pub fn address(&self, mut page: Url, state: &str) -> Url {
        let challenge = Base64Url(Digest::of(&self.verifier).0.into()).to_string();
        let scope = Vec::from_iter(self.scopes.iter().cloned()).join(" ");
        let parameters = [
            ("response_type", "code"),
            ("client_id", &self.client.id),
            ("redirect_uri", self.callback.as_str()),
            ("state", state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", &self.client.resource),
            ("scope", &scope),
        ];
        page.query_pairs_mut()
            .extend_pairs(parameters.into_iter().filter(|(_, value)| !value.is_empty()));
        page
    }

    /// The code, if the response is from the server that was asked (RFC 9207), in the browser that asked.
    pub fn code_in(&self, response: LoginResponse) -> Result<String, Invalid> {
        if self.browser.is_some() && self.browser != response.browser {
            return Err(Invalid::new(
                "it was begun in another browser, or at another address than `public_url`",
            ));
        }
        if response.issuer.map_or(self.expects_issuer, |issuer| issuer != self.issuer) {
            return Err(Invalid::new(
                "the answer is not from the authorization server that was asked",
            ));
        }
        response.code.ok_or_else(|| Invalid::new("the authorization server did not grant access"))
    }
}

/// Doorward's description of itself, for registration and as a metadata document.
pub fn client_metadata(
    callback: &Url,
    auth_method: &str,
) -> serde_json::Map<String, serde_json::Value> {
    let members = [
        ("client_name", "Doorward".into()),
        ("application_type", if callback.scheme() == "https" { "web" } else { "native" }.into()),
        ("redirect_uris", [callback.as_str()].into()),
        ("grant_types", ["authorization_code", "refresh_token"].into()),
        ("response_types", ["code"].into()),
        ("token_endpoint_auth_method", auth_method.into()),
    ];
    members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
