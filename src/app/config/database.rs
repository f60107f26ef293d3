use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{environment::ProcessEnvironment, secret::SecretSetting};
use crate::domain::primitives::Invalid;

#[derive(Debug, Clone)]
pub enum DatabaseLocation {
    Sqlite(PathBuf),
    Postgres(SecretString),
}

impl DatabaseLocation {
    /// The driver takes any scheme, and dials its default host if the URL names none.
    pub fn postgres(url: &SecretString) -> Result<Self, Invalid> {
        let url = url.expose_secret().trim();
        let (scheme, _) = url.split_once("://").unwrap_or_default();
        if !matches!(scheme.to_ascii_lowercase().as_str(), "postgres" | "postgresql") {
            return Err(Invalid::new("write postgres://user:password@host/database"));
        }
        Url::parse(url).map(|_| Self::Postgres(url.into())).map_err(|why| {
            Invalid(format!(
                "{why}; write postgres://user:password@host/database, and percent-encode any \
                 `/`, `?`, `#` or `@` in the password"
            ))
        })
    }

    pub(super) fn resolve(
        url: Option<SecretSetting>,
        data_dir: &Path,
        environment: &ProcessEnvironment,
    ) -> Result<Self, Invalid> {
        let Some(url) = url else { return Ok(Self::Sqlite(data_dir.join("doorward.db"))) };
        let secret = url.resolve(environment)?;
        let url = secret.expose_secret().trim();
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => Self::postgres(&secret),
            "sqlite" => sqlite(rest.strip_prefix("//").unwrap_or(rest), environment),
            _ => Err(Invalid::new(
                "write postgres://user:password@host/database, or sqlite: and a file's path",
            )),
        }
    }
}

fn sqlite(path: &str, environment: &ProcessEnvironment) -> Result<DatabaseLocation, Invalid> {
    if path == ":memory:" || path.contains('?') {
        return Err(Invalid::new("after sqlite: write only a file's path, with no options"));
    }
    environment.path(Path::new(path)).map(DatabaseLocation::Sqlite)
}
