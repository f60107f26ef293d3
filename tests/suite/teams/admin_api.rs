use serde_json::{Value, json};
use tokio::process::Command;

use super::{NOTES, Team, is_let_in, read, send, user_token};
use crate::{
    approvals::fixture::HeldCall,
    harness::{Agent, assert_mentions, captured, each},
};

const NONE: Value = Value::Null;

async fn human(team: &Team, tenant: &str, user: &str) -> Agent {
    team.server.agent(&user_token(&team.install, tenant, user).await)
}

#[tokio::test]
async fn an_owner_manages_keys_and_users_and_pages_through_them() {
    let team = Team::with("").await;
    let owner = human(&team, "default", "olga --role owner").await;
    let user = json!({"name": "eve", "role": "member", "groups": ["sellers"]});
    assert_eq!(send(&owner, "POST /admin/users", user.clone()).await.json()["profile"], "sales");
    assert_eq!(send(&owner, "POST /admin/users", user).await.status, 422);
    let mut made = NONE;
    for name in ["b", "e", "a", "D", "c"] {
        made = send(&owner, "POST /admin/connections", json!({"name": name, "owner": "eve"}))
            .await
            .json();
    }
    let (mut names, mut route) = (Vec::new(), "GET /admin/connections?limit=2".to_owned());
    loop {
        let page = send(&owner, &route, NONE).await.json();
        names.push(each(&page["items"], "name").concat());
        let Some(next) = page["next"].as_str() else { break };
        route = format!("GET /admin/connections?limit=2&cursor={next}");
    }
    assert_eq!(names, ["cD", "ae", "b"]);

    let agent = team.server.agent(made["key"].as_str().unwrap());
    read(&agent, NOTES[2]).await.assert_allowed();
    assert_eq!(
        send(&owner, "POST /admin/users/eve/disable", NONE).await.json()["standing"],
        "disabled"
    );
    assert!(!is_let_in(&agent).await);
    send(&owner, "POST /admin/clients", json!({"name": "robot"})).await;
    assert_eq!(
        send(&owner, "GET /admin/connections?search=robot", NONE).await.json()["items"][0]["owner"],
        "olga"
    );
    let entries = send(&owner, "GET /admin/ledger?limit=200", NONE).await.json();
    assert_eq!(entries["items"], json!(team.install.ledger().await));
    assert_eq!(team.install.ledger().await.last().unwrap()["by"], "user:olga");
}

/// Every route for humans in the OpenAPI document, aimed at what `default` has, with a valid body.
async fn routes(team: &Team, owner: &Agent) -> Vec<(String, Value)> {
    let agent = team.agent("wombat", "chat", json!(["engineers"]));
    let reply = agent.call("brain_delete", json!({"path": NOTES[0]})).await;
    let held = HeldCall::of(&reply);
    team.install.user("wombat --role member");
    team.install.succeeds("client create wombat").await;
    let first = async |list| {
        send(owner, &format!("GET /admin/{list}"), NONE).await.json()["items"][0].take()
    };
    let (connection, person) = (first("connections?search=wombat").await, first("people").await);
    let body = |operation: &str| match operation {
        "createKey" | "createClient" => json!({"name": "new"}),
        "createUser" => json!({"name": "new", "role": "owner"}),
        "editUser" => json!({"role": "owner"}),
        "editConnection" | "limitPerson" => json!({"trust": 1}),
        "grantToConnection" | "grantToPerson" => json!({"match": "*", "allowed": false}),
        "setPassword" => json!({"password": "a long password"}),
        "labelNote" => json!({"path": NOTES[0], "classification": "public"}),
        "undoChanges" => json!({"since": "2020-01-01T00:00:00Z", "through": 9}),
        accept if accept.starts_with("accept") => json!({"name": "capture", "digest": held.digest}),
        "withdraw" | "takeBackDenial" => json!({}),
        "decide" => json!({"decision": "APPROVE", "actionDigest": held.digest}),
        new => panic!("give {new} a body"),
    };
    let document = team.server.get("/openapi.json").await.json();
    let mut routes = Vec::new();
    let paths = document["paths"].as_object().unwrap().iter();
    for (path, methods) in
        paths.filter(|(it, _)| it.starts_with("/admin") || it.starts_with("/human"))
    {
        let id = match path {
            _ if path.contains("/receipts/") => reply.receipt(),
            _ if path.starts_with("/human") => &held.id,
            _ => connection["id"].as_str().unwrap(),
        };
        let path = path.replace("{id}", id).replace("{name}", "wombat");
        let path = path.replace("{principal}", person["principal"].as_str().unwrap());
        let query = if path.ends_with("/changes") { "?since=24h" } else { "" };
        assert!(!path.contains('{'), "fill in {path}");
        for (method, operation) in methods.as_object().unwrap() {
            let body = operation
                .get("requestBody")
                .map(|_| body(operation["operationId"].as_str().unwrap()));
            routes.push((
                format!("{} {path}{query}", method.to_uppercase()),
                body.unwrap_or_default(),
            ));
        }
    }
    assert!(routes.len() > 35, "{routes:?}");
    routes
}

