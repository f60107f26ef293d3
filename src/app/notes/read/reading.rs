use serde_json::Value;

use crate::domain::notes::ShownNote;

/// What a tool that reads notes gives back.
pub struct NoteReading {
    pub result: Value,
    /// Every note that the result tells of.
    pub shown: Vec<ShownNote>,
}
