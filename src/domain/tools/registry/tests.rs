use std::sync::Arc;

use serde_json::json;

use super::Registry;
use crate::domain::testing::fixtures::{mount, pins};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::tool::{Tool, ToolKind, ToolSourceId};

/// The built-in `capture`, and upstreams given by name, prefix and tools.
fn registry(upstreams: &[(&str, &str, &[&str])]) -> Registry {
    let capture = r#"[{"name":"capture","inputSchema":{"properties":{}}}]"#;
    let built_in = Tool::built_in(&ToolSourceId::Brain, capture, &Policy::default()).unwrap();
    let built_in: Vec<_> = built_in.into_iter().map(Arc::new).collect();
    let mounts: Vec<_> = upstreams.iter().map(|(name, prefix, _)| mount(name, prefix)).collect();
    let pinned = upstreams.iter().map(|(name, _, tools)| {
        (name.parse().unwrap(), pins(tools.iter().map(|tool| json!({"name": tool}))))
    });
    Registry::new(&built_in, &mounts, &pinned.collect(), &Policy::default())
}

fn usable(registry: &Registry) -> Vec<&str> {
    let tools =
        registry.entries().filter(|tool| tool.kind == ToolKind::Tool && !tool.policy.forbidden);
    tools.map(|tool| tool.name.as_str()).collect()
}

#[test]
fn a_second_upstream_with_the_same_tools_renames_nothing() {
    let (first, second) = (("a", "a_", &["read"][..]), ("b", "b_", &["read"][..]));
    assert_eq!(usable(&registry(&[first])), ["a_read", "capture"]);
    assert_eq!(usable(&registry(&[second, first])), ["a_read", "b_read", "capture"]);
    assert!(registry(&[first, second]).collisions().is_empty());
}

#[test]
fn a_name_that_two_upstreams_claim_goes_to_neither_and_is_reported() {
    let registry = registry(&[("a", "x_", &["y_read", "list"]), ("b", "x_y_", &["read"])]);
    assert_eq!(usable(&registry), ["capture", "x_list"]);
    let [collision] = registry.collisions() else { panic!("{:?}", registry.collisions()) };
    assert!(collision.contains("`x_y_read`") && collision.contains("`a` and `b`"), "{collision}");
}

#[test]
fn two_names_of_one_upstream_that_become_the_same_collide_too() {
    let registry = registry(&[("a", "a_", &["fs.read", "fs:read"])]);
    assert_eq!((usable(&registry), registry.collisions().len()), (vec!["capture"], 1));
}

#[test]
fn no_upstream_takes_a_reserved_name_in_any_spelling() {
    let names = ["approve", "Authorize", "human-decision", "human.decision", "capture", "held_run"];
    let registry = registry(&[("a", "", &names), ("b", "brain_", &["delete"])]);
    assert_eq!(usable(&registry), ["capture"]);
    assert_eq!(registry.find(ToolKind::Tool, "capture").unwrap().source, ToolSourceId::Brain);
    assert_eq!(registry.collisions().len(), names.len() + 1);
}

#[test]
fn a_prefix_frees_a_reserved_name() {
    assert_eq!(usable(&registry(&[("a", "a_", &["capture"])])), ["a_capture", "capture"]);
}
