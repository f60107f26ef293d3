use anyhow::Context as _;
use secrecy::SecretString;

use super::{options::GlobalOptions, output};
use crate::app::compose::{Backends, open_database};
use crate::app::config::DatabaseLocation;

#[derive(clap::Subcommand)]
pub enum DbCommand {
    /// Copy every tenant from SQLite to an empty Postgres database, and seal the SQLite file
    Copy {
        /// postgres://user@host/name; the password may be in PGPASSWORD
        #[arg(long, value_name = "URL")]
        to: SecretString,
    },
}

impl DbCommand {
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        let Self::Copy { to } = self;
        // Not left to clap, whose error would repeat the password.
        let target = DatabaseLocation::postgres(&to).context("--to")?;
        options.with_backends(async |all| copy(all, &target).await).await
    }
}

async fn copy(backends: &Backends, target: &DatabaseLocation) -> anyhow::Result<()> {
    let target = open_database(target).await.context("cannot open the target")?;
    let bar = output::progress("Copying", 0);
    let show = |copied, total| {
        bar.set_length(total);
        bar.set_position(copied);
    };
    let copied = backends.database.copy_to(&target, backends.stores.clock.now(), show).await;
    target.close().await;
    drop(bar);
    eprintln!(
        "Copied {} rows, and sealed the SQLite file. Set `database_url` to the new database and restart.",
        copied?
    );
    Ok(())
}
