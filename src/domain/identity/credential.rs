use secrecy::{ExposeSecret, SecretString};

use crate::domain::primitives::{Digest, DigestKey, DigestPurpose, Invalid};

const API_KEY_PREFIX: &str = "dw_live_";
const HUMAN_TOKEN_PREFIX: &str = "dw_human_";
const SESSION_PREFIX: &str = "dw_session_";
const INVITATION_PREFIX: &str = "dw_invite_";
const ACCESS_TOKEN_PREFIX: &str = "dw_oat_";
const CODE_PREFIX: &str = "dw_code_";
const CLIENT_SECRET_PREFIX: &str = "dw_secret_";
const MIN_TOKEN_LENGTH: usize = 32;
const MIN_DISTINCT_CHARACTERS: usize = 2;

/// A newly made credential. The secret is shown once; only its digest is stored.
pub struct NewCredential {
    pub secret: SecretString,
    pub digest: Digest,
}

impl NewCredential {
    pub fn api_key(entropy: [u8; 32]) -> Self {
        Self::with_prefix(API_KEY_PREFIX, entropy)
    }

    pub fn human_token(entropy: [u8; 32]) -> Self {
        Self::with_prefix(HUMAN_TOKEN_PREFIX, entropy)
    }

    pub fn session(entropy: [u8; 32]) -> Self {
        Self::with_prefix(SESSION_PREFIX, entropy)
    }

    pub fn invitation(entropy: [u8; 32]) -> Self {
        Self::with_prefix(INVITATION_PREFIX, entropy)
    }

    pub fn access_token(entropy: [u8; 32]) -> Self {
        Self::with_prefix(ACCESS_TOKEN_PREFIX, entropy)
    }

    pub fn authorization_code(entropy: [u8; 32]) -> Self {
        Self::with_prefix(CODE_PREFIX, entropy)
    }

    pub fn client_secret(entropy: [u8; 32]) -> Self {
        Self::with_prefix(CLIENT_SECRET_PREFIX, entropy)
    }

    /// With 256 random bits there is nothing to guess, so a plain hash protects it.
    fn with_prefix(prefix: &str, entropy: [u8; 32]) -> Self {
        let secret = format!("{prefix}{}", hex::encode(entropy));
        Self { digest: Digest::of(&secret), secret: secret.into() }
    }
}

/// The digest under which `bearer` would be stored, if it has the form of an API key.
pub fn api_key_digest(bearer: &str) -> Option<Digest> {
    bearer.starts_with(API_KEY_PREFIX).then(|| Digest::of(bearer))
}

/// The digest under which `bearer` would be stored, if it has the form of our own access tokens.
pub fn access_token_digest(bearer: &str) -> Option<Digest> {
    bearer.starts_with(ACCESS_TOKEN_PREFIX).then(|| Digest::of(bearer))
}

/// The digest under which `bearer` would be stored, if it has the form of a user's token.
pub fn human_token_digest(bearer: &str) -> Option<Digest> {
    bearer.starts_with(HUMAN_TOKEN_PREFIX).then(|| Digest::of(bearer))
}

/// A token that the operator chose and put in the config.
#[derive(Clone)]
pub struct ConfiguredToken(Digest);

impl ConfiguredToken {
    pub fn for_agent(token: &SecretString) -> Result<Self, Invalid> {
        if human_token_digest(token.expose_secret()).is_some() {
            return Err(Invalid::new("that is a user's token, which no agent may hold"));
        }
        Self::new(token)
    }

    pub fn for_human(token: &SecretString, agents: Option<&Self>) -> Result<Self, Invalid> {
        let text = token.expose_secret();
        if api_key_digest(text).is_some() || agents.is_some_and(|agents| agents.matches(text)) {
            return Err(Invalid::new(
                "it must differ from `token` and from every API key, or an agent could approve its own calls",
            ));
        }
        Self::new(token)
    }

    fn new(token: &SecretString) -> Result<Self, Invalid> {
        let token = token.expose_secret();
        let distinct = token.bytes().collect::<std::collections::BTreeSet<_>>().len();
        let fault = if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            "may hold only visible ASCII characters, as it travels in a header".to_owned()
        } else if token.len() < MIN_TOKEN_LENGTH {
            format!("needs at least {MIN_TOKEN_LENGTH} characters")
        } else if distinct < MIN_DISTINCT_CHARACTERS {
            "is one character repeated".to_owned()
        } else {
            return Ok(Self(Digest::of(token)));
        };
        Err(Invalid(format!("the token {fault}; make one with `openssl rand -hex 32`")))
    }

    /// Digests are compared, so neither the content nor the length shows in the time taken.
    pub fn matches(&self, bearer: &str) -> bool {
        self.0.equals_in_constant_time(&Digest::of(bearer))
    }

    /// Keyed, since a token that a person chose might be guessed from a plain hash.
    pub fn stored_digest(&self, key: &DigestKey) -> Digest {
        key.digest(DigestPurpose::StaticToken, &[&self.0.0])
    }
}
