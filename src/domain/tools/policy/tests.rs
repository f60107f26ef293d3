use proptest::{option, prelude::*, sample::select};

use super::effective_policy::{EffectivePolicy, Policy, ToolOverride, ToolPolicyLayer};
use super::risk::Risk;
use super::rule::RuleEffect;
use crate::domain::access::{Classification, Grant, Grants, NamePattern, Trust};
use crate::domain::testing::fixtures::{json, rule, seeded};

fn glob(text: &str) -> NamePattern {
    text.parse().unwrap()
}

fn terms_under(overrides: &[(&str, ToolOverride)]) -> EffectivePolicy {
    let overrides =
        overrides.iter().map(|(text, settings)| (glob(text), settings.clone())).collect();
    let policy =
        Policy { own: ToolPolicyLayer { overrides, rules: Vec::new() }, ..Policy::default() };
    policy.effective_for("files_write", Risk::Write, Classification::Internal)
}

#[test]
fn annotations_give_the_risk_and_a_write_is_destructive_unless_denied() {
    for (annotations, risk) in [
        (r#"{"readOnlyHint":true}"#, Some(Risk::Read)),
        (r#"{"readOnlyHint":false,"destructiveHint":false}"#, Some(Risk::Write)),
        (r#"{"readOnlyHint":false}"#, Some(Risk::Destructive)),
        (r#"{"destructiveHint":true}"#, Some(Risk::Destructive)),
        (r#"{"readOnlyHint":"true"}"#, None),
        ("null", None),
    ] {
        let definition = json(&format!(r#"{{"annotations":{annotations}}}"#));
        assert_eq!(Risk::annotated(&definition), risk, "{annotations}");
    }
}

#[test]
fn for_each_setting_the_last_matching_override_wins() {
    let risk = |risk| ToolOverride { risk: Some(risk), ..ToolOverride::default() };
    let policy = terms_under(&[
        ("*", ToolOverride { max_calls_per_hour: Some(3), ..risk(Risk::Read) }),
        ("FILES_*", risk(Risk::Destructive)),
        ("mail_*", risk(Risk::Read)),
    ]);
    assert_eq!((policy.risk, policy.max_calls_per_hour), (Risk::Destructive, Some(3)));
    assert_eq!(policy.autonomy_floor, Trust::at_most(80));
}

#[test]
fn no_later_override_undoes_forbidden() {
    let forbidden = ToolOverride { forbidden: true, ..ToolOverride::default() };
    assert!(terms_under(&[("*", forbidden), ("files_write", ToolOverride::default())]).forbidden);
}

#[test]
fn a_later_grant_changes_only_what_it_names() {
    let mut grants = Grants::default();
    grants.set(&glob("files_*"), Grant { allowed: Some(false), ..Grant::default() });
    grants.set(&glob("*"), Grant { max_calls_per_hour: Some(5), ..Grant::default() });
    grants.set(&glob("files_read"), Grant { allowed: Some(true), ..Grant::default() });
    let granted = ["files_write", "files_read", "mail_send"].map(|name| grants.for_tool(name));
    assert_eq!(granted.map(|grant| grant.allowed), [Some(false), Some(true), None]);
    assert_eq!(granted.map(|grant| grant.max_calls_per_hour), [Some(5); 3]);

    grants.change(&glob("FILES_*"), None).unwrap();
    assert_eq!(grants.for_tool("files_write").allowed, None);
    assert!(grants.change(&glob("files_*"), None).is_err());
}

#[test]
fn a_glob_that_could_never_match_is_refused() {
    for text in ["", "files_[", "files_* mail_*", "fïles_*"] {
        assert!(text.parse::<NamePattern>().is_err(), "{text:?}");
    }
}

prop_compose! {
    fn settings()(
        risk in option::of(select(&Risk::ALL[..])),
        autonomy_floor in option::of((0..=100u8).prop_map(Trust::at_most)),
        requires_approval in any::<Option<bool>>(),
        classification in option::of(select(&Classification::ALL[..])),
        max_calls_per_hour in option::of(0..9u32),
        forbidden in prop::bool::weighted(0.1),
    ) -> ToolOverride {
        ToolOverride { risk, autonomy_floor, requires_approval, classification, max_calls_per_hour, forbidden, ..ToolOverride::default() }
    }
}

prop_compose! {
    fn layer()(
        overrides in prop::collection::vec((select(vec!["*", "files_*", "mail_*"]), settings()), 0..3),
        rules in 0..2usize,
    ) -> ToolPolicyLayer {
        ToolPolicyLayer {
            overrides: overrides.into_iter().map(|(text, settings)| (glob(text), settings)).collect(),
            rules: vec![rule("drawn", "true", RuleEffect::Refuse); rules],
        }
    }
}

fn is_as_strict(policy: &EffectivePolicy, as_these: &EffectivePolicy) -> bool {
    let limit = |policy: &EffectivePolicy| policy.max_calls_per_hour.unwrap_or(u32::MAX);
    policy.risk >= as_these.risk
        && policy.autonomy_floor >= as_these.autonomy_floor
        && policy.requires_approval >= as_these.requires_approval
        && policy.classification >= as_these.classification
        && limit(policy) <= limit(as_these)
        && policy.forbidden >= as_these.forbidden
        && policy.rules.len() >= as_these.rules.len()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_tenant_and_all_tenants_never_loosen_each_other(
        own in layer(),
        global in layer(),
        risk in select(&Risk::ALL[..]),
        classification in select(&Classification::ALL[..]),
    ) {
        let alone = |own: &ToolPolicyLayer, risk, classification| {
            Policy { own: own.clone(), ..Policy::default() }.effective_for("files_x", risk, classification)
        };
        let tenant_alone = alone(&own, risk, classification);
        let binding_alone = alone(&global, Risk::Read, Classification::Public);
        let together = Policy { flow: Default::default(), secrets: None, own, global }.effective_for("files_x", risk, classification);
        prop_assert!(is_as_strict(&together, &binding_alone), "{together:?}");
        prop_assert!(is_as_strict(&together, &tenant_alone), "{together:?}");
    }
}

#[test]
fn a_grant_lowers_a_floor_only_as_far_as_all_tenants_allows() {
    let bound =
        ToolOverride { autonomy_floor: Some(Trust::at_most(60)), ..ToolOverride::default() };
    let global =
        ToolPolicyLayer { overrides: vec![("*".parse().unwrap(), bound)], rules: Vec::new() };
    let policy = Policy { global, ..Policy::default() };
    let policy = policy.effective_for("wipe", Risk::Destructive, Classification::Public);
    let grant = Grant { autonomy_floor_override: Some(Trust::at_most(0)), ..Grant::default() };
    assert_eq!(policy.floor_under(&Grant::default()), Trust::at_most(80));
    assert_eq!(policy.floor_under(&grant), Trust::at_most(60));
}
