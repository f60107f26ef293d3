use std::time::Duration;

use url::{Position, Url};

use super::error::{OAuthErrorCode, OAuthRejection};
use super::parameters::OAuthParameters;
use crate::domain::primitives::{ClientId, is_protected, is_same_server};

/// What the config says under `[oauth]`.
#[derive(Debug, Clone, PartialEq)]
pub struct OAuthPolicy {
    pub access_life: Duration,
    /// How long a family outlasts its last refresh.
    pub refresh_life: Duration,
    /// How long a refresh token still works once it has been replaced.
    pub refresh_grace: Duration,
    /// In lower case, with a port unless it is the scheme's own.
    pub metadata_hosts: Vec<String>,
    /// A client that is offered metadata documents does not register, even if its host is not listed
    /// or its document cannot be fetched. So they are offered only where an operator listed the hosts.
    pub offers_metadata_documents: bool,
}

/// One server's address and terms.
#[derive(Debug, Clone)]
pub struct OAuthServerConfig {
    pub public_url: Url,
    pub policy: OAuthPolicy,
}

impl Default for OAuthPolicy {
    fn default() -> Self {
        Self {
            access_life: Duration::from_secs(3600),
            refresh_life: Duration::from_secs(90 * 24 * 3600),
            refresh_grace: Duration::from_secs(60),
            offers_metadata_documents: false,
            metadata_hosts: ["claude.ai", "claude.com", "chatgpt.com", "vscode.dev"]
                .map(String::from)
                .into(),
        }
    }
}

impl OAuthServerConfig {
    /// Clients compare this byte for byte.
    pub fn issuer(&self) -> String {
        self.public_url.origin().ascii_serialization()
    }

    /// A token is good only here, so each `resource` must be an address of our MCP endpoint.
    pub fn check_resources(&self, parameters: &OAuthParameters) -> Result<(), OAuthRejection> {
        let is_ours = |resource: Url| {
            is_same_server(&self.public_url, &resource)
                && matches!(&resource[Position::BeforePath..], "/" | "/mcp" | "/mcp/")
        };
        if parameters.all("resource").all(|resource| resource.parse().is_ok_and(is_ours)) {
            return Ok(());
        }
        Err(OAuthErrorCode::InvalidTarget.because(format!(
            "the only resource is {}/mcp; give the client that address, or set `public_url`",
            self.issuer()
        )))
    }

    /// Where this client's metadata document is, or `None` if its id is not an address.
    pub fn document_of(&self, client: &ClientId) -> Result<Option<Url>, OAuthRejection> {
        let Ok(url) = Url::parse(client.as_str()) else { return Ok(None) };
        let is_sound = is_protected(&url)
            // What is fetched must be what was written, with no `..` resolved on the way.
            && url.as_str() == client.as_str()
            && url.path() != "/"
            && url.fragment().is_none();
        // With any credentials, which no listed host has.
        let authority = &url[Position::BeforeUsername..Position::AfterPort];
        if !is_sound {
            Err(OAuthErrorCode::InvalidClient
                .because("a `client_id` that is an address needs https, a path and no fragment"))
        } else if !self.policy.metadata_hosts.iter().any(|listed| listed == authority) {
            Err(OAuthErrorCode::InvalidClient.because(
                "the host in this `client_id` is not among `metadata_hosts` under `[oauth]`; add it \
                 there, or remove that key so that clients register by themselves",
            ))
        } else {
            Ok(Some(url))
        }
    }
}
