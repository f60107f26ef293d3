//! A query or a form, read as RFC 6749 says: a blank parameter is absent, a repeated one is an
//! error, and an unknown one is ignored.

use std::{fmt::Display, str::FromStr};

use super::error::{OAuthErrorCode, OAuthRejection};
use crate::domain::access::{Scope, Scopes};

/// It may hold secrets, so it is not `Debug`.
pub struct OAuthParameters(Vec<(String, String)>);

impl OAuthParameters {
    pub fn decode(bytes: &[u8]) -> Self {
        url::form_urlencoded::parse(bytes).into_owned().collect()
    }

    /// A secret that is read from a file brings its line break along. With that, a refresh token
    /// would count as a spent one, and end its family.
    pub fn trimmed(self) -> Self {
        self.0.into_iter().map(|(name, value)| (name, value.trim().to_owned())).collect()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn optional<T: FromStr<Err: Display>>(
        &self,
        name: &str,
    ) -> Result<Option<T>, OAuthRejection> {
        let mut values = self.all(name);
        match (values.next(), values.next()) {
            (value, None) => value.map(str::parse).transpose().map_err(|why| fault(name, why)),
            _ => Err(fault(name, "this is given more than once")),
        }
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, OAuthRejection> {
        self.optional(name)?.ok_or_else(|| fault(name, "this is needed"))
    }

    /// `None` if it names none of ours. Clients add scopes of their own, such as `offline_access`.
    pub fn scopes(&self) -> Result<Option<Scopes>, OAuthRejection> {
        let asked = self.optional::<String>("scope")?.unwrap_or_default();
        let ours: Vec<Scope> = asked.split_whitespace().flat_map(str::parse).collect();
        Ok((!ours.is_empty()).then(|| ours.into_iter().collect()))
    }
}

impl FromIterator<(String, String)> for OAuthParameters {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(pairs.into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }
}

fn fault(name: &str, why: impl Display) -> OAuthRejection {
    OAuthErrorCode::InvalidRequest.because(format!("`{name}`: {why}"))
}
