//! What the pipeline does, and in which order, when a port fails.

use std::{collections::HashMap, sync::Arc};

use mockall::Sequence;
use serde_json::json;

use super::Pipeline;
use crate::{
    app::{
        records::Records,
        setup::Setup,
        tenant::{Tenant, TenantParts},
    },
    domain::{
        action::{Arguments, Door, Footprint, Target},
        caller::{Authority, Version},
        connection::Connection,
        digest::{Digest, DigestKey},
        execution::{Execution, Outcome, Output},
        fixtures::{caller, connection, json, now},
        ledger::entry::Event,
        name::TenantName,
        policy::{Policy, grant::Grant},
        time::Time,
        tool::{Source, Tool},
        verdict::Verdict,
        zone::Zones,
    },
    ports::{
        Unavailable,
        agent_gate::{AgentGate, Answer, CallRequest, Reply},
        approvals::MockApprovalReads,
        authority::MockAuthorityReads,
        authorizations::MockAuthorizations,
        checkpoints::MockCheckpoints,
        clock::Clock,
        cursors::MockCursors,
        exchange::Exchange,
        journal::{CommitError, MockJournal},
        ledger::MockLedgerReads,
        signer::MockSigner,
        tool_source::{MockToolSource, ToolSource},
    },
};

const TOOLS: &str =
    r#"[{"name":"peek","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{}}}]"#;

struct Stopped;

impl Clock for Stopped {
    fn now(&self) -> Time {
        now()
    }
}

/// The steps that one call must take, in order. Any other commit or run fails the test.
#[derive(Default)]
struct Script {
    order: Sequence,
    authority: MockAuthorityReads,
    journal: MockJournal,
    source: MockToolSource,
}

impl Script {
    fn new() -> Self {
        Self::default().reads(connection("chat"))
    }

    fn reads(mut self, connection: Connection) -> Self {
        let found = Authority::new(TenantName::default(), Version(1), connection);
        let read = self.authority.expect_by_credential().once().in_sequence(&mut self.order);
        read.return_once(|_| Ok(Some(found)));
        self
    }

    fn commits(mut self, event: &'static str, result: Result<(), CommitError>) -> Self {
        let commit = self.journal.expect_commit().once().in_sequence(&mut self.order);
        commit.withf(move |commit| commit.events[0].name() == event).return_once(|_| result);
        self
    }

    fn runs(mut self, tool: fn() -> Execution) -> Self {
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

    async fn call(mut self) -> Reply {
        self.authority.expect_pin_digests().returning(|_| Ok(HashMap::new()));
        self.source.expect_assess().returning(|_| Ok(Footprint::default()));
        let records = Records {
            journal: Arc::new(self.journal),
            authority: Arc::new(self.authority),
            ledger: Arc::new(MockLedgerReads::new()),
            approvals: Arc::new(MockApprovalReads::new()),
            authorizations: Arc::new(MockAuthorizations::new()),
            cursors: Arc::new(MockCursors::new()),
            clock: Arc::new(Stopped),
            key: DigestKey::new(&[7; 32]),
            checkpoints: Arc::new(MockCheckpoints::new()),
            signer: Arc::new(MockSigner::new()),
        };
        let request = CallRequest {
            door: Door::Mcp,
            target: Target::Tool("peek".into()),
            arguments: Arc::new(Arguments::new(json("{}"))),
            exchange: Exchange::default(),
        };
        let pipeline = pipeline(records, Arc::new(self.source));
        pipeline.call(caller(connection("chat")), request).await.unwrap()
    }
}

fn pipeline(records: Records, source: Arc<dyn ToolSource>) -> Pipeline {
    let tools = Tool::built_in(&Source::Brain, TOOLS, &Policy::default()).unwrap();
    let parts = TenantParts {
        name: TenantName::default(),
        policy: Policy::default(),
        policy_hash: Digest::of("policy"),
        built_in: tools.into_iter().map(Arc::new).collect(),
        built_in_sources: HashMap::from([(Source::Brain, source)]),
        upstreams: Vec::new(),
        approvals: Default::default(),
        public_url: String::new(),
    };
    let tenants = [(TenantName::default(), Arc::new(Tenant::new(parts, records.clone())))];
    Pipeline::new(
        records,
        Setup {
            zones: Zones::default(),
            token: None,
            federation: None,
            charter: None,
            tenants: tenants.into(),
        },
        Default::default(),
    )
}

fn outage() -> Result<(), CommitError> {
    Err(Unavailable::new("the disk is full").into())
}

fn finding() -> Execution {
    Execution::ok(json!({"found": "heron"}))
}

fn denied() -> Connection {
    let mut denied = connection("chat");
    denied.grants.set(&"*".parse().unwrap(), Grant { allowed: Some(false), ..Grant::default() });
    denied
}

#[tokio::test]
async fn the_intent_is_committed_then_the_tool_runs_then_the_outcome_is_committed() {
    let script = Script::new().commits("call.allowed", Ok(())).runs(finding);
    let reply = script.finishes_as(Outcome::Ok).call().await;
    assert!(matches!(reply.answer, Answer::Ran(Output::Structured(it)) if it["found"] == "heron"));
}

#[tokio::test]
async fn the_tool_does_not_run_when_its_intent_cannot_be_committed() {
    let reply = Script::new().commits("call.allowed", outage()).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::LedgerUnavailable, false));
}

#[tokio::test]
async fn a_result_is_withheld_and_the_tool_not_run_again_when_its_outcome_is_refused() {
    let script = Script::new().commits("call.allowed", Ok(())).runs(finding);
    let reply = script.commits("call.finished", Err(CommitError::Conflict)).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::OutcomeUnrecorded, true));
    assert!(!format!("{reply:?}").contains("heron"));
}

#[tokio::test]
async fn an_outcome_is_committed_again_after_an_outage_and_the_tool_is_not_run_again() {
    let script = Script::new().commits("call.allowed", Ok(())).runs(finding);
    let script = script.commits("call.finished", outage()).commits("call.finished", outage());
    assert_eq!(script.finishes_as(Outcome::Ok).call().await.verdict(), Verdict::Allowed);
}

#[tokio::test]
async fn a_call_whose_authority_changed_before_its_commit_is_decided_again() {
    let script = Script::new().commits("call.allowed", Err(CommitError::Conflict));
    let reply = script.reads(denied()).commits("call.refused", Ok(())).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::NotGranted, true));
}

#[tokio::test]
async fn a_refusal_that_cannot_be_committed_claims_no_receipt() {
    let reply = Script::default().reads(denied()).commits("call.refused", outage()).call().await;
    assert_eq!((reply.verdict(), reply.recorded), (Verdict::LedgerUnavailable, false));
}

#[tokio::test]
async fn a_tool_that_panics_has_the_outcome_unknown() {
    let script = Script::new().commits("call.allowed", Ok(())).runs(|| panic!("a bug in the tool"));
    let reply = script.finishes_as(Outcome::Unknown).call().await;
    assert!(
        matches!(reply.answer, Answer::Ran(Output::Failure(it)) if it.contains("may have run"))
    );
}
