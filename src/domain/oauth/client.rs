//! A client, in each of the three ways that it can become known.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::error::{OAuthErrorCode, OAuthRejection};
use super::redirect_uri::RedirectUri;
use crate::domain::identity::ConnectionList;
use crate::domain::primitives::{
    ClientId, ConnectionName, Digest, Invalid, Json, TenantName, Time, ZoneName,
};

/// Anyone may register, so those that no human has consented to are few and brief.
pub const MAX_UNUSED: u32 = 1000;
pub const UNUSED_LIFE: Duration = Duration::from_secs(24 * 3600);
/// Of a registration or a metadata document.
pub const METADATA_BYTES: usize = 16 * 1024;
const MAX_NAME_CHARACTERS: usize = 80;
const MAX_REDIRECTS: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OAuthClient {
    pub id: ClientId,
    /// Its own claim, unless it was registered by hand.
    pub name: String,
    pub redirects: Vec<RedirectUri>,
    pub secret: Option<Digest>,
    pub registration: ClientRegistration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientRegistration {
    /// It lasts for good from its first consent.
    Dynamic {
        expires_at: Option<Time>,
    },
    /// Read afresh for each consent, and never stored.
    Document,
    ByHand(ManualRegistration),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ManualRegistration {
    pub tenant: TenantName,
    pub name: ConnectionName,
    /// What the consent page offers first.
    pub zone: ZoneName,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}

/// How a client asks to prove itself at the token endpoint. A secret is taken in either place.
#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ClientAuthMethod {
    None,
    ClientSecretPost,
    ClientSecretBasic,
}

impl OAuthClient {
    /// Reads what a client says of itself (RFC 7591).
    pub fn described(
        id: ClientId,
        metadata: &Json,
        registration: ClientRegistration,
    ) -> Result<Self, OAuthRejection> {
        let name = metadata.get("client_name").and_then(Json::as_str).unwrap_or_default();
        let name = name.trim().chars().take(MAX_NAME_CHARACTERS).collect();
        let redirects =
            redirects(metadata).map_err(|why| OAuthErrorCode::InvalidRedirectUri.because(why));
        Ok(Self { id, name, redirects: redirects?, secret: None, registration })
    }

    pub fn of_document(id: ClientId, document: &Json) -> Result<Self, OAuthRejection> {
        if document.get("client_id").and_then(Json::as_str) != Some(id.as_str()) {
            return Err(OAuthErrorCode::InvalidClient
                .because("the client's metadata document names another `client_id`"));
        }
        Self::described(id, document, ClientRegistration::Document)
    }

    pub fn registration(&self) -> Option<&ManualRegistration> {
        match &self.registration {
            ClientRegistration::ByHand(registration) => Some(registration),
            ClientRegistration::Dynamic { .. } | ClientRegistration::Document => None,
        }
    }

    pub fn expires_at(&self) -> Option<Time> {
        match self.registration {
            ClientRegistration::Dynamic { expires_at } => expires_at,
            ClientRegistration::Document | ClientRegistration::ByHand(_) => None,
        }
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.expires_at().is_none_or(|end| now < end)
            && self.registration().is_none_or(|registration| registration.revoked_at.is_none())
    }

    /// One that acts alone is also revoked with its connection.
    pub fn is_live_in(&self, list: &ConnectionList, now: Time) -> bool {
        self.is_live(now) && !self.own_credential().is_some_and(|own| list.has_revoked(own))
    }

    /// A client that was registered by hand with no redirect acts alone, as the connection that
    /// has this credential. No other may use client credentials.
    pub fn own_credential(&self) -> Option<&Digest> {
        self.secret.as_ref().filter(|_| self.registration().is_some() && self.redirects.is_empty())
    }

    /// A client that has no secret may send one, as some do whatever they were told.
    pub fn authenticate(&self, sent: Option<&SecretString>) -> Result<(), OAuthRejection> {
        let sent = sent.map(|secret| Digest::of(secret.expose_secret())).unwrap_or_default();
        if self.secret.is_none_or(|secret| secret.equals_in_constant_time(&sent)) {
            return Ok(());
        }
        Err(OAuthErrorCode::InvalidClient.because("the client's secret is missing or wrong"))
    }

    pub fn unknown() -> OAuthRejection {
        OAuthErrorCode::InvalidClient.because(
            "there is no such client; it may have expired or been revoked, so add the server again",
        )
    }
}

fn redirects(metadata: &Json) -> Result<Vec<RedirectUri>, Invalid> {
    match metadata.get("redirect_uris") {
        Some(Json::Array(listed)) if (1..=MAX_REDIRECTS).contains(&listed.len()) => {
            listed.iter().map(|redirect| redirect.as_str().unwrap_or_default().parse()).collect()
        }
        _ => Err(Invalid(format!("`redirect_uris` must list 1 to {MAX_REDIRECTS} addresses"))),
    }
}

impl ClientAuthMethod {
    pub const ALL: [Self; 3] = [Self::None, Self::ClientSecretPost, Self::ClientSecretBasic];

    pub fn asked_in(metadata: &Json) -> Result<Self, OAuthRejection> {
        let asked = metadata.get("token_endpoint_auth_method").and_then(Json::as_str);
        asked.map_or(Ok(Self::None), str::parse).map_err(|_| {
            OAuthErrorCode::InvalidClientMetadata.because(
                "`token_endpoint_auth_method` is `none`, `client_secret_post` or `client_secret_basic`",
            )
        })
    }
}
