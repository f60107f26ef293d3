use super::journal::{Change, Commit, CommitError, Journal};
use crate::domain::decision::Permit;
use crate::domain::ledger::{DecisionRecord, Event, NoteRef};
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
        journal: &dyn Journal,
        permit: Permit,
        attempt: DecisionRecord,
        key: &DigestKey,
        also: Commit,
        now: Time,
    ) -> Result<Self, CommitError> {
        let Action { caller, tool, .. } = permit.action();
        let (deadline, notes) =
            (now.plus(tool.timeout), NoteRef::all(key, caller.tenant(), permit.notes()));
        let mut intent =
            Commit::of(caller.tenant(), Event::CallAllowed { attempt, deadline, notes });
        intent.changes.extend(permit.quota().map(|quota| Change::Use(quota.clone(), now)));
        intent
            .changes
            .extend(permit.spends().map(|spent| Change::Approval(Box::new(spent.clone()))));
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
