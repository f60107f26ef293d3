use proptest::{option, prelude::*, sample::select};

use super::{
    Override, Policy, Provisions, Terms,
    grant::{Grant, Grants},
    pattern::Pattern,
    risk::Risk,
    rule::Effect,
};
use crate::domain::{
    classification::Classification,
    connection::Trust,
    fixtures::{json, rule, seeded},
};

fn glob(text: &str) -> Pattern {
    text.parse().unwrap()
}

fn terms_under(overrides: &[(&str, Override)]) -> Terms {
    let overrides = overrides.iter().map(|(text, settings)| (glob(text), *settings)).collect();
    let policy = Policy { own: Provisions { overrides, rules: Vec::new() }, ..Policy::default() };
    policy.terms("files_write", Risk::Write, Classification::Internal)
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
    let risk = |risk| Override { risk: Some(risk), ..Override::default() };
    let terms = terms_under(&[
        ("*", Override { max_calls_per_hour: Some(3), ..risk(Risk::Read) }),
        ("FILES_*", risk(Risk::Destructive)),
        ("mail_*", risk(Risk::Read)),
    ]);
    assert_eq!((terms.risk, terms.max_calls_per_hour), (Risk::Destructive, Some(3)));
    assert_eq!(terms.autonomy_floor, Trust::at_most(80));
}

#[test]
fn no_later_override_undoes_forbidden() {
    let forbidden = Override { forbidden: true, ..Override::default() };
    assert!(terms_under(&[("*", forbidden), ("files_write", Override::default())]).forbidden);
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

    grants.remove(&glob("FILES_*")).unwrap();
    assert_eq!(grants.for_tool("files_write").allowed, None);
    assert!(grants.remove(&glob("files_*")).is_err());
}

#[test]
fn a_glob_that_could_never_match_is_refused() {
    for text in ["", "files_[", "files_* mail_*", "fïles_*"] {
        assert!(text.parse::<Pattern>().is_err(), "{text:?}");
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
    ) -> Override {
        Override { risk, autonomy_floor, requires_approval, classification, max_calls_per_hour, forbidden }
    }
}

prop_compose! {
    fn provisions()(
        overrides in prop::collection::vec((select(vec!["*", "files_*", "mail_*"]), settings()), 0..3),
        rules in 0..2usize,
    ) -> Provisions {
        Provisions {
            overrides: overrides.into_iter().map(|(text, settings)| (glob(text), settings)).collect(),
            rules: vec![rule("drawn", "true", Effect::Refuse); rules],
        }
    }
}

fn is_as_strict(terms: &Terms, as_these: &Terms) -> bool {
    let limit = |terms: &Terms| terms.max_calls_per_hour.unwrap_or(u32::MAX);
    terms.risk >= as_these.risk
        && terms.autonomy_floor >= as_these.autonomy_floor
        && terms.requires_approval >= as_these.requires_approval
        && terms.classification >= as_these.classification
        && limit(terms) <= limit(as_these)
        && terms.forbidden >= as_these.forbidden
        && terms.rules.len() >= as_these.rules.len()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_tenant_and_all_tenants_never_loosen_each_other(
        own in provisions(),
        binding in provisions(),
        risk in select(&Risk::ALL[..]),
        classification in select(&Classification::ALL[..]),
    ) {
        let alone = |own: &Provisions, risk, classification| {
            Policy { own: own.clone(), ..Policy::default() }.terms("files_x", risk, classification)
        };
        let tenant_alone = alone(&own, risk, classification);
        let binding_alone = alone(&binding, Risk::Read, Classification::Public);
        let together = Policy { own, binding }.terms("files_x", risk, classification);
        prop_assert!(is_as_strict(&together, &binding_alone), "{together:?}");
        prop_assert!(is_as_strict(&together, &tenant_alone), "{together:?}");
    }
}

#[test]
fn a_grant_lowers_a_floor_only_as_far_as_all_tenants_allows() {
    let bound = Override { autonomy_floor: Some(Trust::at_most(60)), ..Override::default() };
    let binding = Provisions { overrides: vec![("*".parse().unwrap(), bound)], rules: Vec::new() };
    let policy = Policy { binding, ..Policy::default() };
    let terms = policy.terms("wipe", Risk::Destructive, Classification::Public);
    let grant = Grant { autonomy_floor_override: Some(Trust::at_most(0)), ..Grant::default() };
    assert_eq!(terms.floor_under(&Grant::default()), Trust::at_most(80));
    assert_eq!(terms.floor_under(&grant), Trust::at_most(60));
}
