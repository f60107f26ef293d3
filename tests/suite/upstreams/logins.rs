//! OAuth to an upstream, which here is a second Doorward or the official SDK's example.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use url::Url;

use crate::approvals::fixture::HeldCall;
use crate::harness::{
    Agent, Database, Install, Mounted, NodeServer, Person, Response, Server, Signal,
    assert_mentions, eventually,
};

/// With no grace, a refresh token that two replicas both use ends the login.
const SHORT_LIVED: &str = "[oauth]\naccess_token_ttl = '2s'\nrefresh_grace = '0s'";
const TOOL: &str = "far_held_list";

/// The Doorward that is logged in to.
struct Remote {
    server: Server,
    owner: Person,
    install: Install,
}

impl Remote {
    async fn with(config: &str) -> Self {
        let install = Install::with(config).await;
        install.user("ada --role owner");
        let server = install.serve().await;
        Self { owner: Person::sign_in(&server, "ada").await, server, install }
    }

    fn config(&self, auth: &str) -> String {
        format!("[upstreams.far]\nurl = '{}/mcp'\nauth = '{auth}'\n", self.server.url())
    }

    /// Consents as the connection `name`, and returns where the browser is sent.
    async fn consent(&self, address: &str, name: &str) -> String {
        let page = format!("/console/consent?{}", Url::parse(address).unwrap().query().unwrap());
        let answer = [("answer", "allow"), ("name", name), ("zone", "us-nexus"), ("trust", "55")];
        let consented = self.owner.post(&page, &answer).await;
        assert_eq!(consented.status, 303, "{consented:?}");
        consented.header("location").to_owned()
    }

    /// Who made each call.
    async fn callers(&self) -> Vec<String> {
        let calls =
            self.install.ledger().await.into_iter().filter(|it| it["event"] == "call.allowed");
        calls.map(|it| it["principal"].as_str().unwrap().to_owned()).collect()
    }
}

async fn gateway(install: Install) -> Mounted {
    let key = install.key("chat").await;
    let server = install.serve_at_a_known_port().await;
    Mounted { agent: server.agent(&key), key, server, install }
}

/// Runs `upstream login far`, with `visit` as the human who opens its address.
async fn log_in(mounted: &Mounted, options: &str, visit: impl AsyncFnOnce(&str) -> String) {
    let mut command = mounted.install.spawn(&format!("upstream login far {options}"));
    eventually("the address is printed", async || command.stdout().ends_with('\n')).await;
    let back = mounted.server.get("/").path(&visit(command.stdout().trim()).await).await;
    assert_mentions(&back.text, "Connected to far");
    assert!(command.exit().await.success());
}

async fn call(agent: &Agent) {
    agent.call(TOOL, json!({})).await.assert_allowed();
}

