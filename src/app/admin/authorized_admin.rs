use std::sync::Arc;

use crate::app::identity::RuntimeConfig;
use crate::app::sinks::SinkDelivery;
use crate::app::stores::AuthorityStores;
use crate::app::tenants::Tenant;
use crate::domain::identity::{Human, Reach};
use crate::ports::store::ActivityStore;

/// One human at work in their own tenant. Only `AdminService::authorize` makes one, once it has checked
/// their role.
pub struct AuthorizedAdmin<'a> {
    pub(super) human: &'a Human,
    pub(super) reach: Reach<'a>,
    pub(super) tenant: Arc<Tenant>,
    pub(super) config: Arc<RuntimeConfig>,
    pub(super) stores: &'a AuthorityStores,
    pub(super) activity: &'a dyn ActivityStore,
    pub(super) delivery: &'a SinkDelivery,
}
