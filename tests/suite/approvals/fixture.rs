//! A human at `/human/*`, and the agent whose calls they judge.

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};

use crate::harness::{Agent, FakeUpstream, Install, Mounted, Reply, Response, Script, eventually};

const HUMAN_TOKEN: &str = "9d41c7e2b85f4a06a3c1e8f7d2b60c95";

/// The default caller is trusted to use `files_write`, and needs a human for this.
pub const DELETE: &str = "files_delete";

pub struct ApprovalFixture {
    pub mounted: Mounted,
    pub upstream: FakeUpstream,
}

/// A held call, as its agent is told of it.
#[derive(Debug, Clone, PartialEq)]
pub struct HeldCall {
    pub id: String,
    pub digest: String,
}

impl ApprovalFixture {
    pub async fn new() -> Self {
        Self::with("").await
    }

    /// `config` follows the table of the upstream `files`.
    pub async fn with(config: &str) -> Self {
        Self::scripted(Script::default(), config).await
    }

    pub async fn scripted(script: Script, config: &str) -> Self {
        let upstream = FakeUpstream::with(script);
        let install = Install::with(&Self::config(&upstream, config)).await;
        Self { mounted: Mounted::on(install, DELETE).await, upstream }
    }

    fn config(upstream: &FakeUpstream, rest: &str) -> String {
        format!("human_token = '{HUMAN_TOKEN}'\n{}{rest}", upstream.config("files"))
    }

    pub async fn reconfigure(&mut self, config: &str) {
        assert!(self.mounted.reload(&Self::config(&self.upstream, config)).await);
    }

    pub fn human(&self) -> Agent {
        self.server.agent(HUMAN_TOKEN)
    }

    /// Makes a user from a name and any options of `user create`.
    pub async fn user(&self, arguments: &str) -> Agent {
        self.install.succeeds(&format!("user create {arguments}")).await;
        let name = arguments.split(' ').next().unwrap();
        self.server.agent(self.install.succeeds(&format!("user token {name}")).await.trim_end())
    }

    /// The story that `receipt verify` tells.
    pub async fn verified(&self, receipt: &str) -> String {
        self.install.files.write("receipt.json", receipt);
        let key = self.install.succeeds("ledger key").await;
        self.install.succeeds(&format!("receipt verify receipt.json --key {key}")).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.agent.call(DELETE, json!({"path": path})).await
    }

    pub async fn held(&self, path: &str) -> HeldCall {
        HeldCall::of(&self.delete(path).await)
    }

    pub async fn approved(&self, path: &str) -> HeldCall {
        let held_call = self.held(path).await;
        self.approve(&held_call).await;
        held_call
    }

    pub async fn approve(&self, held_call: &HeldCall) {
        let response = held_call.decide(&self.human(), "APPROVE").await;
        assert_eq!(response.status, 200, "{response:?}");
    }

    /// Approves with these terms for later calls.
    pub async fn stand(&self, held_call: &HeldCall, standing: Value) {
        let body = json!({"decision": "APPROVE", "standing": standing});
        let response = held_call.decide_with(&self.human(), body).await;
        assert_eq!(response.status, 200, "{response:?}");
    }

    /// What `receipt verify` says of a call.
    pub async fn summary_of(&self, reply: &Reply) -> String {
        self.verified(&self.install.succeeds(&format!("receipt get {}", reply.receipt())).await)
            .await
    }

    pub async fn deny(&self, held_call: &HeldCall) {
        let response = held_call.decide(&self.human(), "DENY").await;
        assert_eq!(response.status, 200, "{response:?}");
    }

    pub async fn pending(&self) -> Vec<Value> {
        pending_for(&self.human()).await.json().as_array().unwrap().clone()
    }

    /// The one pending request, once there is one.
    pub async fn await_pending(&self) -> HeldCall {
        eventually("a request is pending", async || !self.pending().await.is_empty()).await;
        HeldCall::in_json(&self.pending().await[0])
    }

    pub async fn state(&self, held_call: &HeldCall) -> String {
        let list = self.call("held_list").await;
        let mut held = list.result()["held"].as_array().unwrap().iter();
        let found = held.find(|held| held["approvalRequestId"] == held_call.id).unwrap();
        found["state"].as_str().unwrap().to_owned()
    }

