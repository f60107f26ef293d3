use std::sync::Arc;

use proptest::prelude::*;

use super::{Rule, RuleEffect, RuleResult};
use crate::domain::primitives::Invalid;
use crate::domain::testing::fixtures::{action, connection, rule, seeded, tool};
use crate::domain::tools::action::Action;
use crate::domain::tools::policy::effective_policy::{Policy, ToolPolicyLayer};

fn rule_result(rules: Vec<Arc<Rule>>, arguments: &str) -> RuleResult {
    let policy =
        Policy { own: ToolPolicyLayer { rules, overrides: Vec::new() }, ..Policy::default() };
    let Action { caller, tool, arguments, .. } =
        action(connection("chat"), tool(&policy), arguments);
    RuleResult::of(&tool.policy.rules, &tool.name, arguments.json(), &caller)
}

/// `None` if the condition could not be evaluated.
fn holds(when: &str, arguments: &str) -> Option<bool> {
    match rule_result(vec![rule("only", when, RuleEffect::RequireApproval)], arguments) {
        RuleResult::Silent => Some(false),
        RuleResult::NeedsHuman(_) => Some(true),
        RuleResult::Failed(_) => None,
        refused @ (RuleResult::Refused(_) | RuleResult::OverBudget(_)) => panic!("{refused:?}"),
    }
}

fn compile(pattern: &str, when: &str) -> Result<Rule, Invalid> {
    Rule::compile("only".parse().unwrap(), pattern.parse().unwrap(), when, RuleEffect::Refuse)
}

