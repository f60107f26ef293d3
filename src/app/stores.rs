use std::sync::Arc;

use super::receipts::ReceiptService;
use crate::domain::primitives::DigestKey;
use crate::ports::external::Clock;
use crate::ports::store::{
    ApprovalReader, CallJournal, IdentityReader, Journal, LedgerReader, OAuthStore, PersonStore,
    SsoLoginStore, UpstreamLoginStore,
};

/// The database, as an agent's call and background work see it. Nothing here changes authority.
#[derive(Clone)]
pub struct Stores {
    pub journal: CallJournal,
    pub identity: Arc<dyn IdentityReader>,
    pub approvals: Arc<dyn ApprovalReader>,
    pub ledger: Arc<dyn LedgerReader>,
    pub receipts: ReceiptService,
    pub clock: Arc<dyn Clock>,
    pub key: DigestKey,
}

/// The same, for the use cases that may change connections, users, tokens and pins.
#[derive(Clone)]
pub struct AuthorityStores {
    pub journal: Arc<dyn Journal>,
    pub oauth: Arc<dyn OAuthStore>,
    pub logins: Arc<dyn UpstreamLoginStore>,
    pub people: Arc<dyn PersonStore>,
    pub sso_logins: Arc<dyn SsoLoginStore>,
    pub others: Stores,
}

impl std::ops::Deref for AuthorityStores {
    type Target = Stores;

    fn deref(&self) -> &Stores {
        &self.others
    }
}
