//! What humans may ask. No agent's credential opens this API, and no agent's door holds it.

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::domain::approvals::{Approval, ApprovalChoice, ApprovalView, DecisionError, Rationale};
use crate::domain::identity::LacksRole;
use crate::domain::notes::ChangeDigest;
use crate::domain::primitives::{ApprovalId, Digest};
use crate::ports::unavailable::{Result, Unavailable};

/// Every method checks `bearer` against current authority, and acts within its holder's tenant.
#[async_trait]
pub trait ApprovalApi: Send + Sync {
    /// Whether its holder may decide. A door asks this before it reads a body.
    async fn admit_approver(&self, bearer: Option<&str>) -> Result<(), ApprovalError>;

    /// The pending requests, the soonest to expire first.
    async fn pending(&self, bearer: Option<&str>) -> Result<ApprovalViews, ApprovalError>;

    /// `Ok` means that the decision is durable, and was made by someone entitled to at that moment.
    async fn decide(
        &self,
        bearer: Option<&str>,
        decision: &ApprovalDecision,
    ) -> Result<Approval, ApprovalError>;
}

/// Each may be as large as a request, so they are read only as they are taken.
pub type ApprovalViews = BoxStream<'static, Result<ApprovalView>>;

pub struct ApprovalDecision {
    pub request: ApprovalId,
    pub choice: ApprovalChoice,
    /// The digest that the human saw. Only a denial can do without it.
    pub shown: Option<Digest>,
    pub rationale: Option<Rationale>,
    /// `None` where a door shows only the arguments.
    pub page: Option<ShownPage>,
}

/// What a request's page showed beside the arguments.
#[derive(Clone, Copy)]
pub struct ShownPage {
    pub change: ChangeDigest,
    /// How many of the agent's claims.
    pub claims: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error("no human has a token")]
    NoHumanToken,
    #[error("that is no human's token")]
    Unauthenticated,
    #[error(transparent)]
    LacksRole(#[from] LacksRole),
    #[error("there is no such request")]
    NotFound,
    #[error(transparent)]
    Undecidable(#[from] DecisionError),
    /// The tenant's authority has changed since the human was admitted. Nothing was decided.
    #[error("the state changed meanwhile; try again")]
    Stale,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}
