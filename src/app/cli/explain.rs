use std::sync::Arc;

use anyhow::{Context, ensure};

use super::diff::print_change;
use super::{act_as_agent, connect_upstreams, output};
use crate::app::calls::CallApprovalContext;
use crate::app::compose::Backends;
use crate::app::tenants::Tenant;
use crate::domain::decision::{ApprovalMatch, PolicyDecision, PolicyInput};
use crate::domain::primitives::{CallId, ConnectionName, Json, TenantName, escape_hidden};
use crate::domain::tools::{Action, Arguments, CallTarget, Refusal, Verdict};

#[derive(clap::Args)]
pub struct ExplainCommand {
    /// A name from `connection list`
    connection: ConnectionName,
    /// A name from `tool list`
    tool: String,
    /// The call's arguments
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
}

impl ExplainCommand {
    pub async fn run(self, backends: &Backends, name: &TenantName) -> anyhow::Result<()> {
        let arguments = Json::parse(self.arguments.as_bytes(), backends.config.limits.json)?;
        ensure!(matches!(arguments, Json::Object(_)), "write the arguments as a JSON object");
        let caller = match act_as_agent::admit(backends, name, &self.connection).await? {
            Ok(caller) => caller,
            Err(why) => {
                output::line(format!("FAIL  credential: {why}, and gets 401"))?;
                return output::line("verdict: unauthenticated");
            }
        };

        let tenant = connect_upstreams::tenant(backends, name, false).await?;
        let registry = tenant.current_registry().await?;
        let tool = registry.entries().find(|tool| tool.name == self.tool).with_context(|| {
            format!("there is no tool `{}`; see `doorward tool list`", escape_hidden(&self.tool))
        })?;
        let action = Action::new(caller.into(), tool.clone(), Arc::new(Arguments::new(arguments)));
        let (input, target) = (tenant.policy_input(action).await?, CallTarget::Tool(self.tool));
        let (input, approval_context) = tenant.apply_open_request(input, target).await?;
        print_findings(&input)?;
        if input.check_static().is_ok() {
            let preview = tenant.preview(input.action()).await;
            preview.notes.iter().try_for_each(print_change)?;
            preview.warning.iter().for_each(output::warning);
        }
        output::line(format!("verdict: {}", verdict(&tenant, &input, approval_context).await?))
    }
}

fn print_findings(input: &PolicyInput) -> anyhow::Result<()> {
    output::line("ok    credential")?;
    for (check, finding) in input.check_results() {
        output::line(match finding {
            Ok(()) => format!("ok    {check}"),
            Err(Refusal { why, verdict: Verdict::ApprovalRequired }) => {
                format!("HOLD  {check}: {}", escape_hidden(&why))
            }
            Err(Refusal { why, .. }) => format!("FAIL  {check}: {}", escape_hidden(&why)),
        })?;
    }
    Ok(())
}

/// Matching only reads: it is committing its result that would spend or ask.
async fn verdict(
    tenant: &Tenant,
    input: &PolicyInput,
    approval_context: CallApprovalContext,
) -> anyhow::Result<Verdict> {
    let needs_approval = match input.decide() {
        PolicyDecision::Permit(_) => return Ok(Verdict::Allowed),
        PolicyDecision::Refuse(refusal) => return Ok(refusal.verdict),
        PolicyDecision::NeedsApproval(needs_approval) => needs_approval,
    };
    let call = CallId::new(tenant.stores.clock.now(), rand::random());
    Ok(match tenant.match_approval(needs_approval, call, approval_context).await?.matched {
        ApprovalMatch::Granted(_, approval) => {
            output::line(format!("ok    human: the call would spend the approval {approval}"))?;
            Verdict::Allowed
        }
        ApprovalMatch::Standing(_) => {
            output::line("ok    human: the call would run on a standing approval")?;
            Verdict::Allowed
        }
        ApprovalMatch::Refused(refusal, _) => refusal.verdict,
        ApprovalMatch::Pending(_) | ApprovalMatch::Create(_) => Verdict::ApprovalRequired,
    })
}
