//! A call under way: its notifications, then its answer, and what it means if the caller leaves first.

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio::sync::mpsc::Receiver;
use tokio_util::sync::CancellationToken;

use super::response::{McpResponse, McpResult};
use super::upstream_reply;
use crate::ports::tools::QueuedNotification;

pub struct RunningCall {
    /// Until it has answered.
    call: Option<BoxFuture<'static, McpResult>>,
    /// Waits here behind the notifications that were sent before it.
    answer: Option<McpResult>,
    notifications: Option<Receiver<QueuedNotification>>,
    on_hang_up: CancellationToken,
}

impl RunningCall {
    pub fn new(
        call: BoxFuture<'static, McpResult>,
        notifications: Option<Receiver<QueuedNotification>>,
        on_hang_up: CancellationToken,
    ) -> Self {
        Self { call: Some(call), answer: None, notifications, on_hang_up }
    }

    /// Streams only once there is a notification, since a stream can no longer choose its HTTP status.
    pub async fn respond(mut self) -> McpResult {
        let Some(first) = self.next_notification().await else {
            return self.answer.take().unwrap_or_else(|| Ok(McpResponse::accepted()));
        };
        // A stream that nobody reads is not polled, and the result must be counted all the same.
        self.call = self.call.take().map(|call| {
            tokio::spawn(call)
                .map(|ended| ended.unwrap_or_else(|_| Ok(McpResponse::accepted())))
                .boxed()
        });
        let rest = stream::unfold(self, async |mut running| {
            let message = match running.next_notification().await {
                Some(notification) => notification,
                None => running.answer.take()?.ok()?.into_message()?,
            };
            Some((message, running))
        });
        Ok(McpResponse::stream(stream::iter([first]).chain(rest).boxed()))
    }

    /// `None` once the answer is in and no notification is left.
    async fn next_notification(&mut self) -> Option<String> {
        if let Some(call) = &mut self.call {
            let notification = async { self.notifications.as_mut()?.recv().await };
            self.answer = tokio::select! {
                biased;
                answer = call => Some(answer),
                Some(unread) = notification => return Some(upstream_reply::notification(unread.notification)),
            };
            self.call = None;
        }
        let notifications = self.notifications.as_mut()?;
        notifications.close();
        notifications
            .try_recv()
            .ok()
            .map(|unread| upstream_reply::notification(unread.notification))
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

#[cfg(test)]
mod tests {
    use std::{future::pending, time::Duration};

    use axum::{body::to_bytes, response::IntoResponse};
    use serde_json::value::RawValue;
    use tokio::{
        sync::oneshot,
        time::{sleep, timeout},
    };

    use super::*;
    use crate::domain::primitives::Json;
    use crate::ports::tools::{Notification, NotificationSender};

    fn answer() -> McpResult {
        Ok(McpResponse::result(&Json::Null, &RawValue::from_string("{\r\n}".into()).unwrap()))
    }

    async fn body(notifications: Receiver<QueuedNotification>) -> String {
        let running =
            RunningCall::new(Box::pin(async { answer() }), Some(notifications), Default::default());
        let body = running.respond().await.into_response().into_body();
        String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap()
    }

    #[tokio::test]
    async fn with_no_notice_the_answer_is_plain_json() {
        let (_sender, notifications) = NotificationSender::queue();
        assert_eq!(
            body(notifications).await,
            "{\"jsonrpc\":\"2.0\",\"id\":null,\"result\":{\r\n}}"
        );
    }

    #[tokio::test]
    async fn queued_notices_come_before_the_answer_and_each_message_is_one_line() {
        let (sender, notifications) = NotificationSender::queue();
        let params = || serde_json::from_str("{\"data\":[\n1]}").unwrap();
        sender.tell(Notification::Log(params()));
        sender.tell(Notification::Progress(params()));

        let body = body(notifications).await;
        let data: Vec<_> = body.lines().filter_map(|line| line.strip_prefix("data: ")).collect();
        assert_eq!(
            data,
            [
                r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"data":[1]}}"#,
                r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"data":[1]}}"#,
                r#"{"jsonrpc":"2.0","id":null,"result":{}}"#,
            ]
        );
    }

    #[tokio::test]
    async fn hanging_up_cancels_only_a_call_that_has_not_answered() {
        let cancelled = CancellationToken::new();
        let run = |call| RunningCall::new(call, None, cancelled.clone()).respond();
        assert!(run(Box::pin(async { answer() })).now_or_never().is_some());
        assert!(!cancelled.is_cancelled());
        assert!(run(Box::pin(pending())).now_or_never().is_none());
        assert!(cancelled.is_cancelled());
    }

    #[tokio::test]
    async fn a_legacy_call_runs_on_after_its_caller_hangs_up() {
        let (finish, finished) = oneshot::channel();
        let call = Box::pin(async {
            finish.send(()).unwrap();
            answer()
        });
        drop(RunningCall::new(call, None, Default::default()));
        assert_eq!(finished.await, Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_comes_to_its_answer_though_its_stream_is_not_read() {
        let ((sender, notifications), (finish, finished)) =
            (NotificationSender::queue(), oneshot::channel());
        sender.tell(Notification::Log(Default::default()));
        let call = Box::pin(async {
            sleep(Duration::from_secs(1)).await;
            finish.send(()).unwrap();
            answer()
        });
        let _unread =
            RunningCall::new(call, Some(notifications), Default::default()).respond().await;
        assert_eq!(timeout(Duration::from_secs(2), finished).await, Ok(Ok(())));
    }
}
