//! Changes `[upstreams]` in the config file, and keeps its comments and its layout.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use tempfile::NamedTempFile;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::new_upstream::{NewUpstream, NewValue};
use crate::adapters::support::{create_private_folder, write_private};
use crate::app::cli::read_file;
use crate::app::config::{Config, DEFAULT_FILE};
use crate::domain::primitives::{TenantName, UpstreamName};
use crate::domain::secrets::{KnownSecrets, SecretDetector, holds_a_named_secret, names_a_secret};

const PLACEHOLDER: &str = "REMOVED-UPSTREAM";

pub struct ConfigEditor {
    file: PathBuf,
    is_new: bool,
    document: DocumentMut,
    has_crlf: bool,
    tenant: TenantName,
    existing: Vec<UpstreamName>,
    detector: SecretDetector,
    /// The files to make, by their path from the config's folder.
    secrets: BTreeMap<String, String>,
}

impl ConfigEditor {
    pub fn open(config: &Config, tenant: &TenantName) -> anyhow::Result<Self> {
        let text = config.file.as_deref().map(read_file::text).transpose()?.unwrap_or_default();
        let own = config.tenant(tenant)?;
        let enabled = own.upstreams.iter().map(|upstream| &upstream.mount.upstream);
        Ok(Self {
            file: config.file.clone().map_or_else(|| std::path::absolute(DEFAULT_FILE), Ok)?,
            is_new: config.file.is_none(),
            // The parser's error would quote the file.
            document: text.parse().ok().context("the config file has just changed; try again")?,
            has_crlf: text.contains("\r\n"),
            tenant: tenant.clone(),
            existing: enabled.chain(own.disabled_upstreams.keys()).cloned().collect(),
            detector: SecretDetector::new(Vec::new(), &[])?,
            secrets: BTreeMap::new(),
        })
    }

    /// For a file that is not there yet, and starts as `text`.
    pub fn create(file: PathBuf, text: &str) -> anyhow::Result<Self> {
        Ok(Self {
            file,
            is_new: true,
            document: text.parse()?,
            has_crlf: false,
            tenant: TenantName::default(),
            existing: Vec::new(),
            detector: SecretDetector::new(Vec::new(), &[])?,
            secrets: BTreeMap::new(),
        })
    }

    pub fn has(&self, name: &UpstreamName) -> bool {
        self.existing.contains(name)
    }

    /// Returns what to tell its owner.
    pub fn add(&mut self, name: &UpstreamName, new: NewUpstream) -> anyhow::Result<String> {
        let (mut table, mut arguments) = (Table::new(), Array::new());
        for (at, argument) in new.command.iter().enumerate() {
            let before =
                at.checked_sub(1).and_then(|it| new.command.get(it)).cloned().unwrap_or_default();
            let found = |command: &[String]| {
                let mut known = KnownSecrets::default();
                known.add_command(command);
                !known.0.is_empty()
            };
            arguments.push(self.kept(
                name,
                &format!("argument-{at}"),
                argument,
                found(&[before, argument.clone()]),
            ));
        }
        if !arguments.is_empty() {
            table.insert("command", value(arguments));
        }
        if let Some(url) = &new.url {
            table.insert("url", value(self.setting(name, "url", &NewValue::Text(url.clone()))));
        }
        if let Some(cwd) = new.cwd.as_deref().filter(|cwd| *cwd != self.folder()) {
            table.insert("cwd", value(cwd.display().to_string()));
        }
        for (key, members) in [("env", &new.env), ("headers", &new.headers)]
            .into_iter()
            .filter(|(_, it)| !it.is_empty())
        {
            let members = members.iter().map(|(key, it)| (key, self.setting(name, key, it)));
            table.insert(key, value(InlineTable::from_iter(members)));
        }
        if new.uses_oauth {
            table.insert("auth", value("oauth"));
        }
        if !new.is_enabled() {
            table.insert("enabled", value(false));
        }
        if new.is_local_and_closed {
            table.insert("zone", value("sovereign"));
            table.insert("untrusted", value(false));
        }
        if new.is_confidential {
            table.insert("classification", value("confidential"));
        }
        self.upstreams()?.insert(name.as_str(), Item::Table(table));
        let variables = Vec::from_iter(new.env.values().chain(new.headers.values()).filter_map(
            |it| match it {
                NewValue::Variable(name) => Some(name.as_str()),
                _ => None,
            },
        ));
        Ok(match new.missing.as_slice() {
            [] if new.was_disabled => format!("Added `{name}`, disabled as it was."),
            [] if new.had_limited_tools => format!(
                "Added `{name}`, disabled, as its client used only some of its tools. Set `forbidden = true` for the others under [[tools]], and remove `enabled = false`."
            ),
            [] if new.uses_oauth => format!(
                "Added `{name}`. With the server running, log in: doorward upstream login {name}"
            ),
            [] if !variables.is_empty() => format!(
                "Added `{name}`. The server, and every command, now needs {} to be set.",
                variables.join(" and ")
            ),
            [] => format!("Added `{name}`."),
            missing => format!(
                "Added `{name}`, disabled, as it needs {}. Set or fill in each, in the config or its folder `secrets`, and remove `enabled = false`.",
                missing.join(" and ")
            ),
        })
    }

