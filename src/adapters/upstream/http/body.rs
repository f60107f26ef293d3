//! Reads a reply, whole or event by event, and never more of it than the limit.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use reqwest::{Response, header::CONTENT_TYPE};
use sse_stream::SseByteStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::adapters::upstream::transport::Failure;

/// Room for an event's field names, and for comments that keep a stream alive.
const FRAMING_BYTES: usize = 64 << 10;
const RELEASE_WAIT: Duration = Duration::from_secs(1);
const LARGE_BYTES: usize = 256 << 10;
const LARGE_AT_ONCE: usize = 2;

/// How large one server's replies may be. Large ones take turns, as each is held in memory whole.
#[derive(Clone)]
pub struct Limit {
    bytes: usize,
    turns: Arc<Semaphore>,
}

impl Limit {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, turns: Arc::new(Semaphore::new(LARGE_AT_ONCE)) }
    }

    async fn turn_if_large(&self, before: usize, after: usize) -> Option<OwnedSemaphorePermit> {
        if !(before..after).contains(&LARGE_BYTES) {
            return None;
        }
        self.turns.clone().acquire_owned().await.ok()
    }
}

pub fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let essence = kind.and_then(|kind| kind.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("text/event-stream"))
}

pub async fn whole(mut response: Response, limit: &Limit) -> Result<Vec<u8>, Failure> {
    if response.content_length().is_some_and(|declared| declared > limit.bytes as u64) {
        return Err(Failure::too_large(limit.bytes));
    }
    let (mut body, mut turn) = (Vec::new(), None);
    while let Some(chunk) = response.chunk().await? {
        let length = body.len() + chunk.len();
        if length > limit.bytes {
            return Err(Failure::too_large(limit.bytes));
        }
        turn = turn.or(limit.turn_if_large(body.len(), length).await);
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub struct Events {
    stream: SseByteStream<BoxStream<'static, Result<Bytes, Failure>>>,
    unparsed: Arc<Mutex<Unparsed>>,
    limit: usize,
}

/// What was read since the last event. The parser would hold any amount of it.
#[derive(Default)]
struct Unparsed {
    bytes: usize,
    turn: Option<OwnedSemaphorePermit>,
}

impl Events {
    pub fn new(response: Response, limit: &Limit) -> Self {
        let unparsed = Arc::new(Mutex::new(Unparsed::default()));
        let shared = (unparsed.clone(), limit.clone());
        let chunks = response.bytes_stream().map_err(Failure::from).and_then(move |chunk| {
            let (unparsed, limit) = shared.clone();
            async move {
                let before = unparsed.lock().unwrap_or_else(PoisonError::into_inner).bytes;
                if before.saturating_sub(FRAMING_BYTES) > limit.bytes {
                    return Err(Failure::too_large(limit.bytes));
                }
                let turn = limit.turn_if_large(before, before + chunk.len()).await;
                let mut unparsed = unparsed.lock().unwrap_or_else(PoisonError::into_inner);
                unparsed.bytes += chunk.len();
                unparsed.turn = unparsed.turn.take().or(turn);
                Ok(chunk)
            }
        });
        Self { stream: SseByteStream::new(chunks.boxed()), unparsed, limit: limit.bytes }
    }

    /// The data of the next event.
    pub async fn next(&mut self) -> Result<Option<String>, Failure> {
        let event = self.stream.next().await.transpose().map_err(|fault| match fault {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(|_| Failure::garbled(), |failure| *failure)
            }
            _ => Failure::garbled(),
        })?;
        *self.unparsed.lock().unwrap_or_else(PoisonError::into_inner) = Unparsed::default();
        match event.map(|event| event.data.unwrap_or_default()) {
            Some(data) if data.len() > self.limit => Err(Failure::too_large(self.limit)),
            data => Ok(data),
        }
    }

    /// Reads on to the end in the background: only then does the connection return to the pool.
    pub fn release(mut self) {
        let draining = async move { while let Ok(Some(_)) = self.next().await {} };
        tokio::spawn(tokio::time::timeout(RELEASE_WAIT, draining));
    }
}
