//! The built-in authorization server's routes for clients. Those for the browser are the console's.

mod errors;
mod metadata;
mod paths;
mod register;
mod routes;
mod token;

pub use self::{paths::*, routes::*};
