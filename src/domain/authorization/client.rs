//! A client, in each of the three ways that it can become known.

use std::{fmt, str::FromStr, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{ErrorCode, Fault, redirect::Redirect};
use crate::domain::{
    Invalid,
    digest::Digest,
    json::Json,
    name::{ConnectionName, TenantName, ZoneName},
    roster::Roster,
    time::Time,
};

/// Anyone may register, so those that no human has consented to are few and brief.
pub const MAX_UNUSED: u32 = 1000;
pub const UNUSED_LIFE: Duration = Duration::from_secs(24 * 3600);
/// Of a registration or a metadata document.
pub const METADATA_BYTES: usize = 16 * 1024;
const MAX_ID_BYTES: usize = 512;
const MAX_NAME_CHARACTERS: usize = 80;
const MAX_REDIRECTS: usize = 16;

/// One that we issued, or the address of a metadata document.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct ClientId(String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub id: ClientId,
    /// Its own claim, unless it was registered by hand.
    pub name: String,
    pub redirects: Vec<Redirect>,
    pub secret: Option<Digest>,
    pub registration: Registration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Registration {
    /// It lasts for good from its first consent.
    Dynamic {
        expires_at: Option<Time>,
    },
    /// Read afresh for each consent, and never stored.
    Document,
    ByHand(Enrolment),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Enrolment {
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
pub enum AuthMethod {
    None,
    ClientSecretPost,
    ClientSecretBasic,
}

impl Client {
    /// Reads what a client says of itself (RFC 7591).
    pub fn described(
        id: ClientId,
        metadata: &Json,
        registration: Registration,
    ) -> Result<Self, Fault> {
        let name = metadata.get("client_name").and_then(Json::as_str).unwrap_or_default();
        let name = name.trim().chars().take(MAX_NAME_CHARACTERS).collect();
        let redirects =
            redirects(metadata).map_err(|why| ErrorCode::InvalidRedirectUri.because(why));
        Ok(Self { id, name, redirects: redirects?, secret: None, registration })
    }

    pub fn of_document(id: ClientId, document: &Json) -> Result<Self, Fault> {
        if document.get("client_id").and_then(Json::as_str) != Some(id.as_str()) {
            return Err(ErrorCode::InvalidClient
                .because("the client's metadata document names another `client_id`"));
        }
        Self::described(id, document, Registration::Document)
    }

    pub fn enrolment(&self) -> Option<&Enrolment> {
        match &self.registration {
            Registration::ByHand(enrolment) => Some(enrolment),
            Registration::Dynamic { .. } | Registration::Document => None,
        }
    }

    pub fn expires_at(&self) -> Option<Time> {
        match self.registration {
            Registration::Dynamic { expires_at } => expires_at,
            Registration::Document | Registration::ByHand(_) => None,
        }
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.expires_at().is_none_or(|end| now < end)
            && self.enrolment().is_none_or(|enrolment| enrolment.revoked_at.is_none())
    }

    /// One that acts alone is also revoked with its connection.
    pub fn is_live_in(&self, roster: &Roster, now: Time) -> bool {
        self.is_live(now) && !self.own_credential().is_some_and(|own| roster.has_revoked(own))
    }

    /// A client that was registered by hand with no redirect acts alone, as the connection that
    /// has this credential. No other may use client credentials.
    pub fn own_credential(&self) -> Option<&Digest> {
        self.secret.as_ref().filter(|_| self.enrolment().is_some() && self.redirects.is_empty())
    }

    /// A client that has no secret may send one, as some do whatever they were told.
    pub fn authenticate(&self, sent: Option<&SecretString>) -> Result<(), Fault> {
        let sent = sent.map(|secret| Digest::of(secret.expose_secret())).unwrap_or_default();
        if self.secret.is_none_or(|secret| secret.equals_in_constant_time(&sent)) {
            return Ok(());
        }
        Err(ErrorCode::InvalidClient.because("the client's secret is missing or wrong"))
    }

    pub fn unknown() -> Fault {
        ErrorCode::InvalidClient.because(
            "there is no such client; it may have expired or been revoked, so add the server again",
        )
    }
}

fn redirects(metadata: &Json) -> Result<Vec<Redirect>, Invalid> {
    match metadata.get("redirect_uris") {
        Some(Json::Array(listed)) if (1..=MAX_REDIRECTS).contains(&listed.len()) => {
            listed.iter().map(|redirect| redirect.as_str().unwrap_or_default().parse()).collect()
        }
        _ => Err(Invalid(format!("`redirect_uris` must list 1 to {MAX_REDIRECTS} addresses"))),
    }
}

impl AuthMethod {
    pub const ALL: [Self; 3] = [Self::None, Self::ClientSecretPost, Self::ClientSecretBasic];

    pub fn asked_in(metadata: &Json) -> Result<Self, Fault> {
        let asked = metadata.get("token_endpoint_auth_method").and_then(Json::as_str);
        asked.map_or(Ok(Self::None), str::parse).map_err(|_| {
            ErrorCode::InvalidClientMetadata.because(
                "`token_endpoint_auth_method` is `none`, `client_secret_post` or `client_secret_basic`",
            )
        })
    }
}

impl ClientId {
    pub fn new(entropy: [u8; 16]) -> Self {
        Self(format!("dw_client_{}", hex::encode(entropy)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How the ledger names it, since a stranger may have chosen the text.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

impl FromStr for ClientId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.len() <= MAX_ID_BYTES && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(Self(text.to_owned()));
        }
        Err(Invalid(format!("a client's id has at most {MAX_ID_BYTES} visible ASCII characters")))
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