    /// Brings the end of every request's time to now, so that no test has to race a short `ttl`.
    pub async fn run_out_the_clock(&self) {
        let database = &self.install.database;
        for record in database.texts("SELECT record FROM approvals WHERE lapses_at > 0").await {
            let mut record: Value = serde_json::from_str(&record).unwrap();
            record["expires_at"] = record["requested_at"].clone();
            let id = record["id"].as_str().unwrap();
            let change =
                format!("SET lapses_at = 0, record = '{}'", record.to_string().replace('\'', "''"));
            database.execute(&format!("UPDATE approvals {change} WHERE id = '{id}'")).await;
        }
    }

    pub async fn await_event(&self, event: &str) -> Value {
        eventually(&format!("{event} is recorded"), async || !self.events(event).await.is_empty())
            .await;
        self.events(event).await.remove(0)
    }

    pub fn runs(&self) -> usize {
        self.upstream.calls().len()
    }
}

impl Deref for ApprovalFixture {
    type Target = Mounted;

    fn deref(&self) -> &Mounted {
        &self.mounted
    }
}

impl DerefMut for ApprovalFixture {
    fn deref_mut(&mut self) -> &mut Mounted {
        &mut self.mounted
    }
}

impl HeldCall {
    #[track_caller]
    pub fn of(reply: &Reply) -> Self {
        assert!(reply.verdict == "approval_required" && reply.is_error, "not held: {reply:?}");
        Self::in_result(&reply.http.rpc_result())
    }

    #[track_caller]
    pub fn in_result(result: &Value) -> Self {
        Self::in_json(&result["_meta"]["doorward/approval"])
    }

    #[track_caller]
    pub fn in_json(object: &Value) -> Self {
        let text = |key: &str| object[key].as_str().map(str::to_owned);
        let (id, digest) = text("approvalRequestId").zip(text("actionDigest")).expect("a request");
        Self { id, digest }
    }

    pub async fn decide(&self, human: &Agent, decision: &str) -> Response {
        self.decide_with(human, json!({"decision": decision})).await
    }

    pub async fn decide_with(&self, human: &Agent, mut body: Value) -> Response {
        body["actionDigest"] = self.digest.clone().into();
        human.post(&format!("/human/approvals/{}/decision", self.id)).body(body.to_string()).await
    }

    pub async fn run(&self, agent: &Agent) -> Reply {
        agent.call("held_run", json!({"approvalRequestId": self.id})).await
    }
}

pub async fn pending_for(human: &Agent) -> Response {
    human.post("/human/approvals").method("GET").await
}

/// One agent's workflow.
pub struct Workflow {
    pub agent: Agent,
    pub id: Value,
}

impl Workflow {
    pub async fn start(agent: &Agent, intent: &str) -> Self {
        let started = agent.call("guardian_start_workflow", json!({"intent": intent})).await;
        Self { agent: agent.clone(), id: started.result()["workflowId"].clone() }
    }

    /// Calls `guardian_<tool>` on it.
    pub async fn call(&self, tool: &str, mut arguments: Value) -> Reply {
        arguments["workflowId"] = self.id.clone();
        self.agent.call(&format!("guardian_{tool}"), arguments).await
    }

    pub async fn add(&self, kind: &str, claim: &str) -> Reply {
        self.call("add_evidence", json!({"kind": kind, "claim": claim, "sourceIdentity": "me"}))
            .await
    }

    pub async fn propose(&self, tool: &str, path: &str, consequence: &str) -> Reply {
        let proposal = json!({
            "capability": tool,
            "payload": {"path": path},
            "summary": "Tidy up",
            "consequence": consequence,
        });
        self.call("propose_action", proposal).await
    }

    pub async fn execute(&self, proposed: &Reply) -> Reply {
        self.call("execute_action", json!({"actionId": proposed.result()["actionId"]})).await
    }

    pub async fn inspect(&self) -> Reply {
        self.call("inspect_workflow", json!({})).await
    }
}
