use std::{collections::HashMap, ops::Range};

use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{
    activity::{HourCount, Tally, Trace},
    id::ConnectionId,
    name::TenantName,
    time::Time,
};

/// The summaries of each ledger. They are derived, and lag a little behind it.
#[async_trait]
pub trait Activity: Send + Sync {
    /// How many entries they cover.
    async fn covered(&self, tenant: &TenantName) -> Result<u64, Unavailable>;

    /// Applies the tally of these entries and covers them, together. It does nothing unless
    /// `entries` starts at what is covered, so that no entry counts twice.
    async fn cover(
        &self,
        tenant: &TenantName,
        entries: Range<u64>,
        tally: &Tally,
    ) -> Result<(), Unavailable>;

    async fn counts(&self, tenant: &TenantName, since: Time)
    -> Result<Vec<HourCount>, Unavailable>;

    /// A connection with no entry has none.
    async fn traces(
        &self,
        tenant: &TenantName,
        connections: &[ConnectionId],
    ) -> Result<HashMap<ConnectionId, Trace>, Unavailable>;
}
