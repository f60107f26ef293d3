use secrecy::ExposeSecret;
use serde_json::json;

use super::output;
use crate::adapters::http::admin::ClientBody;
use crate::app::compose::Backends;
use crate::app::oauth::{OAuthClientAdmin, OAuthClientSnapshot};
use crate::domain::oauth::RedirectUri;
use crate::domain::primitives::{ConnectionName, Principal, TenantName, ZoneName};
use crate::ports::inbound::NewOAuthClient;

#[derive(clap::Subcommand)]
pub enum ClientCommand {
    /// Register a client, and print its id and secret, once
    Create {
        /// What to call it, such as nightly-job
        name: ConnectionName,
        /// Where consent returns to; repeat it for more [default: none, for client credentials]
        #[arg(long = "redirect", value_name = "URL")]
        redirects: Vec<RedirectUri>,
        /// Where it keeps what it reads; with a redirect, what the consent page offers first
        #[arg(long, default_value_t = ZoneName::us_nexus())]
        zone: ZoneName,
        /// Give it no secret, for an app that cannot keep one
        #[arg(long, requires = "redirects")]
        public: bool,
    },
    /// Show the clients that were registered by hand; the others are in `connection list`
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Shut a client and its connections out, from the next request on and for good
    Revoke {
        /// A name from `client list`
        name: ConnectionName,
    },
}

impl ClientCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let connections = backends.connections(tenant, Principal::command_line());
        let clients = OAuthClientAdmin { connections };
        match self {
            Self::Create { name, redirects, zone, public } => {
                let new = NewOAuthClient {
                    name: name.clone(),
                    redirects,
                    zone: zone.clone(),
                    has_secret: !public,
                };
                let (id, secret) = clients.create(new).await?;
                let note = if public { "" } else { " Its secret is not shown again." };
                eprintln!("Made the client `{name}`.{note}");
                output::warn_of_zone(&zone, &backends.config.zones);
                if backends.server_config()?.is_none() {
                    output::warning("it can sign in only once `[oauth] server` is \"builtin\"");
                }
                let secret = secret.as_ref().map(ExposeSecret::expose_secret);
                output::json(&json!({"client_id": id, "client_secret": secret}))
            }
            Self::List { json } => list(&clients.list().await?, json),
            Self::Revoke { name } => {
                let held = clients.revoke(&name).await?;
                eprintln!("Revoked the client `{name}`, and its connections ({held}).");
                Ok(())
            }
        }
    }
}

fn list(register: &OAuthClientSnapshot, as_json: bool) -> anyhow::Result<()> {
    let status = |is_live: &bool| if *is_live { "live" } else { "revoked" };
    if as_json {
        return output::json(&Vec::from_iter(
            register.clients.iter().cloned().map(ClientBody::from),
        ));
    }
    let rows = register.clients.iter().map(|(client, registration, is_live)| {
        let redirects = client.redirects.iter().map(RedirectUri::to_string);
        let redirects = redirects.reduce(|earlier, later| format!("{earlier}, {later}"));
        [
            registration.name.to_string(),
            client.id.to_string(),
            status(is_live).to_owned(),
            registration.created_at.date(),
            redirects.unwrap_or("none (client credentials)".to_owned()),
        ]
    });
    output::table(["NAME", "CLIENT ID", "STANDING", "CREATED", "REDIRECTS"], rows)
}
