//! Held calls, the decisions on them, and the workflows that propose them.

mod action_digest;
mod approval;
mod approval_view;
mod continuation;
mod hold_notice;
mod workflow;

pub use self::{
    action_digest::*, approval::*, approval_view::*, continuation::*, hold_notice::*, workflow::*,
};
