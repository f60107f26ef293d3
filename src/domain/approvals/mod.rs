//! Held calls, the decisions on them, and the workflows that propose them.

mod action_digest;
mod agent_workflow;
mod approval;
mod approval_view;
mod call_continuation;
mod call_headline;
mod decision_rules;
mod hold_notice;
mod human_decision;
mod policy;
mod requirements;
mod signed_decision;
mod standing_approval;

pub use self::{
    action_digest::*, agent_workflow::*, approval::*, approval_view::*, call_continuation::*,
    call_headline::*, decision_rules::*, hold_notice::*, human_decision::*, policy::*,
    requirements::*, signed_decision::*, standing_approval::*,
};
