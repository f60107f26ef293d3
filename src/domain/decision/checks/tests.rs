use std::sync::{Arc, LazyLock};

use proptest::{option, prelude::*, sample::select};

use super::{PolicyDecision, PolicyFacts, PolicyInput};
use crate::domain::access::{Classification, Grant, Scope, Scopes, Trust};
use crate::domain::identity::Connection;
use crate::domain::primitives::{Invalid, ZoneName};
use crate::domain::testing::fixtures::{action, connection, rule, seeded, tool};
use crate::domain::tools::Verdict::*;
use crate::domain::tools::policy::{EffectivePolicy, Policy, Rule, RuleEffect};
use crate::domain::tools::{Action, PredictedEffects, Tool, ToolKind, Verdict, is_offered};

/// All that a decision depends on. The default passes every check.
#[derive(Debug, Clone)]
struct DecisionInput {
    connection: Connection,
    grant: Grant,
    kind: ToolKind,
    policy: EffectivePolicy,
    is_pinned: bool,
    arguments: &'static str,
    effects: Result<PredictedEffects, Invalid>,
    quota_used: u32,
}

impl Default for DecisionInput {
    fn default() -> Self {
        Self {
            connection: connection("chat"),
            grant: Grant::default(),
            kind: ToolKind::Tool,
            policy: tool(&Policy::default()).policy,
            is_pinned: true,
            arguments: r#"{"n":1}"#,
            effects: Ok(PredictedEffects::default()),
            quota_used: 0,
        }
    }
}

impl DecisionInput {
    fn action(&self) -> Action {
        let Self { mut connection, grant, kind, policy, is_pinned, arguments, .. } = self.clone();
        connection.grants.set(&"files_*".parse().unwrap(), grant);
        action(connection, Tool { kind, policy, is_pinned, ..tool(&Policy::default()) }, arguments)
    }

    /// The verdict, and that of each check that fails. No other test code touches [`PolicyInput`].
    fn judge(&self) -> (Verdict, Vec<Verdict>) {
        let facts = PolicyFacts {
            now: Default::default(),
            missing_login: None,
            effects: self.effects.clone(),
            quota_used: self.quota_used,
        };
        let input = PolicyInput::new(self.action(), facts);
        let verdict = match input.decide() {
            PolicyDecision::Permit(_) => Allowed,
            PolicyDecision::NeedsApproval(_) => ApprovalRequired,
            PolicyDecision::Refuse(refusal) => refusal.verdict,
        };
        (
            verdict,
            input.check_results().filter_map(|(_, found)| Some(found.err()?.verdict)).collect(),
        )
    }

    fn verdict(&self) -> Verdict {
        self.judge().0
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }
}

fn verdict_when(change: impl FnOnce(&mut DecisionInput)) -> Verdict {
    DecisionInput::default().changed(change).verdict()
}

fn writes(classification: Classification) -> PredictedEffects {
    let mut effects = PredictedEffects::default();
    effects.writes.replace(classification);
    effects
}

type Flaw = fn(&mut DecisionInput);

