//! One upstream, as the pipeline sees it.

#[cfg(test)]
mod tests;

use async_trait::async_trait;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    call,
    link::Link,
    message::{self, Answer},
    notices::Audience,
    supervisor::Supervisor,
    transport::{Failure, Route},
};
use crate::{
    domain::{
        Invalid,
        action::{Action, Footprint},
        execution::Execution,
        name::UpstreamName,
    },
    ports::{
        exchange::Exchange,
        journal::Cleared,
        tool_source::ToolSource,
        upstream::{Status, Upstream},
    },
};

/// As many as the pipeline seats. Calls wait here only when some from before a reload still run.
const MAX_CALLS_IN_FLIGHT: usize = 768;

/// The JSON-RPC codes for bad arguments and for an unknown resource.
const CALLERS_FAULTS: [i64; 2] = [-32602, -32002];

pub struct Client {
    link: Link,
    route: Route,
    seats: Semaphore,
}

impl Client {
    pub fn new(name: UpstreamName, route: Route) -> Self {
        Self { link: Link::new(name), route, seats: Semaphore::new(MAX_CALLS_IN_FLIGHT) }
    }

    async fn send(&self, action: &Action, exchange: &Exchange) -> Result<Answer, Failure> {
        let turn = async { (self.seats.acquire().await, self.link.live().await) };
        let Some((_seat, live)) = exchange.cancelled.run_until_cancelled(turn).await else {
            return Err(Failure::Declined("was not called, as the caller cancelled".to_owned()));
        };
        let live = live.map_err(Failure::Declined)?;
        if !live.offer.catalog.still_offers(&action.tool) {
            let cause = format!("has changed or withdrawn `{}`", action.tool.name);
            return Err(Failure::Declined(cause));
        }
        let session = &live.session;
        let request = call::request(session, action, exchange, live.offer.parameters(&action.tool));
        let audience = Audience::of(action.caller.connection().id, exchange);
        let sending = session.transport.request(request, Some(audience));
        let in_flight =
            InFlight { link: &self.link, _token: self.link.call_token(), is_over: false };
        let answer = exchange.cancelled.run_until_cancelled(sending).await;
        in_flight.end(answer.as_ref());
        let answer = answer.unwrap_or_else(|| {
            Err(Failure::Unanswered("had not answered when the call was cancelled".to_owned()))
        });
        match answer {
            Err(Failure::Stale | Failure::Unreachable(_)) => session.broken.cancel(),
            // A listing will show whether it is this call or all of them.
            Err(Failure::Denied(_)) => self.refresh(),
            _ => {}
        }
        answer
    }
}

#[async_trait]
impl ToolSource for Client {
    async fn assess(&self, _: &Action) -> Result<Footprint, Invalid> {
        Ok(Footprint::default())
    }

    async fn run(&self, cleared: Cleared, exchange: &Exchange) -> Execution {
        let answer = match self.send(cleared.action(), exchange).await {
            // The one case in which a call goes out again: it was turned away unread.
            Err(Failure::Stale) => self.send(cleared.action(), exchange).await,
            answer => answer,
        };
        match answer {
            Ok(Ok(result)) => Execution::relayed(result),
            Ok(Err(error)) => Execution::relayed_error(error),
            Err(Failure::Unanswered(cause)) => Execution::unknown(&self.link.says(cause)),
            Err(cause) => Execution::not_run(self.link.says(cause) + ". The call did not run."),
        }
    }
}

#[async_trait]
impl Upstream for Client {
    async fn supervise(&self) {
        let has_calls = || self.seats.available_permits() < MAX_CALLS_IN_FLIGHT;
        Supervisor { link: &self.link, route: &self.route, has_calls: &has_calls }.run().await;
    }

    fn status(&self) -> watch::Receiver<Status> {
        self.link.status()
    }

    fn refresh(&self) {
        self.link.asked.notify_one();
    }
}

/// A call that is dropped before it is over has run out of time.
struct InFlight<'a> {
    link: &'a Link,
    _token: TaskTrackerToken,
    is_over: bool,
}

impl InFlight<'_> {
    /// `None` if its caller cancelled it, which says nothing of the upstream.
    fn end(mut self, answer: Option<&Result<Answer, Failure>>) {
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

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.link.count_call(true);
            self.link.timed_out.notify_one();
        }
    }
}
