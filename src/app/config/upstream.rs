//! `[upstreams.NAME]`: another MCP server, and how it is mounted.

use std::{collections::BTreeMap, path::PathBuf, time};

use reqwest::header::{HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::{
    environment::Environment,
    fault::{AtKey, Fault},
    secret::Secret,
    value::Duration,
};
use crate::domain::{
    Invalid,
    classification::Classification,
    digest::Digest,
    json::to_text,
    name::UpstreamName,
    policy::risk::Risk,
    upstream::mount::{Mount, Pinning, Prefix},
};

const DEFAULT_TIMEOUT: time::Duration = time::Duration::from_secs(120);
const MAX_TIMEOUT: time::Duration = time::Duration::from_secs(24 * 3600);

#[derive(Debug, Clone)]
pub struct UpstreamConfig {
    pub mount: Mount,
    pub address: Address,
}

pub type Secrets = BTreeMap<String, SecretString>;

#[derive(Clone)]
pub enum Address {
    Http { url: Url, headers: Secrets },
    Stdio { command: Vec<String>, env: Secrets, folder: PathBuf },
}

impl Address {
    /// Changes with any part of the address, its secrets included.
    pub fn fingerprint(&self) -> Digest {
        fn exposed(secrets: &Secrets) -> Vec<(&String, &str)> {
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
impl std::fmt::Debug for Address {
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
    env: Option<BTreeMap<String, Secret>>,
    url: Option<Secret>,
    headers: Option<BTreeMap<String, Secret>>,
    prefix: Option<Prefix>,
    classification: Option<Classification>,
    default_risk: Option<Risk>,
    #[serde(default)]
    pin: PinMode,
    timeout: Option<Duration>,
}

#[derive(Default, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`enforce` or `record`")]
enum PinMode {
    #[default]
    Enforce,
    Record,
}

impl UpstreamSection {
    pub fn resolve(
        self,
        name: UpstreamName,
        environment: &Environment,
    ) -> Result<UpstreamConfig, Fault> {
        let address = match (self.command, self.env, self.url, self.headers) {
            (Some(command), env, None, None) => child(command, env, environment),
            (None, None, Some(url), headers) => remote(url, headers, environment),
            (Some(_), _, Some(_), _) => {
                Err(Fault::new("url", "write `command` or `url`, not both"))
            }
            (None, _, None, _) => Err(Fault::new(
                "command",
                "write `command` to run a server, or `url` to reach one that is running",
            )),
            (Some(_), _, None, Some(_)) => {
                Err(Fault::new("headers", "they go with `url`; a `command` takes `env`"))
            }
            (None, Some(_), Some(_), _) => {
                Err(Fault::new("env", "it goes with `command`; a `url` takes `headers`"))
            }
        }?;
        let timeout = self.timeout.map_or(DEFAULT_TIMEOUT, |Duration(timeout)| timeout);
        if timeout.is_zero() || timeout > MAX_TIMEOUT {
            return Err(Fault::new("timeout", "write a duration above zero, and of at most 24h"));
        }
        let mount = Mount {
            prefix: self.prefix.map_or_else(|| format!("{name}_").parse(), Ok).at("prefix")?,
            upstream: name,
            classification: self.classification.unwrap_or(Classification::Internal),
            default_risk: self.default_risk.unwrap_or(Risk::Destructive),
            pinning: match self.pin {
                PinMode::Enforce => Pinning::Enforce,
                PinMode::Record => Pinning::Record,
            },
            timeout,
        };
        Ok(UpstreamConfig { mount, address })
    }
}

type Written = Option<BTreeMap<String, Secret>>;

fn child(
    mut command: Vec<String>,
    env: Written,
    environment: &Environment,
) -> Result<Address, Fault> {
    let program = command.first_mut().filter(|program| !program.trim().is_empty());
    let program = program.ok_or_else(|| {
        Fault::new("command", "write the program and its arguments, as in [\"npx\", \"-y\", \"…\"]")
    })?;
    // A bare name is looked up in PATH.
    if program.contains('/') {
        *program = environment.path(program.as_ref()).at("command")?.display().to_string();
    }
    let env = secrets("env", env, environment, |name, value| {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(Invalid::new("a variable needs a name with no `=`, and can hold no NUL"));
        }
        Ok(())
    })?;
    Ok(Address::Stdio { command, env, folder: environment.folder.clone() })
}

fn remote(url: Secret, headers: Written, environment: &Environment) -> Result<Address, Fault> {
    let url = Url::parse(url.resolve(environment).at("url")?.expose_secret()).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Fault::new("url", "write an http or https address, such as \"http://127.0.0.1:3001/mcp\"")
    })?;
    let mut seen = Vec::new();
    let headers = secrets("headers", headers, environment, |name, value| {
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
    Ok(Address::Http { url, headers })
}

fn secrets(
    table: &str,
    written: Written,
    environment: &Environment,
    mut check: impl FnMut(&str, &str) -> Result<(), Invalid>,
) -> Result<Secrets, Fault> {
    let resolved = written.into_iter().flatten().map(|(name, secret)| {
        let key = format!("{table}.{}", name.escape_debug());
        let secret = secret.resolve(environment).at(&key)?;
        check(&name, secret.expose_secret()).at(&key)?;
        Ok((name, secret))
    });
    resolved.collect()
}
