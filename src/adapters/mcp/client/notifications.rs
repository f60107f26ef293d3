//! Hands a call's progress and log messages to its caller.

use std::sync::Arc;

use serde_json::value::{RawValue, to_raw_value};

use super::message::member;
use crate::adapters::mcp::protocol::{LogLevel, META_LOG_LEVEL};
use crate::domain::primitives::{ConnectionId, Json, RawJsonObject};
use crate::ports::tools::{CallContext, InputRelay, Notification, NotificationSender};

pub const PROGRESS_TOKEN: &str = "progressToken";

/// What one caller asked to hear.
#[derive(Clone)]
pub struct NotificationFilter {
    pub connection: ConnectionId,
    pub relay: Option<Arc<dyn InputRelay>>,
    notifications: Option<NotificationSender>,
    token: Option<Box<RawValue>>,
    least_severity: Option<LogLevel>,
}

impl NotificationFilter {
    pub fn of(connection: ConnectionId, context: &CallContext) -> Self {
        let meta = |key| context.params.get("_meta")?.get(key);
        Self {
            connection,
            relay: context.relay.clone(),
            notifications: context.notifications.clone(),
            token: meta(PROGRESS_TOKEN).and_then(|token| to_raw_value(token).ok()),
            least_severity: meta(META_LOG_LEVEL).and_then(Json::as_str).and_then(LogLevel::named),
        }
    }

    pub fn progress(&self, mut params: RawJsonObject) {
        if let Some(token) = &self.token {
            params.insert(PROGRESS_TOKEN.to_owned(), token.clone());
            self.tell(Notification::Progress(params));
        }
    }

    pub fn log(&self, params: RawJsonObject) {
        let level = member::<String>(&params, "level").and_then(|level| LogLevel::named(&level));
        if level.zip(self.least_severity).is_some_and(|(level, least)| level >= least) {
            self.tell(Notification::Log(params));
        }
    }

    fn tell(&self, notification: Notification) {
        if let Some(notifications) = &self.notifications {
            notifications.tell(notification);
        }
    }
}

/// The request that progress is about: the token that we send is the request's id.
pub fn subject(progress: &RawJsonObject) -> Option<u64> {
    member(progress, PROGRESS_TOKEN)
}
