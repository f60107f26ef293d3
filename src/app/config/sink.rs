//! `[sinks.NAME]`, of one tenant or of `[all_tenants]`.

use std::{collections::BTreeMap, path::PathBuf};

use config::{Map, Value};
use serde::Deserialize;

use super::{
    environment::Environment,
    fault::{AtKey, Fault},
    secret::Secret,
    table::Table,
    value::{Count, List},
};
use crate::{
    adapters::sinks::{self, Open, Settings},
    domain::{
        name::SinkName,
        policy::pattern::Pattern,
        sink::{
            Audience::{self, Human, Machine},
            Start,
            selection::Selection,
        },
    },
};

/// Each kind's name, who reads it, what opens it, and the keys that it takes.
const KINDS: &[(&str, Audience, Open, &[&str])] = &[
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
    pub audience: Audience,
    pub open: Open,
    pub settings: Settings,
    pub selection: Selection,
    pub start: Start,
}

pub type Sinks = BTreeMap<SinkName, SinkConfig>;

pub struct SinksSection(BTreeMap<SinkName, Map<String, Value>>);

/// Read as an identifier, since only then does an error list the choices.
#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`beginning` or `now`")]
enum StartAt {
    Beginning,
    Now,
}

impl SinksSection {
    pub fn take_from(table: &mut Table) -> Result<Self, Fault> {
        table.take("sinks").map(Self)
    }

    /// These sinks and those `beside` them. A name stands for a cursor, so none may repeat.
    pub fn resolve(self, beside: &Sinks, environment: &Environment) -> Result<Sinks, Fault> {
        let mut sinks = beside.clone();
        for (name, entries) in self.0 {
            let sink = Table::new(entries).read(|table| take_sink(table, environment));
            let sink = sink.map_err(|fault| fault.within(&name).within("sinks"))?;
            if sinks.insert(name.clone(), sink).is_some() {
                let why = "[all_tenants] has a sink of this name; give each its own";
                return Err(Fault::new(name, why).within("sinks"));
            }
        }
        Ok(sinks)
    }
}

fn take_sink(table: &mut Table, environment: &Environment) -> Result<SinkConfig, Fault> {
    let written: String = table.take("kind")?;
    let &(kind, audience, open, keys) =
        KINDS.iter().find(|(kind, ..)| *kind == written).ok_or_else(|| {
            let kinds: Vec<_> = KINDS.iter().map(|(kind, ..)| *kind).collect();
            Fault::new("kind", format!("write one of {}", kinds.join(", ")))
        })?;
    let mut settings = Settings::default();
    for &key in keys {
        let value = if key == "path" {
            let path = table.take::<Option<PathBuf>>(key)?;
            path.map(|path| Ok(environment.path(&path)?.display().to_string().into()))
        } else if key == "messages_per_day" {
            table.take::<Option<Count>>(key)?.map(|count| Ok(count.0.to_string().into()))
        } else {
            table.take::<Option<Secret>>(key)?.map(|secret| secret.resolve(environment))
        };
        settings.0.extend(value.transpose().at(key)?.map(|value| (key, value)));
    }
    let selection = match (table.take::<Option<List<Pattern>>>("events")?, audience) {
        (Some(List(globs)), _) => Selection::of_events(globs, audience).at("events")?,
        (None, Machine) => Selection::Everything,
        (None, Human) => Selection::NeedsHuman,
    };
    let start = match (table.take("start")?, audience) {
        (Some(StartAt::Beginning), _) | (None, Machine) => Start::Beginning,
        (Some(StartAt::Now), _) | (None, Human) => Start::Now,
    };
    Ok(SinkConfig { kind, audience, open, settings, selection, start })
}
