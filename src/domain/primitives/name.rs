use std::{fmt, str::FromStr, sync::Arc};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{digest::Digest, validation_error::Invalid};

const MAX_LENGTH: usize = 64;

/// Declares a short ASCII name, safe to put in a log line, header, label or file name as it is.
macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $what:literal, $alphabet:literal, $allowed:expr) => {
        $(#[$doc])*
        #[derive(
            Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
        )]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
                if starts_well && text.len() <= MAX_LENGTH && text.chars().all($allowed) {
                    return Ok(Self(text.into()));
                }
                Err(Invalid(format!(
                    "`{}` cannot name {}: use up to {MAX_LENGTH} {}, starting with a letter or digit",
                    text.escape_debug(),
                    $what,
                    $alphabet,
                )))
            }
        }
    };
}

/// Config keys can come from environment variables, whose names are read in lower case.
fn in_config_key(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c)
}

fn in_given_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.@".contains(c)
}

name! {
    /// The isolation boundary.
    TenantName, "a tenant", "lower-case letters, digits, `-` and `_`", in_config_key
}
name! {
    /// Where a caller's data ends up.
    ZoneName, "a zone", "lower-case letters, digits, `-` and `_`", in_config_key
}
name! {
    /// Another MCP server, as the config names it.
    UpstreamName, "an upstream", "lower-case letters, digits, `-` and `_`", in_config_key
}
name! {
    /// Where a ledger is sent, as the config names it.
    SinkName, "a sink", "lower-case letters, digits, `-` and `_`", in_config_key
}
name! {
    /// Shown to a caller that the rule refuses, and recorded.
    RuleName, "a rule", "letters, digits, `-`, `_`, `.` and `@`", in_given_name
}
name! {
    /// Unique in its tenant, whatever its letter case.
    UserName, "a user", "letters, digits, `-`, `_`, `.` and `@`", in_given_name
}
name! {
    /// Unique among a tenant's live connections.
    ConnectionName, "a connection", "letters, digits, `-`, `_`, `.` and `@`", in_given_name
}

name! {
    /// Whoever holds the config's `human_token`. With no `:`, it cannot pose as a user or a key.
    OperatorName, "the operator", "letters, digits, `-`, `_`, `.` and `@`", in_given_name
}

name! {
    /// What a group's connections get, as the config names it.
    ProfileName, "a profile", "letters, digits, `-`, `_`, `.` and `@`", in_given_name
}

impl Default for TenantName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl ZoneName {
    pub fn sovereign() -> Self {
        Self("sovereign".into())
    }

    pub fn us_nexus() -> Self {
        Self("us-nexus".into())
    }
}

impl UserName {
    /// The same for every spelling of one name.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    /// What to call a user who is made at sign-in, best first. The last is all but sure to be free.
    pub fn candidates(nickname: &str, email: Option<&str>, principal: &str) -> Vec<Self> {
        let (stem, digits) = (name_part(nickname, 48), Digest::of(principal).short(4));
        let all = [Some(stem.clone()), email.map(str::to_owned), Some(format!("{stem}.{digits}"))];
        all.into_iter().flatten().flat_map(|name| name.parse()).collect()
    }
}

impl Default for OperatorName {
    fn default() -> Self {
        Self("operator".into())
    }
}

impl ConnectionName {
    pub fn of_static_token() -> Self {
        Self("static".into())
    }

    /// `Chat` beside `chat` would be misread in a ledger or on a phone.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }

    /// Such as `alice@homelab-cli.1a2b3c4d`. The digits tell apart those that would read alike.
    pub fn of_subject(nickname: &str, client: &str, credential: &Digest) -> Self {
        let (nickname, client) = (name_part(nickname, 32), client.trim_start_matches("https://"));
        Self(format!("{nickname}@{}.{}", name_part(client, 22), credential.short(4)).into())
    }

    /// The same for every spelling of one name.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }
}

fn name_part(text: &str, length: usize) -> String {
    match text.trim_start_matches(|c: char| !c.is_ascii_alphanumeric()) {
        "" => "unnamed".to_owned(),
        text => text.chars().take(length).map(|c| if in_given_name(c) { c } else { '-' }).collect(),
    }
}
