use serde::{Deserialize, Serialize};

use crate::domain::primitives::{SinkName, Time};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SinkOutage {
    pub sink: SinkName,
    pub since: Time,
}
