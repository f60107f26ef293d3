use std::{collections::HashMap, io, sync::Arc};

use futures_util::{StreamExt, stream::FuturesUnordered};
use secrecy::SecretString;
use tokio::{
    io::{AsyncBufRead, AsyncWrite, AsyncWriteExt},
    sync::{mpsc, oneshot},
    task::{JoinHandle, spawn},
};
use url::Url;

use super::message_parsing;
use super::message_parsing::BridgeClientMessage;
use super::relay::{MAX_MESSAGE_BYTES, MessageRelay};
use crate::adapters::mcp::client::stdio::{StdoutLine, lines};
use crate::adapters::support::HttpClientPool;

/// Past this, the input is not read until a request has been answered.
const MAX_IN_FLIGHT: usize = 256;
const OUTPUT_QUEUE: usize = 16;

/// Returns once the input has ended and every request is answered, or the output is closed.
pub async fn run(
    url: Url,
    key: SecretString,
    input: impl AsyncBufRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let client = HttpClientPool::default().client().await.map_err(io::Error::other)?;
    let (lines, queued) = mpsc::channel(OUTPUT_QUEUE);
    let bridge = StdioBridge {
        relay: Arc::new(MessageRelay::new(client, url, key, lines)),
        in_flight: FuturesUnordered::new(),
        cancellers: HashMap::new(),
    };
    tokio::try_join!(bridge.read(input), write(queued, output)).map(drop)
}

struct StdioBridge {
    relay: Arc<MessageRelay>,
    in_flight: FuturesUnordered<JoinHandle<()>>,
    /// By request id. Each takes the client's own `notifications/cancelled`.
    cancellers: HashMap<String, oneshot::Sender<BridgeClientMessage>>,
}

impl StdioBridge {
    async fn read(mut self, mut input: impl AsyncBufRead + Unpin) -> io::Result<()> {
        while let Some(line) = lines::next(&mut input, MAX_MESSAGE_BYTES).await {
            let read = match line {
                StdoutLine::Whole(bytes) => BridgeClientMessage::read(bytes),
                StdoutLine::TooLong(id) => Err(message_parsing::too_long(id)),
            };
            match read {
                Ok(Some(message)) => self.dispatch(message).await,
                Ok(None) => {}
                Err(error) => self.relay.emit(error).await,
            }
        }
        while self.in_flight.next().await.is_some() {}
        Ok(())
    }

    async fn dispatch(&mut self, message: BridgeClientMessage) {
        self.cancellers.retain(|_, canceller| !canceller.is_closed());
        if let Some(canceller) = message.cancels().and_then(|id| self.cancellers.remove(&id)) {
            canceller.send(message).ok();
        } else if message.is_initialize() || message.ids.is_empty() {
            // What follows may depend on it, and some clients do not wait.
            self.relay.pass(&message).await;
        } else {
            self.start(message).await;
        }
    }

    async fn start(&mut self, request: BridgeClientMessage) {
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            self.in_flight.next().await;
        }
        let (canceller, cancelled) = oneshot::channel();
        if let [id] = request.ids.as_slice() {
            self.cancellers.insert(id.clone(), canceller);
        }
        let relay = self.relay.clone();
        self.in_flight.push(spawn(async move { relay.pass_unless(&request, cancelled).await }));
    }
}

/// The only writer, so that lines are never mixed or cut short.
async fn write(
    mut lines: mpsc::Receiver<String>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        output.write_all((line + "\n").as_bytes()).await?;
        output.flush().await?;
    }
    Ok(())
}
