use std::str::FromStr;

use secrecy::SecretString;
use serde_with::DeserializeFromStr;
use url::Url;

use crate::domain::primitives::Invalid;

/// Where the notes are, and the token that opens it.
#[derive(Debug, Clone)]
pub struct GiteaRepository {
    /// Gitea's own address, which may have a path.
    pub url: Url,
    pub name: RepositoryName,
    pub branch: Branch,
    pub token: SecretString,
}

impl GiteaRepository {
    /// The same for two spellings of one branch.
    pub fn place(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let path = self.url.path().trim_end_matches('/');
        format!("{host}{port}{path}/{}@{}", self.name.0.to_lowercase(), self.branch.0)
    }
}

/// `owner/name`.
#[derive(Debug, Clone, DeserializeFromStr)]
pub struct RepositoryName(pub(super) String);

impl FromStr for RepositoryName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_name = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let text = text.trim().trim_matches('/').trim_end_matches(".git");
        match text.split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => Ok(Self(text.to_owned())),
            _ => Err(Invalid::new("write the repository as \"owner/name\"")),
        }
    }
}

#[derive(Debug, Clone, DeserializeFromStr)]
pub struct Branch(pub(super) String);

impl Default for Branch {
    fn default() -> Self {
        Self("main".to_owned())
    }
}

impl FromStr for Branch {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim().trim_start_matches("refs/heads/");
        let is_refused_by_git = text.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
            || text.contains("..")
            || text.split('/').any(|part| part.is_empty() || part.starts_with('.'));
        if is_refused_by_git {
            return Err(Invalid::new("write the name of a branch, such as \"main\""));
        }
        Ok(Self(text.to_owned()))
    }
}
