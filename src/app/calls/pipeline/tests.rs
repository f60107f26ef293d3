//! What the pipeline does, and in which order, when a port fails.

use std::{collections::HashMap, sync::Arc};

use mockall::Sequence;
use serde_json::json;

use super::service::Pipeline;
use crate::app::identity::RuntimeConfig;
use crate::app::receipts::ReceiptService;
use crate::app::stores::Stores;
use crate::app::tenants::{Tenant, TenantSettings};
use crate::domain::access::{AuthorityVersion, Grant};
use crate::domain::identity::{Connection, ConnectionSnapshot};
use crate::domain::ledger::Event;
use crate::domain::primitives::{Digest, DigestKey, TenantName, Time};
use crate::domain::testing::fixtures::{caller, connection, json, now};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::{
    Arguments, CallTarget, Door, Outcome, PredictedEffects, Tool, ToolExecutionResult, ToolOutput,
    ToolSourceId, Verdict,
};
use crate::ports::Unavailable;
use crate::ports::external::{Clock, MockSigner};
use crate::ports::inbound::{AgentApi, CallReply, CallRequest, CallResult};
use crate::ports::store::{
    CallJournal, CommitError, Conflict, MockApprovalReader, MockCheckpointStore,
    MockIdentityReader, MockJournal, MockLedgerReader,
};
use crate::ports::tools::{CallContext, MockToolSource, ToolSource};

const TOOLS: &str =
    r#"[{"name":"peek","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{}}}]"#;

struct FixedClock;

impl Clock for FixedClock {
    fn now(&self) -> Time {
        now()
    }
}

/// The steps that one call must take, in order. Any other commit or run fails the test.
#[derive(Default)]
struct ExpectedSteps {
    order: Sequence,
    authority: MockIdentityReader,
    journal: MockJournal,
    source: MockToolSource,
}

impl ExpectedSteps {
    fn new() -> Self {
        Self::default().reads(connection("chat"))
    }

    fn reads(mut self, connection: Connection) -> Self {
        let found = ConnectionSnapshot::new(TenantName::default(), AuthorityVersion(1), connection);
        let read = self.authority.expect_by_credential().once().in_sequence(&mut self.order);
        read.return_once(|_| Ok(Some(found)));
        self
    }

    fn commits(mut self, event: &'static str, result: Result<(), CommitError>) -> Self {
        let commit = self.journal.expect_commit().once().in_sequence(&mut self.order);
        commit.withf(move |commit| commit.events[0].name() == event).return_once(|_| result);
        self
    }

    fn runs(mut self, tool: fn() -> ToolExecutionResult) -> Self {
        self.source
            .expect_run()
            .once()
            .in_sequence(&mut self.order)
            .return_once(move |_, _| tool());
        self
    }

    fn finishes_as(mut self, expected: Outcome) -> Self {
        let commit = self.journal.expect_commit().once().in_sequence(&mut self.order);
        let commit = commit.withf(move |commit| {
            matches!(commit.events[..], [Event::CallFinished { outcome, .. }] if outcome == expected)
        });
        commit.return_once(|_| Ok(()));
        self
    }

    async fn call(mut self) -> CallReply {
        self.authority.expect_pin_digests().returning(|_| Ok(HashMap::new()));
        self.source.expect_predict_effects().returning(|_| Ok(PredictedEffects::default()));
        self.source.expect_login_for().returning(|_| Ok(Ok(None)));
        let (ledger, key) = (Arc::new(MockLedgerReader::new()), DigestKey::new(&[7; 32]));
        let (checkpoints, signer) =
            (Arc::new(MockCheckpointStore::new()), Arc::new(MockSigner::new()));
        let stores = Stores {
            journal: CallJournal::new(Arc::new(self.journal)),
            identity: Arc::new(self.authority),
            receipts: ReceiptService::new(ledger.clone(), checkpoints, signer, key.clone()),
            ledger,
            approvals: Arc::new(MockApprovalReader::new()),
            clock: Arc::new(FixedClock),
            key,
        };
        let request = CallRequest {
            door: Door::Mcp,
            target: CallTarget::Tool("peek".into()),
            arguments: Arc::new(Arguments::new(json("{}"))),
            context: CallContext::default(),
        };
        let pipeline = pipeline(stores, Arc::new(self.source));
        pipeline.call(caller(connection("chat")), request).await.unwrap()
    }
}

