//! Reading a table of the file into a section, with errors that name the key.

use std::collections::BTreeMap;

use config::{ConfigError, Map, Value};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error as _, Visitor, value::Error},
    forward_to_deserialize_any,
};

use super::key_error::ConfigKeyError;

pub type ConfigTable = Map<String, Value>;

pub fn read<T: DeserializeOwned>(value: impl Into<Value>) -> Result<T, ConfigKeyError> {
    serde_path_to_error::deserialize(value.into())
        .map_err(|error| ConfigKeyError::new(error.path(), advice(error.inner())))
}

/// Reads one key, of a table whose other keys depend on it or may be faulty.
pub fn read_key<T: DeserializeOwned + Default>(
    table: &ConfigTable,
    key: &str,
) -> Result<T, ConfigKeyError> {
    let Some(value) = table.get(key) else { return Ok(T::default()) };
    let mut one: BTreeMap<String, T> = read(ConfigTable::from([(key.into(), value.clone())]))?;
    Ok(one.remove(key).unwrap_or_default())
}

/// For a table that `deny_unknown_fields` cannot check, as its keys are not those of one type.
pub fn require_known(table: &ConfigTable, known: &[&str]) -> Result<(), ConfigKeyError> {
    let unknown = table.keys().filter(|key| !known.contains(&key.as_str())).min();
    let why = || format!("there is no such key; the keys here are {}", known.join(", "));
    unknown.map_or(Ok(()), |key| Err(ConfigKeyError::new(key.escape_debug(), why())))
}

/// Asks the section itself, so that a new key cannot be forgotten.
pub fn fields_of<'de, T: Deserialize<'de>>() -> &'static [&'static str] {
    let mut fields: &[&str] = &[];
    let _ = T::deserialize(FieldNameCollector(&mut fields));
    fields
}

struct FieldNameCollector<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNameCollector<'_> {
    type Error = Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("a probe has no value"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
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
