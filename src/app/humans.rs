//! The use case behind the humans' door: who holds this token, and what may they do?

use std::{collections::HashMap, future::ready, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};

use super::{
    approvals::Approvals,
    records::{MAX_ATTEMPTS, Records},
};
use crate::{
    domain::{
        approval::{Approval, State},
        credential::{ConfiguredToken, human_token_digest},
        name::{Principal, TenantName},
        user::{Human, Role},
    },
    ports::{
        Unavailable,
        human_gate::{Decision, Dockets, HumanGate, Rebuff},
    },
};

pub struct Humans {
    records: Records,
    setup: ArcSwap<HumanSetup>,
}

/// What one reading of the config says about humans.
pub struct HumanSetup {
    pub token: Option<ConfiguredToken>,
    /// Whoever holds `token`.
    pub principal: Principal,
    /// How long an approval lasts, for each tenant there is.
    pub ttls: HashMap<TenantName, Duration>,
}

impl Humans {
    pub fn new(records: Records, setup: HumanSetup) -> Self {
        Self { records, setup: ArcSwap::from_pointee(setup) }
    }

    pub fn reload(&self, setup: HumanSetup) {
        self.setup.store(Arc::new(setup));
    }

    async fn admit(&self, bearer: Option<&str>) -> Result<(Approvals, Duration), Rebuff> {
        let setup = self.setup.load_full();
        if let Some(bearer) = bearer
            && let Some(human) = self.holder(bearer, &setup).await?
            && let Some(ttl) = setup.ttls.get(human.tenant())
        {
            return Ok((Approvals { records: self.records.clone(), human }, *ttl));
        }
        let is_open = setup.token.is_some() || self.records.authority.has_user_token().await?;
        Err(if is_open { Rebuff::Unauthenticated } else { Rebuff::Closed })
    }

    async fn holder(&self, bearer: &str, setup: &HumanSetup) -> Result<Option<Human>, Unavailable> {
        if setup.token.as_ref().is_some_and(|token| token.matches(bearer)) {
            return Ok(Some(Human::operator(setup.principal.clone())));
        }
        let Some(token) = human_token_digest(bearer) else { return Ok(None) };
        Ok(self.records.authority.user_by_token(&token).await?.and_then(Human::admit))
    }
}

#[async_trait]
impl HumanGate for Humans {
    async fn admit_approver(&self, bearer: Option<&str>) -> Result<(), Rebuff> {
        let (approvals, _) = self.admit(bearer).await?;
        Ok(approvals.human.require(Role::Approver)?)
    }

    async fn pending(&self, bearer: Option<&str>) -> Result<Dockets, Rebuff> {
        let (approvals, _) = self.admit(bearer).await?;
        Ok(approvals
            .open()
            .await?
            .try_filter(|docket| ready(docket.state == State::Pending))
            .boxed())
    }

    async fn decide(&self, bearer: Option<&str>, decision: &Decision) -> Result<Approval, Rebuff> {
        for _ in 0..MAX_ATTEMPTS {
            let (approvals, ttl) = self.admit(bearer).await?;
            match approvals.decide(decision, ttl).await {
                Err(Rebuff::Stale) => {}
                settled => return settled,
            }
        }
        Err(Rebuff::Stale)
    }
}
