//! What `serve` prints when it is ready.

use secrecy::{ExposeSecret, SecretString};

use crate::{
    app::{
        compose::Server,
        config::{Config, StoreConfig},
    },
    domain::name::TenantName,
};

pub fn text(config: &Config, server: &Server, first_key: Option<&SecretString>) -> String {
    let url = server.public_url.as_str().trim_end_matches('/');
    let brain = config.tenants.get(&TenantName::default()).and_then(|tenant| tenant.brain.as_ref());
    let mut text = format!("Doorward {}\n  MCP      {url}/mcp\n", env!("CARGO_PKG_VERSION"));
    if let Some(StoreConfig::Folder { path, .. }) = brain.map(|brain| &brain.store) {
        text += &format!("  Notes    {}\n", path.display());
    }
    if config.tenants.len() > 1 {
        text += &format!("  Tenants  {}\n", config.tenants.len());
    }
    if let Some(key) = first_key.map(ExposeSecret::expose_secret) {
        text += &format!(
            r#"
Your first key, shown only this once. It is in the zone us-nexus, so it never gets confidential notes:

  {key}

Connect Claude Code:

  claude mcp add --transport http doorward {url}/mcp --header "Authorization: Bearer {key}"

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
    text + &format!("Listening on http://{}\n", server.address)
}
