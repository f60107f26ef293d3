//! What an operator needs: backups, gauges, and agreement between replicas.

mod gauges;
mod replicas;
pub mod restore;

pub use self::{gauges::*, replicas::*};
