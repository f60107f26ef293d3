use url::Url;

use crate::domain::oauth::OAuthMode;

/// Every URL is built from `public_url`: behind a proxy, a request does not know its own. A request
/// chooses only among the names of a loopback address.
pub struct OAuthSettings {
    pub server: OAuthMode,
    /// Each once, with the default tenant's first.
    pub issuers: Vec<String>,
    /// What to ask them for, if not our own scopes.
    pub scopes: Option<Vec<String>>,
}

/// The name that tokens must be issued for (RFC 8707).
pub fn resource_url(public_url: &Url) -> String {
    format!("{}/mcp", origin(public_url))
}

/// With no trailing slash.
pub fn origin(public_url: &Url) -> &str {
    public_url.as_str().trim_end_matches('/')
}
