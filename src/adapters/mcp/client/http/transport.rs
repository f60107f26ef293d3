use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use reqwest::{
    Client, Method, RequestBuilder, Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use tokio::{runtime::Handle, sync::Notify};
use url::Url;

use super::body::{EventStream, ReplyMemoryLimiter};
use super::{body, status};
use crate::adapters::mcp::client::mcp_headers::VERSION_HEADER;
use crate::adapters::mcp::client::message::{OutgoingRequest, UpstreamMessage, UpstreamResponse};
use crate::adapters::mcp::client::notifications::NotificationFilter;
use crate::adapters::mcp::client::transport::{Transport, TransportError};
use crate::adapters::mcp::client::{message, notifications};

pub const ACCEPTED_TYPES: &str = "application/json, text/event-stream";
pub const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");
/// For a message that has no answer.
const DELIVERY_WAIT: Duration = Duration::from_secs(10);

pub struct HttpTransport {
    client: Client,
    url: Url,
    headers: HeaderMap,
    limit: ReplyMemoryLimiter,
    changed: Arc<Notify>,
    /// These two are set by the older era's handshake.
    session: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
}

impl HttpTransport {
    pub fn new(
        client: Client,
        url: &Url,
        configured: &[(String, SecretString)],
        reply_bytes: usize,
        changed: Arc<Notify>,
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
        let (session, version) = (OnceLock::new(), OnceLock::new());
        Ok(Self {
            client,
            url: url.clone(),
            headers,
            limit: ReplyMemoryLimiter::new(reply_bytes),
            changed,
            session,
            version,
        })
    }

    fn prepare(&self, method: Method, mut headers: HeaderMap) -> RequestBuilder {
        for (name, value) in [(SESSION_HEADER, &self.session), (VERSION_HEADER, &self.version)] {
            if let Some(value) = value.get() {
                headers.entry(name).or_insert_with(|| value.clone());
            }
        }
        self.client.request(method, self.url.clone()).headers(self.headers.clone()).headers(headers)
    }

    fn one_way(&self, message: String) -> RequestBuilder {
        self.prepare(Method::POST, HeaderMap::new()).body(message).timeout(DELIVERY_WAIT)
    }

    async fn post(
        &self,
        request: OutgoingRequest,
        audience: Option<&NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError> {
        let OutgoingRequest { id, body, mirrored, trace } = request;
        let opens_session = mirrored.is_empty() && self.version.get().is_none();
        let had_session = self.session.get().is_some();
        let response =
            self.prepare(Method::POST, mirrored).headers(trace).body(body).send().await?;
        if !response.status().is_success() {
            return status::refusal(response, id, had_session).await.map(Err);
        }
        if opens_session && let Some(session) = response.headers().get(SESSION_HEADER) {
            self.session.get_or_init(|| session.clone());
        }
        if body::is_event_stream(&response) {
            let answer = self.follow(response, Some(id), audience).await?;
            return answer
                .ok_or_else(|| TransportError::Unanswered("hung up before it answered".into()));
        }
        match UpstreamMessage::read(&body::whole(response, &self.limit).await?) {
            UpstreamMessage::Answer { id: Some(answered), answer } if answered == id => Ok(answer),
            _ => Err(TransportError::garbled()),
        }
    }

    /// Acts on each message of a stream, until it ends or answers the request `awaited`.
    async fn follow(
        &self,
        response: Response,
        awaited: Option<u64>,
        audience: Option<&NotificationFilter>,
    ) -> Result<Option<UpstreamResponse>, TransportError> {
        let mut events = EventStream::new(response, &self.limit);
        while let Some(data) = events.next().await? {
            match (UpstreamMessage::read(data.as_bytes()), audience) {
                (UpstreamMessage::Answer { id: id @ Some(_), answer }, _) if id == awaited => {
                    events.release();
                    return Ok(Some(answer));
                }
                (UpstreamMessage::Garbled { id }, _) if Some(id) == awaited => {
                    return Err(TransportError::garbled());
                }
                (UpstreamMessage::Question { reply }, _) => drop(self.one_way(reply).send().await),
                (UpstreamMessage::ListChanged, _) => self.changed.notify_one(),
                (UpstreamMessage::Progress(params), Some(audience))
                    if notifications::subject(&params) == awaited =>
                {
                    audience.progress(params);
                }
                (UpstreamMessage::Log(params), Some(audience)) => audience.log(params),
                _ => {}
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl Transport for HttpTransport {
    async fn request(
        &self,
        request: OutgoingRequest,
        audience: Option<NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError> {
        // In the modern era, closing the reply is how a call is cancelled.
        let must_say_so = audience.is_some() && request.mirrored.is_empty();
        let mut unfinished = CancelHttpOnDrop { http: self, id: must_say_so.then_some(request.id) };
        let answer = self.post(request, audience.as_ref()).await;
        unfinished.id.take();
        answer
    }

    async fn initialized(&self, version: &'static str) -> Result<(), TransportError> {
        self.version.get_or_init(|| HeaderValue::from_static(version));
        let response = self.one_way(message::INITIALIZED.to_owned()).send().await?;
        status::check(response.status())
    }

    async fn listen(&self) -> Result<(), TransportError> {
        let response = self.prepare(Method::GET, HeaderMap::new()).send().await?;
        status::check(response.status())?;
        if !body::is_event_stream(&response) {
            return Err(TransportError::Declined("has no stream of events".to_owned()));
        }
        self.follow(response, None, None).await.map(drop)
    }
}

impl Drop for HttpTransport {
    fn drop(&mut self) {
        if self.session.get().is_some() {
            send_later(self.prepare(Method::DELETE, HeaderMap::new()).timeout(DELIVERY_WAIT));
        }
    }
}

/// Cancels the request `id` when it is dropped.
struct CancelHttpOnDrop<'a> {
    http: &'a HttpTransport,
    id: Option<u64>,
}

impl Drop for CancelHttpOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            send_later(self.http.one_way(message::cancellation(id)));
        }
    }
}

fn send_later(request: RequestBuilder) {
    if let Ok(runtime) = Handle::try_current() {
        runtime.spawn(async move { request.send().await.is_ok() });
    }
}
