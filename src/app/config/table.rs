use config::{ConfigError, Map, Value};
use serde::de::DeserializeOwned;

use super::key_error::KeyError;

/// A table that several readers take keys from, as the top level holds both the server's keys and
/// a tenant's. Serde's `flatten` would do that only by letting unknown keys through.
#[derive(Default)]
pub struct ConfigTable {
    entries: Map<String, Value>,
    known: Vec<&'static str>,
}

impl ConfigTable {
    pub fn new(entries: Map<String, Value>) -> Self {
        Self { entries, known: Vec::new() }
    }

    /// The keys that `reader` asks for.
    pub fn keys_of<T>(reader: impl FnOnce(&mut Self) -> T) -> Vec<&'static str> {
        let mut empty = Self::default();
        reader(&mut empty);
        empty.known
    }

    /// Runs `reader`, and refuses any key that it leaves.
    pub fn read<T>(
        mut self,
        reader: impl FnOnce(&mut Self) -> Result<T, KeyError>,
    ) -> Result<T, KeyError> {
        let read = reader(&mut self)?;
        match self.entries.keys().min() {
            None => Ok(read),
            Some(key) => Err(KeyError::new(
                key.escape_debug(),
                format!("there is no such key; the keys here are {}", self.known.join(", ")),
            )),
        }
    }

    pub fn take<T: DeserializeOwned + Default>(
        &mut self,
        key: &'static str,
    ) -> Result<T, KeyError> {
        self.known.push(key);
        let Some(value) = self.entries.remove(key) else { return Ok(T::default()) };
        serde_path_to_error::deserialize(value).map_err(|error| {
            let path = error.path().to_string();
            let why = advice(error.inner());
            match path.as_str() {
                "." => KeyError::new(key, why),
                index if index.starts_with('[') => KeyError::new(format!("{key}{index}"), why),
                inner => KeyError::new(inner, why).within(key),
            }
        })
    }
}

/// Says what was expected, and leaves out what was found: it may be a misplaced secret.
fn advice(error: &ConfigError) -> String {
    match error {
        ConfigError::At { error, .. } => advice(error),
        ConfigError::Type { expected, .. } => format!("write {expected}"),
        ConfigError::NotFound(path) => {
            format!("the key `{}` is required", path.rsplit([']', '.']).next().unwrap_or(path))
        }
        other => {
            let message = other.to_string();
            let quotes_value = ["invalid type", "invalid value", "unknown variant"]
                .iter()
                .any(|start| message.starts_with(start));
            match message.rsplit_once(", expected ") {
                Some((_, expected)) if quotes_value => format!("write {expected}"),
                _ => message.replacen("unknown field", "there is no key", 1),
            }
        }
    }
}
