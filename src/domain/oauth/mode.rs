use serde::Deserialize;

/// Which authorization server clients are sent to for a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(
    variant_identifier,
    rename_all = "snake_case",
    expecting = "`builtin`, `external` or `off`"
)]
pub enum OAuthMode {
    Builtin,
    /// The configured issuers.
    External,
    Off,
}
