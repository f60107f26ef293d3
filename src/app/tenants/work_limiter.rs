//! Lets a tenant do only a few pieces of costly work at once, and a connection only half of them.
//! So memory and CPU follow the number of busy tenants, and not the number of requests.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::domain::identity::Caller;
use crate::domain::limits::Overloaded;
use crate::domain::primitives::ConnectionId;

const FOR_A_TENANT: usize = 4;
const FOR_A_CONNECTION: usize = FOR_A_TENANT / 2;
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct WorkLimiter {
    tenant: Arc<Semaphore>,
    connections: Mutex<HashMap<ConnectionId, Arc<Semaphore>>>,
}

/// Lasts until it is dropped.
pub type WorkSlot = [OwnedSemaphorePermit; 2];

impl Default for WorkLimiter {
    fn default() -> Self {
        Self { tenant: Arc::new(Semaphore::new(FOR_A_TENANT)), connections: Mutex::default() }
    }
}

impl WorkLimiter {
    /// A connection's backlog waits behind its own turns, and so is never ahead of its neighbours.
    pub async fn take(&self, caller: &Caller) -> Result<WorkSlot, Overloaded> {
        let own = self.of(caller.connection().id);
        let waiting = async {
            Some([own.acquire_owned().await.ok()?, self.tenant.clone().acquire_owned().await.ok()?])
        };
        tokio::time::timeout(TIMEOUT, waiting).await.ok().flatten().ok_or(Overloaded)
    }

    fn of(&self, connection: ConnectionId) -> Arc<Semaphore> {
        let mut connections = self.connections.lock();
        connections.retain(|_, work_limiter| Arc::strong_count(work_limiter) > 1);
        let fresh = || Arc::new(Semaphore::new(FOR_A_CONNECTION));
        connections.entry(connection).or_insert_with(fresh).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::identity::Connection;
    use crate::domain::testing::fixtures::{caller, connection, now};

    #[tokio::test(start_paused = true)]
    async fn a_connection_gets_two_turns_and_its_tenant_four() {
        let [a, b, c] = [1, 2, 3].map(|n| {
            caller(Connection { id: ConnectionId::new(now(), [n; 10]), ..connection("chat") })
        });
        let (work_limiter, mut held) = (WorkLimiter::default(), Vec::new());
        for (asking, gets_one) in
            [(&a, true), (&a, true), (&a, false), (&b, true), (&b, true), (&c, false)]
        {
            let slot = work_limiter.take(asking).await;
            assert_eq!(slot.is_ok(), gets_one);
            held.push(slot);
        }
        drop(held.remove(0));
        assert!(work_limiter.take(&c).await.is_ok());
    }
}
