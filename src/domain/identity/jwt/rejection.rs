/// Why a token is not accepted. It is for the operator's log, and repeats nothing of the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JwtRejection(pub &'static str);
