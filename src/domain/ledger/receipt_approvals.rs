//! Checks that the humans' decisions in a receipt allow its call, and what their passkeys signed.

use std::time::Duration;

use super::{parsed_line::ParsedLedgerLine, receipt_error::ReceiptError};
use crate::domain::approvals::{
    ApprovalChoice, ApprovalExtent, DecisionToSign, StandingApprovalLimits, count_humans,
};
use crate::domain::identity::{PasskeyError, PasskeyPublicKey};
use crate::domain::primitives::Digest;

pub const DECIDED: &str = "approval.decided";
pub const STANDING_ENDED: &str = "approval.standing_ended";
/// An entry has the time of its commit, which can come this long after its decision.
const COMMIT_DELAY: Duration = Duration::from_secs(60);
pub const ENROLLED: &str = "passkey.enrolled";

impl ParsedLedgerLine {
    pub fn approves(&self) -> bool {
        self.event == DECIDED && self.decision == Some(ApprovalChoice::Approve)
    }

    /// The key that signed this decision, as enrolled for its human in one of `entries`.
    pub fn signer<'a>(
        &self,
        entries: &'a [Self],
    ) -> Result<Option<&'a PasskeyPublicKey>, PasskeyError> {
        let Some(signature) = &self.signature else { return Ok(None) };
        let enrols = |it: &&Self| {
            it.event == ENROLLED
                && it.passkey == Some(signature.passkey)
                && it.principal == self.by
                && it.index < self.index
        };
        let key = entries
            .iter()
            .find(enrols)
            .and_then(|it| it.key.as_ref())
            .ok_or(PasskeyError::Unknown)?;
        let statement =
            self.statement(signature.arguments_hash).ok_or(PasskeyError::OtherChallenge)?;
        key.verify(&signature.assertion, &statement.challenge(&signature.batch)?)?;
        Ok(Some(key))
    }

    fn statement(&self, arguments_hash: Digest) -> Option<DecisionToSign<'_>> {
        Some(DecisionToSign {
            approval: self.approval?,
            action_hash: self.action_hash?,
            arguments_hash,
            choice: self.decision?,
            extent: ApprovalExtent { standing: self.standing, always: self.always },
            principal: self.principal.as_ref()?,
            tool: self.tool.as_ref()?,
        })
    }
}

/// `start` allowed a call on an approval, and `others` are the rest of its receipt.
pub fn require_approval(
    start: &ParsedLedgerLine,
    others: &[ParsedLedgerLine],
) -> Result<(), ReceiptError> {
    let allows = |it: &&ParsedLedgerLine| {
        it.approves()
            && it.index < start.index
            && (&it.principal, &it.tool) == (&start.principal, &start.tool)
            && (!start.on_standing || stands_at(it, start, others))
    };
    let approvals = || others.iter().filter(allows);
    let needed = approvals().filter_map(|it| it.quorum).max().unwrap_or(1);
    match count_humans(approvals().filter_map(|it| it.by.as_ref())) {
        0 => Err(ReceiptError::NoDecision),
        humans if humans < needed => Err(ReceiptError::NoQuorum(needed)),
        _ => Ok(()),
    }
}

fn stands_at(
    decision: &ParsedLedgerLine,
    call: &ParsedLedgerLine,
    others: &[ParsedLedgerLine],
) -> bool {
    let has_ended = others.iter().any(|it| it.event == STANDING_ENDED && it.index < call.index);
    let end = |bounds: StandingApprovalLimits| {
        decision.time.plus(Duration::from_secs(bounds.seconds)).plus(COMMIT_DELAY)
    };
    !has_ended && decision.standing.is_some_and(|bounds| call.time <= end(bounds))
}
