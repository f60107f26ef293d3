use serde::{Deserialize, Serialize};

use super::connection::ConnectionEdit;
use crate::domain::access::{Classification, FolderAccess, Grants, Trust};
use crate::domain::primitives::{Invalid, Time};

/// What holds for a person under every client, now and later. It can only narrow a connection.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PersonLimits {
    pub revoked_at: Option<Time>,
    pub trust: Option<Trust>,
    pub write_floor: Option<Classification>,
    pub folders: FolderAccess,
    pub grants: Grants,
}

impl PersonLimits {
    pub fn edited(mut self, change: ConnectionEdit) -> Result<Self, Invalid> {
        if change.zone.is_some() {
            return Err(Invalid::new(
                "a zone belongs to one client, and cannot be set for a person",
            ));
        }
        self.trust = change.trust.or(self.trust);
        self.write_floor = change.write_floor.or(self.write_floor);
        self.folders.read = change.read_folders.unwrap_or(self.folders.read);
        self.folders.write = change.write_folders.unwrap_or(self.folders.write);
        Ok(self)
    }
}
