//! Reading decisions from a request's page and from the queue.

use std::time::Duration;

use super::form_fields::FormFields;
use crate::domain::approvals::{ApprovalChoice, MAX_DECISIONS_AT_ONCE, StandingApprovalTerms};
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{ApprovalId, Digest, Invalid};
use crate::ports::inbound::{ApprovalDecision, ReviewedApprovalState};

pub const USUAL_STANDING: Duration = Duration::from_secs(3600);

pub fn of_request(id: ApprovalId, form: &FormFields) -> Result<ApprovalDecision, Invalid> {
    let mut decision = common(id, form.required("digest")?, form)?;
    let page = form.optional("change")?.zip(form.optional("claims")?);
    decision.page = page
        .map(|(change, claims)| ReviewedApprovalState { change: NoteChangeDigest(change), claims });
    match (decision.choice, form.text("extent")) {
        (ApprovalChoice::Deny, _) | (_, "" | "once") => {}
        (_, "always") => decision.always = true,
        (_, "standing") => decision.standing = Some(standing_terms(form)?),
        _ => return Err(Invalid::new("an approval is `once`, `standing` or `always`")),
    }
    Ok(decision)
}

/// Each row's box is named for its request, and holds the digest that the row was made from.
pub fn of_queue(form: &FormFields) -> Result<Vec<ApprovalDecision>, Invalid> {
    let rows =
        form.iter().filter_map(|(name, digest)| Some((name.strip_prefix("request_")?, digest)));
    let decisions = rows.map(|(id, digest)| common(id.parse()?, digest.parse()?, form));
    let decisions: Vec<_> = decisions.take(MAX_DECISIONS_AT_ONCE + 1).collect::<Result<_, _>>()?;
    match decisions.len() {
        1..=MAX_DECISIONS_AT_ONCE => Ok(decisions),
        _ => Err(Invalid(format!("select from 1 to {MAX_DECISIONS_AT_ONCE} requests"))),
    }
}

fn common(id: ApprovalId, digest: Digest, form: &FormFields) -> Result<ApprovalDecision, Invalid> {
    let choice = match form.text("decision") {
        "approve" => ApprovalChoice::Approve,
        "deny" => ApprovalChoice::Deny,
        _ => return Err(Invalid::new("a decision is `approve` or `deny`")),
    };
    let batch = form.json("batch")?.unwrap_or_default();
    Ok(ApprovalDecision {
        rationale: form.optional("rationale")?,
        message: form.optional("message")?,
        signed: form.json("passkey")?.map(|response| (response, batch)),
        ..ApprovalDecision::new(id, choice, Some(digest))
    })
}

fn standing_terms(form: &FormFields) -> Result<StandingApprovalTerms, Invalid> {
    let same = form.iter().filter_map(|(name, _)| name.strip_prefix("same_"));
    Ok(StandingApprovalTerms {
        duration: form.optional("seconds")?.map_or(USUAL_STANDING, Duration::from_secs),
        calls: form.optional("calls")?,
        same: same.map(str::to_owned).collect(),
    })
}
