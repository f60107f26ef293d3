//! Reads a reply, whole or event by event, and never more of it than the limit.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use reqwest::{Response, header::CONTENT_TYPE};
use sse_stream::SseByteStream;

use crate::adapters::upstream::transport::Failure;

/// Room for an event's field names, and for comments that keep a stream alive.
const FRAMING_BYTES: usize = 64 << 10;
const RELEASE_WAIT: Duration = Duration::from_secs(1);

pub fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let essence = kind.and_then(|kind| kind.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("text/event-stream"))
}

pub async fn whole(mut response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let declared = usize::try_from(response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(Failure::too_large(limit));
    }
    let mut body = Vec::with_capacity(declared);
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(Failure::too_large(limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub struct Events {
    stream: SseByteStream<BoxStream<'static, Result<Bytes, Failure>>>,
    /// Bytes read since the last event. The parser would hold any number of them.
    held: Arc<AtomicUsize>,
    limit: usize,
}

impl Events {
    pub fn new(response: Response, limit: usize) -> Self {
        let held = Arc::new(AtomicUsize::new(0));
        let counter = held.clone();
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            let before = counter.fetch_add(chunk.len(), Ordering::Relaxed);
            if before.saturating_sub(FRAMING_BYTES) > limit {
                return Err(Failure::too_large(limit));
            }
            Ok(chunk)
        });
        Self { stream: SseByteStream::new(chunks.boxed()), held, limit }
    }

    /// The data of the next event.
    pub async fn next(&mut self) -> Result<Option<String>, Failure> {
        let event = self.stream.next().await.transpose().map_err(|fault| match fault {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(|_| Failure::garbled(), |failure| *failure)
            }
            _ => Failure::garbled(),
        })?;
        self.held.store(0, Ordering::Relaxed);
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
