//! A key for each client, and what to paste into it.

use std::collections::BTreeSet;

use secrecy::{ExposeSecret, SecretString};
use strum::IntoEnumIterator;

use crate::adapters::http::api::client_setup::{ClientInstructions, McpClient};
use crate::app::cli::output;
use crate::app::compose::Backends;
use crate::app::identity::NewApiKey;
use crate::domain::primitives::{Principal, TenantName};

pub async fn run(backends: &Backends, installed: BTreeSet<McpClient>) -> anyhow::Result<()> {
    let (public_url, program) = (backends.public_url()?, std::env::current_exe()?);
    eprintln!(
        "\nConnect your clients. A key is shown only this once. Each is for a hosted model, so it never\n\
         gets confidential notes."
    );
    let (clients, shared_key) = match installed.is_empty() {
        true => (McpClient::iter().collect(), Some(new_key(backends, "assistant").await?)),
        false => (installed, None),
    };
    for client in clients {
        let key = match &shared_key {
            Some(key) => key.clone(),
            None => new_key(backends, &client.to_string().to_lowercase().replace(' ', "-")).await?,
        };
        let ClientInstructions { place, text, .. } =
            client.instructions(&public_url, key.expose_secret(), &program.to_string_lossy());
        output::line(format!("\nFor {client}, {place}:\n{text}"))?;
    }
    Ok(())
}

/// An earlier set-up may have taken the name.
async fn new_key(backends: &Backends, name: &str) -> anyhow::Result<SecretString> {
    let tenant = TenantName::default();
    let connections = backends.connections(&tenant, Principal::command_line());
    let (_, existing) = connections.list().await?;
    let is_free = |name: &String| existing.live().all(|it| it.name.key() != *name);
    let mut names =
        [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    let key = NewApiKey::named(names.find(is_free).unwrap_or_default().parse()?);
    Ok(connections.create_key(&key).await?.1)
}
