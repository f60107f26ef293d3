//! What an operator needs: backups, gauges, and agreement between replicas.

mod backup;
mod gauges;
mod replicas;
pub mod restore;

pub use self::{backup::*, gauges::*, replicas::*};
