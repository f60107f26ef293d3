use super::connection_list::{folder_names, grant_names, limit_names};
use super::{connect_upstreams, connection_list, output};
use crate::app::compose::Backends;
use crate::app::identity::{UserAdmin, labels};
use crate::domain::access::{Classification, Grant, NamePattern, Trust};
use crate::domain::identity::{Connection, ConnectionEdit, Human};
use crate::domain::primitives::{
    ConnectionName, Folder, Invalid, Principal, TenantName, ZoneName, escape_hidden,
};
use crate::ports::inbound::PersonUpdate;

#[derive(clap::Subcommand)]
pub enum ConnectionCommand {
    /// Show every connection, live or not
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change a connection, from its next request on
    Set {
        /// A name from `connection list`
        name: ConnectionName,
        #[command(flatten)]
        settings: ConnectionOptions,
        /// For its person, under every client, now and later; it can then only restrict
        #[arg(long)]
        person: bool,
    },
    /// Allow, deny or limit some tools for one connection; the last match wins
    Grant {
        /// A name from `connection list`
        name: ConnectionName,
        /// The tools, such as 'files_*'
        glob: NamePattern,
        #[command(flatten)]
        options: GrantOptions,
        /// For its person, under every client, now and later; it can then only restrict
        #[arg(long)]
        person: bool,
    },
    /// Lift a connection's marks, once its agent has started a new conversation
    Clear {
        /// A name from `connection list`
        name: ConnectionName,
    },
    /// Shut a connection out, from its next request on and for good
    Revoke {
        /// A name from `connection list`
        name: ConnectionName,
        /// Shut its person out under every client, now and later, until `user enable`
        #[arg(long)]
        person: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true)]
pub struct ConnectionOptions {
    /// Where its holder keeps what it reads
    #[arg(long)]
    zone: Option<ZoneName>,
    /// How far it may act without a human, from 0 to 100
    #[arg(long, value_name = "N")]
    trust: Option<Trust>,
    /// Classify whatever it writes at least this high
    #[arg(long, value_name = "CLASSIFICATION")]
    write_floor: Option<Classification>,
    /// Show it only the notes below these folders; "" removes the limit
    #[arg(long, value_name = "FOLDER,…", value_parser = parse_folders)]
    read_folders: Option<FolderList>,
    /// Let it write only below these folders; "" lets it write wherever it reads
    #[arg(long, value_name = "FOLDER,…", value_parser = parse_folders)]
    write_folders: Option<FolderList>,
}

/// Under this name, clap takes the list for one value.
type FolderList = Vec<Folder>;

fn parse_folders(list: &str) -> Result<FolderList, Invalid> {
    list.split(',').filter(|folder| !folder.trim().is_empty()).map(str::parse).collect()
}

#[derive(clap::Args)]
#[group(required = true)]
pub struct GrantOptions {
    /// Undo an earlier grant's denial
    #[arg(long, conflicts_with = "deny")]
    allow: bool,
    /// Hide these tools and refuse their calls
    #[arg(long)]
    deny: bool,
    /// The trust that it needs to run them with no human, from 0 to 100
    #[arg(long, value_name = "N")]
    autonomy_floor: Option<Trust>,
    /// How often it may run each of them
    #[arg(long, value_name = "N")]
    max_calls_per_hour: Option<u32>,
    /// Remove the grant for exactly this glob
    #[arg(long, conflicts_with_all = ["allow", "deny", "autonomy_floor", "max_calls_per_hour"])]
    clear: bool,
}

impl GrantOptions {
    fn grant(&self) -> Option<Grant> {
        (!self.clear).then_some(Grant {
            allowed: (self.allow || self.deny).then_some(self.allow),
            autonomy_floor_override: self.autonomy_floor,
            max_calls_per_hour: self.max_calls_per_hour,
        })
    }
}

