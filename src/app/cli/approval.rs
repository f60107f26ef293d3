use std::io::{self, Write};

use anyhow::bail;
use futures_util::TryStreamExt;

use super::{docket, output};
use crate::{
    app::{approvals::Approvals, compose::Backends},
    domain::{
        approval::{Choice, Rationale},
        digest::Digest,
        id::ApprovalId,
        json::to_text,
        name::TenantName,
        user::Human,
        visible::visible,
    },
    ports::human_gate::{Decision, Dockets, Rebuff},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show exactly what each held call would run
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let a held call run, once
    Approve {
        #[command(flatten)]
        ruling: Ruling,
        /// The digest that `approval list` showed with the call
        #[arg(long)]
        digest: Digest,
    },
    /// Refuse a held call, or withdraw an approval that is not yet spent
    Deny(Ruling),
}

#[derive(clap::Args)]
pub struct Ruling {
    /// A request's id, from `approval list`
    id: ApprovalId,
    /// Why, for other people; it reaches neither the agent nor the ledger
    #[arg(long, value_name = "TEXT")]
    rationale: Option<Rationale>,
}

impl Command {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let human = Human::at_command_line(tenant.clone());
        let approvals = Approvals { records: backends.records.clone(), human };
        let (Ruling { id, rationale }, choice, shown) = match self {
            Self::List { json: true } => return print_json(approvals.open().await?).await,
            Self::List { json: false } => {
                return print(approvals.open().await?, backends, tenant).await;
            }
            Self::Approve { ruling, digest } => (ruling, Choice::Approve, Some(digest)),
            Self::Deny(ruling) => (ruling, Choice::Deny, None),
        };
        let decision = Decision { request: id, choice, shown, rationale, page: None };
        let ttl = backends.config.tenant(tenant)?.approvals.ttl;
        let approval = match approvals.decide(&decision, ttl).await {
            Err(Rebuff::NotFound) => bail!(
                "there is no such request in the tenant `{tenant}`; see `doorward approval list`"
            ),
            decided => decided?,
        };
        let (tool, agent) = (visible(&approval.tool), &approval.principal);
        match choice {
            Choice::Approve => eprintln!(
                "Approved. {agent} can run that call of {tool} once, until {}.",
                approval.expires_at
            ),
            Choice::Deny => eprintln!("Denied. {agent} cannot run that call of {tool}."),
        }
        Ok(())
    }
}

async fn print(
    mut dockets: Dockets,
    backends: &Backends,
    tenant: &TenantName,
) -> anyhow::Result<()> {
    let mut is_empty = true;
    while let Some(docket) = dockets.try_next().await? {
        output::line(docket::text(&docket, tenant, backends.records.clock.now())?)?;
        is_empty = false;
    }
    if is_empty {
        eprintln!("No call is held.");
    }
    Ok(())
}

/// One request at a time, as each may be large.
async fn print_json(mut dockets: Dockets) -> anyhow::Result<()> {
    let mut separator = "";
    write!(io::stdout(), "[")?;
    while let Some(docket) = dockets.try_next().await? {
        write!(io::stdout(), "{separator}{}", to_text(&docket))?;
        separator = ",\n";
    }
    output::line("]")
}
