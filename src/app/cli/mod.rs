//! The commands. Data goes to standard output, and everything else to standard error.

mod approval;
mod backup;
mod brain;
mod caller;
mod check;
mod client;
mod connection;
mod contact;
mod db;
mod docket;
mod explain;
mod health;
mod input;
mod key;
mod ledger;
mod output;
mod password;
mod receipt;
mod restore;
mod serve;
mod sink;
mod stdio;
mod telemetry;
#[cfg(test)]
mod tests;
mod tool;
mod user;
mod verify;
mod welcome;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{
    Args, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind, parser::ValueSource,
};

use super::{compose::Backends, config::Config};
use crate::domain::name::TenantName;

const EXAMPLES: &str = "\
Examples:
  doorward serve                               Start, with no config if there is none
  doorward key create laptop --zone sovereign  Make a key that may handle confidential notes
  doorward explain laptop brain_delete '{\"path\": \"a.md\"}'
                                               See how a call would be judged
  doorward approval list                       See what waits for you
  doorward ledger export --since 2026-01-01    Read the ledger
  doorward backup /mnt/backups/monday          Back up while the server runs";

/// One door between AI agents and your notes and MCP servers.
#[derive(Parser)]
#[command(name = "doorward", version, after_help = EXAMPLES)]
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
    #[arg(skip)]
    is_tenant_named: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server; SIGHUP reloads the config
    Serve,
    /// Join a stdio client to a running server, with the key in DOORWARD_API_KEY
    Stdio(stdio::Stdio),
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
    /// Register and revoke OAuth clients by hand
    #[command(subcommand)]
    Client(client::Command),
    /// Manage the people who approve and audit
    #[command(subcommand)]
    User(user::Command),
    /// Review held calls, and approve or deny them
    #[command(subcommand)]
    Approval(approval::Command),
    /// List the tools, and review and accept changed ones
    Tool(tool::Tools),
    /// Show each check that a call would meet, and its verdict, without running it
    Explain(explain::Explain),
    /// See the notes as a connection does, and rebuild their index
    #[command(subcommand)]
    Brain(brain::Command),
    /// Export and verify the ledger
    #[command(subcommand)]
    Ledger(ledger::Command),
    /// Get and verify the proof of one call
    #[command(subcommand)]
    Receipt(receipt::Command),
    /// See how the sinks keep up
    #[command(subcommand)]
    Sink(sink::Command),
    /// Save the database, the signing key and any notes in data_dir, while the server runs
    Backup(backup::Backup),
    /// Put a backup back, void its approvals and sign-ins, and start a new epoch
    Restore(restore::Restore),
    /// Print the script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Move the database
    #[command(subcommand)]
    Db(db::Command),
}

impl Cli {
    fn read(
        arguments: impl IntoIterator<Item: Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = Self::command().try_get_matches_from(arguments)?;
        let mut cli = Self::from_arg_matches(&matches)?;
        cli.context.is_tenant_named =
            matches.value_source("tenant") == Some(ValueSource::CommandLine);
        if cli.context.is_tenant_named
            && matches!(
                cli.command,
                Command::Serve | Command::Db(_) | Command::Backup(_) | Command::Restore(_)
            )
        {
            let why = "this command acts on every tenant, so it takes no --tenant";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, why));
        }
        Ok(cli)
    }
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

    async fn with_tenant(
        &self,
        work: impl AsyncFnOnce(&Backends, &TenantName) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.with_backends(async |backends| {
            if !self.is_tenant_named {
                mention_other_tenants(&backends.config);
            }
            work(backends, &self.tenant).await
        })
        .await
    }
}

/// An empty answer for `default` could pass for one about the whole install.
fn mention_other_tenants(config: &Config) {
    if config.tenants.len() > 1 {
        eprintln!("This is about the tenant `default`. For another, give --tenant.");
    }
}

pub fn run() -> ExitCode {
    hide_panic_messages();
    let Cli { context, command } =
        Cli::read(std::env::args_os()).unwrap_or_else(|misuse| misuse.exit());
    let is_server = matches!(command, Command::Serve);
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(dispatch(&context, command));
        // A read of a hung mount must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    match result {
        Err(error) if is_server => {
            telemetry::report_server_failure(&context, &error);
            ExitCode::FAILURE
        }
        Err(error) if !output::is_closed_pipe(&error) => {
            output::failure(&error);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

async fn dispatch(context: &Context, command: Command) -> anyhow::Result<()> {
    if !matches!(command, Command::Serve) {
        telemetry::start_for_command()?;
    }
    match command {
        Command::Serve => serve::start(context).await,
        Command::Stdio(stdio) => stdio.run(context).await,
        Command::Check => context.with_backends(check::run).await,
        Command::Health(health) => health.run(context).await,
        Command::Key(key) => {
            context.with_tenant(async |all, tenant| key.run(all, tenant).await).await
        }
        Command::Connection(connection) => {
            context.with_tenant(async |all, tenant| connection.run(all, tenant).await).await
        }
        Command::Client(client) => {
            context.with_tenant(async |all, tenant| client.run(all, tenant).await).await
        }
        Command::User(user) => {
            let named = context.is_tenant_named.then_some(&context.tenant);
            context.with_backends(async |all| user.run(all, named).await).await
        }
        Command::Approval(approval) => {
            context.with_tenant(async |all, tenant| approval.run(all, tenant).await).await
        }
        Command::Tool(tools) => {
            context.with_tenant(async |all, tenant| tools.run(all, tenant).await).await
        }
        Command::Explain(call) => {
            context.with_tenant(async |all, tenant| call.run(all, tenant).await).await
        }
        Command::Brain(brain) => {
            context.with_tenant(async |all, tenant| brain.run(all, tenant).await).await
        }
        Command::Ledger(ledger) => ledger.run(context).await,
        Command::Receipt(receipt) => receipt.run(context).await,
        Command::Sink(sink) => {
            context.with_tenant(async |all, tenant| sink.run(all, tenant).await).await
        }
        Command::Backup(backup) => context.with_backends(async |all| backup.run(all).await).await,
        Command::Restore(restore) => restore.run(context).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "doorward", &mut script);
            output::line(String::from_utf8(script)?)
        }
        Command::Db(db) => db.run(context).await,
    }
}

/// A panic's message may quote a note or a secret, as slicing a string does.
fn hide_panic_messages() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        tracing::error!("panicked at {place}");
    }));
}
