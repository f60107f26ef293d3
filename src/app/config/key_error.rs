use std::fmt::Display;

use crate::domain::primitives::TenantName;

/// What is wrong with one key, and what to write instead.
#[derive(Debug)]
pub struct ConfigKeyError {
    /// A dotted path, as in `tenants.acme.brain.path`.
    pub key: String,
    pub why: String,
}

impl ConfigKeyError {
    pub fn new(key: impl Display, why: impl Display) -> Self {
        Self { key: key.to_string(), why: why.to_string() }
    }

    /// The same fault, as seen from outside `table`.
    pub fn within(self, table: impl Display) -> Self {
        Self { key: format!("{table}.{}", self.key), ..self }
    }

    /// The same fault, as seen from the top level, which is itself the tenant `default`.
    pub fn of_tenant(self, name: &TenantName) -> Self {
        if *name == TenantName::default() { self } else { self.within(name).within("tenants") }
    }
}

pub trait KeyErrorContext<T> {
    /// Blames an error on `key`.
    fn at(self, key: &str) -> Result<T, ConfigKeyError>;
}

impl<T, E: Display> KeyErrorContext<T> for Result<T, E> {
    fn at(self, key: &str) -> Result<T, ConfigKeyError> {
        self.map_err(|why| ConfigKeyError::new(key, why))
    }
}

pub trait Within {
    /// Sees an error from outside `table`.
    fn within(self, table: impl Display) -> Self;
}

impl<T> Within for Result<T, ConfigKeyError> {
    fn within(self, table: impl Display) -> Self {
        self.map_err(|fault| fault.within(table))
    }
}
