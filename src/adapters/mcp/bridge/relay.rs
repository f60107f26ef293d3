//! One message's trip to the server, and all that comes back.

use std::{pin::pin, time::Duration};

use arc_swap::ArcSwap;
use bytes::Bytes;
use reqwest::{
    Client, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap},
};
use secrecy::{ExposeSecret, SecretString};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::timeout,
};
use url::Url;

use super::headers::HeaderArguments;
use super::message_parsing::{BridgeClientMessage, BridgeServerMessage};
use super::{headers, message_parsing};
use crate::adapters::mcp::client::http::{ACCEPTED_TYPES, EventStream, body, status};
use crate::adapters::mcp::client::{RequestBuilder, TransportError, mcp_headers};

/// For what the server answers by itself: a handshake, a notification or its list of tools.
const SHORT_WAIT: Duration = Duration::from_secs(30);
/// Longer than the server lets any call take.
const LONG_WAIT: Duration = Duration::from_secs(25 * 3600);

pub struct MessageRelay {
    client: Client,
    url: Url,
    key: SecretString,
    output: mpsc::Sender<String>,
    session: ArcSwap<HeaderMap>,
    marked: Mutex<HeaderArguments>,
}

impl MessageRelay {
    pub fn new(client: Client, url: Url, key: SecretString, output: mpsc::Sender<String>) -> Self {
        Self { client, url, key, output, session: ArcSwap::default(), marked: Mutex::default() }
    }

    pub async fn emit(&self, line: String) {
        // With the output closed, the bridge is ending.
        self.output.send(line).await.ok();
    }

    /// Every request in the message gets one answer: the server's, or an error.
    pub async fn pass(&self, message: &BridgeClientMessage) {
        let mut unanswered = message.ids.clone();
        let failure = self.exchange(message, &mut unanswered).await.err();
        let why = self.explain(failure.unwrap_or_else(TransportError::garbled));
        for id in unanswered {
            self.emit(message_parsing::failure(&id, &why)).await;
        }
    }

    /// A cancelled request gets no answer.
    pub async fn pass_unless(
        &self,
        request: &BridgeClientMessage,
        cancelled: oneshot::Receiver<BridgeClientMessage>,
    ) {
        let mut passing = pin!(self.pass(request));
        tokio::select! {
            biased;
            // In the modern era, closing the reply is how a call is cancelled.
            Ok(cancellation) = cancelled => if request.own_version().is_none() {
                self.pass(&cancellation).await;
            },
            () = &mut passing => {}
        }
    }

    async fn exchange(
        &self,
        message: &BridgeClientMessage,
        unanswered: &mut Vec<String>,
    ) -> Result<(), TransportError> {
        let is_quick = message.is_initialize() || message.ids.is_empty();
        let wait = if is_quick { SHORT_WAIT } else { LONG_WAIT };
        let response = self.post(self.headers(message).await, message.body.clone(), wait).await?;
        let status = response.status();
        // A client lists the tools when they have changed, and a stale header is a bad request.
        if message.method == "tools/list" || status == StatusCode::BAD_REQUEST {
            *self.marked.lock().await = HeaderArguments::default();
        }
        let answered = response.headers().clone();
        let mut deliver = async |text: &str| {
            let Some(inbound) = BridgeServerMessage::read(text) else { return };
            if message.is_initialize() && !inbound.answers.is_empty() {
                self.session.store(headers::of_session(&answered, text).into());
            }
            self.deliver(inbound, unanswered).await;
        };
        if body::is_event_stream(&response) {
            let mut events =
                EventStream::new(response, &body::ReplyMemoryLimiter::new(MAX_MESSAGE_BYTES));
            while let Some(data) = events.next().await? {
                deliver(&data).await;
            }
        } else {
            deliver(&text(response).await?).await;
        }
        status::check(status)
    }

    async fn deliver(&self, inbound: BridgeServerMessage, unanswered: &mut Vec<String>) {
        match inbound.stray_error {
            Some(error) => {
                for id in unanswered.drain(..) {
                    self.emit(message_parsing::error_answer(&id, &error)).await;
                }
            }
            None => {
                unanswered.retain(|id| !inbound.answers.contains(id));
                self.emit(inbound.line).await;
            }
        }
    }

    async fn headers(&self, message: &BridgeClientMessage) -> HeaderMap {
        let Some(version) = message.own_version() else {
            let session = self.session.load_full();
            return if message.is_initialize() { HeaderMap::new() } else { (*session).clone() };
        };
        let mut headers = headers::mirroring(message, &version);
        if message.method == "tools/call" {
            // If the tools cannot be listed, the call's own answer will say what is wrong.
            let marked = timeout(SHORT_WAIT, self.marked_headers(message, &version)).await;
            headers.extend(marked.ok().flatten().unwrap_or_default());
        }
        headers
    }

    /// Lists the tools if need be: a client may have its list from an earlier run.
    async fn marked_headers(&self, call: &BridgeClientMessage, version: &str) -> Option<HeaderMap> {
        let mut marked = self.marked.lock().await;
        if let Some(headers) = marked.headers(call) {
            return Some(headers);
        }
        let mut draft = RequestBuilder::new(0, "tools/list");
        draft.add("_meta", call.params.get("_meta")?);
        let list = draft.finish(mcp_headers::of_version(version, "tools/list", None));
        let response = self.post(list.mirrored, list.body.into(), SHORT_WAIT).await.ok()?;
        *marked = HeaderArguments::read(&text(response).await.ok()?);
        marked.headers(call)
    }

    async fn post(
        &self,
        headers: HeaderMap,
        body: Bytes,
        wait: Duration,
    ) -> Result<Response, TransportError> {
        let request = self.client.post(self.url.clone()).bearer_auth(self.key.expose_secret());
        let request =
            request.header(ACCEPT, ACCEPTED_TYPES).header(CONTENT_TYPE, "application/json");
        Ok(request.headers(headers).body(body).timeout(wait).send().await?)
    }

    fn explain(&self, failure: TransportError) -> String {
        let advice = match failure {
            TransportError::Unreachable(_) => {
                "Nothing was sent. Start `doorward serve`, or correct `--url`"
            }
            TransportError::Denied(StatusCode::UNAUTHORIZED) | TransportError::Unauthorized(_) => {
                "Set DOORWARD_API_KEY to a key from `doorward key create NAME`"
            }
            TransportError::Denied(_) => {
                "If the key is right, add this host to the server's `allowed_hosts`"
            }
            TransportError::Declined(_) | TransportError::Stale => "Nothing ran. Check `--url`",
            TransportError::Unanswered(_) => {
                "The call may have run: look for its effect before repeating it"
            }
        };
        format!("Doorward at {} {failure}. {advice}.", self.url.origin().ascii_serialization())
    }
}

async fn text(response: Response) -> Result<String, TransportError> {
    let bytes = body::whole(response, &body::ReplyMemoryLimiter::new(MAX_MESSAGE_BYTES)).await?;
    String::from_utf8(bytes).map_err(|_| TransportError::garbled())
}

/// For a message either way. The server's own limits are usually far lower.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
