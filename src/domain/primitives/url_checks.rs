//! What a URL says of the way to its host.

use url::{Host, Url};

/// Whether it is a web address that never leaves the machine that opens it.
pub fn is_loopback(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        })
}

/// Whether nobody on the way can read or alter what passes.
pub fn is_protected(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

/// Whether `other` has the origin of `own`. On loopback, `localhost` and each address are one host.
pub fn is_same_server(own: &Url, other: &Url) -> bool {
    own.scheme() == other.scheme()
        && own.port() == other.port()
        && (own.host() == other.host() || is_loopback(own) && is_loopback(other))
        && !other.authority().contains('@')
}
