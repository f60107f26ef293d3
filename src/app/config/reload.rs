//! Reading the config again under a running server.

use std::{os::unix::fs::MetadataExt, path::Path};

use secrecy::ExposeSecret;

use super::{
    brain::NoteStoreConfig, database::DatabaseLocation, resolved::Config, tenant_store_overlap,
};
use crate::domain::oauth::OAuthMode;

/// A first issuer has this effect with no word about it in the config.
const BUILTIN_ENDS: &str = "`oauth.server` is now \"external\", so the built-in server's tokens \
    open nothing, in any tenant; set it to \"builtin\" to keep them";

impl Config {
    /// This config, but with the settings of `running` that only a restart can change.
    pub(super) fn carry_over(mut self, running: &Self) -> anyhow::Result<Self> {
        let fixed = [
            ("listen", self.listen == running.listen),
            ("database_url", is_same(&self.database, &running.database)),
            ("data_dir", self.data_dir == running.data_dir),
            (
                "signing_key",
                signing_key(&self) == signing_key(running)
                    || self.signing_key_file.is_some()
                        && self.signing_key_file == running.signing_key_file,
            ),
            ("telemetry", self.telemetry == running.telemetry),
        ];
        for (key, _) in fixed.iter().filter(|(_, is_unchanged)| !is_unchanged) {
            self.warnings.push(format!("`{key}` has changed, and needs a restart to take effect"));
        }
        if running.oauth.server == OAuthMode::Builtin && self.oauth.server == OAuthMode::External {
            self.warnings.push(BUILTIN_ENDS.to_owned());
        }
        for (name, tenant) in &mut self.tenants {
            if let Some(brain) = &mut tenant.brain
                && matches!(brain.store, NoteStoreConfig::Folder { is_default: true, .. })
            {
                brain.store = NoteStoreConfig::default_folder(&running.data_dir, name);
            }
        }
        tenant_store_overlap::refuse(&self.tenants)
            .map_err(|fault| anyhow::anyhow!("`{}`: {}", fault.key, fault.why))?;
        Ok(Self {
            listen: running.listen,
            database: running.database.clone(),
            data_dir: running.data_dir.clone(),
            signing_key: running.signing_key.clone(),
            telemetry: running.telemetry,
            ..self
        })
    }
}

fn signing_key(config: &Config) -> Option<&str> {
    Some(config.signing_key.as_ref()?.as_ref().ok()?.expose_secret())
}

fn is_same(a: &DatabaseLocation, b: &DatabaseLocation) -> bool {
    match (a, b) {
        (DatabaseLocation::Sqlite(a), DatabaseLocation::Sqlite(b)) => a == b,
        (DatabaseLocation::Postgres(a), DatabaseLocation::Postgres(b)) => {
            a.expose_secret() == b.expose_secret()
        }
        _ => false,
    }
}

/// An editor saves by putting a new file in the old one's place. A container that has mounted the
/// file itself goes on seeing the old one, which then has no name left.
pub(super) fn require_not_replaced(file: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        !file.metadata().is_ok_and(|it| it.is_file() && it.nlink() == 0),
        "{} was replaced, and this process still sees the old file, as happens when a container \
         mounts the file itself; restart, and mount its folder in future",
        file.display()
    );
    Ok(())
}
