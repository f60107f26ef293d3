//! How much work a call can cause before it is decided.

use super::{
    action::Arguments,
    policy::risk::Risk,
    tool::{Source, Tool},
};

const LARGE_BYTES: usize = 16 << 10;
/// A rule's loops can do much with few bytes.
const LARGE_BYTES_UNDER_RULES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    Slight,
    /// Notes are read, and a write to them is planned.
    Planning,
    /// Arguments that are large, or that were stored and may be, are checked and hashed.
    Heavy,
}

impl Cost {
    pub fn of(tool: &Tool, arguments: &Arguments) -> Self {
        let large = if tool.terms.rules.is_empty() { LARGE_BYTES } else { LARGE_BYTES_UNDER_RULES };
        match (&tool.source, tool.name.as_str()) {
            _ if arguments.canonical().len() > large => Self::Heavy,
            (Source::Held, "held_run") => Self::Heavy,
            (Source::Guardian, "guardian_propose_action" | "guardian_execute_action") => {
                Self::Heavy
            }
            (Source::Brain, name) if tool.terms.risk != Risk::Read && name != "capture" => {
                Self::Planning
            }
            _ => Self::Slight,
        }
    }
}
