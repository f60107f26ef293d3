//! The kinds of sink. Each is one file with an `open` function.

mod environment;
pub mod file;
mod http;
pub mod loki;
pub mod ntfy;
mod settings;
pub mod webhook;

pub use self::{environment::*, settings::*};
