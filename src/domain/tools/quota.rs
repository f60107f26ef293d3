use std::time::Duration;

use super::tool::{Tool, grant_for};
use crate::domain::identity::Caller;
use crate::domain::primitives::ConnectionId;

const HOUR: Duration = Duration::from_secs(3600);
const REVOKED_TOKENS_PER_HOUR: u32 = 60;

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

    /// Each one overturns whatever its tenant is deciding, so an endless run of them would keep an
    /// owner from changing anything, even from revoking that connection.
    pub fn of_revoked_tokens(connection: ConnectionId) -> Self {
        let counter = "access tokens revoked".to_owned();
        Self { connection, counter, limit: REVOKED_TOKENS_PER_HOUR, window: HOUR }
    }

    pub fn on(caller: &Caller, tool: &Tool) -> Option<Self> {
        let connection = caller.connection();
        let granted = grant_for(caller, tool).max_calls_per_hour;
        let limit = granted.or(tool.policy.max_calls_per_hour)?;
        let limit = limit.min(tool.policy.global.max_calls_per_hour.unwrap_or(limit));
        Some(Self { connection: connection.id, counter: tool.name.clone(), limit, window: HOUR })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::access::Grant;
    use crate::domain::testing::fixtures::{caller, connection, tool};
    use crate::domain::tools::policy::{Policy, ToolOverride, ToolPolicyLayer};

    fn limit(global: Option<u32>, own: Option<u32>, granted: Option<u32>) -> Option<u32> {
        let layer = |max_calls_per_hour| ToolPolicyLayer {
            overrides: vec![(
                "*".parse().unwrap(),
                ToolOverride { max_calls_per_hour, ..ToolOverride::default() },
            )],
            rules: Vec::new(),
        };
        let tool = tool(&Policy {
            flow: Default::default(),
            secrets: None,
            own: layer(own),
            global: layer(global),
        });
        let mut connection = connection("chat");
        let grant = Grant { max_calls_per_hour: granted, ..Grant::default() };
        connection.grants.set(&"*".parse().unwrap(), grant);
        Quota::on(&caller(connection), &tool).map(|quota| quota.limit)
    }

    #[test]
    fn a_grant_replaces_the_tenants_limit_but_stays_within_that_of_all_tenants() {
        assert_eq!(limit(None, None, None), None);
        assert_eq!(limit(None, Some(5), Some(9)), Some(9));
        assert_eq!(limit(Some(7), Some(5), Some(9)), Some(7));
        assert_eq!(limit(Some(7), None, Some(2)), Some(2));
    }
}
