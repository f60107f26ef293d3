use std::time::Duration;

use super::{caller::Caller, id::ConnectionId, tool::Tool};

const HOUR: Duration = Duration::from_secs(3600);

/// At most `limit` uses by one connection in any span of `window`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quota {
    pub connection: ConnectionId,
    /// What is counted: a tool's runs, under its name.
    pub counter: String,
    pub limit: u32,
    pub window: Duration,
}

impl Quota {
    pub fn of_workflows(caller: &Caller, per_day: u32) -> Self {
        // No tool's name has a space.
        let counter = "workflows started".to_owned();
        Self { connection: caller.connection().id, counter, limit: per_day, window: HOUR * 24 }
    }

    pub fn on(caller: &Caller, tool: &Tool) -> Option<Self> {
        let connection = caller.connection();
        let granted = connection.grants.for_tool(&tool.name).max_calls_per_hour;
        let limit = granted.or(tool.terms.max_calls_per_hour)?;
        Some(Self { connection: connection.id, counter: tool.name.clone(), limit, window: HOUR })
    }
}
