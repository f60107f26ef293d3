//! SQLite and Postgres behind the storage ports. A query is written once wherever the dialects
//! agree; `sqlite` and `postgres` hold only what differs in opening them.

mod activity;
mod advisory_lock;
mod approvals;
mod authority;
mod authorizations;
mod checkpoints;
mod clock;
#[cfg(test)]
mod contract;
mod copy;
mod cursors;
mod fence;
mod file_lock;
mod install;
mod journal;
mod lease;
mod ledger;
mod migrate;
mod note_archive;
mod note_index;
mod postgres;
mod query;
mod replicas;
mod restoration;
mod session;
mod sessions;
mod sink_health;
mod sqlite;

use std::sync::Arc;

pub use self::{clock::DatabaseClock, install::Install, journal::SqlJournal};
use self::{
    lease::LeaseKeeper, note_archive::SqlNoteArchive, note_index::SqlNoteIndex, session::Pool,
};
use crate::{
    domain::name::TenantName,
    ports::{lease::Leases, note_archive::NoteArchive, note_index::NoteIndex},
};

/// An open, migrated database. Each kind of work has its own connections, so that neither a flood
/// of unknown keys nor a rebuild of the index can keep the journal waiting.
#[derive(Clone)]
pub struct Database {
    reads: Pool,
    writes: Pool,
    index: Pool,
    index_writes: Pool,
    leases: LeaseKeeper,
}

impl Database {
    pub fn note_index(&self, tenant: &TenantName) -> Arc<dyn NoteIndex> {
        Arc::new(SqlNoteIndex::new(self.index.clone(), self.index_writes.clone(), tenant))
    }

    pub fn note_archive(&self, tenant: &TenantName) -> Arc<dyn NoteArchive> {
        Arc::new(SqlNoteArchive { database: self.clone(), tenant: tenant.clone() })
    }

    pub fn leases(&self) -> Arc<dyn Leases> {
        Arc::new(self.leases.clone())
    }

    /// Waits for the connections to close, which lets SQLite fold its log into the main file.
    pub async fn close(&self) {
        tokio::join!(
            self.reads.close(),
            self.index.close(),
            self.index_writes.close(),
            self.leases.close()
        );
        self.writes.close().await;
    }
}
