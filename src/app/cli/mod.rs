//! The commands. Data goes to standard output, and everything else to standard error.

mod check;
mod connection;
mod contact;
mod db;
mod explain;
mod health;
mod input;
mod key;
mod ledger;
mod output;
mod receipt;
mod serve;
mod tool;
mod verify;
mod welcome;

use std::{io::IsTerminal, path::PathBuf, process::ExitCode};

use clap::{Args, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use super::{compose::Backends, config::Config};
use crate::domain::name::TenantName;

/// One door between AI agents and your notes and MCP servers.
#[derive(Parser)]
#[command(name = "doorward", version)]
struct Cli {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

/// The options that every command takes.
#[derive(Args)]
struct Context {
    /// The config file [default: doorward.toml in the working folder, if there is one]
    #[arg(long, global = true, env = "DOORWARD_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The tenant to act on
    #[arg(long, global = true, default_value = "default", value_name = "NAME")]
    tenant: TenantName,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server; SIGHUP reloads the config
    Serve,
    /// Validate the config and try each backend
    Check,
    /// Ask a running server whether it is ready
    Health(health::Health),
    /// Issue API keys
    #[command(subcommand)]
    Key(key::Command),
    /// List, change and revoke the agents' connections
    #[command(subcommand)]
    Connection(connection::Command),
    /// List the tools, and review and accept changed ones
    Tool(tool::Tools),
    /// Show each check that a call would meet, and its verdict, without running it
    Explain(explain::Explain),
    /// Export and verify the ledger
    #[command(subcommand)]
    Ledger(ledger::Command),
    /// Get and verify the proof of one call
    #[command(subcommand)]
    Receipt(receipt::Command),
    /// Move the database
    #[command(subcommand)]
    Db(db::Command),
}

impl Context {
    fn load_config(&self) -> anyhow::Result<Config> {
        let config = Config::load(self.config.as_deref())?;
        config.warnings.iter().for_each(output::warning);
        config.tenant(&self.tenant)?;
        Ok(config)
    }

    async fn with_backends(
        &self,
        work: impl AsyncFnOnce(&Backends) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let backends = Backends::open(self.load_config()?).await?;
        let result = work(&backends).await;
        backends.database.close().await;
        result
    }
}

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    // Any other command says for itself what went wrong.
    start_logging(if matches!(cli.command, Command::Serve) { "info" } else { "error" });
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(dispatch(cli));
        // A read of a hung mount must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    match result {
        Err(error) if !output::is_closed_pipe(&error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

async fn dispatch(Cli { context, command }: Cli) -> anyhow::Result<()> {
    let tenant = &context.tenant;
    match command {
        Command::Serve => context.with_backends(serve::run).await,
        Command::Check => context.with_backends(check::run).await,
        Command::Health(health) => health.run(&context).await,
        Command::Key(key) => context.with_backends(async |all| key.run(all, tenant).await).await,
        Command::Connection(connection) => {
            context.with_backends(async |all| connection.run(all, tenant).await).await
        }
        Command::Tool(tools) => {
            context.with_backends(async |all| tools.run(all, tenant).await).await
        }
        Command::Explain(call) => {
            context.with_backends(async |all| call.run(all, tenant).await).await
        }
        Command::Ledger(ledger) => ledger.run(&context).await,
        Command::Receipt(receipt) => receipt.run(&context).await,
        Command::Db(db) => context.with_backends(async |all| db.run(all).await).await,
    }
}

/// `DOORWARD_LOG` sets the level of our own lines only: at `debug`, libraries log what they carry.
fn start_logging(default_level: &str) {
    let level = std::env::var("DOORWARD_LOG").unwrap_or_else(|_| default_level.to_owned());
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("doorward={level}")))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
}
