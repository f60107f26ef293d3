//! Requests to the addresses that an upstream names. It must not be able to aim them at this machine
//! or its network, unless that is where the config says that it is.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use async_trait::async_trait;
use reqwest::{
    Client,
    header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use url::{Url, form_urlencoded};

use super::document_fetcher::{fault_at, read_bounded};
use super::http_client::{HttpClientPool, client_builder, root_cause};
use crate::ports::external::{AuthorizationClient, AuthorizationMessage, AuthorizationReply};
use crate::ports::{Result, Unavailable};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 256 << 10;

/// How close an address is to this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AddressScope {
    Public,
    Private,
    Loopback,
    /// Such as a cloud's metadata service, where no authorization server is.
    Forbidden,
}

impl AddressScope {
    fn of(address: &SocketAddr) -> Self {
        match address.ip().to_canonical() {
            ip if ip.is_loopback() => Self::Loopback,
            ip if ip.is_unspecified() || ip.is_multicast() => Self::Forbidden,
            IpAddr::V4(ip) if ip.is_link_local() => Self::Forbidden,
            IpAddr::V6(ip) if ip.is_unicast_link_local() => Self::Forbidden,
            IpAddr::V4(ip) if ip.is_private() || matches!(ip.octets(), [100, 64..128, ..]) => {
                Self::Private
            }
            IpAddr::V6(ip) if ip.is_unique_local() => Self::Private,
            _ => Self::Public,
        }
    }
}

/// Plain HTTP will do only where the config uses it too, and never across the internet.
fn may_follow(
    (upstream, its): (&Url, &[SocketAddr]),
    (to, addresses): (&Url, &[SocketAddr]),
) -> bool {
    let allowed = its
        .iter()
        .map(AddressScope::of)
        .min()
        .unwrap_or(AddressScope::Public)
        .min(AddressScope::Loopback);
    let is_plain = |address_scope| {
        (to.scheme(), upstream.scheme()) == ("http", "http") && address_scope > AddressScope::Public
    };
    addresses
        .iter()
        .map(AddressScope::of)
        .all(|it| it <= allowed && (to.scheme() == "https" || is_plain(it)))
}

impl HttpClientPool {
    /// For another server than the upstream, one that dials only the addresses that were checked.
    async fn client_for(&self, upstream: &Url, to: &Url) -> Result<Client> {
        if to.origin() == upstream.origin() {
            return self.client().await;
        }
        let (upstream, to) = (upstream.clone(), to.clone());
        let build = move || {
            let find = |url: &Url| {
                url.socket_addrs(|| None)
                    .map_err(|cause| fault_at(url, format!("cannot be found: {cause}")))
            };
            let (its, addresses) = (find(&upstream)?, find(&to)?);
            if !may_follow((&upstream, &its), (&to, &addresses)) {
                let why = "is not followed, as it is less protected than the upstream's `url`, or closer to this machine";
                return Err(fault_at(&to, why.to_owned()));
            }
            let pinned =
                client_builder().resolve_to_addrs(to.host_str().unwrap_or_default(), &addresses);
            pinned.build().map_err(|error| Unavailable(root_cause(error)))
        };
        tokio::task::spawn_blocking(build).await.map_err(Unavailable::new)?
    }
}

#[async_trait]
impl AuthorizationClient for HttpClientPool {
    async fn send(
        &self,
        upstream: &Url,
        to: &Url,
        request: AuthorizationMessage,
    ) -> Result<AuthorizationReply> {
        let client = self.client_for(upstream, to).await?;
        let encoded =
            |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        let request = match request {
            AuthorizationMessage::Get => client.get(to.clone()),
            AuthorizationMessage::GetWithBearer(token) => client.get(to.clone()).bearer_auth(token),
            AuthorizationMessage::Json(body) => client.post(to.clone()).json(&body),
            AuthorizationMessage::Form(fields, basic) => {
                let form =
                    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
                let post = client
                    .post(to.clone())
                    .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                    .body(form);
                basic.into_iter().fold(post, |post, (id, secret)| {
                    post.basic_auth(encoded(&id), Some(encoded(&secret)))
                })
            }
        };
        let sent = request.header(ACCEPT, "application/json").timeout(TIMEOUT).send().await;
        let response =
            sent.map_err(|error| fault_at(to, format!("did not answer: {}", root_cause(error))))?;
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
        let (status, challenge) =
            (response.status().as_u16(), challenge.unwrap_or_default().to_owned());
        // Of the upstream itself, only the status and the challenge are wanted.
        let body =
            if to == upstream { Vec::new() } else { read_bounded(to, response, MAX_BYTES).await? };
        Ok(AuthorizationReply { status, challenge, body })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is dialled: each address is only judged.
    #[test]
    fn an_upstream_can_name_nothing_closer_or_less_protected_than_itself() {
        for (upstream, to, is_followed) in [
            ("https://203.0.113.1", "https://198.51.100.1", true),
            ("https://203.0.113.1", "http://198.51.100.1", false),
            ("https://203.0.113.1", "https://10.0.0.1", false),
            ("https://203.0.113.1", "https://100.100.0.1", false),
            ("https://203.0.113.1", "https://[::ffff:127.0.0.1]", false),
            ("http://192.168.1.2", "http://192.168.1.3", true),
            ("http://192.168.1.2", "http://198.51.100.1", false),
            ("http://192.168.1.2", "http://127.0.0.1", false),
            ("http://127.0.0.1:1", "http://[::1]:2", true),
            ("http://127.0.0.1:1", "http://169.254.0.1", false),
            ("http://127.0.0.1:1", "ftp://127.0.0.1", false),
        ] {
            let [upstream, to] = [upstream, to].map(|url| Url::parse(url).unwrap());
            let [its, addresses] = [&upstream, &to].map(|url| url.socket_addrs(|| None).unwrap());
            assert_eq!(
                may_follow((&upstream, &its), (&to, &addresses)),
                is_followed,
                "{upstream} to {to}"
            );
        }
    }
}
