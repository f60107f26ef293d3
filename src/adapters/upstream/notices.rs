//! Hands a call's progress and log messages to its caller.

use serde_json::value::{RawValue, to_raw_value};

use super::message::member;
use crate::{
    adapters::protocol::{LogLevel, META_LOG_LEVEL},
    domain::{
        id::ConnectionId,
        json::{Json, RawObject},
    },
    ports::exchange::{Exchange, Notice, Notices},
};

pub const PROGRESS_TOKEN: &str = "progressToken";

/// What one caller asked to hear.
pub struct Audience {
    pub connection: ConnectionId,
    notices: Option<Notices>,
    token: Option<Box<RawValue>>,
    least_severity: Option<LogLevel>,
}

impl Audience {
    pub fn of(connection: ConnectionId, exchange: &Exchange) -> Self {
        let meta = |key| exchange.params.get("_meta")?.get(key);
        Self {
            connection,
            notices: exchange.notices.clone(),
            token: meta(PROGRESS_TOKEN).and_then(|token| to_raw_value(token).ok()),
            least_severity: meta(META_LOG_LEVEL).and_then(Json::as_str).and_then(LogLevel::named),
        }
    }

    pub fn progress(&self, mut params: RawObject) {
        if let Some(token) = &self.token {
            params.insert(PROGRESS_TOKEN.to_owned(), token.clone());
            self.tell(Notice::Progress(params));
        }
    }

    pub fn log(&self, params: RawObject) {
        let level = member::<String>(&params, "level").and_then(|level| LogLevel::named(&level));
        if level.zip(self.least_severity).is_some_and(|(level, least)| level >= least) {
            self.tell(Notice::Log(params));
        }
    }

    fn tell(&self, notice: Notice) {
        if let Some(notices) = &self.notices {
            notices.tell(notice);
        }
    }
}

/// The request that progress is about: the token that we send is the request's id.
pub fn subject(progress: &RawObject) -> Option<u64> {
    member(progress, PROGRESS_TOKEN)
}
