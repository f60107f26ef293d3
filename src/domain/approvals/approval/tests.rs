use std::time::Duration;

use proptest::{collection::vec, prelude::*};

use super::{Approval, ApprovalChoice, ApprovalPolicy, ApprovalState, RecordedDecision};
use crate::domain::decision::{
    ApprovalMatch, ExistingApproval, NewRequestParams, PolicyDecision, PolicyFacts, PolicyInput,
};
use crate::domain::primitives::{ApprovalId, CallId, Digest, Principal, Time};
use crate::domain::testing::fixtures::{action, connection, entropy, now, seeded, tool};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::{CallTarget, PredictedEffects};

const TTL: u64 = 10;

#[derive(Debug, Clone, Copy)]
enum Step {
    Decide { choice: ApprovalChoice, is_same_action: bool },
    Run { is_same_action: bool },
    Wait(u64),
    Upkeep,
}

fn step() -> impl Strategy<Value = Step> {
    let is_same = || prop::bool::weighted(0.8);
    let decide =
        |choice| is_same().prop_map(move |is_same_action| Step::Decide { choice, is_same_action });
    prop_oneof![
        3 => decide(ApprovalChoice::Approve),
        1 => decide(ApprovalChoice::Deny),
        3 => is_same().prop_map(|is_same_action| Step::Run { is_same_action }),
        3 => (1..=TTL).prop_map(Step::Wait),
        1 => Just(Step::Upkeep),
    ]
}

/// What has happened so far, with no states to move between.
#[derive(Default)]
struct Model {
    clock: u64,
    approved_at: Option<u64>,
    is_denied: bool,
    runs: usize,
}

impl Model {
    fn is_open(&self) -> bool {
        !self.is_denied && self.runs == 0 && self.clock < self.approved_at.unwrap_or(0) + TTL
    }

    /// Whether the step succeeds.
    fn take(&mut self, step: Step) -> bool {
        let (is_open, is_approved) = (self.is_open(), self.approved_at.is_some());
        match step {
            Step::Wait(seconds) => self.clock += seconds,
            Step::Upkeep => {}
            Step::Decide { choice, is_same_action: true } if is_open => match choice {
                ApprovalChoice::Approve if is_approved => return false,
                ApprovalChoice::Approve => self.approved_at = Some(self.clock),
                ApprovalChoice::Deny => self.is_denied = true,
            },
            Step::Run { is_same_action: true } if is_open && is_approved => self.runs += 1,
            _ => return false,
        }
        true
    }
}

fn digest(is_same_action: bool) -> Digest {
    Digest::of(if is_same_action { "this action" } else { "another" })
}

fn match_approval(existing: ExistingApproval, is_same_action: bool, now: Time) -> ApprovalMatch {
    let facts = PolicyFacts { effects: Ok(PredictedEffects::default()), quota_used: 0 };
    let case = PolicyInput::new(action(connection("chat"), tool(&Policy::default()), "{}"), facts)
        .require_approval("why");
    let PolicyDecision::NeedsApproval(needs_approval) = case.decide() else {
        panic!("it needs a human")
    };
    let params = NewRequestParams {
        call: CallId::new(now, entropy("call")),
        request: ApprovalId::new(now, entropy("request")),
        target: CallTarget::Tool("files_read".into()),
        proposal: None,
        action_digest: digest(is_same_action),
        equivalent: digest(is_same_action),
        change: Default::default(),
        policy: ApprovalPolicy { ttl: Duration::from_secs(TTL), ..ApprovalPolicy::default() },
        now,
    };
    needs_approval.match_approval(existing, params).0
}

/// The approval after the step, if the step succeeds.
fn take(approval: Approval, step: Step, at: Time) -> Option<Approval> {
    match step {
        Step::Decide { choice, is_same_action } => {
            let decided = RecordedDecision {
                choice,
                by: Principal::command_line(),
                at,
                rationale: None,
                claims_seen: None,
            };
            approval.decided(decided, Some(digest(is_same_action)), Duration::from_secs(TTL)).ok()
        }
        Step::Run { is_same_action } => {
            match match_approval(
                ExistingApproval::Named { approval, continuation: None },
                is_same_action,
                at,
            ) {
                ApprovalMatch::Granted(permit, _) => Some(permit.spends().unwrap().clone()),
                _ => None,
            }
        }
        Step::Upkeep if approval.expiry_due().is_some_and(|end| end <= at) => {
            Some(approval.expire())
        }
        Step::Upkeep | Step::Wait(_) => Some(approval),
    }
}

#[test]
fn an_approval_agrees_with_the_model_and_is_spent_at_most_once() {
    proptest!(seeded(500), |(steps in vec(step(), 0..12))| {
        let first = match_approval(ExistingApproval::Repeated { live: None, pending: 0 }, true, now());
        let ApprovalMatch::Create(mut approval) = first else { panic!("it opens a request") };
        let mut model = Model::default();
        for step in steps {
            let succeeds = model.take(step);
            let at = now().plus(Duration::from_secs(model.clock));
            let next = take(approval.clone(), step, at);
            prop_assert_eq!(next.is_some(), succeeds, "{:?} on {:?}", step, approval);
            if let Some(next) = next.filter(|next| *next != approval) {
                prop_assert_eq!(next.revision, approval.revision + 1);
                prop_assert_eq!(next.held.is_some(), model.is_open());
                approval = next;
            }
            let is_open = matches!(approval.state_at(at), ApprovalState::Pending | ApprovalState::Approved);
            prop_assert_eq!((is_open, approval.runs.len()), (model.is_open(), model.runs));
            prop_assert!(approval.runs.len() <= 1);
        }
    });
}
