//! The resources that legacy sessions have subscribed to, and the stream that tells of their changes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::legacy_sessions::LegacySessionKey;
use super::response::McpResponse;
use crate::adapters::http::shared::CallerBoundApi;
use crate::ports::tools::ResourceSubscriber;

const MAX_URIS: usize = 256;
const MAX_UNREAD: usize = 64;
/// Nothing ends a session, so its subscriptions end when its stream has been closed for this long.
const WITHOUT_STREAM: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct SessionSubscriptions(Mutex<HashMap<LegacySessionKey, SubscribedSession>>);

struct SubscribedSession {
    updates: broadcast::Sender<String>,
    uris: HashMap<String, DropGuard>,
}

impl SessionSubscriptions {
    /// `None` if the session has as many as it may.
    pub fn subscribe(
        self: &Arc<Self>,
        session: LegacySessionKey,
        uri: &str,
    ) -> Option<ResourceSubscriber> {
        self.with(session, |SubscribedSession { updates, uris }| {
            let ended = (uris.len() < MAX_URIS).then(CancellationToken::new)?;
            uris.insert(uri.to_owned(), ended.clone().drop_guard());
            Some(ResourceSubscriber { updates: updates.clone(), ended })
        })
    }

    pub fn unsubscribe(&self, session: &LegacySessionKey, uri: &str) {
        self.0.lock().get_mut(session).map(|it| it.uris.remove(uri));
    }

    /// It ends when the server stops, and at the first update after its caller was shut out.
    pub fn stream(
        self: &Arc<Self>,
        session: LegacySessionKey,
        agent: CallerBoundApi,
    ) -> McpResponse {
        let (updates, stopping) =
            (self.with(session, |it| it.updates.subscribe()), agent.stopping());
        let messages = stream::unfold((updates, agent), async |(mut updates, agent)| {
            let uri = loop {
                match updates.recv().await {
                    Err(RecvError::Lagged(_)) => {}
                    update => break update.ok()?,
                }
            };
            agent.confirm().await.ok()?;
            let message = json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": uri}});
            Some((message.to_string(), (updates, agent)))
        });
        McpResponse::stream(messages.take_until(stopping.cancelled_owned()).boxed())
    }

    fn with<T>(
        self: &Arc<Self>,
        session: LegacySessionKey,
        work: impl FnOnce(&mut SubscribedSession) -> T,
    ) -> T {
        work(self.0.lock().entry(session.clone()).or_insert_with(|| {
            let updates = broadcast::Sender::new(MAX_UNREAD);
            let (all, watched) = (self.clone(), updates.clone());
            tokio::spawn(async move {
                loop {
                    watched.closed().await;
                    tokio::time::sleep(WITHOUT_STREAM).await;
                    let mut all = all.0.lock();
                    if watched.receiver_count() == 0 {
                        return drop(all.remove(&session));
                    }
                }
            });
            SubscribedSession { updates, uris: HashMap::new() }
        }))
    }
}
