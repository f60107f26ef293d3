//! Where the server listens, and the names under which it may be reached.

use std::{
    net::{Ipv4Addr, SocketAddr},
    str::FromStr,
};

use serde_with::DeserializeFromStr;
use url::Url;

use crate::domain::primitives::Invalid;

const DEFAULT_PORT: u16 = 8788;

#[derive(DeserializeFromStr)]
pub struct ListenAddress(pub SocketAddr);

#[derive(DeserializeFromStr)]
pub struct PublicUrl(pub Url);

/// In lower case, with a port if one was given.
#[derive(DeserializeFromStr)]
pub struct AllowedHost(pub String);

/// As a browser sends it: in lower case, with no trailing slash and no default port.
#[derive(DeserializeFromStr)]
pub struct AllowedOrigin(pub String);

pub fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

impl Default for ListenAddress {
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into())
    }
}

impl FromStr for ListenAddress {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let address = text.trim().to_ascii_lowercase().replacen("localhost:", "127.0.0.1:", 1);
        address.parse().map(Self).map_err(|_| {
            Invalid::new("write an IP address or localhost, and a port, such as \"127.0.0.1:8788\"")
        })
    }
}

impl FromStr for PublicUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let url = bare_url(text).filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| {
            Invalid::new(
                "write an http or https address with no path, query or credentials, such as \
                 \"https://brain.example.org\"",
            )
        })
    }
}

impl FromStr for AllowedHost {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let host = text.trim().to_lowercase();
        if host.is_ascii() && !host.contains('/') && bare_url(&format!("http://{host}")).is_some() {
            return Ok(Self(host));
        }
        Err(Invalid::new(
            "write a host name in ASCII with no scheme, path or `*`, such as \"brain.example.org\"",
        ))
    }
}

impl FromStr for AllowedOrigin {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let origin = bare_url(text).map(|url| url.as_str().trim_end_matches('/').to_lowercase());
        origin.map(Self).ok_or_else(|| {
            Invalid::new(
                "write a scheme and a host with no path or `*`, such as \"https://app.example.org\"",
            )
        })
    }
}

/// A URL with a scheme, one host, perhaps a port, and nothing else.
fn bare_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        url.host_str().is_some_and(|host| !host.contains('*'))
            && matches!(url.path(), "" | "/")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    })
}
