use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use futures_util::future::join_all;

use super::config_editor::ConfigEditor;
use super::new_upstream::NewUpstream;
use super::{client_config, list, login};
use crate::app::cli::options::GlobalOptions;
use crate::app::cli::reload;
use crate::app::cli::{output, read_file};
use crate::app::compose::Backends;
use crate::domain::primitives::{UpstreamName, UserName, escape_hidden};

/// A server looks for requests once a second, and there may be none.
const RELOAD_WAIT: Duration = Duration::from_secs(2);
const NAME_ADVICE: &str = "remove it first, or choose another name";

#[derive(clap::Subcommand)]
pub enum UpstreamCommand {
    /// Add the servers in the MCP config of Claude Desktop, Claude Code, Codex, Cursor or VS Code
    Import {
        /// The client's config file, which is not changed
        file: PathBuf,
    },
    /// Add one server to the config
    Add {
        /// Its name, with which its tools' names start
        name: UpstreamName,
        /// Where it runs
        #[arg(long, required_unless_present = "command", conflicts_with = "command")]
        url: Option<String>,
        /// The program that runs it, and its arguments
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Take a server out of the config
    Remove {
        /// A name from `upstream list`
        name: UpstreamName,
    },
    /// Try each server, and show its state
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the address at which to log in to a server, and wait until that is done
    Login(LoginOptions),
    /// Forget the login to a server
    Logout(LoginOptions),
}

#[derive(clap::Args)]
pub struct LoginOptions {
    /// A name from `upstream list`
    name: UpstreamName,
    /// Whose login it is, with `auth = "oauth-per-user"`
    #[arg(long)]
    user: Option<UserName>,
}

impl UpstreamCommand {
    pub async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        options
            .with_tenant(async |backends, tenant| {
                let editor = || ConfigEditor::open(&backends.config, tenant);
                match self {
                    Self::Import { file } => import(backends, editor()?, &file).await,
                    Self::Add { name, url, command } => {
                        let (mut editor, mut new) =
                            (editor()?, NewUpstream { url, command, ..NewUpstream::default() });
                        ensure!(
                            !editor.has(&name),
                            "there is an upstream `{name}` already; {NAME_ADVICE}"
                        );
                        if new
                            .command
                            .iter()
                            .skip(1)
                            .map(Path::new)
                            .any(|it| it.is_relative() && it.exists())
                        {
                            new.cwd = Some(std::env::current_dir()?);
                        }
                        new.resolve_program()?;
                        new.detect_oauth(&*backends.issuer_pool).await;
                        let said = editor.add(&name, new)?;
                        save(backends, editor).await.map(|()| eprintln!("{said}"))
                    }
                    Self::Remove { name } => {
                        let mut editor = editor()?;
                        let kept = editor.remove(&name)?;
                        login::forget_all(backends, tenant, &name).await?;
                        save(backends, editor).await?;
                        eprintln!("Removed `{name}`.");
                        kept.iter().for_each(|file| eprintln!("Its secret in {file} is kept."));
                        Ok(())
                    }
                    Self::List { json } => list::run(backends, tenant, json).await,
                    Self::Login(it) => login::log_in(backends, tenant, &it.name, it.user).await,
                    Self::Logout(it) => login::log_out(backends, tenant, &it.name, it.user).await,
                }
            })
            .await
    }
}

async fn import(backends: &Backends, mut editor: ConfigEditor, file: &Path) -> anyhow::Result<()> {
    let (text, public_url) = (read_file::text(file)?, backends.public_url()?);
    let servers = client_config::read_file(file, &public_url)?;
    client_config::require_some(file, &servers)?;
    let (mut added, mut said) = (Vec::new(), Vec::new());
    for (written, server) in servers {
        match server {
            Ok((name, _)) if editor.has(&name) => {
                said.push(format!("Skipped `{written}`: there is an upstream `{name}` already."))
            }
            Ok(server) => added.push(server),
            Err(why) => said.push(format!("Skipped `{written}`: {why}.")),
        }
    }
    join_all(added.iter_mut().map(|(_, new)| new.detect_oauth(&*backends.issuer_pool))).await;
    for (name, new) in added {
        said.push(editor.add(&name, new)?);
    }
    save(backends, editor).await?;
    said.iter().for_each(|line| eprintln!("{}", escape_hidden(line)));
    eprintln!(
        "Make a key with `doorward key create NAME`, and put this in the client in place of those servers:"
    );
    output::line(client_config::replacement(&text, file, &public_url)?)
}

async fn save(backends: &Backends, editor: ConfigEditor) -> anyhow::Result<()> {
    editor.save()?;
    if let Some(Err(fault)) = reload::ask(backends, RELOAD_WAIT).await? {
        output::warning(format!("the config is saved, but a server keeps its old one: {fault}"));
    }
    Ok(())
}
