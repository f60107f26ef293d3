use serde_json::json;

use super::output;
use crate::{
    app::compose::Backends,
    domain::{
        classification::Classification,
        connection::{Adjustment, Connection, Standing, Trust},
        name::{ConnectionName, Principal, TenantName, ZoneName},
        roster::Roster,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every connection, live or not
    List {
        #[arg(long)]
        json: bool,
    },
    /// Change a connection, from its next request on
    Set {
        name: ConnectionName,
        #[command(flatten)]
        settings: Settings,
    },
    /// Shut a connection out, from its next request on and for good
    Revoke { name: ConnectionName },
}

#[derive(clap::Args)]
#[group(required = true)]
pub struct Settings {
    /// Where its holder keeps what it reads
    #[arg(long)]
    zone: Option<ZoneName>,
    /// How far it may act without a human, from 0 to 100
    #[arg(long, value_name = "N")]
    trust: Option<Trust>,
    /// Classify whatever it writes at least this high
    #[arg(long, value_name = "CLASSIFICATION")]
    write_floor: Option<Classification>,
}

impl Command {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let connections = backends.connections(tenant, Principal::command_line());
        match self {
            Self::List { json } => return list(&connections.roster().await?.1, json),
            Self::Set { name, settings: Settings { zone, trust, write_floor } } => {
                let Connection { zone, trust, write_floor, .. } =
                    connections.adjust(&name, &Adjustment { zone, trust, write_floor }).await?;
                eprintln!(
                    "`{name}` is in the zone {zone}, with trust {trust} and the write floor {write_floor}."
                );
                if write_floor > backends.config.zones.clearance(&zone) {
                    eprintln!(
                        "warning: that floor is above its zone's clearance, so it can write nothing"
                    );
                }
            }
            Self::Revoke { name } => {
                connections.revoke(&name).await?;
                eprintln!("Revoked `{name}`.");
            }
        }
        Ok(())
    }
}

fn list(roster: &Roster, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return output::json(&roster.iter().map(described).collect::<Vec<_>>());
    }
    let rows = roster.iter().map(|(connection, standing)| {
        [
            connection.name.to_string(),
            connection.principal.to_string(),
            connection.zone.to_string(),
            connection.trust.to_string(),
            connection.write_floor.to_string(),
            standing.to_string(),
            connection.expires_at.map_or_else(|| "never".to_owned(), |end| end.date()),
        ]
    });
    output::table(
        ["NAME", "PRINCIPAL", "ZONE", "TRUST", "WRITE FLOOR", "STANDING", "EXPIRES"],
        rows,
    )
}

/// Field by field, so that the credential's digest is not among them.
fn described((connection, standing): (&Connection, Standing)) -> serde_json::Value {
    json!({
        "id": connection.id,
        "name": connection.name,
        "kind": connection.kind,
        "principal": connection.principal,
        "zone": connection.zone,
        "trust": connection.trust,
        "scopes": connection.scopes,
        "write_floor": connection.write_floor,
        "standing": standing,
        "created_at": connection.created_at,
        "expires_at": connection.expires_at,
        "revoked_at": connection.revoked_at,
    })
}
