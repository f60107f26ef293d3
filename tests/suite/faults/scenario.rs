//! A server between busy agents and an upstream that remembers what it ran.

use serde_json::json;
use url::Url;

use super::agents::{AgentState, AgentTask, Agents, Callers, Load};
use crate::harness::{FakeUpstream, Install, Script, Server, Signal, eventually, read_only_tool};

const HANDSHAKE_REQUESTS: usize = 5;
/// With a short timeout, a call that was cut off is soon closed, and then pruned.
const GOVERNED: &str = "auth = 'oauth'\nuntrusted = false\ntimeout = '5s'
    [[tools]]\nmatch = 'up_read'\nuntrusted = true
    [flow]\nuntrusted = 'hold'
    [limits]\npending_approvals = 1000000";

pub struct FaultScenario {
    pub agents: Agents,
    pub upstream: FakeUpstream,
    server: Server,
    /// The agent's, the reader's and their owner's.
    keys: [String; 3],
    pub install: Install,
}

impl FaultScenario {
    pub async fn on(install: Install) -> Self {
        let upstream = FakeUpstream::new();
        install.configure(&upstream.config("up"));
        Self::start(install, upstream).await
    }

    /// With flow control, and an upstream whose tokens must be refreshed all the time.
    pub async fn governed(install: Install) -> Self {
        let upstream = FakeUpstream::with(Script { has_oauth: true, ..Script::default() });
        let mut send = read_only_tool("send");
        send["annotations"] = json!({"destructiveHint": true});
        upstream.change(|script| script.tools.push(send));
        let config = upstream.config("up") + GOVERNED;
        install.configure(&config);
        log_in(&install).await;
        // With a free port again.
        install.configure(&config);
        Self::start(install, upstream).await
    }

    async fn start(install: Install, upstream: FakeUpstream) -> Self {
        install.user("ada --role owner");
        let token = install.succeeds("user token ada").await.trim_end().to_owned();
        let keys = [install.key("chat").await, install.key("reader").await, token];
        let connections = install.list("connection list").await;
        let reader = connections.as_array().unwrap().iter().find(|it| it["name"] == "reader");
        let reader_id = reader.unwrap()["id"].as_str().unwrap().to_owned();
        let server = install.serve().await;
        let callers = callers(&server, &keys, reader_id);
        let is_offered = async || callers.agent.tools().await.contains(&"up_delete".to_owned());
        eventually("the upstream's tools are offered", is_offered).await;
        let state =
            AgentState { callers, acknowledged: Vec::new(), spent: Vec::new(), refusals: 0 };
        Self { agents: Agents(std::sync::Arc::new(state.into())), upstream, server, keys, install }
    }

    pub fn load(&self) -> Load {
        self.agents.load([AgentTask::direct, AgentTask::approved].repeat(3))
    }

    pub async fn await_runs(&self, more: usize) {
        // A server that has just started also makes a few requests to get to know its upstream.
        let goal = self.upstream.count_requests() + more + HANDSHAKE_REQUESTS;
        eventually("more calls have run", async || self.upstream.count_requests() >= goal).await;
    }

    pub async fn restart(self, signal: Signal) -> Self {
        assert_eq!(self.server.stop(signal).await.success(), signal == Signal::SIGTERM);
        let server = self.install.serve().await;
        let mut state = self.agents.0.lock().unwrap();
        state.callers = callers(&server, &self.keys, state.callers.reader.1.clone());
        drop(state);
        Self { server, ..self }
    }
}

fn callers(server: &Server, [agent, reader, human]: &[String; 3], reader_id: String) -> Callers {
    let (agent, human) = (server.agent(agent), server.agent(human));
    Callers { agent, human, reader: (server.agent(reader), reader_id) }
}

async fn log_in(install: &Install) {
    let server = install.serve_at_a_known_port().await;
    let mut command = install.spawn("upstream login up");
    eventually("the address is printed", async || command.stdout().ends_with('\n')).await;
    let address = Url::parse(command.stdout().trim()).unwrap();
    let (_, state) = address.query_pairs().find(|(name, _)| name == "state").unwrap();
    server.get(&format!("/oauth/upstream/callback?code=any&state={state}")).await;
    assert!(command.exit().await.success());
    server.stop(Signal::SIGTERM).await;
}
