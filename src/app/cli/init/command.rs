use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use futures_util::future::join_all;

use super::config_template::{self, RECOMMENDED_MODEL};
use super::questions::Questions;
use super::{connect_clients, discovery, notes, servers};
use crate::adapters::support::HttpClientPool;
use crate::app::cli::options::GlobalOptions;
use crate::app::cli::upstream::ConfigEditor;
use crate::app::cli::{check, connect_upstreams, output};
use crate::app::config::DEFAULT_FILE;
use crate::domain::primitives::escape_hidden;

const USUAL_ADDRESS: &str = "http://127.0.0.1:8788";

#[derive(clap::Args)]
pub struct InitCommand {
    /// The folder of notes [default: offer the Obsidian vaults on this machine]
    #[arg(long, value_name = "DIR")]
    vault: Option<PathBuf>,
    /// A client's MCP config, whose servers to add [default: offer those of the installed clients]
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
    /// The model for search by meaning, or `none` [default: offer all-MiniLM-L6-v2]
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Ask nothing, and take each suggested answer
    #[arg(long, short)]
    yes: bool,
}

impl InitCommand {
    pub async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        let file =
            std::path::absolute(options.config.as_deref().unwrap_or(Path::new(DEFAULT_FILE)))?;
        ensure!(
            file.symlink_metadata().is_err(),
            "{} exists, and `init` never overwrites a file; edit it, or add servers to it with `doorward upstream import`",
            file.display()
        );
        let folder = file.parent().filter(|it| it.is_dir());
        let folder =
            folder.with_context(|| format!("there is no folder for {}", file.display()))?;
        let (here, public_url) = (std::env::current_dir()?, USUAL_ADDRESS.parse()?);
        let questions = Questions::new(self.yes);
        let configs = discovery::client_configs(&here);
        let mut clients = BTreeSet::from_iter(configs.iter().map(|it| it.client));
        clients.extend(self.import.as_deref().and_then(discovery::client_of));
        let named =
            self.import.as_deref().map(|file| servers::import(file, &public_url)).transpose()?;

        // Every question comes before the first write, so that an interrupt leaves nothing behind.
        let vault = notes::choose_vault(self.vault.as_deref(), &here, questions)?;
        let vault = vault.as_deref();
        let confidential = vault.map(|it| notes::choose_confidential(it, questions)).transpose()?;
        let mut servers =
            named.map_or_else(|| servers::choose(&configs, &public_url, questions), Ok)?;
        servers::describe(&mut servers, vault, folder, questions)?;
        let model = self.choose_model(questions)?;

        let is_in_vault = vault.is_some_and(|vault| folder.starts_with(vault));
        // Beside the config, so that two set-ups share no keys. But a vault is synced.
        let data_dir = (!is_in_vault).then_some("doorward-data");
        let http = HttpClientPool::default();
        join_all(servers.iter_mut().map(|(_, server)| server.detect_oauth(&http))).await;
        let text = config_template::text(
            data_dir,
            vault,
            &confidential.unwrap_or_default(),
            model.as_deref(),
            &servers,
        );
        let mut editor = ConfigEditor::create(file.clone(), &text)?;
        let added = servers.into_iter().map(|(name, server)| editor.add(&name, server));
        let added = added.collect::<anyhow::Result<Vec<_>>>()?;
        editor.save()?;
        eprintln!("\nWrote {}.", file.display());
        added.iter().for_each(|line| eprintln!("{}", escape_hidden(line)));
        if is_in_vault {
            output::warning(
                "the config, and any folder `secrets` beside it, are in your vault; keep them out of what you sync",
            );
        }

        eprintln!("\nChecking it. A model or a server may first be downloaded.");
        let mut checked = Ok(());
        let connecting = options.with_backends(async |backends| {
            checked = check::run(backends).await;
            if checked.is_ok() {
                // With their tools pinned, the servers are on offer as soon as `serve` listens.
                connect_upstreams::tenant(backends, &options.tenant, false).await?;
            }
            connect_clients::run(backends, clients).await
        });
        connecting.await?;
        if !added.is_empty() {
            eprintln!(
                "\nRemove the imported servers from your clients, or their calls will bypass Doorward."
            );
        }
        match (checked, &options.config) {
            (Ok(()), None) => eprintln!("\nNow start the server, in this folder: doorward serve"),
            (Ok(()), Some(_)) => {
                eprintln!("\nNow start the server: doorward serve --config {}", file.display())
            }
            (Err(fault), _) => output::warning(format!(
                "{fault:#}. Run `doorward check` to see why, correct {}, and then run `doorward serve`",
                file.display()
            )),
        }
        Ok(())
    }

    fn choose_model(&self, questions: Questions) -> anyhow::Result<Option<String>> {
        let question =
            "Download a model of 90 MB from huggingface.co, to search notes by their meaning?";
        Ok(match self.model.as_deref().map(str::trim) {
            Some(name) if name.eq_ignore_ascii_case("none") => None,
            // The config reads a relative path from its own folder.
            Some(name) if Path::new(name).is_dir() => {
                Some(std::path::absolute(name)?.display().to_string())
            }
            Some(name) => Some(name.to_owned()),
            None => questions.may(question)?.then(|| RECOMMENDED_MODEL.to_owned()),
        })
    }
}
