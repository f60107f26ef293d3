//! `[[issuers]]`: the authorization servers whose JWTs a tenant accepts.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

use super::key_error::{ConfigKeyError, KeyErrorContext, Within};
use super::setting_types::ListSetting;
use crate::domain::access::{Scope, Unmatched};
use crate::domain::identity::jwt::JwtAlgorithm;
use crate::domain::identity::{JwtIssuer, SovereignSubject};
use crate::domain::primitives::{Invalid, is_protected};

#[derive(Debug, Clone)]
pub struct IssuerConfig {
    pub trusted: JwtIssuer,
    pub jwks_uri: Option<Url>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with keys such as `issuer`")]
pub struct IssuerSection {
    issuer: String,
    jwks_uri: Option<String>,
    audiences: Option<ListSetting<String>>,
    algorithms: Option<ListSetting<JwtAlgorithm>>,
    #[serde(default)]
    claims: BTreeMap<String, String>,
    #[serde(default)]
    default_scopes: ListSetting<Scope>,
    #[serde(default)]
    sovereign: Vec<SovereignSubjectSection>,
    groups_claim: Option<String>,
    #[serde(default)]
    unmatched: Unmatched,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with both `subject` and `client`")]
struct SovereignSubjectSection {
    subject: String,
    client: String,
}

/// A tenant lists an issuer once, so that a connection's zone does not depend on which token came.
pub fn resolve(sections: Vec<IssuerSection>) -> Result<Vec<IssuerConfig>, ConfigKeyError> {
    let mut issuers = Vec::<IssuerConfig>::new();
    for (at, section) in sections.into_iter().enumerate() {
        let within = |fault: ConfigKeyError| fault.within(format!("issuers[{at}]"));
        let issuer = section.resolve().map_err(within)?;
        if issuers.iter().any(|earlier| earlier.trusted.url == issuer.trusted.url) {
            return Err(within(ConfigKeyError::new(
                "issuer",
                "it is listed twice; merge the two entries",
            )));
        }
        issuers.push(issuer);
    }
    Ok(issuers)
}

impl IssuerSection {
    fn resolve(self) -> Result<IssuerConfig, ConfigKeyError> {
        let url = issuer_url(&self.issuer).at("issuer")?;
        let audiences = self.audiences.map(|ListSetting(audiences)| {
            at_least_one(audiences)?
                .iter()
                .map(String::as_str)
                .map(filled)
                .collect::<Result<_, _>>()
        });
        let algorithms = self.algorithms.map_or(vec![JwtAlgorithm::Rs256], |listed| listed.0);
        let claims = self.claims.into_iter().map(|(claim, value)| {
            filled(&value).at(&format!("claims.{claim}")).map(|value| (claim, value))
        });
        let sovereign = self
            .sovereign
            .iter()
            .enumerate()
            .map(|(at, entry)| entry.resolve().within(format!("sovereign[{at}]")));
        let trusted = JwtIssuer {
            url,
            groups_claim: self
                .groups_claim
                .as_deref()
                .map(filled)
                .transpose()
                .at("groups_claim")?,
            unmatched: self.unmatched,
            audiences: audiences.transpose().at("audiences")?,
            algorithms: at_least_one(algorithms).at("algorithms")?,
            claims: claims.collect::<Result<_, _>>()?,
            default_scopes: self.default_scopes.0.into_iter().collect(),
            sovereign: sovereign.collect::<Result<_, _>>()?,
        };
        let jwks_uri = self.jwks_uri.as_deref().map(protected_url).transpose().at("jwks_uri")?;
        Ok(IssuerConfig { trusted, jwks_uri })
    }
}

impl SovereignSubjectSection {
    fn resolve(&self) -> Result<SovereignSubject, ConfigKeyError> {
        Ok(SovereignSubject {
            subject: filled(&self.subject).at("subject")?,
            client: filled(&self.client).at("client")?,
        })
    }
}

pub(super) fn issuer_url(text: &str) -> Result<String, Invalid> {
    let address = protected_url(text)?;
    if address.query().is_some() || address.fragment().is_some() {
        return Err(Invalid::new("write it as tokens have it in `iss`, with no query"));
    }
    Ok(text.trim().to_owned())
}

fn protected_url(text: &str) -> Result<Url, Invalid> {
    let is_bare = |url: &Url| url.username().is_empty() && url.password().is_none();
    Url::parse(text).ok().filter(|url| is_protected(url) && is_bare(url)).ok_or_else(|| {
        Invalid::new("write an https address with no credentials; http is only for loopback")
    })
}

fn at_least_one<T>(items: Vec<T>) -> Result<Vec<T>, Invalid> {
    let some = Some(items).filter(|items| !items.is_empty());
    some.ok_or_else(|| Invalid::new("list at least one, or leave the key out for its default"))
}

pub(super) fn filled(text: &str) -> Result<String, Invalid> {
    match text.trim() {
        "" => Err(Invalid::new("a value here cannot be empty")),
        text => Ok(text.to_owned()),
    }
}