fn pipeline(stores: Stores, source: Arc<dyn ToolSource>) -> Pipeline {
    let tools = Tool::built_in(&ToolSourceId::Brain, TOOLS, &Policy::default()).unwrap();
    let parts = TenantSettings {
        name: TenantName::default(),
        policy: Policy::default(),
        policy_hash: Digest::of("policy"),
        built_in: tools.into_iter().map(Arc::new).collect(),
        built_in_sources: HashMap::from([(ToolSourceId::Brain, source)]),
        note_changes: None,
        upstreams: Vec::new(),
        approvals: Default::default(),
        approval_url: String::new(),
    };
    let tenants = [(TenantName::default(), Arc::new(Tenant::new(parts, stores.clone())))];
    Pipeline::new(
        stores,
        RuntimeConfig {
            admission: Default::default(),
            sso: Default::default(),
            token: None,
            human_token: None,
            relying_party: None,
            jwt: None,
            server_config: None,
            tenants: tenants.into(),
        },
        Default::default(),
    )
}

fn outage() -> Result<(), CommitError> {
    Err(Unavailable::new("the disk is full").into())
}

fn finding() -> ToolExecutionResult {
    ToolExecutionResult::ok(json!({"found": "heron"}))
}

fn denied() -> Connection {
    let mut denied = connection("chat");
    denied.grants.set(&"*".parse().unwrap(), Grant { allowed: Some(false), ..Grant::default() });
    denied
}

#[tokio::test]
async fn the_intent_is_committed_then_the_tool_runs_then_the_outcome_is_committed() {
    let script = ExpectedSteps::new().commits("call.allowed", Ok(())).runs(finding);
    let reply = script.finishes_as(Outcome::Ok).call().await;
    assert!(
        matches!(reply.answer, CallResult::Ran(ToolOutput::Structured(it)) if it["found"] == "heron")
    );
}

#[tokio::test]
async fn the_tool_does_not_run_when_its_intent_cannot_be_committed() {
    let reply = ExpectedSteps::new().commits("call.allowed", outage()).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::LedgerUnavailable, false));
}

#[tokio::test]
async fn a_result_is_withheld_and_the_tool_not_run_again_when_its_outcome_is_refused() {
    let script = ExpectedSteps::new().commits("call.allowed", Ok(())).runs(finding);
    let reply = script.commits("call.finished", Err(Conflict::RecordChanged.into())).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::OutcomeUnrecorded, true));
    assert!(!format!("{reply:?}").contains("heron"));
}

#[tokio::test]
async fn an_outcome_is_committed_again_after_an_outage_and_the_tool_is_not_run_again() {
    let script = ExpectedSteps::new().commits("call.allowed", Ok(())).runs(finding);
    let script = script.commits("call.finished", outage()).commits("call.finished", outage());
    assert_eq!(script.finishes_as(Outcome::Ok).call().await.verdict(), Verdict::Allowed);
}

#[tokio::test]
async fn a_call_whose_authority_changed_before_its_commit_is_decided_again() {
    let script = ExpectedSteps::new().commits("call.allowed", Err(Conflict::RecordChanged.into()));
    let reply = script.reads(denied()).commits("call.refused", Ok(())).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::NotGranted, true));
}

#[tokio::test]
async fn a_refusal_that_cannot_be_committed_claims_no_receipt() {
    let reply =
        ExpectedSteps::default().reads(denied()).commits("call.refused", outage()).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::LedgerUnavailable, false));
}

#[tokio::test]
async fn a_tool_that_panics_has_the_outcome_unknown() {
    let script =
        ExpectedSteps::new().commits("call.allowed", Ok(())).runs(|| panic!("a bug in the tool"));
    let reply = script.finishes_as(Outcome::Unknown).call().await;
    assert!(
        matches!(reply.answer, CallResult::Ran(ToolOutput::Failure(it)) if it.contains("may have run"))
    );
}
