//! `[sso]`: the OpenID provider at which a tenant's users sign in.

use std::{collections::BTreeMap, time::Duration};

use secrecy::ExposeSecret;
use serde::Deserialize;

use super::install_settings::InstallSettings;
use super::issuer::{filled, issuer_url};
use super::key_error::{ConfigKeyError, KeyErrorContext};
use super::secret::SecretSetting;
use super::setting_types::{DurationSetting, ListSetting};
use crate::adapters::oidc::OidcClientSettings;
use crate::domain::access::{Groups, Unmatched};
use crate::domain::identity::{GROUPS_CLAIM, Role, SsoPolicy};
use crate::domain::secrets::KnownSecrets;

const USUAL_RECHECK: Duration = Duration::from_secs(5 * 60);
const USUAL_MAX_UNCONFIRMED: Duration = Duration::from_secs(12 * 3600);

#[derive(Debug, Clone)]
pub struct SsoConfig {
    pub policy: SsoPolicy,
    pub client: OidcClientSettings,
    /// `None` leaves it to the same issuer's entry in `[[issuers]]`.
    pub unmatched: Option<Unmatched>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with keys such as `issuer` and `client_id`")]
pub struct SsoSection {
    issuer: String,
    client_id: String,
    client_secret: Option<SecretSetting>,
    groups_claim: Option<String>,
    roles: BTreeMap<Role, ListSetting<String>>,
    scopes: Option<ListSetting<String>>,
    consent_prompt: Option<bool>,
    unmatched: Option<Unmatched>,
    recheck: Option<DurationSetting>,
    max_unconfirmed: Option<DurationSetting>,
}

impl SsoSection {
    pub fn resolve(
        self,
        install: &InstallSettings,
        known: &mut KnownSecrets,
    ) -> Result<SsoConfig, ConfigKeyError> {
        let secret = self.client_secret.map(|secret| secret.resolve(install.environment));
        let client_secret = secret.transpose().at("client_secret")?;
        client_secret.iter().for_each(|secret| known.add(secret.expose_secret()));
        let roles = Vec::from_iter(
            self.roles.into_iter().map(|(role, groups)| (role, Groups::from_iter(groups.0))),
        );
        if roles.iter().all(|(_, groups)| groups.is_empty()) {
            let why = r#"give a role to at least one group, as in { member = ["staff"] }"#;
            return Err(ConfigKeyError::new("roles", why));
        }
        let recheck = self.recheck.map_or(USUAL_RECHECK, |it| it.0);
        let max_unconfirmed = self.max_unconfirmed.map_or(USUAL_MAX_UNCONFIRMED, |it| it.0);
        if !(Duration::from_secs(1)..max_unconfirmed).contains(&recheck) {
            return Err(ConfigKeyError::new(
                "recheck",
                "write at least a second, and less than `max_unconfirmed`",
            ));
        }
        let policy = SsoPolicy {
            issuer: issuer_url(&self.issuer).at("issuer")?,
            groups_claim: filled(self.groups_claim.as_deref().unwrap_or(GROUPS_CLAIM))
                .at("groups_claim")?,
            roles,
            recheck,
            max_unconfirmed,
        };
        let client = OidcClientSettings {
            client_id: filled(&self.client_id).at("client_id")?,
            client_secret,
            scopes: self
                .scopes
                .map(|listed| listed.0.join(" ").split_whitespace().map(str::to_owned).collect()),
            consent_prompt: self.consent_prompt.unwrap_or(true),
        };
        Ok(SsoConfig { policy, client, unmatched: self.unmatched })
    }
}
