//! The one decision: may this action run? The checks are in the order that gives the verdict.

use super::{
    Invalid,
    action::{Action, Footprint},
    caller::Caller,
    classification::Classification,
    scope::Scope,
    tool::Tool,
    verdict::{Refusal, Verdict},
};

/// Proof that an action passed every check. Only [`decide`] makes one, and it cannot be copied.
#[derive(Debug)]
pub struct Permit {
    action: Action,
}

impl Permit {
    pub fn action(&self) -> &Action {
        &self.action
    }
}

#[derive(Debug)]
pub enum Decision {
    Permit(Permit),
    Refuse(Refusal),
}

/// What the decision needs to know that only I/O can tell.
#[derive(Debug, Clone)]
pub struct Facts {
    /// What the tool would touch, or why it cannot make sense of the arguments.
    pub footprint: Result<Footprint, Invalid>,
}

pub fn decide(action: &Action, facts: &Facts) -> Decision {
    match screen(action, facts) {
        Ok(()) => Decision::Permit(Permit { action: action.clone() }),
        Err(refusal) => Decision::Refuse(refusal),
    }
}

/// Whether any call of `tool` by this caller could pass. Other tools are left out of its lists.
pub fn is_offered(caller: &Caller, tool: &Tool) -> bool {
    caller.may_hold(tool.classification)
}

fn screen(action: &Action, facts: &Facts) -> Result<(), Refusal> {
    scope(action)?;
    arguments(action, facts)?;
    clearance(action, facts)
}

fn scope(action: &Action) -> Result<(), Refusal> {
    if action.caller.connection().scopes.cover(Scope::Tools) {
        return Ok(());
    }
    let why = format!(
        "this needs the scope {}; ask the owner for a credential that has it",
        Scope::Tools
    );
    Err(Refusal::new(Verdict::InsufficientScope, why))
}

fn arguments(action: &Action, facts: &Facts) -> Result<(), Refusal> {
    let fits = action.tool.schema.check(action.arguments.json());
    fits.and(facts.footprint.as_ref().map(drop).map_err(Clone::clone)).map_err(|Invalid(why)| {
        Refusal::new(
            Verdict::InvalidArguments,
            format!("{why}; correct the arguments and call again"),
        )
    })
}

fn clearance(action: &Action, facts: &Facts) -> Result<(), Refusal> {
    let written = facts.footprint.as_ref().ok().and_then(|footprint| footprint.writes);
    let needed = action.tool.classification.max(written.unwrap_or(Classification::Public));
    if action.caller.may_hold(needed) {
        return Ok(());
    }
    let zone = &action.caller.connection().zone;
    let why = format!(
        "the zone {zone} may not handle {needed} data; do not retry under a lower label, \
         and tell the user to use a client in a zone that may"
    );
    Err(Refusal::new(Verdict::ConfidentialRefused, why))
}
