//! Storing a connection's marks: setting them, keeping them while it calls, and letting them lapse.

use std::sync::Arc;

use crate::app::identity::AgentAuthenticator;
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::app::tenants::Tenant;
use crate::domain::access::{HandedData, Mark};
use crate::domain::identity::Caller;
use crate::domain::ledger::Event;
use crate::domain::primitives::{CallId, Principal};
use crate::ports::inbound::CallError;
use crate::ports::store::{CallCommit, CallStateChange, Commit, was_first};

/// A call, if there is one, and the name of its tool or method.
pub type MarkCause<'a> = (Option<CallId>, &'a str);

impl Tenant {
    pub fn marks_for(&self, handed: HandedData) -> Vec<Mark> {
        self.settings.policy.flow.marks_for(handed, self.stores.clock.now())
    }

    /// It is a conflict if the connection has the mark already.
    pub fn mark_commit(&self, caller: &Caller, mark: &Mark, cause: MarkCause) -> CallCommit {
        let lapse_at = self.settings.policy.flow.lapse_after(mark.at);
        let set =
            CallStateChange::SetMark(caller.connection().id, Box::new(mark.clone()), lapse_at);
        Commit::of(caller.tenant(), Event::marked(caller, mark, cause, &self.stores.key)).with(set)
    }

    /// `None` while its marks have long enough to go.
    pub fn renewal(&self, caller: &Caller) -> Option<CallStateChange> {
        let (flow, now) = (&self.settings.policy.flow, self.stores.clock.now());
        let renewal = || CallStateChange::RenewMarks(caller.connection().id, flow.lapse_after(now));
        flow.needs_renewal(caller.marks(), now).then(renewal)
    }

    /// The caller, once its marks have been renewed for this request, or lifted if they had lapsed.
    pub async fn with_current_marks(
        &self,
        authenticator: &AgentAuthenticator,
        caller: Arc<Caller>,
    ) -> Result<Arc<Caller>, CallError> {
        if self.renewal(&caller).is_none() {
            return Ok(caller);
        }
        let attempt = || async {
            // A renewal moves no version on, so another request may have made it unseen.
            let caller = authenticator.reload(&caller).await?;
            let Some(commit) = self.renewal_or_expiry(&caller) else { return Ok(Some(caller)) };
            match was_first(self.stores.journal.commit(commit).await)? {
                true => authenticator.reload(&caller).await.map(Some),
                false => Ok(None),
            }
        };
        let current = retry(MAX_ATTEMPTS, |it| matches!(it, Ok(None)), attempt);
        Box::pin(current).await?.ok_or(CallError::Unavailable)
    }

    fn renewal_or_expiry(&self, caller: &Caller) -> Option<CallCommit> {
        let (renewal, now) = (self.renewal(caller)?, self.stores.clock.now());
        if !caller.marks().have_lapsed(now) {
            return Some(Commit::empty(caller.tenant()).with(renewal));
        }
        let lifted = Event::lifted(Principal::server(), caller.connection(), caller.marks());
        let expiry = CallStateChange::ExpireMarks(caller.connection().id, now);
        Some(Commit::of(caller.tenant(), lifted).with(expiry).at_version(caller.version()))
    }
}
