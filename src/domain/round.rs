//! An approved call may need several rounds with its upstream. We wrap the upstream's `requestState`
//! so that the next round names its approval, and no two rounds look alike.

use serde_json::value::to_raw_value;

use super::{
    approval::Approval,
    digest::Digest,
    id::ApprovalId,
    json::{Json, Object, RawObject},
};

const STATE: &str = "requestState";
const RESPONSES: &str = "inputResponses";
const META: &str = "_meta";
const MARK: &str = "doorward-approval:";

/// A request that claims to continue an approved call.
#[derive(Debug, Clone)]
pub struct Round {
    pub approval: ApprovalId,
    pub digest: Digest,
    upstream_state: Option<String>,
}

impl Round {
    pub fn claimed_in(params: &Object) -> Option<Self> {
        let wrapped = params.get(STATE)?.as_str()?;
        let mut parts = wrapped.strip_prefix(MARK)?.splitn(3, ':');
        let approval = parts.next()?.parse().ok()?;
        Some(Self {
            approval,
            digest: Digest::of(wrapped),
            upstream_state: parts.nth(1).map(str::to_owned),
        })
    }

    /// If `result` asks for more input, wraps its state and returns the digest of the round to come.
    pub fn invite(result: &mut RawObject, approval: &Approval) -> Option<Digest> {
        let text = |key| serde_json::from_str::<String>(result.get(key)?.get()).ok();
        text("resultType").filter(|kind| kind == "input_required")?;
        let upstream_state = text(STATE).map(|state| format!(":{state}")).unwrap_or_default();
        let wrapped = format!("{MARK}{}:{}{upstream_state}", approval.id, approval.revision);
        result.insert(STATE.to_owned(), to_raw_value(&wrapped).ok()?);
        Some(Digest::of(wrapped))
    }
}

/// What may travel beside an approved call's arguments. The human saw nothing else, so a first round
/// brings no state or answers of its own, and a later one only what its upstream asked for.
pub fn approved_params(params: &Object, round: Option<&Round>) -> Object {
    let is_kept = |key: &str| key == META || (key == RESPONSES && round.is_some());
    let kept = params
        .iter()
        .filter(|(key, _)| is_kept(key))
        .map(|(key, value)| (key.clone(), value.clone()));
    let state = round.and_then(|round| round.upstream_state.clone());
    kept.chain(state.map(|state| (STATE.to_owned(), Json::String(state)))).collect()
}
