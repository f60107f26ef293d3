use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use url::Url;

use crate::app::config::{UpstreamAddress, is_given};
use crate::app::upstream_login::probe;
use crate::domain::primitives::is_loopback;
use crate::domain::secrets::names_a_secret;
use crate::ports::external::AuthorizationClient;

/// A server that is about to be written into the config.
#[derive(Debug, Default, PartialEq)]
pub struct NewUpstream {
    pub command: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub env: BTreeMap<String, NewValue>,
    pub headers: BTreeMap<String, NewValue>,
    pub uses_oauth: bool,
    pub was_disabled: bool,
    /// Its client used only some of its tools.
    pub had_limited_tools: bool,
    /// The variables that it needs and that have no value here, as the client's file wrote them.
    pub missing: Vec<String>,
    /// It sends nothing off this machine, and holds no stranger's text.
    pub is_local_and_closed: bool,
    /// Only callers that may read confidential data may use it.
    pub is_confidential: bool,
}

#[derive(Debug, PartialEq)]
pub enum NewValue {
    Text(String),
    /// It holds the value of a variable, which is likely to be a secret.
    Expanded(String),
    /// It is read from this variable at each start.
    Variable(String),
}

impl NewUpstream {
    pub fn is_enabled(&self) -> bool {
        !self.was_disabled && !self.had_limited_tools && self.missing.is_empty()
    }

    pub fn has_credential(&self) -> bool {
        self.headers.keys().any(|name| names_a_secret(name))
    }

    /// Whether it runs on this machine, as far as its address tells.
    pub fn may_be_local(&self) -> bool {
        self.url.as_ref().is_none_or(|url| url.parse().is_ok_and(|url| is_loopback(&url)))
    }

    /// Its program, or its host. Its arguments and its address may hold secrets.
    pub fn summary(&self) -> String {
        let host =
            self.url.as_ref().and_then(|url| Some(Url::parse(url).ok()?.host_str()?.to_owned()));
        host.or(self.command.first().cloned()).unwrap_or_default()
    }

    /// Whether its command, its address or the name of a variable has this lower-case word.
    pub fn mentions(&self, word: &str) -> bool {
        let mut texts = self.command.iter().chain(&self.url).chain(self.env.keys());
        texts.any(|text| text.to_lowercase().contains(word))
    }

    /// Whether it is told of a path that reaches `place`. `folder` is the config's.
    pub fn is_given(&self, place: &Path, folder: &Path) -> bool {
        let env = self.env.iter().filter_map(|(name, value)| match value {
            NewValue::Text(text) | NewValue::Expanded(text) => {
                Some((name.clone(), text.as_str().into()))
            }
            NewValue::Variable(variable) => {
                Some((name.clone(), std::env::var(variable).ok()?.into()))
            }
        });
        let (command, folder) =
            (self.command.clone(), self.cwd.as_deref().unwrap_or(folder).to_owned());
        is_given(&UpstreamAddress::Stdio { command, env: env.collect(), folder }, place)
    }

    /// A server that wants a login says so to a request with no credential.
    pub async fn detect_oauth(&mut self, http: &dyn AuthorizationClient) {
        let is_open = self.is_enabled() && !self.has_credential();
        if let Some(url) = self.url.as_ref().filter(|_| is_open).and_then(|url| url.parse().ok()) {
            let reply = probe(http, &url).await;
            self.uses_oauth = reply.map_or(self.uses_oauth, |reply| reply.status == 401);
        }
    }

    /// The config reads a relative path from its own folder.
    pub fn resolve_program(&mut self) -> std::io::Result<()> {
        if let Some(program) =
            self.command.first_mut().filter(|it| it.contains('/') && !it.starts_with('~'))
        {
            *program = std::path::absolute(self.cwd.clone().unwrap_or_default().join(&program))?
                .display()
                .to_string();
        }
        Ok(())
    }
}
