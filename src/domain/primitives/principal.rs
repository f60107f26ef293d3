use std::{fmt, sync::Arc};

use super::digest::Digest;
use super::name::{ConnectionName, OperatorName, UserName};
use super::validation_error::Invalid;

const SUBJECT_BYTES: usize = 16;

/// Who did something, as notes and the ledger name them.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Principal(Arc<str>);

impl Principal {
    pub fn of_static_token() -> Self {
        Self("static".into())
    }

    pub fn of_key(name: &ConnectionName) -> Self {
        Self(format!("key:{name}").into())
    }

    pub fn of_subject(hash: &Digest) -> Self {
        Self(format!("oauth:{}", hash.short(SUBJECT_BYTES)).into())
    }

    pub fn of_client(name: &ConnectionName) -> Self {
        Self(format!("client:{name}").into())
    }

    pub fn of_user(name: &UserName) -> Self {
        Self(format!("user:{name}").into())
    }

    pub fn of_operator(name: OperatorName) -> Result<Self, Invalid> {
        let taken = [Self::command_line(), Self::server(), Self::of_static_token()];
        if taken.iter().any(|taken| taken.0.eq_ignore_ascii_case(name.as_str())) {
            return Err(Invalid(format!(
                "`{name}` means someone else in the ledger; choose another name"
            )));
        }
        Ok(Self(name.as_str().into()))
    }

    /// The command line and the config's `human_token` could be anyone.
    pub fn is_person(&self) -> bool {
        self.0.starts_with("user:") || self.is_subject()
    }

    /// Whether it is the digest of someone whom an identity provider vouches for.
    pub fn is_subject(&self) -> bool {
        self.0.starts_with("oauth:")
    }

    /// The same for every spelling of a user's name.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    /// Whoever has a shell on the server.
    pub fn command_line() -> Self {
        Self("cli".into())
    }

    /// The server, acting on its config or on the passing of time.
    pub fn server() -> Self {
        Self("server".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Only a person's, which is how an owner names one.
impl std::str::FromStr for Principal {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.trim().split_once(':') {
            Some(("user", name)) => Ok(Self::of_user(&name.parse()?)),
            Some(("oauth", digits))
                if hex::decode(digits).is_ok_and(|it| it.len() == SUBJECT_BYTES) =>
            {
                Ok(Self(format!("oauth:{}", digits.to_ascii_lowercase()).into()))
            }
            _ => Err(Invalid::new(
                "a person's principal is `user:NAME`, or `oauth:` and 32 hex digits",
            )),
        }
    }
}
