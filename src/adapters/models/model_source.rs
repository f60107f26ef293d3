//! Where a model's files are, and downloading them from the Hugging Face hub.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use reqwest::{Client, StatusCode};
use serde::Serialize;
use tempfile::TempDir;
use text_encoder::{OPTIONAL_FILES, REQUIRED_FILES};

use crate::adapters::support::root_cause;
use crate::runtime::blocking_if;

const HUB: &str = "https://huggingface.co";
const STALL_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Serialize)]
pub struct ModelSource {
    /// As the config has it.
    pub name: String,
    pub folder: PathBuf,
    /// Its name on the hub, if it is to be downloaded when the folder is not there.
    pub repository: Option<String>,
}

impl ModelSource {
    /// The folder appears whole or not at all.
    pub(super) async fn ensure_present(&self) -> anyhow::Result<()> {
        if let (Some(repository), Some(parent), false) =
            (&self.repository, self.folder.parent(), self.folder.exists())
        {
            tracing::info!(model = repository, "downloading a model");
            fs::create_dir_all(parent)?;
            let draft = TempDir::new_in(parent)?;
            download(repository, draft.path()).await?;
            // Another process may have been quicker.
            fs::rename(draft.path(), &self.folder)
                .or_else(|cause| self.folder.exists().then_some(()).ok_or(cause))?;
        }
        ensure!(self.folder.is_dir(), "there is no folder {}", self.folder.display());
        Ok(())
    }
}

async fn download(repository: &str, folder: &Path) -> anyhow::Result<()> {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or(HUB.to_owned());
    let client = blocking_if(true, || Client::builder().read_timeout(STALL_TIMEOUT).build())?;
    let failed = |cause| anyhow!("the hub cannot be reached: {}", root_cause(cause));
    for name in REQUIRED_FILES.iter().chain(&OPTIONAL_FILES) {
        let url = format!("{}/{repository}/resolve/main/{name}", hub.trim_end_matches('/'));
        let mut response = client.get(url).send().await.map_err(failed)?;
        if response.status() == StatusCode::NOT_FOUND && OPTIONAL_FILES.contains(name) {
            continue;
        }
        ensure!(
            response.status().is_success(),
            "the hub answered HTTP {} for its {name}; check its name",
            response.status()
        );
        let path = folder.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create(path)?;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            blocking_if(true, || file.write_all(&chunk))
                .with_context(|| format!("cannot save its {name}"))?;
        }
        blocking_if(true, || file.sync_all())?;
    }
    Ok(())
}
