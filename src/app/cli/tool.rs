use anyhow::{bail, ensure};
use similar::TextDiff;

use super::{connect_upstreams, output};
use crate::adapters::http::admin::ToolBody;
use crate::app::compose::Backends;
use crate::app::tenants::{PinTracker, Tenant};
use crate::domain::access::NamePattern;
use crate::domain::identity::Human;
use crate::domain::primitives::{Digest, TenantName, escape_hidden};
use crate::domain::tools::upstream::{Definition, UnpinnedDefinition};

#[derive(clap::Args)]
pub struct ToolCommand {
    #[command(subcommand)]
    command: ToolSubcommand,
    /// Ask every upstream for its tools first [default: only those never seen]
    #[arg(long, global = true)]
    refresh: bool,
}

#[derive(clap::Subcommand)]
enum ToolSubcommand {
    /// Show every tool, with its terms and its state
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show how a definition differs from the one that was pinned
    Diff {
        /// A name from `tool list`
        name: String,
    },
    /// Pin new and changed definitions, so that agents can use them
    Accept {
        /// The tools, such as 'files_*'
        glob: NamePattern,
        /// Accept only the definition with this digest, as `tool diff` showed it
        #[arg(long)]
        digest: Option<Digest>,
    },
}

impl ToolCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let tenant = connect_upstreams::tenant(backends, tenant, self.refresh).await?;
        match self.command {
            ToolSubcommand::List { json } => list(&tenant, json).await,
            ToolSubcommand::Diff { name } => diff(&tenant, &name).await,
            ToolSubcommand::Accept { glob, digest } => {
                accept(backends.pins(&tenant), &glob, digest).await
            }
        }
    }
}

async fn list(tenant: &Tenant, as_json: bool) -> anyhow::Result<()> {
    let (registry, waiting) = (tenant.current_registry().await?, tenant.unpinned().await?);
    let mut rows: Vec<_> = registry.entries().map(|tool| ToolBody::new(tool, &waiting)).collect();
    rows.sort_by_key(|row| (row.upstream.clone(), row.kind, row.name.clone()));
    tenant.collisions().await?.iter().for_each(output::warning);
    if as_json {
        return output::json(&rows);
    }
    let header = ["NAME", "UPSTREAM", "RISK", "FLOOR", "CLASSIFICATION", "STATE"];
    output::table(header, rows.iter().map(cells))
}

async fn diff(tenant: &Tenant, name: &str) -> anyhow::Result<()> {
    let Some(claimants) = tenant.unpinned().await?.remove(name) else {
        let is_known = tenant.current_registry().await?.entries().any(|tool| tool.name == name);
        ensure!(is_known, "there is no tool `{}`; see `doorward tool list`", escape_hidden(name));
        eprintln!("`{name}` is as it was pinned. With --refresh, its upstream is asked again.");
        return Ok(());
    };
    for UnpinnedDefinition { pinned, offered } in claimants {
        let before = pinned.as_ref().map(legible).transpose()?.unwrap_or_default();
        let (after, digest) = (legible(&offered)?, offered.digest);
        let old =
            pinned.map_or("nothing pinned".to_owned(), |old| format!("pinned {}", old.digest));
        let changes = TextDiff::from_lines(&before, &after);
        let unified = changes.unified_diff().header(&old, &format!("offered {digest}")).to_string();
        output::line(unified.trim_end())?;
        eprintln!("To accept exactly this: doorward tool accept {name} --digest {digest}");
    }
    Ok(())
}

async fn accept(
    pins: PinTracker<'_>,
    glob: &NamePattern,
    digest: Option<Digest>,
) -> anyhow::Result<()> {
    let accepted = pins
        .accept(&Human::at_command_line(pins.tenant.settings.name.clone()), |name, offer| {
            glob.matches(name) && digest.is_none_or(|digest| digest == offer.definition.digest)
        })
        .await?;
    if accepted.is_empty() {
        let narrowed = if digest.is_some() { " and has that digest" } else { "" };
        bail!("no new or changed tool matches `{glob}`{narrowed}; see `doorward tool list`");
    }
    accepted.iter().try_for_each(|name| output::line(format!("accepted {name}")))
}

/// An instruction hidden in a description must show to whoever reviews it.
fn legible(definition: &Definition) -> anyhow::Result<String> {
    let pretty = serde_json::to_string_pretty(&definition.json())?;
    Ok(pretty.lines().map(|line| format!("{}\n", escape_hidden(line))).collect())
}

fn cells(tool: &ToolBody) -> [String; 6] {
    [
        tool.name.clone(),
        tool.upstream.clone().unwrap_or("-".to_owned()),
        tool.risk.clone(),
        if tool.requires_approval { "approval".into() } else { tool.autonomy_floor.to_string() },
        tool.classification.clone(),
        tool.state.to_owned(),
    ]
}
