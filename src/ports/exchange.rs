//! What travels beside a call's arguments, between a door and an upstream. No decision reads it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use crate::domain::json::{Object, RawObject};

const MAX_UNREAD_BYTES: usize = 256 << 10;
/// What a notice, and each of its members, takes in memory beyond its text.
const OVERHEAD: usize = 256;

#[derive(Clone, Default)]
pub struct Exchange {
    /// The request's other `params`, as sent: `_meta`, `inputResponses`, `requestState`, and
    /// members that we do not know. A caller of the older era has no client capabilities in `_meta`.
    pub params: Object,
    /// Where the call's progress and log messages go, if its caller can take them.
    pub notices: Option<Notices>,
    /// Set when the caller cancels, which in the newer era it does by hanging up.
    pub cancelled: CancellationToken,
    /// Set when the caller hangs up without cancelling: what runs goes on, and nothing more begins.
    pub left: CancellationToken,
    /// What the door counts this call against. It lives as long as the call, whose caller may leave.
    pub _claim: Option<Arc<dyn Send + Sync>>,
}

/// The `params` of a notification. Progress carries the caller's own token.
#[derive(Debug)]
pub enum Notice {
    Progress(RawObject),
    Log(RawObject),
}

#[derive(Clone)]
pub struct Notices {
    queue: mpsc::Sender<Unread>,
    room: Arc<Semaphore>,
}

/// A notice, which takes up room in its queue until it is read.
pub struct Unread {
    pub notice: Notice,
    _room: OwnedSemaphorePermit,
}

impl Notices {
    pub fn queue() -> (Self, mpsc::Receiver<Unread>) {
        let (queue, unread) = mpsc::channel(MAX_UNREAD_BYTES / OVERHEAD);
        (Self { queue, room: Arc::new(Semaphore::new(MAX_UNREAD_BYTES)) }, unread)
    }

    /// Drops one that does not fit: a slow caller must not hold up an upstream that others share.
    pub fn tell(&self, notice: Notice) {
        let (Notice::Progress(params) | Notice::Log(params)) = &notice;
        let members = params.iter().map(|(key, value)| OVERHEAD + key.len() + value.get().len());
        let size = u32::try_from(OVERHEAD + members.sum::<usize>()).unwrap_or(u32::MAX);
        if let Ok(_room) = self.room.clone().try_acquire_many_owned(size) {
            let _ = self.queue.try_send(Unread { notice, _room });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unread_notices_are_bounded_by_their_size_and_reading_makes_room() {
        let (notices, mut unread) = Notices::queue();
        let params = serde_json::json!({"data": "x".repeat(100 << 10)}).to_string();
        for _ in 0..2 {
            (0..9).for_each(|_| notices.tell(Notice::Log(serde_json::from_str(&params).unwrap())));
            assert_eq!(std::iter::from_fn(|| unread.try_recv().ok()).count(), 2);
        }
    }
}
