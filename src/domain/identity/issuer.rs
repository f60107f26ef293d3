//! From a token's claims to a tenant, a zone and scopes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::Serialize;
use url::{Position, Url};

use super::connection::Connection;
use super::jwt::{JwtAlgorithm, JwtClaims, JwtIdentity, JwtRejection};
use super::token_permissions::{TokenPermissions, VerifiedToken};
use crate::domain::access::{Scopes, TenantProfiles, Unmatched};
use crate::domain::primitives::{
    DigestKey, TenantName, Time, ZoneName, is_loopback, is_same_server,
};

/// How far an issuer's clock may be ahead. Expiry has no such grace: a client just refreshes.
const CLOCK_SKEW: Duration = Duration::from_secs(60);
const ANY: &str = "*";
pub const GROUPS_CLAIM: &str = "groups";

/// The terms on which one tenant accepts one issuer's tokens.
#[derive(Debug, Clone, Serialize)]
pub struct JwtIssuer {
    /// Compared with `iss` as text.
    pub url: String,
    /// `None` for this server's own URL.
    pub audiences: Option<Vec<String>>,
    pub algorithms: Vec<JwtAlgorithm>,
    pub claims: BTreeMap<String, String>,
    pub default_scopes: Scopes,
    pub sovereign: Vec<SovereignSubject>,
    /// `None` for `groups`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups_claim: Option<String>,
    #[serde(skip_serializing_if = "Unmatched::is_allow")]
    pub unmatched: Unmatched,
}

/// A subject whose data stays at home when it comes through this client. Either may be `*`.
#[derive(Debug, Clone, Serialize)]
pub struct SovereignSubject {
    pub subject: String,
    pub client: String,
}

/// Every tenant's issuers.
pub struct TrustedIssuers {
    /// The URL of this server's MCP door.
    pub resource: String,
    pub accepted: Vec<(TenantName, JwtIssuer)>,
    pub profiles: TenantProfiles,
}

impl JwtIssuer {
    pub fn zone_of(&self, JwtIdentity { issuer, subject, client }: &JwtIdentity) -> ZoneName {
        let fits = |listed: &str, claimed: &str| listed == ANY || listed == claimed;
        let names_both =
            |it: &SovereignSubject| fits(&it.subject, subject) && fits(&it.client, client);
        if *issuer == self.url && self.sovereign.iter().any(names_both) {
            ZoneName::sovereign()
        } else {
            ZoneName::us_nexus()
        }
    }

    /// `None` unless the connection is this issuer's, is not revoked, and shows another zone.
    pub fn rezoned(&self, connection: &Connection) -> Option<Connection> {
        let identity = connection.identity().filter(|identity| identity.issuer == self.url)?;
        let zone = self.zone_of(identity);
        (zone != connection.zone && connection.revoked_at.is_none())
            .then(|| Connection { zone, ..connection.clone() })
    }

    fn is_addressed_by(&self, claims: &JwtClaims, resource: &str) -> bool {
        let is_ours = |audience: &String| match &self.audiences {
            Some(listed) => listed.contains(audience),
            None => audience == resource || is_alias(audience, resource),
        };
        claims.identity.issuer == self.url
            && claims.audiences.iter().any(is_ours)
            && self.claims.iter().all(|(claim, wanted)| claims.has(claim, wanted))
    }
}

impl TrustedIssuers {
    /// For claims whose signature has been checked.
    pub fn validate(
        &self,
        claims: &Arc<JwtClaims>,
        key: &DigestKey,
        now: Time,
    ) -> Result<(&TenantName, TokenPermissions), JwtRejection> {
        let (tenant, issuer) = self.only_match(claims)?;
        if !issuer.algorithms.contains(&claims.algorithm) {
            return Err(JwtRejection("its `alg` is not among the issuer's `algorithms`"));
        }
        if claims.expires_at <= now {
            return Err(JwtRejection("it has expired"));
        }
        if claims.not_before.is_some_and(|start| start > now.plus(CLOCK_SKEW)) {
            return Err(JwtRejection("it is not valid yet"));
        }
        let claim = issuer.groups_claim.as_deref().unwrap_or(GROUPS_CLAIM);
        let groups = claims.groups(claim).unwrap_or_default();
        if !issuer.unmatched.is_allow() && self.profiles.matching(tenant, &groups).is_none() {
            return Err(JwtRejection("no profile matches its groups, and `unmatched` is \"deny\""));
        }
        let grant = TokenPermissions {
            groups: Some(groups),
            proof: VerifiedToken::Jwt(claims.clone()),
            credential: claims.identity.credential(tenant, key),
            zone: Some(issuer.zone_of(&claims.identity)),
            scopes: claims.scopes.as_ref().unwrap_or(&issuer.default_scopes).clone(),
            expires_at: claims.expires_at,
        };
        Ok((tenant, grant))
    }

    fn only_match(&self, claims: &JwtClaims) -> Result<&(TenantName, JwtIssuer), JwtRejection> {
        let mut matches =
            self.accepted.iter().filter(|(_, it)| it.is_addressed_by(claims, &self.resource));
        match (matches.next(), matches.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => Err(JwtRejection("it matches more than one tenant")),
            (None, _) => Err(JwtRejection("it fits no tenant's `audiences` and `claims`")),
        }
    }
}

/// Whether `audience` is our address under another name of the loopback host.
fn is_alias(audience: &str, resource: &str) -> bool {
    let (Ok(own), Ok(other)) = (Url::parse(resource), Url::parse(audience)) else { return false };
    is_loopback(&own)
        && is_same_server(&own, &other)
        && own[Position::BeforePath..] == other[Position::BeforePath..]
}

#[cfg(test)]
mod tests;
