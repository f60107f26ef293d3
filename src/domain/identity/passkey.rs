//! Passkeys (WebAuthn). The same check serves a sign-in, a decision, and an auditor who is offline.

use aws_lc_rs::signature::{self, ParsedPublicKey, VerificationAlgorithm};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::domain::primitives::{Base64Url, Digest, PasskeyId, Time, is_loopback, is_protected};

const MAX_PASSKEYS: usize = 20;
const MAX_LABEL_CHARACTERS: usize = 64;
/// The flags for "the user was present" and "the user was verified".
const PRESENT_AND_VERIFIED: u8 = 0b101;

/// The site that passkeys belong to.
#[derive(Debug, Clone, PartialEq)]
pub struct RelyingParty {
    pub id: String,
    pub origin: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passkey {
    pub id: PasskeyId,
    /// The authenticator's own name for it.
    pub credential: Base64Url,
    pub key: PasskeyPublicKey,
    pub label: String,
    pub created_at: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PasskeyPublicKey {
    /// A DER `SubjectPublicKeyInfo`.
    pub spki: Base64Url,
    /// By its COSE number.
    pub algorithm: i32,
    pub rp_id: String,
}

/// What an authenticator signed, and its signature.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PasskeyAssertion {
    pub authenticator_data: Base64Url,
    pub client_data: Base64Url,
    pub signature: Base64Url,
}

/// What a browser sends when it has used a passkey.
#[derive(Debug, Clone, Deserialize)]
pub struct PasskeyResponse {
    pub credential: Base64Url,
    #[serde(flatten)]
    pub assertion: PasskeyAssertion,
}

/// What a browser sends when it has made one. No attestation is asked for, so nothing is signed.
#[derive(Debug, Deserialize)]
pub struct PasskeyCreation {
    credential: Base64Url,
    spki: Base64Url,
    algorithm: i32,
    authenticator_data: Base64Url,
    client_data: Base64Url,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WebAuthnClientData {
    r#type: String,
    challenge: Base64Url,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PasskeyError {
    #[error("passkeys need a `public_url` with a host name, and https unless that is localhost")]
    NoRelyingParty,
    #[error("that passkey is not enrolled for this user")]
    Unknown,
    #[error("that passkey is enrolled already")]
    Duplicate,
    #[error("a user has at most {MAX_PASSKEYS} passkeys; remove one first")]
    TooMany,
    #[error("the passkey's public key is not of a kind that can be checked")]
    UnreadableKey,
    #[error("the passkey answered another site")]
    OtherSite,
    #[error("the passkey signed something else")]
    OtherChallenge,
    #[error("the passkey did not verify its user, by a fingerprint, a face or a PIN")]
    UserNotVerified,
    #[error("the passkey's signature does not match")]
    Forged,
}

impl RelyingParty {
    /// Browsers refuse an IP address, so a server on loopback goes by `localhost`.
    pub fn of(public_url: &Url) -> Result<Self, PasskeyError> {
        let mut url = public_url.clone();
        if is_loopback(&url) {
            url.set_host(Some("localhost")).map_err(|_| PasskeyError::NoRelyingParty)?;
        }
        let id = url.domain().filter(|_| is_protected(&url)).ok_or(PasskeyError::NoRelyingParty)?;
        Ok(Self { id: id.to_owned(), origin: url.origin().ascii_serialization() })
    }

    /// The one of a user's passkeys that signed `challenge` on our own pages.
    pub fn verify<'a>(
        &self,
        enrolled: &'a [Passkey],
        response: &PasskeyResponse,
        challenge: &Digest,
    ) -> Result<&'a Passkey, PasskeyError> {
        let passkey = enrolled.iter().find(|it| it.credential == response.credential);
        let passkey = passkey.ok_or(PasskeyError::Unknown)?;
        let origin = passkey.key.verify(&response.assertion, challenge)?;
        if origin == self.origin { Ok(passkey) } else { Err(PasskeyError::OtherSite) }
    }

    /// The passkey to add to those `enrolled`.
    pub fn enroll(
        &self,
        enrolled: &[Passkey],
        created: &PasskeyCreation,
        challenge: &Digest,
        label: &str,
        (id, now): (PasskeyId, Time),
    ) -> Result<Passkey, PasskeyError> {
        let PasskeyCreation { credential, spki, algorithm, authenticator_data, client_data } =
            created;
        let key =
            PasskeyPublicKey { spki: spki.clone(), algorithm: *algorithm, rp_id: self.id.clone() };
        key.parsed()?;
        if key.origin_of("webauthn.create", authenticator_data, client_data, challenge)?
            != self.origin
        {
            return Err(PasskeyError::OtherSite);
        }
        if enrolled.iter().any(|it| it.credential == *credential) {
            return Err(PasskeyError::Duplicate);
        }
        if enrolled.len() >= MAX_PASSKEYS {
            return Err(PasskeyError::TooMany);
        }
        let label = label.trim().chars().take(MAX_LABEL_CHARACTERS).collect();
        Ok(Passkey { id, credential: credential.clone(), key, label, created_at: now })
    }
}

impl PasskeyPublicKey {
    /// ES256, EdDSA and RS256.
    pub const ALGORITHMS: [i32; 3] = [-7, -8, -257];

    /// For a person to compare: the start of the key's SHA-256.
    pub fn fingerprint(&self) -> String {
        Digest::of(&self.spki.0).short(16)
    }

    /// Returns the origin of the page that asked for the signature.
    pub fn verify(
        &self,
        assertion: &PasskeyAssertion,
        challenge: &Digest,
    ) -> Result<String, PasskeyError> {
        let PasskeyAssertion { authenticator_data, client_data, signature } = assertion;
        let signed = [&authenticator_data.0[..], &Digest::of(&client_data.0).0].concat();
        self.parsed()?.verify_sig(&signed, &signature.0).map_err(|_| PasskeyError::Forged)?;
        self.origin_of("webauthn.get", authenticator_data, client_data, challenge)
    }

    fn origin_of(
        &self,
        ceremony: &str,
        authenticator_data: &Base64Url,
        client_data: &Base64Url,
        challenge: &Digest,
    ) -> Result<String, PasskeyError> {
        let client = serde_json::from_slice::<WebAuthnClientData>(&client_data.0).ok();
        let client = client.filter(|it| it.r#type == ceremony && it.challenge.0 == challenge.0);
        let client = client.ok_or(PasskeyError::OtherChallenge)?;
        match authenticator_data.0.strip_prefix(&Digest::of(&self.rp_id).0) {
            None => Err(PasskeyError::OtherSite),
            Some(_) if client.cross_origin => Err(PasskeyError::OtherSite),
            Some([flags, ..]) if flags & PRESENT_AND_VERIFIED == PRESENT_AND_VERIFIED => {
                Ok(client.origin)
            }
            Some(_) => Err(PasskeyError::UserNotVerified),
        }
    }

    fn parsed(&self) -> Result<ParsedPublicKey, PasskeyError> {
        let algorithm: &'static dyn VerificationAlgorithm = match self.algorithm {
            -7 => &signature::ECDSA_P256_SHA256_ASN1,
            -8 => &signature::ED25519,
            -257 => &signature::RSA_PKCS1_2048_8192_SHA256,
            _ => return Err(PasskeyError::UnreadableKey),
        };
        ParsedPublicKey::new(algorithm, &self.spki.0).map_err(|_| PasskeyError::UnreadableKey)
    }
}
