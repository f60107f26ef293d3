use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::options::GlobalOptions;
use super::{
    approval, backup, brain, call, check, client, connection, db, explain, health, init, key,
    ledger, output, receipt, reload, restore, serve, sink, stdio, telemetry, tenant, tool,
    upstream, user,
};
use crate::adapters::mcp::client::stdio::sandbox_launcher;
use crate::adapters::notes::pdf;

const EXAMPLES: &str = "\
Examples:
  doorward init                                Set up, with your vault and your MCP servers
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
pub struct Cli {
    #[command(flatten)]
    options: GlobalOptions,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a first config, from your vault and the servers that your clients use
    Init(init::InitCommand),
    /// Run the server
    Serve,
    /// Have every running server read its config again, as SIGHUP does
    Reload,
    /// Join a stdio client to a running server, with the key in DOORWARD_API_KEY
    Stdio(stdio::StdioCommand),
    /// Call a tool as an agent would, with the key in DOORWARD_API_KEY
    Call(call::CallCommand),
    /// Validate the config and try each backend
    Check,
    /// Ask a running server whether it is ready
    Health(health::HealthCommand),
    /// Issue API keys
    #[command(subcommand)]
    Key(key::KeyCommand),
    /// List, change and revoke the agents' connections
    #[command(subcommand)]
    Connection(connection::ConnectionCommand),
    /// Register and revoke OAuth clients by hand
    #[command(subcommand)]
    Client(client::ClientCommand),
    /// Add, change and disable users, and see who has come from an identity provider
    #[command(subcommand)]
    User(user::UserCommand),
    /// Review held calls, and approve or deny them
    #[command(subcommand)]
    Approval(approval::ApprovalCommand),
    /// Add, import, list and log in to other MCP servers
    #[command(subcommand)]
    Upstream(upstream::UpstreamCommand),
    /// List the tools, and review and accept changed ones
    Tool(tool::ToolCommand),
    /// Show each check that a call would go through, and its verdict, without running it
    Explain(explain::ExplainCommand),
    /// Import, export and label notes, see them as a connection does, and undo its changes
    #[command(subcommand)]
    Brain(brain::BrainCommand),
    /// Export and verify the ledger
    #[command(subcommand)]
    Ledger(ledger::LedgerCommand),
    /// Get and verify the proof of one call
    #[command(subcommand)]
    Receipt(receipt::ReceiptCommand),
    /// See how the sinks keep up
    #[command(subcommand)]
    Sink(sink::SinkCommand),
    /// Save the database, the signing key and any notes in data_dir, while the server runs
    Backup(backup::BackupCommand),
    /// Put a backup back, void its approvals and sign-ins, and start a new epoch
    Restore(restore::RestoreCommand),
    /// Print the script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Erase a tenant
    #[command(subcommand)]
    Tenant(tenant::TenantCommand),
    /// Move the database
    #[command(subcommand)]
    Db(db::DbCommand),
    #[command(name = pdf::SUBCOMMAND, hide = true)]
    ReadPdf,
    #[command(name = sandbox_launcher::SUBCOMMAND, hide = true)]
    RunSandboxed {
        /// What it may reach, as JSON
        rules: String,
        /// The program and its arguments
        command: Vec<String>,
    },
}

impl Cli {
    pub(super) fn read(
        arguments: impl IntoIterator<Item: Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = Self::command().try_get_matches_from(arguments)?;
        let mut cli = Self::from_arg_matches(&matches)?;
        cli.options.is_tenant_named =
            matches.value_source("tenant") == Some(ValueSource::CommandLine);
        if cli.options.is_tenant_named
            && matches!(
                cli.command,
                Command::Serve
                    | Command::Reload
                    | Command::Db(_)
                    | Command::Backup(_)
                    | Command::Restore(_)
            )
        {
            let why = "this command acts on every tenant, so it takes no --tenant";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, why));
        }
        if cli.options.is_tenant_named && matches!(cli.command, Command::Init(_) | Command::Call(_))
        {
            let why = "this command takes no --tenant";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, why));
        }
        Ok(cli)
    }
}

pub fn run() -> ExitCode {
    hide_panic_messages();
    let Cli { options, command } =
        Cli::read(std::env::args_os()).unwrap_or_else(|misuse| misuse.exit());
    let is_server = matches!(command, Command::Serve);
    let result = crate::runtime::main_runtime().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(dispatch(&options, command));
        // A read of a hung mount must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    match result {
        Err(error) if is_server => {
            telemetry::report_server_failure(&options, &error);
            ExitCode::FAILURE
        }
        Err(error) if !output::is_closed_pipe(&error) => {
            output::failure(&error);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

async fn dispatch(options: &GlobalOptions, command: Command) -> anyhow::Result<()> {
    if !matches!(command, Command::Serve) {
        telemetry::start_for_command()?;
    }
    match command {
        Command::Init(init) => init.run(options).await,
        Command::Call(call) => call.run(options).await,
        Command::Serve => serve::start(options).await,
        Command::Reload => options.with_backends(reload::run).await,
        Command::Upstream(upstream) => upstream.run(options).await,
        Command::RunSandboxed { rules, command } => {
            sandbox_launcher::run(&rules, &command).map(drop)
        }
        Command::ReadPdf => pdf::run(),
        Command::Stdio(stdio) => stdio.run(options).await,
        Command::Check => options.with_backends(check::run).await,
        Command::Health(health) => health.run(options).await,
        Command::Key(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Connection(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Client(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::User(user) => {
            let named = options.is_tenant_named.then_some(&options.tenant);
            options.with_backends(async |all| user.run(all, named).await).await
        }
        Command::Approval(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Tool(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Explain(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Brain(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Ledger(ledger) => ledger.run(options).await,
        Command::Receipt(receipt) => receipt.run(options).await,
        Command::Sink(it) => options.with_tenant(async |all, of| it.run(all, of).await).await,
        Command::Backup(backup) => options.with_backends(async |all| backup.run(all).await).await,
        Command::Restore(restore) => restore.run(options).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "doorward", &mut script);
            output::line(String::from_utf8(script)?)
        }
        Command::Tenant(it) => options.with_backends(async |all| it.run(all).await).await,
        Command::Db(db) => db.run(options).await,
    }
}

/// A panic's message may quote a note or a secret, as slicing a string does.
pub fn hide_panic_messages() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        tracing::error!("panicked at {place}");
    }));
}
