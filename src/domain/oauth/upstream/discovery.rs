//! Finding an upstream's authorization server, by RFC 9728 and RFC 8414.

use serde::Deserialize;
use url::Url;

use crate::domain::primitives::{Invalid, is_protected};

/// A parameter of a `WWW-Authenticate` header.
pub fn challenge_parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let starts_a_name = |at: usize| header.get(..at).is_some_and(|it| it.ends_with([' ', ',']));
    let (at, found) =
        header.match_indices(&format!("{name}=")).find(|(at, _)| starts_a_name(*at))?;
    let value = header.get(at + found.len()..)?;
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([',', ' ']).next(),
    }
}

#[derive(Deserialize)]
pub struct ProtectedResource {
    pub resource: String,
    #[serde(default)]
    pub authorization_servers: Vec<String>,
    pub scopes_supported: Option<Vec<String>>,
}

impl ProtectedResource {
    /// Where its document may be, in the order in which to try.
    pub fn addresses(upstream: &Url, challenge: &str) -> Vec<Url> {
        let named =
            challenge_parameter(challenge, "resource_metadata").and_then(|it| it.parse().ok());
        let paths = [upstream.path().trim_end_matches('/'), ""];
        let known = paths
            .map(|path| at_path(upstream, &format!("/.well-known/oauth-protected-resource{path}")));
        let mut all = Vec::from_iter(named.into_iter().chain(known));
        all.dedup();
        all
    }

    /// Before there was such a document, a server was its own authorization server.
    pub fn assumed(upstream: &Url) -> Self {
        Self {
            resource: at_path(upstream, upstream.path()).into(),
            authorization_servers: vec![upstream.origin().ascii_serialization()],
            scopes_supported: None,
        }
    }

    /// Otherwise an upstream could have us fetch, and hand it, a token that is meant for another.
    pub fn require_describes(&self, upstream: &Url) -> Result<(), Invalid> {
        let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        let covers = |it: Url| {
            it.origin() == upstream.origin() && folder(upstream).starts_with(&folder(&it))
        };
        let fault = || Invalid::new("its metadata describes another address than its `url`");
        self.resource.parse().is_ok_and(covers).then_some(()).ok_or_else(fault)
    }
}

#[derive(Deserialize)]
pub struct AuthorizationServer {
    pub issuer: String,
    pub authorization_endpoint: Option<Url>,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    #[serde(default)]
    pub client_id_metadata_document_supported: bool,
    #[serde(default)]
    pub authorization_response_iss_parameter_supported: bool,
}

impl AuthorizationServer {
    /// Where its document may be, in the order in which to try.
    pub fn addresses(issuer: &Url) -> Vec<Url> {
        let path = issuer.path().trim_end_matches('/');
        let paths = [
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        let mut all = Vec::from(paths.map(|path| at_path(issuer, &path)));
        all.dedup();
        all
    }

    /// The endpoints that MCP 2025-03-26 gave to a server with no document.
    pub fn assumed(issuer: &Url) -> Self {
        Self {
            issuer: issuer.origin().ascii_serialization(),
            authorization_endpoint: Some(at_path(issuer, "/authorize")),
            token_endpoint: at_path(issuer, "/token"),
            registration_endpoint: Some(at_path(issuer, "/register")),
            scopes_supported: None,
            code_challenge_methods_supported: Some(vec!["S256".to_owned()]),
            token_endpoint_auth_methods_supported: None,
            client_id_metadata_document_supported: false,
            authorization_response_iss_parameter_supported: false,
        }
    }

    pub fn require_issuer(&self, asked: &str) -> Result<(), Invalid> {
        let fault = || Invalid::new("its authorization server's metadata names another issuer");
        (self.issuer.trim_end_matches('/') == asked.trim_end_matches('/'))
            .then_some(())
            .ok_or_else(fault)
    }

    /// Where a human's browser is sent.
    pub fn login_page(&self, upstream: &Url) -> Result<Url, Invalid> {
        if !lists(&self.code_challenge_methods_supported, "S256") {
            return Err(Invalid::new("its authorization server does not offer PKCE with S256"));
        }
        let is_safe = |page: &Url| {
            is_protected(page) || (page.scheme(), upstream.scheme()) == ("http", "http")
        };
        let fault =
            || Invalid::new("its authorization server has no login page with an https address");
        self.authorization_endpoint.clone().filter(is_safe).ok_or_else(fault)
    }

    pub fn takes(&self, method: &str) -> bool {
        lists(&self.token_endpoint_auth_methods_supported, method)
    }

    /// Some servers give a refresh token only for this scope.
    pub fn offers_offline_access(&self) -> bool {
        lists(&self.scopes_supported, "offline_access")
    }
}

fn lists(all: &Option<Vec<String>>, wanted: &str) -> bool {
    all.iter().flatten().any(|it| it == wanted)
}

/// With no query and no password, either of which may be a secret.
fn at_path(server: &Url, path: &str) -> Url {
    format!("{}{path}", server.origin().ascii_serialization())
        .parse()
        .unwrap_or_else(|_| server.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_read_with_or_without_quotes() {
        let header = r#"Bearer error=insufficient_scope,max_scope="all", scope="a b""#;
        let found = ["error", "scope", "realm"].map(|name| challenge_parameter(header, name));
        assert_eq!(found, [Some("insufficient_scope"), Some("a b"), None]);
    }

    #[test]
    fn metadata_must_describe_the_upstream_or_a_path_above_it() {
        let upstream = "https://a.test/team/mcp?key=1".parse().unwrap();
        for (resource, is_its_own) in [
            ("https://a.test/team/mcp/", true),
            ("https://a.test", true),
            ("https://a.test/tea", false),
            ("https://a.test:8443/team/mcp", false),
            ("https://b.test/team/mcp", false),
        ] {
            let metadata = ProtectedResource {
                resource: resource.into(),
                ..ProtectedResource::assumed(&upstream)
            };
            assert_eq!(metadata.require_describes(&upstream).is_ok(), is_its_own, "{resource}");
        }
    }
}