/// One way to fail each check, in the order of the checks.
const FLAWS: [(Verdict, Flaw); 9] = [
    (InsufficientScope, |it| it.connection.scopes = [Scope::Service].into_iter().collect()),
    (ForbiddenTool, |it| it.policy.forbidden = true),
    (NotGranted, |it| it.grant.allowed = Some(false)),
    (ToolChanged, |it| it.is_pinned = false),
    (InvalidArguments, |it| it.arguments = r#"{"n":true}"#),
    (ConfidentialRefused, |it| it.policy.classification = Classification::Confidential),
    (RuleRefused, |it| it.policy.rules.push(rule("never", "true", RuleEffect::Refuse))),
    (RateLimited, |it| it.policy.max_calls_per_hour = Some(0)),
    (ApprovalRequired, |it| it.policy.requires_approval = true),
];

#[test]
fn of_any_checks_that_fail_the_first_gives_the_verdict() {
    for chosen in 0..1 << FLAWS.len() {
        let flaws = FLAWS.iter().enumerate().filter(|(bit, _)| chosen >> bit & 1 == 1);
        let (verdicts, flaws): (Vec<_>, Vec<_>) = flaws.map(|(_, flaw)| *flaw).unzip();
        let situation =
            DecisionInput::default().changed(|it| flaws.iter().for_each(|flaw| flaw(it)));
        assert_eq!(situation.judge(), (verdicts.first().copied().unwrap_or(Allowed), verdicts));
    }
}

#[test]
fn tools_need_one_scope_and_prompts_and_resources_another() {
    let verdicts = |scope| {
        [ToolKind::Tool, ToolKind::Prompt, ToolKind::Resources].map(|kind| {
            verdict_when(|it| (it.kind, it.connection.scopes) = (kind, Scopes::from_iter([scope])))
        })
    };
    assert_eq!(verdicts(Scope::Tools), [Allowed, InsufficientScope, InsufficientScope]);
    assert_eq!(verdicts(Scope::Resources), [InsufficientScope, Allowed, Allowed]);
}

#[test]
fn arguments_that_the_tool_cannot_make_sense_of_are_invalid() {
    assert_eq!(verdict_when(|it| it.effects = Err(Invalid::new("no"))), InvalidArguments);
}

#[test]
fn trust_at_the_floor_needs_no_human_and_a_grant_can_move_the_floor() {
    let verdict = |floor, granted: Option<u8>| {
        verdict_when(|it| {
            it.policy.autonomy_floor = Trust::at_most(floor);
            it.grant.autonomy_floor_override = granted.map(Trust::at_most);
        })
    };
    assert_eq!([verdict(55, None), verdict(56, None)], [Allowed, ApprovalRequired]);
    assert_eq!([verdict(80, Some(55)), verdict(0, Some(56))], [Allowed, ApprovalRequired]);
}

#[test]
fn the_last_run_within_a_limit_passes_and_a_grant_can_move_the_limit() {
    let verdict = |used, granted| {
        verdict_when(|it| {
            (it.policy.max_calls_per_hour, it.grant.max_calls_per_hour) = (Some(5), granted);
            it.quota_used = used;
        })
    };
    assert_eq!([verdict(4, None), verdict(5, None)], [Allowed, RateLimited]);
    assert_eq!([verdict(5, Some(6)), verdict(2, Some(2))], [Allowed, RateLimited]);
}

static RULES: LazyLock<Vec<Arc<Rule>>> = LazyLock::new(|| {
    let conditions = ["true", "false", "false", "args.n > 1", "trust < 50", "zone == 'sovereign'"];
    let rules = |then| conditions.map(|when| rule("drawn", when, then));
    [rules(RuleEffect::Refuse), rules(RuleEffect::RequireApproval)].concat()
});

fn trust() -> impl Strategy<Value = Trust> {
    (0..=100u8).prop_map(Trust::at_most)
}

fn rarely() -> impl Strategy<Value = bool> {
    prop::bool::weighted(0.1)
}

prop_compose! {
    fn grant()(
        allowed in option::of(prop::bool::weighted(0.8)),
        autonomy_floor_override in option::of(trust()),
        max_calls_per_hour in option::of(0..8u32),
    ) -> Grant {
        Grant { allowed, autonomy_floor_override, max_calls_per_hour }
    }
}

prop_compose! {
    fn policy()(
        (forbidden, requires_approval) in (rarely(), rarely()),
        autonomy_floor in trust(),
        classification in select(&Classification::ALL[..]),
        max_calls_per_hour in option::of(0..8u32),
        rules in prop::collection::vec(select(&RULES[..]), 0..3),
    ) -> EffectivePolicy {
        let mut policy = DecisionInput::default().policy;
        (policy.forbidden, policy.requires_approval) = (forbidden, requires_approval);
        EffectivePolicy { autonomy_floor, classification, max_calls_per_hour, rules, ..policy }
    }
}

prop_compose! {
    fn situation()(
        (grant, policy, trust) in (grant(), policy(), trust()),
        zone in select(vec![ZoneName::sovereign(), ZoneName::us_nexus()]),
        (lacks_scope, is_changed) in (rarely(), rarely()),
        arguments in select(vec![r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":3}"#, "{}", r#"{"n":[]}"#]),
        written in select(&Classification::ALL[..]),
        quota_used in 0..3u32,
    ) -> DecisionInput {
        let scopes = if lacks_scope { Scopes::from_iter([Scope::Service]) } else { Scopes::all() };
        DecisionInput {
            connection: Connection { zone, trust, scopes, ..connection("chat") },
            effects: Ok(writes(written)),
            is_pinned: !is_changed,
            grant,
            policy,
            arguments,
            quota_used,
            ..DecisionInput::default()
        }
    }
}

/// A situation in which the owner has turned every dial that there is.
fn any_grant_trust_and_rules() -> impl Strategy<Value = DecisionInput> {
    (grant(), trust(), prop::collection::vec(select(&RULES[..]), 0..4)).prop_map(
        |(grant, trust, rules)| {
            DecisionInput::default().changed(|it| {
                (it.grant, it.connection.trust, it.policy.rules) = (grant, trust, rules);
            })
        },
    )
}

fn strictness(verdict: Verdict) -> u8 {
    match verdict {
        Allowed => 0,
        ApprovalRequired => 1,
        _ => 2,
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_grant_trust_or_rule_widens_the_perimeter(situation in any_grant_trust_and_rules()) {
        let forbidden = situation.changed(|it| it.policy.forbidden = true);
        prop_assert_eq!(forbidden.verdict(), ForbiddenTool);
    }

    #[test]
    fn no_grant_trust_or_rule_widens_a_clearance(situation in any_grant_trust_and_rules()) {
        let above = Classification::Confidential;
        let using = situation.changed(|it| it.policy.classification = above);
        let writing = situation.changed(|it| it.effects = Ok(writes(above)));
        let is_denied = situation.grant.allowed == Some(false);
        let expected = if is_denied { NotGranted } else { ConfidentialRefused };
        prop_assert_eq!([using.verdict(), writing.verdict()], [expected; 2]);
    }

    #[test]
    fn no_grant_trust_or_rule_waives_a_required_approval(situation in any_grant_trust_and_rules()) {
        prop_assert_ne!(situation.changed(|it| it.policy.requires_approval = true).verdict(), Allowed);
    }

    #[test]
    fn a_rule_never_loosens_a_verdict(situation in situation(), added in select(&RULES[..])) {
        let before = situation.verdict();
        let first = situation.changed(|it| it.policy.rules.insert(0, added.clone())).verdict();
        let last = situation.changed(|it| it.policy.rules.push(added)).verdict();
        prop_assert!(strictness(last) >= strictness(before), "{before} became {last}");
        prop_assert_eq!(first, last);
    }

    #[test]
    fn the_first_finding_is_the_verdict(situation in situation()) {
        let (verdict, check_results) = situation.judge();
        prop_assert_eq!(verdict, check_results.first().copied().unwrap_or(Allowed));
    }

    #[test]
    fn a_tool_is_offered_unless_no_call_of_it_could_pass(situation in situation()) {
        let situation = situation.changed(|it| it.effects = Ok(PredictedEffects::default()));
        let lasting = [ForbiddenTool, NotGranted, ToolChanged, ConfidentialRefused];
        let is_barred = situation.judge().1.iter().any(|found| lasting.contains(found));
        let Action { caller, tool, .. } = situation.action();
        prop_assert_eq!(is_offered(&caller, &tool), !is_barred);
    }
}
