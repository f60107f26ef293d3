//! Fair shares of something scarce, with no quotas to configure: nobody may hold more than is still
//! left to them. A tenant is left what is free, and a connection what its tenant could still take.
//! So alone a tenant gets half the limit and a connection a third, and each leaves some to the next.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;

use crate::domain::identity::Caller;
use crate::domain::primitives::{ConnectionId, TenantName};

pub struct FairLimiter {
    size: usize,
    held: Mutex<LimiterUsage>,
}

#[derive(Default)]
struct LimiterUsage {
    total: usize,
    by_tenant: HashMap<TenantName, usize>,
    by_connection: HashMap<ConnectionId, usize>,
}

/// What one request holds of a limiter, until it is dropped.
pub struct LimiterReservation {
    limiter: Arc<FairLimiter>,
    caller: Arc<Caller>,
    amount: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Overloaded;

impl FairLimiter {
    /// A limiter in which a connection, when alone, can hold this much.
    pub fn with_connection_limit(most: usize) -> Arc<Self> {
        Arc::new(Self { size: most.saturating_mul(3), held: Mutex::default() })
    }

    /// The earlier limiter, with all that is held of it, unless this one has another size.
    pub fn carry_over(self: Arc<Self>, earlier: &Arc<Self>) -> Arc<Self> {
        if self.size == earlier.size { earlier.clone() } else { self }
    }

    pub fn take(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        amount: usize,
    ) -> Result<LimiterReservation, Overloaded> {
        let mut share =
            LimiterReservation { limiter: self.clone(), caller: caller.clone(), amount: 0 };
        share.grow(amount).map(|()| share)
    }
}

impl LimiterReservation {
    pub fn grow(&mut self, more: usize) -> Result<(), Overloaded> {
        if more == 0 {
            return Ok(());
        }
        let (tenant, connection) = (self.caller.tenant(), self.caller.connection().id);
        let mut held = self.limiter.held.lock();
        let grown = |now: Option<&usize>| now.unwrap_or(&0).saturating_add(more);
        let total = grown(Some(&held.total));
        let of_tenant = grown(held.by_tenant.get(tenant));
        let of_connection = grown(held.by_connection.get(&connection));
        let left_to_tenant = self.limiter.size.saturating_sub(total);
        if of_connection > left_to_tenant.saturating_sub(of_tenant) {
            return Err(Overloaded);
        }
        held.total = total;
        held.by_tenant.insert(tenant.clone(), of_tenant);
        held.by_connection.insert(connection, of_connection);
        self.amount += more;
        Ok(())
    }
}

impl Drop for LimiterReservation {
    fn drop(&mut self) {
        if self.amount > 0 {
            let mut held = self.limiter.held.lock();
            held.total -= self.amount;
            release(&mut held.by_tenant, self.caller.tenant(), self.amount);
            release(&mut held.by_connection, &self.caller.connection().id, self.amount);
        }
    }
}

fn release<K: Hash + Eq>(held: &mut HashMap<K, usize>, holder: &K, amount: usize) {
    match held.get_mut(holder) {
        Some(all) if *all > amount => *all -= amount,
        _ => drop(held.remove(holder)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::access::AuthorityVersion;
    use crate::domain::identity::{Connection, ConnectionSnapshot};
    use crate::domain::testing::fixtures::{connection, now};

    fn caller(tenant: &str, number: u8) -> Arc<Caller> {
        let id = ConnectionId::new(now(), [number; 10]);
        let connection = Connection { id, ..connection("chat") };
        let authority =
            ConnectionSnapshot::new(tenant.parse().unwrap(), AuthorityVersion(1), connection);
        Arc::new(Caller::admit(authority, &Default::default(), now()).unwrap())
    }

    fn all_it_can(limiter: &Arc<FairLimiter>, caller: &Arc<Caller>) -> Vec<LimiterReservation> {
        std::iter::from_fn(|| limiter.take(caller, 1).ok()).collect()
    }

    #[test]
    fn a_lone_connection_gets_what_was_promised_and_gets_it_back() {
        let (limiter, chat) = (FairLimiter::with_connection_limit(100), caller("acme", 1));
        assert_eq!(all_it_can(&limiter, &chat).len(), 100);
        assert_eq!(all_it_can(&limiter, &chat).len(), 100);
        assert!(limiter.take(&chat, usize::MAX).is_err());
        assert!(
            limiter.held.lock().by_tenant.is_empty()
                && limiter.held.lock().by_connection.is_empty()
        );
    }

    #[test]
    fn greedy_connections_leave_room_for_their_neighbour() {
        let limiter = FairLimiter::with_connection_limit(1000);
        let _taken: Vec<_> = (0..5).map(|n| all_it_can(&limiter, &caller("acme", n))).collect();
        assert!(limiter.take(&caller("acme", 9), 1).is_ok());
    }

    #[test]
    fn however_many_connections_a_tenant_has_it_leaves_half_to_the_others() {
        let limiter = FairLimiter::with_connection_limit(1000);
        let _taken: Vec<_> = (0..200).map(|n| all_it_can(&limiter, &caller("acme", n))).collect();
        assert_eq!(all_it_can(&limiter, &caller("globex", 255)).len(), 500);
    }
}
