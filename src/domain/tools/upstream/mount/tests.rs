use proptest::prelude::*;
use serde_json::{Value, json};

use super::{ToolPrefix, UpstreamMount};
use crate::domain::testing::fixtures::{mount, pins, seeded};
use crate::domain::tools::policy::{Policy, Risk};
use crate::domain::tools::tool::ToolKind;

#[test]
fn a_name_is_the_prefix_and_the_upstreams_own_with_unsafe_characters_replaced() {
    let names =
        ["read_file", "Get-Sum", "fs:read.all"].map(|own| mount("a", "a_").public_name(own));
    assert_eq!(names, ["a_read_file", "a_Get-Sum", "a_fs_read_all"]);
    assert_eq!(mount("a", "").public_name("read_file"), "read_file");
}

/// Grants and saved prompts hold these names, so they must not change between releases.
#[test]
fn a_name_that_loses_something_ends_in_a_digest_of_the_whole() {
    let files = mount("files", "files_");
    assert_eq!(files.public_name(&"a".repeat(58)), format!("files_{}", "a".repeat(58)));
    assert_eq!(files.public_name(&"a".repeat(64)), format!("files_{}_ffe054fe", "a".repeat(49)));
    assert_ne!(files.public_name("読む"), files.public_name("書く"));
}

#[test]
fn one_glob_covers_an_upstreams_tools_prompts_and_resources() {
    let governed = [ToolKind::Tool, ToolKind::Prompt, ToolKind::Resources]
        .map(|kind| mount("files", "files_").governed_name(kind, "review"));
    assert_eq!(governed, ["files_review", "files_prompts/review", "files_resources/read"]);
}

#[test]
fn a_prefix_that_clients_would_refuse_is_refused() {
    for prefix in ["files:", "my files_", "é", &"a".repeat(41)] {
        assert!(prefix.parse::<ToolPrefix>().is_err(), "{prefix}");
    }
}

#[test]
fn a_listing_differs_from_the_definition_in_its_name_alone() {
    let definition = |name| json!({"name": name, "inputSchema": {"type": "object"}, "_meta": {"a": 1}, "x-new": [u64::MAX, null]});
    let entries = mount("a", "a_").entries(&pins([definition("read")]), &Policy::default());
    let listed: Value = serde_json::from_str(entries[0].1.listing.get()).unwrap();
    assert_eq!(listed, definition("a_read"));
}

#[test]
fn the_default_risk_is_for_tools_whose_annotations_say_nothing() {
    let tools = [json!({"name": "a"}), json!({"name": "b", "annotations": {"readOnlyHint": true}})];
    let mount = UpstreamMount { default_risk: Risk::Write, ..mount("a", "a_") };
    let entries = mount.entries(&pins(tools), &Policy::default());
    let risks: Vec<_> = entries.iter().map(|(_, tool)| tool.policy.risk).collect();
    assert_eq!(risks, [Risk::Write, Risk::Read]);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_name_becomes_one_that_clients_accept(
        prefix in "[A-Za-z0-9_-]{0,40}",
        own in "(?s).{1,8}|[ -~]{1,90}|.{60,200}",
    ) {
        let name = mount("one", &prefix).public_name(&own);
        prop_assert!((1..=64).contains(&name.len()) && name.starts_with(&prefix), "{name}");
        prop_assert!(name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)), "{name}");
        prop_assert_eq!(name, mount("other", &prefix).public_name(&own));
    }

    #[test]
    fn long_names_that_differ_only_at_the_end_stay_apart(stem in "[a-z_]{64,120}") {
        let [one, other] = ["1", "2"].map(|end| mount("a", "a_").public_name(&format!("{stem}{end}")));
        prop_assert_ne!(one, other);
    }
}
