use std::{collections::BTreeMap, path::PathBuf};

use crate::app::config::names_a_secret;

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
    /// The variables that it needs and that have no value here, as the client's file wrote them.
    pub missing: Vec<String>,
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
        !self.was_disabled && self.missing.is_empty()
    }

    pub fn has_credential(&self) -> bool {
        self.headers.keys().any(|name| names_a_secret(name))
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
