//! What one reading of the config makes of an install. A reload replaces it whole.

use std::{collections::HashMap, sync::Arc};

use super::{federation::Federation, tenant::Tenant};
use crate::domain::{credential::ConfiguredToken, name::TenantName, zone::Zones};

pub struct Setup {
    pub zones: Zones,
    pub token: Option<ConfiguredToken>,
    /// `None` if no tenant has an issuer.
    pub federation: Option<Arc<Federation>>,
    pub tenants: HashMap<TenantName, Arc<Tenant>>,
}
