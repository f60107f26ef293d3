use std::{collections::HashMap, ops::Range};

use async_trait::async_trait;

use crate::domain::ledger::{ActivityDelta, ConnectionRecentUse, HourlyCount};
use crate::domain::primitives::{ConnectionId, TenantName, Time};
use crate::ports::unavailable::Result;

/// The summaries of each ledger. They are derived, and lag a little behind it.
#[async_trait]
pub trait ActivityStore: Send + Sync {
    /// How many entries they cover.
    async fn covered(&self, tenant: &TenantName) -> Result<u64>;

    /// Applies the counts of these entries and covers them, together. It does nothing unless
    /// `entries` starts at what is covered, so that no entry counts twice.
    async fn cover(
        &self,
        tenant: &TenantName,
        entries: Range<u64>,
        delta: &ActivityDelta,
    ) -> Result<()>;

    async fn counts(&self, tenant: &TenantName, since: Time) -> Result<Vec<HourlyCount>>;

    /// A connection with no entry has none.
    async fn connection_activity(
        &self,
        tenant: &TenantName,
        connections: &[ConnectionId],
    ) -> Result<HashMap<ConnectionId, ConnectionRecentUse>>;
}
