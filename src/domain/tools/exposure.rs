//! Who can get at what is sent to a tool.

use super::input_kinds::InputKinds;
use crate::domain::access::Classification;
use crate::domain::primitives::Json;

#[derive(Debug, Clone, Copy)]
pub struct ToolExposure {
    /// That of the zone in which its arguments end up.
    pub clearance: Classification,
    /// The least that a caller needs to use anything of its upstream, and so to see what is stored there.
    pub lowest_caller: Classification,
    /// By its own account, it deals with the world outside.
    pub is_open: bool,
    /// What it may ask of the caller's client. `None` if the config does not say.
    pub relay: Option<InputKinds>,
}

impl ToolExposure {
    pub const BUILT_IN: Self = Self {
        clearance: Classification::Confidential,
        lowest_caller: Classification::Confidential,
        is_open: false,
        relay: None,
    };

    /// As in MCP, a tool is open unless it denies that.
    pub fn is_open(definition: &Json) -> bool {
        let hint = definition.get("annotations").and_then(|all| all.get("openWorldHint"));
        !matches!(hint, Some(Json::Bool(false)))
    }
}
