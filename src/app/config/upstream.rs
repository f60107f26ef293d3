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
use super::sandbox::SandboxSection;
use super::secret::SecretSetting;
use super::setting_types::{DurationSetting, ListSetting};
use crate::app::upstream_login::UpstreamAuthSettings;
use crate::domain::access::Classification;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::{Digest, Invalid, UpstreamName, ZoneName, to_text};
use crate::domain::secrets::KnownSecrets;
use crate::domain::tools::InputKinds;
use crate::domain::tools::policy::Risk;
use crate::domain::tools::upstream::{PinMode, ToolPrefix, UpstreamMount};

const DEFAULT_TIMEOUT: time::Duration = time::Duration::from_secs(120);
const MAX_TIMEOUT: time::Duration = time::Duration::from_secs(24 * 3600);
const MAX_IDLE: time::Duration = time::Duration::from_secs(30 * 24 * 3600);

#[derive(Debug, Clone)]
pub struct UpstreamConfig {
    pub mount: UpstreamMount,
    pub address: UpstreamAddress,
    pub auth: Option<UpstreamAuthSettings>,
    pub is_isolated: bool,
    pub idle: Option<time::Duration>,
    pub sandbox: Option<SandboxSection>,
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
    enabled: Option<bool>,
    command: Option<Vec<SecretSetting>>,
    cwd: Option<PathBuf>,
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
    auth: Option<AuthSetting>,
    client_id: Option<String>,
    client_secret: Option<SecretSetting>,
    scopes: Option<ListSetting<String>>,
    relay: Option<ListSetting<RelaySetting>>,
    isolation: Option<IsolationSetting>,
    idle: Option<DurationSetting>,
    sandbox: Option<SandboxSection>,
}

#[derive(Default, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`enforce` or `record`")]
enum PinSetting {
    #[default]
    Enforce,
    Record,
}

#[derive(Deserialize)]
#[serde(
    variant_identifier,
    rename_all = "kebab-case",
    expecting = "`oauth`, `oauth-per-user` or `client-credentials`"
)]
enum AuthSetting {
    Oauth,
    OauthPerUser,
    ClientCredentials,
}

#[derive(PartialEq, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`elicitation` or `sampling`")]
enum RelaySetting {
    Elicitation,
    Sampling,
}

#[derive(PartialEq, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`shared` or `connection`")]
enum IsolationSetting {
    Shared,
    Connection,
}

impl UpstreamSection {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    fn take_auth(
        &mut self,
        environment: &ProcessEnvironment,
        known: &mut KnownSecrets,
    ) -> Result<Option<UpstreamAuthSettings>, ConfigKeyError> {
        let client_secret = self
            .client_secret
            .take()
            .map(|it| it.resolve(environment))
            .transpose()
            .at("client_secret")?;
        client_secret.iter().for_each(|secret| known.add(secret.expose_secret()));
        let (client_id, scopes) = (self.client_id.take(), self.scopes.take());
        let has_header = self
            .headers
            .iter()
            .flatten()
            .any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let mode = match self.auth {
            None if client_id.is_none() && client_secret.is_none() && scopes.is_none() => {
                return Ok(None);
            }
            None => {
                Err("write it too, or `client_id`, `client_secret` and `scopes` would do nothing")
            }
            Some(_) if self.url.is_none() => Err("it goes with `url`"),
            Some(_) if has_header => Err("write it or an `Authorization` header, not both"),
            Some(_) if client_secret.is_some() && client_id.is_none() => {
                Err("its `client_secret` needs a `client_id`")
            }
            Some(AuthSetting::ClientCredentials) if client_secret.is_none() => {
                Err("it needs `client_id` and `client_secret`")
            }
            Some(AuthSetting::ClientCredentials) => Ok(UpstreamAuthMode::ClientCredentials),
            Some(AuthSetting::Oauth) => Ok(UpstreamAuthMode::Oauth),
            Some(AuthSetting::OauthPerUser) => Ok(UpstreamAuthMode::OauthPerUser),
        };
        let scopes = scopes.map(|all| {
            all.0.iter().flat_map(|it| it.split_whitespace()).map(str::to_owned).collect()
        });
        Ok(Some(UpstreamAuthSettings { mode: mode.at("auth")?, client_id, client_secret, scopes }))
    }

    pub fn resolve(
        mut self,
        name: UpstreamName,
        InstallSettings { environment, zones, .. }: &InstallSettings,
        known: &mut KnownSecrets,
    ) -> Result<UpstreamConfig, ConfigKeyError> {
        let auth = self.take_auth(environment, known)?;
        for (key, is_set) in [("sandbox", self.sandbox.is_some()), ("cwd", self.cwd.is_some())] {
            if is_set && self.command.is_none() {
                return Err(ConfigKeyError::new(key, "it goes with `command`"));
            }
        }
        let idle = self.idle.map(|idle| idle.0);
        if idle.is_some_and(|idle| idle.is_zero() || idle > MAX_IDLE) {
            return Err(ConfigKeyError::new(
                "idle",
                "write a duration above zero, and of at most 30d, or leave it out",
            ));
        }
        let address = match (self.command, self.env, self.url, self.headers) {
            (Some(command), env, None, None) => child(command, env, self.cwd, environment, known),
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
            relay: self.relay.map(|ListSetting(kinds)| InputKinds {
                elicitation: kinds.contains(&RelaySetting::Elicitation),
                sampling: kinds.contains(&RelaySetting::Sampling),
            }),
        };
        let sandbox =
            self.sandbox.map(|sandbox| sandbox.resolve(environment)).transpose().at("sandbox")?;
        let is_isolated = self.isolation == Some(IsolationSetting::Connection);
        Ok(UpstreamConfig { mount, address, auth, is_isolated, idle, sandbox })
    }
}

type SecretSettings = Option<BTreeMap<String, SecretSetting>>;

fn child(
    written: Vec<SecretSetting>,
    env: SecretSettings,
    cwd: Option<PathBuf>,
    environment: &ProcessEnvironment,
    known: &mut KnownSecrets,
) -> Result<UpstreamAddress, ConfigKeyError> {
    let mut command = Vec::new();
    for argument in written {
        let is_from_elsewhere = !matches!(argument, SecretSetting::Text(_));
        let argument = argument.resolve(environment).at("command")?.expose_secret().to_owned();
        if is_from_elsewhere {
            known.add_named("", &argument, true);
        }
        command.push(argument);
    }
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
    let folder = environment.path(cwd.as_ref().unwrap_or(&environment.folder)).at("cwd")?;
    Ok(UpstreamAddress::Stdio { command, env, folder })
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
