use std::sync::Arc;

use serde_json::json;

use super::ResourceRouter;
use crate::domain::access::Classification;
use crate::domain::access::Classification::{Confidential, Internal};
use crate::domain::testing::fixtures::{caller, connection, definitions, mount};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::upstream::catalog::UpstreamCatalog;
use crate::domain::tools::upstream::mount::UpstreamMount;

/// Upstreams by name, classification, and the URIs and templates that they list.
fn resources(upstreams: &[(&str, Classification, &[&str])]) -> ResourceRouter {
    let upstreams = upstreams.iter().map(|&(name, classification, listed)| {
        let section = |key, is_template| {
            let uris = listed.iter().filter(|uri| uri.contains('{') == is_template);
            definitions(key, uris.map(|uri| json!({key: uri})))
        };
        let catalog = UpstreamCatalog {
            resources: section("uri", false),
            templates: section("uriTemplate", true),
            serves_resources: true,
            ..UpstreamCatalog::default()
        };
        let mount = UpstreamMount { classification, ..mount(name, &format!("{name}_")) };
        (Arc::new(mount.resources(&Policy::default())), Arc::new(catalog))
    });
    ResourceRouter(upstreams.collect())
}

/// For a caller that is cleared for internal data. Empty if there is none.
fn owner(resources: &ResourceRouter, uri: &str) -> String {
    let entry = resources.owner(uri, &caller(connection("chat")), None);
    entry.map(|entry| entry.source.to_string()).unwrap_or_default()
}

fn listed(resources: &ResourceRouter) -> Vec<String> {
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
    assert_eq!(listed(&resources), [r#"{"name":"doc://a","uri":"doc://a"}"#]);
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

#[test]
fn templates_that_start_alike_are_told_apart_by_the_rest() {
    let resources = resources(&[
        ("schemas", Internal, &["db://{t}/schema"]),
        ("rows", Internal, &["db://{t}/rows{?limit}", "db://{t}/rows/{id}.json"]),
    ]);
    let uris = [
        "db://pay/schema",
        "db://pay/schema?v=2",
        "db://pay/rows",
        "db://schema/rows?limit=1",
        "db://a/rows/7.json",
        "db://pay",
    ];
    assert_eq!(
        uris.map(|uri| owner(&resources, uri)),
        ["schemas", "schemas", "rows", "rows", "rows", ""]
    );
}
