//! One upstream, as the pipeline sees it.

use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;

use super::input_requests;
use crate::domain::primitives::Json;

#[cfg(test)]
mod tests;

use async_trait::async_trait;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::dialer::UpstreamDialer;
use super::link_state::UpstreamConnectionState;
use super::message::UpstreamResponse;
use super::notifications::NotificationFilter;
use super::supervisor::UpstreamSupervisor;
use super::transport::TransportError;
use super::{call_request, message};
use crate::domain::primitives::UpstreamName;
use crate::domain::tools::{Action, ToolExecutionResult};
use crate::ports::store::CommittedPermit;
use crate::ports::tools::{CallContext, ToolSource, Upstream, UpstreamStatus};

/// As many as the pipeline has slots. Calls wait here only when some from before a reload still run.
const MAX_CALLS_IN_FLIGHT: usize = 768;

/// The JSON-RPC codes for bad arguments and for an unknown resource.
const CALLERS_FAULTS: [i64; 2] = [-32602, -32002];

pub struct UpstreamClient {
    link: UpstreamConnectionState,
    route: UpstreamDialer,
    slots: Semaphore,
}

impl UpstreamClient {
    pub fn new(name: UpstreamName, route: UpstreamDialer) -> Self {
        Self {
            link: UpstreamConnectionState::new(name, !route.is_http()),
            route,
            slots: Semaphore::new(MAX_CALLS_IN_FLIGHT),
        }
    }

    /// For one that is started by a call, which then waits for it.
    pub fn on_demand(name: UpstreamName, route: UpstreamDialer) -> Self {
        let client = Self::new(name, route);
        client.link.is_starting.store(true, Relaxed);
        client
    }

    /// The one case in which a request goes out again: it was turned away unread.
    async fn send_in_a_live_session(
        &self,
        action: &Action,
        context: &CallContext,
    ) -> Result<UpstreamResponse, TransportError> {
        match self.send(action, context).await {
            Err(TransportError::Stale) => self.send(action, context).await,
            answer => answer,
        }
    }

    async fn send(
        &self,
        action: &Action,
        context: &CallContext,
    ) -> Result<UpstreamResponse, TransportError> {
        let turn =
            async { (self.slots.acquire().await, self.link.live(action.tool.timeout).await) };
        let Some((_call_slot, live)) = context.cancelled.run_until_cancelled(turn).await else {
            return Err(TransportError::Declined(
                "was not called, as the caller cancelled".to_owned(),
            ));
        };
        let live = live.map_err(TransportError::Declined)?;
        if !live.offer.catalog.still_offers(&action.tool) {
            let cause = format!("has changed or withdrawn `{}`", action.tool.name);
            return Err(TransportError::Declined(cause));
        }
        let session = &live.session;
        if context.subscriber.is_some() && !session.takes_subscriptions() {
            return Err(TransportError::Declined("takes no subscriptions".to_owned()));
        }
        let request =
            call_request::request(session, action, context, live.offer.parameters(&action.tool));
        let audience = NotificationFilter::of(action.caller.connection().id, context);
        let sending = session.transport.request(request, Some(audience));
        let in_flight =
            UpstreamCallGuard { link: &self.link, _token: self.link.call_token(), is_over: false };
        let answer = context.cancelled.run_until_cancelled(sending).await;
        in_flight.end(answer.as_ref());
        *self.link.last_call.lock() = Instant::now();
        let answer = answer.unwrap_or_else(|| {
            Err(TransportError::Unanswered(
                "had not answered when the call was cancelled".to_owned(),
            ))
        });
        match answer {
            Err(TransportError::Stale | TransportError::Unreachable(_)) => session.broken.cancel(),
            // A listing will show whether it is this call or all of them.
            Err(TransportError::Denied(_)) => self.refresh(),
            _ => {}
        }
        answer
    }
}

#[async_trait]
impl ToolSource for UpstreamClient {
    async fn run(&self, committed: CommittedPermit, context: &CallContext) -> ToolExecutionResult {
        let action = committed.action();
        let mut answer = self.send_in_a_live_session(action, context).await;
        while let Ok(Ok(result)) = &answer
            && let Some(round) = input_requests::next_round(result, context).await
        {
            let round = match round {
                Ok(round) => round,
                Err(why) => {
                    return ToolExecutionResult::failed(
                        self.link.says(format!("asked for input and got none: {why}")),
                    );
                }
            };
            // The first round ran, whatever becomes of this one.
            let later = self.send_in_a_live_session(action, &round).await;
            answer = later.map_err(|failure| TransportError::Unanswered(failure.to_string()));
        }
        if let (Ok(Ok(result)), Some(subscriber), Some(Json::String(uri))) =
            (&mut answer, &context.subscriber, action.arguments.json().get("uri"))
        {
            self.link.changes.subscribe(uri, subscriber.clone());
            result.clear();
        }
        match answer {
            Ok(Ok(result)) => ToolExecutionResult::relayed(result),
            Ok(Err(error)) => ToolExecutionResult::relayed_error(error),
            Err(TransportError::Unanswered(cause)) => {
                ToolExecutionResult::unknown(&self.link.says(cause))
            }
            Err(cause) => {
                ToolExecutionResult::not_run(self.link.says(cause) + ". The call did not run.")
            }
        }
    }
}

#[async_trait]
impl Upstream for UpstreamClient {
    async fn supervise(&self) {
        let has_calls = || self.slots.available_permits() < MAX_CALLS_IN_FLIGHT;
        UpstreamSupervisor { link: &self.link, route: &self.route, has_calls: &has_calls }
            .run()
            .await;
    }

    fn status(&self) -> watch::Receiver<UpstreamStatus> {
        self.link.status()
    }

    fn refresh(&self) {
        self.link.asked.notify_one();
    }

    fn reconnect(&self) {
        self.link.asked.notify_one();
        self.link.wanted.notify_one();
    }
}

/// A call that is dropped before it is over has run out of time.
struct UpstreamCallGuard<'a> {
    link: &'a UpstreamConnectionState,
    _token: TaskTrackerToken,
    is_over: bool,
}

impl UpstreamCallGuard<'_> {
    /// `None` if its caller cancelled it, which says nothing of the upstream.
    fn end(mut self, answer: Option<&Result<UpstreamResponse, TransportError>>) {
        self.is_over = true;
        match answer {
            Some(Ok(Err(error))) => {
                self.link.count_call(
                    !message::code(error).is_some_and(|it| CALLERS_FAULTS.contains(&it)),
                );
            }
            Some(answer) => self.link.count_call(answer.is_err()),
            None => {}
        }
    }
}

impl Drop for UpstreamCallGuard<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.link.count_call(true);
            self.link.timed_out.notify_one();
        }
    }
}
