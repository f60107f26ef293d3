//! Sending one HTTP request to an upstream, with its credential, wherever it has moved to.

use std::sync::Arc;

use arc_swap::ArcSwap;
use bytes::Bytes;
use reqwest::{
    Client, Method, Response, StatusCode,
    header::{
        ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, WWW_AUTHENTICATE,
    },
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::value::RawValue;
use url::Url;

use crate::adapters::mcp::client::bearer::BearerSource;
use crate::adapters::mcp::client::message::UpstreamResponse;
use crate::adapters::mcp::client::transport::TransportError;
use crate::domain::oauth::upstream::challenge_parameter;

pub const ACCEPTED_TYPES: &str = "application/json, text/event-stream";
const MAX_REDIRECTS: usize = 3;
/// A shorter token would match other text.
const SHORTEST_TOKEN: usize = 8;

pub struct HttpEndpoint {
    client: Client,
    url: ArcSwap<Url>,
    headers: HeaderMap,
    bearer: Option<BearerSource>,
    /// The last that was sent.
    token: ArcSwap<SecretString>,
}

impl HttpEndpoint {
    pub fn new(
        client: Client,
        url: &Url,
        configured: &[(String, SecretString)],
        bearer: Option<BearerSource>,
    ) -> Result<Self, TransportError> {
        let mut headers = HeaderMap::new();
        for (name, value) in configured {
            let invalid =
                || TransportError::Unreachable(format!("its header `{name}` is not valid"));
            let mut value = HeaderValue::from_str(value.expose_secret()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.append(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        headers.insert(ACCEPT, HeaderValue::from_static(ACCEPTED_TYPES));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(Self {
            client,
            url: ArcSwap::from_pointee(url.clone()),
            headers,
            bearer,
            token: ArcSwap::default(),
        })
    }

    /// Later requests go to `place`, unless that is at another origin, which must not get the credential.
    pub fn move_to(&self, place: &str) -> bool {
        let url = self.url.load();
        let moved = url.join(place).ok().filter(|to| to.origin() == url.origin());
        moved.map(|to| self.url.store(Arc::new(to))).is_some()
    }

    /// It goes out again only after an answer that says it was not acted on: 307, 308 or 401.
    pub async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, TransportError> {
        let (mut redirects, mut rejected) = (0, None::<SecretString>);
        loop {
            let request = self.client.request(method.clone(), Url::clone(&self.url.load()));
            let mut request =
                request.headers(self.headers.clone()).headers(headers.clone()).body(body.clone());
            let mut token = None;
            if let Some(bearer) = &self.bearer {
                let current = token.insert(
                    bearer.token(rejected.as_ref().map(ExposeSecret::expose_secret)).await?,
                );
                request = request.bearer_auth(current.expose_secret());
                self.token.store(Arc::new(current.clone()));
            }
            let response = request.send().await?;
            let header = |name| {
                response.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or_default()
            };
            match (response.status(), &self.bearer) {
                (StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT, _)
                    if redirects < MAX_REDIRECTS && self.move_to(header(LOCATION)) =>
                {
                    redirects += 1
                }
                (StatusCode::UNAUTHORIZED, Some(_)) if rejected.is_none() => rejected = token,
                (StatusCode::FORBIDDEN, Some(BearerSource { credentials, login }))
                    if challenge_parameter(header(WWW_AUTHENTICATE), "error")
                        == Some("insufficient_scope") =>
                {
                    let scope =
                        challenge_parameter(header(WWW_AUTHENTICATE), "scope").unwrap_or_default();
                    return Err(TransportError::Unauthorized(
                        credentials.lacks_scope(*login, scope).await,
                    ));
                }
                _ => return Ok(response),
            }
        }
    }

    /// An upstream may repeat the header that it was sent, and no agent may see a token.
    pub fn without_token(&self, mut answer: UpstreamResponse) -> UpstreamResponse {
        let token = self.token.load();
        let token = token.expose_secret();
        let (Ok(members) | Err(members)) = &mut answer;
        for value in members
            .values_mut()
            .filter(|it| token.len() >= SHORTEST_TOKEN && it.get().contains(token))
        {
            *value = RawValue::from_string(value.get().replace(token, "[REDACTED:upstream-token]"))
                .unwrap_or_default();
        }
        answer
    }
}
