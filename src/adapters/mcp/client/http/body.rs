//! Reads a reply, whole or event by event, and never more of it than the limit.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{BoxStream, try_unfold};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use sse_stream::SseByteStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use crate::adapters::mcp::client::transport::TransportError;

/// Room for an event's field names.
const FRAMING_BYTES: usize = 64 << 10;
const RELEASE_WAIT: Duration = Duration::from_secs(1);
/// This much of each reply is not counted, so that small ones never wait.
const UNCOUNTED_BYTES: usize = 256 << 10;
const TURNS: usize = 2;
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

/// Bounds one server's replies, each of which is held in memory whole. They share memory for two of
/// the largest. When that is used up, they take turns at being read to their end.
#[derive(Clone)]
pub struct ReplyMemoryLimiter {
    bytes: usize,
    free_bytes: Arc<Semaphore>,
    turns: Arc<Semaphore>,
}

impl ReplyMemoryLimiter {
    pub fn new(bytes: usize) -> Self {
        let free_bytes =
            Arc::new(Semaphore::new(bytes.saturating_mul(2).min(Semaphore::MAX_PERMITS)));
        Self { bytes, free_bytes, turns: Arc::new(Semaphore::new(TURNS)) }
    }
}

/// What one reply holds of a [`ReplyMemoryLimiter`].
#[derive(Default)]
struct ReplyReservation {
    permits: Vec<OwnedSemaphorePermit>,
    counted: usize,
    turn: Option<OwnedSemaphorePermit>,
}

impl ReplyReservation {
    async fn grow_to(&mut self, bytes: usize, limit: &ReplyMemoryLimiter) {
        let more = bytes.saturating_sub(UNCOUNTED_BYTES + self.counted);
        if more == 0 || self.turn.is_some() {
            return;
        }
        let more = more.max(FRAMING_BYTES);
        match limit.free_bytes.clone().try_acquire_many_owned(more.try_into().unwrap_or(u32::MAX)) {
            Ok(permit) => {
                self.counted += more;
                self.permits.push(permit);
            }
            Err(_) => self.turn = limit.turns.clone().acquire_owned().await.ok(),
        }
    }

    /// Others may be waiting for a reply's turn, so one that has a turn may not stall.
    async fn next_chunk(&self, response: &mut Response) -> Result<Option<Bytes>, TransportError> {
        let time_limit = if self.turn.is_some() { STALL_TIMEOUT } else { Duration::MAX };
        let stalled =
            |_| TransportError::Unanswered("stalled in the middle of a large reply".to_owned());
        Ok(tokio::time::timeout(time_limit, response.chunk()).await.map_err(stalled)??)
    }
}

pub fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let essence = kind.and_then(|kind| kind.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("text/event-stream"))
}

