//! The fields of the entries about connections, users, clients and pins.

use serde::{Deserialize, Serialize};

use crate::domain::access::{Classification, Grants, Scopes, Trust};
use crate::domain::identity::{Connection, PersonLimits, Roles, User, UserStatus};
use crate::domain::primitives::{
    ConnectionId, Digest, DigestKey, DigestPurpose, Principal, Time, UpstreamName, UserName,
    ZoneName, to_text,
};

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct PinEntryFields {
    pub by: Principal,
    pub upstream: UpstreamName,
    pub tool: String,
    pub tool_hash: Digest,
    /// The definition that was pinned before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_hash: Option<Digest>,
}

/// A connection as a change left it.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct ConnectionEntryFields {
    pub by: Principal,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    pub trust: Trust,
    pub scopes: Scopes,
    pub write_floor: Classification,
    pub grants: Grants,
    /// A user of single sign-on is its `principal`, and is never named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<UserName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// Covers every setting, including those that would reveal a path.
    pub settings_hash: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Box<EarlierSettings>>,
}

/// What a change replaced. Of folders, it says only that they changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierSettings {
    pub zone: ZoneName,
    pub trust: Trust,
    pub write_floor: Classification,
    pub grants: Grants,
    pub other_read_folders: bool,
    pub other_write_folders: bool,
}

impl EarlierSettings {
    pub fn of(before: &Connection, after: &Connection) -> Self {
        let Connection { zone, trust, write_floor, grants, folders, .. } = before.clone();
        let other_read_folders = folders.read != after.folders.read;
        let other_write_folders = folders.write != after.folders.write;
        Self { zone, trust, write_floor, grants, other_read_folders, other_write_folders }
    }
}

impl ConnectionEntryFields {
    pub fn new(by: &Principal, connection: &Connection, key: &DigestKey) -> Self {
        Self {
            by: by.clone(),
            connection: connection.id,
            principal: connection.principal.clone(),
            zone: connection.zone.clone(),
            trust: connection.trust,
            scopes: connection.scopes.clone(),
            write_floor: connection.write_floor,
            grants: connection.grants.clone(),
            owner: connection.owner.clone().filter(|_| !connection.principal.is_subject()),
            expires_at: connection.expires_at,
            before: None,
            settings_hash: key.digest(DigestPurpose::Settings, &[to_text(connection).as_bytes()]),
        }
    }
}

/// An OAuth client that was registered by hand.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct ClientEntryFields {
    pub by: Principal,
    pub principal: Principal,
    pub client_hash: Digest,
}

/// A user as a change left them. Nothing in it is derived from a password or a token.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct UserEntryFields {
    pub by: Principal,
    pub principal: Principal,
    #[serde(flatten)]
    pub roles: Roles,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
    /// The credential that the change set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<UserCredential>,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
#[serde(rename_all = "snake_case")]
pub enum UserCredential {
    Password,
    Token,
}

impl UserEntryFields {
    pub fn new(by: &Principal, user: &User, credential: Option<UserCredential>) -> Self {
        Self {
            by: by.clone(),
            principal: user.principal(),
            roles: user.roles,
            suspended: user.status() == UserStatus::Suspended,
            credential,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct LoginEntryFields {
    pub by: Principal,
    pub upstream: UpstreamName,
    /// Whose login it is, unless all share it: a local user's name, or another's principal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    pub login: Digest,
}

/// A person's limits as a change left them.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct PersonEntryFields {
    pub by: Principal,
    pub principal: Principal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
    pub grants: Grants,
    /// Covers every limit, including those that would reveal a path.
    pub settings_hash: Digest,
}

impl PersonEntryFields {
    pub fn new(by: &Principal, person: &Principal, limits: &PersonLimits, key: &DigestKey) -> Self {
        Self {
            by: by.clone(),
            principal: person.clone(),
            trust: limits.trust,
            grants: limits.grants.clone(),
            settings_hash: key.digest(DigestPurpose::Settings, &[to_text(limits).as_bytes()]),
        }
    }
}