    /// Returns the files of secrets that it named, which stay.
    pub fn remove(&mut self, name: &UpstreamName) -> anyhow::Result<Vec<String>> {
        let upstreams = self.upstreams()?;
        let removed = upstreams.remove(name.as_str());
        let removed = removed.with_context(|| {
            format!("the config file has no upstream `{name}`; see `doorward upstream list`")
        })?;
        // The comments above a blank line are not about this table, so a placeholder keeps them in their place.
        if let Some(table) = removed.as_table()
            && let Some(above) = table.decor().prefix().and_then(|it| it.as_str())
        {
            let mut placeholder = Table::new();
            placeholder.set_position(table.position());
            placeholder.decor_mut().set_prefix(
                above
                    .replace("\r\n", "\n")
                    .rsplit_once("\n\n")
                    .map_or(String::new(), |(kept, _)| format!("{kept}\n")),
            );
            upstreams.insert(PLACEHOLDER, Item::Table(placeholder));
        }
        Ok(removed
            .to_string()
            .split('"')
            .filter(|it| it.starts_with("secrets/"))
            .map(str::to_owned)
            .collect())
    }

    /// The file is replaced only by one that loads.
    pub fn save(self) -> anyhow::Result<()> {
        let paths = Vec::from_iter(self.secrets.keys().map(|path| self.folder().join(path)));
        let saved = self.write();
        if saved.is_err() {
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
        }
        saved.with_context(|| format!("{} was not changed", self.file.display()))
    }

    fn write(&self) -> anyhow::Result<()> {
        for (path, secret) in &self.secrets {
            create_private_folder(&self.folder().join("secrets"))?;
            write_private(&self.folder().join(path), secret)?;
        }
        let text = self.document.to_string().replace("\r\n", "\n");
        let text = String::from_iter(
            text.split_inclusive('\n')
                .filter(|line| !line.trim_end().ends_with(&format!("{PLACEHOLDER}]"))),
        );
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text };
        let draft = |folder: &Path| {
            let mut draft = NamedTempFile::with_prefix_in("doorward.toml.", folder)?;
            draft
                .write_all(text.as_bytes())
                .and_then(|()| draft.as_file().sync_all())
                .map(|()| draft)
        };
        let tried = draft(self.folder())?;
        let as_saved = |cause| {
            format!("{cause:#}")
                .replace(&*tried.path().to_string_lossy(), &self.file.to_string_lossy())
        };
        Config::load(Some(tried.path())).map_err(|cause| anyhow::Error::msg(as_saved(cause)))?;
        // A link to the config stays one.
        let real = self.file.canonicalize().unwrap_or_else(|_| self.file.clone());
        let draft = draft(real.parent().unwrap_or(self.folder()))?;
        if let Ok(old) = real.metadata() {
            std::os::unix::fs::chown(draft.path(), Some(old.uid()), Some(old.gid())).ok();
            fs::set_permissions(draft.path(), old.permissions())?;
        }
        if self.is_new { draft.persist_noclobber(real) } else { draft.persist(real) }?;
        Ok(())
    }

    fn setting(&mut self, upstream: &UpstreamName, key: &str, new: &NewValue) -> Value {
        match new {
            NewValue::Variable(name) => InlineTable::from_iter([("env", name.as_str())]).into(),
            NewValue::Expanded(text) => self.kept(upstream, key, text, true),
            NewValue::Text(text) => {
                let mut known = KnownSecrets::default();
                known.add_named(key, text, false);
                let is_path = text.starts_with("~/") || Path::new(text).exists();
                let is_named = names_a_secret(key) && !is_path && text.parse::<bool>().is_err();
                self.kept(upstream, key, text, is_named || !known.0.is_empty())
            }
        }
    }

    /// The text, or for a secret the file that it is to be kept in.
    fn kept(&mut self, upstream: &UpstreamName, key: &str, text: &str, is_secret: bool) -> Value {
        if text.is_empty()
            || !is_secret
                && !holds_a_named_secret(text)
                && self.detector.find(text.as_bytes()).is_none()
        {
            return text.into();
        }
        let stem = format!(
            "secrets/{upstream}-{}",
            key.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
        );
        let is_free =
            |path: &String| !self.secrets.contains_key(path) && !self.folder().join(path).exists();
        let path = [stem.clone()]
            .into_iter()
            .chain((2..).map(|it| format!("{stem}-{it}")))
            .find(is_free)
            .unwrap_or_default();
        self.secrets.insert(path.clone(), text.to_owned());
        InlineTable::from_iter([("file", path)]).into()
    }

    fn upstreams(&mut self) -> anyhow::Result<&mut dyn TableLike> {
        let own = ["tenants", self.tenant.as_str()]
            .into_iter()
            .filter(|_| self.tenant != TenantName::default());
        own.chain(["upstreams"]).try_fold(
            self.document.as_table_mut() as &mut dyn TableLike,
            |table, key| {
                let mut absent = Table::new();
                absent.set_implicit(true);
                table
                    .entry(key)
                    .or_insert(Item::Table(absent))
                    .as_table_like_mut()
                    .with_context(|| format!("`{key}` is not a table"))
            },
        )
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }
}
