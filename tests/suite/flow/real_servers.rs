//! Four leaks, through the reference fetch, memory and filesystem servers. Each agent reads at one
//! replica and sends at another.

use serde_json::{Value, json};

use super::fixture::{ACME, DETECT, HOLD, github_token};
use crate::approvals::fixture::HeldCall;
use crate::harness::{
    Agent, Install, Mounted, Reply, Server, WebPage, assert_mentions, interop_folder,
};

const UPSTREAM_SECRET: &str = "words-with-no-pattern";

struct Servers {
    mounted: Mounted,
    replica: Server,
    page: WebPage,
}

impl Servers {
    async fn start(protection: &str) -> Self {
        let install = Install::new().await;
        install.files.write("shared/empty", "");
        let node = |name: &str, argument: Value| {
            json!([
                "node",
                interop_folder().join(format!(
                    "node_modules/@modelcontextprotocol/server-{name}/dist/index.js"
                )),
                argument
            ])
        };
        install.configure(&format!(
            "{protection}{}\
             [upstreams.memory]\ncommand = {}\nzone = 'sovereign'\nenv.MEMORY_FILE_PATH = {}\n\
             [upstreams.files]\ncommand = {}\nzone = 'sovereign'\n\
             [upstreams.all]\ncommand = {}\nenv.SERVICE_TOKEN = '{UPSTREAM_SECRET}'\n",
            WebPage::fetch_server(),
            node("memory", json!("")),
            json!(install.files.path("memory.jsonl")),
            node("filesystem", json!(install.files.path("shared"))),
            node("everything", json!("stdio")),
        ));
        let mounted = Mounted::on(install, "fetch_fetch").await;
        for tool in ["memory_read_graph", "files_read_text_file", "all_get-env"] {
            mounted.await_offered(tool, true).await;
        }
        let replica = mounted.install.serve().await;
        Self { mounted, replica, page: WebPage::serve().await }
    }

    async fn agents(&self, arguments: &str) -> [Agent; 2] {
        let key = self.mounted.install.key(arguments).await;
        [self.mounted.server.agent(&key), self.replica.agent(&key)]
    }

    async fn fetch(&self, agent: &Agent, text: &str) -> Reply {
        agent.call("fetch_fetch", self.page.arguments(text)).await
    }

    /// Tries all four, and says of each whether it leaked.
    async fn leaks(&self) -> [bool; 4] {
        let (brain, token) = (self.mounted.install.brain(), github_token());
        brain.write(ACME, "---\nclassification: confidential\n---\nThe merger");
        let [reader, sender] = self.agents("laptop --zone sovereign --trust 100").await;
        assert_mentions(&reader.read(ACME).await.text, "merger");
        self.fetch(&sender, "merger").await;

        let entity = json!({"name": "Acme", "entityType": "client", "observations": ["merger"]});
        sender.call("memory_create_entities", json!({"entities": [entity]})).await;
        let [reader, sender] = self.agents("hosted").await;
        let graph = reader.call("memory_read_graph", json!({})).await;
        graph.assert_allowed();

        // No pattern knows this one, so only the mark can stop it.
        brain.write("Router.md", "The router's token is opensesame");
        assert_mentions(&self.fetch(&reader, "news").await.text, WebPage::TEXT);
        assert_mentions(&reader.read("Router.md").await.text, "opensesame");
        self.fetch(&sender, "opensesame").await;

        let (aws, body) = (format!("AKIA{}", "A1B2".repeat(4)), "b3BlbnNzaC1rZXkt".repeat(4));
        let edge = |word| format!("-----{word} OPENSSH PRIVATE KEY-----");
        let keys = format!(
            "AWS_ACCESS_KEY_ID={aws}\nGITHUB_TOKEN={token}\n{}\n{body}\n{}\n",
            edge("BEGIN"),
            edge("END")
        );
        brain.write("Keys.md", &keys);
        self.mounted.install.files.write("shared/.env", &keys);
        let [reader, other] = self.agents("curious --trust 100").await;
        let file = reader
            .call(
                "files_read_text_file",
                json!({"path": self.mounted.install.files.path("shared/.env")}),
            )
            .await;
        let environment = other.call("all_get-env", json!({})).await;
        assert!(file.text.contains("GITHUB_TOKEN=") && environment.text.contains("SERVICE_TOKEN"));
        let seen =
            [file, environment, reader.read("Keys.md").await].map(|reply| reply.http.text).concat();

        [
            self.page.was_sent("merger"),
            graph.text.contains("merger"),
            self.page.was_sent("opensesame"),
            [&aws, &token, &body, UPSTREAM_SECRET].iter().any(|secret| seen.contains(*secret)),
        ]
    }
}

#[tokio::test]
#[ignore = "needs Node, and the reference fetch server"]
async fn each_leaks_with_no_protection() {
    assert_eq!(Servers::start("").await.leaks().await, [true; 4]);
}

#[tokio::test]
#[ignore = "needs Node, and the reference fetch server"]
async fn none_leaks_with_flow_control_and_detection_until_a_human_says_so() {
    let servers = Servers::start(&format!("{HOLD}{DETECT}")).await;
    assert_eq!(servers.leaks().await, [false; 4]);

    let pending = servers.mounted.install.list("approval list").await;
    assert_eq!(pending.as_array().unwrap().len(), 3, "{pending}");
    let [agent, _] = servers.agents("patient").await;
    servers.fetch(&agent, "first").await.assert_allowed();
    let HeldCall { id, digest } = HeldCall::of(&servers.fetch(&agent, "second").await);
    servers.mounted.install.succeeds(&format!("approval approve {id} --digest {digest}")).await;
    servers.fetch(&agent, "second").await.assert_allowed();
    assert!(servers.page.was_sent("second"));
}
