//! Hands a call's progress and log messages to its caller.

use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::mpsc;

use super::message::member;
use crate::{
    adapters::protocol::META_LOG_LEVEL,
    domain::json::{Json, RawObject},
    ports::exchange::{Exchange, Notice},
};

pub const PROGRESS_TOKEN: &str = "progressToken";
const LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// What one caller asked to hear.
pub struct Audience {
    notices: Option<mpsc::Sender<Notice>>,
    token: Option<Box<RawValue>>,
    least_severity: Option<usize>,
}

impl Audience {
    pub fn of(exchange: &Exchange) -> Self {
        let meta = |key| exchange.params.get("_meta")?.get(key);
        Self {
            notices: exchange.notices.clone(),
            token: meta(PROGRESS_TOKEN).and_then(|token| to_raw_value(token).ok()),
            least_severity: meta(META_LOG_LEVEL).and_then(Json::as_str).and_then(severity),
        }
    }

    pub fn progress(&self, mut params: RawObject) {
        if let Some(token) = &self.token {
            params.insert(PROGRESS_TOKEN.to_owned(), token.clone());
            self.tell(Notice::Progress(params));
        }
    }

    pub fn log(&self, params: RawObject) {
        let level = member::<String>(&params, "level").and_then(|level| severity(&level));
        if level.zip(self.least_severity).is_some_and(|(level, least)| level >= least) {
            self.tell(Notice::Log(params));
        }
    }

    fn tell(&self, notice: Notice) {
        if let Some(notices) = &self.notices {
            notices.try_send(notice).ok();
        }
    }
}

/// The request that progress is about: the token that we send is the request's id.
pub fn subject(progress: &RawObject) -> Option<u64> {
    member(progress, PROGRESS_TOKEN)
}

fn severity(level: &str) -> Option<usize> {
    LEVELS.iter().position(|known| *known == level)
}
