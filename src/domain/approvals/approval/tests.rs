//! A request, its quorum and its standing approval, against a model that only remembers what happened.

use std::{collections::BTreeSet, time::Duration};

use proptest::{collection::vec, prelude::*};

use super::{Approval, ApprovalState};
use crate::domain::access::AuthorityVersion;
use crate::domain::approvals::action_digest::action_digest;
use crate::domain::approvals::human_decision::{ApprovalChoice, HumanDecision};
use crate::domain::approvals::policy::ApprovalPolicy;
use crate::domain::approvals::standing_approval::{
    StandingApproval, StandingApprovalTerms, standing_scope,
};
use crate::domain::decision::{
    ApprovalMatch, ExistingApproval, NewRequestParams, PolicyDecision, PolicyFacts, PolicyInput,
};
use crate::domain::identity::{AdmissionRules, Caller, Connection, ConnectionSnapshot};
use crate::domain::primitives::{ApprovalId, CallId, DigestKey, TenantName, Time};
use crate::domain::testing::fixtures::{action, connection, entropy, now, seeded, tool, user};
use crate::domain::tools::policy::{Policy, Risk, ToolOverride, ToolPolicyLayer};
use crate::domain::tools::{Action, CallTarget, PredictedEffects};

const TTL: u64 = 10;
const STANDING_SECONDS: u64 = 15;
const STANDING_CALLS: u32 = 2;
const HELD: &str = r#"{"path": "a", "n": 0}"#;
/// The first owns the connection, and the last two are no persons.
const HUMANS: [&str; 5] = ["user:olga", "user:ada", "user:bo", "cli", "operator"];

#[derive(Debug, Clone, Copy)]
enum Step {
    Approve {
        human: usize,
        is_same_action: bool,
        stands: bool,
    },
    Deny {
        is_same_action: bool,
    },
    /// Names the request.
    Run {
        is_same_action: bool,
    },
    /// Another call of the tool.
    CallLater {
        is_same_path: bool,
    },
    WithdrawStanding,
    Wait(u64),
    Sweep,
}

fn step() -> impl Strategy<Value = Step> {
    let is_same = || prop::bool::weighted(0.8);
    prop_oneof![
        6 => (0..HUMANS.len(), is_same(), any::<bool>())
            .prop_map(|(human, is_same_action, stands)| Step::Approve { human, is_same_action, stands }),
        1 => is_same().prop_map(|is_same_action| Step::Deny { is_same_action }),
        3 => is_same().prop_map(|is_same_action| Step::Run { is_same_action }),
        6 => is_same().prop_map(|is_same_path| Step::CallLater { is_same_path }),
        1 => Just(Step::WithdrawStanding),
        3 => (1..=TTL).prop_map(Step::Wait),
        1 => Just(Step::Sweep),
    ]
}

#[derive(Default)]
struct Model {
    quorum: usize,
    not_owner: bool,
    clock: u64,
    decided_at: u64,
    approvers: BTreeSet<usize>,
    is_denied: bool,
    runs: usize,
    standing_until: u64,
    is_withdrawn: bool,
    later_calls: u32,
}

impl Model {
    fn is_open(&self) -> bool {
        !self.is_denied && self.runs == 0 && self.clock < self.decided_at + TTL
    }

    /// Whether the step succeeds.
    fn take(&mut self, step: Step) -> bool {
        let (is_open, is_approved) = (self.is_open(), self.approvers.len() == self.quorum);
        match step {
            Step::Wait(seconds) => self.clock += seconds,
            Step::Sweep => {}
            Step::WithdrawStanding => {
                self.is_withdrawn |= std::mem::take(&mut self.standing_until) > 0
            }
            Step::Approve { human, is_same_action: true, stands } if is_open && !is_approved => {
                let is_excluded = self.not_owner && !(1..=2).contains(&human);
                if is_excluded || stands && self.quorum > 1 || !self.approvers.insert(human.min(3))
                {
                    return false;
                }
                self.decided_at = self.clock;
                self.standing_until = if stands { self.clock + STANDING_SECONDS } else { 0 };
            }
            Step::Deny { is_same_action: true } if is_open => self.is_denied = true,
            Step::Run { is_same_action: true } if is_open && is_approved && !self.is_withdrawn => {
                self.runs += 1
            }
            Step::CallLater { is_same_path: true }
                if self.clock < self.standing_until && self.later_calls < STANDING_CALLS =>
            {
                self.later_calls += 1
            }
            _ => return false,
        }
        true
    }
}

/// The real rules, with what a store would keep.
struct Subject {
    tools: Policy,
    policy: ApprovalPolicy,
    key: DigestKey,
    standing: Vec<StandingApproval>,
}

impl Subject {
    fn action(&self, arguments: &str) -> Action {
        let owned = Connection { owner: "olga".parse().ok(), ..connection("chat") };
        let mut snapshot =
            ConnectionSnapshot::new(TenantName::default(), AuthorityVersion(1), owned);
        snapshot.user = Some(user("olga"));
        let caller = Caller::admit(snapshot, &AdmissionRules::default(), now()).unwrap().into();
        Action { caller, ..action(connection("chat"), tool(&self.tools), arguments) }
    }

