//! Reads a token's claims, in the shapes that identity providers give them.

use serde_json::{Map, Value};

use super::{algorithm::JwtAlgorithm, identity::JwtIdentity, rejection::JwtRejection};
use crate::domain::access::{Groups, Scopes};
use crate::domain::identity::person::{Person, Subject};
use crate::domain::primitives::Time;

/// Of a subject or a client, which are stored. A client may be named by a URL.
const MAX_NAME_BYTES: usize = 1024;
/// Of what a provider calls a person.
const MAX_NAME_CHARACTERS: usize = 200;

#[derive(Debug)]
pub struct JwtClaims {
    pub algorithm: JwtAlgorithm,
    pub identity: JwtIdentity,
    /// Who version 0.1.0 took it for, if that differs: it read neither `cid` nor `appid`.
    pub former_identity: Option<JwtIdentity>,
    pub audiences: Vec<String>,
    /// Those that Doorward knows. `None` if the token has no claim for scopes at all.
    pub scopes: Option<Scopes>,
    pub not_before: Option<Time>,
    pub expires_at: Time,
    all: Map<String, Value>,
}

impl JwtClaims {
    pub fn read(algorithm: JwtAlgorithm, all: Map<String, Value>) -> Result<Self, JwtRejection> {
        // RFC 7800. Whoever stole such a token must not get to use it without its key.
        if all.contains_key("cnf") {
            return Err(JwtRejection("it is bound to a key, and only bearer tokens are supported"));
        }
        let either = |claim, other| all.get(claim).or_else(|| all.get(other));
        let audiences = all.get("aud").and_then(texts).ok_or(JwtRejection("it has no `aud`"))?;
        let standard = either("client_id", "azp");
        // As in an ID token, which is what Dex issues.
        let audience = audiences.first().copied().filter(|_| audiences.len() == 1);
        // Okta has `cid`, and Entra's first token format `appid`.
        let client = standard.or_else(|| either("cid", "appid")).map_or(audience, Value::as_str);
        let text = |claim| all.get(claim).and_then(Value::as_str);
        let identity = JwtIdentity {
            issuer: name(text("iss"), "it has no usable `iss`")?,
            subject: name(text("sub"), "it has no usable `sub`")?,
            client: name(
                client,
                "it has no usable `client_id`, `azp`, `cid` or `appid`, nor a single `aud`",
            )?,
        };
        let former = audience.filter(|audience| standard.is_none() && *audience != identity.client);
        let former_identity =
            former.map(|it| JwtIdentity { client: it.to_owned(), ..identity.clone() });
        let not_before =
            all.get("nbf").map(|nbf| time(nbf).ok_or(JwtRejection("`nbf` is no time")));
        Ok(Self {
            algorithm,
            identity,
            former_identity,
            audiences: audiences.into_iter().map(str::to_owned).collect(),
            scopes: either("scope", "scp").map(scopes),
            not_before: not_before.transpose()?,
            expires_at: all.get("exp").and_then(time).ok_or(JwtRejection("it has no `exp`"))?,
            all,
        })
    }

    /// Whether the claim is `wanted`, or a list that holds it.
    pub fn has(&self, claim: &str, wanted: &str) -> bool {
        self.all.get(claim).map(items).unwrap_or_default().iter().any(|value| match value {
            Value::String(text) => text == wanted,
            Value::Bool(_) | Value::Number(_) => wanted.parse().is_ok_and(|it: Value| it == *value),
            _ => false,
        })
    }

    /// Each name is one bounded line, as it is stored and searched.
    pub fn person(&self) -> Person {
        let text = |claim| {
            let text = self.all.get(claim)?.as_str()?.trim().chars().filter(|c| !c.is_control());
            Some(String::from_iter(text.take(MAX_NAME_CHARACTERS))).filter(|it| !it.is_empty())
        };
        Person {
            subject: self.identity.subject(),
            username: text("preferred_username"),
            name: text("name"),
            email: text("email"),
            former_names: Vec::new(),
        }
    }

    /// `claim` may be a path, such as Keycloak's `realm_access.roles`. `None` if it is absent.
    pub fn groups(&self, claim: &str) -> Option<Groups> {
        let nested = || {
            let (first, rest) = claim.split_once('.')?;
            rest.split('.').try_fold(self.all.get(first)?, |value, key| value.get(key))
        };
        let listed = self.all.get(claim).or_else(nested)?;
        Some(items(listed).iter().filter_map(Value::as_str).collect())
    }

    pub fn authenticated_at(&self) -> Option<Time> {
        time(self.all.get("auth_time")?)
    }

    /// Adds what the provider's UserInfo endpoint says of the same subject.
    pub fn add_user_info(&mut self, info: Map<String, Value>) -> Result<(), JwtRejection> {
        if info.get("sub").and_then(Value::as_str) != Some(&self.identity.subject) {
            return Err(JwtRejection("its user information is about someone else"));
        }
        let own = std::mem::replace(&mut self.all, info);
        self.all.extend(own);
        Ok(())
    }

    /// Of a subject about whom no ID token came.
    pub fn of_subject(subject: &Subject, client: &str) -> Result<Self, JwtRejection> {
        let all = [("iss", &*subject.issuer), ("sub", &subject.id), ("aud", client)];
        let all = all.into_iter().map(|(claim, text)| (claim.to_owned(), text.into()));
        Self::read(JwtAlgorithm::Rs256, all.chain([("exp".to_owned(), 0.into())]).collect())
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn texts(value: &Value) -> Option<Vec<&str>> {
    items(value).iter().map(Value::as_str).collect()
}

fn name(text: Option<&str>, otherwise: &'static str) -> Result<String, JwtRejection> {
    let usable = text.filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len()));
    usable.map(str::to_owned).ok_or(JwtRejection(otherwise))
}

fn scopes(claim: &Value) -> Scopes {
    texts(claim)
        .into_iter()
        .flatten()
        .flat_map(|list| list.split(' '))
        .flat_map(str::parse)
        .collect()
}

fn time(seconds: &Value) -> Option<Time> {
    Some(Time::from_millis((seconds.as_f64()? * 1000.0) as i64))
}
