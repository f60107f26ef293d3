//! A call under way: its notices, then its answer, and what it means if the caller leaves first.

use futures_util::{StreamExt, future::BoxFuture, stream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use super::{Answered, outgoing::Outgoing, relayed};
use crate::ports::exchange::Unread;

pub enum HangUp {
    Cancel(CancellationToken),
    /// The call runs on, and a `notifications/cancelled` that comes later still finds it.
    Ignore,
}

pub struct Running {
    /// Until it has answered.
    call: Option<BoxFuture<'static, Answered>>,
    /// Waits here behind the notices that were sent before it.
    answer: Option<Answered>,
    notices: Option<UnboundedReceiver<Unread>>,
    hang_up: HangUp,
}

impl Running {
    pub fn new(
        call: BoxFuture<'static, Answered>,
        notices: Option<UnboundedReceiver<Unread>>,
        hang_up: HangUp,
    ) -> Self {
        Self { call: Some(call), answer: None, notices, hang_up }
    }

    /// Streams only once there is a notice, since a stream can no longer choose its HTTP status.
    pub async fn respond(mut self) -> Answered {
        let Some(first) = self.next_notice().await else {
            return self.answer.take().unwrap_or_else(|| Ok(Outgoing::accepted()));
        };
        let rest = stream::unfold(self, async |mut running| {
            let message = match running.next_notice().await {
                Some(notice) => notice,
                None => running.answer.take()?.ok()?.into_message()?,
            };
            Some((message, running))
        });
        Ok(Outgoing::stream(stream::iter([first]).chain(rest).boxed()))
    }

    /// `None` once the answer is in and no notice is left.
    async fn next_notice(&mut self) -> Option<String> {
        if let Some(call) = &mut self.call {
            let notice = async { self.notices.as_mut()?.recv().await };
            self.answer = tokio::select! {
                biased;
                answer = call => Some(answer),
                Some(unread) = notice => return Some(relayed::notification(unread.notice)),
            };
            self.call = None;
        }
        let notices = self.notices.as_mut()?;
        notices.close();
        notices.try_recv().ok().map(|unread| relayed::notification(unread.notice))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let Some(call) = self.call.take() else { return };
        match &self.hang_up {
            HangUp::Cancel(cancelled) => cancelled.cancel(),
            HangUp::Ignore => drop(tokio::spawn(call)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use axum::{body::to_bytes, response::IntoResponse};
    use futures_util::FutureExt;
    use serde_json::value::RawValue;
    use tokio::sync::oneshot;

    use super::*;
    use crate::{
        domain::json::Json,
        ports::exchange::{Notice, Notices},
    };

    fn answer() -> Answered {
        Ok(Outgoing::result(&Json::Null, &RawValue::from_string("{\r\n}".into()).unwrap()))
    }

    async fn body(notices: UnboundedReceiver<Unread>) -> String {
        let running = Running::new(Box::pin(async { answer() }), Some(notices), HangUp::Ignore);
        let body = running.respond().await.into_response().into_body();
        String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap()
    }

    #[tokio::test]
    async fn with_no_notice_the_answer_is_plain_json() {
        let (_sender, notices) = Notices::queue();
        assert_eq!(body(notices).await, "{\"jsonrpc\":\"2.0\",\"id\":null,\"result\":{\r\n}}");
    }

    #[tokio::test]
    async fn queued_notices_come_before_the_answer_and_each_message_is_one_line() {
        let (sender, notices) = Notices::queue();
        let params = || serde_json::from_str("{\"data\":[\n1]}").unwrap();
        sender.tell(Notice::Log(params()));
        sender.tell(Notice::Progress(params()));

        let body = body(notices).await;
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
        let run = |call| Running::new(call, None, HangUp::Cancel(cancelled.clone())).respond();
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
        drop(Running::new(call, None, HangUp::Ignore));
        assert_eq!(finished.await, Ok(()));
    }
}
