//! What `serve` prints when it is ready.

use secrecy::{ExposeSecret, SecretString};

use crate::app::compose::Server;
use crate::app::config::{Config, LogFormat, NoteStoreConfig};
use crate::domain::primitives::TenantName;

/// A first key and an invitation are for a person, so neither is ever a log line.
pub fn announce(
    config: &Config,
    server: &Server,
    first_key: Option<&SecretString>,
    invitation: Option<&SecretString>,
) {
    let as_json = config.telemetry.log_format == LogFormat::Json;
    if !as_json || first_key.is_some() {
        eprint!("{}", text(config, server, first_key, invitation));
    }
    if as_json {
        let (version, url) = (env!("CARGO_PKG_VERSION"), server.public_url.as_str());
        let metrics = metrics_url(server);
        tracing::info!(version, url, metrics, "Listening on http://{}", server.address);
    }
}

fn metrics_url(server: &Server) -> Option<String> {
    server.metrics.as_ref().map(|metrics| format!("http://{}/metrics", metrics.address))
}

fn text(
    config: &Config,
    server: &Server,
    first_key: Option<&SecretString>,
    invitation: Option<&SecretString>,
) -> String {
    let url = server.public_url.as_str().trim_end_matches('/');
    let brain = config.tenants.get(&TenantName::default()).and_then(|tenant| tenant.brain.as_ref());
    let mut text = format!("Doorward {}\n  MCP      {url}/mcp\n", env!("CARGO_PKG_VERSION"));
    text += &format!("  Console  {url}/console\n");
    match brain.map(|brain| &brain.store) {
        Some(NoteStoreConfig::Folder { path, .. }) => {
            text += &format!("  Notes    {}\n", path.display())
        }
        Some(NoteStoreConfig::Gitea(gitea)) => text += &format!("  Notes    {}\n", gitea.place()),
        Some(NoteStoreConfig::Database) => text += "  Notes    in the database\n",
        None => {}
    }
    if let Some(metrics) = metrics_url(server) {
        text += &format!("  Metrics  {metrics}\n");
    }
    if config.tenants.len() > 1 {
        text += &format!("  Tenants  {}\n", config.tenants.len());
    }
    if let Some(invitation) = invitation.map(ExposeSecret::expose_secret) {
        text += &format!(
            "\nCreate the console's owner with this link. It works once, within an hour:\n\n  \
             {url}/console/welcome?invitation={invitation}\n{}",
            if first_key.is_some() { "" } else { "\n" },
        );
    }
    if let Some(key) = first_key.map(ExposeSecret::expose_secret) {
        text += &format!(
            r#"
Your first key, shown only this once. It is in the zone us-nexus, so it never gets confidential notes:

  {key}

Connect Claude Code:

  claude mcp add --scope user --transport http doorward {url}/mcp --header "Authorization: Bearer {key}"

"#
        );
        if brain.is_some() {
            text += &format!(
                r#"Capture a note:

  curl {url}/capture -H "Authorization: Bearer {key}" -H "Content-Type: application/json" -d '{{"content": "My first note"}}'

"#
            );
        }
    }
    if config.file.is_none() && config.is_local() {
        text += "There is no doorward.toml in this folder. To use your own notes and MCP servers, stop this, and\nstart it where your config is, or make one with `doorward init`.\n";
    }
    text + &format!("Listening on http://{}\n", server.address)
}
