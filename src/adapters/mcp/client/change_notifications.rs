//! What an upstream says outside any call: that a list or a resource has changed.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::ports::tools::ResourceSubscriber;

#[derive(Default)]
pub struct ChangeNotifications {
    /// Notified when the catalog should be read again.
    pub changed: Notify,
    /// Notified when there is a new subscriber.
    pub subscribed: Notify,
    subscribers: Mutex<BTreeMap<String, Vec<ResourceSubscriber>>>,
}

impl ChangeNotifications {
    pub fn subscribe(&self, uri: &str, subscriber: ResourceSubscriber) {
        self.subscribers.lock().entry(uri.to_owned()).or_default().push(subscriber);
        self.subscribed.notify_one();
    }

    /// The URIs that someone still waits to hear of.
    pub fn wanted(&self) -> BTreeSet<String> {
        let mut subscribers = self.subscribers.lock();
        subscribers.retain(|_, all| {
            all.retain(|subscriber| !subscriber.ended.is_cancelled());
            !all.is_empty()
        });
        subscribers.keys().cloned().collect()
    }

    pub fn resource_updated(&self, uri: &str) {
        for subscriber in self.subscribers.lock().get(uri).into_iter().flatten() {
            if !subscriber.ended.is_cancelled() {
                subscriber.updates.send(uri.to_owned()).ok();
            }
        }
    }
}
