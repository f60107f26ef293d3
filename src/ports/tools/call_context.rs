//! What travels beside a call's arguments, between a door and an upstream.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, broadcast, mpsc};
use tokio_util::sync::CancellationToken;

use crate::domain::primitives::{JsonObject, RawJsonObject};
use crate::domain::secrets::SecretDetector;
use crate::domain::tools::InputKinds;

const MAX_UNREAD_BYTES: usize = 256 << 10;
/// What a notification, and each of its members, takes in memory beyond its text.
const OVERHEAD: usize = 256;

#[derive(Clone, Default)]
pub struct CallContext {
    /// The request's other `params`, as sent: `_meta`, `inputResponses`, `requestState`, and
    /// members that we do not know. A caller of the older era has no client capabilities in `_meta`.
    pub params: JsonObject,
    /// Where the call's progress and log messages go, if its caller can take them.
    pub notifications: Option<NotificationSender>,
    /// How the caller's client is asked for input in the middle of the call, if it can be.
    pub relay: Option<Arc<dyn InputRelay>>,
    /// With this, reading a resource subscribes to it, and returns nothing of it.
    pub subscriber: Option<ResourceSubscriber>,
    /// Set when the caller cancels, which in the newer era it does by hanging up.
    pub cancelled: CancellationToken,
    /// Set when the caller hangs up without cancelling: what runs goes on, and nothing more begins.
    pub left: CancellationToken,
    /// What the door counts this call against. It lives as long as the call, whose caller may leave.
    pub _budget: Option<Arc<dyn Send + Sync>>,
}

/// Passes an upstream's request to the client of one call.
#[async_trait]
pub trait InputRelay: Send + Sync {
    fn kinds(&self) -> InputKinds;

    /// The client's result, or why there is none.
    async fn ask(&self, method: &str, params: RawJsonObject) -> Result<JsonObject, &'static str>;
}

impl CallContext {
    /// Nothing is sent unless the caller asked for progress.
    pub fn tell_progress(&self, message: &str) {
        let token = self.params.get("_meta").and_then(|meta| meta.get("progressToken"));
        let params =
            token.map(|token| json!({"progressToken": token, "progress": 0, "message": message}));
        let params = params.and_then(|params| serde_json::from_str(&params.to_string()).ok());
        if let Some((sender, params)) = self.notifications.as_ref().zip(params) {
            sender.tell(Notification::Progress(params));
        }
    }
}

#[derive(Clone)]
pub struct ResourceSubscriber {
    /// Is sent the resource's URI whenever that changes.
    pub updates: broadcast::Sender<String>,
    pub ended: CancellationToken,
}

/// The `params` of a notification. Progress carries the caller's own token.
#[derive(Debug)]
pub enum Notification {
    Progress(RawJsonObject),
    Log(RawJsonObject),
}

#[derive(Clone)]
pub struct NotificationSender {
    queue: mpsc::Sender<QueuedNotification>,
    free_bytes: Arc<Semaphore>,
    secrets: Option<Arc<SecretDetector>>,
}

/// A notification, which takes up room in its queue until it is read.
pub struct QueuedNotification {
    pub notification: Notification,
    _bytes: OwnedSemaphorePermit,
}

impl NotificationSender {
    pub fn queue() -> (Self, mpsc::Receiver<QueuedNotification>) {
        let (queue, unread) = mpsc::channel(MAX_UNREAD_BYTES / OVERHEAD);
        (
            Self { queue, free_bytes: Arc::new(Semaphore::new(MAX_UNREAD_BYTES)), secrets: None },
            unread,
        )
    }

    /// A notification cannot wait for a mark to be set, so its secrets are redacted for any caller.
    pub fn redacting(&self, secrets: Arc<SecretDetector>) -> Self {
        Self { secrets: Some(secrets), ..self.clone() }
    }

    /// Drops one that does not fit: a slow caller must not hold up an upstream that others share.
    pub fn tell(&self, mut notification: Notification) {
        let (Notification::Progress(params) | Notification::Log(params)) = &mut notification;
        let members = params.iter().map(|(key, value)| OVERHEAD + key.len() + value.get().len());
        let size = u32::try_from(OVERHEAD + members.sum::<usize>()).unwrap_or(u32::MAX);
        if let Ok(_bytes) = self.free_bytes.clone().try_acquire_many_owned(size) {
            if let Some(secrets) = &self.secrets {
                secrets.redact_members(params);
            }
            let _ = self.queue.try_send(QueuedNotification { notification, _bytes });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unread_notifications_are_bounded_by_their_size_and_reading_makes_room() {
        let (notifications, mut unread) = NotificationSender::queue();
        let params = serde_json::json!({"data": "x".repeat(100 << 10)}).to_string();
        for _ in 0..2 {
            (0..9).for_each(|_| {
                notifications.tell(Notification::Log(serde_json::from_str(&params).unwrap()))
            });
            assert_eq!(std::iter::from_fn(|| unread.try_recv().ok()).count(), 2);
        }
    }
}
