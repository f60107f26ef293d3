use futures_util::future::join_all;
use serde::Serialize;

use crate::app::cli::{connect_upstreams, output};
use crate::app::compose::Backends;
use crate::app::tenants::MountedUpstream;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::{TenantName, UpstreamName, escape_hidden};

#[derive(Serialize)]
struct UpstreamRow {
    name: UpstreamName,
    state: &'static str,
    tools: Option<usize>,
    error: Option<String>,
}

pub async fn run(backends: &Backends, tenant: &TenantName, as_json: bool) -> anyhow::Result<()> {
    let mut rows = join_all(backends.upstreams(tenant)?.iter().map(try_one)).await;
    let disabled = backends.config.tenant(tenant)?.disabled_upstreams.keys().cloned();
    rows.extend(disabled.map(|name| UpstreamRow {
        name,
        state: "disabled",
        tools: None,
        error: None,
    }));
    rows.sort_by(|one, other| one.name.cmp(&other.name));
    if as_json {
        return output::json(&rows);
    }
    let cells = |UpstreamRow { name, state, tools, error }| {
        let error = error.map_or("none".to_owned(), |it| escape_hidden(&it).into_owned());
        [
            name.to_string(),
            state.to_owned(),
            tools.map_or("-".to_owned(), |it| it.to_string()),
            error,
        ]
    };
    output::table(["NAME", "STATE", "TOOLS", "LAST ERROR"], rows.into_iter().map(cells))
}

async fn try_one(MountedUpstream { mount, link, logins }: &MountedUpstream) -> UpstreamRow {
    let (name, catalog) = (mount.upstream.clone(), connect_upstreams::catalog(&**link).await);
    let lacks_login = match logins
        .as_ref()
        .filter(|it| it.settings.mode != UpstreamAuthMode::ClientCredentials)
    {
        Some(it) => matches!(it.can_list_tools().await, Ok(false)),
        None => false,
    };
    match catalog {
        Ok(it) => UpstreamRow {
            name,
            state: "up",
            tools: Some(it.tools.len()),
            error: it.faults.last().cloned(),
        },
        Err(cause) => {
            let state = if lacks_login { "login required" } else { "down" };
            UpstreamRow { name, state, tools: None, error: Some(format!("{cause:#}")) }
        }
    }
}
