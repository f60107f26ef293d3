//! The rules of the built-in OAuth server. A client's authorization request gets a human's consent,
//! which starts a family of codes and tokens for one connection.

mod client;
mod consent;
mod error;
#[cfg(test)]
pub mod fixtures;
mod mode;
mod parameters;
mod redirect_uri;
mod request;
mod server_config;
#[cfg(test)]
mod tests;
mod token;
mod token_family;
pub mod upstream;

pub use self::{
    client::*, consent::*, error::*, mode::*, parameters::*, redirect_uri::*, request::*,
    server_config::*, token::*, token_family::*,
};
