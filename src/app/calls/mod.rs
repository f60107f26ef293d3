//! An agent's call, from its request to its reply.

mod approval_requests;
pub mod guardian;
pub mod held;
mod maintenance;
pub mod pipeline;
mod prepare;
mod refusal_limiter;
mod resolve;

pub use self::approval_requests::*;
