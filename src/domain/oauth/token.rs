//! What a client brings to the token endpoint, and what it takes away. Only digests are stored.

use std::{convert::Infallible, str::FromStr};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::error::{OAuthErrorCode, OAuthRejection};
use super::parameters::OAuthParameters;
use super::redirect_uri::RedirectUri;
use crate::domain::access::{Scope, Scopes};
use crate::domain::identity::{Connection, TokenPermissions, token_permissions};
use crate::domain::primitives::{ClientId, ConnectionId, Digest, DigestKey, DigestPurpose, Time};

pub const GRANT_TYPES: [&str; 3] = ["authorization_code", "refresh_token", "client_credentials"];
/// A connection's oldest access token makes way for the next.
pub const MAX_ACCESS_TOKENS: u32 = 256;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AccessToken {
    pub digest: Digest,
    pub connection: ConnectionId,
    pub scopes: Scopes,
    pub expires_at: Time,
}

/// A secret stem that a whole family shares, and then a secret of its own. By the stem a spent
/// token is known for as long as its family lasts, though nothing is stored for it.
pub struct RefreshToken(pub SecretString);

pub enum TokenRequestGrant {
    Family(CodeOrRefreshToken),
    ClientCredentials,
}

/// What shows that a client is the heir of a consent.
pub enum CodeOrRefreshToken {
    Code { code: Digest, verifier: SecretString, redirect: Option<RedirectUri> },
    Refresh(RefreshToken),
}

/// Who the client says it is. Some leave even the id out, and their grant then names them.
pub struct ClientCredentials {
    pub id: Option<ClientId>,
    pub secret: Option<SecretString>,
}

impl AccessToken {
    pub fn grant(self, connection: &Connection) -> TokenPermissions {
        let Self { digest, scopes, expires_at, .. } = self;
        let (proof, credential) =
            (token_permissions::VerifiedToken::AccessToken(digest), connection.credential);
        TokenPermissions { proof, credential, zone: None, groups: None, scopes, expires_at }
    }
}

impl TokenRequestGrant {
    pub fn read(form: &OAuthParameters) -> Result<Self, OAuthRejection> {
        let proof = match form.required::<String>("grant_type")?.as_str() {
            "authorization_code" => CodeOrRefreshToken::Code {
                code: Digest::of(form.required::<String>("code")?),
                verifier: form.required::<String>("code_verifier")?.into(),
                redirect: form.optional("redirect_uri")?,
            },
            "refresh_token" => CodeOrRefreshToken::Refresh(form.required("refresh_token")?),
            "client_credentials" => return Ok(Self::ClientCredentials),
            _ => {
                let why = format!("`grant_type` is one of {}", GRANT_TYPES.join(", "));
                return Err(OAuthErrorCode::UnsupportedGrantType.because(why));
            }
        };
        Ok(Self::Family(proof))
    }
}

impl ClientCredentials {
    /// `header` is what `Authorization: Basic` held, under the same names as in a form.
    pub fn read(form: &OAuthParameters, header: &OAuthParameters) -> Result<Self, OAuthRejection> {
        let id = agreed(form.optional("client_id")?, header.optional("client_id")?)?;
        let secret: Option<String> =
            agreed(form.optional("client_secret")?, header.optional("client_secret")?)?;
        Ok(Self { id, secret: secret.map(Into::into) })
    }
}

fn agreed<T: PartialEq>(
    in_form: Option<T>,
    in_header: Option<T>,
) -> Result<Option<T>, OAuthRejection> {
    match (in_form, in_header) {
        (Some(one), Some(other)) if one != other => Err(OAuthErrorCode::InvalidRequest
            .because("the form and the `Authorization` header name different credentials")),
        (one, other) => Ok(one.or(other)),
    }
}

/// A token may have fewer scopes than were granted, and never more.
pub fn narrowed(granted: &Scopes, asked: Option<Scopes>) -> Result<Scopes, OAuthRejection> {
    let asked = asked.unwrap_or_else(|| granted.clone());
    if Scope::ALL.into_iter().all(|scope| !asked.cover(scope) || granted.cover(scope)) {
        return Ok(asked);
    }
    Err(OAuthErrorCode::InvalidScope.because(format!("only `{granted}` was granted")))
}

impl RefreshToken {
    pub fn first(stem: [u8; 16], entropy: [u8; 32]) -> Self {
        Self(format!("dw_ort_{}_{}", hex::encode(stem), hex::encode(entropy)).into())
    }

    /// The token that is `steps` replacements on. Each is derived from the one before, so that every
    /// repeat of a refresh gets the same token, though none is stored.
    pub fn successor(&self, key: &DigestKey, steps: usize) -> Self {
        let next = |token: Self, _| {
            let secret =
                key.digest(DigestPurpose::RefreshToken, &[token.0.expose_secret().as_bytes()]);
            Self(format!("{}_{secret}", token.stem()).into())
        };
        (0..steps).fold(Self(self.0.clone()), next)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.0.expose_secret())
    }

    pub fn stem_digest(&self) -> Digest {
        Digest::of(self.stem())
    }

    fn stem(&self) -> &str {
        self.0.expose_secret().rsplit_once('_').map_or("", |(stem, _)| stem)
    }
}

impl FromStr for RefreshToken {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.into()))
    }
}
