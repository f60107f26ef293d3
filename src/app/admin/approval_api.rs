//! The use case behind the humans' door: who holds this token, and what may they do?

use std::{collections::HashMap, future::ready, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};

use crate::app::approvals::ApprovalReview;
use crate::app::retry::MAX_ATTEMPTS;
use crate::app::stores::Stores;
use crate::domain::approvals::{Approval, ApprovalState};
use crate::domain::identity::{ConfiguredToken, Human, Role, human_token_digest};
use crate::domain::primitives::{Principal, TenantName};
use crate::ports::Unavailable;
use crate::ports::inbound::{ApprovalApi, ApprovalDecision, ApprovalError, ApprovalViews};

pub struct ApprovalService {
    stores: Stores,
    config: ArcSwap<HumanSetup>,
}

/// What one reading of the config says about humans.
pub struct HumanSetup {
    pub token: Option<ConfiguredToken>,
    /// Whoever holds `token`.
    pub principal: Principal,
    /// How long an approval lasts, for each tenant there is.
    pub ttls: HashMap<TenantName, Duration>,
}

impl ApprovalService {
    pub fn new(stores: Stores, config: HumanSetup) -> Self {
        Self { stores, config: ArcSwap::from_pointee(config) }
    }

    pub fn reload(&self, config: HumanSetup) {
        self.config.store(Arc::new(config));
    }

    async fn admit(
        &self,
        bearer: Option<&str>,
    ) -> Result<(ApprovalReview, Duration), ApprovalError> {
        let config = self.config.load_full();
        if let Some(bearer) = bearer
            && let Some(human) = self.holder(bearer, &config).await?
            && let Some(ttl) = config.ttls.get(human.tenant())
        {
            return Ok((ApprovalReview { stores: self.stores.clone(), human }, *ttl));
        }
        let is_open = config.token.is_some() || self.stores.identity.has_user_token().await?;
        Err(if is_open { ApprovalError::Unauthenticated } else { ApprovalError::NoHumanToken })
    }

    async fn holder(
        &self,
        bearer: &str,
        config: &HumanSetup,
    ) -> Result<Option<Human>, Unavailable> {
        if config.token.as_ref().is_some_and(|token| token.matches(bearer)) {
            return Ok(Some(Human::operator(config.principal.clone())));
        }
        let Some(token) = human_token_digest(bearer) else { return Ok(None) };
        Ok(self.stores.identity.user_by_token(&token).await?.and_then(Human::admit))
    }
}

#[async_trait]
impl ApprovalApi for ApprovalService {
    async fn admit_approver(&self, bearer: Option<&str>) -> Result<(), ApprovalError> {
        let (approvals, _) = self.admit(bearer).await?;
        Ok(approvals.human.require(Role::Approver)?)
    }

    async fn pending(&self, bearer: Option<&str>) -> Result<ApprovalViews, ApprovalError> {
        let (approvals, _) = self.admit(bearer).await?;
        Ok(approvals
            .open()
            .await?
            .try_filter(|view| ready(view.state == ApprovalState::Pending))
            .boxed())
    }

    async fn decide(
        &self,
        bearer: Option<&str>,
        decision: &ApprovalDecision,
    ) -> Result<Approval, ApprovalError> {
        for _ in 0..MAX_ATTEMPTS {
            let (approvals, ttl) = self.admit(bearer).await?;
            match approvals.decide(decision, ttl).await {
                Err(ApprovalError::Stale) => {}
                settled => return settled,
            }
        }
        Err(ApprovalError::Stale)
    }
}
