//! What the console may ask for a human. No agent's door holds this gate.

mod answers;

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use secrecy::SecretString;

pub use self::answers::*;
use super::{
    Unavailable,
    human_gate::{Decision, Rebuff},
};
use crate::domain::{
    Invalid,
    activity::Period,
    connection::{Adjustment, Connection},
    digest::Digest,
    id::{ApprovalId, CallId, ConnectionId},
    ledger::{gist::FeedFilter, head::Row, receipt::Receipt},
    name::ConnectionName,
    policy::{grant::Grant, pattern::Pattern},
    time::Time,
    user::{Human, LacksRole},
    zone::Zones,
};

/// Every method checks the human's role and acts within their tenant, so that another tenant's id
/// is [`Setback::NotFound`]. A change is made only if authority is as it was when they were
/// admitted. No method reads more than a bounded part of the ledger.
#[async_trait]
pub trait ConsoleGate: Send + Sync {
    /// By the clock that requests expire by.
    fn now(&self) -> Time;

    async fn overview(&self, human: &Human, period: Period) -> Result<Overview, Setback>;

    /// The entries that pass, newest first, from those whose index is below `before`.
    async fn feed(
        &self,
        human: &Human,
        filter: &FeedFilter,
        before: Option<u64>,
    ) -> Result<Feed, Setback>;

    /// The entries of the call's receipt, in order.
    async fn call(&self, human: &Human, id: CallId) -> Result<Vec<Row>, Setback>;

    async fn receipt(&self, human: &Human, id: CallId) -> Result<Receipt, Setback>;

    /// Rereads some of the entries whose index is below `before`, the newest of them.
    async fn chain(&self, human: &Human, before: Option<u64>) -> Result<Chain, Setback>;

    async fn checkpoint(&self, human: &Human) -> Result<String, Setback>;

    /// How many requests wait for a decision.
    async fn pending(&self, human: &Human) -> Result<u32, Setback>;

    /// These places among the open requests, the soonest to expire first.
    async fn requests(&self, human: &Human, places: Range<usize>) -> Result<Requests, Setback>;

    /// In any state.
    async fn request(&self, human: &Human, id: ApprovalId) -> Result<RequestFile, Setback>;

    async fn decide(&self, human: &Human, decision: &Decision) -> Result<(), Setback>;

    fn zones(&self, human: &Human) -> Result<Zones, Setback>;

    /// Oldest first, live or not.
    async fn connections(&self, human: &Human) -> Result<Vec<ConnectionStatus>, Setback>;

    async fn connection(&self, human: &Human, id: ConnectionId) -> Result<ConnectionFile, Setback>;

    /// The key is owned by its maker. Its secret is returned this once.
    async fn create_key(
        &self,
        human: &Human,
        order: KeyOrder,
    ) -> Result<(Connection, SecretString), Setback>;

    async fn change_connection(
        &self,
        human: &Human,
        id: ConnectionId,
        change: ConnectionChange,
    ) -> Result<(), Setback>;

    async fn tools(&self, human: &Human) -> Result<Toolbox, Setback>;

    /// Pins the tool's waiting definition, if it is still the one that was `shown`.
    async fn accept_tool(&self, human: &Human, name: &str, shown: Digest) -> Result<(), Setback>;
}

pub struct KeyOrder {
    pub name: ConnectionName,
    pub settings: Adjustment,
    pub lifetime: Option<Duration>,
}

pub enum ConnectionChange {
    /// The password is looked at only if the zone is raised.
    Adjust(Adjustment, SecretString),
    /// `None` clears the grant for exactly that glob.
    Grant(Pattern, Option<Grant>),
    Revoke,
}

/// Why a human did not get what they asked for.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error(transparent)]
    LacksRole(#[from] LacksRole),
    #[error("there is nothing at this address")]
    NotFound,
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// What the human saw is no longer so. Nothing was changed.
    #[error("{0}")]
    Outdated(String),
    #[error("the name or the password is wrong")]
    WrongPassword,
    #[error("there have been too many attempts with this name; try again in 15 minutes")]
    Throttled,
    #[error("too many people are signing in; try again in a moment")]
    Crowded,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<Rebuff> for Setback {
    fn from(rebuff: Rebuff) -> Self {
        match rebuff {
            Rebuff::LacksRole(lack) => lack.into(),
            Rebuff::Unavailable(cause) => cause.into(),
            Rebuff::NotFound | Rebuff::Closed | Rebuff::Unauthenticated => Self::NotFound,
            Rebuff::Undecidable(_) | Rebuff::Stale => Self::Outdated(rebuff.to_string()),
        }
    }
}
