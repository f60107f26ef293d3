use std::{
    collections::BTreeSet,
    io::{self, Write},
    time::Duration,
};

use anyhow::bail;
use futures_util::TryStreamExt;

use super::{approval_text, output};
use crate::adapters::http::api::{ApprovalBody, StandingBody};
use crate::app::approvals::ApprovalReview;
use crate::app::compose::Backends;
use crate::app::identity::labels;
use crate::domain::approvals::{
    ApprovalChoice, ApprovalState, Comment, StandingApproval, StandingApprovalTerms,
};
use crate::domain::identity::Human;
use crate::domain::primitives::{ApprovalId, Digest, TenantName, escape_hidden, to_text};
use crate::ports::inbound::{ApprovalDecision, ApprovalError, ApprovalViews, UndoDecision};

#[derive(clap::Subcommand)]
pub enum ApprovalCommand {
    /// Show exactly what each held call would run
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let a held call run once, and with --for, later ones like it
    Approve {
        #[command(flatten)]
        options: DecisionOptions,
        /// The digest that `approval list` showed with the call
        #[arg(long)]
        digest: Digest,
        #[command(flatten)]
        standing: StandingApprovalOptions,
    },
    /// Refuse a held call, or withdraw an approval that is not yet spent
    Deny(DecisionOptions),
    /// Take back a denial, so that the agent can ask again
    TakeBack {
        /// The id of a request that was denied
        id: ApprovalId,
    },
    /// Show the standing approvals
    Standing {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a standing approval, or an approval that is not yet spent
    Withdraw {
        /// An id from `approval standing` or `approval list`
        id: ApprovalId,
        /// What to tell the agent
        #[arg(long, value_name = "TEXT")]
        message: Option<Comment>,
    },
}

#[derive(clap::Args)]
pub struct StandingApprovalOptions {
    /// Also let this connection's later calls of the tool run for this long, such as 1h
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// Let at most this many later calls run
    #[arg(long, value_name = "N", requires = "duration")]
    calls: Option<u32>,
    /// The arguments that later calls must leave as they are
    #[arg(long, value_name = "ARG,…", value_delimiter = ',', requires = "duration")]
    same: Vec<String>,
}

#[derive(clap::Args)]
pub struct DecisionOptions {
    /// A request's id, from `approval list`
    id: ApprovalId,
    /// Why, for other people; it reaches neither the agent nor the ledger
    #[arg(long, value_name = "TEXT")]
    rationale: Option<Comment>,
    /// What to tell the agent
    #[arg(long, value_name = "TEXT")]
    message: Option<Comment>,
}

impl ApprovalCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let review = ApprovalReview {
            stores: backends.stores.clone(),
            human: Human::at_command_line(tenant.clone()),
            policy: backends.config.tenant(tenant)?.approvals,
            relying_party: None,
        };
        let done = match self {
            Self::List { json: true } => return print_json(review.open().await?).await,
            Self::List { json: false } => {
                return print(review.open().await?, backends, tenant).await;
            }
            Self::Standing { json } => return print_standing(review.standing().await?, json),
            Self::Approve { options, digest, standing } => {
                decide(
                    &review,
                    ApprovalDecision {
                        standing: standing.terms(),
                        ..options.decision(ApprovalChoice::Approve, Some(digest))
                    },
                )
                .await
            }
            Self::Deny(options) => {
                decide(&review, options.decision(ApprovalChoice::Deny, None)).await
            }
            Self::TakeBack { id } => {
                let done = "Took back the denial. The agent can ask again.".to_owned();
                review.undo(id, &UndoDecision::TakeBackDenial).await.map(|()| done)
            }
            Self::Withdraw { id, message } => {
                let done = "Withdrawn. Nothing more runs on that approval.".to_owned();
                review.undo(id, &UndoDecision::Withdraw(message)).await.map(|()| done)
            }
        };
        if let Err(ApprovalError::NotFound) = done {
            bail!("there is no such request in the tenant `{tenant}`; see `doorward approval list`")
        }
        eprintln!("{}", done?);
        Ok(())
    }
}

impl DecisionOptions {
    fn decision(self, choice: ApprovalChoice, shown: Option<Digest>) -> ApprovalDecision {
        let Self { id, rationale, message } = self;
        ApprovalDecision { rationale, message, ..ApprovalDecision::new(id, choice, shown) }
    }
}

impl StandingApprovalOptions {
    fn terms(self) -> Option<StandingApprovalTerms> {
        let same = self.same.iter().map(|name| name.trim().to_owned()).collect();
        Some(StandingApprovalTerms { duration: self.duration?, calls: self.calls, same })
    }
}

/// Returns what came of it, in words.
async fn decide(
    review: &ApprovalReview,
    decision: ApprovalDecision,
) -> Result<String, ApprovalError> {
    let request = review.decide(&decision).await?;
    let (tool, agent, until) =
        (escape_hidden(&request.tool), &request.principal, request.expires_at);
    Ok(match (request.state, decision.standing) {
        (ApprovalState::Denied, _) => format!("Denied. {agent} cannot run that call of {tool}."),
        (ApprovalState::Pending, _) => {
            let (have, needed) =
                (request.approvals(&review.policy), request.requirements.quorum.needed);
            format!("Counted. The call has {have} of the {needed} approvals that it needs.")
        }
        (_, None) => format!("Approved. {agent} can run that call of {tool} once, until {until}."),
        (_, Some(StandingApprovalTerms { duration, calls, same })) => {
            if same.is_empty() && request.requirements.is_about_flow() {
                output::warning(
                    "with no --same, those calls can send what this connection was handed anywhere",
                );
            }
            let calls = calls.map_or("any number".to_owned(), |calls| calls.to_string());
            let (time, same) = (humantime::format_duration(duration), arguments_kept(&same));
            format!(
                "Approved. {agent} can run that call of {tool}, and {calls} more within {time}, \
                 with {same}. To end this: doorward approval withdraw {}",
                request.id
            )
        }
    })
}

fn arguments_kept(same: &BTreeSet<String>) -> String {
    let names = Vec::from_iter(same.iter().map(|name| escape_hidden(name))).join(", ");
    if same.is_empty() { "any arguments".to_owned() } else { format!("the same {names}") }
}

fn print_standing(standing: Vec<StandingApproval>, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return output::json(&Vec::from_iter(standing.into_iter().map(StandingBody::from)));
    }
    let rows = standing.iter().map(|it| {
        let left = it.calls_left().map_or("no limit".to_owned(), |left| left.to_string());
        [
            it.id.to_string(),
            it.principal.to_string(),
            escape_hidden(&it.tool).into_owned(),
            arguments_kept(&it.same),
            left,
            it.ends_at.to_string(),
            it.by.to_string(),
        ]
    });
    output::table(["ID", "WHO", "TOOL", "WITH", "CALLS LEFT", "UNTIL", "BY"], rows)
}

async fn print(
    mut views: ApprovalViews,
    backends: &Backends,
    tenant: &TenantName,
) -> anyhow::Result<()> {
    let mut is_empty = true;
    while let Some(view) = views.try_next().await? {
        let who = labels(&backends.stores, tenant, vec![view.approval.principal.clone()]).await?;
        output::line(approval_text::text(&view, &who, tenant, backends.stores.clock.now())?)?;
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
