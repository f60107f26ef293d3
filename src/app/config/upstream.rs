//! `[upstreams.NAME]`: another MCP server, and how it is mounted.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time;

use reqwest::header::{HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::environment::ProcessEnvironment;
use super::install_settings::InstallSettings;
use super::key_error::{ConfigKeyError, KeyErrorContext};
use super::known_secrets::KnownSecrets;
use super::secret::SecretSetting;
use super::setting_types::DurationSetting;
use crate::domain::access::Classification;
use crate::domain::primitives::{Digest, Invalid, UpstreamName, ZoneName, to_text};
use crate::domain::tools::policy::Risk;
use crate::domain::tools::upstream::{PinMode, ToolPrefix, UpstreamMount};

const DEFAULT_TIMEOUT: time::Duration = time::Duration::from_secs(120);
const MAX_TIMEOUT: time::Duration = time::Duration::from_secs(24 * 3600);

#[derive(Debug, Clone)]
pub struct UpstreamConfig {
    pub mount: UpstreamMount,
    pub address: UpstreamAddress,
}

pub type NamedSecrets = BTreeMap<String, SecretString>;

#[derive(Clone)]
pub enum UpstreamAddress {
    Http { url: Url, headers: NamedSecrets },
    Stdio { command: Vec<String>, env: NamedSecrets, folder: PathBuf },
}

impl UpstreamAddress {
    /// Changes with any part of the address, its secrets included.
    pub fn fingerprint(&self) -> Digest {
        fn exposed(secrets: &NamedSecrets) -> Vec<(&String, &str)> {
            secrets.iter().map(|(name, secret)| (name, secret.expose_secret())).collect()
        }
        Digest::of(match self {
            Self::Http { url, headers } => to_text(&(url, exposed(headers))),
            Self::Stdio { command, env, folder } => {
                to_text(&(command, exposed(env), folder.as_os_str()))
            }
        })
    }
}

/// A URL or a command line may hold a token.
impl std::fmt::Debug for UpstreamAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Http { .. } => "Http",
            Self::Stdio { .. } => "Stdio",
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with `command` or `url`")]
pub struct UpstreamSection {
    command: Option<Vec<String>>,
    env: Option<BTreeMap<String, SecretSetting>>,
    url: Option<SecretSetting>,
    headers: Option<BTreeMap<String, SecretSetting>>,
    prefix: Option<ToolPrefix>,
    classification: Option<Classification>,
    zone: Option<ZoneName>,
    untrusted: Option<bool>,
    default_risk: Option<Risk>,
    #[serde(default)]
    pin: PinSetting,
    timeout: Option<DurationSetting>,
}

#[derive(Default, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`enforce` or `record`")]
enum PinSetting {
    #[default]
    Enforce,
    Record,
}

impl UpstreamSection {
    pub fn resolve(
        self,
        name: UpstreamName,
        InstallSettings { environment, zones, .. }: &InstallSettings,
        known: &mut KnownSecrets,
    ) -> Result<UpstreamConfig, ConfigKeyError> {
        let address = match (self.command, self.env, self.url, self.headers) {
            (Some(command), env, None, None) => child(command, env, environment, known),
            (None, None, Some(url), headers) => remote(url, headers, environment, known),
            (Some(_), _, Some(_), _) => {
                Err(ConfigKeyError::new("url", "write `command` or `url`, not both"))
            }
            (None, _, None, _) => Err(ConfigKeyError::new(
                "command",
                "write `command` to run a server, or `url` to reach one that is running",
            )),
            (Some(_), _, None, Some(_)) => {
                Err(ConfigKeyError::new("headers", "they go with `url`; a `command` takes `env`"))
            }
            (None, Some(_), Some(_), _) => {
                Err(ConfigKeyError::new("env", "it goes with `command`; a `url` takes `headers`"))
            }
        }?;
        let timeout = self.timeout.map_or(DEFAULT_TIMEOUT, |DurationSetting(timeout)| timeout);
        if timeout.is_zero() || timeout > MAX_TIMEOUT {
            return Err(ConfigKeyError::new(
                "timeout",
                "write a duration above zero, and of at most 24h",
            ));
        }
        let zone = self.zone.unwrap_or_else(ZoneName::us_nexus);
        zones.require(&zone).at("zone")?;
        let mount = UpstreamMount {
            prefix: self.prefix.map_or_else(|| format!("{name}_").parse(), Ok).at("prefix")?,
            upstream: name,
            classification: self.classification.unwrap_or(Classification::Internal),
            default_risk: self.default_risk.unwrap_or(Risk::Destructive),
            pinning: match self.pin {
                PinSetting::Enforce => PinMode::Enforce,
                PinSetting::Record => PinMode::Record,
            },
            timeout,
            clearance: zones.clearance(&zone),
            untrusted: self.untrusted,
        };
        Ok(UpstreamConfig { mount, address })
    }
}

type SecretSettings = Option<BTreeMap<String, SecretSetting>>;

fn child(
    mut command: Vec<String>,
    env: SecretSettings,
    environment: &ProcessEnvironment,
    known: &mut KnownSecrets,
) -> Result<UpstreamAddress, ConfigKeyError> {
    let program = command.first_mut().filter(|program| !program.trim().is_empty());
    let program = program.ok_or_else(|| {
        ConfigKeyError::new(
            "command",
            "write the program and its arguments, as in [\"npx\", \"-y\", \"…\"]",
        )
    })?;
    // A bare name is looked up in PATH.
    if program.contains('/') {
        *program = environment.path(program.as_ref()).at("command")?.display().to_string();
    }
    known.add_command(&command);
    let env = secrets("env", env, environment, known, |name, value| {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(Invalid::new("a variable needs a name with no `=`, and can hold no NUL"));
        }
        Ok(())
    })?;
    Ok(UpstreamAddress::Stdio { command, env, folder: environment.folder.clone() })
}

fn remote(
    url: SecretSetting,
    headers: SecretSettings,
    environment: &ProcessEnvironment,
    known: &mut KnownSecrets,
) -> Result<UpstreamAddress, ConfigKeyError> {
    let url = Url::parse(url.resolve(environment).at("url")?.expose_secret()).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        ConfigKeyError::new(
            "url",
            "write an http or https address, such as \"http://127.0.0.1:3001/mcp\"",
        )
    })?;
    known.add_url(url.as_str());
    let mut seen = Vec::new();
    let headers = secrets("headers", headers, environment, known, |name, value| {
        let name = HeaderName::try_from(name)
            .map_err(|_| Invalid::new("a header's name has no spaces and no colon"))?;
        HeaderValue::try_from(value).map_err(|_| {
            Invalid::new("a header's value is one line, with no control characters")
        })?;
        if seen.contains(&name) {
            return Err(Invalid::new("this header is also set in another letter case; keep one"));
        }
        seen.push(name);
        Ok(())
    })?;
    Ok(UpstreamAddress::Http { url, headers })
}

fn secrets(
    table: &str,
    written: SecretSettings,
    environment: &ProcessEnvironment,
    known: &mut KnownSecrets,
    mut check: impl FnMut(&str, &str) -> Result<(), Invalid>,
) -> Result<NamedSecrets, ConfigKeyError> {
    let resolved = written.into_iter().flatten().map(|(name, secret)| {
        let key = format!("{table}.{}", name.escape_debug());
        let is_from_elsewhere = !matches!(secret, SecretSetting::Text(_));
        let secret = secret.resolve(environment).at(&key)?;
        known.add_named(&name, secret.expose_secret(), is_from_elsewhere);
        check(&name, secret.expose_secret()).at(&key)?;
        Ok((name, secret))
    });
    resolved.collect()
}