#[test]
fn a_rule_sees_the_arguments_the_tool_and_the_caller() {
    let when = "args.to[1].name == 'é' && args.cc == null && tool == 'files_read' \
                && principal == 'key:chat' && zone == 'us-nexus' && trust == 55";
    assert_eq!(holds(when, r#"{"to":[0,{"name":"é"}],"cc":null}"#), Some(true));
    assert_eq!(holds(when, r#"{"to":[0,{"name":"e"}],"cc":null}"#), Some(false));
}

#[test]
fn a_guarded_rule_is_silent_where_its_argument_is_missing() {
    let when = r#"has(args.path) && args.path.contains("/.")"#;
    let found = ["{}", r#"{"path":"a/b"}"#, r#"{"path":"a/.env"}"#].map(|args| holds(when, args));
    assert_eq!(found, [Some(false), Some(false), Some(true)]);
}

#[test]
fn a_rule_that_cannot_be_evaluated_fails_rather_than_staying_silent() {
    for (when, arguments) in [
        ("args.path.contains('x')", "{}"),
        ("args.other.contains('x')", r#"{"other":7}"#),
        ("args.other > 5", r#"{"other":"6"}"#),
        ("args.other", r#"{"other":"yes"}"#),
        ("1 / args.n == 1", r#"{"n":0}"#),
        ("args.n + 1 > 0", r#"{"n":9223372036854775807}"#),
        ("args.list[3] == 1", r#"{"list":[]}"#),
        ("args.path.matches(args.path)", r#"{"path":"("}"#),
    ] {
        assert_eq!(holds(when, arguments), None, "{when} on {arguments}");
    }
}

#[test]
fn a_number_compares_by_value_however_it_is_written() {
    for number in ["1001", "1000.5", "1e4", "18446744073709551615", "99999999999999999999999"] {
        assert_eq!(holds("args.n > 1000", &format!(r#"{{"n":{number}}}"#)), Some(true), "{number}");
    }
    assert_eq!(holds("args.n == 7", r#"{"n":7.0}"#), Some(true));
}

#[test]
fn the_strictest_of_several_rules_is_the_one_named() {
    let rules = vec![
        rule("asks", "true", RuleEffect::RequireApproval),
        rule("bans", "args.n == 1", RuleEffect::Refuse),
        rule("quiet", "false", RuleEffect::Refuse),
    ];
    let name = |text: &str| text.parse().unwrap();
    assert_eq!(
        [r#"{"n":1}"#, r#"{"n":2}"#, "{}"].map(|arguments| rule_result(rules.clone(), arguments)),
        [
            RuleResult::Refused(name("bans")),
            RuleResult::NeedsHuman([name("asks")].into()),
            RuleResult::Failed(name("bans"))
        ]
    );
}

#[test]
fn a_rule_for_other_tools_is_not_consulted() {
    assert_eq!(
        rule_result(vec![Arc::new(compile("mail_*", "true").unwrap())], "{}"),
        RuleResult::Silent
    );
}

#[test]
fn a_slip_in_a_condition_is_found_when_it_is_compiled() {
    for when in ["", "args.path ==", "arguments.path == 'a'", "trust + 1", "'unclosed"] {
        assert!(compile("*", when).is_err(), "{when:?}");
    }
}

fn paths(count: usize) -> String {
    let paths: Vec<_> = (0..count).map(|n| format!("f{n}.md")).collect();
    serde_json::json!({ "paths": paths, "text": "word ".repeat(20_000) }).to_string()
}

#[test]
fn one_pass_over_the_longest_list_is_within_the_budget() {
    let when = r#"args.paths.exists(p, p.matches("(?i)[.](env|pem|key)$"))"#;
    assert_eq!(holds(when, &paths(90_000)), Some(false));
    assert_eq!(holds(when, &paths(90_000).replace("f89999.md", "a.PEM")), Some(true));
}

#[test]
fn work_that_grows_faster_than_the_arguments_is_over_budget_whatever_the_rule_would_say() {
    for when in [
        "args.paths.exists(a, args.paths.exists(b, a + b == 'x'))",
        "args.paths.all(p, p in args.paths)",
        "args.paths.exists(p, args.text.contains(p))",
        "args.paths.filter(p, args['text'].matches('x+y')).size() > 0",
        "args.paths.exists(p, 'x'.matches(p))",
        "[args].exists(a, a.paths.exists(p, {'all': a}.size() == 0))",
        "args.paths.exists(p, size(args.text) == 0)",
        "args.paths.exists(p, args.paths == [p]) || true",
    ] {
        let ruled =
            rule_result(vec![rule("only", when, RuleEffect::RequireApproval)], &paths(3_000));
        assert_eq!(ruled, RuleResult::OverBudget("only".parse().unwrap()), "{when}");
    }
}

#[test]
fn what_does_not_read_a_whole_value_or_compile_a_pattern_is_not_charged_for_it() {
    for when in [
        "args.paths.exists(p, 'force' in args && p == 'q')",
        "args.paths.exists(p, size(args.paths) > 5000 || args.paths.size() == 0)",
        "['a+b', 'c+d', 'e+f', 'g+h'].exists(pattern, args.text.matches(pattern))",
    ] {
        assert_eq!(holds(when, &paths(3_000)), Some(false), "{when}");
    }
}

#[test]
fn a_budget_changes_no_answer() {
    let arguments = r#"{"to":[{"at":"a@x.org"},{"cc":1}],"by":{"a":[1,2],"b":[]},"re":"^a@"}"#;
    for when in [
        "args.to.exists(t, has(t.at) && matches(t.at, args.re))",
        "args.to.exists_one(t, has(t.cc))",
        "args.by.all(key, args.by[key].all(n, n < 3))",
        "args.by.a.map(n, n > 1, n * 2) == [4]",
        "args.to.exists(t, t.at.endsWith('.org'))",
        "args.by.a.all(args, args > 0 && type(args) == int)",
        "args.by.a.exists(n, principal.matches('^key:' + 'chat'))",
    ] {
        assert_eq!(holds(when, arguments), Some(true), "{when}");
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_big_integer_stays_exact(n in 1i64 << 53..i64::MAX) {
        let holds_for = |sent: i64| holds(&format!("args.n == {n}"), &format!(r#"{{"n":{sent}}}"#));
        prop_assert_eq!([n - 1, n, n + 1].map(holds_for), [Some(false), Some(true), Some(false)]);
    }
}