#[tokio::test]
async fn one_login_lasts_across_expiry_replicas_a_restart_and_a_restore() {
    let remote = Remote::with(SHORT_LIVED).await;
    let mounted = gateway(Install::with(&remote.config("oauth")).await).await;
    assert_eq!(mounted.install.list("upstream list").await[0]["state"], "login required");
    log_in(&mounted, "", async |address| remote.consent(address, "gateway").await).await;
    mounted.await_working(TOOL).await;

    mounted.install.configure(&remote.config("oauth"));
    let replica = mounted.install.serve().await;
    let agents = [mounted.agent.clone(), replica.agent(&mounted.key)];
    for _ in 0..3 {
        tokio::time::sleep(Duration::from_millis(2100)).await;
        join_all(agents.iter().cycle().take(8).map(call)).await;
    }
    replica.stop(Signal::SIGTERM).await;
    let Mounted { server, mut install, key, .. } = mounted.restart().await;
    call(&server.agent(&key)).await;

    server.stop(Signal::SIGTERM).await;
    install.back_up("backup").await;
    install.lose_data_and_restore("backup").await;
    call(&install.serve().await.agent(&key)).await;
    assert_eq!(remote.callers().await.len(), 27);
    for prefix in ["dw_oat_", "dw_ort_"] {
        install.assert_stored_nowhere(prefix).await;
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_login_survives_a_copy_to_postgres() {
    let remote = Remote::with("").await;
    let mounted = gateway(Install::on_sqlite(&remote.config("oauth"))).await;
    log_in(&mounted, "", async |address| remote.consent(address, "gateway").await).await;
    let Mounted { server, mut install, key, .. } = mounted;
    server.stop(Signal::SIGTERM).await;

    let target = Database::postgres().await;
    install.succeeds(&format!("db copy --to {}", target.url().unwrap())).await;
    install.database = target;
    install.configure(&remote.config("oauth"));

    call(&install.serve().await.agent(&key)).await;
}

async fn connect(person: &Person) -> Response {
    person.post("/console/tools", &[("upstream", "far"), ("change", "connect")]).await
}

#[tokio::test]
async fn each_users_calls_carry_their_own_token() {
    let remote = Remote::with("").await;
    let mounted = gateway(Install::with(&remote.config("oauth-per-user")).await).await;
    mounted.install.user("olga --role owner");
    mounted.install.user("piet --role owner");
    let (olgas, piets) =
        (mounted.caller("one --owner olga").await, mounted.caller("two --owner piet").await);
    log_in(&mounted, "--user olga", async |address| remote.consent(address, "as-olga").await).await;
    eventually("the tool works", async || !olgas.call(TOOL, json!({})).await.is_error).await;

    let refused = piets.call(TOOL, json!({})).await;
    refused.assert_refused("login_required");
    assert_mentions(&refused.text, &format!("{}/console/tools", mounted.server.url()));
    mounted.call(TOOL).await.assert_refused("login_required");

    let piet = Person::sign_in(&mounted.server, "piet").await;
    let sent = connect(&piet).await;
    let back = remote.consent(sent.header("location"), "as-piet").await;
    let cookie = sent.header("set-cookie").split(';').next().unwrap();
    for _twice in 0..2 {
        assert_mentions(
            &mounted.server.get("/").path(&back).header("cookie", cookie).await.text,
            "Connected",
        );
    }
    for agent in [&piets, &olgas, &piets] {
        call(agent).await;
    }
    assert_eq!(
        remote.callers().await,
        ["olga", "piet", "olga", "piet"].map(|it| format!("client:as-{it}"))
    );

    piet.submit("/console/tools", &[("upstream", "far"), ("change", "disconnect")]).await;
    piets.call(TOOL, json!({})).await.assert_refused("login_required");
    call(&olgas).await;
    assert_eq!(mounted.events("upstream.logout").await[0]["account"], "piet");
}

#[tokio::test]
async fn a_disabled_users_login_is_not_used_and_a_disabled_upstream_is_logged_out_of() {
    let remote = Remote::with("").await;
    let config = remote.config("oauth-per-user");
    let mounted = gateway(Install::with(&config).await).await;
    mounted.install.user("olga --role owner");
    log_in(&mounted, "", async |address| remote.consent(address, "as-olga").await).await;
    let state = async || mounted.install.list("upstream list").await[0]["state"].clone();
    assert_ne!(state().await, "login required");

    mounted.install.succeeds("user disable olga").await;
    assert_eq!(state().await, "login required");

    mounted.install.configure(&(config + "enabled = false"));
    mounted.install.succeeds("upstream logout far --user olga").await;
    assert_eq!(mounted.events("upstream.logout").await[0]["account"], "olga");
}

#[tokio::test]
async fn a_login_ends_only_in_its_own_browser_and_begins_only_in_its_own_tenant() {
    let remote = Remote::with("").await;
    let mounted =
        gateway(Install::with(&(remote.config("oauth") + "[tenants.acme.brain]")).await).await;
    for user in ["olga --role owner", "aud --role auditor", "abe --role owner --tenant acme"] {
        mounted.install.user(user);
    }
    let as_user = async |name| connect(&Person::sign_in(&mounted.server, name).await).await;
    assert_eq!((as_user("aud").await.status, as_user("abe").await.status), (403, 404));

    let back = remote.consent(as_user("olga").await.header("location"), "gateway").await;
    for address in [&back, "/oauth/upstream/callback?state=guess&code=1"] {
        let page = mounted.server.get("/").path(address).await;
        assert!((400..500).contains(&page.status), "{page:?}");
    }
    assert!(mounted.events("upstream.login").await.is_empty());
}

#[tokio::test]
async fn an_approval_does_not_pass_to_another_account() {
    let remote = Remote::with("").await;
    let config =
        remote.config("oauth") + "[[tools]]\nmatch = 'far_held_list'\nrequires_approval = true";
    let mounted = gateway(Install::with(&config).await).await;
    log_in(&mounted, "", async |address| remote.consent(address, "work").await).await;
    mounted.await_offered(TOOL, true).await;
    let approve = async || {
        let HeldCall { id, digest } = HeldCall::of(&mounted.call(TOOL).await);
        mounted.install.succeeds(&format!("approval approve {id} --digest {digest}")).await;
    };
    approve().await;

    log_in(&mounted, "", async |address| remote.consent(address, "home").await).await;

    approve().await;
    call(&mounted.agent).await;
    assert_eq!(remote.callers().await, ["client:home"]);
}

#[tokio::test]
async fn a_login_that_was_revoked_there_asks_for_a_new_one() {
    let remote = Remote::with("").await;
    let mounted = gateway(Install::with(&remote.config("oauth")).await).await;
    log_in(&mounted, "", async |address| remote.consent(address, "gateway").await).await;
    mounted.await_working(TOOL).await;

    remote.install.succeeds("connection revoke gateway").await;

    assert!(mounted.call(TOOL).await.is_error);
    mounted.call(TOOL).await.assert_refused("login_required");

    log_in(&mounted, "", async |address| remote.consent(address, "again").await).await;
    mounted.install.succeeds("upstream remove far").await;
    assert_eq!(mounted.events("upstream.logout").await.len(), 2);
}

#[tokio::test]
async fn client_credentials_need_no_human() {
    let remote = Remote::with(SHORT_LIVED).await;
    let client: Value =
        serde_json::from_str(&remote.install.succeeds("client create gateway").await).unwrap();
    let config = format!(
        "{}client_id = {}\nclient_secret = {}",
        remote.config("client-credentials"),
        client["client_id"],
        client["client_secret"]
    );
    let mounted = Mounted::offering(TOOL, &config).await;

    call(&mounted.agent).await;
    tokio::time::sleep(Duration::from_millis(2100)).await;
    call(&mounted.agent).await;
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn the_official_example_server_is_added_logged_in_to_and_called_from_two_replicas() {
    let example = "sdk/dist/esm/examples/server/simpleStreamableHttp.js";
    let remote = NodeServer::from_package(example, &["--oauth", "--oauth-strict"]).await;
    let mounted =
        gateway(Install::with("[[tools]]\nmatch = 'far_greet'\nrisk = 'read'").await).await;
    // It names itself so in its metadata.
    mounted
        .install
        .succeeds(&format!(
            "upstream add far --url {}",
            remote.url.replace("127.0.0.1", "localhost")
        ))
        .await;
    mounted.install.succeeds("reload").await;

    log_in(&mounted, "", async |address| {
        mounted.server.get("/").path(address).await.header("location").to_owned()
    })
    .await;

    let mounted = mounted.restart().await;
    let (config, address) =
        (mounted.install.files.read("doorward.toml"), mounted.server.url().replace("http://", ""));
    mounted.install.configure(&config.replace(&address, "127.0.0.1:0"));
    for server in [&mounted.server, &mounted.install.serve().await] {
        assert_eq!(
            server.agent(&mounted.key).call("far_greet", json!({"name": "Köln"})).await.text,
            "Hello, Köln!"
        );
    }
}
