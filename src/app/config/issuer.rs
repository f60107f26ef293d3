//! `[[issuers]]`: the authorization servers whose JWTs a tenant accepts.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use url::Url;

use super::{
    TenantConfig,
    fault::{AtKey, Fault},
    value::List,
};
use crate::domain::{
    Invalid,
    address::is_protected,
    jwt::{
        Algorithm,
        issuer::{Issuer, Sovereign},
    },
    name::TenantName,
    scope::Scope,
};

#[derive(Debug, Clone)]
pub struct IssuerConfig {
    pub terms: Issuer,
    pub jwks_uri: Option<Url>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with keys such as `issuer`")]
pub struct IssuerSection {
    issuer: String,
    jwks_uri: Option<String>,
    audiences: Option<List<String>>,
    algorithms: Option<List<Algorithm>>,
    #[serde(default)]
    claims: BTreeMap<String, String>,
    #[serde(default)]
    default_scopes: List<Scope>,
    #[serde(default)]
    sovereign: Vec<SovereignSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with both `subject` and `client`")]
struct SovereignSection {
    subject: String,
    client: String,
}

/// A tenant lists an issuer once, so that a connection's zone does not depend on which token came.
pub fn resolve(sections: Vec<IssuerSection>) -> Result<Vec<IssuerConfig>, Fault> {
    let mut issuers = Vec::<IssuerConfig>::new();
    for (at, section) in sections.into_iter().enumerate() {
        let within = |fault: Fault| fault.within(format!("issuers[{at}]"));
        let issuer = section.resolve().map_err(within)?;
        if issuers.iter().any(|earlier| earlier.terms.url == issuer.terms.url) {
            return Err(within(Fault::new("issuer", "it is listed twice; merge the two entries")));
        }
        issuers.push(issuer);
    }
    Ok(issuers)
}

/// Or the keys that one tenant chose could sign tokens for another.
pub fn require_same_keys(tenants: &BTreeMap<TenantName, TenantConfig>) -> Result<(), Fault> {
    let mut first = HashMap::new();
    for (name, tenant) in tenants {
        for (at, IssuerConfig { terms, jwks_uri }) in tenant.issuers.iter().enumerate() {
            let (other, theirs) = *first.entry(&terms.url).or_insert((name, jwks_uri));
            if theirs != jwks_uri {
                let why =
                    format!("the tenant `{other}` has this issuer too; write the same in both");
                return Err(Fault::new(format!("issuers[{at}].jwks_uri"), why).of_tenant(name));
            }
        }
    }
    Ok(())
}

impl IssuerSection {
    fn resolve(self) -> Result<IssuerConfig, Fault> {
        let address = protected_url(&self.issuer).at("issuer")?;
        if address.query().is_some() || address.fragment().is_some() {
            return Err(Fault::new("issuer", "write it as tokens have it in `iss`, with no query"));
        }
        let audiences = self.audiences.map(|List(audiences)| {
            at_least_one(audiences)?
                .iter()
                .map(String::as_str)
                .map(filled)
                .collect::<Result<_, _>>()
        });
        let algorithms = self.algorithms.map_or(vec![Algorithm::Rs256], |listed| listed.0);
        let claims = self.claims.into_iter().map(|(claim, value)| {
            filled(&value).at(&format!("claims.{claim}")).map(|value| (claim, value))
        });
        let sovereign = self.sovereign.iter().enumerate().map(|(at, entry)| {
            entry.resolve().map_err(|fault| fault.within(format!("sovereign[{at}]")))
        });
        let terms = Issuer {
            url: self.issuer.trim().to_owned(),
            audiences: audiences.transpose().at("audiences")?,
            algorithms: at_least_one(algorithms).at("algorithms")?,
            claims: claims.collect::<Result<_, _>>()?,
            default_scopes: self.default_scopes.0.into_iter().collect(),
            sovereign: sovereign.collect::<Result<_, _>>()?,
        };
        let jwks_uri = self.jwks_uri.as_deref().map(protected_url).transpose().at("jwks_uri")?;
        Ok(IssuerConfig { terms, jwks_uri })
    }
}

impl SovereignSection {
    fn resolve(&self) -> Result<Sovereign, Fault> {
        Ok(Sovereign {
            subject: filled(&self.subject).at("subject")?,
            client: filled(&self.client).at("client")?,
        })
    }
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

fn filled(text: &str) -> Result<String, Invalid> {
    match text.trim() {
        "" => Err(Invalid::new("a value here cannot be empty")),
        text => Ok(text.to_owned()),
    }
}
