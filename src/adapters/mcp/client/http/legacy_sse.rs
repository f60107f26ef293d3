//! The HTTP+SSE transport of 2024-11-05. One stream brings every message, and its first event says
//! where ours are posted.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use reqwest::{Method, header::HeaderMap};
use tokio::{sync::mpsc, time::timeout};

use super::body::{EventStream, ReplyMemoryLimiter};
use super::endpoint::HttpEndpoint;
use super::status;
use super::transport::DELIVERY_WAIT;
use crate::adapters::mcp::client::change_notifications::ChangeNotifications;
use crate::adapters::mcp::client::message;
use crate::adapters::mcp::client::message::{OutgoingRequest, UpstreamMessage, UpstreamResponse};
use crate::adapters::mcp::client::notifications::NotificationFilter;
use crate::adapters::mcp::client::pending_requests::{
    PendingRequests, QueuedMessage, ended_midway,
};
use crate::adapters::mcp::client::transport::{
    Transport, TransportError, TransportTask, UpstreamOutage,
};

struct SseTransport {
    endpoint: Arc<HttpEndpoint>,
    waiting: Arc<PendingRequests>,
}

pub async fn connect(
    endpoint: HttpEndpoint,
    reply_bytes: usize,
    changes: Arc<ChangeNotifications>,
) -> Result<(Box<dyn Transport>, TransportTask), TransportError> {
    let response = endpoint.send(Method::GET, HeaderMap::new(), Bytes::new()).await?;
    let mut events = EventStream::open(response, &ReplyMemoryLimiter::new(reply_bytes))?;
    let mut place = String::new();
    while place.is_empty() {
        place = events.next().await?.ok_or_else(ended_midway)?;
    }
    if !endpoint.move_to(place.trim()) {
        return Err(TransportError::Declined(
            "asks for messages at another origin than its `url`".to_owned(),
        ));
    }
    let (endpoint, (waiting, queue)) = (Arc::new(endpoint), PendingRequests::new(changes));
    let driver = drive(endpoint.clone(), waiting.clone(), events, queue);
    Ok((Box::new(SseTransport { endpoint, waiting }), driver.boxed()))
}

async fn drive(
    endpoint: Arc<HttpEndpoint>,
    waiting: Arc<PendingRequests>,
    mut events: EventStream,
    mut queue: mpsc::Receiver<QueuedMessage>,
) -> UpstreamOutage {
    let _at_the_end = waiting.failing_all_on_drop();
    let reading = async {
        while let Some(data) = events.next().await? {
            waiting.receive(UpstreamMessage::read(data.as_bytes()));
        }
        Ok(())
    };
    let writing = async {
        while let Some(QueuedMessage::OneWay(line)) = queue.recv().await {
            timeout(DELIVERY_WAIT, endpoint.send(Method::POST, HeaderMap::new(), line.into()))
                .await
                .ok();
        }
        Ok(())
    };
    let ended: Result<(), TransportError> =
        tokio::select! { ended = reading => ended, ended = writing => ended };
    ended
        .err()
        .unwrap_or_else(|| TransportError::Unanswered("closed its stream of events".to_owned()))
        .into()
}

#[async_trait]
impl Transport for SseTransport {
    async fn request(
        &self,
        request: OutgoingRequest,
        audience: Option<NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError> {
        let OutgoingRequest { id, body, trace, .. } = request;
        let (settled, _unfinished) = self.waiting.add(id, body, audience)?;
        let line = self.waiting.take_line(id).unwrap_or_default();
        let response = self.endpoint.send(Method::POST, trace, line.into()).await?;
        if !response.status().is_success() {
            return status::refusal(response, id, true).await.map(Err);
        }
        Ok(self.endpoint.without_token(settled.await.unwrap_or_else(|_| Err(ended_midway()))?))
    }

    async fn initialized(&self, _: &'static str) -> Result<(), TransportError> {
        status::check(
            self.endpoint
                .send(Method::POST, HeaderMap::new(), message::INITIALIZED.into())
                .await?
                .status(),
        )
    }

    async fn listen(&self) -> Result<(), TransportError> {
        std::future::pending().await
    }
}
