use super::journal::{CallCommit, CallJournal, Commit, CommitError};
use super::state_change::CallStateChange;
use crate::domain::decision::Permit;
use crate::domain::ledger::{CallDecisionRecord, CallMetadata, Event, NoteRef};
use crate::domain::primitives::{DigestKey, Time};
use crate::domain::tools::Action;

/// Proof that an action was permitted and that its intent is durable. Only [`CommittedPermit::commit`] makes
/// one, and running a tool consumes it: code that skips the policy or the ledger does not compile.
#[derive(Debug)]
pub struct CommittedPermit {
    permit: Permit,
}

impl CommittedPermit {
    /// `also` is whatever else is to change with the intent.
    pub async fn commit(
        journal: &CallJournal,
        permit: Permit,
        metadata: CallMetadata,
        key: &DigestKey,
        also: CallCommit,
        now: Time,
    ) -> Result<Self, CommitError> {
        let Action { caller, tool, .. } = permit.action();
        let decision = CallDecisionRecord::allowed(metadata, &permit, key);
        let (deadline, notes) =
            (now.plus(tool.timeout), NoteRef::all(key, caller.tenant(), permit.notes()));
        let mut intent =
            Commit::of(caller.tenant(), Event::CallAllowed { decision, deadline, notes });
        intent.changes.extend(permit.quota().map(|quota| CallStateChange::Use(quota.clone(), now)));
        intent
            .changes
            .extend(permit.spends().map(|it| CallStateChange::Approval(Box::new(it.clone()))));
        intent.changes.extend(permit.standing().map(|id| CallStateChange::UseStanding(id, now)));
        intent.join(also);
        journal.commit(intent.at_version(caller.version())).await?;
        Ok(Self { permit })
    }

    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    pub fn action(&self) -> &Action {
        self.permit.action()
    }
}
