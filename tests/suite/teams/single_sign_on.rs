//! Against the npm `oidc-provider`.

use serde_json::json;
use url::{Position, Url};

use super::{NOTES, PROFILES, is_let_in, readable};
use crate::{
    approvals::fixture::HeldCall,
    harness::{
        Database, Install, NodeServer, OfficialClient, OidcProvider, Person, Response, Server,
        assert_mentions, each, eventually, in_browser,
    },
};

fn config(provider: &OidcProvider, settings: &str) -> String {
    format!(
        "[sso]\nissuer = '{}'\nclient_id = 'doorward'\nclient_secret = 'secret'\n{settings}
        [sso.roles]\nmember = ['engineers', 'sellers']\napprover = ['leads']\n{PROFILES}",
        provider.url()
    )
}

async fn prepared(settings: &str) -> (Server, Install, OidcProvider) {
    let provider = OidcProvider::start().await;
    let install = Install::with(&config(&provider, settings)).await;
    for note in NOTES {
        install.brain().write(note, "A quokka.");
    }
    let server = install.serve().await;
    provider.register(server.url()).await;
    provider.set_people(json!({"eve": ["engineers"], "lee": ["leads"], "ned": ["other"]})).await;
    (server, install, provider)
}

/// The browser's cookie, and the address to which the provider sends it back.
async fn visit(server: &Server, provider: &OidcProvider, name: &str) -> (String, String) {
    let start = server.get("/console/sso").await;
    let page = Url::parse(start.header("location")).unwrap_or_else(|_| panic!("{start:?}"));
    let back = provider.browse(page[Position::BeforePath..].to_owned(), name).await;
    (start.cookie("doorward_sso"), back[Position::BeforePath..].to_owned())
}

