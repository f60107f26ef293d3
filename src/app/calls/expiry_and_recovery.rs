//! What the passing of time calls for: expiring approvals, and closing calls that never finished.
//! Every replica does this. The journal lets only one of them record each thing.

use std::{collections::HashMap, time::Duration};

use crate::app::approvals::ExpirySweep;
use crate::app::ledger::recover;
use crate::app::stores::Stores;

const EVERY: Duration = Duration::from_secs(1);

/// Runs for as long as it is polled. What an outage interrupts is taken up again in the next round.
pub async fn run_maintenance_loop(stores: Stores) {
    let (mut expiry, mut recoveries) = (ExpirySweep::default(), HashMap::new());
    loop {
        tokio::time::sleep(EVERY).await;
        let expired = expiry.step(&stores, stores.clock.now()).await;
        if let Err(cause) = expired.and(recover(&stores, &mut recoveries).await) {
            tracing::debug!(%cause, "maintenance must wait for the database");
        }
    }
}
