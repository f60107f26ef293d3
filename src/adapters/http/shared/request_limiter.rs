//! Bounds the requests under way and the memory that they hold, fairly among callers.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::adapters::support::OpenSocket;
use crate::domain::identity::Caller;
use crate::domain::limits::{FairLimiter, LimiterReservation, Overloaded};
use crate::domain::primitives::{Json, JsonLimits};

const REQUESTS_FOR_EACH: usize = 1024;
const LEAST_MEMORY_FOR_EACH: usize = 64 << 20;
/// This much of each request is not counted, so that small ones pass while large ones are refused.
const UNCOUNTED: usize = 32 << 10;
/// As received, as parsed, in canonical form, and as sent on.
const COPIES_OF_A_BODY: usize = 4;
/// The most that a parsed value takes: an object with one member is a whole node of a tree.
const BYTES_OF_A_VALUE: usize = 320;

pub struct RequestLimiter {
    requests: Arc<FairLimiter>,
    memory: Arc<FairLimiter>,
}

/// What one request holds, until its answer has been sent and its call is over.
#[derive(Clone, Default)]
pub struct RequestCapacityGuard(Arc<Mutex<RequestCapacityUsage>>);

#[derive(Default)]
struct RequestCapacityUsage {
    bytes: usize,
    holder: RequestCapacityOwner,
}

#[derive(Default)]
enum RequestCapacityOwner {
    /// Can have only what is uncounted.
    #[default]
    Unknown,
    Agent {
        _place: LimiterReservation,
        _connection: Option<Arc<()>>,
        memory: LimiterReservation,
    },
    Human,
}

/// For each door to call as it tells an agent that there is no room.
pub fn count_overloaded() {
    metrics::counter!("doorward_crowded_requests_total").increment(1);
}

impl RequestLimiter {
    /// With room for each caller's largest request and the largest reply to it.
    pub fn new(request_bytes: usize, json: JsonLimits, reply_bytes: usize) -> Self {
        let largest =
            request_bytes * COPIES_OF_A_BODY + json.values * BYTES_OF_A_VALUE + reply_bytes;
        Self {
            requests: FairLimiter::with_connection_limit(REQUESTS_FOR_EACH),
            memory: FairLimiter::with_connection_limit(largest.max(LEAST_MEMORY_FOR_EACH)),
        }
    }

    /// Goes on counting what the requests under `earlier` hold, in each limiter that kept its size.
    pub fn carry_over(self, earlier: &Self) -> Self {
        Self {
            requests: self.requests.carry_over(&earlier.requests),
            memory: self.memory.carry_over(&earlier.memory),
        }
    }

    pub fn budget(
        &self,
        caller: &Arc<Caller>,
        peer: Option<&Arc<OpenSocket>>,
    ) -> Result<RequestCapacityGuard, Overloaded> {
        let (_place, memory) = (self.requests.take(caller, 1)?, self.memory.take(caller, 0)?);
        let _connection = peer.map(|peer| peer.in_use.clone());
        let account = RequestCapacityUsage {
            bytes: 0,
            holder: RequestCapacityOwner::Agent { _place, _connection, memory },
        };
        Ok(RequestCapacityGuard(Arc::new(account.into())))
    }
}

impl RequestCapacityGuard {
    /// However crowded the agents make it, a human can still decide.
    pub fn of_a_human() -> Self {
        Self(Arc::new(
            RequestCapacityUsage { bytes: 0, holder: RequestCapacityOwner::Human }.into(),
        ))
    }

    pub fn add_body(&self, bytes: usize) -> Result<(), Overloaded> {
        self.add(bytes * COPIES_OF_A_BODY)
    }

    pub fn add_parsed(&self, body: &Json) -> Result<(), Overloaded> {
        self.add(body.count_values() * BYTES_OF_A_VALUE)
    }

    pub fn add(&self, more: usize) -> Result<(), Overloaded> {
        let mut account = self.0.lock();
        let counted = (account.bytes + more).saturating_sub(account.bytes.max(UNCOUNTED));
        match &mut account.holder {
            RequestCapacityOwner::Agent { memory, .. } => memory.grow(counted)?,
            RequestCapacityOwner::Unknown if counted > 0 => return Err(Overloaded),
            RequestCapacityOwner::Unknown | RequestCapacityOwner::Human => {}
        }
        account.bytes += more;
        Ok(())
    }

    /// The claim lasts until the last of these bytes is written, however slowly its client reads.
    pub fn until_sent(self, text: String) -> Bytes {
        Bytes::from_owner(BudgetedResponseBody { text, _budget: self })
    }
}

struct BudgetedResponseBody {
    text: String,
    _budget: RequestCapacityGuard,
}

impl AsRef<[u8]> for BudgetedResponseBody {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}