#[tokio::test]
async fn no_route_lets_one_role_or_tenant_act_as_another() {
    let team = Team::with("[tenants.acme.brain]").await;
    let owner = human(&team, "default", "olga --role owner").await;
    let routes = routes(&team, &owner).await;
    let key = team.server.agent(&team.install.key("chat").await);
    let member = human(&team, "default", "mel --role member").await;
    let auditor = human(&team, "default", "aud --role auditor").await;
    let approver = human(&team, "default", "app --role approver").await;
    let stranger = human(&team, "acme", "olga --role owner").await;
    let ledger = team.install.ledger().await;

    for (route, body) in &routes {
        let answer = async |human| send(human, route, body.clone()).await;
        let is_admin = route.contains(" /admin");
        for agent in [&key, &team.server.stranger()] {
            assert_eq!(send(agent, route, body.clone()).await.status, 401, "{route}");
        }
        assert_eq!(answer(&auditor).await.status, 403, "{route}");
        if is_admin {
            assert_eq!(answer(&approver).await.status, 403, "{route}");
        }
        // A route that names something of ours finds nothing, and a list shows nothing of ours.
        let names_ours = route.contains("/01") || route.contains("wombat") || route.contains(':');
        for (outsider, is_refused) in [(&member, is_admin), (&stranger, false)] {
            let seen = answer(outsider).await;
            let is_turned_away = [403, 404].contains(&seen.status);
            assert!(is_turned_away || !(names_ours || is_refused), "{route}: {seen:?}");
            let is_ours = seen.text.contains("wombat") || seen.text.contains("Plan.md");
            assert!(seen.status < 500 && (seen.status >= 400 || !is_ours), "{route}: {seen:?}");
        }
    }
    assert_eq!(team.install.ledger().await, ledger);
    // The same requests reach their targets when the owner makes them.
    for (route, body) in routes.iter().filter(|(route, _)| !route.contains("/passkeys/")) {
        let status = send(&owner, route, body.clone()).await.status;
        let has_no_target = route.contains("/take-back") || route.contains("/tools/");
        assert!(has_no_target || ![400, 401, 403, 404, 500].contains(&status), "{route}: {status}");
    }
}

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_failure_and_no_departure_from_the_document() {
    let team = Team::with("").await;
    let token = user_token(&team.install, "default", "olga --role owner").await;
    let routes = routes(&team, &team.server.agent(&token)).await;
    let part = |pattern| captured(&format!("{routes:?}"), pattern);
    let (id, person) = (part(r"connections/([\w-]+)"), part(r"people/([\w:]+)"));
    let existing = format!(
        "[parameters]\n'path.id' = '{id}'\n'path.principal' = '{person}'\n'path.name' = 'wombat'"
    );
    team.install.files.write("existing.toml", existing);
    team.install.files.write("any.toml", "");
    let key = team.install.key("chat").await;
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,\
        response_headers_conformance,response_schema_conformance,negative_data_rejection,ignored_auth";
    // These two would end the token that the run itself uses.
    let own_end = "--exclude-operation-id issueToken --exclude-operation-id disableUser";
    for (credential, paths, routes) in [
        (&token, "existing", r"--include-path-regex ^/admin/.*\{".to_owned()),
        (&token, "any", format!("--include-path-regex ^/(admin|human)/ {own_end}")),
        (
            &token,
            "any",
            "--include-operation-id issueToken --include-operation-id disableUser".to_owned(),
        ),
        (&key, "any", "--exclude-path-regex ^/(admin|human)/".to_owned()),
    ] {
        let options = format!(
            "--config-file {paths}.toml run {}/openapi.json {routes} --checks {checks} --seed 1 -n 15",
            team.server.url()
        );
        let mut run = Command::new("schemathesis");
        run.args(options.split(' ')).args(["--phases", "examples,coverage,fuzzing"]);
        run.args(["-H", &format!("Authorization: Bearer {credential}")]);
        let output = run.current_dir(team.install.files.path("")).output().await.unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
        assert_mentions(&report, "passed");
    }
}
