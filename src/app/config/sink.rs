//! `[sinks.NAME]`, of one tenant or of `[all_tenants]`.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;

use super::environment::ProcessEnvironment;
use super::key_error::{ConfigKeyError, KeyErrorContext, Within};
use super::read_table::{ConfigTable, read_key, require_known};
use super::secret::SecretSetting;
use super::setting_types::{CountSetting, ListSetting};
use crate::adapters::sinks;
use crate::adapters::sinks::{SinkConstructor, SinkSettings};
use crate::domain::access::NamePattern;
use crate::domain::primitives::SinkName;
use crate::domain::sinks::SinkAudience::{Human, Machine};
use crate::domain::sinks::{SinkAudience, SinkFilter, SinkStart};

/// Each kind's name, who reads it, what opens it, and the keys that it takes.
const KINDS: &[(&str, SinkAudience, SinkConstructor, &[&str])] = &[
    ("loki", Machine, sinks::loki::open, &["url", "token", "username", "password", "org_id"]),
    (
        "ntfy",
        Human,
        sinks::ntfy::open,
        &["url", "topic", "token", "username", "password", "messages_per_day"],
    ),
    ("webhook", Machine, sinks::webhook::open, &["url", "secret", "token"]),
    ("file", Machine, sinks::file::open, &["path"]),
];

#[derive(Debug, Clone)]
pub struct SinkConfig {
    pub kind: &'static str,
    pub audience: SinkAudience,
    pub open: SinkConstructor,
    pub settings: SinkSettings,
    pub selection: SinkFilter,
    pub start: SinkStart,
}

pub type SinkConfigs = BTreeMap<SinkName, SinkConfig>;

/// Each is left as a table, since its keys depend on its kind.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct SinksSection(BTreeMap<SinkName, ConfigTable>);

/// Read as an identifier, since only then does an error list the choices.
#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`beginning` or `now`")]
enum SinkStartSetting {
    Beginning,
    Now,
}

impl SinksSection {
    /// These sinks and those `beside` them. A name stands for a cursor, so none may repeat.
    pub fn resolve(
        self,
        beside: &SinkConfigs,
        environment: &ProcessEnvironment,
    ) -> Result<SinkConfigs, ConfigKeyError> {
        let mut sinks = beside.clone();
        for (name, entries) in self.0 {
            let sink = read_sink(&entries, environment).within(format!("sinks.{name}"))?;
            if sinks.insert(name.clone(), sink).is_some() {
                let why = "[all_tenants] has a sink of this name; give each its own";
                return Err(ConfigKeyError::new(name, why).within("sinks"));
            }
        }
        Ok(sinks)
    }
}

fn read_sink(
    table: &ConfigTable,
    environment: &ProcessEnvironment,
) -> Result<SinkConfig, ConfigKeyError> {
    let written: String = read_key(table, "kind")?;
    let &(kind, audience, open, keys) =
        KINDS.iter().find(|(kind, ..)| *kind == written).ok_or_else(|| {
            let kinds: Vec<_> = KINDS.iter().map(|(kind, ..)| *kind).collect();
            ConfigKeyError::new("kind", format!("write one of {}", kinds.join(", ")))
        })?;
    require_known(table, &[&["kind"], keys, &["events", "start"]].concat())?;
    let mut settings = SinkSettings::default();
    for &key in keys {
        let value = if key == "path" {
            let path = read_key::<Option<PathBuf>>(table, key)?;
            path.map(|path| Ok(environment.path(&path)?.display().to_string().into()))
        } else if key == "messages_per_day" {
            read_key::<Option<CountSetting>>(table, key)?
                .map(|count| Ok(count.0.to_string().into()))
        } else {
            read_key::<Option<SecretSetting>>(table, key)?.map(|secret| secret.resolve(environment))
        };
        settings.0.extend(value.transpose().at(key)?.map(|value| (key, value)));
    }
    let selection = match (read_key::<Option<ListSetting<NamePattern>>>(table, "events")?, audience)
    {
        (Some(ListSetting(globs)), _) => SinkFilter::of_events(globs, audience).at("events")?,
        (None, Machine) => SinkFilter::Everything,
        (None, Human) => SinkFilter::NeedsHuman,
    };
    let start = match (read_key(table, "start")?, audience) {
        (Some(SinkStartSetting::Beginning), _) | (None, Machine) => SinkStart::Beginning,
        (Some(SinkStartSetting::Now), _) | (None, Human) => SinkStart::Now,
    };
    Ok(SinkConfig { kind, audience, open, settings, selection, start })
}
