use std::process::Command;

use regex::Regex;

use super::{SINKS, assert_omits};
use crate::{
    approvals::fixture::ApprovalFixture,
    harness::{Install, Person, assert_mentions, captured, eventually},
};

fn link(page: &str, text: &str) -> String {
    captured(page, &format!(r#"href="([^"]*)">{text}"#)).replace("&#38;", "&")
}

fn calls(page: &str) -> Vec<String> {
    let links = Regex::new(r"/console/calls/([\w-]+)").unwrap();
    links.captures_iter(page).map(|link| link[1].to_owned()).collect()
}

#[tokio::test]
async fn the_feed_filters_by_topic_caller_and_tool_and_the_overview_counts_each_verdict() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    let allowed = fixture.caller("other").await.capture("Text").await;
    let (held, refused) = (fixture.delete("a").await, fixture.call("brain_read").await);

    for (query, expected) in [
        ("", vec![&refused, &held, &allowed]),
        ("topic=refused&who=&tool=", vec![&refused]),
        ("who=OTHER", vec![&allowed]),
        ("who=chat&tool=files", vec![&held]),
        ("topic=held&who=other", vec![]),
    ] {
        let page = auditor.page(&format!("/console/ledger?{query}")).await;
        assert_eq!(
            calls(&page),
            Vec::from_iter(expected.iter().map(|reply| reply.receipt())),
            "{query}"
        );
    }
    for period in ["day", "week", "month"] {
        eventually("each verdict is counted", async || {
            let page = auditor.page(&format!("/console?period={period}")).await;
            let total = |topic| captured(&page, &format!(r#"topic={topic}">(\d+)"#));
            ["allowed", "held", "refused"].map(total) == ["1"; 3]
        })
        .await;
    }
}

#[tokio::test]
async fn the_overview_shows_the_health_of_each_sink_of_its_own_tenant() {
    let fixture = ApprovalFixture::with(&format!("{SINKS}[tenants.acme.brain]")).await;
    let auditor = fixture.person("aud --role auditor").await;
    eventually("one is up to date and one fails", async || {
        let page = auditor.page("/console").await;
        let state = |sink| captured(&page, &format!(r#"(?s)>{sink}<.*?class="badge \w+">([^<]*)"#));
        ["archive", "misplaced"].map(state) == ["Up to date", "Failing"]
    })
    .await;
    let stranger = fixture.person("abe --role owner --tenant acme").await;
    assert_omits(&stranger.page("/console").await, "archive");
}

#[tokio::test]
async fn paging_back_meets_each_call_once() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    let mut made = Vec::new();
    for _ in 0..45 {
        made.insert(0, fixture.call("brain_read").await.receipt().to_owned());
    }

    let newest = auditor.page("/console/ledger?topic=refused").await;
    let older = auditor.page(&link(&newest, "Older")).await;
    assert_eq!([calls(&newest), calls(&older)].concat(), made);
    assert_omits(&older, ">Older</a>");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_search_of_a_long_ledger_says_where_it_stopped_and_goes_on_from_there() {
    let install = Install::on_sqlite("");
    install.key("chat").await;
    install.user("aud --role auditor");
    let mut fill = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/fill-ledger"));
    let filled = fill.arg(install.files.path("data")).arg("6000").output().unwrap();
    assert!(filled.status.success(), "{filled:?}");
    let server = install.serve().await;
    let auditor = Person::sign_in(&server, "aud").await;

    let first = auditor.page("/console/ledger?tool=absent").await;
    assert_mentions(&first, "No match so far");
    let second = auditor.page(&link(&first, "Search further back")).await;
    assert_mentions(&second, "No entry matches");
    assert_omits(&second, "Search further back");
}

#[tokio::test]
async fn a_call_has_a_page_and_its_receipt_and_the_checkpoint_verify() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    fixture.approved("a").await;
    let call = format!("/console/calls/{}", fixture.delete("a").await.receipt());

    let page = auditor.page(&call).await;
    for part in ["Approved", "by operator", "Allowed", "Finished"] {
        assert_mentions(&page, part);
    }
    let story = fixture.verified(&auditor.page(&format!("{call}/receipt")).await).await;
    assert_mentions(&story, "approved by operator");
    fixture.install.files.write("checkpoint", auditor.page("/console/ledger/checkpoint").await);
    fixture.install.succeeds("ledger verify --checkpoint checkpoint").await;
}

#[tokio::test]
async fn a_ledger_that_was_cut_shows_as_not_signed() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    assert_mentions(&auditor.page("/console/ledger/chain").await, "Signed.");

    fixture.install.skip_final_verification();
    fixture.install.database.execute("DELETE FROM ledger WHERE idx > 0").await;
    assert_mentions(&auditor.page("/console/ledger/chain").await, "Not signed.");
}

#[tokio::test]
async fn an_edited_entry_shows_as_a_broken_chain() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    fixture.install.skip_final_verification();
    let edit = "UPDATE ledger SET line = (SELECT line FROM ledger WHERE idx = 0) WHERE idx = 1";
    fixture.install.database.execute(edit).await;

    let page = auditor.page("/console/ledger/chain").await;
    assert_mentions(&page, "Entry 1 was changed");
    assert_omits(&page, "notice allowed");
}
