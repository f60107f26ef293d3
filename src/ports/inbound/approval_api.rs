//! What humans may ask. No agent's credential opens this API, and no agent's door holds it.

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::domain::approvals::{
    Approval, ApprovalChoice, ApprovalDecisionError, ApprovalExtent, ApprovalView, Comment,
    StandingApproval, StandingApprovalTerms,
};
use crate::domain::identity::{LacksRole, PasskeyError, PasskeyResponse};
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{ApprovalId, Digest, Invalid};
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

    /// The standing approvals that are live, the first to end first.
    async fn standing(&self, bearer: Option<&str>) -> Result<Vec<StandingApproval>, ApprovalError>;

    /// It holds from the next call, on every replica.
    async fn undo(
        &self,
        bearer: Option<&str>,
        request: ApprovalId,
        undo: &UndoDecision,
    ) -> Result<(), ApprovalError>;
}

/// Each may be as large as a request, so they are read only as they are taken.
pub type ApprovalViews = BoxStream<'static, Result<ApprovalView>>;

pub struct ApprovalDecision {
    pub request: ApprovalId,
    pub choice: ApprovalChoice,
    /// The digest that the human saw. Only a denial can do without it.
    pub shown: Option<Digest>,
    pub rationale: Option<Comment>,
    /// For the agent.
    pub message: Option<Comment>,
    pub standing: Option<StandingApprovalTerms>,
    /// The approval comes with a grant, which only the console makes.
    pub always: bool,
    /// `None` where a door shows only the arguments.
    pub page: Option<ReviewedApprovalState>,
    /// A passkey's signature, with the digests of all the decisions that it covers if there are several.
    pub signed: Option<(PasskeyResponse, Vec<Digest>)>,
}

impl ApprovalDecision {
    pub fn new(request: ApprovalId, choice: ApprovalChoice, shown: Option<Digest>) -> Self {
        Self {
            request,
            choice,
            shown,
            rationale: None,
            message: None,
            standing: None,
            always: false,
            page: None,
            signed: None,
        }
    }

    pub fn extent(&self) -> ApprovalExtent {
        ApprovalExtent {
            standing: self.standing.as_ref().map(StandingApprovalTerms::bounds),
            always: self.always,
        }
    }
}

pub enum UndoDecision {
    /// Ends a standing approval, or an approval that is not yet spent. The agent is given the message.
    Withdraw(Option<Comment>),
    /// Lets the agent ask again for a call that was denied.
    TakeBackDenial,
}

/// What a request's page showed beside the arguments.
#[derive(Clone, Copy)]
pub struct ReviewedApprovalState {
    pub change: NoteChangeDigest,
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
    Undecidable(#[from] ApprovalDecisionError),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The tenant's authority has changed since the human was admitted. Nothing was decided.
    #[error("the state changed meanwhile; try again")]
    Stale,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<PasskeyError> for ApprovalError {
    fn from(error: PasskeyError) -> Self {
        Invalid(error.to_string()).into()
    }
}
