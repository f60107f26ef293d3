use async_trait::async_trait;

use super::{exchange::Exchange, journal::Cleared};
use crate::domain::{
    Invalid,
    action::{Action, Footprint},
    execution::Execution,
};

/// Something that runs tools: the brain, or an upstream server.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// Says what the action would touch. It runs before the decision, so it changes nothing, and
    /// its answer depends on nothing that the caller may not see.
    async fn assess(&self, action: &Action) -> Result<Footprint, Invalid>;

    /// Runs the action at most once. If it cannot tell whether it ran, the outcome is `unknown`.
    async fn run(&self, cleared: Cleared, exchange: &Exchange) -> Execution;
}
