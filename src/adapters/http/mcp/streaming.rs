//! A call under way: its notifications and questions, then its answer, and what it means if the
//! caller leaves first.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::mpsc::Receiver;
use tokio_util::sync::CancellationToken;

use super::questions::{ClientQuestion, OpenQuestions};
use super::response::{McpResponse, McpResult};
use super::upstream_reply;
use crate::adapters::mcp::protocol::ProtocolEra;
use crate::domain::primitives::{ConnectionId, Json};
use crate::ports::tools::QueuedNotification;

/// The key of our one question in `inputRequests`.
pub const QUESTION_KEY: &str = "input";

/// Beside a question to a caller of the newer era waits its call, which its next request takes up.
pub type CallQuestions = OpenQuestions<Option<RunningCall>>;

pub struct RunningCall {
    /// Until it has answered.
    call: Option<BoxFuture<'static, McpResult>>,
    /// Waits here behind the notifications that were sent before it.
    answer: Option<McpResult>,
    pub notifications: Option<Receiver<QueuedNotification>>,
    pub asking: Option<QuestionChannel>,
    on_hang_up: CancellationToken,
}

pub struct QuestionChannel {
    pub unsent: Receiver<ClientQuestion>,
    pub open: Arc<CallQuestions>,
    pub connection: ConnectionId,
    pub era: ProtocolEra,
    /// Of the request that the call is to answer.
    pub id: Arc<Mutex<Json>>,
}

enum CallStep {
    Message(String, Box<RunningCall>),
    Last(McpResult),
}

impl RunningCall {
    pub fn new(
        call: BoxFuture<'static, McpResult>,
        notifications: Option<Receiver<QueuedNotification>>,
        asking: Option<QuestionChannel>,
        on_hang_up: CancellationToken,
    ) -> Self {
        Self { call: Some(call), answer: None, notifications, asking, on_hang_up }
    }

    /// Streams only once there is a message, since a stream can no longer choose its HTTP status.
    pub async fn respond(self) -> McpResult {
        let (first, mut running) = match self.step().await {
            CallStep::Message(first, running) => (first, running),
            CallStep::Last(answer) => return answer,
        };
        // A stream that nobody reads is not polled, and the result must be counted all the same.
        running.call = running.call.take().map(|call| {
            tokio::spawn(call)
                .map(|ended| ended.unwrap_or_else(|_| Ok(McpResponse::accepted())))
                .boxed()
        });
        let rest = stream::unfold(Some(running), async |running| match running?.step().await {
            CallStep::Message(message, running) => Some((message, Some(running))),
            CallStep::Last(answer) => Some((answer.ok()?.into_message()?, None)),
        });
        Ok(McpResponse::stream(stream::iter([first]).chain(rest).boxed()))
    }

    async fn step(mut self) -> CallStep {
        if let Some(call) = &mut self.call {
            let notification = async { self.notifications.as_mut()?.recv().await };
            let question = async { self.asking.as_mut()?.unsent.recv().await };
            self.answer = tokio::select! {
                biased;
                answer = call => Some(answer),
                Some(unread) = notification => return self.telling(unread),
                Some(question) = question => return self.asking(question),
            };
            self.call = None;
        }
        let unread = self.notifications.as_mut().and_then(|notifications| {
            notifications.close();
            notifications.try_recv().ok()
        });
        match unread {
            Some(unread) => self.telling(unread),
            None => {
                CallStep::Last(self.answer.take().unwrap_or_else(|| Ok(McpResponse::accepted())))
            }
        }
    }

    fn telling(self, unread: QueuedNotification) -> CallStep {
        CallStep::Message(upstream_reply::notification(unread.notification), Box::new(self))
    }

    fn asking(self, ClientQuestion { method, params, answer }: ClientQuestion) -> CallStep {
        let Some(QuestionChannel { open, connection, era, id, .. }) = &self.asking else {
            return CallStep::Last(Ok(McpResponse::accepted()));
        };
        let (open, connection, id) = (open.clone(), *connection, id.lock().clone());
        if *era == ProtocolEra::Legacy {
            let request = json!({"jsonrpc": "2.0", "id": open.add(connection, answer, None), "method": method, "params": params});
            return CallStep::Message(request.to_string(), Box::new(self));
        }
        let result = json!({
            "resultType": "input_required",
            "inputRequests": {QUESTION_KEY: {"method": method, "params": params}},
            "requestState": open.add(connection, answer, Some(self)),
        });
        CallStep::Last(Ok(McpResponse::result(&id, &result)))
    }
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        let Some(call) = self.call.take() else { return };
        self.on_hang_up.cancel();
        // So that a `notifications/cancelled` that comes later still finds the call.
        tokio::spawn(call);
    }
}
