//! The file's keys with the variables laid over them, and where each came from.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail};
use config::{FileFormat, Format, Map, Value, ValueKind};

use super::{
    environment::ProcessEnvironment, key_error::ConfigKeyError, misspelt_variables,
    read_table::ConfigTable,
};

const PREFIX: &str = "DOORWARD_";
const NESTING: &str = "__";
const READ_ELSEWHERE: [&str; 3] = ["DOORWARD_CONFIG", "DOORWARD_API_KEY", "DOORWARD_LOG"];

#[derive(Default)]
pub struct ConfigDocument {
    file: Option<PathBuf>,
    root: Map<String, Value>,
    variable_of_key: BTreeMap<String, String>,
}

impl ConfigDocument {
    pub fn read(file: Option<&Path>) -> anyhow::Result<Self> {
        let Some(file) = file else { return Ok(Self::default()) };
        let text = fs::read_to_string(file)
            .with_context(|| format!("cannot read the config file {}", file.display()))?;
        let root = FileFormat::Toml.parse(None, &text).map_err(|error| {
            anyhow!("{}: {}", file.display(), without_source_line(&error.to_string()))
        })?;
        Ok(Self { file: Some(file.to_owned()), root, ..Self::default() })
    }

    /// Lays the variables over the file, always as text, and returns a warning for each one that
    /// is neither nested nor among `top_level_keys`.
    pub fn apply_variables(
        &mut self,
        environment: &ProcessEnvironment,
        top_level_keys: &[&str],
    ) -> anyhow::Result<Vec<String>> {
        let mut ignored = Vec::new();
        for (name, value) in &environment.variables {
            let name = name.to_string_lossy();
            let Some(key) = name.strip_prefix(PREFIX).map(key_of) else { continue };
            if name.contains(NESTING) || top_level_keys.contains(&key.as_str()) {
                let text = value.to_str().with_context(|| format!("{name} is not UTF-8 text"))?;
                self.set(&key, &name, text)?;
            } else if !READ_ELSEWHERE.contains(&name.as_ref()) {
                ignored.push(name);
            }
        }
        ignored.retain(|name| !takes_secret_from(&self.root, name));
        for name in &ignored {
            if let Some(key) =
                misspelt_variables::meant_by(&key_of(name.trim_start_matches(PREFIX)))
            {
                let meant = key.replace('.', NESTING).replace('*', "<name>").to_uppercase();
                bail!("{name} would be ignored, as only `__` nests; write {PREFIX}{meant}");
            }
        }
        let warning = |name| {
            format!(
                "{name} is not a setting and is ignored; `__` nests, as in DOORWARD_BRAIN__PATH"
            )
        };
        Ok(ignored.into_iter().map(warning).collect())
    }

    pub fn table(&self) -> &ConfigTable {
        &self.root
    }

    /// Adds the variable or the file to correct.
    pub fn explain(&self, ConfigKeyError { key, why }: &ConfigKeyError) -> anyhow::Error {
        match (self.variable_touching(key), &self.file) {
            (Some(variable), _) => anyhow!("`{key}` (from {variable}): {why}"),
            (None, Some(file)) => anyhow!("`{key}` in {}: {why}", file.display()),
            (None, None) => anyhow!("`{key}`: {why}"),
        }
    }

    fn set(&mut self, key: &str, variable: &str, text: &str) -> anyhow::Result<()> {
        if let Some(other) = self.variable_touching(key) {
            bail!("{other} and {variable} both set `{key}`; unset one of them");
        }
        insert(&mut self.root, key, text);
        self.variable_of_key.insert(key.to_owned(), variable.to_owned());
        Ok(())
    }

    fn variable_touching(&self, key: &str) -> Option<&String> {
        let mut variables = self.variable_of_key.iter();
        variables.find(|(set, _)| holds(set, key) || holds(key, set)).map(|(_, name)| name)
    }
}

/// The dotted key, in lower case but for the name of a child's variable.
fn key_of(variable: &str) -> String {
    let mut key = Vec::new();
    let mut rest = variable;
    while let Some((part, below)) = rest.split_once(NESTING) {
        key.push(part.to_lowercase());
        rest = below;
        if matches!(key.as_slice(), [.., table, _, last] if table == "upstreams" && last == "env") {
            return format!("{}.{rest}", key.join("."));
        }
    }
    key.push(rest.to_lowercase());
    key.join(".")
}

fn holds(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn insert(table: &mut Map<String, Value>, key: &str, text: &str) {
    let (name, value) = match key.split_once('.') {
        None => (key, text.into()),
        Some((name, rest)) => {
            let mut inner =
                table.remove(name).and_then(|old| old.into_table().ok()).unwrap_or_default();
            if name == "headers" {
                inner.retain(|header, _| !header.eq_ignore_ascii_case(rest));
            }
            insert(&mut inner, rest, text);
            (name, inner.into())
        }
    };
    table.insert(name.to_owned(), value);
}

fn takes_secret_from(table: &Map<String, Value>, variable: &str) -> bool {
    table.iter().any(|(key, value)| match &value.kind {
        ValueKind::String(name) => key == "env" && name == variable,
        ValueKind::Table(inner) => takes_secret_from(inner, variable),
        _ => false,
    })
}

/// The parser gives the position, then quotes the line, which may hold a secret, then the cause.
fn without_source_line(report: &str) -> String {
    let mut lines = report.lines();
    let first = lines.next().unwrap_or_default();
    match lines.last() {
        Some(cause) => format!("{first}: {cause}"),
        None => format!("{first}; write text in quotes, even if it is all digits"),
    }
}

pub const DEFAULT_FILE: &str = "doorward.toml";
