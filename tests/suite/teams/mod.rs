//! Many people in one tenant: groups, single sign-on, the admin API, and notes in the database.

mod admin_api;
mod erasing;
mod members;
mod people;
mod profiles;
mod single_sign_on;
mod stored_notes;

use serde_json::{Value, json};

use crate::harness::{Agent, FakeIssuer, Install, Reply, Response, Server};

const PROFILES: &str = "
    [[profiles]]
    name = 'engineering'
    groups = ['engineers']
    trust = 60
    tools = ['brain_read', 'brain_query', 'brain_delete', 'capture', 'held_*']
    read_folders = ['Engineering']
    write_folders = ['Engineering']

    [[profiles]]
    name = 'sales'
    groups = ['sellers']
    tools = ['brain_read']
    read_folders = ['Sales']
";
const NOTES: [&str; 3] = ["Engineering/Plan.md", "Engineering/Keys/List.md", "Sales/Deal.md"];

/// A tenant with [`PROFILES`] and [`NOTES`], that trusts an issuer of JWTs.
struct Team {
    server: Server,
    install: Install,
    issuer: FakeIssuer,
}

impl Team {
    /// `config` follows the issuer's table.
    async fn with(config: &str) -> Self {
        let issuer = FakeIssuer::start().await;
        let install = Install::with(&format!("{}{config}\n{PROFILES}", issuer.config())).await;
        for note in NOTES {
            install.brain().write(note, "A quokka.");
        }
        Self { server: install.serve().await, install, issuer }
    }

    fn agent(&self, name: &str, client: &str, groups: Value) -> Agent {
        let email = format!("{name}@example.org");
        let claims = json!({"sub": format!("id-{name}"), "email": email, "client_id": client, "groups": groups});
        self.server.agent(&self.issuer.token(claims))
    }
}

async fn read(agent: &Agent, path: &str) -> Reply {
    agent.call("brain_read", json!({"path": path})).await
}

/// Which of [`NOTES`] it can read.
async fn readable(agent: &Agent) -> [bool; 3] {
    let mut all = [false; 3];
    for (is_read, note) in all.iter_mut().zip(NOTES) {
        *is_read = !read(agent, note).await.is_error;
    }
    all
}

async fn is_let_in(agent: &Agent) -> bool {
    agent.rpc("tools/list", json!({})).await.status == 200
}

/// Makes a user from a name and any options of `user create`, and returns their token.
async fn user_token(install: &Install, tenant: &str, arguments: &str) -> String {
    install.user(&format!("{arguments} --tenant {tenant}"));
    let name = arguments.split(' ').next().unwrap();
    install.succeeds(&format!("user token {name} --tenant {tenant}")).await.trim_end().to_owned()
}

/// `route` is a method and a path. A null is no body.
async fn send(human: &Agent, route: &str, body: Value) -> Response {
    let (method, path) = route.split_once(' ').unwrap();
    let request = human.post(path).method(method);
    if body.is_null() { request.await } else { request.body(body.to_string()).await }
}
