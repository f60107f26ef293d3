use std::sync::Arc;

use serde_json::json;

use super::Resources;
use crate::domain::{
    classification::Classification::{self, Confidential, Internal},
    fixtures::{caller, connection, definitions, mount},
    policy::Policy,
    upstream::{catalog::Catalog, mount::Mount},
};

/// Upstreams by name, classification, and the URIs and templates that they list.
fn resources(upstreams: &[(&str, Classification, &[&str])]) -> Resources {
    let upstreams = upstreams.iter().map(|&(name, classification, listed)| {
        let shelf = |key, is_template| {
            let uris = listed.iter().filter(|uri| uri.contains('{') == is_template);
            definitions(key, uris.map(|uri| json!({key: uri})))
        };
        let catalog = Catalog {
            resources: shelf("uri", false),
            templates: shelf("uriTemplate", true),
            serves_resources: true,
            ..Catalog::default()
        };
        let mount = Mount { classification, ..mount(name, &format!("{name}_")) };
        (Arc::new(mount.resources(&Policy::default())), Arc::new(catalog))
    });
    Resources(upstreams.collect())
}

/// For a caller that is cleared for internal data. Empty if there is none.
fn owner(resources: &Resources, uri: &str) -> String {
    let entry = resources.owner(uri, &caller(connection("chat")));
    entry.map(|entry| entry.source.to_string()).unwrap_or_default()
}

fn listed(resources: &Resources) -> Vec<String> {
    let listed = resources.list(|all| &all.resources, &caller(connection("chat")));
    listed.iter().map(|raw| raw.get().to_owned()).collect()
}

#[test]
fn a_listed_uri_beats_a_template_and_a_longer_template_a_shorter() {
    let resources = resources(&[
        ("wide", Internal, &["doc://{path}"]),
        ("narrow", Internal, &["doc://team/{path}"]),
        ("exact", Internal, &["doc://team/plan"]),
    ]);
    let uris = ["doc://team/plan", "doc://team/other", "doc://other", "doc://{path}", "mail://1"];
    assert_eq!(uris.map(|uri| owner(&resources, uri)), ["exact", "narrow", "wide", "wide", ""]);
}

#[test]
fn a_uri_that_two_upstreams_list_goes_to_neither_and_is_reported_without_its_name() {
    let resources =
        resources(&[("a", Internal, &["doc://both", "doc://a"]), ("b", Internal, &["doc://both"])]);
    assert_eq!(owner(&resources, "doc://both"), "");
    assert_eq!(listed(&resources), [r#"{"uri":"doc://a"}"#]);
    let collisions = resources.collisions();
    assert!(collisions.len() == 2 && !collisions.concat().contains("doc://"), "{collisions:?}");
}

#[test]
fn an_unlisted_uri_goes_to_the_only_upstream_that_the_caller_may_use() {
    let resources = resources(&[("open", Internal, &[]), ("closed", Confidential, &[])]);
    assert_eq!(owner(&resources, "doc://linked"), "open");
}

#[test]
fn a_resource_above_the_clearance_is_not_listed_nor_sent_to_another_upstream() {
    let resources = resources(&[("open", Internal, &[]), ("closed", Confidential, &["doc://pay"])]);
    assert!(listed(&resources).is_empty());
    assert_eq!(owner(&resources, "doc://pay"), "closed");
}
