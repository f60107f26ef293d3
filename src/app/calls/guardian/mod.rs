//! The `guardian_*` tools: an agent lays out its intent and evidence, and proposes actions.

mod propose;
mod report;
mod tools;

pub use self::tools::*;
