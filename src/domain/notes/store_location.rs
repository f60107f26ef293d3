//! Where a tenant's notes really are, and whether two servers agree on them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::primitives::{Digest, TenantName, Time};

/// Tells one folder or repository from another, wherever it is mounted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StoreLocation {
    pub id: String,
    /// Not every file system, or every way to mount one, tells.
    pub created: Option<Time>,
}

/// What one server says of each tenant's notes.
pub type ReplicaReport = BTreeMap<TenantName, NoteStoreReport>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NoteStoreReport {
    /// `None` while they cannot be reached.
    pub location: Option<StoreLocation>,
    /// Of the settings by which they are classified.
    pub policy: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum ReplicaMismatch {
    #[error(
        "the notes of `{0}` are in different locations; give all replicas one shared folder or repository"
    )]
    Location(TenantName),
    #[error(
        "the notes of `{0}` are classified differently; give all replicas the same \
         `confidential_folders`, `default_classification` and `note_bytes`"
    )]
    Policy(TenantName),
}

impl StoreLocation {
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id
            && self.created.zip(other.created).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

pub fn mismatches(ours: &ReplicaReport, theirs: &ReplicaReport) -> Vec<ReplicaMismatch> {
    let mut found = Vec::new();
    for (tenant, our, their) in
        ours.iter().filter_map(|(name, it)| Some((name, it, theirs.get(name)?)))
    {
        if our
            .location
            .as_ref()
            .zip(their.location.as_ref())
            .is_some_and(|(our, their)| !our.is(their))
        {
            found.push(ReplicaMismatch::Location(tenant.clone()));
        }
        if our.policy != their.policy {
            found.push(ReplicaMismatch::Policy(tenant.clone()));
        }
    }
    found
}
