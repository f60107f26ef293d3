//! Who an upstream is working for. Its log messages and questions may name no call, and must never
//! reach another connection than the one that caused them.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::message::UpstreamQuestion;
use super::notifications::NotificationFilter;
use crate::domain::primitives::{ConnectionId, RawJsonObject};

const MAX_QUESTIONS_PER_CALL: usize = 64;
/// For how long an upstream may go on with a call that it was told to cancel.
const ABANDONED_WORK: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct CallsInFlight(Mutex<CallTable>);

#[derive(Default)]
struct CallTable {
    calls: BTreeMap<u64, CallInFlight>,
    first_caller: Option<ConnectionId>,
    /// Whether another connection than the first has ever called this upstream.
    is_shared: bool,
    /// When each connection last gave up on a call.
    abandoned: HashMap<ConnectionId, Instant>,
}

struct CallInFlight {
    audience: NotificationFilter,
    questions: usize,
    ended: CancellationToken,
}

impl CallsInFlight {
    pub fn begin(&self, id: u64, audience: NotificationFilter) {
        let mut table = self.0.lock();
        table.is_shared |=
            *table.first_caller.get_or_insert(audience.connection) != audience.connection;
        table
            .calls
            .insert(id, CallInFlight { audience, questions: 0, ended: CancellationToken::new() });
    }

    /// False if that request was not a call.
    pub fn end(&self, id: u64, is_abandoned: bool) -> bool {
        let mut table = self.0.lock();
        let Some(call) = table.calls.remove(&id) else { return false };
        call.ended.cancel();
        table.abandoned.extend(is_abandoned.then(|| (call.audience.connection, Instant::now())));
        true
    }

    pub fn progress(&self, id: u64, params: RawJsonObject) {
        if let Some(call) = self.0.lock().calls.get(&id) {
            call.audience.progress(params);
        }
    }

    /// A log message may be about a call that is long over.
    pub fn log(&self, params: RawJsonObject) {
        let table = self.0.lock();
        if let Some(only) =
            table.calls.values().next().filter(|_| table.calls.len() == 1 && !table.is_shared)
        {
            only.audience.log(params);
        }
    }

    /// Puts a question to the newest call, if every call that it could be about is of one connection.
    /// The error is the response to send at once, when there is nobody to ask.
    pub fn ask(
        &self,
        question: UpstreamQuestion,
    ) -> Result<impl Future<Output = String> + use<>, String> {
        let mut table = self.0.lock();
        let CallTable { calls, abandoned, .. } = &mut *table;
        abandoned.retain(|_, at| at.elapsed() < ABANDONED_WORK);
        let mut calls = calls.values_mut().rev();
        let newest = calls.next().filter(|newest| {
            question.is_for_a_client()
                && abandoned.keys().all(|other| *other == newest.audience.connection)
                && newest.questions < MAX_QUESTIONS_PER_CALL
                && calls.all(|other| other.audience.connection == newest.audience.connection)
        });
        let Some(call) = newest else { return Err(question.answer_alone()) };
        call.questions += 1;
        let (relay, ended, refusal) =
            (call.audience.relay.clone(), call.ended.clone(), question.answer_alone());
        Ok(
            async move { ended.run_until_cancelled(question.answer(relay)).await.unwrap_or(refusal) },
        )
    }
}
