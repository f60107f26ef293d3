//! Fair shares of something scarce, with no quotas to configure: nobody may hold more than is still
//! left to them. A tenant is left what is free, and a connection what its tenant could still take.
//! So alone a tenant gets half the room and a connection a third, and each leaves some to the next.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{caller::Caller, id::ConnectionId, name::TenantName};

pub struct Room {
    size: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_tenant: HashMap<TenantName, usize>,
    by_connection: HashMap<ConnectionId, usize>,
}

/// What one request holds of a room, until it is dropped.
pub struct Share {
    room: Arc<Room>,
    caller: Arc<Caller>,
    amount: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Crowded;

impl Room {
    /// A room in which a connection, when alone, can hold this much.
    pub fn giving_each(most: usize) -> Arc<Self> {
        Arc::new(Self { size: most.saturating_mul(3), held: Mutex::default() })
    }

    /// The earlier room, with all that is held of it, unless this one has another size.
    pub fn succeeding(self: Arc<Self>, earlier: &Arc<Self>) -> Arc<Self> {
        if self.size == earlier.size { earlier.clone() } else { self }
    }

    pub fn take(self: &Arc<Self>, caller: &Arc<Caller>, amount: usize) -> Result<Share, Crowded> {
        let mut share = Share { room: self.clone(), caller: caller.clone(), amount: 0 };
        share.grow(amount).map(|()| share)
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Share {
    pub fn grow(&mut self, more: usize) -> Result<(), Crowded> {
        if more == 0 {
            return Ok(());
        }
        let (tenant, connection) = (self.caller.tenant(), self.caller.connection().id);
        let mut held = self.room.held();
        let grown = |now: Option<&usize>| now.unwrap_or(&0).saturating_add(more);
        let total = grown(Some(&held.total));
        let of_tenant = grown(held.by_tenant.get(tenant));
        let of_connection = grown(held.by_connection.get(&connection));
        let left_to_tenant = self.room.size.saturating_sub(total);
        if of_connection > left_to_tenant.saturating_sub(of_tenant) {
            return Err(Crowded);
        }
        held.total = total;
        held.by_tenant.insert(tenant.clone(), of_tenant);
        held.by_connection.insert(connection, of_connection);
        self.amount += more;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.amount > 0 {
            let mut held = self.room.held();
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
    use crate::domain::{
        caller::{Authority, Version},
        connection::Connection,
        fixtures::{connection, now},
        zone::Zones,
    };

    fn caller(tenant: &str, number: u8) -> Arc<Caller> {
        let id = ConnectionId::new(now(), [number; 10]);
        let connection = Connection { id, ..connection("chat") };
        let authority = Authority::new(tenant.parse().unwrap(), Version(1), connection);
        Arc::new(Caller::admit(authority, &Zones::default(), now()).unwrap())
    }

    fn all_it_can(room: &Arc<Room>, caller: &Arc<Caller>) -> Vec<Share> {
        std::iter::from_fn(|| room.take(caller, 1).ok()).collect()
    }

    #[test]
    fn a_lone_connection_gets_what_was_promised_and_gets_it_back() {
        let (room, chat) = (Room::giving_each(100), caller("acme", 1));
        assert_eq!(all_it_can(&room, &chat).len(), 100);
        assert_eq!(all_it_can(&room, &chat).len(), 100);
        assert!(room.take(&chat, usize::MAX).is_err());
        assert!(room.held().by_tenant.is_empty() && room.held().by_connection.is_empty());
    }

    #[test]
    fn greedy_connections_leave_room_for_their_neighbour() {
        let room = Room::giving_each(1000);
        let _taken: Vec<_> = (0..5).map(|n| all_it_can(&room, &caller("acme", n))).collect();
        assert!(room.take(&caller("acme", 9), 1).is_ok());
    }

    #[test]
    fn however_many_connections_a_tenant_has_it_leaves_half_to_the_others() {
        let room = Room::giving_each(1000);
        let _taken: Vec<_> = (0..200).map(|n| all_it_can(&room, &caller("acme", n))).collect();
        assert_eq!(all_it_can(&room, &caller("globex", 255)).len(), 500);
    }
}
