use std::sync::Arc;

use anyhow::{Context, ensure};
use similar::TextDiff;

use super::{caller, contact, output};
use crate::{
    app::{compose::Backends, holding::Warrant, tenant::Tenant},
    domain::{
        action::{Action, Arguments, Target},
        decision::{Case, Decision, Hearing},
        id::CallId,
        json::Json,
        name::{ConnectionName, TenantName},
        verdict::{Refusal, Verdict},
        visible::visible,
    },
    ports::tool_source::NotePreview,
};

#[derive(clap::Args)]
pub struct Explain {
    /// A name from `connection list`
    connection: ConnectionName,
    /// A name from `tool list`
    tool: String,
    /// The call's arguments
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
}

impl Explain {
    pub async fn run(self, backends: &Backends, name: &TenantName) -> anyhow::Result<()> {
        let arguments = Json::parse(self.arguments.as_bytes(), backends.config.limits.json)?;
        ensure!(matches!(arguments, Json::Object(_)), "write the arguments as a JSON object");
        let caller = match caller::admit(backends, name, &self.connection).await? {
            Ok(caller) => caller,
            Err(why) => {
                output::line(format!("FAIL  credential: {why}, and gets 401"))?;
                return output::line("verdict: unauthenticated");
            }
        };

        let tenant = contact::tenant(backends, name, false).await?;
        let registry = tenant.current_registry().await?;
        let tool = registry.entries().find(|tool| tool.name == self.tool).with_context(|| {
            format!("there is no tool `{}`; see `doorward tool list`", visible(&self.tool))
        })?;
        let action = Action::new(caller.into(), tool.clone(), Arc::new(Arguments::new(arguments)));
        let (case, _) = tenant.minding_request(tenant.case(action).await?).await?;
        print_findings(&case)?;
        if case.screen().is_ok() {
            tenant
                .source(tool)?
                .preview(case.action())
                .await
                .notes
                .iter()
                .try_for_each(print_change)?;
        }
        output::line(format!("verdict: {}", verdict(&tenant, &case).await?))
    }
}

fn print_findings(case: &Case) -> anyhow::Result<()> {
    output::line("ok    credential")?;
    for (check, finding) in case.findings() {
        output::line(match finding {
            Ok(()) => format!("ok    {check}"),
            Err(Refusal { why, verdict: Verdict::ApprovalRequired }) => {
                format!("HOLD  {check}: {}", visible(&why))
            }
            Err(Refusal { why, .. }) => format!("FAIL  {check}: {}", visible(&why)),
        })?;
    }
    Ok(())
}

fn print_change((path, before, after): &NotePreview) -> anyhow::Result<()> {
    let name = |text: &Option<String>| text.as_ref().map_or("/dev/null", |_| path.as_str());
    let (old, new) = (before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default());
    let diff =
        TextDiff::from_lines(old, new).unified_diff().header(name(before), name(after)).to_string();
    diff.lines().try_for_each(|line| output::line(visible(line)))
}

/// A hearing only reads: it is committing its result that would spend or ask.
async fn verdict(tenant: &Tenant, case: &Case) -> anyhow::Result<Verdict> {
    let petition = match case.decide() {
        Decision::Permit(_) => return Ok(Verdict::Allowed),
        Decision::Refuse(refusal) => return Ok(refusal.verdict),
        Decision::Petition(petition) => petition,
    };
    let warrant = Warrant::direct(Target::Tool(case.action().tool.name.clone()));
    let call = CallId::new(tenant.records.clock.now(), rand::random());
    Ok(match tenant.hear(petition, call, warrant).await?.hearing {
        Hearing::Permit(_, approval) => {
            output::line(format!("ok    human: the call would spend the approval {approval}"))?;
            Verdict::Allowed
        }
        Hearing::Refuse(refusal, _) => refusal.verdict,
        Hearing::Wait(_) | Hearing::Ask(_) => Verdict::ApprovalRequired,
    })
}
