//! How much work a call can cause before it is decided.

use super::action::Arguments;
use super::policy::Risk;
use super::tool::{Tool, ToolSourceId};

const LARGE_BYTES: usize = 16 << 10;
/// A rule's loops can do much with few bytes.
const LARGE_BYTES_UNDER_RULES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallCost {
    Light,
    /// Notes are read, and a write to them is planned.
    Planning,
    /// Arguments that are large, or that were stored and may be, are checked and hashed.
    Heavy,
}

impl CallCost {
    pub fn of(tool: &Tool, arguments: &Arguments) -> Self {
        let large =
            if tool.policy.rules.is_empty() { LARGE_BYTES } else { LARGE_BYTES_UNDER_RULES };
        match (&tool.source, tool.name.as_str()) {
            _ if arguments.canonical().len() > large => Self::Heavy,
            (ToolSourceId::Held, "held_run") => Self::Heavy,
            (ToolSourceId::Guardian, "guardian_propose_action" | "guardian_execute_action") => {
                Self::Heavy
            }
            (ToolSourceId::Brain, name) if tool.policy.risk != Risk::Read && name != "capture" => {
                Self::Planning
            }
            _ => Self::Light,
        }
    }
}
