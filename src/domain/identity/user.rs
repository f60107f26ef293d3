//! A user's account.

use std::{ops::RangeInclusive, sync::Arc};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::passkey::Passkey;
use super::person::Subject;
use super::role::{Role, Roles};
use crate::domain::access::{AuthorityVersion, Groups, Profile, TenantProfiles, Unmatched};
use crate::domain::primitives::{Digest, Invalid, Principal, TenantName, Time, UserName};

const PASSWORD_CHARACTERS: RangeInclusive<usize> = 8..=1024;

/// A user is disabled but never deleted, so a name in the ledger always means one person.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: UserName,
    #[serde(flatten)]
    pub roles: Roles,
    /// In the PHC string format.
    pub password_hash: Option<String>,
    /// The digest of the user's one token for `/human/*` and `/admin/*`.
    pub token: Option<Digest>,
    pub created_at: Time,
    pub disabled_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passkeys: Vec<Passkey>,
    #[serde(default, skip_serializing_if = "Groups::is_empty")]
    pub groups: Groups,
    /// `None` for a local user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sso: Option<SsoAccount>,
}

/// What ties a user to their identity provider.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SsoAccount {
    pub subject: Subject,
    /// The provider no longer vouches for them. It ends when the provider does so again.
    pub is_suspended: bool,
    /// Stands in for a password in their sessions, which a new one ends.
    pub session_salt: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum UserStatus {
    Enabled,
    Disabled,
    Suspended,
}

/// What an owner may change on a local user. `None` leaves a setting as it is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UserEdit {
    pub roles: Option<Roles>,
    pub groups: Option<Groups>,
}

#[derive(Debug, thiserror::Error)]
#[error("no profile matches the groups of `{0}`, so they cannot connect a client")]
pub struct NoProfile(UserName);

impl User {
    /// With no password and no token.
    pub fn new(name: UserName, roles: impl Into<Roles>, now: Time) -> Self {
        Self {
            name,
            roles: roles.into(),
            password_hash: None,
            token: None,
            created_at: now,
            disabled_at: None,
            passkeys: Vec::new(),
            groups: Groups::default(),
            sso: None,
        }
    }

    /// The ledger knows a user of single sign-on only by a digest, which their JWTs have too.
    pub fn principal(&self) -> Principal {
        self.sso
            .as_ref()
            .map_or_else(|| Principal::of_user(&self.name), |it| it.subject.principal())
    }

    pub fn status(&self) -> UserStatus {
        match (self.disabled_at, &self.sso) {
            (Some(_), _) => UserStatus::Disabled,
            (None, Some(SsoAccount { is_suspended: true, .. })) => UserStatus::Suspended,
            (None, _) => UserStatus::Enabled,
        }
    }

    /// A connection works only while this holds of its owner.
    pub fn may_own_connections(&self) -> bool {
        self.status() == UserStatus::Enabled && self.roles.has(Role::Member)
    }

    /// What bounds their connections. Only an owner can be without a profile.
    pub fn profile(
        &self,
        tenant: &TenantName,
        profiles: &TenantProfiles,
    ) -> Result<Option<Arc<Profile>>, NoProfile> {
        match (profiles.matching(tenant, &self.groups), profiles.unmatched(tenant)) {
            (Some(profile), _) => Ok(Some(profile)),
            (None, _) if self.roles.has(Role::Owner) => Ok(None),
            (None, Unmatched::Allow) => Ok(Some(Arc::default())),
            (None, Unmatched::Deny) => Err(NoProfile(self.name.clone())),
        }
    }

    /// A password or a role that was set here would outlast their removal at the provider.
    pub fn require_local(&self) -> Result<(), Invalid> {
        self.sso.as_ref().map_or(Ok(()), |_| {
            Err(Invalid(format!(
                "`{}` uses single sign-on, so their password, roles and groups are set at the provider",
                self.name
            )))
        })
    }

    pub fn edited(self, UserEdit { roles, groups }: UserEdit) -> Result<Self, Invalid> {
        self.require_local()?;
        Ok(Self {
            roles: roles.unwrap_or(self.roles),
            groups: groups.unwrap_or(self.groups),
            ..self
        })
    }

    /// With no credential and no session, as what opened the account may be why it was disabled.
    pub fn enabled_again(self, session_salt: Digest) -> Self {
        let sso = self.sso.map(|account| SsoAccount { session_salt, ..account });
        Self { groups: self.groups, sso, ..Self::new(self.name, self.roles, self.created_at) }
    }
}

impl From<NoProfile> for Invalid {
    fn from(why: NoProfile) -> Self {
        Self(why.to_string())
    }
}

/// Without the password's hash.
impl std::fmt::Debug for User {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "User({}, {})", self.name, self.roles)
    }
}

/// A password that may be set.
#[derive(Clone)]
pub struct Password(SecretString);

impl Password {
    pub fn new(text: SecretString) -> Result<Self, Invalid> {
        if PASSWORD_CHARACTERS.contains(&text.expose_secret().chars().count()) {
            return Ok(Self(text));
        }
        let (least, most) = PASSWORD_CHARACTERS.into_inner();
        Err(Invalid(format!("a password has {least} to {most} characters")))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// A user as they stood at one version of their tenant's authority.
#[derive(Debug, Clone)]
pub struct UserSnapshot {
    pub tenant: TenantName,
    pub version: AuthorityVersion,
    pub user: User,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_measured_in_characters() {
        let is_taken = |length| Password::new("é".repeat(length).into()).is_ok();
        assert_eq!([7, 8, 1024, 1025].map(is_taken), [false, true, true, false]);
    }
}
