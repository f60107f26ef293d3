use std::collections::HashMap;

use serde_json::json;

use super::{connect_upstreams, output};
use crate::app::compose::Backends;
use crate::domain::access::{Classification, Grant, GrantEntry, Mark, Marks, NamePattern, Trust};
use crate::domain::identity::{Connection, ConnectionEdit, ConnectionList, ConnectionStatus, User};
use crate::domain::primitives::{
    ConnectionId, ConnectionName, Folder, Invalid, Principal, TenantName, ZoneName, escape_hidden,
};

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
    },
    /// Allow, deny or limit some tools for one connection; the last match wins
    Grant {
        /// A name from `connection list`
        name: ConnectionName,
        /// The tools, such as 'files_*'
        glob: NamePattern,
        #[command(flatten)]
        options: GrantOptions,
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
    /// Show it only the notes below these folders; "" lifts the bound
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

fn folder_names(folders: &[Folder]) -> String {
    let names = folders.iter().map(Folder::to_string);
    names.reduce(|earlier, later| format!("{earlier}, {later}")).unwrap_or("all".to_owned())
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
            Self::List { json } => {
                let users = backends.stores.identity.users(tenant).await?;
                let (all, marks) = (connections.list().await?.1, connections.marks().await?);
                return list(&all, &users, &marks, json);
            }
            Self::Set {
                name,
                settings:
                    ConnectionOptions { zone, trust, write_floor, read_folders, write_folders },
            } => {
                let change =
                    ConnectionEdit { zone, trust, write_floor, read_folders, write_folders };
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
            Self::Grant { name, glob, options } => {
                let connection = connections.grant(&name, &glob, options.grant()).await?;
                eprintln!("The grants of `{name}`: {}.", grants(&connection));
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
            Self::Revoke { name } => {
                connections.revoke(&name).await?;
                eprintln!("Revoked `{name}`.");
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

fn grants(connection: &Connection) -> String {
    let described = connection.grants.iter().map(|GrantEntry { pattern, grant }| {
        let options = [
            grant.allowed.map(|allowed| if allowed { "allow" } else { "deny" }.to_owned()),
            grant.autonomy_floor_override.map(|floor| format!("floor {floor}")),
            grant.max_calls_per_hour.map(|calls| format!("{calls} an hour")),
        ];
        format!("{pattern} ({})", options.into_iter().flatten().collect::<Vec<_>>().join(", "))
    });
    described.reduce(|earlier, later| format!("{earlier}; {later}")).unwrap_or("none".to_owned())
}

fn mark_names(marks: &[Mark]) -> String {
    let names = marks.iter().map(|mark| mark.kind.to_string());
    names.reduce(|earlier, later| format!("{earlier}, {later}")).unwrap_or("none".to_owned())
}

fn owner(connection: &Connection, users: &[User]) -> String {
    let Some(name) = &connection.owner else { return "none".to_owned() };
    let may_own = users.iter().any(|user| user.name == *name && user.may_own_connections());
    if may_own { name.to_string() } else { format!("{name} (disabled)") }
}

fn list(
    list: &ConnectionList,
    users: &[User],
    marks: &HashMap<ConnectionId, Marks>,
    as_json: bool,
) -> anyhow::Result<()> {
    let marks_of =
        |connection: &Connection| marks.get(&connection.id).map_or(&[][..], |it| &it.all);
    if as_json {
        let all = list.iter().map(|(it, status)| described(it, status, marks_of(it)));
        return output::json(&Vec::from_iter(all));
    }
    let rows = list.iter().map(|(connection, status)| {
        [
            connection.name.to_string(),
            connection.principal.to_string(),
            connection
                .identity()
                .map_or("none".into(), |it| escape_hidden(&it.subject).into_owned()),
            connection.zone.to_string(),
            connection.trust.to_string(),
            connection.write_floor.to_string(),
            folder_names(&connection.folders.read),
            folder_names(connection.folders.writable()),
            owner(connection, users),
            status.to_string(),
            connection.expires_at.map_or_else(|| "never".to_owned(), |end| end.date()),
            mark_names(marks_of(connection)),
            grants(connection),
        ]
    });
    output::table(
        [
            "NAME",
            "PRINCIPAL",
            "SUBJECT",
            "ZONE",
            "TRUST",
            "WRITE FLOOR",
            "READS",
            "WRITES",
            "OWNER",
            "STANDING",
            "EXPIRES",
            "MARKS",
            "GRANTS",
        ],
        rows,
    )
}

/// Field by field, so that the credential's digest is not among them.
fn described(
    connection: &Connection,
    status: ConnectionStatus,
    marks: &[Mark],
) -> serde_json::Value {
    json!({
        "id": connection.id,
        "name": connection.name,
        "kind": connection.kind.to_string(),
        "principal": connection.principal,
        "identity": connection.identity(),
        "zone": connection.zone,
        "trust": connection.trust,
        "scopes": connection.scopes,
        "write_floor": connection.write_floor,
        "read_folders": connection.folders.read,
        "write_folders": connection.folders.write,
        "grants": connection.grants,
        "owner": connection.owner,
        "standing": status,
        "marks": marks,
        "created_at": connection.created_at,
        "expires_at": connection.expires_at,
        "revoked_at": connection.revoked_at,
    })
}
