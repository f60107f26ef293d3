//! Marks and flow holds, as an owner meets them.

use super::fixture::{ACME, FlowFixture, HOLD, send};
use crate::approvals::fixture::HeldCall;
use crate::harness::{Person, assert_mentions, hidden_field};

async fn owner(fixture: &FlowFixture) -> Person {
    fixture.install.user("ada --role owner");
    Person::sign_in(&fixture.server, "ada").await
}

#[tokio::test]
async fn the_console_shows_marks_and_lifts_only_those_that_it_showed() {
    let fixture = FlowFixture::with(HOLD).await;
    let ada = owner(&fixture).await;
    send(&fixture.laptop, "page").await.assert_allowed();
    assert_mentions(&ada.page("/console/connections").await, "Marked untrusted");
    let id = fixture.events("mark.set").await[0]["connection"].as_str().unwrap().to_owned();
    let path = format!("/console/connections/{id}");
    let old_tab = hidden_field(&ada.page(&path).await, "newest_mark");

    fixture.laptop.read(ACME).await.assert_allowed();
    let refused = ada.post(&path, &[("change", "lift"), ("newest_mark", &old_tab)]).await;
    assert_mentions(&refused.text, "a new mark since you opened this page");
    assert_mentions(&refused.text, "It read Clients/Acme.md less than a minute ago.");
    assert_mentions(&fixture.install.succeeds("connection list").await, "confidential, untrusted");

    let newest = hidden_field(&refused.text, "newest_mark");
    for _ in 0..2 {
        assert_mentions(
            &ada.submit(&path, &[("change", "lift"), ("newest_mark", &newest)]).await,
            "Its marks are lifted",
        );
    }
    let lifted = fixture.events("mark.lifted").await;
    assert!(lifted.len() == 1 && lifted[0]["by"] == "user:ada", "{lifted:?}");
    assert_mentions(&ada.page("/console/ledger").await, "Mark lifted");
    send(&fixture.laptop, "page").await.assert_allowed();
}

#[tokio::test]
async fn a_request_leads_with_its_reason_and_with_pinning_where_the_data_goes() {
    let fixture = FlowFixture::with(HOLD).await;
    fixture.laptop.read(ACME).await.assert_allowed();
    let HeldCall { id, digest } = HeldCall::of(&send(&fixture.laptop, "merger").await);
    let page = owner(&fixture).await.page(&format!("/console/approvals/{id}")).await;
    let places = [
        "This connection read Clients/Acme.md less than a minute ago, and this would send data to files.",
        "Exact arguments", "where the data goes", r#"name="same_path" checked"#, "more calls",
    ].map(|part| page.find(part).unwrap_or_else(|| panic!("{part} is not in {page}")));
    assert!(places.is_sorted() && !page.contains(r#"value="always""#));
    let approved =
        fixture.install.run(&format!("approval approve {id} --digest {digest} --for 1h")).await;
    assert_mentions(&approved.stderr, "can send what this connection was handed anywhere");
}

#[tokio::test]
async fn with_flow_off_an_owner_of_a_sovereign_connection_is_told_what_that_leaves_open() {
    let mut fixture = FlowFixture::with("").await;
    let ada = owner(&fixture).await;
    let warnings = async |fixture: &FlowFixture| {
        [fixture.install.run("check").await.stderr, ada.page("/console").await]
            .map(|said| said.contains("with no human asked"))
    };
    assert_eq!(warnings(&fixture).await, [true; 2]);
    fixture.reconfigure(HOLD).await;
    assert_eq!(warnings(&fixture).await, [false; 2]);
    fixture.reconfigure("").await;
    fixture.install.succeeds("connection revoke laptop").await;
    assert_eq!(warnings(&fixture).await, [false; 2]);
}
