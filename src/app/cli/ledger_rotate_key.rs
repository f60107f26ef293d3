//! `ledger rotate-key`.

use std::time::Duration;

use anyhow::Context;

use super::output;
use crate::app::compose::Backends;
use crate::app::config::DatabaseLocation;
use crate::app::ledger::rotate_key;

#[derive(clap::Args)]
pub struct RotateKeyCommand {
    /// Go on without the old key, which then cannot vouch for the new one
    #[arg(long)]
    lost: bool,
}

impl RotateKeyCommand {
    pub(super) async fn run(self, backends: &Backends) -> anyhow::Result<()> {
        let Backends { install, stores, signer, database, config, .. } = backends;
        install.require_usable()?;
        let lease = database.leases().acquire("rotate-key", Duration::ZERO).await?;
        let _lease = lease.context("another process is rotating the key")?;
        let (rotation, is_old_gone) = rotate_key(stores, (&**signer, database), self.lost).await?;
        eprintln!("The new key signs from now on. Take a new backup, as earlier ones lack it.");
        match rotation.note {
            Some(_) => eprintln!(
                "A ledger still verifies from its first key. A receipt needs the key that signed it."
            ),
            None => output::warning(
                "nothing vouches for the new key, so give it to every verifier yourself. \
                 Logins at upstreams and single sign-on must be made again",
            ),
        }
        if !is_old_gone {
            output::warning("remove the old key from `signing_key`");
        } else if matches!(config.database, DatabaseLocation::Postgres(_)) {
            output::warning(
                "a replica that does not share the key's file makes no receipts until it has a copy",
            );
        }
        output::line(rotation.new_key)
    }
}
