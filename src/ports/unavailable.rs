/// A backend could not answer. The text is for the operator, and holds no content or secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

impl Unavailable {
    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// What a port returns, unless it names another error.
pub type Result<T, E = Unavailable> = std::result::Result<T, E>;
