use std::{collections::BTreeMap, fmt};

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::domain::primitives::{Digest, Invalid, to_text};

/// The keys of one kind of sink, as the config gave them. Any of them may be a secret.
#[derive(Clone, Default)]
pub struct SinkSettings(pub BTreeMap<&'static str, SecretString>);

impl SinkSettings {
    pub fn optional(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(ExposeSecret::expose_secret)
    }

    pub fn required(&self, key: &str) -> Result<&str, Invalid> {
        self.optional(key).ok_or_else(|| Invalid(format!("this kind of sink needs `{key}`")))
    }

    pub fn url(&self) -> Result<Url, Invalid> {
        let url = Url::parse(self.required("url")?).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| Invalid::new("`url` must be an http or https address"))
    }

    /// Changes with any of the settings.
    pub fn fingerprint(&self) -> Digest {
        let exposed = self.0.iter().map(|(key, value)| (key, value.expose_secret()));
        Digest::of(to_text(&exposed.collect::<Vec<_>>()))
    }
}

impl fmt::Debug for SinkSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
