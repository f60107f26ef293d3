use std::{collections::HashMap, ops::Range};

use async_trait::async_trait;

use crate::domain::ledger::{ActivityDelta, ConnectionRecentUse, HourlyCount, LedgerTerm};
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

    /// How many entries' terms are stored.
    async fn indexed(&self, tenant: &TenantName) -> Result<u64>;

    /// Stores the terms of the entries up to `end`. A repeat does no harm.
    async fn index(&self, tenant: &TenantName, end: u64, terms: &[(LedgerTerm, u64)])
    -> Result<()>;

    /// The last block up to `block` that has one of the terms.
    async fn last_block(
        &self,
        tenant: &TenantName,
        terms: &[LedgerTerm],
        block: u64,
    ) -> Result<Option<u64>>;

    async fn counts(&self, tenant: &TenantName, since: Time) -> Result<Vec<HourlyCount>>;

    /// A connection with no entry has none.
    async fn connection_activity(
        &self,
        tenant: &TenantName,
        connections: &[ConnectionId],
    ) -> Result<HashMap<ConnectionId, ConnectionRecentUse>>;
}