async fn sign_in(server: &Server, provider: &OidcProvider, name: &str) -> Response {
    let (cookie, back) = visit(server, provider, name).await;
    server.get(&back).header("cookie", &cookie).await
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_user_is_made_at_first_sign_in_and_their_roles_follow_their_groups() {
    let (server, install, provider) = prepared("").await;
    install.user("eve --role owner");
    let eve = Person::given(&server, &sign_in(&server, &provider, "eve").await).await;
    assert_eq!(eve.get("/console/users").await.status, 403, "she became the local user");
    assert_eq!(eve.get("/console/ledger/chain").await.status, 403);
    provider.set_people(json!({"eve": ["leads"], "ned": ["other"]})).await;
    sign_in(&server, &provider, "eve").await;
    eve.page("/console/ledger/chain").await;

    assert_mentions(&sign_in(&server, &provider, "ned").await.text, "in no group that has a role");
    assert_eq!(each(&install.list("user list").await, "role"), ["owner", "approver"]);
    assert!(!install.succeeds("ledger export").await.contains("example.org"));
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn the_providers_answer_works_once_and_only_in_the_browser_that_asked() {
    let (server, _install, provider) = prepared("").await;
    let (cookie, back) = visit(&server, &provider, "eve").await;
    let (another, _) = visit(&server, &provider, "lee").await;
    let elsewhere = back.replace("iss=http", "iss=https");
    for (cookie, back, opens) in [
        ("", &back, false),
        (&another, &back, false),
        (&cookie, &elsewhere, false),
        (&cookie, &back, true),
        (&cookie, &back, false),
    ] {
        let answer = server.get(back).header("cookie", cookie).await;
        assert_eq!(format!("{answer:?}").contains("doorward_session="), opens, "{answer:?}");
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_change_at_the_provider_reaches_the_console_and_every_client_with_no_sign_in() {
    let (server, install, provider) = prepared("recheck = '1s'").await;
    let _replica = install.serve().await;
    let eve = Person::given(&server, &sign_in(&server, &provider, "eve").await).await;
    let agent = server.agent(&install.key("laptop --owner eve").await);
    // Her refresh token is stored encrypted, and must outlast the signing key.
    install.succeeds("ledger rotate-key").await;
    provider.set_people(json!({"eve": ["sellers"]})).await;
    eventually("her profile changes", async || readable(&agent).await == [false, false, true])
        .await;
    provider.set_people(json!({})).await;
    eventually("her client is shut out", async || !is_let_in(&agent).await).await;
    assert_eq!(eve.get("/console/account").await.status, 303);

    provider.set_people(json!({"eve": ["engineers"]})).await;
    sign_in(&server, &provider, "eve").await;
    assert!(is_let_in(&agent).await);
    install.succeeds("user disable eve").await;
    assert_mentions(&sign_in(&server, &provider, "eve").await.text, "has disabled");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn while_the_provider_is_down_its_users_lapse_and_a_local_owner_gets_in() {
    let (server, install, provider) = prepared("recheck = '1s'\nmax_unconfirmed = '3s'").await;
    sign_in(&server, &provider, "eve").await;
    let agent = server.agent(&install.key("laptop --owner eve").await);
    drop(provider);
    eventually("her client is shut out", async || !is_let_in(&agent).await).await;
    install.user("olga --role owner");
    let restarted = install.serve().await;
    assert_mentions(&Person::sign_in(&restarted, "olga").await.page("/console/users").await, "eve");
}

#[tokio::test]
#[ignore = "needs Postgres, the official clients and Chromium"]
async fn on_two_replicas_a_newcomer_connects_a_lead_approves_and_one_command_offboards() {
    let provider = OidcProvider::start().await;
    let first = Install::on(Database::postgres().await, "");
    let proxy = NodeServer::tls_proxy(&first.files.path("")).await;
    let public_url = proxy.url.trim_end_matches("/mcp");
    provider.register(public_url).await;
    provider.set_people(json!({"eve": ["engineers"], "lee": ["leads"]})).await;
    first.configure(&format!(
        "public_url = '{public_url}'\n[brain]\nstore = 'database'\n[oauth]\nmetadata_hosts = []
        [[tools]]\nmatch = 'brain_delete'\napprovers = ['leads']\n{}",
        config(&provider, "")
    ));
    for note in NOTES {
        first.files.write(&format!("vault/{note}"), "A quokka.");
    }
    first.succeeds("brain import vault").await;
    first.succeeds("ledger key").await;
    let second = first.replica_on_another_disk();
    let replicas = [first.serve().await, second.serve().await];
    first.files.write("replicas.json", json!(replicas.each_ref().map(Server::url)).to_string());

    let call = |name, path| json!({"method": "tools/call", "params": {"name": name, "arguments": {"path": path}}});
    let steps = [
        json!({"method": "tools/list"}),
        call("brain_read", NOTES[0]),
        call("brain_read", NOTES[2]),
        call("brain_delete", NOTES[0]),
    ];
    let job = json!({"url": proxy.url, "owner": {"name": "eve"}, "steps": steps});
    let certificate = first.files.path("proxy.crt");
    let report = OfficialClient::TypeScriptV2.take_trusting(job, Some(&certificate)).await;
    let result = |step: usize| &report["results"][step]["result"];
    assert!(report["error"].is_null(), "{report}");
    let mut tools = each(&result(0)["tools"], "name");
    tools.retain(|name| !name.starts_with("held_"));
    tools.sort();
    assert_eq!(tools, ["brain_delete", "brain_query", "brain_read", "capture"]);
    assert_eq!([1, 2].map(|step| result(step).to_string().contains("quokka")), [true, false]);

    let held = HeldCall::in_result(result(3));
    let url = format!("{public_url}/console/approvals/{}", held.id);
    in_browser("lead.ts", json!({"url": url, "name": "lee", "asker": "eve"})).await;
    let credentials =
        [report["accessToken"].as_str().unwrap(), &first.key("laptop --owner eve").await];
    held.run(&replicas[1].agent(credentials[0])).await.assert_allowed();
    let clients =
        Vec::from_iter(replicas.iter().flat_map(|it| credentials.map(|own| it.agent(own))));
    for client in &clients {
        assert_eq!(readable(client).await, [false, true, false]);
    }

    second.succeeds("user disable eve@example.org").await;
    for client in &clients {
        assert_eq!(super::read(client, NOTES[1]).await.http.status, 401);
    }
}
