//! Bounds the requests under way and the memory that they hold, fairly among callers.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::peers::Peer;
use crate::domain::{
    caller::Caller,
    json::{Json, JsonLimits},
    room::{Crowded, Room, Share},
};

const REQUESTS_FOR_EACH: usize = 1024;
const LEAST_MEMORY_FOR_EACH: usize = 64 << 20;
/// This much of each request is not counted, so that small ones pass while large ones are refused.
const UNCOUNTED: usize = 32 << 10;
/// As received, as parsed, in canonical form, and as sent on.
const COPIES_OF_A_BODY: usize = 4;
/// The most that a parsed value takes: an object with one member is a whole node of a tree.
const BYTES_OF_A_VALUE: usize = 320;

pub struct Capacity {
    requests: Arc<Room>,
    memory: Arc<Room>,
}

/// What one request holds, until its answer has been sent and its call is over.
#[derive(Clone, Default)]
pub struct Claim(Arc<Mutex<Account>>);

#[derive(Default)]
struct Account {
    bytes: usize,
    holder: Holder,
}

#[derive(Default)]
enum Holder {
    /// Can have only what is uncounted.
    #[default]
    Unknown,
    Agent {
        _place: Share,
        _connection: Option<Arc<()>>,
        memory: Share,
    },
    Human,
}

/// For each door to call as it tells an agent that there is no room.
pub fn count_crowded() {
    metrics::counter!("doorward_crowded_requests_total").increment(1);
}

impl Capacity {
    /// With room for each caller's largest request and the largest reply to it.
    pub fn new(request_bytes: usize, json: JsonLimits, reply_bytes: usize) -> Self {
        let largest =
            request_bytes * COPIES_OF_A_BODY + json.values * BYTES_OF_A_VALUE + reply_bytes;
        Self {
            requests: Room::giving_each(REQUESTS_FOR_EACH),
            memory: Room::giving_each(largest.max(LEAST_MEMORY_FOR_EACH)),
        }
    }

    /// Goes on counting what the requests under `earlier` hold, in each room that kept its size.
    pub fn succeeding(self, earlier: &Self) -> Self {
        Self {
            requests: self.requests.succeeding(&earlier.requests),
            memory: self.memory.succeeding(&earlier.memory),
        }
    }

    pub fn claim(&self, caller: &Arc<Caller>, peer: Option<&Arc<Peer>>) -> Result<Claim, Crowded> {
        let (_place, memory) = (self.requests.take(caller, 1)?, self.memory.take(caller, 0)?);
        let _connection = peer.map(|peer| peer.in_use.clone());
        let account = Account { bytes: 0, holder: Holder::Agent { _place, _connection, memory } };
        Ok(Claim(Arc::new(account.into())))
    }
}

impl Claim {
    /// However crowded the agents make it, a human can still decide.
    pub fn of_a_human() -> Self {
        Self(Arc::new(Account { bytes: 0, holder: Holder::Human }.into()))
    }

    pub fn add_body(&self, bytes: usize) -> Result<(), Crowded> {
        self.add(bytes * COPIES_OF_A_BODY)
    }

    pub fn add_parsed(&self, body: &Json) -> Result<(), Crowded> {
        self.add(body.count_values() * BYTES_OF_A_VALUE)
    }

    pub fn add(&self, more: usize) -> Result<(), Crowded> {
        let mut account = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let counted = (account.bytes + more).saturating_sub(account.bytes.max(UNCOUNTED));
        match &mut account.holder {
            Holder::Agent { memory, .. } => memory.grow(counted)?,
            Holder::Unknown if counted > 0 => return Err(Crowded),
            Holder::Unknown | Holder::Human => {}
        }
        account.bytes += more;
        Ok(())
    }

    /// The claim lasts until the last of these bytes is written, however slowly its client reads.
    pub fn until_sent(self, text: String) -> Bytes {
        Bytes::from_owner(Unsent { text, _claim: self })
    }
}

struct Unsent {
    text: String,
    _claim: Claim,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}
