//! Stops a process from using a database that has lost commits, or that a newer version has migrated.

use std::sync::OnceLock;

use crate::ports::Unavailable;

pub const ROLLED_BACK: &str = "the database has lost commits, as a failover or a snapshot can \
    cause, so spent approvals and revoked keys may work again; stop every replica, run \
    `doorward restore --in-place`, and start them again";

/// Shared by all the pools of a process. Once it is closed they give no session, so the process
/// behaves as it does when the database is down.
#[derive(Default)]
pub struct WriteFence {
    closed_because: OnceLock<&'static str>,
    /// The epoch that this process first saw.
    pub epoch: OnceLock<i64>,
}

impl WriteFence {
    pub fn check(&self) -> Result<(), Unavailable> {
        self.closed_because.get().map_or(Ok(()), |why| Err(Unavailable::new(why)))
    }

    pub fn close(&self, why: &'static str) -> Unavailable {
        if self.closed_because.set(why).is_ok() {
            tracing::error!("serving nothing: {why}");
        }
        Unavailable::new(why)
    }
}

pub const SEALED: &str =
    "this database was sealed by `db copy`; set database_url to the Postgres that it was copied to";