impl ConnectionCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let connections = backends.connections(tenant, Principal::command_line());
        match self {
            Self::List { json } => return connection_list::print(backends, tenant, json).await,
            Self::Set { name, settings, person: true } => {
                change_person(backends, tenant, &name, PersonUpdate::Edit(settings.into())).await?
            }
            Self::Grant { name, glob, options, person: true } => {
                change_person(backends, tenant, &name, PersonUpdate::Grant(glob, options.grant()))
                    .await?
            }
            Self::Revoke { name, person: true } => {
                change_person(backends, tenant, &name, PersonUpdate::Disable).await?
            }
            Self::Set { name, settings, person: false } => {
                let change = ConnectionEdit::from(settings);
                let Connection { zone, trust, write_floor, folders, .. } =
                    connections.edit(&name, &change).await?;
                eprintln!(
                    "`{name}` is in the zone {zone}, with trust {trust} and the write floor {write_floor}."
                );
                let (read, write) = (folder_names(&folders.read), folder_names(folders.writable()));
                eprintln!("Its read folders: {read}. Its write folders: {write}.");

                change
                    .zone
                    .iter()
                    .for_each(|zone| output::warn_of_zone(zone, &backends.config.zones));
                if write_floor > backends.config.zones.clearance(&zone) {
                    output::warning(
                        "that floor is above its zone's clearance, so it can write nothing",
                    );
                }
            }
            Self::Grant { name, glob, options, person: false } => {
                let connection = connections.grant(&name, &glob, options.grant()).await?;
                eprintln!("The grants of `{name}`: {}.", grant_names(&connection.grants));
                // The grant stands, so what follows can only warn.
                if !options.clear
                    && let Err(doubt) = require_match(backends, tenant, &glob).await
                {
                    output::warning(format!("{doubt:#}"));
                }
            }
            Self::Clear { name } => {
                let (lifted, now) =
                    (connections.lift_marks(&name, None).await?, backends.stores.clock.now());
                for mark in &lifted.all {
                    eprintln!(
                        "Lifted the mark {}: it {}.",
                        mark.kind,
                        escape_hidden(&mark.describe(now))
                    );
                }
                eprintln!("`{name}` has no marks.");
            }
            Self::Revoke { name, person: false } => {
                let revoked = connections.revoke(&name).await?;
                eprintln!("Revoked `{name}`.");
                if revoked.identity().is_some() {
                    output::warning(
                        "its person can still come through another client; to stop that, add --person",
                    );
                }
            }
        }
        Ok(())
    }
}

async fn require_match(
    backends: &Backends,
    tenant: &TenantName,
    glob: &NamePattern,
) -> anyhow::Result<()> {
    let registry =
        connect_upstreams::tenant(backends, tenant, false).await?.current_registry().await?;
    let matches = registry.entries().any(|tool| glob.matches(&tool.name));
    anyhow::ensure!(matches, "`{glob}` matches no tool; see `doorward tool list`");
    Ok(())
}

async fn change_person(
    backends: &Backends,
    tenant: &TenantName,
    name: &ConnectionName,
    change: PersonUpdate,
) -> anyhow::Result<()> {
    let (_, list) = backends.connections(tenant, Principal::command_line()).named(name).await?;
    let person = list.find_even_if_revoked(name)?.require_person()?;
    let limits = UserAdmin::of(&backends.stores, &Human::at_command_line(tenant.clone()))
        .change_person(&person, &change)
        .await?;
    let who = labels(&backends.stores, tenant, vec![person.clone()]).await?.of(&person);
    let who = escape_hidden(&who);
    match change {
        PersonUpdate::Disable => eprintln!(
            "{who} is shut out under every client. To undo that: doorward user enable {person}"
        ),
        _ => eprintln!("Under every client, {who} has these limits: {}.", limit_names(&limits)),
    }
    Ok(())
}

impl From<ConnectionOptions> for ConnectionEdit {
    fn from(options: ConnectionOptions) -> Self {
        let ConnectionOptions { zone, trust, write_floor, read_folders, write_folders } = options;
        Self { zone, trust, write_floor, read_folders, write_folders }
    }
}
