use std::io::{self, Write};

use anyhow::bail;
use futures_util::TryStreamExt;

use super::{approval_text, output};
use crate::adapters::http::api::ApprovalBody;
use crate::app::approvals::ApprovalReview;
use crate::app::compose::Backends;
use crate::domain::approvals::{ApprovalChoice, Rationale};
use crate::domain::identity::Human;
use crate::domain::primitives::{ApprovalId, Digest, TenantName, escape_hidden, to_text};
use crate::ports::inbound::{ApprovalDecision, ApprovalError, ApprovalViews};

#[derive(clap::Subcommand)]
pub enum ApprovalCommand {
    /// Show exactly what each held call would run
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let a held call run, once
    Approve {
        #[command(flatten)]
        options: DecisionOptions,
        /// The digest that `approval list` showed with the call
        #[arg(long)]
        digest: Digest,
    },
    /// Refuse a held call, or withdraw an approval that is not yet spent
    Deny(DecisionOptions),
}

#[derive(clap::Args)]
pub struct DecisionOptions {
    /// A request's id, from `approval list`
    id: ApprovalId,
    /// Why, for other people; it reaches neither the agent nor the ledger
    #[arg(long, value_name = "TEXT")]
    rationale: Option<Rationale>,
}

impl ApprovalCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let human = Human::at_command_line(tenant.clone());
        let approvals = ApprovalReview { stores: backends.stores.others.clone(), human };
        let (DecisionOptions { id, rationale }, choice, shown) = match self {
            Self::List { json: true } => return print_json(approvals.open().await?).await,
            Self::List { json: false } => {
                return print(approvals.open().await?, backends, tenant).await;
            }
            Self::Approve { options, digest } => (options, ApprovalChoice::Approve, Some(digest)),
            Self::Deny(options) => (options, ApprovalChoice::Deny, None),
        };
        let decision = ApprovalDecision { request: id, choice, shown, rationale, page: None };
        let ttl = backends.config.tenant(tenant)?.approvals.ttl;
        let approval = match approvals.decide(&decision, ttl).await {
            Err(ApprovalError::NotFound) => bail!(
                "there is no such request in the tenant `{tenant}`; see `doorward approval list`"
            ),
            decided => decided?,
        };
        let (tool, agent) = (escape_hidden(&approval.tool), &approval.principal);
        match choice {
            ApprovalChoice::Approve => eprintln!(
                "Approved. {agent} can run that call of {tool} once, until {}.",
                approval.expires_at
            ),
            ApprovalChoice::Deny => eprintln!("Denied. {agent} cannot run that call of {tool}."),
        }
        Ok(())
    }
}

async fn print(
    mut views: ApprovalViews,
    backends: &Backends,
    tenant: &TenantName,
) -> anyhow::Result<()> {
    let mut is_empty = true;
    while let Some(view) = views.try_next().await? {
        output::line(approval_text::text(&view, tenant, backends.stores.clock.now())?)?;
        is_empty = false;
    }
    if is_empty {
        eprintln!("No call is held.");
    }
    Ok(())
}

/// One request at a time, as each may be large.
async fn print_json(mut views: ApprovalViews) -> anyhow::Result<()> {
    let mut separator = "";
    write!(io::stdout(), "[")?;
    while let Some(view) = views.try_next().await? {
        write!(io::stdout(), "{separator}{}", to_text(&ApprovalBody::from(view)))?;
        separator = ",\n";
    }
    output::line("]")
}
