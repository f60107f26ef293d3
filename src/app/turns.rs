//! Lets a tenant do only a few pieces of costly work at once, and a connection only half of them.
//! So memory and CPU follow the number of busy tenants, and not the number of requests.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::domain::{caller::Caller, id::ConnectionId, room::Crowded};

const FOR_A_TENANT: usize = 4;
const FOR_A_CONNECTION: usize = FOR_A_TENANT / 2;
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Turns {
    tenant: Arc<Semaphore>,
    connections: Mutex<HashMap<ConnectionId, Arc<Semaphore>>>,
}

/// Lasts until it is dropped.
pub type Turn = [OwnedSemaphorePermit; 2];

impl Default for Turns {
    fn default() -> Self {
        Self { tenant: Arc::new(Semaphore::new(FOR_A_TENANT)), connections: Mutex::default() }
    }
}

impl Turns {
    /// A connection's backlog waits behind its own turns, and so is never ahead of its neighbours.
    pub async fn take(&self, caller: &Caller) -> Result<Turn, Crowded> {
        let own = self.of(caller.connection().id);
        let waiting = async {
            Some([own.acquire_owned().await.ok()?, self.tenant.clone().acquire_owned().await.ok()?])
        };
        tokio::time::timeout(PATIENCE, waiting).await.ok().flatten().ok_or(Crowded)
    }

    fn of(&self, connection: ConnectionId) -> Arc<Semaphore> {
        let mut connections = self.connections.lock().unwrap_or_else(PoisonError::into_inner);
        connections.retain(|_, turns| Arc::strong_count(turns) > 1);
        let fresh = || Arc::new(Semaphore::new(FOR_A_CONNECTION));
        connections.entry(connection).or_insert_with(fresh).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        connection::Connection,
        fixtures::{caller, connection, now},
    };

    #[tokio::test(start_paused = true)]
    async fn a_connection_gets_two_turns_and_its_tenant_four() {
        let [a, b, c] = [1, 2, 3].map(|n| {
            caller(Connection { id: ConnectionId::new(now(), [n; 10]), ..connection("chat") })
        });
        let (turns, mut held) = (Turns::default(), Vec::new());
        for (asking, gets_one) in
            [(&a, true), (&a, true), (&a, false), (&b, true), (&b, true), (&c, false)]
        {
            let turn = turns.take(asking).await;
            assert_eq!(turn.is_ok(), gets_one);
            held.push(turn);
        }
        drop(held.remove(0));
        assert!(turns.take(&c).await.is_ok());
    }
}
