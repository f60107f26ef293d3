//! What one reading of the config makes of an install. A reload replaces it whole.

use std::{collections::HashMap, sync::Arc};

use super::jwt_authenticator::JwtAuthenticator;
use crate::app::tenants::Tenant;
use crate::domain::access::Zones;
use crate::domain::identity::ConfiguredToken;
use crate::domain::oauth::OAuthServerConfig;
use crate::domain::primitives::TenantName;

pub struct RuntimeConfig {
    pub zones: Zones,
    pub token: Option<ConfiguredToken>,
    /// `None` if no tenant has an issuer.
    pub jwt: Option<Arc<JwtAuthenticator>>,
    /// `None` unless the built-in authorization server is on.
    pub server_config: Option<Arc<OAuthServerConfig>>,
    pub tenants: HashMap<TenantName, Arc<Tenant>>,
}
