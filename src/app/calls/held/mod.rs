//! The tools with which an agent follows its own held calls.

mod tools;

pub use self::tools::*;