    fn call(&self, arguments: &str, existing: ExistingApproval, now: Time) -> ApprovalMatch {
        let (action, key) = (self.action(arguments), &self.key);
        let standing =
            Vec::from_iter(self.standing.iter().filter(|it| it.is_about(&action, key)).cloned());
        let params = NewRequestParams {
            call: CallId::new(now, entropy("call")),
            request: ApprovalId::new(now, entropy("request")),
            target: CallTarget::Tool("files_read".into()),
            proposal: None,
            action_digest: action_digest(key, &action),
            equivalent: action_digest(key, &action),
            change: Default::default(),
            standing: &standing,
            scope: standing_scope(key, &action),
            policy: self.policy,
            now,
        };
        let facts = PolicyFacts {
            now: Default::default(),
            missing_login: None,
            effects: Ok(PredictedEffects::default()),
            quota_used: 0,
        };
        let PolicyDecision::NeedsApproval(held) = PolicyInput::new(action, facts).decide() else {
            panic!("it needs a human")
        };
        held.match_approval(existing, params).0
    }

    /// The request after the step, if the step succeeds.
    fn take(&mut self, request: Approval, step: Step, at: Time) -> Option<Approval> {
        let arguments = |is_same_action| if is_same_action { HELD } else { "{}" };
        let decide = |choice, human: usize, is_same_action| {
            let by = serde_json::from_value(HUMANS[human].into()).unwrap();
            let decided = HumanDecision::new(choice, by, at);
            let shown = action_digest(&self.key, &self.action(arguments(is_same_action)));
            Some((
                request.clone().decided(decided.clone(), Some(shown), &self.policy).ok()?,
                decided,
            ))
        };
        match step {
            Step::Approve { human, is_same_action, stands } => {
                let (request, decided) = decide(ApprovalChoice::Approve, human, is_same_action)?;
                if stands {
                    let terms = StandingApprovalTerms {
                        duration: Duration::from_secs(STANDING_SECONDS),
                        calls: Some(STANDING_CALLS),
                        same: ["path".to_owned()].into(),
                    };
                    let standing =
                        StandingApproval::new(&request, &decided, &terms, &self.policy, &self.key);
                    self.standing.push(standing.ok()?);
                }
                Some(request)
            }
            Step::Deny { is_same_action } => {
                Some(decide(ApprovalChoice::Deny, 0, is_same_action)?.0)
            }
            Step::Run { is_same_action } => {
                let named = ExistingApproval::Named { approval: request, continuation: None };
                match self.call(arguments(is_same_action), named, at) {
                    ApprovalMatch::Granted(permit, _) => permit.spends().cloned(),
                    ApprovalMatch::Standing(_) => {
                        panic!("a request's own call needs its own approval")
                    }
                    _ => None,
                }
            }
            Step::CallLater { is_same_path } => {
                let arguments =
                    if is_same_path { r#"{"path": "a", "n": 1}"# } else { r#"{"path": "b"}"# };
                let ApprovalMatch::Standing(permit) =
                    self.call(arguments, ExistingApproval::Repeated { live: None, pending: 0 }, at)
                else {
                    return None;
                };
                assert_eq!((permit.standing(), permit.spends()), (Some(request.id), None));
                self.standing[0].used += 1;
                Some(request)
            }
            Step::WithdrawStanding => {
                self.standing = self.standing.drain(..).map(|it| it.withdrawn(None)).collect();
                Some(request)
            }
            Step::Sweep if request.expiry_due().is_some_and(|end| end <= at) => {
                Some(request.expire())
            }
            Step::Sweep | Step::Wait(_) => Some(request),
        }
    }
}

#[test]
fn an_approval_agrees_with_the_model_and_is_spent_at_most_once() {
    let cases = (prop_oneof![2 => Just(1_u32), 1 => 2..=3_u32], any::<bool>(), vec(step(), 0..20));
    proptest!(seeded(600), |((quorum, not_owner, steps) in cases)| agrees(quorum, not_owner, steps));
}

fn agrees(quorum: u32, not_owner: bool, steps: Vec<Step>) {
    let held = ToolOverride {
        risk: Some(Risk::Destructive),
        quorum: Some(quorum),
        not_owner: Some(not_owner),
        ..ToolOverride::default()
    };
    let own = ToolPolicyLayer { overrides: vec![("*".parse().unwrap(), held)], rules: Vec::new() };
    let mut subject = Subject {
        tools: Policy { own, ..Policy::default() },
        policy: ApprovalPolicy { ttl: Duration::from_secs(TTL), ..ApprovalPolicy::default() },
        key: DigestKey::new(&[7; 32]),
        standing: Vec::new(),
    };
    let first = subject.call(HELD, ExistingApproval::Repeated { live: None, pending: 0 }, now());
    let ApprovalMatch::Create(mut request) = first else { panic!("it opens a request") };
    let mut model = Model { quorum: quorum as usize, not_owner, ..Model::default() };
    for step in steps {
        let succeeds = model.take(step);
        let at = now().plus(Duration::from_secs(model.clock));
        let next = subject.take(request.clone(), step, at);
        assert_eq!(next.is_some(), succeeds, "{step:?} on {request:?}");
        if let Some(next) = next.filter(|next| *next != request) {
            assert_eq!(next.revision, request.revision + 1);
            assert_eq!(next.held.is_some(), model.is_open());
            request = next;
        }
        let is_approved = model.is_open() && model.approvers.len() == model.quorum;
        assert_eq!(request.state_at(at) == ApprovalState::Approved, is_approved);
        assert_eq!(
            (request.state_at(at).is_open(), request.runs.len()),
            (model.is_open(), model.runs)
        );
        assert!(request.runs.len() <= 1);
    }
}
