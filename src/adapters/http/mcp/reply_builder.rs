//! The API's reply to a call, as the response that its method and era call for.

use super::error::RpcError;
use super::response::{McpResponse, McpResult};
use super::result_meta::{ReceiptMeta, ResultMeta};
use super::{elicitation, result, upstream_reply};
use crate::adapters::http::shared::RequestCapacityGuard;
use crate::adapters::mcp::protocol::ProtocolEra;
use crate::domain::access::Scope;
use crate::domain::primitives::{Json, to_text};
use crate::domain::tools::{CallTarget, ToolOutput, Verdict};
use crate::ports::inbound::{CallError, CallReply, CallResult};

const NEEDS_MODERN_CLIENT: &str = "The server behind Doorward needs more input to finish, and can \
    ask for it only from a client that speaks MCP 2026-07-28. Tell the user.";

const DROPPED: &str = "The call ran, but its result was dropped, as this connection has too many \
    large results waiting to be read. Repeat it only if that is harmless.";

pub struct McpReplyBuilder {
    pub id: Json,
    pub era: ProtocolEra,
    pub target: CallTarget,
    pub opens_links: bool,
}

impl McpReplyBuilder {
    pub fn answer(
        self,
        reply: Result<CallReply, CallError>,
        budget: &RequestCapacityGuard,
    ) -> McpResult {
        match reply {
            Ok(reply) => {
                let receipt = ReceiptMeta { id: reply.call, verdict: reply.verdict() };
                let meta = ResultMeta { approval: None, receipt, notice: reply.notice.clone() };
                let outgoing = self.replied(reply, meta.clone());
                let fits =
                    budget.add(outgoing.size()).is_ok() || receipt.verdict != Verdict::Allowed;
                Ok(if fits { outgoing } else { self.failed(DROPPED.to_owned(), meta) })
            }
            Err(CallError::UnknownTarget) => {
                Ok(McpResponse::error(&self.id, &RpcError::unknown(self.target, self.era)))
            }
            Err(denial) => McpResponse::denied(&self.id, denial),
        }
    }

    fn replied(&self, reply: CallReply, meta: ResultMeta) -> McpResponse {
        let Self { id, era, target, opens_links } = self;
        match reply.answer {
            CallResult::Ran(ToolOutput::Structured(value)) => McpResponse::result(
                id,
                &result::tool_result(*era, &to_text(&value), Some(&value), None, meta),
            ),
            CallResult::Ran(ToolOutput::WithContent(value, file)) => McpResponse::result(
                id,
                &result::tool_result(*era, &to_text(&value), Some(&value), Some(&file), meta),
            ),
            CallResult::Ran(ToolOutput::Relayed(result)) => {
                match upstream_reply::result(result, *era, target, meta.clone()) {
                    Some(result) => McpResponse::result(id, &result),
                    None => self.failed(NEEDS_MODERN_CLIENT.to_owned(), meta),
                }
            }
            CallResult::Ran(ToolOutput::RelayedError(error)) => {
                let (status, error) = upstream_reply::error(error, *era, target);
                McpResponse::relayed_error(status, id, &error)
            }
            CallResult::Ran(ToolOutput::Failure(why)) => self.failed(why, meta),
            CallResult::Held(hold) => {
                let meta = ResultMeta { approval: Some(Box::new((&hold).into())), ..meta };
                if *opens_links {
                    return McpResponse::result(id, &elicitation::offer(&hold, &meta));
                }
                self.failed(hold.text(), meta)
            }
            CallResult::Refused(refusal) => {
                let outgoing = self.failed(refusal.text(reply.recorded), meta);
                match refusal.verdict {
                    Verdict::InsufficientScope => outgoing.lacking(self.scope()),
                    _ => outgoing,
                }
            }
        }
    }

    /// Only a tool's result can say that it failed.
    fn failed(&self, why: String, meta: ResultMeta) -> McpResponse {
        match self.target {
            CallTarget::Tool(_) => McpResponse::result(
                &self.id,
                &result::tool_result(self.era, &why, None, None, meta),
            ),
            _ => McpResponse::error(&self.id, &RpcError::CallFailed { why, meta }),
        }
    }

    fn scope(&self) -> Scope {
        match self.target {
            CallTarget::Tool(_) => Scope::Tools,
            _ => Scope::Resources,
        }
    }
}
