use std::path::PathBuf;

use super::output;
use crate::app::compose::Backends;
use crate::app::operations::back_up;

#[derive(clap::Args)]
pub struct BackupCommand {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl BackupCommand {
    pub(super) async fn run(self, backends: &Backends) -> anyhow::Result<()> {
        back_up(&backends.stores, &backends.backup(&self.folder), output::warning).await?;
        eprintln!(
            "Backed up to {}. It holds the signing key: keep it private.",
            self.folder.display()
        );
        Ok(())
    }
}
