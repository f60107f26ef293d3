//! What one reading of the config makes of an install. A reload replaces it whole.

use std::{collections::HashMap, sync::Arc};

use super::{federation::Federation, tenant::Tenant};
use crate::domain::{
    authorization::Charter, credential::ConfiguredToken, name::TenantName, zone::Zones,
};

pub struct Setup {
    pub zones: Zones,
    pub token: Option<ConfiguredToken>,
    /// `None` if no tenant has an issuer.
    pub federation: Option<Arc<Federation>>,
    /// `None` unless the built-in authorization server is on.
    pub charter: Option<Arc<Charter>>,
    pub tenants: HashMap<TenantName, Arc<Tenant>>,
}
