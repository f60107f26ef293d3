//! Held calls, the decisions on them, and the workflows that propose them.

mod action_digest;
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
mod workflow;

pub use self::{
    action_digest::*, approval::*, approval_view::*, call_continuation::*, call_headline::*,
    decision_rules::*, hold_notice::*, human_decision::*, policy::*, requirements::*,
    signed_decision::*, standing_approval::*, workflow::*,
};
