//! `[search]`: the models behind search by meaning.

use std::path::Path;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::install_settings::InstallSettings;
use super::key_error::{ConfigKeyError, KeyErrorContext};
use super::secret::SecretSetting;
use super::setting_types::is_plain_address;
use crate::adapters::models::ModelSource;
use crate::domain::access::Classification;
use crate::domain::primitives::{Digest, Invalid, ZoneName, to_text};
use crate::domain::secrets::KnownSecrets;

#[derive(Debug, Clone, Default)]
pub struct SearchConfig {
    pub embedder: Option<EmbedderConfig>,
    pub reranker: Option<ModelSource>,
}

#[derive(Debug, Clone)]
pub enum EmbedderConfig {
    Local(ModelSource),
    Endpoint { url: Url, model: String, token: Option<SecretString>, clearance: Classification },
}

impl SearchConfig {
    /// Changes with any setting, the token included.
    pub fn fingerprint(&self) -> Digest {
        let token = match &self.embedder {
            Some(EmbedderConfig::Endpoint { token, .. }) => {
                token.as_ref().map(ExposeSecret::expose_secret)
            }
            _ => None,
        };
        Digest::of(to_text(&(format!("{self:?}"), token)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `model`")]
pub struct SearchSection {
    model: Option<String>,
    reranker: Option<String>,
    url: Option<String>,
    token: Option<SecretSetting>,
    zone: Option<ZoneName>,
}

impl SearchSection {
    pub fn resolve(
        self,
        install: &InstallSettings,
        known: &mut KnownSecrets,
    ) -> Result<SearchConfig, ConfigKeyError> {
        let reranker =
            self.reranker.map(|name| source(name.trim(), install)).transpose().at("reranker")?;
        let Some(url) = self.url else {
            if self.token.is_some() || self.zone.is_some() {
                return Err(ConfigKeyError::new(
                    "url",
                    "write it too, or `token` and `zone` would do nothing",
                ));
            }
            let model =
                self.model.map(|name| source(name.trim(), install)).transpose().at("model")?;
            return Ok(SearchConfig { embedder: model.map(EmbedderConfig::Local), reranker });
        };
        let url = format!(
            "{}/embeddings",
            url.trim().trim_end_matches('/').trim_end_matches("/embeddings")
        );
        let url = Url::parse(&url).ok().filter(is_plain_address);
        let url = url.ok_or("write the endpoint's address, such as \"http://127.0.0.1:11434/v1\", with no password").at("url")?;
        let model = self.model.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        let model =
            model.ok_or("write the name by which the endpoint knows its model").at("model")?;
        let token = self.token.map(|it| it.resolve(install.environment)).transpose().at("token")?;
        token.iter().for_each(|token| known.add(token.expose_secret()));
        let zone = self.zone.unwrap_or_else(ZoneName::us_nexus);
        install.zones.require(&zone).at("zone")?;
        let clearance = install.zones.clearance(&zone);
        Ok(SearchConfig {
            embedder: Some(EmbedderConfig::Endpoint { url, model, token, clearance }),
            reranker,
        })
    }
}

/// A folder that exists wins over a model of that name on the hub.
fn source(name: &str, install: &InstallSettings) -> Result<ModelSource, Invalid> {
    let folder = install.environment.path(Path::new(name))?;
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let repository =
        if name.contains('/') { name.to_owned() } else { format!("sentence-transformers/{name}") };
    let is_on_hub = !folder.exists()
        && repository
            .split_once('/')
            .is_some_and(|(owner, model)| is_part(owner) && is_part(model));
    Ok(match is_on_hub {
        true => ModelSource {
            name: name.to_owned(),
            folder: install.data_dir.join("models").join(&repository),
            repository: Some(repository),
        },
        false => ModelSource { name: name.to_owned(), folder, repository: None },
    })
}
