use std::time::Duration;

use secrecy::ExposeSecret;

use super::output;
use crate::app::compose::Backends;
use crate::app::identity::NewApiKey;
use crate::domain::access::{Scope, Trust};
use crate::domain::identity::ConnectionEdit;
use crate::domain::primitives::{ConnectionName, Principal, TenantName, UserName, ZoneName};

#[derive(clap::Subcommand)]
pub enum KeyCommand {
    /// Make a key and print it, once
    Create {
        /// What to call its connection, such as laptop
        name: ConnectionName,
        /// Where the key's holder keeps what it reads [default: us-nexus]
        #[arg(long)]
        zone: Option<ZoneName>,
        /// How far it may act without a human, from 0 to 100 [default: 55]
        #[arg(long, value_name = "N")]
        trust: Option<Trust>,
        /// What kinds of request it may make
        #[arg(long, value_delimiter = ',', default_values_t = Scope::ALL)]
        scopes: Vec<Scope>,
        /// An owner or a member; the key stops working if they are disabled
        #[arg(long, value_name = "USER")]
        owner: Option<UserName>,
        /// How long it lasts, such as 90d [default: until revoked]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
    },
}

impl KeyCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let Self::Create { name, zone, trust, scopes, owner, expires } = self;
        let settings = ConnectionEdit { zone, trust, ..ConnectionEdit::default() };
        let key = NewApiKey {
            name,
            settings,
            scopes: scopes.into_iter().collect(),
            lifetime: expires,
            entropy: None,
            owner,
        };
        let connections = backends.connections(tenant, Principal::command_line());
        let (connection, secret) = connections.create_key(&key).await?;
        eprintln!(
            "Made the key `{}` in the zone {}, with trust {}. It is not shown again.",
            connection.name, connection.zone, connection.trust
        );
        output::warn_of_zone(&connection.zone, &backends.config.zones);
        output::line(secret.expose_secret())
    }
}
