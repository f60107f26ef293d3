//! The gate's reply to a call, as the response that its method and era call for.

use serde::Serialize;

use super::{
    Answered, elicitation, era::Era, error::RpcError, outgoing::Outgoing, relayed, result,
};
use crate::{
    adapters::http::capacity::Claim,
    domain::{
        action::Target,
        execution::Output,
        id::CallId,
        json::{Json, to_text},
        scope::Scope,
        verdict::{Hold, Verdict},
    },
    ports::agent_gate::{Answer, Denied, Reply},
};

const NEEDS_MODERN_CLIENT: &str = "The server behind Doorward needs more input to finish, and can \
    ask for it only from a client that speaks MCP 2026-07-28. Tell the user.";

const DROPPED: &str = "The call ran, but its result was dropped, as this connection has too many \
    large results waiting to be read. Repeat it only if that is harmless.";

/// What Doorward adds to a result's `_meta`, or puts in an error's `data`.
#[derive(Debug, Clone, Serialize)]
pub struct Stamp {
    #[serde(rename = "doorward/approval", skip_serializing_if = "Option::is_none")]
    pub approval: Option<Box<Hold>>,
    #[serde(rename = "doorward/receipt")]
    pub receipt: Receipt,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Receipt {
    pub id: CallId,
    pub verdict: Verdict,
}

pub struct Asked {
    pub id: Json,
    pub era: Era,
    pub target: Target,
    pub opens_links: bool,
}

impl Asked {
    pub fn answer(self, reply: Result<Reply, Denied>, claim: &Claim) -> Answered {
        match reply {
            Ok(reply) => {
                let receipt = Receipt { id: reply.call, verdict: reply.verdict() };
                let stamp = Stamp { approval: None, receipt };
                let outgoing = self.replied(reply, stamp.clone());
                let fits =
                    claim.add(outgoing.size()).is_ok() || receipt.verdict != Verdict::Allowed;
                Ok(if fits { outgoing } else { self.failed(DROPPED.to_owned(), stamp) })
            }
            Err(Denied::UnknownTarget) => {
                Ok(Outgoing::error(&self.id, &RpcError::unknown(self.target, self.era)))
            }
            Err(denial) => Outgoing::denied(&self.id, denial),
        }
    }

    fn replied(&self, reply: Reply, stamp: Stamp) -> Outgoing {
        let Self { id, era, target, opens_links } = self;
        match reply.answer {
            Answer::Ran(Output::Structured(value)) => Outgoing::result(
                id,
                &result::tool_result(*era, &to_text(&value), Some(&value), stamp),
            ),
            Answer::Ran(Output::Relayed(result)) => {
                match relayed::result(result, *era, target, stamp.clone()) {
                    Some(result) => Outgoing::result(id, &result),
                    None => self.failed(NEEDS_MODERN_CLIENT.to_owned(), stamp),
                }
            }
            Answer::Ran(Output::RelayedError(error)) => {
                let (status, error) = relayed::error(error, *era, target);
                Outgoing::relayed_error(status, id, &error)
            }
            Answer::Ran(Output::Failure(why)) => self.failed(why, stamp),
            Answer::Held(hold) => {
                let stamp = Stamp { approval: Some(Box::new(hold.clone())), ..stamp };
                if *opens_links {
                    return Outgoing::result(id, &elicitation::offer(&hold, &stamp));
                }
                self.failed(hold.text(), stamp)
            }
            Answer::Refused(refusal) => {
                let outgoing = self.failed(refusal.text(reply.recorded), stamp);
                match refusal.verdict {
                    Verdict::InsufficientScope => outgoing.lacking(self.scope()),
                    _ => outgoing,
                }
            }
        }
    }

    /// Only a tool's result can say that it failed.
    fn failed(&self, why: String, stamp: Stamp) -> Outgoing {
        match self.target {
            Target::Tool(_) => {
                Outgoing::result(&self.id, &result::tool_result(self.era, &why, None, stamp))
            }
            _ => Outgoing::error(&self.id, &RpcError::CallFailed { why, stamp }),
        }
    }

    fn scope(&self) -> Scope {
        match self.target {
            Target::Tool(_) => Scope::Tools,
            _ => Scope::Resources,
        }
    }
}
