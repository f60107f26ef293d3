/// Why a client's request is refused. The text repeats nothing that the client sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{why}")]
pub struct OAuthRejection {
    pub code: OAuthErrorCode,
    pub why: String,
}

/// As RFCs 6749, 7591 and 8707 name them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OAuthErrorCode {
    AccessDenied,
    InvalidClient,
    InvalidClientMetadata,
    InvalidGrant,
    InvalidRedirectUri,
    InvalidRequest,
    InvalidScope,
    InvalidTarget,
    TemporarilyUnavailable,
    UnauthorizedClient,
    UnsupportedGrantType,
    UnsupportedResponseType,
}

impl OAuthErrorCode {
    pub fn because(self, why: impl ToString) -> OAuthRejection {
        OAuthRejection { code: self, why: why.to_string() }
    }
}
