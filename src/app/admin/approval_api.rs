//! The use case behind `/human/*`: who holds this token, and what may they do?

use std::future::ready;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};

use super::service::AdminService;
use crate::app::approvals::ApprovalReview;
use crate::app::identity::RuntimeConfig;
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::domain::approvals::{Approval, ApprovalState, StandingApproval};
use crate::domain::identity::{Human, Role, human_token_digest};
use crate::domain::primitives::ApprovalId;
use crate::ports::Unavailable;
use crate::ports::inbound::{
    ApprovalApi, ApprovalDecision, ApprovalError, ApprovalViews, UndoDecision,
};

impl AdminService {
    async fn review_by(&self, bearer: Option<&str>) -> Result<ApprovalReview, ApprovalError> {
        let config = self.config.load_full();
        if let Some(bearer) = bearer
            && let Some(human) = self.holder(bearer, &config).await?
            && let Some(tenant) = config.tenants.get(human.tenant())
        {
            let (stores, policy) = (self.stores.clone(), tenant.settings.approvals);
            return Ok(ApprovalReview { stores, human, policy, relying_party: None });
        }
        let is_open = config.human_token.is_some() || self.stores.identity.has_user_token().await?;
        Err(if is_open { ApprovalError::Unauthenticated } else { ApprovalError::NoHumanToken })
    }

    pub(super) async fn holder(
        &self,
        bearer: &str,
        config: &RuntimeConfig,
    ) -> Result<Option<Human>, Unavailable> {
        if let Some((_, name)) = config.human_token.as_ref().filter(|(it, _)| it.matches(bearer)) {
            return Ok(Some(Human::operator(name.clone())));
        }
        let Some(token) = human_token_digest(bearer) else { return Ok(None) };
        Ok(self
            .stores
            .identity
            .user_by_token(&token)
            .await?
            .and_then(Human::admit)
            .map(|it| it.confirmed(true)))
    }
}

#[async_trait]
impl ApprovalApi for AdminService {
    async fn admit_approver(&self, bearer: Option<&str>) -> Result<(), ApprovalError> {
        Ok(self.review_by(bearer).await?.human.reach(Role::Approver).map(drop)?)
    }

    async fn pending(&self, bearer: Option<&str>) -> Result<ApprovalViews, ApprovalError> {
        let open = self.review_by(bearer).await?.open().await?;
        Ok(open.try_filter(|view| ready(view.approval.state == ApprovalState::Pending)).boxed())
    }

    async fn decide(
        &self,
        bearer: Option<&str>,
        decision: &ApprovalDecision,
    ) -> Result<Approval, ApprovalError> {
        let attempt = || async { self.review_by(bearer).await?.decide(decision).await };
        retry(MAX_ATTEMPTS, |it| matches!(it, Err(ApprovalError::Stale)), attempt).await
    }

    async fn standing(&self, bearer: Option<&str>) -> Result<Vec<StandingApproval>, ApprovalError> {
        self.review_by(bearer).await?.standing().await
    }

    async fn undo(
        &self,
        bearer: Option<&str>,
        request: ApprovalId,
        undo: &UndoDecision,
    ) -> Result<(), ApprovalError> {
        let attempt = || async { self.review_by(bearer).await?.undo(request, undo).await };
        retry(MAX_ATTEMPTS, |it| matches!(it, Err(ApprovalError::Stale)), attempt).await
    }
}
