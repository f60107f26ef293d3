//! Held calls, the decisions on them, and the workflows that propose them.

mod action_digest;
mod approval;
mod approval_view;
mod continuation;
mod deciding;
mod headline;
mod hold_notice;
mod policy;
mod recorded_decision;
mod requirements;
mod signed_decision;
mod standing;
mod workflow;

pub use self::{
    action_digest::*, approval::*, approval_view::*, continuation::*, deciding::*, headline::*,
    hold_notice::*, policy::*, recorded_decision::*, requirements::*, signed_decision::*,
    standing::*, workflow::*,
};
