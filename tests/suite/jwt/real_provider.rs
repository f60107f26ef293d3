use super::{ALICE_AT_HOME, confidential, status};
use crate::harness::{Install, OidcProvider, assert_mentions, each};

const RESOURCE: &str = "https://brain.example.org/mcp";

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn tokens_from_oidc_provider_work_on_two_replicas_before_and_after_it_rotates_its_keys() {
    let provider = OidcProvider::start().await;
    let issuer = format!("[[issuers]]\nissuer = '{}'\n{ALICE_AT_HOME}", provider.url());
    let install =
        Install::with(&format!("public_url = 'https://brain.example.org'\n{issuer}")).await;
    let (one, other) = (install.serve().await, install.serve().await);
    assert_mentions(&install.succeeds("check").await, "1 signing key");

    let mut earlier = None;
    for _ in ["before", "after"] {
        let hosted = provider.token("hosted-chat", RESOURCE, "mcp:tools").await;
        let local = provider.token("homelab-cli", RESOURCE, "mcp:tools").await;
        let refusal = one.agent(&hosted).call("capture", confidential()).await;
        refusal.assert_refused("confidential_refused");
        let path = one.agent(&local).call("capture", confidential()).await.path();
        other.agent(&local).read(&path).await.assert_allowed();
        assert!(other.agent(&hosted).read(&path).await.is_error);

        let lister = one.agent(&provider.token("homelab-cli", RESOURCE, "mcp:service").await);
        assert_eq!(status(&lister).await, 200);
        assert_eq!(lister.read(&path).await.http.status, 403);
        let elsewhere = provider.token("homelab-cli", "https://other.test/mcp", "mcp:tools").await;
        assert_eq!(status(&one.agent(&elsewhere)).await, 401);
        match earlier.replace(local) {
            None => provider.rotate().await,
            Some(withdrawn) => assert_eq!(status(&one.agent(&withdrawn)).await, 401),
        }
    }
    let listed = install.list("connection list").await;
    assert_eq!(each(&listed, "zone"), ["us-nexus", "sovereign"]);
    assert_eq!(listed[0]["principal"], listed[1]["principal"]);
}
