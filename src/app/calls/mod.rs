//! An agent's call, from its request to its reply.

mod approval_requests;
mod decision_input;
mod expiry_and_recovery;
pub mod guardian;
pub mod held;
mod marks;
pub mod pipeline;
mod refusal_limiter;
mod resolve_action;

pub use self::approval_requests::*;
