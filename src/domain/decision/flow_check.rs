//! Whether a call could carry data where it may not go. It goes by the connection's marks and by
//! patterns, and never judges wording.

use serde::{Deserialize, Serialize};

use crate::domain::access::{Classification, FlowMode, Mark, MarkKind};
use crate::domain::approvals::HoldCause;
use crate::domain::primitives::{Json, JsonObject, NotePath, Time};
use crate::domain::secrets::REDACTED;
use crate::domain::tools::policy::Risk;
use crate::domain::tools::{Action, Registry, Tool, ToolKind, ToolSourceId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlowCause {
    Confidential,
    Untrusted,
    Secret,
}

/// One reason not to let a call run unasked.
#[derive(Debug)]
pub struct FlowFinding {
    pub cause: FlowCause,
    pub mode: FlowMode,
    pub why: String,
}

impl FlowCause {
    pub fn hold(self) -> HoldCause {
        match self {
            Self::Confidential => HoldCause::Confidential,
            Self::Untrusted => HoldCause::Untrusted,
            Self::Secret => HoldCause::SingleUse,
        }
    }
}

/// What its caller's marks have against an action. `lowest` is the lowest note that it changes.
pub fn mark_findings(
    Action { caller, tool, .. }: &Action,
    lowest: Option<&(NotePath, Classification)>,
    now: Time,
) -> Vec<FlowFinding> {
    let (flow, marks) = (&tool.policy.flow, caller.marks());
    let finding = |cause, mark: &Mark, effect: String| {
        let read = match caller.may_hold(mark.kind.classification()) {
            true => mark.describe(now),
            false => mark.describe_without_source(),
        };
        let why = format!("this connection {read}, and this would {effect}");
        FlowFinding { cause, mode: flow.mode(mark.kind), why }
    };
    let classified = flow.classified(marks).and_then(|mark| {
        let level = mark.kind.classification();
        let into_note = lowest.filter(|(_, note)| *note < level);
        let into_note = into_note.map(|(path, note)| format!("change {path}, which is {note}"));
        Some(finding(FlowCause::Confidential, mark, into_note.or_else(|| lowers(tool, level))?))
    });
    let untrusted = flow
        .untrusted(marks)
        .and_then(|mark| Some(finding(FlowCause::Untrusted, mark, acts(tool)?)));
    classified.into_iter().chain(untrusted).filter(|_| tool.source.acts()).collect()
}

/// What the secrets in an action, or in the `params` beside it, have against it.
pub fn secret_finding(action: &Action, params: &JsonObject) -> Option<FlowFinding> {
    let Action { tool, arguments, answers, .. } = action;
    let secrets = tool.policy.secrets.as_ref().filter(|_| tool.source.acts())?;
    let carried = || {
        let answers = || secrets.find_in_json(answers.as_ref()?.json());
        let in_arguments = secrets.find_in_json(arguments.json());
        let kind = in_arguments.or_else(|| secrets.find_in_json(params)).or_else(answers)?;
        Some(format!(
            "this call holds a secret ({kind}), and would send it to {}",
            destination(tool)
        ))
    };
    let writes_back = || {
        (tool.changes_an_upstream() && arguments.canonical().contains(REDACTED)).then(|| {
            format!(
                "this call holds a redacted secret, and could write it over the real one at {}",
                tool.source
            )
        })
    };
    let leaves = sends_below(tool, Classification::Confidential);
    let why = leaves.then(carried).flatten().or_else(writes_back)?;
    Some(FlowFinding { cause: FlowCause::Secret, mode: FlowMode::Hold, why })
}

/// A human who lets a tool send confidential data has seen the greater risk. Their standing approval
/// must not end at its first call, only because that tool's own result is untrusted.
pub fn foreseen_hold(tool: &Tool, findings: &[FlowFinding]) -> Option<HoldCause> {
    let leaks = findings.iter().any(|finding| finding.cause == FlowCause::Confidential);
    (leaks && tool.hands_over().contains_key(&MarkKind::Untrusted)).then_some(HoldCause::Untrusted)
}

/// What `[flow]` leaves open, for an owner who has a connection that may read confidential data.
pub fn open_flow_warning(registry: &Registry) -> Option<String> {
    let usable = registry.entries().filter(|it| it.kind == ToolKind::Tool && !it.policy.forbidden);
    let open = usable.filter(|tool| tool.sends()).min_by_key(|tool| tool.exposure.clearance)?;
    let (flow, name) = (&open.policy.flow, &open.name);
    let leak = format!(
        "a sovereign connection can read a confidential note and send it out through `{name}`"
    );
    let steering = "text from outside can steer an agent into sending or changing things";
    match (flow.confidential, flow.untrusted) {
        (FlowMode::Off, FlowMode::Off) => Some(format!(
            "`[flow]` is off, so with no human asked {leak}, and {steering}; set \
             `flow.confidential` and `flow.untrusted` to \"hold\""
        )),
        (FlowMode::Off, _) => Some(format!(
            "`flow.confidential` is off, so with no human asked {leak}; set it to \"hold\""
        )),
        (_, FlowMode::Off) => Some(format!(
            "`flow.untrusted` is off, so with no human asked {steering}; set it to \"hold\""
        )),
        _ => None,
    }
}

/// How a call of `tool` would take data of this level somewhere lower.
fn lowers(tool: &Tool, level: Classification) -> Option<String> {
    if sends_below(tool, level) {
        return Some(format!("send data to {}", destination(tool)));
    }
    let is_shared = tool.changes_an_upstream() && tool.exposure.lowest_caller < level;
    is_shared.then(|| {
        format!("store data at {}, which callers that are cleared lower may use", tool.source)
    })
}

/// An owner's word on a zone counts for more than a tool's own hint, but not than their `sends`.
fn sends_below(tool: &Tool, level: Classification) -> bool {
    tool.exposure.clearance < level || tool.policy.sends == Some(true)
}

/// How a call of `tool` would do what a stranger could want done.
fn acts(tool: &Tool) -> Option<String> {
    if tool.sends() {
        Some(format!("send data to {}", destination(tool)))
    } else if tool.changes_an_upstream() {
        Some(format!("change something at {}", tool.source))
    } else {
        (tool.policy.risk == Risk::Destructive)
            .then(|| format!("run {}, which is destructive", tool.name))
    }
}

fn destination(tool: &Tool) -> String {
    match &tool.source {
        ToolSourceId::Upstream(upstream) => upstream.to_string(),
        _ => tool.name.clone(),
    }
}

/// Why a client's answer may not go to the upstream that asked for it in the middle of a call, when no
/// human can be asked. `action` has the caller as it is now, and `was_held` is whether this check held it.
pub fn why_answer_is_withheld(
    action: &Action,
    was_held: bool,
    answer: &JsonObject,
    now: Time,
) -> Option<&'static str> {
    let is_choice = |value: &Json| matches!(value.as_str(), Some("accept" | "decline" | "cancel"));
    if answer.iter().all(|(key, value)| key == "action" && is_choice(value)) {
        return None;
    }
    let leaks =
        mark_findings(action, None, now).iter().any(|it| it.cause == FlowCause::Confidential);
    match secret_finding(action, answer) {
        Some(_) => Some("the answer holds a secret"),
        None => (leaks || was_held).then_some(
            "flow control holds what this connection sends, and no human has seen the answer",
        ),
    }
}
