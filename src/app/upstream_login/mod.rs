//! Logging in to an upstream by OAuth, and keeping its tokens fresh.

mod authorization;
mod discovery;
mod logins;
mod tokens;

pub use self::{discovery::probe, logins::*};
