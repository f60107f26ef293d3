//! What one reading of the config makes of an install. A reload replaces it whole.

use std::{collections::HashMap, sync::Arc};

use arc_swap::ArcSwap;

use super::jwt_authenticator::JwtAuthenticator;
use crate::app::tenants::Tenant;
use crate::domain::identity::{AdmissionRules, ConfiguredToken, Human, RelyingParty, SsoPolicy};
use crate::domain::oauth::OAuthServerConfig;
use crate::domain::primitives::{Invalid, Principal, TenantName};
use crate::ports::external::IdentityProvider;
use crate::ports::inbound::ConnectionTerms;

pub struct RuntimeConfig {
    pub admission: AdmissionRules,
    pub token: Option<ConfiguredToken>,
    /// With the name under which its holder decides.
    pub human_token: Option<(ConfiguredToken, Principal)>,
    /// `None` if browsers would refuse passkeys at the public address.
    pub relying_party: Option<RelyingParty>,
    /// `None` if no tenant has an issuer.
    pub jwt: Option<Arc<JwtAuthenticator>>,
    /// `None` unless the built-in authorization server is on.
    pub server_config: Option<Arc<OAuthServerConfig>>,
    pub tenants: HashMap<TenantName, Arc<Tenant>>,
    pub sso: HashMap<TenantName, SingleSignOn>,
}

#[derive(Clone)]
pub struct SingleSignOn {
    pub policy: SsoPolicy,
    pub provider: Arc<dyn IdentityProvider>,
}

impl RuntimeConfig {
    /// What bounds the connections that this human makes.
    pub fn terms_for(&self, human: &Human) -> Result<ConnectionTerms, Invalid> {
        let profile =
            human.account().map(|user| user.profile(human.tenant(), &self.admission.profiles));
        Ok(ConnectionTerms {
            zones: self.admission.zones.clone(),
            profile: profile.transpose()?.flatten(),
        })
    }
}

/// The config in force, which a reload replaces for all of its holders at once.
pub type CurrentConfig = Arc<ArcSwap<RuntimeConfig>>;