pub async fn whole(
    mut response: Response,
    limit: &ReplyMemoryLimiter,
) -> Result<Vec<u8>, TransportError> {
    if response.content_length().is_some_and(|declared| declared > limit.bytes as u64) {
        return Err(TransportError::too_large(limit.bytes));
    }
    let (mut body, mut held) = (Vec::new(), ReplyReservation::default());
    while let Some(chunk) = held.next_chunk(&mut response).await? {
        let length = body.len() + chunk.len();
        if length > limit.bytes {
            return Err(TransportError::too_large(limit.bytes));
        }
        held.grow_to(length, limit).await;
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub struct EventStream {
    stream: SseByteStream<BoxStream<'static, Result<Bytes, TransportError>>>,
    unparsed: Arc<Mutex<SseBufferUsage>>,
    limit: usize,
    pub position: StreamPosition,
}

/// Where and when a stream that was cut can be taken up again.
#[derive(Default)]
pub struct StreamPosition {
    pub last_id: Option<String>,
    pub retry: Duration,
}

/// What the parser holds since the last event, which would otherwise be any amount.
#[derive(Default)]
struct SseBufferUsage {
    whole_lines: usize,
    open_line: usize,
    is_comment: bool,
    held: ReplyReservation,
}

impl SseBufferUsage {
    /// A comment, which keeps a stream alive, is dropped at the end of its line.
    fn add(&mut self, chunk: &[u8]) -> usize {
        let is_line_end = |byte: &u8| b"\r\n".contains(byte);
        for part in chunk.split_inclusive(is_line_end) {
            if self.open_line == 0 {
                self.is_comment = part.first().is_some_and(|it| *it == b':' || is_line_end(it));
            }
            self.open_line += part.len();
            if part.last().is_some_and(is_line_end) {
                let line = std::mem::take(&mut self.open_line);
                self.whole_lines += if self.is_comment { 0 } else { line };
            }
        }
        self.whole_lines + self.open_line
    }
}

impl EventStream {
    pub fn new(response: Response, limit: &ReplyMemoryLimiter) -> Self {
        let unparsed = Arc::new(Mutex::new(SseBufferUsage::default()));
        let state = (response, unparsed.clone(), limit.clone());
        let chunks = try_unfold(state, |(mut response, shared, limit)| async move {
            let mut unparsed = shared.lock().await;
            if unparsed.add(&[]).saturating_sub(FRAMING_BYTES) > limit.bytes {
                return Err(TransportError::too_large(limit.bytes));
            }
            let Some(chunk) = unparsed.held.next_chunk(&mut response).await? else {
                return Ok(None);
            };
            let bytes = unparsed.add(&chunk);
            unparsed.held.grow_to(bytes, &limit).await;
            drop(unparsed);
            Ok(Some((chunk, (response, shared, limit))))
        });
        Self {
            stream: SseByteStream::new(chunks.boxed()),
            unparsed,
            limit: limit.bytes,
            position: StreamPosition::default(),
        }
    }

    /// The reply to a `GET`, if that is a stream.
    pub fn open(response: Response, limit: &ReplyMemoryLimiter) -> Result<Self, TransportError> {
        match response.status() {
            status if status.is_success() && is_event_stream(&response) => {
                Ok(Self::new(response, limit))
            }
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(TransportError::Denied(status))
            }
            status if status.is_server_error() => {
                Err(TransportError::Unanswered(format!("answered HTTP {status}")))
            }
            _ => Err(TransportError::Declined("has no stream of events".to_owned())),
        }
    }

    /// The data of the next event.
    pub async fn next(&mut self) -> Result<Option<String>, TransportError> {
        // One chunk can hold thousands of events, and timers and other calls must not wait for them all.
        tokio::task::consume_budget().await;
        let event = self.stream.next().await.transpose().map_err(|fault| match fault {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(|_| TransportError::garbled(), |failure| *failure)
            }
            _ => TransportError::garbled(),
        })?;
        if let Ok(mut unparsed) = self.unparsed.try_lock() {
            (unparsed.whole_lines, unparsed.held) = Default::default();
        }
        if let Some(event) = &event {
            self.position.last_id = event.id.clone().or(self.position.last_id.take());
            self.position.retry = event.retry.map_or(self.position.retry, Duration::from_millis);
        }
        match event.map(|event| event.data.unwrap_or_default()) {
            Some(data) if data.len() > self.limit => Err(TransportError::too_large(self.limit)),
            data => Ok(data),
        }
    }

    /// Reads on to the end in the background: only then does the connection return to the pool.
    pub fn release(mut self) {
        let draining = async move { while let Ok(Some(_)) = self.next().await {} };
        tokio::spawn(tokio::time::timeout(RELEASE_WAIT, draining));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, future::join_all, stream};

    use super::*;

    const LIMIT: usize = 1 << 20;

    /// A reply that sends these chunks, and then ends or stalls.
    fn reply(chunks: Vec<String>, stalls: bool) -> Response {
        let chunks = stream::iter(chunks).map(Ok::<_, TransportError>);
        let rest = stream::pending().take(stalls.into());
        axum::http::Response::new(reqwest::Body::wrap_stream(chunks.chain(rest))).into()
    }

    #[tokio::test(start_paused = true)]
    async fn stalled_replies_hold_up_no_other_and_those_with_a_turn_lose_it() {
        for (stalled_at, wait) in [(LIMIT / 3, Duration::ZERO), (LIMIT, STALL_TIMEOUT)] {
            let limit = ReplyMemoryLimiter::new(LIMIT);
            let mut stalled =
                join_all((0..4).map(|_| whole(reply(vec!["x".repeat(stalled_at)], true), &limit)));
            assert!((&mut stalled).now_or_never().is_none());
            let start = tokio::time::Instant::now();
            tokio::select! {
                _ = stalled => unreachable!(),
                read = whole(reply(vec!["x".repeat(LIMIT)], false), &limit) => assert!(read.is_ok()),
            }
            assert_eq!(start.elapsed(), wait);
        }
    }

    #[tokio::test]
    async fn a_chunk_of_many_events_is_not_read_in_one_step() {
        let chunk = reply(vec!["data: on\n\n".repeat(10_000)], false);
        let mut events = EventStream::new(chunk, &ReplyMemoryLimiter::new(LIMIT));
        let reading = async { while let Ok(Some(_)) = events.next().await {} };
        assert!(reading.now_or_never().is_none());
    }

    #[tokio::test]
    async fn comments_count_towards_no_limit_but_an_endless_one_does() {
        let read = async |comment: &str| {
            let mut chunks = vec![comment.repeat(10_000); 30];
            chunks.push("\ndata: done\n\n".to_owned());
            EventStream::new(reply(chunks, false), &ReplyMemoryLimiter::new(LIMIT)).next().await
        };
        assert_eq!(read(": ping\n").await, Ok(Some("done".to_owned())));
        assert_eq!(read(": ping").await, Err(TransportError::too_large(LIMIT)));
    }
}
