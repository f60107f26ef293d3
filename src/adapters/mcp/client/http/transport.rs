use futures_util::{FutureExt, future::ready};
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use reqwest::{
    Method, Response,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use tokio::{runtime::Handle, task::JoinSet, time::timeout};

use super::body::{EventStream, ReplyMemoryLimiter};
use super::endpoint::HttpEndpoint;
use super::{body, status};
use crate::adapters::mcp::client::calls_in_flight::CallsInFlight;
use crate::adapters::mcp::client::change_notifications::ChangeNotifications;
use crate::adapters::mcp::client::mcp_headers::VERSION_HEADER;
use crate::adapters::mcp::client::message::{OutgoingRequest, UpstreamMessage, UpstreamResponse};
use crate::adapters::mcp::client::notifications::NotificationFilter;
use crate::adapters::mcp::client::transport::{Transport, TransportError};
use crate::adapters::mcp::client::{message, notifications};

pub const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT_HEADER: HeaderName = HeaderName::from_static("last-event-id");
/// For a message that has no answer.
pub const DELIVERY_WAIT: Duration = Duration::from_secs(10);
/// Between a reply that was cut and its resumption, whatever the upstream asks for.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
const MAX_OPEN_QUESTIONS: usize = 16;

pub struct HttpTransport {
    endpoint: Arc<HttpEndpoint>,
    limit: ReplyMemoryLimiter,
    changes: Arc<ChangeNotifications>,
    /// In the older era, where a question may come by the stream that belongs to no request.
    calls: CallsInFlight,
    /// These two are set by the older era's handshake.
    session: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
}

impl HttpTransport {
    pub fn new(
        endpoint: HttpEndpoint,
        reply_bytes: usize,
        changes: Arc<ChangeNotifications>,
    ) -> Self {
        let (session, version) = (OnceLock::new(), OnceLock::new());
        Self {
            endpoint: Arc::new(endpoint),
            limit: ReplyMemoryLimiter::new(reply_bytes),
            changes,
            calls: CallsInFlight::default(),
            session,
            version,
        }
    }

    fn in_session(&self, mut headers: HeaderMap) -> HeaderMap {
        for (name, value) in [(SESSION_HEADER, &self.session), (VERSION_HEADER, &self.version)] {
            if let Some(value) = value.get() {
                headers.entry(name).or_insert_with(|| value.clone());
            }
        }
        headers
    }

    /// Sends `message` once that is ready.
    fn one_way<F: Future<Output = String>>(
        &self,
        method: Method,
        message: F,
    ) -> impl Future<Output = Result<(), TransportError>> + use<F> {
        let (endpoint, headers) = (self.endpoint.clone(), self.in_session(HeaderMap::new()));
        async move {
            let sent =
                timeout(DELIVERY_WAIT, endpoint.send(method, headers, message.await.into())).await;
            status::check(
                sent.map_err(|_| {
                    TransportError::Unanswered("did not take a message in time".into())
                })??
                .status(),
            )
        }
    }

    fn send_later(&self, method: Method, message: String) {
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(self.one_way(method, async { message }));
        }
    }

    async fn post(
        &self,
        request: OutgoingRequest,
        audience: Option<&NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError> {
        let OutgoingRequest { id, body, mirrored, trace } = request;
        let opens_session = mirrored.is_empty() && self.version.get().is_none();
        let had_session = self.session.get().is_some();
        let mut headers = self.in_session(mirrored);
        headers.extend(trace);
        let response = self.endpoint.send(Method::POST, headers, body.into()).await?;
        if !response.status().is_success() {
            return status::refusal(response, id, had_session).await.map(Err);
        }
        if opens_session && let Some(session) = response.headers().get(SESSION_HEADER) {
            self.session.get_or_init(|| session.clone());
        }
        if body::is_event_stream(&response) {
            return self.await_answer(response, id, audience).await;
        }
        match UpstreamMessage::read(&body::whole(response, &self.limit).await?) {
            UpstreamMessage::Answer { id: Some(answered), answer } if answered == id => Ok(answer),
            _ => Err(TransportError::garbled()),
        }
    }

    /// A reply whose events have ids is taken up again where it was cut. The request is not sent again.
    async fn await_answer(
        &self,
        response: Response,
        id: u64,
        audience: Option<&NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError> {
        let (mut events, mut questions) = (EventStream::new(response, &self.limit), JoinSet::new());
        loop {
            let cut = match self.follow(&mut events, Some(id), audience, &mut questions).await {
                Ok(Some(answer)) => {
                    events.release();
                    return Ok(answer);
                }
                Ok(None) => TransportError::Unanswered("hung up before it answered".into()),
                Err(broken) if broken.is_broken_connection() => broken,
                Err(failure) => return Err(failure),
            };
            let last =
                events.position.last_id.as_deref().and_then(|it| HeaderValue::from_str(it).ok());
            let Some(last) = last.filter(|_| self.version.get().is_some()) else { return Err(cut) };
            tokio::time::sleep(events.position.retry.max(LEAST_PAUSE)).await;
            // Whatever goes wrong now, the request may have run.
            let resumed = self
                .stream(HeaderMap::from_iter([(LAST_EVENT_HEADER, last)]))
                .await
                .map_err(|_| cut)?;
            let position = events.position;
            events = resumed;
            events.position = position;
        }
    }

    async fn stream(&self, headers: HeaderMap) -> Result<EventStream, TransportError> {
        let response =
            self.endpoint.send(Method::GET, self.in_session(headers), Bytes::new()).await?;
        EventStream::open(response, &self.limit)
    }

    /// Acts on each message of a stream, until it ends or answers the request `awaited`.
    async fn follow(
        &self,
        events: &mut EventStream,
        awaited: Option<u64>,
        audience: Option<&NotificationFilter>,
        questions: &mut JoinSet<Result<(), TransportError>>,
    ) -> Result<Option<UpstreamResponse>, TransportError> {
        while let Some(data) = events.next().await? {
            match (UpstreamMessage::read(data.as_bytes()), audience) {
                (UpstreamMessage::Answer { id: id @ Some(_), answer }, _) if id == awaited => {
                    return Ok(Some(answer));
                }
                (UpstreamMessage::Garbled { id }, _) if Some(id) == awaited => {
                    return Err(TransportError::garbled());
                }
                (UpstreamMessage::Question(question), _) => {
                    while questions.try_join_next().is_some() {}
                    if questions.len() >= MAX_OPEN_QUESTIONS {
                        questions.join_next().await;
                    }
                    let answer = match audience {
                        Some(audience) => question.answer(audience.relay.clone()).boxed(),
                        None => self
                            .calls
                            .ask(question)
                            .map_or_else(|answer| ready(answer).boxed(), FutureExt::boxed),
                    };
                    questions.spawn(self.one_way(Method::POST, answer));
                }
                (UpstreamMessage::ListChanged, _) => self.changes.changed.notify_one(),
                (UpstreamMessage::ResourceUpdated(uri), _) => self.changes.resource_updated(&uri),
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
        if let Some(audience) = audience.as_ref().filter(|_| request.mirrored.is_empty()) {
            self.calls.begin(request.id, audience.clone());
        }
        let unfinished = CancelHttpOnDrop { http: self, id: request.id };
        let answer = self.post(request, audience.as_ref()).await;
        self.calls.end(unfinished.id, false);
        Ok(self.endpoint.without_token(answer?))
    }

    async fn initialized(&self, version: &'static str) -> Result<(), TransportError> {
        self.version.get_or_init(|| HeaderValue::from_static(version));
        self.one_way(Method::POST, async { message::INITIALIZED.to_owned() }).await
    }

    async fn listen(&self) -> Result<(), TransportError> {
        let mut events = self.stream(HeaderMap::new()).await?;
        self.follow(&mut events, None, None, &mut JoinSet::new()).await.map(drop)
    }
}

impl Drop for HttpTransport {
    fn drop(&mut self) {
        if self.session.get().is_some() {
            self.send_later(Method::DELETE, String::new());
        }
    }
}

/// Cancels the request `id` when it is dropped, if that is still a call in flight.
struct CancelHttpOnDrop<'a> {
    http: &'a HttpTransport,
    id: u64,
}

impl Drop for CancelHttpOnDrop<'_> {
    fn drop(&mut self) {
        if self.http.calls.end(self.id, true) {
            self.http.send_later(Method::POST, message::cancellation(self.id));
        }
    }
}
